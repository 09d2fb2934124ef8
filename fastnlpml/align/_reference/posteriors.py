"""The probability of each link, with whole matrices of transitions."""

from collections.abc import Iterator

import numpy as np

from fastnlpml.align._codes import BACK, NEAR, SOURCE


def _pairs(
    emissions: np.ndarray, nulls: np.ndarray, lengths: np.ndarray, side: int, null_share: float
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, float]]:
    """Each pair's cells and emissions as (n_steps, n_states), its nulls and their share."""
    cell = token = 0
    for shape in lengths:
        cells = cell + np.arange(shape.prod()).reshape(shape)
        cells = cells.T if side == SOURCE else cells
        p_null = null_share if null_share >= 0 else 1 / (shape[side] + 1)
        yield cells, emissions[cells, side].astype(float), nulls[token:][: len(cells)], p_null
        cell, token = cell + cells.size, token + len(cells)


def diagonal_posteriors(
    emissions: np.ndarray,
    nulls: np.ndarray,
    lengths: np.ndarray,
    side: int,
    null_share: float,
    tension: float,
    posteriors: np.ndarray,
) -> None:
    for cells, emitted, null, p_null in _pairs(emissions, nulls, lengths, side, null_share):
        steps, states = ((np.arange(n) + 0.5) / n for n in cells.shape)
        prior = np.exp(-tension * np.abs(steps[:, None] - states))
        joint = (1 - p_null) * prior / prior.sum(axis=1, keepdims=True) * emitted
        posteriors[cells, side] = joint / (joint.sum(axis=1) + p_null * null)[:, None]


def hmm_posteriors(
    emissions: np.ndarray,
    nulls: np.ndarray,
    lengths: np.ndarray,
    side: int,
    null_share: float,
    jumps: np.ndarray,
    posteriors: np.ndarray,
    statistics: np.ndarray,
) -> None:
    statistics[:] = 0
    for cells, emitted, null, p_null in _pairs(emissions, nulls, lengths, side, null_share):
        n_steps, n_states = cells.shape
        kinds = np.arange(1, n_states + 1) - np.arange(n_states + 1)[:, None] + BACK
        kinds[(kinds < 0) | (kinds >= NEAR)] = NEAR
        z = jumps[kinds].sum(axis=1, keepdims=True)
        moves = [(1 - p_null) * jumps[kinds] / z * row for row in emitted]
        steps = [
            np.pad(move, ((0, 0), (1, 0))) + p_null * stay * np.eye(n_states + 1)
            for move, stay in zip(moves, null, strict=True)
        ]
        alphas, beta = [np.eye(n_states + 1)[0]], np.ones(n_states + 1)
        for step in steps:
            alphas.append(alphas[-1] @ step / (alphas[-1] @ step).sum())
        for j in reversed(range(n_steps)):
            taken = alphas[j][:, None] * moves[j] * beta[1:]
            beta = steps[j] @ beta
            total = alphas[j] @ beta
            taken, beta = taken / total, beta / total
            posteriors[cells[j], side] = taken.sum(axis=0)
            np.add.at(statistics[0], kinds, taken)
            np.add.at(statistics[1], kinds, taken.sum(axis=1, keepdims=True) / z)
