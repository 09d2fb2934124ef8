"""Saved models of stochastic gradient descent, ridge regression and ranking."""

import numpy as np

from fastnlpml import linear

X = np.array([[2, 0, 1], [1, 0, 0], [0, 3, 1], [0, 1, 2], [1, 1, 4]])
NUMBERS = np.array([1.0, 0.5, -2, 0, 3])

MODELS = {
    "SGDClassifier": (
        lambda: linear.SGDClassifier("log_loss", alpha=0.1, average=3).fit(X, list("aabbc")),
        lambda model: [model.predict_proba(X), model.loss_curve_],
    ),
    "SGDRegressor": (
        lambda: linear.SGDRegressor("huber").fit(X, NUMBERS),
        lambda model: model.predict(X),
    ),
    "Ridge": (
        lambda: linear.Ridge([1, 2]).fit(X, np.column_stack([NUMBERS, NUMBERS**2])),
        lambda model: model.predict(X),
    ),
    "PairwiseRanker": (
        lambda: linear.PairwiseRanker().fit(X, NUMBERS, groups=list("aaabb")),
        lambda model: model.predict(X),
    ),
}
