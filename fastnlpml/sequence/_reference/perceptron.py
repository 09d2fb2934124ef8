"""The structured perceptron on whole matrices."""

from itertools import pairwise

import numpy as np

from fastnlpml.sequence._reference.perceptron_cells import (
    add,
    as_cells,
    as_matrices,
    token_features,
)
from fastnlpml.sequence._reference.viterbi import best_paths


def train_paths(
    order: np.ndarray,
    attributes: tuple,
    codes: np.ndarray,
    runs: np.ndarray,
    cells: tuple,
    n_used: int,
    step: int,
    moves: tuple,
    has_transitions: bool,
) -> tuple[tuple, int, int, int]:
    leaving, arriving, totals, leads = moves
    n_labels, n_mistakes, offsets = len(totals), 0, attributes[3]
    matrices = as_matrices(runs, cells, n_labels)
    for now, sentence in enumerate(order, step):
        tokens = np.arange(offsets[sentence], offsets[sentence + 1])
        features = [token_features(attributes, token) for token in tokens]
        rows = [values @ matrices[0, ids, :n_labels] for ids, values in features]
        free, gold = np.reshape(rows, (-1, n_labels)), codes[tokens]
        agreeing = (gold[:, None] < 0) | (gold[:, None] == np.arange(n_labels))
        found, right = (
            best_paths(scores, np.array([0, len(tokens)]), leaving, arriving, leads)[0]
            for scores in (free, np.where(agreeing, free, -np.inf))
        )
        n_wrong = np.count_nonzero((gold >= 0) & (gold != found))
        n_mistakes += int(n_wrong)
        for path, sign in [(right, 1), (found, -1)] if n_wrong else []:
            for (ids, values), label in zip(features, path, strict=True):
                add(matrices, ids, label, sign * values, now)
            for before, after in pairwise(path) if has_transitions else []:
                leaving[before, after] += sign
                arriving[after, before] += sign
                totals[before, after] += sign * now
    return *as_cells(matrices, runs), step + len(order), n_mistakes
