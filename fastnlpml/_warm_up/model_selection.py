"""Cross-validation and tuning."""

import numpy as np

from fastnlpml import naive_bayes, selection, text
from fastnlpml._warm_up import cyclic_labels
from fastnlpml.classify import TextClassifier


def run(texts: list[str]) -> None:
    _tune_translations(texts)
    _cross_validate(texts)


def _tune_translations(texts: list[str]) -> None:
    features = np.sin(np.arange(8.0)).reshape(2, 2, 2)
    for metric, method in (("bleu", "mert"), ("chrf", "risk")):
        selection.tune_weights(features, [texts[:2]] * 2, texts[:2], metric=metric, method=method)


def _cross_validate(texts: list[str]) -> None:
    bayes = naive_bayes.MultinomialNB()
    for model in (TextClassifier(), TextClassifier(text.CountVectorizer(), bayes)):
        selection.cross_validate(model, texts, cyclic_labels(2), cv=2)
    counts = text.CountVectorizer().fit_transform(texts)
    selection.cross_validate(bayes, counts, cyclic_labels(2), cv="loo")
