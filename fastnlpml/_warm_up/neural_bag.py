"""The neural bag of n-grams, on labels and on pairs."""

from fastnlpml._warm_up import cyclic_labels
from fastnlpml.classify import NeuralBagClassifier


def run(texts: list[str]) -> None:
    model = NeuralBagClassifier(epochs=1)
    model.fit(texts, cyclic_labels(2)).predict_proba(texts)
    model.fit_pairs(texts, texts)
