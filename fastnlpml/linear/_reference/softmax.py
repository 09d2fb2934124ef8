"""The GPU's log loss, in plain NumPy."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from fastnlpml.linear._reference import loss


def _gradient(probabilities: NDArray, codes: NDArray, costs: NDArray) -> NDArray:
    width = probabilities.shape[1]
    return costs[:, None] * (probabilities - (codes[:, None] == np.arange(width) + (width == 1)))


def log_loss(
    scores: NDArray, bias: NDArray, codes: NDArray, costs: NDArray, factors: NDArray, sums: NDArray
) -> float:
    total = loss.log_loss(scores + bias, codes, costs, scores)
    factors[:] = _gradient(scores, codes, costs)
    return float(total)


def curvatures(probabilities: NDArray, costs: NDArray, factors: NDArray) -> None:
    factors[:] = costs[:, None] * probabilities * (1 - probabilities)


def dual_point(
    probabilities: NDArray,
    kept: float,
    added: NDArray,
    codes: NDArray,
    costs: NDArray,
    factors: NDArray,
    sums: NDArray,
) -> float:
    mixed = np.minimum(kept * probabilities + added, 1)
    factors[:] = _gradient(mixed, codes, costs)
    every_class = np.hstack([1 - mixed, mixed]) if len(added) == 1 else mixed
    return float(costs @ entr(every_class).sum(axis=1))
