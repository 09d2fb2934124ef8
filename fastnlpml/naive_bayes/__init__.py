"""Naive Bayes classifiers: drop-ins for those of scikit-learn."""

from fastnlpml.naive_bayes._bernoulli import BernoulliNB
from fastnlpml.naive_bayes._complement import ComplementNB
from fastnlpml.naive_bayes._gaussian import GaussianNB
from fastnlpml.naive_bayes._multinomial import MultinomialNB

__all__ = ["BernoulliNB", "ComplementNB", "GaussianNB", "MultinomialNB"]
