"""Cosine neighbours and semi-supervised naive Bayes."""

from fastnlpml._warm_up import cyclic_labels
from fastnlpml.classify import CosineNeighborsClassifier, SemiSupervisedNB
from fastnlpml.text import CountVectorizer


def run(texts: list[str]) -> None:
    counts, labels = CountVectorizer().fit_transform(texts), cyclic_labels(2)
    CosineNeighborsClassifier().fit(counts, labels).predict(counts)
    SemiSupervisedNB().fit(counts, [0, 1] + [None] * (len(texts) - 2)).predict_proba(counts)
