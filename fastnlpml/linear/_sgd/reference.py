"""Stochastic gradient steps that touch every weight, and so leave nothing pending but L1."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, huber

from fastnlpml.linear._sgd import kernels
from fastnlpml.linear._sgd.kernels import (
    DECAY,
    L1_TOTAL,
    SCALE,
    SCALE_SUM,
    STEP,
    SGDState,
    StepRule,
    Targets,
)
from fastnlpml.linear._solvers.kernels.lanes import LaneRows
from fastnlpml.linear._solvers.reference.lanes import entries_of


def loss_and_slope(loss: int, threshold: float, target: Any, score: Any) -> tuple[Any, Any]:
    margin, error = target * score, score - target
    slack, excess = np.maximum(threshold - margin, 0), np.maximum(abs(error) - threshold, 0)
    return {
        kernels.HINGE: (slack, -target * (margin <= threshold)),
        kernels.SQUARED_HINGE: (slack**2, -2 * target * slack),
        kernels.MODIFIED_HUBER: (
            np.where(margin < -1, -4 * margin, slack**2),
            -2 * target * np.minimum(slack, 2),
        ),
        kernels.LOG_LOSS: (np.logaddexp(0, -margin), -target * expit(-margin)),
        kernels.SQUARED_ERROR: (error**2 / 2, error),
        kernels.HUBER: (huber(threshold, error), np.clip(error, -threshold, threshold)),
        kernels.EPSILON_INSENSITIVE: (excess, np.sign(error) * (excess > 0)),
        kernels.SQUARED_EPSILON_INSENSITIVE: (excess**2, 2 * np.sign(error) * excess),
    }[loss]


def _apply_l1(weights: NDArray, applied: NDArray, total: float, places: Any) -> None:
    own, signs = weights[places].copy(), np.sign(weights[places])
    weights[places] = signs * np.maximum(abs(own) - total - signs * applied[places], 0)
    applied[places] += weights[places] - own


def flush(state: SGDState, norms: NDArray) -> None:
    weights, sums, applied, _, _, scalars = state
    if len(sums):
        sums += scalars[SCALE_SUM] * weights
    weights *= scalars[SCALE]
    scalars[DECAY] *= scalars[SCALE]
    if len(applied):
        _apply_l1(weights, applied, scalars[L1_TOTAL], slice(None))
    table = weights.reshape(-1, norms.shape[1])
    norms[:] = abs(table).sum(axis=0), (table**2).sum(axis=0)
    scalars[SCALE], scalars[SCALE_SUM] = 1, 0


def sweep(
    rows: LaneRows,
    order: NDArray,
    targets: Targets,
    rule: StepRule,
    state: SGDState,
    losses: NDArray,
) -> int:
    values, members, sample_weight, class_weights = targets
    lanes, scalars, bias = np.arange(len(losses)), state.scalars, state.bias
    weights, sums, applied = (
        flat.reshape(-1, 1 if len(lanes) == 1 else 8)[:, : len(lanes)]
        for flat in (state.weights, state.sums, state.l1_applied)
    )
    for row in order:
        (columns, x), step, sides = (
            entries_of(rows, row),
            scalars[STEP],
            members[0, row] >> lanes & 1,
        )
        y = values[row] if len(values) else 2.0 * sides - 1
        value, slope = loss_and_slope(rule.loss, rule.threshold, y, x @ weights[columns] + bias)
        rate = size = {
            kernels.OPTIMAL: 1 / (1 / rule.rate + rule.alpha * (step - 1)),
            kernels.INVSCALING: rule.rate * step**-rule.power,
        }.get(rule.schedule, rule.rate)
        if rule.schedule == kernels.PA1:
            size = np.minimum(rate, value / length) if (length := x @ x) else 0
        elif rule.schedule == kernels.PA2:
            size = value / (x @ x + 0.5 / rate)
        weight = sample_weight[row] * class_weights[sides, lanes]
        moves = -size * np.clip(slope, -kernels.MAX_SLOPE, kernels.MAX_SLOPE) * weight
        losses += weight * value
        weights *= (shrink := max(1 - rate * rule.l2, 0))
        scalars[DECAY] *= shrink
        weights[columns] += np.outer(x, moves)
        bias += rule.bias_rate * moves
        if rule.l1:
            scalars[L1_TOTAL] += rate * rule.l1
            _apply_l1(weights, applied, scalars[L1_TOTAL], columns)
        if 0 < rule.average <= step:
            sums += weights
            state.bias_sums[:] += bias
        scalars[STEP] += 1
    return len(order)


def decay_weights(weights: NDArray, factor: float, out: NDArray) -> float:
    out[:] = np.float64(factor) * weights
    return np.square(weights, dtype=np.float64).sum()


def number_columns(indices: NDArray, places: NDArray, numbers: NDArray, columns: NDArray) -> int:
    distinct = list(dict.fromkeys(indices.tolist()))
    columns[: len(distinct)], numbers[:] = distinct, list(map(distinct.index, indices))
    return len(distinct)
