"""Each term's documents, and exact search by dot product.

The index knows nothing of weighting: for cosines it is given rows of length 1. A search walks the
documents in order, a span at a time, and keeps the k best in a heap. Rare terms add their postings
one by one. Frequent terms are also held as dense tiles, which are added a vector at a time.

A query with few frequent terms uses MaxScore pruning (Turtle and Flood, 1995): a document is
skipped when its rare terms, plus the upper bounds of the frequent ones, cannot reach the k-th best
score. The rest must pass a tighter bound, from weights rounded up to 8 bits, to be scored.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastnlpml._arrays import (
    MAX_SIDE,
    Rows,
    aligned_zeros,
    frozen,
    offsets_from,
    row_blocks,
    transpose,
)
from fastnlpml._index.kernels import TILE, Frequent, best_documents, fill_tiles, unit_rows
from fastnlpml._storage import Record
from fastnlpml._threads import map_blocks, map_ranges, map_with_progress, ranges_by_size

# A term is frequent if one document in this many has it. So the tiles hold at most this many
# numbers per posting.
_FREQUENT_ONE_IN = 12
_QUERIES_PER_BLOCK = 128  # They all use a tile while it is in the cache.
_POSTINGS_PER_BLOCK = 1 << 28
_WEIGHTS_PER_BLOCK = 1 << 20  # in filling the tiles
_POSTINGS_PER_RESULT = 256  # about what keeping and sorting one costs


class InvertedIndex(NamedTuple):
    """Read-only arrays, which any number of threads may search."""

    postings: Rows  # a row per term, of float64 weights; its documents increase
    frequent: Frequent
    everything: NDArray  # the `tile_bits` that allow every document

    @classmethod
    def of_documents(cls, documents: Rows) -> "InvertedIndex":
        """Index checked rows whose columns are distinct."""
        return cls.of_postings(transpose(documents.with_data(frozen(documents.data, np.float64))))

    @classmethod
    def of_postings(cls, postings: Rows) -> "InvertedIndex":
        n_tiles = -(-postings.n_columns // TILE)
        frequent = np.flatnonzero(np.diff(postings.indptr) * _FREQUENT_ONE_IN >= n_tiles * TILE)
        slots = np.full(postings.shape[0], -1, np.int32)
        slots[frequent] = np.arange(len(frequent))
        tiles, max_weights = aligned_zeros((n_tiles, len(frequent), TILE)), np.empty(len(frequent))
        out = tiles, np.zeros((len(frequent), n_tiles * TILE), np.uint8), max_weights
        fill = partial(fill_tiles, postings, frequent, *out)
        map_ranges(fill, len(frequent), 1 + _WEIGHTS_PER_BLOCK // (1 + postings.n_columns))
        everything = tile_bits(np.ones(postings.n_columns, bool))
        return cls(postings, Frequent(*map(frozen, (slots, *out))), everything)

    @property
    def n_documents(self) -> int:
        return self.postings.n_columns

    def search(
        self, queries: Rows, k: int, progress: bool = False, allowed: NDArray | None = None
    ) -> tuple[NDArray, NDArray]:
        """The ``k`` best documents of each checked row and their scores, best first.

        ``allowed`` is a mask over the documents that leaves at least ``k``. All of those compete,
        with a score of 0 if they share no term. A tie goes to the lowest index. The caller's
        weighting must keep scores finite.
        """
        n_queries, n_terms = queries.shape
        if n_terms != (n_known := self.postings.shape[0]) or not 1 <= k <= self.n_documents:
            raise ValueError(
                f"An index of {self.n_documents:,} documents and {n_known:,} terms cannot "
                f"give the best {k:,} for queries of {n_terms:,} terms. Fit the model again."
            )
        documents, scores = np.empty((n_queries, k), np.int64), np.empty((n_queries, k))
        queries = queries.with_data(frozen(queries.data, np.float64))
        bits = self.everything if allowed is None else tile_bits(allowed)
        given = self.postings, self.frequent, bits, queries, documents, scores
        search = partial(best_documents, *given)
        map_with_progress(search, self._blocks(queries, k), progress, "Searching")
        return documents, scores

    def _blocks(self, queries: Rows, k: int) -> list[tuple[int, int]]:
        """Ranges of queries, each few enough to leave time for Ctrl-C."""
        starts, terms = self.postings.indptr, queries.indices
        postings = np.diff(offsets_from(starts[1:][terms] - starts[terms])[queries.indptr])
        work = postings + self.n_documents + _POSTINGS_PER_RESULT * k
        least = _POSTINGS_PER_BLOCK // _QUERIES_PER_BLOCK
        return ranges_by_size(offsets_from(np.maximum(work, least)), _POSTINGS_PER_BLOCK)

    def saved_state(self) -> dict[str, Any]:
        names = ("starts", "documents", "weights", "n_documents")
        return dict(zip(names, self.postings, strict=True))

    @classmethod
    def restore(cls, state: Record, n_terms: int, n_documents: int) -> "InvertedIndex":
        """The index in a model file, which must be of the size that its owner expects."""
        state.integer("n_documents", max(n_documents, 1), min(n_documents, MAX_SIDE))
        return cls.of_postings(read_postings(state, "weights", np.float64, n_terms, n_documents))

    def __reduce__(self) -> tuple:
        return _unpickled, tuple(self.postings)


def tile_bits(mask: NDArray) -> NDArray:
    """A mask over the documents as a word for each tile."""
    bits = np.zeros(-(-len(mask) // TILE), np.uint32)
    packed = np.packbits(mask, bitorder="little")
    bits.view(np.uint8)[: len(packed)] = packed
    return frozen(bits)


def read_postings(state: Record, values: str, dtype: Any, n_terms: int, n_documents: int) -> Rows:
    """A row per term from a model file's ``starts``, ``documents`` and the array ``values``."""
    documents = state.array("documents", np.uint32, None, below=n_documents)
    data = state.array(values, dtype, len(documents))
    starts = state.offsets("starts", n_terms, len(documents))
    # The search relies on this order to stay within a span.
    descents = np.flatnonzero(documents[1:] <= documents[:-1]) + 1
    state.require(np.isin(descents, starts).all(), "has documents out of order")
    return Rows.of(starts, documents, data, n_documents)


def _unpickled(*postings: Any) -> InvertedIndex:
    return InvertedIndex.of_postings(Rows.of(*postings))


def unit_length(rows: Rows) -> Rows:
    """Rows of length 1 in float64, whose dot products are cosines."""
    values, out = frozen(rows.data, np.float64), np.empty(len(rows.data))
    map_blocks(lambda block: unit_rows(rows.indptr, values, out, *block), row_blocks(rows))
    return rows.with_data(out)
