"""Folding and unfolding private columns, in plain NumPy."""

import numpy as np
from numpy.typing import NDArray


def tally_columns(indices: NDArray, tallies: NDArray) -> None:
    tallies[:] = np.minimum(tallies + np.bincount(indices, minlength=len(tallies)), 127)


def fold_rows(
    indptr: NDArray,
    indices: NDArray,
    data: NDArray,
    places: NDArray,
    folded: tuple,
    first: int,
    last: int,
) -> None:
    starts, stops, columns, values, norms, private = folded
    for row in range(first, last):
        entries = slice(indptr[row], indptr[row + 1])
        renumbered, own = places[indices[entries]], data[entries].astype(np.float64)
        shared = renumbered != 0
        stops[row] = starts[row] + shared.sum()
        columns[starts[row] : stops[row]] = renumbered[shared]
        values[starts[row] : stops[row]] = own[shared]
        norms[row], private[row] = (own**2).sum(), (own[~shared] ** 2).sum()


def group_entries(folded: tuple, cuts: NDArray, first: int, last: int) -> None:
    starts, stops, columns, values, _, _ = folded
    for row in range(first, last):
        entries = slice(starts[row], stops[row])
        groups = columns[entries] // 8 % 16
        order = np.argsort(groups, kind="stable")
        columns[entries], values[entries] = columns[entries][order], values[entries][order]
        cuts[row] = starts[row] + np.searchsorted(groups[order], np.arange(17))


def spread_shared(places: NDArray, shared: NDArray, weights: NDArray) -> None:
    weights[:] = shared[places, : weights.shape[1]]


def spread_private(
    indptr: NDArray,
    indices: NDArray,
    data: NDArray,
    places: NDArray,
    duals: NDArray,
    weights: NDArray,
    first: int,
    last: int,
) -> None:
    entries = slice(indptr[first], indptr[last])
    rows = np.repeat(np.arange(first, last), np.diff(indptr[first : last + 1]))
    private = places[indices[entries]] == 0
    weights[indices[entries][private]] = data[entries][private, None] * duals[rows[private]]
