"""Pairs of adjacent words, from their contingency tables."""

from collections import Counter

import numpy as np
from scipy.special import rel_entr


def group_followers(
    ids: np.ndarray,
    offsets: np.ndarray,
    text: int,
    first: int,
    last: int,
    ends: np.ndarray,
    followers: np.ndarray,
) -> None:
    for token in np.setdiff1d(np.arange(first, last), offsets - 1):
        followers[ends[ids[token]]] = ids[token + 1]
        ends[ids[token]] += 1


def score_pairs(
    followers: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    wanted: np.ndarray,
    min_count: int,
    by_pmi: bool,
    first: int,
    last: int,
) -> tuple[np.ndarray, np.ndarray]:
    counts, total, scores = np.diff(starts), starts[-1], {}
    for w in range(first, last):
        for v, both in Counter(followers[starts[w] : ends[w]].tolist()).items():
            if both >= min_count and wanted[w] and wanted[v]:
                neither = total - counts[w] - counts[v] + both
                table = np.array([[both, counts[w] - both], [counts[v] - both, neither]])
                expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / total
                ratio = 2 * rel_entr(table, expected).sum() if neither >= 0 else 0
                scores[w * len(ends) + v] = np.log2(both / expected[0, 0]) if by_pmi else ratio
    return np.array([*scores], np.int64), np.array([*scores.values()], float)
