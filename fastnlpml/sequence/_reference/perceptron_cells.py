"""A perceptron's weights as whole matrices."""

import numpy as np


def as_matrices(runs: np.ndarray, cells: tuple, n_labels: int) -> np.ndarray:
    """The weights and the totals, each (n_attributes, n_labels padded to eight)."""
    width = -(-n_labels // 8) * 8
    matrices = np.zeros((2, len(runs), width))
    for attribute in np.flatnonzero(runs[:, 1]):
        own = runs[attribute, 0] + np.arange(runs[attribute, 1])
        labels = np.arange(width) if len(own) == width else cells[0][own]
        matrices[:, attribute, labels] = cells[1][own], cells[2][own]
    return matrices


def as_cells(matrices: np.ndarray, runs: np.ndarray) -> tuple[tuple, int]:
    """Cells with a row for every attribute, and their number. Rewrites ``runs``."""
    width = matrices.shape[2]
    runs[:, 0], runs[:, 1] = width * (1 + np.arange(len(runs))), width
    weights, totals = np.pad(matrices, [(0, 0), (1, 0), (0, 0)]).reshape(2, -1)
    return (np.zeros(len(totals), np.int16), weights.astype(np.float32), totals), len(totals)


def token_features(attributes: tuple, token: int) -> tuple[np.ndarray, np.ndarray]:
    indptr, ids, values, _ = attributes
    own = slice(indptr[token], indptr[token + 1])
    return ids[own], values[own].astype(float) if len(values) else np.ones(len(ids[own]))


def add(matrices: np.ndarray, ids: np.ndarray, label: int, changes: np.ndarray, step: int) -> None:
    np.add.at(matrices[0, :, label], ids, changes)
    np.add.at(matrices[1, :, label], ids, changes * step)


def mean_weights(
    runs: np.ndarray, cells: tuple, n_labels: int, n_steps: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    weights, totals = as_matrices(runs, cells, n_labels)
    means = (weights - totals / n_steps).astype(np.float32)
    starts = np.append(0, np.cumsum(np.count_nonzero(means, axis=1)))
    return starts, np.nonzero(means)[1].astype(np.int32), means[means != 0]
