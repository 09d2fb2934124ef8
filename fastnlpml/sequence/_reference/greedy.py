"""Tagging one token at a time, on whole matrices."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from fastnlpml.sequence._reference.perceptron_cells import (
    add,
    as_cells,
    as_matrices,
    token_features,
)


def _history(path: list[int], n_labels: int) -> np.ndarray:
    n = n_labels + 1
    return np.array([path[-1], n + path[-2], 2 * n + n * path[-2] + path[-1]])


def train_decisions(
    order: np.ndarray,
    attributes: tuple,
    codes: np.ndarray,
    runs: np.ndarray,
    cells: tuple,
    n_used: int,
    step: int,
    n_labels: int,
    direction: int,
) -> tuple[tuple, int, int, int]:
    matrices, n_mistakes, offsets = as_matrices(runs, cells, n_labels), 0, attributes[3]
    base = len(runs) - 2 * (n_labels + 1) - (n_labels + 1) ** 2
    for sentence in order:
        path = [n_labels, n_labels]
        for token in range(offsets[sentence], offsets[sentence + 1])[:: direction or 1]:
            ids, values = token_features(attributes, token)
            if direction:
                ids = np.append(ids, base + _history(path, n_labels))
                values = np.append(values, [1, 1, 1])
            path.append(int(np.argmax(values @ matrices[0, ids, :n_labels])))
            if codes[token] >= 0:
                add(matrices, ids, codes[token], values, step)
                add(matrices, ids, path[-1], -values, step)
                n_mistakes += int(codes[token] != path[-1])
                step += 1
    return *as_cells(matrices, runs), step, n_mistakes


def decide(
    emissions: np.ndarray, offsets: np.ndarray, history: tuple, moves: np.ndarray, direction: int
) -> tuple[np.ndarray, np.ndarray]:
    n = emissions.shape[1]
    weights = sparse.csr_array(history[::-1], (len(history[0]) - 1, n)).toarray().astype(float)
    allowed = moves == 0 if len(moves) else np.ones((n + 1, n + 1), bool)
    found, totals = np.empty(len(emissions), np.int64), np.zeros(len(offsets) - 1)
    for sentence, (first, stop) in enumerate(pairwise(offsets)):
        tokens, path = range(first, stop)[::direction], [n, n]
        viable, leads_on = {}, allowed[:n, n]
        for token in reversed(tokens):
            viable[token] = (leads_on | (not len(moves))) & (emissions[token] > -np.inf)
            leads_on = (allowed[:n, :n] & viable[token]).any(axis=1)
        for token in tokens:
            scores = emissions[token] + weights[_history(path, n)].sum(axis=0)
            scores[~(viable[token] & allowed[path[-1], :n])] = -np.inf
            path.append(int(np.argmax(scores)))
            found[token] = path[-1]
            totals[sentence] += scores.max()
    return found, totals
