"""The exchange algorithm, with the whole likelihood worked out for every move."""

import numpy as np
from scipy import sparse
from scipy.special import xlogy


def exchange_words(
    following: tuple,
    preceding: tuple,
    frequencies: np.ndarray,
    classes: np.ndarray,
    pairs: np.ndarray,
    totals: np.ndarray,
    table: np.ndarray,
    n_clusters: int,
    margin: float,
    first: int,
    last: int,
) -> int:
    bigrams = sparse.csr_array(following[::-1], shape=(len(classes),) * 2)

    def likelihood_with(word: int, label: int) -> float:
        classes[word] = label
        members = np.eye(len(totals), dtype=np.int64)[classes]
        pairs[0], totals[:] = members.T @ (bigrams @ members), frequencies @ members
        pairs[1] = pairs[0].T
        return float(xlogy(pairs[0], pairs[0]).sum() - 2 * xlogy(totals, totals).sum())

    before = classes.copy()
    for word in range(first, last):
        best, values = classes[word], [likelihood_with(word, c) for c in range(n_clusters)]
        for label, value in enumerate(values):
            best = label if value > values[best] + margin else best
        likelihood_with(word, best)
    return int((classes != before).sum())
