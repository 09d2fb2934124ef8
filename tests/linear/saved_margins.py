"""Small support vector machines, for the tests of saving."""

import numpy as np

from fastnlpml import classify, linear

X = np.array([[2, 0, 1], [1, 0, 0], [0, 3, 1], [0, 1, 2], [0, 0, 4], [1, 2, 0]])
LABELS = ["food", "food", "travel", "travel", "weather", "travel"]
TEXTS, LISTS = ["rain", "wind", "rain wind"], [["wet"], ["windy"], ["wet", "windy"]]


def _answers(model):
    return [model.predict(X), model.decision_function(X)]


MODELS = {
    "LinearSVC": (lambda: linear.LinearSVC(fit_intercept=False).fit(X, LABELS), _answers),
    "NBSVM": (lambda: linear.NBSVM().fit(X, LABELS), _answers),
    "ThresholdClassifier": (
        lambda: classify.ThresholdClassifier(cv=2).fit(np.vstack([X, X]), np.vstack([X, X]) > 0),
        _answers,
    ),
    "TextClassifier-thresholds": (
        lambda: classify.TextClassifier(classifier=classify.ThresholdClassifier()).fit(
            TEXTS * 5, LISTS * 5
        ),
        lambda model: model.decision_function(TEXTS),
    ),
}
