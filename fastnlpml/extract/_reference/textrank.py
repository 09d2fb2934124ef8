"""One step towards PageRank, as a sparse product."""

import numpy as np
from scipy import sparse


def rank_step(
    left: np.ndarray,
    right: np.ndarray,
    scales: np.ndarray,
    momentum: float,
    current: np.ndarray,
    previous: np.ndarray,
) -> None:
    edges = sparse.coo_array((np.ones(len(left)), (left, right)), (len(current),) * 2)
    previous += momentum * (scales[0] + scales[1] * ((edges + edges.T) @ current) - previous)
