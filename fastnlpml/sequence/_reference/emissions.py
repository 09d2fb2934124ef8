"""Emission scores as a sum of whole rows of weights."""

from itertools import pairwise

import numpy as np


def emission_scores(
    indptr: np.ndarray,
    ids: np.ndarray,
    values: np.ndarray,
    entries: np.ndarray,
    dense: np.ndarray,
    n_labels: int,
) -> np.ndarray:
    weights = dense[entries[ids, 0], :n_labels].astype(np.float64)
    weights[np.arange(len(ids)), entries[ids, 1]] += entries[ids, 2].view(np.float32)
    weights *= values[:, None] if len(values) else 1
    return np.array([weights[a:b].sum(axis=0) for a, b in pairwise(indptr)]).reshape(-1, n_labels)
