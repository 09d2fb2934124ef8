"""Which classes are taken for which."""

from typing import Any

import numpy as np

from fastnlpml.metrics._items import paired_items
from fastnlpml.metrics._labels import check_labels, columns_of, encode_pair

MAX_CLASSES = 32_768  # a matrix of 8 GiB


def confusion_matrix(gold: Any, predicted: Any, *, labels: Any = None) -> np.ndarray:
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
    n_items, n_classes = gold.shape
    if pair.multilabel:
        hits = (gold * predicted).sum(axis=0)
        misses, false_alarms = gold.sum(axis=0) - hits, predicted.sum(axis=0) - hits
        cells = [n_items - hits - misses - false_alarms, false_alarms, misses, hits]
        return np.column_stack(cells).astype(np.int64).reshape(n_classes, 2, 2)
    if n_classes > MAX_CLASSES:
        raise ValueError(
            f"There are {n_classes:,} classes, and a confusion matrix holds at most "
            f"{MAX_CLASSES:,}. Choose some with labels=[...]."
        )
    return (gold.T @ predicted).astype(np.int64).toarray(order="C")
