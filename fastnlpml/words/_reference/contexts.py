"""Counting the words around each word."""

from collections import defaultdict
from itertools import pairwise

import numpy as np


def count_contexts(
    ids: np.ndarray,
    offsets: np.ndarray,
    starts: np.ndarray,
    texts: np.ndarray,
    places: np.ndarray,
    weights: np.ndarray,
    n_words: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rows = []
    for first, last in pairwise(starts):
        row: dict[int, float] = defaultdict(float)
        for text, place in zip(texts[first:last], places[first:last], strict=True):
            for other, weight in enumerate(weights, place - len(weights) // 2):
                if weight and offsets[text] <= other < offsets[text + 1]:
                    row[ids[other]] += weight
        rows.append(row)
    return (
        np.cumsum([0, *map(len, rows)]),
        np.array([word for row in rows for word in row], np.uint32),
        np.array([count for row in rows for count in row.values()], float),
    )
