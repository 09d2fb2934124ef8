import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastnlpml._runtime.sparse import Rows
from fastnlpml.text._inverted_index import InvertedIndex
from fastnlpml.text._kernels.top_k import best_documents, unit_rows
from tests.equivalence import AWKWARD_MATRICES, assert_equivalent


def compare(documents, queries, k, first=0):
    index, rows = InvertedIndex.of_documents(Rows.from_dense(documents)), Rows.from_dense(queries)
    found, scores = np.zeros((len(queries), k), np.int64), np.zeros((len(queries), k))
    assert_equivalent(best_documents, index.arguments, rows[:3], found, scores, first, len(queries))
    out = np.zeros(len(rows.data))
    assert_equivalent(unit_rows, rows.indptr, rows.data, out, first, len(queries))
    return index


def whole_numbers(rng, n_rows, n_terms):
    """Terms from common to rare. Sums of whole numbers are exact, so ties are the same ties."""
    stored = rng.random((n_rows, n_terms)) < 1 / np.arange(1, n_terms + 1) ** 1.3
    return stored * rng.integers(-2, 5, stored.shape).astype(float)


@given(st.integers(0, 2**32), st.integers(1, 100), st.integers(1, 30), st.integers(1, 100))
def test_drawn_matrices(seed, n_documents, n_terms, k):
    rng = np.random.default_rng(seed)
    documents, queries = whole_numbers(rng, n_documents, n_terms), whole_numbers(rng, 6, n_terms)
    compare(documents, queries, min(k, n_documents), first=seed % 3)


@pytest.mark.parametrize("n_documents", [2048, 2049, 4500])
@pytest.mark.parametrize("k", [1, 10, 2048])
def test_several_spans_of_frequent_and_rare_terms(n_documents, k):
    rng = np.random.default_rng(k)
    index = compare(whole_numbers(rng, n_documents, 40), rng.integers(-1, 3, (5, 40)) * 1.0, k)
    assert 0 < index.tiles.shape[1] < 40


@pytest.mark.parametrize("name", AWKWARD_MATRICES)
def test_awkward_matrices(name):
    matrix = AWKWARD_MATRICES[name]
    compare(-np.ones((3, matrix.shape[1])), matrix, 2)
    if len(matrix):
        compare(matrix, matrix, len(matrix))


def test_extreme_values_reach_length_one():
    rows = Rows.from_dense(np.array([[3e300, -4e300], [3e-300, 4e-300]]))
    _, (_, _, out, *_) = assert_equivalent(unit_rows, rows.indptr, rows.data, np.zeros(4), 0, 2)
    np.testing.assert_allclose(out, [0.6, -0.8, 0.6, 0.8])
