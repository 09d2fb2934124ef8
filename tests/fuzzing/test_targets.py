"""Fuzzing runs outside these tests, which only keep its targets in working order."""

import pytest

from tests.fuzzing.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_each_target_accepts_its_seeds(name):
    seeds = TARGETS[name].seeds()
    assert seeds
    assert [seed for seed in seeds if TARGETS[name].run(seed) is None] == []
