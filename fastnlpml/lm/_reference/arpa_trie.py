"""Placing n-grams in a trie, by plain search."""

import numpy as np


def descend(
    children: np.ndarray, last_words: np.ndarray, ngrams: np.ndarray, place: int, nodes: np.ndarray
) -> None:
    for row in np.flatnonzero(nodes >= 0):
        first, last = children[nodes[row] : nodes[row] + 2]
        found = np.flatnonzero(last_words[first:last] == ngrams[row, place])
        nodes[row] = first + found[0] if len(found) else -1


def group_by_parent(
    parents: np.ndarray,
    words: np.ndarray,
    logs: np.ndarray,
    cursors: np.ndarray,
    out_words: np.ndarray,
    out_logs: np.ndarray,
) -> None:
    for parent in np.unique(parents):
        rows = np.flatnonzero(parents == parent)
        places = cursors[parent] + np.arange(len(rows))
        out_words[places], out_logs[places] = words[rows], logs[rows]
        cursors[parent] += len(rows)
