"""The support vector objective by its definition, and a corpus with several labels per text."""

import functools
import json

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from tests import corpora


def svm_objective(model, X, y, sample_weight=None):
    """The objective of scikit-learn's LinearSVC or ours, summed over classes or labels."""
    y, scores = np.asarray(y), X @ model.coef_.T + model.intercept_
    costs = model.C * (np.ones(len(y)) if sample_weight is None else sample_weight)[:, None]
    parameters = np.append(model.coef_, model.intercept_ / model.intercept_scaling)
    penalty = np.abs(parameters).sum() if model.penalty == "l1" else parameters @ parameters / 2
    present, own = y == 1, 1.0
    if y.ndim == 1:
        present = y[:, None] == model.classes_
        by_class = compute_class_weight(
            model.class_weight, classes=model.classes_, y=y, sample_weight=sample_weight
        )
        own = (present @ by_class)[:, None]
    if model.multi_class == "crammer_singer":
        if scores.shape[1] == 1:
            scores, penalty = np.hstack([-scores, scores]) / 2, penalty / 2
        return penalty + (costs * own).ravel() @ ((scores + ~present).max(axis=1) - scores[present])
    if scores.shape[1] == 1:
        present, costs = present[:, 1:], costs * own
    else:
        costs = costs * np.where(present, own, 1)
    shortfalls = np.maximum(1 - np.where(present, scores, -scores), 0)
    return penalty + (costs * shortfalls ** (1 if model.loss == "hinge" else 2)).sum()


@functools.cache
def reuters(split):
    """Load "train" or "test" of Reuters-21578 (ApteMod): texts, and a list of labels for each."""
    rows = [json.loads(line) for line in corpora.lines(f"reuters21578/{split}.jsonl.xz")]
    return corpora.Labelled([row["text"] for row in rows], [row["labels"] for row in rows])
