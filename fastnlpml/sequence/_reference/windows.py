"""The weights of shared windows, by indexing."""

import numpy as np


def add_windows(
    scores: np.ndarray, places: np.ndarray, ids: np.ndarray, rows: np.ndarray, weights: np.ndarray
) -> None:
    for template, row in enumerate(rows):
        scores += weights[np.minimum(ids[places + row], len(weights) - 1), template]
