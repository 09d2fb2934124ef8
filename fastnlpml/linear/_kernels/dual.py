"""Sweeps of dual coordinate ascent for the log loss with an L2 penalty.

Row i has a cost c and a distribution q over the classes, which is its dual variable. The weights
are W = sum of x_i a_i', where a_i = c (onehot(y_i) - q). With scores z = W'x_i + bias, the row's
share of the duality gap is c KL(q || softmax(z)), and the best q' for this row alone solves

    q' = softmax(z - stiffness (q' - q)),    stiffness = c (|x_i|^2 + coupling).

The bias moves as the weight of a constant feature whose square is `coupling`.
"""

import math

import numpy as np
from numpy.typing import NDArray

from fastnlpml._runtime import vector
from fastnlpml._runtime.jit import inline, kernel
from fastnlpml._runtime.machine import prefetch

LOOKAHEAD = 16  # entries; the array of columns has this many to spare at its end
_LN2 = math.log(2)
_EXP_SERIES = tuple(1 / math.factorial(degree) for degree in range(10, -1, -1))
_MAX_STEPS = 50
_LAST_STEP = 3e-3  # Newton's error after a step in log q is about half that step squared


@inline
def _exp(power: float) -> float:
    """exp to 13 digits, for powers up to 700. Unlike a call of the C library, it vectorises."""
    power = max(power, -300.0)
    doublings = np.floor(power * (1 / _LN2) + 0.5)
    rest, series = power - doublings * _LN2, 0.0
    for coefficient in _EXP_SERIES:
        series = series * rest + coefficient
    return series * np.int64((np.int64(np.int32(doublings)) + 1023) << 52).view(np.float64)


@inline
def _dot(folded: tuple, row: int, weights: NDArray) -> np.float32:
    # Four sums by hand: left to itself the compiler uses gather instructions, which are slower.
    starts, stops, columns, values, _, _ = folded
    entry, stop = np.uint64(starts[row]), np.uint64(stops[row])
    one, two, three, four = np.uint64(1), np.uint64(2), np.uint64(3), np.uint64(4)
    first = second = third = fourth = np.float32(0.0)
    while entry + three < stop:
        first += values[entry] * weights[columns[entry]]
        second += values[entry + one] * weights[columns[entry + one]]
        third += values[entry + two] * weights[columns[entry + two]]
        fourth += values[entry + three] * weights[columns[entry + three]]
        entry += four
    for rest in range(entry, stop):
        first += values[rest] * weights[columns[rest]]
    return (first + second) + (third + fourth)


@inline
def _fetch_row(folded: tuple, row: int) -> None:
    starts, stops, columns, values, _, _ = folded
    for entry in range(starts[row], min(stops[row], starts[row] + 512), 16):
        prefetch(columns, entry)
        prefetch(values, entry)


@inline
def _best_log_odds(log_odds: float, pull: float, stiffness: float) -> float:
    """Solve t + stiffness * sigmoid(t) = pull, starting from t = log_odds."""
    # Mirror the equation so that its root is negative. It is convex there, so Newton converges.
    sign = -1.0 if pull > 0.5 * stiffness else 1.0
    pull = stiffness - pull if sign < 0 else pull
    root = min(sign * log_odds, 0.0)
    for _ in range(_MAX_STEPS):
        odds = math.exp(root)
        chance = odds / (1.0 + odds)
        step = (pull - root - stiffness * chance) / (1.0 + stiffness * chance * (1.0 - chance))
        root = min(root + step, 0.0)
        if abs(step) < _LAST_STEP:
            break
    return sign * root


@kernel
def sweep_binary(
    folded: tuple,
    codes: NDArray,
    costs: NDArray,
    state: tuple,
    order: NDArray,
    coupling: float,
    negligible: float,
) -> None:
    """Visit rows in order: note each one's gap and objective, and optimise it if the gap matters.

    `logs` holds the log odds of q, and `chances` the q of class 1.
    """
    starts, stops, columns, values, norms, private = folded
    weights, bias, logs, chances, gaps, objectives = state
    flat = weights.reshape(-1)
    for turn in range(len(order)):
        row = order[turn]
        _fetch_row(folded, order[min(turn + 1, len(order) - 1)])
        product = _dot(folded, row, flat)
        cost, log_odds, chance = costs[row], logs[row, 0], chances[row, 0]
        dual = cost * (codes[row] - chance)
        score = product + private[row] * dual + bias[0]

        log_sum = max(score, 0.0) + math.log1p(math.exp(-abs(score)))
        own_log_sum = max(log_odds, 0.0) - math.log(max(chance, 1.0 - chance))
        gaps[row] = cost * (log_sum - own_log_sum + chance * (log_odds - score))
        objectives[row] = cost * (log_sum - codes[row] * score) + 0.5 * dual * (score - bias[0])
        if not gaps[row] > negligible:
            continue

        stiffness = cost * (norms[row] + coupling)
        logs[row, 0] = _best_log_odds(log_odds, score + stiffness * chance, stiffness)
        chances[row, 0] = 1.0 / (1.0 + math.exp(-logs[row, 0]))
        change = np.float32(cost * (chance - chances[row, 0]))
        bias[0] += coupling * change
        for entry in range(np.uint64(starts[row]), np.uint64(stops[row])):
            flat[columns[entry]] += values[entry] * change


@inline
def _gather(folded: tuple, row: int, weights: NDArray, out: NDArray, lane: int, lanes: int) -> None:
    starts, stops, columns, values, _, _ = folded
    width = len(out)
    total = vector.splat(np.float32(0.0), lanes)
    for entry in range(np.uint64(starts[row]), np.uint64(stops[row])):
        ahead = np.int64(columns[entry + np.uint64(LOOKAHEAD)]) * width + lane
        prefetch(weights, ahead)
        prefetch(weights, ahead + lanes - 1)
        term = vector.load(weights, np.int64(columns[entry]) * width + lane, lanes)
        total = vector.fma(term, values[entry], total)
    vector.store(out, lane, total)


@inline
def _scatter(
    folded: tuple, row: int, weights: NDArray, changes: NDArray, lane: int, lanes: int
) -> None:
    starts, stops, columns, values, _, _ = folded
    width = len(changes)
    change = vector.load(changes, lane, lanes)
    for entry in range(np.uint64(starts[row]), np.uint64(stops[row])):
        at = np.int64(columns[entry]) * width + lane
        vector.store(
            weights, at, vector.fma(change, values[entry], vector.load(weights, at, lanes))
        )


@inline(reorder=True)
def _best_distribution(
    logs: NDArray, chances: NDArray, pulls: NDArray, stiffness: float, ceilings: NDArray
) -> None:
    """Solve log q + stiffness * q = pulls - level, with the level at which q sums to 1."""
    softness = 1.0 / max(stiffness, 1e-300)
    for _ in range(_MAX_STEPS):
        level = give = 0.0
        for lane in range(len(logs)):
            slope = chances[lane] / (1.0 + stiffness * chances[lane])
            level += slope * (pulls[lane] - logs[lane] - stiffness * chances[lane])
            give += slope
        level /= give
        error = 0.0
        for lane in range(len(logs)):
            load = stiffness * chances[lane]
            residual = pulls[lane] - logs[lane] - load - level
            step = residual / (1.0 + load)
            # Newton overshoots upwards, where the root is known to be below this ceiling.
            ceilings[lane] = min(1.0, chances[lane] + abs(residual) * softness)
            logs[lane] = min(logs[lane] + step, 1.0)
            after = _exp(logs[lane])
            # Where stiffness * q is small the equation is linear in log q, and one step is exact.
            error += min(1.0, (1.0 + stiffness) * max(chances[lane], after)) * step * step
            chances[lane] = after
        total = 0.0
        for lane in range(len(logs)):
            if chances[lane] > 1.001 * ceilings[lane]:
                chances[lane], logs[lane] = ceilings[lane], math.log(ceilings[lane])
            total += chances[lane]
        log_total, share = math.log(total), 1.0 / total
        for lane in range(len(logs)):
            logs[lane] -= log_total
            chances[lane] *= share
        if error < _LAST_STEP**2:
            break


@kernel(reorder=True)
def sweep_softmax(
    folded: tuple,
    codes: NDArray,
    costs: NDArray,
    state: tuple,
    order: NDArray,
    coupling: float,
    negligible: float,
) -> None:
    """`sweep_binary` for three classes or more. `logs` holds log q, and `chances` holds q.

    The rows of the weights are padded to a multiple of eight classes.
    """
    norms, private = folded[4], folded[5]
    weights, bias, logs, chances, gaps, objectives = state
    n_classes, width = len(bias), weights.shape[1]
    wide = width - width % 24
    lanes = np.empty(width, np.float32)
    scores, before, ceilings = np.empty(n_classes), np.empty(n_classes), np.empty(n_classes)
    for turn in range(len(order)):
        row = order[turn]
        _fetch_row(folded, order[min(turn + 1, len(order) - 1)])
        for lane in range(0, wide, 24):
            _gather(folded, row, weights, lanes, lane, 24)
        for lane in range(wide, width, 8):
            _gather(folded, row, weights, lanes, lane, 8)

        cost, top = costs[row], -np.inf
        square = divergence = total = 0.0
        for lane in range(n_classes):
            dual = cost * ((lane == codes[row]) - chances[row, lane])
            product = lanes[lane] + private[row] * dual
            scores[lane] = product + bias[lane]
            top = max(top, scores[lane])
            square += dual * product
            divergence += chances[row, lane] * (logs[row, lane] - scores[lane])
        for lane in range(n_classes):
            total += _exp(scores[lane] - top)
        log_sum = top + math.log(total)
        gaps[row] = cost * (log_sum + divergence)
        objectives[row] = cost * (log_sum - scores[codes[row]]) + 0.5 * square
        if not gaps[row] > negligible:
            continue

        stiffness = cost * (norms[row] + coupling)
        for lane in range(n_classes):
            before[lane] = chances[row, lane]
            scores[lane] += stiffness * before[lane]
        _best_distribution(logs[row], chances[row], scores, stiffness, ceilings)
        for lane in range(n_classes):
            change = cost * (before[lane] - chances[row, lane])
            # A change that is subnormal in float32 would slow every multiplication by it.
            lanes[lane] = change if abs(change) > 1e-20 * cost else 0.0
            bias[lane] += coupling * change
        for lane in range(0, wide, 24):
            _scatter(folded, row, weights, lanes, lane, 24)
        for lane in range(wide, width, 8):
            _scatter(folded, row, weights, lanes, lane, 8)
