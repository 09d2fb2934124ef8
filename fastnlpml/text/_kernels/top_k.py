"""The documents that have the highest dot products with each query."""

import numpy as np
from numpy.typing import NDArray

from fastnlpml._runtime import vector
from fastnlpml._runtime.jit import inline, kernel
from fastnlpml._runtime.machine import prefetch, trailing_zeros

TILE = 32  # documents whose scores stay in registers while a query's frequent terms are added
_SPAN = 64 * TILE  # documents whose scores, for one query, stay in the first-level cache
_MOST_LINES_AHEAD = 16
_TERMS_AHEAD = 4  # A rare term's postings are seldom in the cache, so they are asked for early.


@inline
def _replace_worst(
    documents: NDArray, scores: NDArray, query: int, size: int, document: int, score: float
) -> None:
    # Row `query` is a heap whose root is the lowest score and, among equals, the highest index.
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size:
            left, right = scores[query, child], scores[query, child + 1]
            later = documents[query, child + 1] > documents[query, child]
            child += (right < left) | ((right == left) & later)
        below = scores[query, child]
        if below > score or (below == score and documents[query, child] <= document):
            break
        documents[query, place], scores[query, place] = documents[query, child], below
        place = child
    documents[query, place], scores[query, place] = document, score


@kernel
def best_documents(
    index: tuple, queries: tuple, documents: NDArray, scores: NDArray, first: int, last: int
) -> None:
    """Fill rows first <= q < last of ``documents`` and ``scores``, best first.

    ``index`` is an InvertedIndex's ``arguments`` and ``queries`` is (indptr, terms, values). A row
    is no longer than the number of documents, and every score is finite. All documents add their
    terms in one order, so equal documents tie exactly, and the lowest index wins.
    """
    starts, postings, weights, slots, tiles, n_documents = index
    indptr, terms, values = queries
    k, tile_size = documents.shape[1], tiles.shape[1] * TILE
    base, n_entries = indptr[first], indptr[last] - indptr[first]
    # A query's entries are put in two runs that meet at its split: frequent terms, then the rest.
    # `places` holds a frequent term's offset within a tile, and another's next posting.
    places, ends = np.empty(n_entries, np.uint64), np.empty(n_entries, np.uint64)
    factors, splits = np.empty(n_entries, np.float64), np.empty(last - first, np.uint64)
    for query in range(first, last):
        low, high = indptr[query] - base, indptr[query + 1] - base
        for entry in range(indptr[query], indptr[query + 1]):
            term = terms[entry]
            if slots[term] >= 0:
                places[low], factors[low] = slots[term] * TILE, values[entry]
                low += 1
            else:
                high -= 1
                places[high], ends[high] = starts[term], starts[term + 1]
                factors[high] = values[entry]
        splits[query - first] = low
        for rank in range(k):
            documents[query, rank], scores[query, rank] = n_documents, -np.inf

    # The spare cache line keeps the queries' rows out of each other's cache sets.
    stride = min(_SPAN, len(tiles) * TILE) + 8
    sums, lanes = np.empty((last - first) * stride), np.empty(TILE)
    for place in range(len(sums)):
        sums[place] = 0.0
    # Each query asks the cache for its share of the next tile, in lines of eight numbers.
    share = 8 * min(1 + tile_size // (8 * max(last - first, 1)), _MOST_LINES_AHEAD)
    for span in range(0, n_documents, _SPAN):
        span_end = min(span + _SPAN, n_documents)
        for query in range(first, last):
            shift = (query - first) * stride - span
            for entry in range(splits[query - first], np.uint64(indptr[query + 1] - base)):
                ahead = np.int64(places[min(np.int64(entry) + _TERMS_AHEAD, n_entries - 1)])
                for offset in (0, 8, 16):
                    prefetch(postings, ahead + offset)
                    prefetch(weights, ahead + offset)
                at, end, factor = places[entry], ends[entry], factors[entry]
                while at < end and postings[at] < span_end:
                    sums[np.uint64(shift + postings[at])] += factor * weights[at]
                    at += np.uint64(1)
                places[entry] = at
        for start in range(span, span_end, TILE):
            tile = start // TILE * tile_size
            for query in range(first, last):
                coming = tile + tile_size + (query - first) * share
                for place in range(coming, coming + share, 8):
                    prefetch(tiles, place)
                own = (query - first) * stride + start - span
                total = vector.load(sums, own, TILE)
                vector.store(sums, own, vector.splat(0.0, TILE))
                for entry in range(np.uint64(indptr[query] - base), splits[query - first]):
                    row = vector.load(tiles, tile + np.int64(places[entry]), TILE)
                    total = vector.fma(row, factors[entry], total)
                better = vector.greater_mask(total, scores[query, 0])
                if better:
                    vector.store(lanes, 0, total)
                while better:
                    lane = np.int64(trailing_zeros(better))
                    better &= better - np.uint64(1)
                    if start + lane < n_documents and lanes[lane] > scores[query, 0]:
                        _replace_worst(documents, scores, query, k, start + lane, lanes[lane])

    for query in range(first, last):  # heapsort
        for size in range(k - 1, 0, -1):
            document, score = documents[query, size], scores[query, size]
            documents[query, size], scores[query, size] = documents[query, 0], scores[query, 0]
            _replace_worst(documents, scores, query, size, document, score)


@kernel
def unit_rows(indptr: NDArray, values: NDArray, out: NDArray, first: int, last: int) -> None:
    """Scale rows first <= r < last to length 1, without overflow. A row of zeros stays so."""
    for row in range(first, last):
        start, stop = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
        largest, squares = 5e-324, 0.0
        for entry in range(start, stop):
            largest = max(largest, abs(values[entry]))
        for entry in range(start, stop):
            out[entry] = values[entry] / largest
            squares += out[entry] * out[entry]
        scale = 1 / np.sqrt(max(squares, 1.0))
        for entry in range(start, stop):
            out[entry] *= scale
