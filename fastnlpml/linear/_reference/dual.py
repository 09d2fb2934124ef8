"""Dual coordinate ascent in plain NumPy, with each row's equation solved by bracketing."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import expit, log_expit


def _row(folded: tuple, row: int) -> tuple[NDArray, NDArray, float, float]:
    starts, stops, columns, values, norms, private = folded
    entries = slice(starts[row], stops[row])
    return columns[entries], values[entries].astype(np.float64), norms[row], private[row]


def _best_log_odds(pull: float, stiffness: float) -> float:
    return brentq(lambda t: t + stiffness * expit(t) - pull, pull - stiffness - 1, pull + 1)


def sweep_binary(
    folded: tuple,
    codes: NDArray,
    costs: NDArray,
    state: tuple,
    order: NDArray,
    coupling: float,
    negligible: float,
) -> None:
    weights, bias, logs, chances, gaps, objectives = state
    for row in order:
        columns, values, norm, private = _row(folded, row)
        cost, q = costs[row], chances[row, 0]
        dual = cost * (codes[row] - q)
        product = values @ weights[columns, 0] + private * dual
        score = product + bias[0]
        log_p, log_q = log_expit([-score, score]), log_expit([-logs[row, 0], logs[row, 0]])
        gaps[row] = cost * np.dot([1 - q, q], log_q - log_p)
        objectives[row] = -cost * log_p[codes[row]] + dual * product / 2
        if gaps[row] > negligible:
            stiffness = cost * (norm + coupling)
            logs[row] = _best_log_odds(score + stiffness * q, stiffness)
            chances[row] = expit(logs[row])
            change = cost * (q - chances[row, 0])
            weights[columns, 0] += values * change
            bias += coupling * change
