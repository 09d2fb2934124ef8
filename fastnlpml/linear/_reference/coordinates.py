"""Coordinate descent with an L1 penalty, in plain NumPy."""

import numpy as np
from numpy.typing import NDArray


def _minimiser(value: float, slope: float, curvature: float, threshold: float) -> float:
    if curvature <= 0:
        return 0.0 if threshold > abs(slope) else value
    target = value - slope / curvature
    return np.sign(target) * max(abs(target) - threshold / curvature, 0)


def sweep_matrix(
    hessian: NDArray, thresholds: NDArray, values: NDArray, slopes: NDArray, n_sweeps: int
) -> float:
    gain = 0.0
    for at in np.tile(np.arange(len(values)), n_sweeps):
        change = _minimiser(values[at], slopes[at], hessian[at, at], thresholds[at]) - values[at]
        values[at] += change
        slopes += change * hessian[at]
        gain += hessian[at, at] * change**2 / 2
    return gain


def sweep_columns(
    indptr: NDArray,
    indices: NDArray,
    data: NDArray,
    active: tuple,
    scores: tuple,
    bias: tuple,
    order: NDArray,
    l1: float,
) -> float:
    columns, lanes, starts, slopes, curvatures, ridges, steps = active
    probabilities, masses, pulls, means = scores
    crossings, responses, bias_step = bias
    gain = 0.0
    for at in order:
        entries = slice(indptr[columns[at]], indptr[columns[at] + 1])
        rows, x, lane = indices[entries], data[entries].astype(np.float64), lanes[at]
        slope = slopes[at] + ridges[at] * steps[at] + crossings[at] @ bias_step
        slope += x @ (pulls[lane, rows] - masses[lane, rows] * means[rows])
        value, curvature = starts[at] + steps[at], curvatures[at] + ridges[at]
        change = _minimiser(value, slope, curvature, l1) - value
        steps[at] += change
        bias_step += change * responses[at]
        pulls[lane, rows] += change * x * masses[lane, rows]
        if len(masses) > 1:
            means[rows] += change * x * probabilities[lane, rows]
        gain += curvature * change**2 / 2
    return gain
