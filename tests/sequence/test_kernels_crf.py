from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from fastnlpml.sequence import _crf_layout, _crf_objective
from fastnlpml.sequence._attributes import Attributes
from fastnlpml.sequence._crf_objective import CRFObjective
from fastnlpml.sequence._kernels import crf, crf_weights
from tests.equivalence import assert_equivalent, assert_same

N_ATTRIBUTES = 12


def problem(seed, lengths, n_labels, valued, open_share):
    rng, offsets = np.random.default_rng(seed), np.cumsum([0, *lengths])
    indptr = np.cumsum([0, *rng.integers(5, size=offsets[-1])])
    ids = np.minimum(rng.zipf(1.5, indptr[-1]) - 1, N_ATTRIBUTES - 1).astype(np.uint32)
    values = rng.normal(size=len(ids) * valued).astype(np.float32)
    codes = rng.integers(n_labels, size=offsets[-1], dtype=np.int32)
    codes[rng.random(len(codes)) < open_share] = -1
    return rng, Attributes(indptr, ids, values, offsets), codes


@given(
    st.integers(0, 2**32),
    st.lists(st.sampled_from([0, 1, 2, 7, 300]), max_size=4),
    st.sampled_from([1, 2, 8, 9, 17, 24, 33, 44, 50]),
    st.booleans(),
    st.sampled_from([0, 0.4]),
)
def test_training_kernels(seed, lengths, n_labels, valued, open_share):
    rng, (indptr, ids, values, offsets), codes = problem(
        seed, lengths, n_labels, valued, open_share
    )
    by_label = np.argsort(codes, kind="stable")[np.count_nonzero(codes < 0) :]
    (starts, labels, _, _), _ = assert_equivalent(
        crf_weights.count_pairs, indptr, ids, values, codes, by_label, N_ATTRIBUTES
    )
    rows = np.array([0, -1, 1, 2] + [-1] * 8, np.int32)
    (dense, rare), _ = assert_equivalent(
        crf_weights.split_attributes, indptr, ids, values, rows, starts, labels
    )
    table, transitions = (np.zeros((n, -(-n_labels // 8) * 8), np.float32) for n in (3, n_labels))
    for array in (table, transitions):
        array[:, :n_labels] = rng.normal(size=(len(array), n_labels))
    weights = rng.normal(size=len(labels)).astype(np.float32)

    def in_float32(result, *_):
        # A gradient is a difference of expected counts, so those set its scale, even near 0.
        return [np.append(part, 10).astype(np.float32) for part in result]

    arguments = (offsets, codes, dense, rare, table, weights, transitions)
    assert_equivalent(crf.log_likelihood, *arguments, view=in_float32)


@given(st.integers(0, 2**32), st.integers(0, 40))
def test_passes_over_the_weights(seed, n):
    rng = np.random.default_rng(seed)
    indices, terms = rng.integers(5, size=n, dtype=np.uint32), rng.normal(size=n).astype(np.float32)
    totals = rng.normal(size=5).astype(np.float32)
    assert_equivalent(
        crf_weights.sum_by_slot,
        terms,
        indices,
        totals,
        view=lambda _, t, s, sums: np.append(sums, np.float32(10)),
    )
    dense = np.array([0, 2, 4, 6]), rng.normal(size=(2, 4)).astype(np.float32)
    cuts = np.array([[0, 0, n // 4, n // 2], [5, 3, n // 2, n]])
    assert_equivalent(crf_weights.sum_shares, dense, (indices, terms), cuts, rng.normal(size=7))
    x, scales, gradient = rng.normal(size=(3, n))
    assert_equivalent(crf_weights.finish_gradient, x, scales, 0.7, gradient)


def loss_over_all_paths(objective, weights, attributes, codes):
    (states, transitions), (indptr, ids, values, offsets) = objective.model(weights), attributes
    table = np.zeros((N_ATTRIBUTES, len(transitions)))
    table[states.attributes(), states.labels] = weights[: len(states.labels)]
    emissions = np.array([values[a:b] @ table[ids[a:b]] for a, b in pairwise(indptr)])
    loss = 0
    for start, stop in pairwise(offsets):
        paths = np.array(list(product(range(len(transitions)), repeat=stop - start)))
        scores = emissions[np.arange(start, stop), paths].sum(axis=1)
        scores += transitions[paths[:, :-1], paths[:, 1:]].sum(axis=1)
        agree = ((paths == codes[start:stop]) | (codes[start:stop] < 0)).all(axis=1)
        loss += logsumexp(scores) - logsumexp(scores[agree])
    return loss


@pytest.mark.parametrize("open_share", [0, 0.5])
def test_the_objective_by_brute_force_and_its_gradient_by_finite_differences(open_share):
    rng, attributes, codes = problem(1, [4, 1, 5, 3], 3, True, open_share)
    objective = CRFObjective(attributes, N_ATTRIBUTES, codes, 3, True)
    weights = rng.normal(size=len(objective.squared_values)).astype(np.float32)
    gradient = np.empty(len(weights))

    def exact(step):
        return loss_over_all_paths(objective, weights.astype(float) + step, attributes, codes)

    assert objective(weights, gradient) == pytest.approx(exact(0), 1e-5)
    slopes = [(exact(step) - exact(-step)) / 2e-6 for step in 1e-6 * np.eye(len(weights))]
    np.testing.assert_allclose(gradient, slopes, atol=1e-5)


@pytest.mark.parametrize("n_tokens", [40, 400])  # with mostly listed pairs, and mostly dense rows
def test_the_gradient_summed_from_many_blocks_and_ranges(n_tokens, monkeypatch):
    rng, attributes, codes = problem(3, [4] * (n_tokens // 4), 9, True, 0.1)
    whole = CRFObjective(attributes, N_ATTRIBUTES, codes, 9, True)
    monkeypatch.setattr(_crf_objective, "MOST_TOKENS", 4)
    monkeypatch.setattr(_crf_objective, "TERMS_PER_RANGE", 5)
    cut = CRFObjective(attributes, N_ATTRIBUTES, codes, 9, True)
    weights = rng.normal(size=len(whole.squared_values)).astype(np.float32)
    expected, found = np.full((2, len(weights)), np.nan)
    assert cut(weights, found) == pytest.approx(whole(weights, expected), 1e-6)
    np.testing.assert_allclose(found, expected, atol=1e-4, equal_nan=False)


@pytest.mark.parametrize("valued", [False, True])
def test_pairs_counted_in_blocks(valued, monkeypatch):
    monkeypatch.setattr(_crf_layout, "FEWEST_ENTRIES", 1)
    _, attributes, codes = problem(2, [200, 100], 9, valued, 0.2)
    by_label = np.argsort(codes, kind="stable")[np.count_nonzero(codes < 0) :]
    whole = crf_weights.count_pairs(*attributes[:3], codes, by_label, N_ATTRIBUTES)
    assert_same(_crf_layout._find_pairs(attributes, N_ATTRIBUTES, codes, 9), whole)
