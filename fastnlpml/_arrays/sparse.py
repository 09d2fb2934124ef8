"""Compressed sparse rows, and threaded products with them.

The functions here trust a `Rows`: one made from a user's matrix comes from `matrix.check_matrix`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fastnlpml._arrays.kernels import sparse as kernels
from fastnlpml._arrays.memory import frozen
from fastnlpml._arrays.ragged import take_rows
from fastnlpml._threads import check_interrupt, map_blocks, map_ranges, ranges_by_size

ENTRIES_PER_BLOCK = 1 << 17
_ENTRIES_PER_STEP = 1 << 20
MAX_COLUMN_BLOCKS = 8


class Rows(NamedTuple):
    """A valid CSR matrix as read-only arrays, which may be views of the user's own."""

    indptr: NDArray  # int64
    indices: NDArray  # uint32, below 2**31
    data: NDArray  # float64, float32 or int64
    n_columns: int

    @classmethod
    def of(cls, indptr: NDArray, indices: NDArray, data: NDArray, n_columns: int) -> "Rows":
        """Wrap trusted arrays, copying only those of another type."""
        if indices.dtype == np.int32:
            indices = indices.view(np.uint32)
        return cls(frozen(indptr, np.int64), frozen(indices, np.uint32), frozen(data), n_columns)

    @classmethod
    def from_scipy(cls, X: sparse.csr_array) -> "Rows":
        """Wrap a CSR matrix that this library made."""
        return cls.of(X.indptr, X.indices, X.data, X.shape[1])

    @classmethod
    def from_dense(cls, X: NDArray) -> "Rows":
        """The non-zero entries of a two-dimensional array."""
        stored = X != 0
        indptr = np.concatenate([[0], np.cumsum(stored.sum(axis=1))])
        columns = np.broadcast_to(np.arange(X.shape[1], dtype=np.uint32), X.shape)
        return cls.of(indptr, columns[stored], X[stored], X.shape[1])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.indptr) - 1, self.n_columns

    def with_data(self, data: NDArray) -> "Rows":
        """The same pattern with other values."""
        return self._replace(data=frozen(data))

    def take(self, rows: NDArray) -> "Rows":
        """Some of the rows, in the order given."""
        indices, data, indptr = take_rows(self.indptr, rows, self.indices, self.data)
        return self.of(indptr, indices, data, self.n_columns)

    def to_scipy(self) -> sparse.csr_array:
        """A SciPy matrix that owns its arrays."""
        arrays = (self.data, self.indices.view(np.int32), self.indptr)
        return sparse.csr_array(arrays, shape=self.shape, copy=True)


Matrix = Rows | NDArray


def values_of(X: Matrix) -> NDArray:
    """The stored values: those of a sparse matrix's entries, or a dense matrix itself."""
    return X.data if isinstance(X, Rows) else X


def row_blocks(rows: Rows, size: int = ENTRIES_PER_BLOCK) -> list[tuple[int, int]]:
    """Ranges of rows that hold about `size` entries each."""
    if len(rows.data) <= size:
        return [(0, rows.shape[0])]
    return list(ranges_by_size(rows.indptr, size))


def _column_blocks(rows: Rows) -> list[tuple[int, int]]:
    # Each block has an accumulator per column, so it needs several entries per column to pay.
    share = -(-len(rows.data) // MAX_COLUMN_BLOCKS)
    return row_blocks(rows, max(ENTRIES_PER_BLOCK, 4 * rows.n_columns, share))


def _steps(rows: Rows, block: tuple[int, int], width: int = 1) -> Iterator[tuple[int, int]]:
    """A block that grows with the matrix, in parts between which Ctrl-C is seen."""
    start, size = block[0], 1 + _ENTRIES_PER_STEP // (1 + width // 8)
    for first, last in ranges_by_size(rows.indptr[start : block[1] + 1], size):
        check_interrupt()
        yield start + first, start + last


def product(X: Matrix, weights: NDArray, bias: NDArray | None = None) -> NDArray:
    """X @ weights + bias in float64, where zero times an infinite weight is zero.

    `weights` is (n_columns, width); it is read in place if it is C-contiguous float64.
    """
    if weights.ndim != 2 or len(weights) != X.shape[1] or weights.shape[1] == 0:
        raise ValueError(f"A matrix of shape {X.shape} cannot take weights of {weights.shape}.")
    width = weights.shape[1]
    offsets = frozen(np.zeros(width) if bias is None else bias, np.float64)
    if offsets.shape != (width,):
        raise ValueError(f"Weights of shape {weights.shape} cannot take a bias of {offsets.shape}.")
    weights = frozen(weights, np.float64)
    if not isinstance(X, Rows):
        with np.errstate(invalid="ignore", over="ignore"):
            out = X @ weights + offsets
        spoiled = np.isnan(out).any(axis=1)
        if spoiled.any():
            out[spoiled] = product(Rows.from_dense(X[spoiled]), weights, offsets)
        return out
    out = np.empty((X.shape[0], width))
    arrays = (X.indptr, X.indices, X.data, weights.ravel(), offsets, out.ravel())
    blocks = row_blocks(X, 2 * ENTRIES_PER_BLOCK // (1 + width // 8))
    map_blocks(lambda block: kernels.row_scores(*arrays, *block), blocks)
    return out


def transposed_product(X: Matrix, factors: NDArray, *, squared: bool = False) -> NDArray:
    """X.T @ factors, or (X * X).T @ factors, in float64, for factors of shape (n_rows, width).

    Blocks of rows sum apart and are added in order. To multiply many times by wide factors,
    `transpose` once and call `product`.
    """
    if factors.ndim != 2 or len(factors) != X.shape[0]:
        raise ValueError(f"A matrix of shape {X.shape} cannot take factors of {factors.shape}.")
    factors = frozen(factors, np.float64)
    if not isinstance(X, Rows):
        return np.einsum("ij,ij,ik->jk", X, X, factors, dtype=float) if squared else X.T @ factors

    def block_sums(block: tuple[int, int]) -> NDArray:
        sums = np.zeros((X.n_columns, factors.shape[1]))
        for step in _steps(X, block, factors.shape[1]):
            kernels.add_column_sums(X[:3], factors, squared, sums, *step)
        return sums

    total, *others = map_blocks(block_sums, _column_blocks(X))
    for sums in others:
        total += sums
    return total


def transpose(rows: Rows) -> Rows:
    """The columns of a matrix, as rows whose indices are in order."""
    blocks = _column_blocks(rows)
    counts = np.zeros((len(blocks), rows.n_columns), np.int64)

    def count(block: int) -> None:
        for first, last in _steps(rows, blocks[block]):
            columns = rows.indices[rows.indptr[first] : rows.indptr[last]]
            kernels.count_columns(columns, counts[block])

    map_blocks(count, range(len(blocks)))
    indptr = np.concatenate([[0], np.cumsum(counts.sum(axis=0))])
    # Within a column, each block writes after the blocks before it.
    cursors = indptr[:-1] + np.cumsum(counts, axis=0) - counts
    indices, data = np.empty_like(rows.indices), np.empty_like(rows.data)

    def scatter(block: int) -> None:
        for step in _steps(rows, blocks[block]):
            kernels.scatter_columns(rows[:3], cursors[block], indices, data, *step)

    map_blocks(scatter, range(len(blocks)))
    return Rows.of(indptr, indices, data, rows.shape[0])


def binarize(X: Matrix, threshold: float) -> Matrix:
    """1 where a value is above a threshold of at least 0. Columns within a row must be distinct."""
    if not isinstance(X, Rows):
        return (threshold < X).astype(np.float64)
    ones = np.empty(len(X.data), np.float32)

    def compare(first: int, last: int) -> None:
        np.greater(X.data[first:last], threshold, out=ones[first:last])

    map_ranges(compare, len(ones), 4 * ENTRIES_PER_BLOCK)
    return X.with_data(ones)
