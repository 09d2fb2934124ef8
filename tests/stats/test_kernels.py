import numpy as np
import pytest
import scipy.sparse
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from fastnlpml._arrays.reference.random import bits, stream_key
from fastnlpml.stats._resample.kernels.positions import draw_positions, draw_ranked, find_ranked
from fastnlpml.stats._resample.kernels.strata import (
    draw_dense_sums,
    draw_pair_sums,
    draw_sparse_sums,
    draw_sums,
    draw_weights,
)
from fastnlpml.stats._resample.kernels.swaps import BATCH, draw_swapped_sums, draw_swaps
from fastnlpml.stats._resample.reference.binomial import binomial
from fastnlpml.stats._resample.reference.strata import resampled_totals
from fastnlpml.stats._resample.sampler import Sampler
from tests.equivalence import (
    AWKWARD_MATRICES,
    assert_equivalent,
    assert_matches_reference,
    assert_same,
)

SEED = np.uint64(7)
seeds = st.integers(0, 2**64 - 1).map(np.uint64)
numbers = st.lists(st.integers(0, 10**8), max_size=4).map(lambda drawn: np.array(drawn, np.int64))


def compare_strata(frequencies, values, seed, resamples):
    sampler = Sampler(np.array(frequencies))
    which = (sampler._rows, sampler._bounds, sampler._units), seed, resamples

    def narrow(rows, _, *which):
        return sampler.summing(rows)(*which)

    def wide(rows, _, *which):
        return sampler.summing_wide(scipy.sparse.csr_array(rows))(*which)

    def weighted(rows, _, *which):
        return rows.T @ sampler.weights(*which).T

    rows = np.column_stack([values, np.arange(len(values))[:, None] + [1, 2, 3]])
    assert_matches_reference(weighted, resampled_totals, rows, *which, through=[draw_weights])
    assert_matches_reference(wide, resampled_totals, rows, *which, through=[draw_dense_sums])
    padded = np.pad(rows, ((0, 0), (0, 20)))
    assert_matches_reference(wide, resampled_totals, padded, *which, through=[draw_sparse_sums])
    if np.ptp(rows, axis=0).all():  # a constant column is not drawn; the rest are, two at a time
        assert_matches_reference(
            narrow, resampled_totals, rows, *which, through=[draw_pair_sums, draw_sums]
        )
    else:
        assert_same(narrow(rows, *which), resampled_totals(rows, *which))


@given(st.lists(st.integers(1, 30) | st.integers(1, 3000), min_size=1), seeds, numbers)
def test_strata(frequencies, seed, resamples):
    values = np.random.default_rng(0).normal(size=(len(frequencies), 2))
    compare_strata(frequencies, values, seed, resamples)


@pytest.mark.parametrize("n", [1, 2, 1023, 1024, 1025, 5000])
def test_strata_around_their_full_size(n):
    compare_strata([1] * n, np.random.default_rng(0).normal(size=(n, 2)), SEED, np.arange(3))


@pytest.mark.parametrize("name", [name for name in AWKWARD_MATRICES if name != "empty"])
def test_strata_on_awkward_values(name):
    values = AWKWARD_MATRICES[name][:, [0, -1]]
    compare_strata([1] * len(values), values, SEED, np.arange(5))


@given(st.integers(0, 200), seeds, st.integers(0, 10**8))
def test_draw_positions(n, seed, resample):
    assert_equivalent(draw_positions, seed, resample, np.zeros(n, np.int64))


@given(st.integers(1, 300), st.floats(0, 1), seeds, numbers)
def test_draw_ranked(n, q, seed, resamples):
    out = np.zeros((len(resamples), 2), np.int64)
    assert_equivalent(draw_ranked, n, int(q * (n - 1)), seed, resamples, out)


@given(st.lists(st.integers(0, 5), min_size=1), st.integers(0, 4), st.integers(0, 99))
def test_find_ranked(groups, n_resamples, seed):
    rng, groups = np.random.default_rng(seed), np.array(groups)
    weights = rng.integers(0, 3, (n_resamples, 6)).astype(float)
    weights[:, groups[-1]] += 1
    lengths = weights[:, groups].sum(axis=1, keepdims=True)
    ranks = np.sort(rng.random((n_resamples, 2)) * lengths).astype(np.int64)
    assert_equivalent(find_ranked, weights, groups, ranks, np.zeros_like(ranks))


@given(st.integers(0, 20), st.integers(0, 40), seeds, st.integers(0, 10**8))
def test_draw_swaps(n_units, n_trials, seed, first):
    assert_equivalent(draw_swaps, seed, first, np.zeros((n_trials, n_units)))


def compare_swapped_sums(values, seed, first, n_trials):
    csc, units = scipy.sparse.csc_array(values), 3 * np.arange(len(values))
    matrix = (csc.indptr.astype(np.int64), csc.indices.astype(np.int64), csc.data, units)
    out = np.zeros((values.shape[1], n_trials))
    assert_equivalent(draw_swapped_sums, *matrix, seed, first, out)


@given(st.integers(0, 20), st.integers(1, 5), seeds, st.integers(0, 10**6), st.integers(0, 2))
def test_draw_swapped_sums(n_rows, width, seed, first, n_batches):
    values = np.random.default_rng(first).normal(size=(n_rows, width))
    compare_swapped_sums(values * (values < 0.5), seed, first * BATCH, n_batches * BATCH)


@pytest.mark.parametrize("name", AWKWARD_MATRICES)
def test_swapped_sums_of_awkward_values(name):
    compare_swapped_sums(AWKWARD_MATRICES[name], SEED, 0, BATCH)


def assert_follows(draws, distribution):
    """A chi-squared test on about fifty bins of equal probability."""
    edges = np.unique(distribution.ppf(np.linspace(0.01, 0.99, 50)))
    edges = edges[distribution.sf(edges) > 1e-4]
    expected = np.diff([0, *distribution.cdf(edges), 1]) * len(draws)
    observed = np.bincount(np.searchsorted(edges, draws), minlength=len(expected))
    assert scipy.stats.chisquare(observed, expected).pvalue > 1e-4


@pytest.mark.parametrize(
    "frequencies",
    [
        [1, 1, 1],
        [3, 500],
        [9, 10**6],
        [10, 11],
        [128, 128],
        [30, 200, 7],
        [9 * 10**8, 10**8, 10**4],
    ],
    ids=str,
)
def test_each_weight_is_binomial(frequencies):
    weights, n = Sampler(np.array(frequencies)).weights(SEED, np.arange(200_000)), sum(frequencies)
    assert (weights.sum(axis=1) == n).all()
    for column, frequency in zip(weights.T, frequencies, strict=True):
        assert_follows(column, scipy.stats.binom(n, frequency / n))


def test_weights_are_multinomial_within_and_across_strata():
    n, n_resamples = 2500, 2000
    weights = Sampler(np.ones(n, np.int64)).weights(SEED, np.arange(n_resamples))
    assert_follows(weights.ravel(), scipy.stats.binom(n, 1 / n))
    assert scipy.stats.chisquare(weights.sum(axis=0)).pvalue > 1e-4
    for part in (np.s_[:1024], np.s_[500:1500], np.s_[::2], np.s_[-3:]):
        size = len(range(n)[part])
        assert_follows(weights[:, part].sum(axis=1), scipy.stats.binom(n, size / n))
    correlation = np.corrcoef(weights[:-1].ravel(), weights[1:].ravel())[0, 1]
    assert abs(correlation) < 4 / np.sqrt(weights.size)


def test_swaps_are_fair_and_independent():
    swaps = np.empty((4000, 300))
    draw_swaps(SEED, 0, swaps)
    assert_follows(swaps.sum(axis=1), scipy.stats.binom(300, 0.5))
    assert_follows(swaps.reshape(-1, 100, 300).sum(axis=1).ravel(), scipy.stats.binom(100, 0.5))


@pytest.mark.parametrize(
    "frequencies", [[130, 900, 4000, 128, 10**6], [3] * 40 + [200], [128] * 12, [10**7, 10**8]]
)
def test_binomials_that_are_drawn_together_are_those_of_each_alone(frequencies):
    """Enough resamples for several rounds of rejection, and for both ways to decide one."""
    sampler, resamples = Sampler(np.array(frequencies)), np.arange(400)
    counts = sampler.weights(SEED, resamples)[:, np.array(frequencies) >= 128]
    for resample, row in zip(resamples, counts.astype(int).tolist(), strict=True):
        key, left = stream_key(SEED, resample), sum(frequencies)
        for stratum, count in enumerate(row):
            whole, rest = sampler._units[stratum : stratum + 2].tolist()
            assert count == binomial(bits(key, 2 * stratum), left, whole - rest, whole)
            left -= count
