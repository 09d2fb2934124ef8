"""Stochastic gradient steps whose cost follows the row's non-zeros, whatever the penalty.

Within a sweep the weights are scale * V, so L2 shrinks them all by one multiplication, and the sum
of the iterates is sums + scale_sum * V (Bottou, 2012). L1 is the cumulative penalty of Tsuruoka,
Tsujii and Ananiadou (2009): L1_TOTAL is what any weight could have lost so far, and `l1_applied` is
what L1 has added to each. `flush` brings every weight up to date, and DECAY is the product of
the scales that have been applied.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastnlpml._compile import (
    Constant,
    Float,
    In,
    In2D,
    Out,
    Out2D,
    inline,
    kernel,
    prefetch,
    vector,
)
from fastnlpml.linear._solvers.kernels.lanes import LANES, LaneRows, add_row, row_times, span

SMALLEST_SCALE = 1e-6  # the sum of the iterates loses as many digits as the scale has fallen
MAX_SLOPE = 1e12
HINGE, SQUARED_HINGE, MODIFIED_HUBER, LOG_LOSS = range(4)
SQUARED_ERROR, HUBER, EPSILON_INSENSITIVE, SQUARED_EPSILON_INSENSITIVE = range(4, 8)
# PA is passive-aggressive (Crammer et al., 2006).
CONSTANT, OPTIMAL, INVSCALING, PA1, PA2 = range(5)
STEP, SCALE, SCALE_SUM, L1_TOTAL, DECAY = range(5)  # the places in `SGDState.scalars`


class StepRule(NamedTuple):
    loss: int
    threshold: float  # a hinge's margin, or else epsilon
    schedule: int
    rate: float  # of the first step
    power: float
    alpha: float
    l1: float
    l2: float
    bias_rate: float  # as a share of the weights' rate
    average: float  # the first step that counts towards the mean, or 0


class Targets(NamedTuple):
    """What each score should say of each row."""

    values: In[np.float64]  # a regressor's targets, or empty
    members: In2D[np.uint8]  # (n_groups, n_rows): a bit for each score, for a target of 1 or -1
    sample_weight: In[np.float64]
    class_weights: In2D[np.float64]  # (2, width): of the rows outside and inside each score's class


class SGDState(NamedTuple):
    """The first three are flat, padded to a multiple of `LANES`, and empty if not in use."""

    weights: Out[np.float64]  # V
    sums: Out[np.float64]
    l1_applied: Out[np.float64]
    bias: Out[np.float64]
    bias_sums: Out[np.float64]
    scalars: Out[np.float64]


@inline
def loss_and_slope(loss: int, threshold: float, target: float, score: float) -> tuple[float, float]:
    """A loss and its derivative in the score."""
    if loss == LOG_LOSS:
        margin = target * score
        odds = math.exp(-abs(margin))
        total = 1.0 + odds
        log_total = math.log(total) + (odds - (total - 1.0))  # log1p, in a third of its time
        return max(-margin, 0.0) + log_total, -target * (odds if margin > 0 else 1.0) / total
    if loss < LOG_LOSS:
        slack = threshold - target * score
        if slack < 0:
            return 0.0, 0.0
        if loss == HINGE:
            return slack, -target
        if loss == MODIFIED_HUBER and slack > 2:
            return 4 * (slack - 1), -4 * target
        return slack * slack, -2 * target * slack
    error = score - target
    excess, sign = abs(error) - threshold, math.copysign(1.0, error)
    if loss == SQUARED_ERROR or (loss == HUBER and excess <= 0):
        return 0.5 * error * error, error
    if excess <= 0:
        return 0.0, 0.0
    if loss == HUBER:
        return threshold * (excess + 0.5 * threshold), threshold * sign
    return (excess, sign) if loss == EPSILON_INSENSITIVE else (excess * excess, 2 * sign * excess)


@inline
def _clipped(weights: Any, applied: Any, total: float) -> Any:
    """Weights moved towards zero by the penalty not yet applied, and no further than zero."""
    zero = applied * 0.0
    lowered = vector.maximum(weights - (applied + total), zero)
    raised = zero - vector.maximum(applied - total - weights, zero)
    return vector.where_greater(
        weights, zero, lowered, vector.where_greater(zero, weights, raised, zero)
    )


@inline
def _apply_l1(rows: LaneRows[np.float32], row: int, state: SGDState, lanes: Constant) -> None:
    weights, sums, applied, _, _, scalars = state
    scale, scale_sum, total = scalars[SCALE], scalars[SCALE_SUM], scalars[L1_TOTAL]
    inverse = 1 / scale
    columns, _, size = span(rows, row)
    for entry in range(size):
        at = np.int64(rows.indices[np.uint64(columns + entry)]) * lanes
        stored, before = vector.load(weights, at, lanes), vector.load(applied, at, lanes)
        clipped = _clipped(stored * scale, before, total)
        vector.store(applied, at, before + (clipped - stored * scale))
        vector.store(weights, at, clipped * inverse)
        if scale_sum:
            vector.store(
                sums, at, vector.load(sums, at, lanes) - (clipped * inverse - stored) * scale_sum
            )


@kernel
def flush(state: SGDState, norms: Out2D[np.float64]) -> None:
    """Apply all that is pending, and put each lane's sums of |w| and w^2 in the rows of `norms`.

    A single score is spread over all of the lanes.
    """
    weights, sums, applied, _, _, scalars = state
    scale, scale_sum, total = scalars[SCALE], scalars[SCALE_SUM], scalars[L1_TOTAL]
    sizes, squares = vector.splat(0.0, LANES), vector.splat(0.0, LANES)
    for at in range(0, len(weights), LANES):
        stored = vector.load(weights, at, LANES)
        if scale_sum:
            vector.store(sums, at, vector.load(sums, at, LANES) + stored * scale_sum)
        own = stored * scale
        if total:
            before = vector.load(applied, at, LANES)
            own = _clipped(own, before, total)
            vector.store(applied, at, before + (own - stored * scale))
        vector.store(weights, at, own)
        sizes += vector.maximum(own, own * -1.0)
        squares += own * own
    vector.store(norms, 0, sizes)
    vector.store(norms, LANES, squares)
    scalars[DECAY] *= scale
    scalars[SCALE], scalars[SCALE_SUM] = 1.0, 0.0


@inline
def _rate(rule: StepRule, step: float) -> float:
    if rule.schedule == OPTIMAL:
        return 1 / (1 / rule.rate + rule.alpha * (step - 1))
    return rule.rate / step**rule.power if rule.schedule == INVSCALING else rule.rate


@inline
def _squared_length(rows: LaneRows[np.float32], row: int) -> float:
    _, start, size = span(rows, row)
    total = 0.0
    for entry in range(np.uint64(start), np.uint64(start + size)):
        total += np.float64(rows.data[entry]) ** 2
    return total


@inline
def _sweep(
    rows: LaneRows[np.float32],
    order: NDArray,
    targets: Targets,
    rule: StepRule,
    state: SGDState,
    losses: NDArray,
    moves: NDArray,
    lanes: Constant,
) -> int:
    values, members, sample_weight, class_weights = targets
    weights, sums, _, bias, bias_sums, scalars = state
    last = len(order) - 1
    for turn in range(len(order)):
        row, coming, later = order[turn], order[min(turn + 2, last)], order[min(turn + 8, last)]
        prefetch(rows.starts, later)
        prefetch(rows.stops, later)
        prefetch(sample_weight, later)
        prefetch(members, later)
        prefetch(values, later)
        # All that does not depend on the product comes first, so that no step waits for it.
        rate, before = _rate(rule, scalars[STEP]), scalars[SCALE]
        length = _squared_length(rows, row) if rule.schedule >= PA1 else 0.0
        scale = before * max(1 - rate * rule.l2, 0.0)
        is_erasing, is_averaging = scale < SMALLEST_SCALE, 0 < rule.average <= scalars[STEP]
        if is_erasing and before < 1:
            return turn
        inverse, is_moving = 1.0 if is_erasing else 1 / scale, False
        vector.store(moves, 0, row_times(rows, row, coming, weights, lanes))
        for lane in range(len(losses) if lanes > 1 else 1):
            side = (members[0, np.uint64(row)] >> lane) & 1
            target = values[row] if len(values) else 2.0 * side - 1.0
            score = moves[lane] * before + bias[lane]
            value, slope = loss_and_slope(rule.loss, rule.threshold, target, score)
            size, weight = rate, sample_weight[np.uint64(row)] * class_weights[side, lane]
            if rule.schedule == PA1:
                size = min(rate, value / length) if length else 0.0
            elif rule.schedule == PA2:
                size = value / (length + 0.5 / rate)
            move = -size * weight * min(max(slope, -MAX_SLOPE), MAX_SLOPE)
            is_moving |= move != 0
            losses[lane] += weight * value
            bias[lane] += move * rule.bias_rate
            bias_sums[lane] += bias[lane] if is_averaging else 0.0
            moves[lane] = move * inverse
        factors = vector.load(moves, 0, lanes)
        if is_erasing:  # This one step all but erases the weights.
            for at in range(len(weights)):
                if scalars[SCALE_SUM]:
                    sums[at] += scalars[SCALE_SUM] * weights[at]
                weights[at] *= scale
            scalars[DECAY] *= scale
            scale, scalars[SCALE_SUM] = 1.0, 0.0
        scalars[SCALE] = scale
        if is_moving:
            add_row(rows, row, factors, weights, lanes)
            if scalars[SCALE_SUM]:  # the sums make up for the step in earlier iterates
                add_row(rows, row, factors * -scalars[SCALE_SUM], sums, lanes)
        if rule.l1:
            scalars[L1_TOTAL] += rate * rule.l1
            _apply_l1(rows, row, state, lanes)
        scalars[SCALE_SUM] += scale if is_averaging else 0.0
        scalars[STEP] += 1
    return len(order)


@kernel
def sweep(
    rows: LaneRows[np.float32],
    order: In[np.int64],
    targets: Targets,
    rule: StepRule,
    state: SGDState,
    losses: Out[np.float64],
) -> int:
    """Take a step for one group on each row in order, and add its weighted loss to `losses`.

    Returns how many rows it took: it stops early when the scale needs `flush`.
    """
    moves = np.zeros(LANES)  # first the products, then the moves
    if len(losses) > 1:
        return _sweep(rows, order, targets, rule, state, losses, moves, LANES)
    return _sweep(rows, order, targets, rule, state, losses, moves, 1)


@kernel(reorder=True)
def decay_weights(weights: In[Float], factor: float, out: Out[Float]) -> float:
    """out = factor * weights. Returns the sum of squares of the weights."""
    total = 0.0
    for at in range(len(weights)):
        out[at] = factor * weights[at]
        total += np.float64(weights[at]) ** 2
    return total


@kernel
def number_columns(
    indices: In[np.uint32], places: Out[np.uint32], numbers: Out[np.uint32], columns: Out[np.uint32]
) -> int:
    """List the distinct indices by first use, so that columns[numbers] = indices. Gives how many.

    `places` has room for each column's first entry, and need not be cleared.
    """
    for entry in range(len(indices) - 1, -1, -1):
        prefetch(places, indices[np.uint64(max(entry - 64, 0))])
        places[indices[np.uint64(entry)]] = entry
    n = np.uint64(0)
    for entry in range(np.uint64(len(indices))):
        column = indices[entry]
        first, numbers[entry], columns[n] = places[column], n, column
        numbers[entry], n = numbers[first], n + np.uint64(first == entry)
    return np.int64(n)
