"""Multinomial dual coordinate ascent in plain NumPy, on one thread."""

import threading

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import log_softmax, wrightomega

from fastnlpml.linear._reference.dual import _row

_CLAIMING = threading.Lock()


def _best_logs(pulls: NDArray, stiffness: float) -> NDArray:
    def logs(level: float) -> NDArray:
        # log q + stiffness * q = pulls - level, and omega(z) solves w + log w = z.
        return pulls - level - wrightomega(pulls - level + np.log(stiffness + 1e-300))

    bracket = pulls.max() - stiffness - 1, pulls.max() + np.log(len(pulls)) + 1
    return logs(brentq(lambda level: np.exp(logs(level)).sum() - 1, *bracket))


def sweep_softmax(
    folded: tuple,
    codes: NDArray,
    costs: NDArray,
    state: tuple,
    order: NDArray,
    coupling: float,
    negligible: float,
    batches: tuple,
) -> bool:
    weights, bias, logs, chances, gaps, objectives = state
    *_, moved, counters = batches
    with _CLAIMING:  # The first thread to come does all the work.
        if counters.any():
            return True
        counters += 1
    for first in range(0, len(order), len(moved)):
        steps = []
        for row in order[first : first + len(moved)]:
            columns, values, norm, private = _row(folded, row)
            cost, q = costs[row], chances[row].copy()
            duals = cost * (np.eye(len(bias))[codes[row]] - q)
            products = values @ weights[columns, : len(bias)] + private * duals
            log_p = log_softmax(products + bias)
            gaps[row] = cost * q @ (logs[row] - log_p)
            objectives[row] = -cost * log_p[codes[row]] + duals @ products / 2
            if gaps[row] > negligible:
                stiffness = cost * (norm + coupling)
                logs[row] = _best_logs(log_p + stiffness * q, stiffness)
                chances[row] = np.exp(logs[row])
                steps.append((columns, values, cost * (q - chances[row])))
        for columns, values, changes in steps:
            weights[columns, : len(bias)] += np.outer(values, changes)
            bias += coupling * changes
    return True
