"""The layout of a CRF's weights, by NumPy's unique and repeat."""

import numpy as np


def count_pairs(
    indptr: np.ndarray,
    ids: np.ndarray,
    values: np.ndarray,
    codes: np.ndarray,
    by_label: np.ndarray,
    n_attributes: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    tokens = np.repeat(np.arange(len(codes)), np.diff(indptr))
    seen = np.isin(tokens, by_label)
    pairs, which = np.unique(np.c_[ids[seen], codes[tokens[seen]]], axis=0, return_inverse=True)
    squares = values[seen].astype(float) ** 2 if len(values) else np.ones(len(which))
    starts = np.searchsorted(pairs[:, 0], np.arange(n_attributes + 1))
    uses = np.bincount(ids, minlength=n_attributes)
    return starts, pairs[:, 1].astype(np.int32), np.bincount(which.ravel(), squares), uses


def split_attributes(
    indptr: np.ndarray,
    ids: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    labels: np.ndarray,
) -> tuple[tuple, tuple]:
    entries = np.arange(indptr[0], indptr[-1])
    dense = entries[rows[ids[entries]] >= 0]
    listed = [
        (at, pair) for at in np.setdiff1d(entries, dense) for pair in range(*starts[ids[at] :][:2])
    ]
    rare, pairs = np.array(listed, np.int64).reshape(-1, 2).T
    dense_values, rare_values = (values[own] if len(values) else values for own in (dense, rare))
    return (
        (np.searchsorted(dense, indptr), rows[ids[dense]], dense_values),
        (np.searchsorted(rare, indptr), pairs, labels[pairs], rare_values),
    )


def sum_by_slot(terms: np.ndarray, slots: np.ndarray, totals: np.ndarray) -> None:
    totals[:] = np.bincount(slots, terms, len(totals))


def sum_shares(dense: tuple, listed: tuple, cuts: np.ndarray, gradient: np.ndarray) -> None:
    (dense_weights, rows), (listed_weights, terms) = dense, listed
    own, in_dense, *in_listed = (slice(*ends) for ends in cuts.T)
    gradient[own] = 0
    for block in in_listed:
        np.add.at(gradient, listed_weights[block], terms[block])
    gradient[dense_weights[in_dense]] += rows[:, in_dense].sum(axis=0, dtype=float)


def finish_gradient(x: np.ndarray, scales: np.ndarray, c2: float, gradient: np.ndarray) -> float:
    gradient[:] = (gradient + 2 * c2 * x * scales) * scales
    return float(c2 * np.sum((x * scales) ** 2))
