"""The log loss, in plain NumPy."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax


def log_loss(scores: NDArray, codes: NDArray, costs: NDArray, probabilities: NDArray) -> float:
    width = scores.shape[1]
    logs = log_softmax(np.hstack([np.zeros_like(scores), scores]) if width == 1 else scores, axis=1)
    probabilities[:] = np.exp(logs[:, -width:])
    return -costs @ logs[np.arange(len(codes)), codes]


def curve_scores(changes: NDArray, probabilities: NDArray, costs: NDArray) -> None:
    means = (probabilities * changes).sum(axis=1, keepdims=True)
    changes[:] = costs[:, None] * probabilities * (changes - means)
