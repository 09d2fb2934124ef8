import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastnlpml._arrays.ragged import offsets_from
from fastnlpml._arrays.sparse import Rows
from fastnlpml._tokens import Analyzer, Strings, Unicode
from fastnlpml.retrieve._kernels import add_bigrams, copy_postings, paired_products, weigh_postings
from tests.equivalence import AWKWARD_MATRICES, assert_equivalent


@given(st.lists(st.text("a ,é猫ねน้😀", max_size=12), max_size=4), st.integers(0, 4))
def test_add_bigrams(texts, longest):
    tokens = Analyzer.named("pieces").scan(Strings.of(texts))
    assert_equivalent(
        add_bigrams, *tokens, Unicode.PINNED.table, longest, view=lambda result, *_: result
    )


def compare(counts, rng, first=0):
    n_terms, n_documents = counts.shape
    postings = Rows.from_dense(counts.astype(np.float32))
    n_postings = len(postings.data)

    terms = rng.permutation(n_terms)
    places = offsets_from(np.diff(postings.indptr)[terms] + 1)  # with a gap after each
    out = np.zeros(places[-1], np.uint32), np.zeros(places[-1], np.float32)
    assert_equivalent(copy_postings, postings, terms, places[:-1], 7, *out, first, n_terms)

    factors = rng.random(n_terms), 1 + rng.random(n_documents)
    for saturation in (0.0, 1.0):
        out = np.zeros(n_postings)
        assert_equivalent(weigh_postings, postings, *factors, saturation, out, first, n_terms)

    rows = Rows.from_dense(np.vstack([counts, -counts[terms]]).astype(float))
    assert_equivalent(paired_products, rows, np.zeros(n_terms), first, n_terms)


@given(st.integers(0, 2**32), st.integers(1, 20), st.integers(1, 40))
def test_drawn_counts(seed, n_terms, n_documents):
    rng = np.random.default_rng(seed)
    compare(rng.poisson(rng.random((n_terms, 1)) * 2, (n_terms, n_documents)), rng, seed % 2)


@pytest.mark.parametrize("name", AWKWARD_MATRICES)
def test_awkward_counts(name):
    compare(AWKWARD_MATRICES[name], np.random.default_rng(0))
