"""Support vector machines, and thresholds for several labels."""

import numpy as np

from fastnlpml import linear, text
from fastnlpml._warm_up import cyclic_labels
from fastnlpml.classify import TextClassifier, ThresholdClassifier


def run(texts: list[str]) -> None:
    X = text.TfidfVectorizer().fit_transform(texts)
    for model in (
        linear.LinearSVC(),
        linear.LinearSVC(loss="hinge", tol=0.1),
        linear.LinearSVC(multi_class="crammer_singer", tol=0.1),
        linear.NBSVM(),
    ):
        model.fit(X, cyclic_labels(3)).predict(X)
    # A small matrix goes to Newton's method, so this one is widened.
    wide = text.HashingVectorizer(n_features=1024).transform(texts)
    linear.NBSVM().fit(wide, cyclic_labels(2)).predict(wide)
    lists = np.c_[cyclic_labels(2), cyclic_labels(3)].tolist()
    TextClassifier(classifier=ThresholdClassifier(cv=2)).fit(texts, lists).predict(texts)
