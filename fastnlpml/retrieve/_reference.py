"""The kernels' formulas in NumPy."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fastnlpml._index import SparseRows
from fastnlpml._tokens import PIECES, ROLE_SHIFT, SINGLE


def add_bigrams(
    text: NDArray, spans: NDArray, offsets: NDArray, table: NDArray, longest: int
) -> tuple[NDArray, NDArray, NDArray]:
    tokens = [text[start:stop].tobytes() for start, stop in spans]
    edges = np.cumsum([len(text), *map(len, tokens)])
    alone = table[[ord(t.decode()[0]) for t in tokens]] >> (ROLE_SHIFT + 2 * PIECES) & 3 == SINGLE
    touches = alone[:-1] & alone[1:] & (spans[1:, 0] - spans[:-1, 1] == 2)
    terms, term_offsets = [], [0]
    for first, last in pairwise(offsets):
        for at in range(first, last):
            starts = [one for one in range(at - 1, first - 1, -1) if touches[one:at].all()]
            terms += [[spans[one, 0], spans[at, 1]] for one in starts[:1] + [at][:longest]]
            terms += [[edges[one], edges[at + 1]] for one in starts if at - one < longest]
        term_offsets.append(len(terms))
    copy = b"".join(tokens).ljust(len(text), b"\0") * (longest > 1)
    both = np.frombuffer(text.tobytes() + copy, np.uint8)
    return both, np.array(terms, np.int64).reshape(-1, 2), np.array(term_offsets)


def copy_postings(
    postings: SparseRows,
    terms: NDArray,
    places: NDArray,
    shift: int,
    out_documents: NDArray,
    out_counts: NDArray,
    first: int,
    last: int,
) -> None:
    starts, documents, counts, _ = postings
    for term, place in zip(terms[first:last], places[first:last], strict=True):
        own = np.arange(starts[term], starts[term + 1])
        to = slice(place, place + len(own))
        out_documents[to], out_counts[to] = documents[own] + shift, counts[own]


def weigh_postings(
    postings: SparseRows,
    idf: NDArray,
    norms: NDArray,
    saturation: float,
    out: NDArray,
    first: int,
    last: int,
) -> None:
    starts, documents, counts, _ = postings
    own = slice(starts[first], starts[last])
    tf = counts[own].astype(np.float64)
    factors = np.repeat(idf[first:last], np.diff(starts[first : last + 1]))
    out[own] = factors * tf / (saturation * tf + norms[documents[own]])


def paired_products(rows: SparseRows, out: NDArray, first: int, last: int) -> None:
    indptr, columns, values, _ = rows
    for pair in range(first, last):
        a, b = (slice(indptr[row], indptr[row + 1]) for row in (pair, len(out) + pair))
        _, in_a, in_b = np.intersect1d(columns[a], columns[b], return_indices=True)
        out[pair] = values[a][in_a] @ values[b][in_b]
