"""Baum-Welch's expectation step, in logs."""

from itertools import pairwise
from typing import Any

import numpy as np

from fastnlpml.sequence._reference.forward_backward import log_alpha_beta


def expected_counts(
    symbols: np.ndarray,
    offsets: np.ndarray,
    emitting: np.ndarray,
    start: np.ndarray,
    arriving: np.ndarray,
    factors: Any,
    slots: np.ndarray,
    emitted: np.ndarray,
    moves: np.ndarray,
) -> np.ndarray:
    n = len(arriving) - 1
    transitions, totals = arriving[:n, :n].T, np.zeros(len(offsets) - 1)
    with np.errstate(divide="ignore"):
        emissions, log_start = np.log(emitting[symbols, :n]), np.log(start[0, :n])
    for sequence, (first, stop) in enumerate(pairwise(offsets)):
        if first == stop:
            continue
        rows = emissions[first:stop]
        alpha, beta, totals[sequence] = log_alpha_beta(rows, transitions, log_start, np.zeros(n))
        if len(emitted) and totals[sequence] > -np.inf:
            marginals = np.exp(alpha + beta - totals[sequence])
            np.add.at(emitted[:, :n], slots[first:stop], marginals)
            pairs = alpha[:-1, :, None] + transitions + (rows + beta)[1:, None, :]
            moves[:n, :n] += np.exp(pairs - totals[sequence]).sum(axis=0)
            moves[n, :n] += marginals[0]
    return totals


def add_rows(rows: np.ndarray, targets: np.ndarray, totals: np.ndarray) -> None:
    np.add.at(totals, targets, rows)
