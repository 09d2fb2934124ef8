"""Metrics of labels, and their confusion matrix. Each is a function of counts by class."""

from __future__ import annotations

import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy

from fastnlpml._checks import check_choice
from fastnlpml._scoring import (
    BuiltinMetric,
    LabelPair,
    check_labels,
    check_positive,
    encode_pair,
    paired_items,
)

MAX_CLASSES = 32_768  # a confusion matrix of 8 GiB

# Numerator and denominator, from the counts of decisions, true positives, gold positives and
# predicted positives. The true negatives are n - gold - predicted + hits.
RATES: dict[str, Callable[..., tuple[np.ndarray, np.ndarray]]] = {
    "f1": lambda n, hits, gold, predicted: (2 * hits, gold + predicted),
    "precision": lambda n, hits, gold, predicted: (hits, predicted),
    "recall": lambda n, hits, gold, predicted: (hits, gold),
    "specificity": lambda n, hits, gold, predicted: (n - gold - predicted + hits, n - gold),
    "npv": lambda n, hits, gold, predicted: (n - gold - predicted + hits, n - predicted),
}
RATES |= {"sensitivity": RATES["recall"], "ppv": RATES["precision"]}


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """A ratio of counts, where 0 / 0 is 0."""
    return numerator / np.maximum(denominator, 1)


def _per_class(pair: LabelPair) -> scipy.sparse.csr_array:
    """Columns: one decision; then hits, gold positives and predicted positives for each class."""
    gold, predicted, n = pair.gold, pair.predicted, pair.gold.shape[0]
    if not pair.multilabel and gold.nnz == predicted.nnz == n:  # four entries a row, in one step
        width, own, given = gold.shape[1], gold.indices + 1, predicted.indices + 1
        columns = np.column_stack([0 * own, own, own + width, given + 2 * width]).ravel()
        counts = np.ones(4 * n)
        counts[1::4] = own == given
        rows = scipy.sparse.csr_array((counts, columns, 4 * np.arange(n + 1)), (n, 1 + 3 * width))
        rows.eliminate_zeros()
        return rows
    ones = scipy.sparse.csr_array((np.ones(n), np.zeros(n, np.int32), np.arange(n + 1)), (n, 1))
    return scipy.sparse.hstack([ones, gold * predicted, gold, predicted], format="csr")


def _pooled(pair: LabelPair) -> np.ndarray:
    """The same columns, with the decisions on all classes counted as if on one."""
    gold, predicted = pair.gold, pair.predicted
    counts = [np.diff(matrix.indptr) for matrix in (gold * predicted, gold, predicted)]
    return np.column_stack([np.full(gold.shape[0], gold.shape[1]), *counts])


def _unpack(totals: np.ndarray) -> tuple[np.ndarray, ...]:
    return (totals[0], *totals[1:].reshape(3, (len(totals) - 1) // 3, *totals.shape[1:]))


class _LabelMetric(BuiltinMetric):
    """Statistics of encoded labels. For single labels they are computed once per confusion cell."""

    kind = "confusion"
    labels: list | None = None

    def _of_pair(self, pair: LabelPair) -> Any:
        raise NotImplementedError

    def rows(self, gold: Any, predicted: Any) -> Any:
        return self._of_pair(encode_pair(gold, predicted, self.labels or ()))

    def distinct_rows(self, gold: Any, predicted: Any) -> tuple[Any, np.ndarray | None]:
        pair = encode_pair(gold, predicted, self.labels or ())
        cells, cell_of_item = (pair, None) if pair.multilabel else pair.confusion_cells()
        return self._of_pair(cells), cell_of_item


class Accuracy(_LabelMetric):
    """The share of items whose label, or whole set of labels, is right."""

    name = "accuracy"
    kind = "proportion"

    def _of_pair(self, pair: LabelPair) -> np.ndarray:
        if pair.multilabel:
            return np.diff((pair.gold != pair.predicted).indptr) == 0
        return pair.gold.indices == pair.predicted.indices


class Rate(_LabelMetric):
    """One of ``RATES``, for the ``positive`` class or as an ``average`` over classes."""

    def __init__(
        self, rate: str, /, *, positive: Any = None, average: str | None = None, labels: Any = None
    ) -> None:
        self.name = self._rate = rate
        self.average = check_choice(average, "average", ("macro", "micro", "weighted", None))
        self.labels = None if labels is None else check_labels(labels)
        self.positive = check_positive(positive)
        if positive is not None and average is not None:
            raise ValueError("Pass positive for one class or average for several, but not both.")
        if labels is not None and average is None:
            raise ValueError("labels says which classes to average over, so pass average too.")

    def _of_pair(self, pair: LabelPair) -> Any:
        if self.average is None or self.labels:
            pair = pair.of_classes(self.labels or self._positive_class(pair))
        if self.average in ("macro", "weighted"):
            return _per_class(pair)
        counts = _pooled(pair)
        if self.average is None:
            counts[:, 0] = 1  # also where the positive class occurs nowhere, and has no column
        return counts

    def _positive_class(self, pair: LabelPair) -> list:
        positive, found = self.positive, reprlib.repr(pair.classes)
        if positive is None:
            binary = pair.classes in ([0], [-1]) or (len(pair.classes) <= 2 and 1 in pair.classes)
            if pair.multilabel or not binary:
                example = pair.classes[-1] if pair.classes else ...
                raise ValueError(
                    f"{self.name} needs to know which of the classes {found} to score. Pass "
                    f'metrics.get("{self.name}", positive={example!r}) for one of them, or '
                    f'metrics.get("{self.name}", average="macro") for all that gold and '
                    "predicted hold."
                )
            positive = 1
        if positive in pair.classes:
            return [positive]
        if len(pair.classes) > 1:
            raise ValueError(f"positive is {positive!r}, which is none of the classes {found}.")
        return []

    @property
    def rate(self) -> str:
        return self._rate

    def counts(self, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The numerator and the denominator of each class."""
        return RATES[self._rate](*_unpack(totals))

    def from_totals(self, totals: np.ndarray) -> np.ndarray:
        _, _, gold, predicted = _unpack(totals)
        rates = _ratio(*self.counts(totals))
        if self.average == "weighted":
            weights = gold
        elif self.average == "macro" and not self.labels and not (gold.size and gold.all()):
            weights = gold + predicted > 0  # the classes that occur in this sample
        else:
            return rates.mean(axis=0)
        return _ratio((rates * weights).sum(axis=0), weights.sum(axis=0))


def averaged_f1(average: str, /, *, labels: Any = None) -> Rate:
    metric = Rate("f1", average=average, labels=labels)
    metric.name = f"{average}_f1"
    return metric


class Matthews(_LabelMetric):
    """Matthews correlation of many classes (Gorodkin, 2004); for lists, of all decisions."""

    name = "mcc"
    bounds = (-1.0, 1.0)

    def _of_pair(self, pair: LabelPair) -> Any:
        if not pair.multilabel:
            return _per_class(pair)
        n, hits, gold, predicted = _pooled(pair).T
        true_negatives = n - gold - predicted + hits
        return np.column_stack([n, hits, true_negatives, gold, n - gold, predicted, n - predicted])

    def from_totals(self, totals: np.ndarray) -> np.ndarray:
        n, hits, gold, predicted = _unpack(totals)
        covariance = (n * hits - gold * predicted).sum(axis=0)
        variances = [(counts * (n - counts)).sum(axis=0) for counts in (gold, predicted)]
        return _ratio(covariance, np.sqrt(variances[0] * variances[1]))


class _SingleLabelMetric(_LabelMetric):
    def _of_pair(self, pair: LabelPair) -> Any:
        if pair.multilabel:
            raise ValueError(
                f"{self.name} needs one label per item, but gold and predicted have lists of "
                "labels. Score each label by itself, or use macro_f1 or mcc."
            )
        return _per_class(pair)


class BalancedAccuracy(_SingleLabelMetric):
    """The mean recall of the classes that occur in gold."""

    name = "balanced_accuracy"

    def from_totals(self, totals: np.ndarray) -> np.ndarray:
        _, hits, gold, _ = _unpack(totals)
        return _ratio(_ratio(hits, gold).sum(axis=0), (gold > 0).sum(axis=0))


class Kappa(_SingleLabelMetric):
    """Agreement beyond chance, as a share of the most there could be (Cohen, 1960)."""

    name = "kappa"
    bounds = (-1.0, 1.0)

    def check_defined(self, rows: Any) -> None:
        if rows.shape[1] == 4:  # the decisions, and three counts of one class
            raise ValueError(
                "gold and predicted have one and the same class throughout, so kappa is "
                "undefined: chance alone agrees on every item."
            )

    def from_totals(self, totals: np.ndarray) -> np.ndarray:
        n, hits, gold, predicted = _unpack(totals)
        by_chance = (gold * predicted).sum(axis=0)
        return _ratio(n * hits.sum(axis=0) - by_chance, n * n - by_chance)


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
        A slice, a copy or a result of arithmetic has none.

    Examples
    --------
    >>> from fastnlpml import metrics
    >>> metrics.confusion_matrix(["ham", "ham", "spam"], ["ham", "spam", "spam"])
    array([[1, 1],
           [0, 1]])
    """
    chosen = None if labels is None else check_labels(labels)
    pair = encode_pair(*paired_items(gold, predicted), chosen or ())
    classes, gold, predicted, multilabel = pair.of_classes(chosen) if chosen else pair
    n_items, n_classes = gold.shape
    if multilabel:
        hits = (gold * predicted).sum(axis=0)
        false_negatives, false_positives = gold.sum(axis=0) - hits, predicted.sum(axis=0) - hits
        true_negatives = n_items - hits - false_negatives - false_positives
        cells = [true_negatives, false_positives, false_negatives, hits]
        return _with_labels(np.column_stack(cells).astype(np.int64).reshape(-1, 2, 2), classes)
    if n_classes > MAX_CLASSES:
        raise ValueError(
            f"There are {n_classes:,} classes, and a confusion matrix holds at most "
            f"{MAX_CLASSES:,}. Choose some with labels=[...]."
        )
    return _with_labels((gold.T @ predicted).astype(np.int64).toarray(order="C"), classes)
