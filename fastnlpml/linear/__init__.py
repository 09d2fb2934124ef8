"""Linear models that share scikit-learn's parameters and objectives, and pick their own solvers."""

from fastnlpml.linear.logistic import LogisticRegression
from fastnlpml.linear.nbsvm import NBSVM
from fastnlpml.linear.ranker import PairwiseRanker
from fastnlpml.linear.ridge import Ridge
from fastnlpml.linear.sgd_classifier import SGDClassifier
from fastnlpml.linear.sgd_regressor import SGDRegressor
from fastnlpml.linear.svm import LinearSVC

__all__ = [
    "NBSVM",
    "LinearSVC",
    "LogisticRegression",
    "PairwiseRanker",
    "Ridge",
    "SGDClassifier",
    "SGDRegressor",
]
