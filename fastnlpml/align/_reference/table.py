"""The translation table."""

import numpy as np
from scipy.special import digamma

from fastnlpml.align._codes import FLOOR, SOURCE, TARGET


def _tokens_of_cells(lengths: np.ndarray) -> np.ndarray:
    """The source and the target token of each cell: (2, n_cells)."""
    firsts = np.cumsum(lengths, axis=0) - lengths
    cells = [
        at + cell for at, shape in zip(firsts, lengths, strict=True) for cell in np.ndindex(*shape)
    ]
    return np.array(cells, int).reshape(-1, 2).T


def _words_of_entries(starts: np.ndarray) -> np.ndarray:
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def find_cells(
    starts: np.ndarray,
    partners: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
    lengths: np.ndarray,
    cells: np.ndarray,
) -> None:
    entries = zip(_words_of_entries(starts), partners, strict=True)
    places = {words: place for place, words in enumerate(entries)}
    cells[:] = [
        places.get((source[i], target[j]), len(partners)) for i, j in _tokens_of_cells(lengths).T
    ]


def take_weights(cells: np.ndarray, weights: np.ndarray, emissions: np.ndarray) -> None:
    emissions[:] = weights[cells]


def leftovers(
    posteriors: np.ndarray, lengths: np.ndarray, agree: bool, source: np.ndarray, target: np.ndarray
) -> None:
    i, j = _tokens_of_cells(lengths)
    np.subtract.at(source, i, posteriors[:, TARGET])
    np.subtract.at(target, j, posteriors[:, SOURCE])
    if agree:
        posteriors[:] = posteriors.prod(axis=1, keepdims=True)


def add_counts(cells: np.ndarray, posteriors: np.ndarray, counts: np.ndarray) -> None:
    np.add.at(counts, cells, posteriors)


def add_totals(
    starts: np.ndarray,
    partners: np.ndarray,
    counts: np.ndarray,
    first: int,
    last: int,
    source: np.ndarray,
    target: np.ndarray,
) -> None:
    entries = slice(starts[first], starts[last])
    np.add.at(source, _words_of_entries(starts)[entries], counts[entries, SOURCE])
    np.add.at(target, partners[entries], counts[entries, TARGET])


def normalise(
    starts: np.ndarray,
    partners: np.ndarray,
    counts: np.ndarray,
    prior: float,
    source: np.ndarray,
    target: np.ndarray,
    first: int,
    last: int,
    weights: np.ndarray,
) -> None:
    entries = slice(starts[first], starts[last])
    scales = np.column_stack([source[_words_of_entries(starts)], target[partners]])
    unscaled = np.exp(digamma(counts + prior)) if prior else counts
    weights[entries] = np.maximum(unscaled * scales, FLOOR)[entries]
