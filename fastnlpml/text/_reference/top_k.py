"""Every dot product, and then a stable sort."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse


def best_documents(
    index: tuple, queries: tuple, documents: NDArray, scores: NDArray, first: int, last: int
) -> None:
    starts, postings, weights, _, _, n_documents = index
    indptr, terms, values = queries
    by_term = sparse.csr_array((weights, postings, starts), shape=(len(starts) - 1, n_documents))
    for query in range(first, last):
        own = slice(indptr[query], indptr[query + 1])
        products = values[own] @ by_term[terms[own]]
        documents[query] = np.argsort(-products, kind="stable")[: documents.shape[1]]
        scores[query] = products[documents[query]]


def unit_rows(indptr: NDArray, values: NDArray, out: NDArray, first: int, last: int) -> None:
    for row in range(first, last):
        own = slice(indptr[row], indptr[row + 1])
        out[own] = values[own] / (np.hypot.reduce(values[own], initial=0) or 1)
