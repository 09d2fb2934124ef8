"""Naive Bayes classifiers: drop-ins for those of scikit-learn."""

from fastnlpml.naive_bayes.bernoulli import BernoulliNB
from fastnlpml.naive_bayes.complement import ComplementNB
from fastnlpml.naive_bayes.gaussian import GaussianNB
from fastnlpml.naive_bayes.multinomial import MultinomialNB

__all__ = ["BernoulliNB", "ComplementNB", "GaussianNB", "MultinomialNB"]
