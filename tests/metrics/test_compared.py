"""Ranks mean the same in two systems' outputs when a permutation test mixes them."""

from itertools import product

import numpy as np
import pytest

from fastnlpml import metrics, stats


@pytest.mark.parametrize("name", ["roc_auc", "spearman", "pearson"])
def test_the_permutation_test_agrees_with_scoring_every_mix(name):
    gold = np.array([0, 0, 0, 1, 0, 1, 1, 1])
    # The same values in two orders, so that putting the systems on one scale changes no mix.
    old, new = np.array([3.0, 8, 1, 2, 6, 7, 4, 5]), np.array([1.0, 2, 3, 5, 4, 6, 8, 7])

    def gap(swap):
        mixes = np.where(swap, new, old), np.where(swap, old, new)
        return abs(metrics.score(name, gold, mixes[0]) - metrics.score(name, gold, mixes[1]))

    gaps = np.array([gap(swap) for swap in product([False, True], repeat=8)])
    result = stats.compare(name, gold, {"old": old, "new": new}, random_state=0)
    assert result["new"].p_value == pytest.approx(np.mean(gaps >= gaps[0] - 1e-12), abs=0.015)
    same = stats.compare(name, gold, {"a": new, "b": new}, n_resamples=200, random_state=0)["b"]
    assert (same.difference.value, same.p_value) == (0, 1)
