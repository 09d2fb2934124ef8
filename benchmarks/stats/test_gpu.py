"""The GPU beside our own threads, and beside CuPy where that is installed. Transfers count."""

from functools import partial
from importlib.metadata import packages_distributions

import numpy as np
import pytest

from fastnlpml import stats
from tests.devices import why_no_gpu

pytestmark = pytest.mark.skipif(bool(why_no_gpu()), reason="needs a GPU and the cuda extra")

OPTIONS = {"method": "percentile", "random_state": 0}
THREADS = "fastnlpml on the CPU, all threads"


def cupy_interval(values, batch=500):
    import cupy

    rng, on_device, n = cupy.random.default_rng(0), cupy.asarray(values), len(values)
    means = [
        on_device[rng.integers(0, n, (batch, n), dtype=cupy.int32)].mean(axis=1)
        for _ in range(10_000 // batch)
    ]
    return np.quantile(cupy.concatenate(means).get(), [0.025, 0.975])


def same_interval(ours, theirs):
    if isinstance(theirs, stats.Estimate):
        np.testing.assert_allclose(ours.distribution, theirs.distribution, rtol=1e-9)
    else:  # CuPy's resamples differ, so the ends agree to a fraction of the standard error
        np.testing.assert_allclose([ours.low, ours.high], theirs, 0, 0.2 * ours.standard_error)


def test_mean(job):
    values = np.random.default_rng(0).lognormal(size=250_000)
    call = partial(stats.bootstrap, values, **OPTIONS)
    cupy = {
        name: partial(cupy_interval, values) for name in packages_distributions().get("cupy", [])
    }
    job(
        "GPU: 10,000 resamples of the mean of 250,000 values",
        ours=partial(call, device="cuda"),
        peers={THREADS: call, **cupy},
        check=same_interval,
    )


def test_compare(job):
    gold, *errors = np.random.default_rng(0).normal(size=(3, 250_000))
    systems = {"old": gold + errors[0], "new": gold + errors[1]}
    call = partial(stats.compare, "mae", gold, systems, **OPTIONS)

    def same_test(ours, theirs):
        same_interval(ours["new"].estimate, theirs["new"].estimate)
        assert ours["new"].p_value == theirs["new"].p_value

    job(
        "GPU: intervals and permutation test of two systems' MAE, 250,000 items",
        ours=partial(call, device="cuda"),
        peers={THREADS: call},
        check=same_test,
    )
