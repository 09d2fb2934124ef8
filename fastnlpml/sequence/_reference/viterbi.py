"""Viterbi's recurrence, with back pointers and no pruning."""

from itertools import pairwise

import numpy as np


def safe_leads(leaving: np.ndarray) -> np.ndarray:
    moves = leaving[:-1]
    with np.errstate(invalid="ignore"):
        gains = moves[None, :, :] - moves[:, None, :]
    leads = np.zeros(moves.shape)
    leads[:, : len(moves)] = np.nanmax(gains, axis=2, initial=0.0)
    return leads


def best_paths(
    emissions: np.ndarray,
    offsets: np.ndarray,
    leaving: np.ndarray,
    arriving: np.ndarray,
    leads: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    return best_paths_of_few(emissions, offsets, leaving, arriving)


def best_paths_of_few(
    emissions: np.ndarray, offsets: np.ndarray, leaving: np.ndarray, arriving: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    n = emissions.shape[1]
    transitions, start, end = leaving[:n, :n], leaving[n, :n], arriving[n, :n]
    labels, scores = np.zeros(len(emissions), np.int64), np.zeros(len(offsets) - 1)
    for sequence, (first, stop) in enumerate(pairwise(offsets)):
        if first == stop:
            continue
        best, pointers = start + emissions[first], []
        for row in emissions[first + 1 : stop]:
            sums = best[:, None] + transitions
            pointers.append(sums.argmax(axis=0))
            best = sums.max(axis=0) + row
        scores[sequence], path = (best + end).max(), [(best + end).argmax()]
        for back in reversed(pointers):
            path.append(back[path[-1]])
        labels[first:stop] = path[::-1]
    return labels, scores
