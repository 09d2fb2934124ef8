"""The forward and backward recurrences, in logs."""

from itertools import pairwise
from typing import Any

import numpy as np


def log_alpha_beta(
    emissions: np.ndarray, transitions: np.ndarray, start: np.ndarray, end: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """The two tables of one sequence, and its log Z."""
    alpha, beta = [start + emissions[0]], [end]
    for row in emissions[1:]:
        alpha.append(np.logaddexp.reduce(alpha[-1][:, None] + transitions, axis=0) + row)
    for row in emissions[:0:-1]:
        beta.append(np.logaddexp.reduce(transitions + row + beta[-1], axis=1))
    return np.array(alpha), np.array(beta[::-1]), np.logaddexp.reduce(alpha[-1] + end)


def label_marginals(
    emissions: np.ndarray,
    offsets: np.ndarray,
    leaving: np.ndarray,
    arriving: np.ndarray,
    factors: Any,
    out: np.ndarray,
) -> np.ndarray:
    n = emissions.shape[1]
    moves = leaving[:n, :n], leaving[n, :n], arriving[n, :n]
    log_z = np.zeros(len(offsets) - 1)
    for sequence, (first, stop) in enumerate(pairwise(offsets)):
        if first < stop:
            alpha, beta, log_z[sequence] = log_alpha_beta(emissions[first:stop], *moves)
            if log_z[sequence] > -np.inf:
                out[first:stop] = np.exp(alpha + beta - log_z[sequence])
    return log_z
