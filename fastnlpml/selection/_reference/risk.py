"""The kernels of minimum risk training, a list at a time."""

from itertools import pairwise

import numpy as np
from scipy.special import softmax


def list_softmax(scores: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    return np.concatenate([[], *(softmax(scores[a:b]) for a, b in pairwise(offsets))])


def weighted_sums(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return values @ weights


def score_slopes(shares: np.ndarray, gains: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    lists = [(shares[a:b], gains[a:b]) for a, b in pairwise(offsets)]
    return np.concatenate([[], *((np.diag(p) - np.outer(p, p)) @ gain for p, gain in lists)])
