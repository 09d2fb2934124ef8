"""Dual coordinate ascent for hinge losses, in plain NumPy."""

import numpy as np
from numpy.typing import NDArray

from fastnlpml.linear._reference.dual import _row


def sweep_hinges(
    folded: tuple,
    costs: NDArray,
    squared: bool,
    state: tuple,
    order: NDArray,
    coupling: float,
    negligible: float,
    totals: NDArray,
) -> None:
    weights, bias, shares, gaps, scales = state
    for row in order:
        columns, values, norm, private = _row(folded, row)
        y, c, h = np.where(costs[row] > 0, 1.0, -1.0), np.abs(costs[row]), shares[row].astype(float)
        margins = y * (values @ weights[columns] + private * y * c * h + bias)
        shortfalls = np.maximum(1 - margins, 0)
        primal = c * (shortfalls**2 / 2 if squared else shortfalls) + c * h * margins / 2
        dual = c * (h - squared * h**2 / 2) - c * h * margins / 2
        totals += [primal - dual, primal]
        gaps[row] = (primal - dual) @ scales
        if gaps[row] > negligible:
            step = (1 - margins - squared * h) / (c * (norm + coupling) + squared + 1e-30)
            shares[row] = np.clip(h + step, 0, np.inf if squared else 1)
            changes = y * c * (shares[row] - h)
            weights[columns] += np.outer(values, changes)
            bias += coupling * changes


def _nearest_distribution(point: NDArray) -> NDArray:
    levels = (np.cumsum(np.sort(point)[::-1]) - 1) / np.arange(1, len(point) + 1)
    return np.maximum(point - levels.max(), 0)


def sweep_rivals(
    folded: tuple,
    codes: NDArray,
    costs: NDArray,
    state: tuple,
    order: NDArray,
    coupling: float,
    negligible: float,
    totals: NDArray,
) -> None:
    weights, bias, shares, gaps, scales = state
    for row in order:
        columns, values, norm, private = _row(folded, row)
        c, q, target = costs[row], shares[row].copy(), np.eye(len(bias))[codes[row]]
        duals = c * (target - q)
        scores = values @ weights[columns, : len(bias)] + private * duals + bias
        v = scores + 1 - target
        gap = c * (v.max() - q @ v)
        totals[:, 0] += [gap, c * (v.max() - scores @ target) + duals @ scores / 2]
        gaps[row] = gap * scales[0]
        if gaps[row] > negligible:
            shares[row] = _nearest_distribution(q + (v - v.max()) / (c * (norm + coupling) + 1e-30))
            changes = c * (q - shares[row])
            weights[columns, : len(bias)] += np.outer(values, changes)
            bias += coupling * changes
