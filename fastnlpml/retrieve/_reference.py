"""The kernels' formulas in NumPy."""

import numpy as np
from numpy.typing import NDArray


def copy_postings(
    postings: tuple, terms: NDArray, places: NDArray, shift: int, out: tuple, first: int, last: int
) -> None:
    starts, documents, counts = postings
    for term, place in zip(terms[first:last], places[first:last], strict=True):
        own = np.arange(starts[term], starts[term + 1])
        to = slice(place, place + len(own))
        out[0][to], out[1][to] = documents[own] + shift, counts[own]


def weigh_postings(
    postings: tuple,
    idf: NDArray,
    norms: NDArray,
    saturation: float,
    out: NDArray,
    first: int,
    last: int,
) -> None:
    starts, documents, counts = postings
    own = slice(starts[first], starts[last])
    tf = counts[own].astype(np.float64)
    factors = np.repeat(idf[first:last], np.diff(starts[first : last + 1]))
    out[own] = factors * tf / (saturation * tf + norms[documents[own]])


def paired_products(rows: tuple, out: NDArray, first: int, last: int) -> None:
    indptr, columns, values = rows
    for pair in range(first, last):
        a, b = (slice(indptr[row], indptr[row + 1]) for row in (pair, len(out) + pair))
        _, in_a, in_b = np.intersect1d(columns[a], columns[b], return_indices=True)
        out[pair] = values[a][in_a] @ values[b][in_b]
