"""Stochastic gradient steps that touch every weight, and so leave nothing pending but L1."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, huber

from fastnlpml.linear._reference.ridge import as_matrix
from fastnlpml.linear._sgd_codes import (
    CAPPED_AGGRESSIVE,
    DAMPED_AGGRESSIVE,
    HINGE,
    HUBER,
    INVERSE_POWER,
    LAG,
    LOG,
    MODIFIED_HUBER,
    OPTIMAL,
    OWED,
    SCALE,
    SQUARED,
    SQUARED_HINGE,
    SQUARED_TUBE,
    STEEPEST,
    STEP,
    TUBE,
)


def loss_and_slope(loss: int, knee: float, target: Any, score: Any) -> tuple[Any, Any]:
    margin, error = target * score, score - target
    short, excess = np.maximum(knee - margin, 0), np.maximum(abs(error) - knee, 0)
    return {
        HINGE: (short, -target * (margin <= knee)),
        SQUARED_HINGE: (short**2, -2 * target * short),
        MODIFIED_HUBER: (
            np.where(margin < -1, -4 * margin, short**2),
            -2 * target * np.minimum(short, 2),
        ),
        LOG: (np.logaddexp(0, -margin), -target * expit(-margin)),
        SQUARED: (error**2 / 2, error),
        HUBER: (huber(knee, error), np.clip(error, -knee, knee)),
        TUBE: (excess, np.sign(error) * (excess > 0)),
        SQUARED_TUBE: (excess**2, 2 * np.sign(error) * excess),
    }[loss]


def _pay(weights: NDArray, paid: NDArray, owed: float, places: Any) -> None:
    own, signs = weights[places].copy(), np.sign(weights[places])
    weights[places] = signs * np.maximum(abs(own) - owed - signs * paid[places], 0)
    paid[places] += weights[places] - own


def settle(state: tuple, norms: NDArray) -> None:
    weights, sums, paid, _, clock = state
    if len(sums):
        sums += clock[LAG] * weights
    weights *= clock[SCALE]
    if len(paid):
        _pay(weights, paid, clock[OWED], slice(None))
    table = weights.reshape(-1, norms.shape[1])
    norms[:] = abs(table).sum(axis=0), (table**2).sum(axis=0)
    clock[SCALE], clock[LAG] = 1, 0


def sweep(
    rows: tuple, order: NDArray, goals: tuple, rule: Any, state: tuple, losses: NDArray
) -> int:
    values, members, row_weights, class_weights = goals
    lanes, clock, biases = np.arange(len(losses)), state[4], state[3]
    weights, sums, paid = (
        flat.reshape(-1, 1 if len(lanes) == 1 else 8)[:, : len(lanes)] for flat in state[:3]
    )
    X = as_matrix(rows, len(weights))
    for row in order:
        x, step, sides = X[[row]], clock[STEP], members[row] >> lanes & 1
        targets = values[row] if len(values) else 2.0 * sides - 1
        value, slope = loss_and_slope(rule.loss, rule.knee, targets, (x @ weights)[0] + biases[0])
        rate = size = {
            OPTIMAL: 1 / (1 / rule.rate + rule.alpha * (step - 1)),
            INVERSE_POWER: rule.rate * step**-rule.power,
        }.get(rule.schedule, rule.rate)
        if rule.schedule == CAPPED_AGGRESSIVE:
            size = np.minimum(rate, value / length) if (length := x.data @ x.data) else 0
        elif rule.schedule == DAMPED_AGGRESSIVE:
            size = value / (x.data @ x.data + 0.5 / rate)
        costs = row_weights[row] * class_weights[sides, lanes]
        moves = -size * np.clip(slope, -STEEPEST, STEEPEST) * costs
        losses += costs * value
        weights *= max(1 - rate * rule.l2, 0)
        weights[x.indices] += np.outer(x.data, moves)
        biases[0] += rule.bias_rate * moves
        if rule.l1:
            clock[OWED] += rate * rule.l1
            _pay(weights, paid, clock[OWED], x.indices)
        if 0 < rule.average <= step:
            sums += weights
            biases[1] += biases[0]
        clock[STEP] += 1
    return len(order)


def copy_rows(
    indices: NDArray,
    data: NDArray,
    starts: NDArray,
    indptr: NDArray,
    new_indices: NDArray,
    new_data: NDArray,
    first: int,
    last: int,
) -> None:
    for row in range(first, last):
        target = np.arange(indptr[row], indptr[row + 1])
        source = target - indptr[row] + starts[row]
        new_indices[target], new_data[target] = indices[source], data[source]
