"""Columns of real numbers, checked, and their order."""

from contextlib import suppress
from numbers import Number
from typing import Any

import numpy as np
from scipy import sparse


def read_numbers(items: Any, name: str, *, infinite: bool = False) -> np.ndarray:
    """A float64 matrix with a row per item, from a number or a row of numbers for each."""
    array = None
    with suppress(ValueError):  # rows of unequal length
        # NumPy would pad every string to the longest before the check below could refuse it.
        if sparse.issparse(items) or not isinstance(items[0], str | bytes):
            array = items.toarray() if sparse.issparse(items) else np.asarray(items)
    if array is None or array.dtype.kind not in "biuf":
        array = _from_objects(items, name)
    if array.ndim > 2 or not array.size:
        raise ValueError(
            f"{name} has the shape {array.shape}. Pass a number or a row of numbers per item."
        )
    array = array.astype(np.float64, copy=False)
    wrong = np.isnan(array) if infinite else ~np.isfinite(array)
    refuse_where(wrong, array, name, "Drop that item or fill it in.")
    return array.reshape(len(array), -1)


def read_column(items: Any, name: str, *, infinite: bool = False) -> np.ndarray:
    """One float64 per item."""
    numbers = read_numbers(items, name, infinite=infinite)
    if numbers.shape[1] != 1:
        raise ValueError(f"{name} has {numbers.shape[1]:,} columns. Pass one number per item.")
    return numbers[:, 0]


def refuse_where(wrong: np.ndarray, values: np.ndarray, name: str, advice: str) -> None:
    """Raise for the first wrong value, by its place."""
    if wrong.any():
        at = np.unravel_index(np.argmax(wrong), wrong.shape)
        place = ", ".join(map(str, at[:1] if values.size == len(values) else at))
        raise ValueError(f"{name}[{place}] is {values[at]:g}. {advice}")


def _from_objects(items: Any, name: str) -> np.ndarray:
    rows: list[list] = []
    for index, item in enumerate(items.toarray() if sparse.issparse(items) else items):
        nested = isinstance(item, list | tuple) or getattr(item, "ndim", 0) > 0
        rows.append(list(item) if nested else [item])
        for column, value in enumerate(rows[-1]):
            if not isinstance(value, Number | np.bool_) or isinstance(
                value, complex | np.complexfloating | np.timedelta64
            ):
                place = f"{name}[{index}][{column}]" if nested else f"{name}[{index}]"
                raise TypeError(f"{place} is {value!r:.60}, where a real number belongs.")
        if len(rows[-1]) != len(rows[0]):
            raise ValueError(
                f"{name}[0] has {len(rows[0]):,} numbers, but {name}[{index}] has "
                f"{len(rows[-1]):,}. Give every item as many."
            )
    try:
        return np.array(rows, np.float64)
    except OverflowError:
        raise ValueError(f"{name} has an integer too large for float64. Rescale it.") from None


def dense_ranks(values: np.ndarray) -> np.ndarray:
    """How many distinct values lie below each."""
    return np.unique(values, return_inverse=True)[1]


def weighted_columns(
    statistics: Any, weights: Any, n_statistics: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The arguments of ``from_weights`` as kernels take them: both with a column per item."""
    columns = np.array(np.transpose(statistics), np.float64, order="C")
    weights = np.require(weights, np.float64, ["C", "A", "W", "E"])
    if not (columns.ndim == weights.ndim == 2 and 0 < columns.shape[1] == weights.shape[1]):
        raise ValueError(
            f"statistics has the shape {columns.T.shape} and weights {weights.shape}. Pass "
            "(n_items, n_statistics) and (n_samples, n_items)."
        )
    if n_statistics not in (None, len(columns)):
        raise ValueError(f"statistics must have {n_statistics} columns, not {len(columns)}.")
    return columns, weights


def as_bins(columns: np.ndarray) -> np.ndarray:
    """Statistics that are ranks, as the indices that a kernel may trust."""
    if not (columns.min() >= 0 and columns.max() < 2**32):
        raise ValueError("statistics must hold ranks. Pass what the metric's statistics returned.")
    bins = columns.astype(np.uint32)
    if bins.max() > 2 * bins.shape[1]:  # Each bin takes memory. Keep their order and parity.
        for row in bins:
            row[:] = 2 * np.unique(row // 2, return_inverse=True)[1] + row % 2
    return bins
