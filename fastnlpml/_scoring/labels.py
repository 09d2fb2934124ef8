"""Gold and predicted labels, in any of their forms, over one sorted list of classes."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Set
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import scipy

from fastnlpml._scoring.items import is_sparse, number_array, number_values

_SINGLE, _LISTS = "one label per item", "a list of labels per item"


class _Column(NamedTuple):
    """Item i has the labels ``labels[codes[offsets[i]:offsets[i + 1]]]``."""

    form: str
    labels: list
    codes: np.ndarray
    offsets: np.ndarray


class LabelPair(NamedTuple):
    """Two 0/1 CSR matrices, (n_items, n_classes). Unless ``multilabel``, a row has one entry."""

    classes: list
    gold: scipy.sparse.csr_array
    predicted: scipy.sparse.csr_array
    multilabel: bool

    def of_classes(self, classes: list) -> LabelPair:
        """Only the columns of these classes, in their order."""
        code_of = {label: code for code, label in enumerate(self.classes)}
        columns = [code_of[label] for label in classes]
        gold = self.gold[:, columns]
        predicted = gold if self.predicted is self.gold else self.predicted[:, columns]
        return LabelPair(classes, gold, predicted, self.multilabel)

    def confusion_cells(self) -> tuple[LabelPair, np.ndarray]:
        """An item for each (gold, predicted) that occurs among single labels, and each item's."""
        width = len(self.classes)
        cells, inverse = number_array(self.gold.indices * np.int64(width) + self.predicted.indices)
        gold, predicted = (
            scipy.sparse.csr_array(
                (np.ones(len(cells)), codes, np.arange(len(cells) + 1)), (len(cells), width)
            )
            for codes in np.divmod(cells, width)
        )
        return self._replace(gold=gold, predicted=predicted), inverse


def encode_pair(
    gold: Any, predicted: Any, extra: Iterable = (), *, tags: bool = False
) -> LabelPair:
    """Encode two checked columns. The classes are those of either column, and ``extra``.

    Lists become sets, which loses their order. So a tagger's are refused unless ``tags`` is set.
    """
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
    pair = _encode(first, second, extra)
    if not tags and _could_be_tags(first, second, pair) and not _has_sets(gold, predicted):
        raise ValueError(
            "gold and predicted look like a tagger's output, since each pair of lists has one "
            "length, but as labels their order would be ignored. Score tags with token_accuracy "
            "or span_f1, or join the sentences into one list to score each tag as a class. If "
            "they are labels, pass sets."
        )
    return pair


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
    multilabel = first.form != _SINGLE

    def indicators(column: _Column) -> scipy.sparse.csr_array:
        codes = _recoded(column, code_of)
        shape = (len(column.offsets) - 1, len(classes))
        # Summing duplicates rewrites the offsets in place.
        offsets = column.offsets.copy() if multilabel else column.offsets
        matrix = scipy.sparse.csr_array((np.ones(len(codes)), codes, offsets), shape)
        if multilabel:  # a label that an item repeats counts once
            matrix.sum_duplicates()
            matrix.data[:] = 1
        return matrix

    gold = indicators(first)
    return LabelPair(classes, gold, gold if second is first else indicators(second), multilabel)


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


def check_positive(positive: Any) -> Any:
    """The ``positive`` option: one class, or None."""
    if not isinstance(positive, Hashable):
        raise TypeError(f"positive must be one class; got {positive!r}.")
    return positive.item() if isinstance(positive, np.generic) else positive


def is_collection(item: Any) -> bool:
    return isinstance(item, list | tuple | Set) or (isinstance(item, np.ndarray) and item.ndim > 0)


def _read(items: Any, name: str) -> _Column:
    if is_sparse(items):
        return _read_indicators(items, name)
    if isinstance(items, np.ndarray) and items.ndim == 2:
        if items.shape[1] == 1:
            items = items[:, 0]
        elif items.dtype.kind in "biuf":
            return _read_indicators(scipy.sparse.csr_array(items.astype(float)), name)
    if is_collection(items[0]):
        for index, item in enumerate(items):
            if not is_collection(item):
                raise TypeError(
                    f"{name}[0] is a list of labels, but {name}[{index}] is {item!r}. Give every "
                    "item a list, even if it is empty or has one label."
                )
        form, entries = _LISTS, list(chain.from_iterable(items))
        offsets = np.cumsum([0, *map(len, items)])
    else:
        form, entries, offsets = _SINGLE, items, np.arange(len(items) + 1)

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


def _read_indicators(matrix: scipy.sparse.csr_array, name: str) -> _Column:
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
    if column.form != _LISTS or isinstance(items[0], Set):
        return False
    lengths = np.diff(column.offsets)
    return bool(set(column.labels) <= {0, 1} and lengths.min() == lengths.max() > 1)


def _could_be_tags(gold: _Column, predicted: _Column, pair: LabelPair) -> bool:
    """Whether each pair of lists has one length, and a label repeats or neither side is sorted."""
    if gold.form != _LISTS or not np.array_equal(gold.offsets, predicted.offsets):
        return False
    if min(pair.gold.nnz, pair.predicted.nnz) < len(gold.codes):
        return True
    # The matrices hold each item's classes in sorted order.
    code_of = {label: code for code, label in enumerate(pair.classes)}
    return not any(
        np.array_equal(_recoded(column, code_of), matrix.indices)
        for column, matrix in ((gold, pair.gold), (predicted, pair.predicted))
    )


def _recoded(column: _Column, code_of: dict) -> np.ndarray:
    return np.array([code_of[label] for label in column.labels], np.int64)[column.codes]


def _has_sets(*columns: Any) -> bool:
    return any(issubclass(kind, Set) for kind in set(map(type, chain(*columns))))
