"""Interpolation, a context at a time."""

import numpy as np


def interpolate(
    children: np.ndarray,
    counts: np.ndarray,
    kept: np.ndarray,
    suffixes: np.ndarray,
    lower: np.ndarray,
    discounts: np.ndarray,
    per_type: float,
    constant: float,
    probs: np.ndarray,
    weights: np.ndarray,
) -> None:
    for context in range(len(weights)):
        own = slice(children[context], children[context + 1])
        total = counts[own].sum() + per_type * np.count_nonzero(counts[own]) + constant
        shares = kept[own] * (counts[own] - discounts[np.minimum(counts[own], 3)]) / (total or 1)
        weights[context] = weight = 1 - shares.sum()
        probs[own] = shares + weight * lower[suffixes[own]]
