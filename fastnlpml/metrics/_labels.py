"""Gold and predicted labels, in any of their forms, over one sorted list of classes."""

from collections.abc import Iterable, Set
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fastnlpml.metrics._items import number_array, number_values


class _Column(NamedTuple):
    """Item i has the labels ``labels[codes[offsets[i]:offsets[i + 1]]]``."""

    form: str
    labels: list
    codes: np.ndarray
    offsets: np.ndarray


class LabelPair(NamedTuple):
    """Two 0/1 CSR matrices, (n_items, n_classes). Unless ``multilabel``, a row has one entry."""

    classes: list
    gold: sparse.csr_array
    predicted: sparse.csr_array
    multilabel: bool


def encode_pair(gold: Any, predicted: Any, extra: Iterable = ()) -> LabelPair:
    """Encode two checked columns. The classes are those of either column, and ``extra``."""
    first, second = _read(gold, "gold"), _read(predicted, "predicted")
    if first.form != second.form:
        raise ValueError(
            f"gold has {first.form}, but predicted has {second.form}. Pass both in the same form."
        )
    if _could_be_indicators(first, gold) and _could_be_indicators(second, predicted):
        raise ValueError(
            "gold and predicted are lists of 0s and 1s, all as long as each other. Pass NumPy "
            "arrays if they are indicator matrices, or a set per item if 0 and 1 are labels."
        )
    return _encode(first, second, extra)


def encode_gold(gold: Any, extra: Iterable = ()) -> LabelPair:
    """Encode one checked column, as a pair with itself."""
    column = _read(gold, "gold")
    if _could_be_indicators(column, gold):
        raise ValueError(
            "gold has lists of 0s and 1s, all as long as each other. Pass a NumPy array if it is "
            "an indicator matrix, or a set per item if 0 and 1 are labels."
        )
    return _encode(column, column, extra)


def _encode(first: _Column, second: _Column, extra: Iterable) -> LabelPair:
    found = dict.fromkeys(chain(first.labels, second.labels, extra))
    try:
        classes = sorted(found)
    except TypeError:
        examples = {type(label): label for label in reversed(found)}.values()
        raise TypeError(
            f"The labels are of different types, such as {' and '.join(map(repr, examples))}. "
            "Pass only strings or only whole numbers, in gold and predicted alike."
        ) from None
    code_of = {label: code for code, label in enumerate(classes)}
    multilabel = first.form != "one label per item"

    def indicators(column: _Column) -> sparse.csr_array:
        codes = np.array([code_of[label] for label in column.labels], np.int64)[column.codes]
        shape = (len(column.offsets) - 1, len(classes))
        matrix = sparse.csr_array((np.ones(len(codes)), codes, column.offsets), shape)
        if multilabel:  # a label that an item repeats counts once
            matrix.sum_duplicates()
            matrix.data[:] = 1
        return matrix

    gold = indicators(first)
    return LabelPair(classes, gold, gold if second is first else indicators(second), multilabel)


def confusion_cells(pair: LabelPair) -> tuple[LabelPair, np.ndarray]:
    """One item for each (gold, predicted) that occurs among single labels, and each item's cell."""
    width = len(pair.classes)
    cells, cell_of_item = number_array(pair.gold.indices * np.int64(width) + pair.predicted.indices)
    identity = sparse.eye_array(width, format="csr")
    gold, predicted = (identity[codes] for codes in np.divmod(cells, width))
    return pair._replace(gold=gold, predicted=predicted), cell_of_item


def _by_kind(label: Any) -> tuple[bool, Any]:
    return isinstance(label, str), label


def check_labels(labels: Any) -> list:
    """The ``labels`` option: some classes, each once."""
    if isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
        raise TypeError(f"labels must be a list of classes; got {labels!r}.")
    given = sorted(labels, key=_by_kind) if isinstance(labels, Set) else list(labels)
    distinct, _ = number_values(given, "labels[{}]".format)
    if not given or len(distinct) < len(given):
        raise ValueError(f"labels must name one or more classes, each once; got {given!r}.")
    return [label.item() if isinstance(label, np.generic) else label for label in distinct]


def columns_of(pair: LabelPair, labels: list) -> list[int]:
    code_of = {label: code for code, label in enumerate(pair.classes)}
    return [code_of[label] for label in labels]


def _is_collection(item: Any) -> bool:
    return isinstance(item, list | tuple | Set) or (isinstance(item, np.ndarray) and item.ndim > 0)


def _read(items: Any, name: str) -> _Column:
    if sparse.issparse(items):
        return _read_indicators(items, name)
    if isinstance(items, np.ndarray) and items.ndim == 2:
        if items.shape[1] == 1:
            items = items[:, 0]
        elif items.dtype.kind in "biuf":
            return _read_indicators(sparse.csr_array(items.astype(float)), name)
    if _is_collection(items[0]):
        for index, item in enumerate(items):
            if not _is_collection(item):
                raise TypeError(
                    f"{name}[0] is a list of labels, but {name}[{index}] is {item!r}. Give every "
                    "item a list, even if it is empty or has one label."
                )
        form, entries = "a list of labels per item", list(chain.from_iterable(items))
        offsets = np.cumsum([0, *map(len, items)])
    else:
        form, entries, offsets = "one label per item", items, np.arange(len(items) + 1)

    def place(entry: int) -> str:
        item = f"{name}[{np.searchsorted(offsets, entry, 'right') - 1}]"
        return item if entries is items else f"A label of {item}"

    labels, codes = number_values(entries, place)
    for code, label in enumerate(labels):
        if isinstance(label, float | np.floating) and not label.is_integer():
            raise ValueError(
                f"{place(int(np.argmax(codes == code)))} is {label}, which is not a class. Pass "
                "strings or whole numbers, not probabilities."
            )
    return _Column(form, labels, codes, offsets)


def _read_indicators(matrix: sparse.csr_array, name: str) -> _Column:
    wrong = (matrix.data != 0) & (matrix.data != 1)
    if wrong.any():
        entry = np.argmax(wrong)
        row = np.searchsorted(matrix.indptr, entry, "right") - 1
        raise ValueError(
            f"{name}[{row}, {matrix.indices[entry]}] is {matrix.data[entry]}, but a matrix of "
            "labels holds only 0 and 1. Pass a label or a list of labels per item."
        )
    present, width = matrix != 0, matrix.shape[1]
    form = f"an indicator matrix of {width} columns"
    return _Column(form, list(range(width)), present.indices, present.indptr)


def _could_be_indicators(column: _Column, items: Any) -> bool:
    if column.form != "a list of labels per item" or isinstance(items[0], Set):
        return False
    lengths = np.diff(column.offsets)
    return bool(set(column.labels) <= {0, 1} and lengths.min() == lengths.max() > 1)
