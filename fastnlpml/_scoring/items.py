"""The columns that are scored or resampled: their items, distinct values, groups and numbers."""

import sys
from collections import defaultdict
from collections.abc import Callable, Hashable
from contextlib import suppress
from itertools import count
from numbers import Number
from typing import Any

import numpy as np
import scipy

from fastnlpml import _arrays
from fastnlpml._checks import as_sequence
from fastnlpml._threads import map_ranges

_PER_BLOCK = 1 << 17


def is_sparse(value: Any) -> bool:
    """``scipy.sparse.issparse``, without loading that module to ask."""
    return "scipy.sparse" in sys.modules and scipy.sparse.issparse(value)


def as_items(column: Any, name: str) -> Any:
    """A list, an array or a CSR matrix, with an entry or a row for each of one or more items."""
    if is_sparse(column):
        try:
            return scipy.sparse.csr_array(_arrays.check_rows(column, None, fitting=True).to_scipy())
        except ValueError as error:
            raise ValueError(f"{name}, read as a matrix X: {error}") from None
    if np.ma.is_masked(column):
        raise ValueError(f"{name}[{np.nonzero(column.mask)[0][0]}] is masked. Drop that item.")
    if not len(items := as_sequence(column, name, "an entry per item")):
        raise ValueError(f"{name} has no items. Pass at least one.")
    return items


def count_items(items: Any) -> int:
    return items.shape[0] if is_sparse(items) else len(items)


def number_array(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """``np.unique`` with its inverse, and without a sort where the values are small integers."""
    if values.dtype.kind in "iu" and values.min() >= 0 and values.max() < 8 * len(values):
        present = np.bincount(values.astype(np.int64, copy=False)) > 0
        return np.flatnonzero(present), (present.cumsum() - 1)[values]
    # Asked for counts, NumPy sorts. Its hash table takes seconds for millions of distinct values.
    found = np.unique(values, return_counts=True)[0]
    codes = map_ranges(lambda a, b: found.searchsorted(values[a:b]), len(values), _PER_BLOCK)
    return found, np.concatenate(codes)


def number_distinct(items: Any) -> tuple[list, np.ndarray]:
    """The distinct items in order of appearance, and the index of each item among them."""
    code_of: dict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(code_of.__getitem__, items), np.int64, len(items))
    return list(code_of), codes


def number_values(values: Any, place: Callable[[int], str]) -> tuple[list, np.ndarray]:
    """The distinct values, none of them missing, and each entry's index among them.

    ``place(i)`` is how an error refers to entry i.
    """
    if isinstance(values, np.ndarray) and values.dtype.kind in "biufmM" and len(values):
        found, codes = number_array(values)
        distinct = found.tolist()
    else:
        entries = values.tolist() if isinstance(values, np.ndarray) else values
        try:
            distinct, codes = number_distinct(entries)
        except TypeError:
            index = next((i for i, e in enumerate(entries) if not isinstance(e, Hashable)), 0)
            raise TypeError(
                f"{place(index)} is a {type(entries[index]).__name__}, where one string or whole "
                "number belongs."
            ) from None
    for code, value in enumerate(distinct):
        # NaN is unequal to itself, and pandas' NA is neither equal nor unequal.
        if value is None or (value == value) not in {True}:
            index = int(np.argmax(codes == code))
            raise ValueError(f"{place(index)} is missing ({value}). Drop that item or fill it in.")
    return distinct, codes


def encode_groups(groups: Any, n_items: int) -> np.ndarray | None:
    """Each item's group, numbered from 0."""
    if groups is None:
        return None
    items = as_items(groups, "groups")
    if count_items(items) != n_items or getattr(items, "ndim", 1) != 1:
        raise ValueError(
            f"groups has the shape {getattr(items, 'shape', None) or (len(items),)}, but there "
            f"are {n_items:,} items. Pass one group per item."
        )
    distinct, codes = number_values(items, "groups[{}]".format)
    if len(distinct) == 1 < n_items:
        raise ValueError(
            f"Every item is in the group {distinct[0]!r}, so all resamples would be the same. "
            "Pass two or more groups, or none."
        )
    return codes


def as_floats(values: Any, name: str) -> np.ndarray:
    """A float64 array of any shape."""
    try:
        return np.asarray(values, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from None


def read_numbers(items: Any, name: str, *, infinite: bool = False) -> np.ndarray:
    """A float64 matrix with a row per item, from a number or a row of numbers for each."""
    array = None
    with suppress(ValueError):  # rows of unequal length
        # NumPy would pad every string to the longest before the check below could refuse it.
        if is_sparse(items) or not isinstance(items[0], str | bytes):
            array = items.toarray() if is_sparse(items) else np.asarray(items)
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
    for index, item in enumerate(items.toarray() if is_sparse(items) else items):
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
