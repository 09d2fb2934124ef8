"""A CRF's likelihood and gradient by forward-backward in log space, in float64."""

from itertools import pairwise

import numpy as np
from scipy.special import logsumexp


def _expectations(
    emissions: np.ndarray, transitions: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """log Z, each token's marginals and the expected number of each transition."""
    alpha, beta = emissions.copy(), np.zeros_like(emissions)
    for t in range(1, len(emissions)):
        alpha[t] += logsumexp(alpha[t - 1][:, None] + transitions, axis=0)
        beta[-1 - t] = logsumexp(transitions + emissions[-t] + beta[-t], axis=1)
    log_z = logsumexp(alpha[-1])
    pairs = np.exp(alpha[:-1, :, None] + transitions + (emissions + beta)[1:, None, :] - log_z)
    return log_z, np.exp(alpha + beta - log_z), pairs.sum(axis=0)


def log_likelihood(
    offsets: np.ndarray,
    codes: np.ndarray,
    dense: tuple,
    rare: tuple,
    table: np.ndarray,
    weights: np.ndarray,
    transitions: np.ndarray,
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    (dense_ends, rows, dense_values), (rare_ends, pairs, labels, rare_values) = dense, rare
    n_labels, width = transitions.shape
    dense_tokens, rare_tokens = (
        np.repeat(np.arange(len(codes)), np.diff(e)) for e in (dense_ends, rare_ends)
    )
    dense_values = dense_values[:, None] if len(dense_values) else 1.0
    rare_values = rare_values if len(rare_values) else 1.0
    emissions = np.zeros((len(codes), width))
    np.add.at(emissions, dense_tokens, table[rows].astype(float) * dense_values)
    np.add.at(emissions, (rare_tokens, labels), weights[pairs].astype(float) * rare_values)
    free = emissions[:, :n_labels]
    agreeing = np.where(
        (codes[:, None] < 0) | (codes[:, None] == np.arange(n_labels)), free, -np.inf
    )

    loss, by_emission, by_move = 0.0, np.zeros(emissions.shape), np.zeros(transitions.shape)
    for start, stop in pairwise(np.unique(offsets)):
        for sign, scores in ((1, free), (-1, agreeing)):
            log_z, marginals, moves = _expectations(scores[start:stop], transitions[:, :n_labels])
            loss += sign * log_z
            by_emission[start:stop, :n_labels] += sign * marginals
            by_move[:, :n_labels] += sign * moves
    by_table = np.zeros(table.shape)
    np.add.at(by_table, rows, by_emission[dense_tokens] * dense_values)
    return loss, by_table, by_emission[rare_tokens, labels] * rare_values, by_move
