"""Which classes are taken for which."""

from typing import Any

import numpy as np

from fastnlpml.metrics._items import paired_items
from fastnlpml.metrics._labels import check_labels, columns_of, encode_pair

MAX_CLASSES = 32_768  # a matrix of 8 GiB


class ConfusionMatrix(np.ndarray):
    """An array that knows its classes. One derived from it does not: its rows may be others."""

    labels: list | None = None

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array

    def __reduce_ex__(self, protocol: Any) -> tuple:
        return _with_labels, (np.asarray(self), self.labels)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def _with_labels(counts: np.ndarray, labels: list | None) -> ConfusionMatrix:
    matrix = counts.view(ConfusionMatrix)
    matrix.labels = labels
    return matrix


def confusion_matrix(gold: Any, predicted: Any, *, labels: Any = None) -> ConfusionMatrix:
    """Count the items of each gold class (rows) by their predicted class (columns).

    Parameters
    ----------
    gold, predicted : sequence
        A label or a list of labels per item, or 0/1 matrices with a column per label.
    labels : sequence, optional
        The classes to count, in order. By default all that occur, sorted.

    Returns
    -------
    ndarray of int64
        (n_classes, n_classes). For lists of labels it is (n_classes, 2, 2): a matrix
        ``[[true negatives, false positives], [false negatives, true positives]]`` per class.
        Its attribute ``labels`` lists the classes, for ``plots.confusion_matrix`` to name them.

    Examples
    --------
    >>> from fastnlpml import metrics
    >>> metrics.confusion_matrix(["ham", "ham", "spam"], ["ham", "spam", "spam"])
    array([[1, 1],
           [0, 1]])
    """
    chosen = None if labels is None else check_labels(labels)
    pair = encode_pair(*paired_items(gold, predicted), chosen or ())
    gold, predicted = pair.gold, pair.predicted
    if chosen:
        gold, predicted = (matrix[:, columns_of(pair, chosen)] for matrix in (gold, predicted))
    (n_items, n_classes), classes = gold.shape, chosen or pair.classes
    if pair.multilabel:
        hits = (gold * predicted).sum(axis=0)
        misses, false_alarms = gold.sum(axis=0) - hits, predicted.sum(axis=0) - hits
        cells = [n_items - hits - misses - false_alarms, false_alarms, misses, hits]
        return _with_labels(np.column_stack(cells).astype(np.int64).reshape(-1, 2, 2), classes)
    if n_classes > MAX_CLASSES:
        raise ValueError(
            f"There are {n_classes:,} classes, and a confusion matrix holds at most "
            f"{MAX_CLASSES:,}. Choose some with labels=[...]."
        )
    return _with_labels((gold.T @ predicted).astype(np.int64).toarray(order="C"), classes)
