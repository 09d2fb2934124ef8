"""10,000 resamples, beside scipy.stats.bootstrap."""

from functools import partial

import numpy as np
import pytest
import scipy.stats

from fastnlpml import stats

# SciPy's default holds all the resamples at once: 4 GB here, and slower than small batches.
scipy_bootstrap = partial(
    scipy.stats.bootstrap, n_resamples=10_000, batch=20, method="percentile", rng=0
)
OPTIONS = {"method": "percentile", "random_state": 0}
VALUES = np.random.default_rng(0).lognormal(size=25_000)


def same_interval(ours, theirs):
    """The resamples differ, so the ends agree to a fraction of the standard error."""
    ends = (theirs.low, theirs.high) if hasattr(theirs, "low") else theirs.confidence_interval
    assert (ours.low, ours.high) == pytest.approx(ends, abs=0.2 * ours.standard_error)


@pytest.mark.parametrize("name", ["mean", "std", "median"])
def test_statistic(job, name):
    job(
        f"10,000 resamples of the {name} of 25,000 values",
        ours=lambda: stats.bootstrap(VALUES, name, **OPTIONS),
        peers={"scipy bootstrap": lambda: scipy_bootstrap((VALUES,), getattr(np, name))},
        check=same_interval,
        reference=lambda: stats.bootstrap(VALUES, name, n_resamples=4, **OPTIONS),
    )


def test_bca(job):
    job(
        "BCa interval of the mean of 25,000 values",
        ours=lambda: stats.bootstrap(VALUES, random_state=0),
        peers={"scipy bootstrap": lambda: scipy_bootstrap((VALUES,), np.mean, method="bca")},
        check=same_interval,
    )


@pytest.mark.parametrize(("n_items", "n_classes"), [(25_000, 2), (7_532, 20)])
def test_macro_f1(job, n_items, n_classes):
    rng = np.random.default_rng(0)
    gold, guesses = rng.integers(0, n_classes, (2, n_items))
    predicted = np.where(rng.random(n_items) < 0.85, gold, guesses)

    def macro_f1(cells):  # far quicker than f1_score, which checks its input on each resample
        matrix = np.bincount(cells, minlength=n_classes**2).reshape(n_classes, n_classes)
        return np.mean(2 * matrix.diagonal() / (matrix.sum(axis=0) + matrix.sum(axis=1)))

    def peer():
        return scipy_bootstrap((gold * n_classes + predicted,), macro_f1)

    ours = partial(stats.confidence_interval, "macro_f1", gold, predicted, **OPTIONS)
    job(
        f"10,000 resamples of macro-F1, {n_items:,} items in {n_classes} classes",
        ours=ours,
        peers={"scipy bootstrap of a NumPy macro-F1": peer},
        check=same_interval,
        reference=partial(ours, n_resamples=100),
    )
