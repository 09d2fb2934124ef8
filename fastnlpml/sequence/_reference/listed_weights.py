"""Scores from listed weights, as a product of sparse matrices."""

import numpy as np
from scipy import sparse


def add_listed_scores(
    indptr: np.ndarray, ids: np.ndarray, values: np.ndarray, listed: tuple, scores: np.ndarray
) -> None:
    weights = sparse.csr_array(listed[::-1], (len(listed[0]) - 1, scores.shape[1]))
    values = values.astype(float) if len(values) else np.ones(len(ids))
    tokens = sparse.csr_array((values, ids, indptr), (len(scores), weights.shape[0]))
    scores += (tokens @ weights).toarray()
