"""L-BFGS and, with an L1 penalty, OWL-QN (Andrew and Gao, 2007), for millions of weights.

The usual two loops pass over the history four times, one vector after another. Here they run on
the history's inner products, so an iteration is two threaded passes: one to update the products and
one to form the direction. The history is float32, since it only steers.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastnlpml._runtime import pool
from fastnlpml._runtime._kernels import lbfgs as kernels

WEIGHTS_PER_BLOCK = 1 << 16
_SUFFICIENT_DECREASE = 1e-4
_MAX_TRIALS = 40

# Takes x and an array to fill with the gradient, and returns the value. Both are flat float64.
Objective = Callable[[NDArray, NDArray], float]


class Iterate(NamedTuple):
    """A point on the way down. Its arrays are reused once the next one is asked for."""

    x: NDArray
    value: float  # with the L1 penalty
    slopes: NDArray  # the gradient; with L1, the subgradient nearest to zero


class Minimum(NamedTuple):
    x: NDArray
    value: float
    n_iter: int
    converged: bool


def minimize(
    objective: Objective,
    start: NDArray,
    *,
    l1: float | NDArray = 0.0,
    tol: float = 1e-5,
    period: int = 10,
    max_iter: int = 1000,
    memory: int = 6,
    advance: Callable[[int], None] = lambda steps: None,
) -> Minimum:
    """Minimise objective(x) + sum(l1 * |x|), where l1 is one number or one per weight.

    It has converged when the last `period` iterations gained at most `tol` of the value, or when no
    step gains anything. For another rule, loop over `iterates`.
    """
    values = []
    for n_iter, point in enumerate(iterates(objective, start, l1=l1, memory=memory)):
        advance(min(n_iter, 1))
        values.append(point.value)
        converged = n_iter >= period and values[-1 - period] - point.value <= tol * abs(point.value)
        if converged or n_iter == max_iter:
            return Minimum(point.x, point.value, n_iter, converged)
    return Minimum(point.x, point.value, n_iter, True)


def iterates(
    objective: Objective, start: NDArray, *, l1: float | NDArray = 0.0, memory: int = 6
) -> Iterator[Iterate]:
    """The start, and then ever lower points, until not even a short step downhill gains."""
    x = np.array(start, np.float64).ravel()
    strengths = np.broadcast_to(l1, np.shape(start)).astype(np.float64, order="C").ravel()
    gradient, trial, trial_gradient, direction = (np.zeros_like(x) for _ in range(4))
    own_slopes = np.empty_like(x) if strengths.any() else None
    value = objective(x, gradient) + float(np.einsum("i,i", strengths, np.abs(x)))
    if not np.isfinite(value):
        raise ValueError(f"The objective is {value} at the starting point. Start from another.")
    history = _History(len(x), memory)
    while True:
        slopes = gradient if own_slopes is None else own_slopes
        if own_slopes is not None:
            _by_blocks(kernels.steepest_slopes, x, gradient, strengths, slopes)
        yield Iterate(x, value, slopes)

        while True:
            history.steer(slopes, direction)
            found = _search(
                objective, Iterate(x, value, slopes), direction, strengths, trial, trial_gradient
            )
            if found is not None:
                break
            if not history.slots:
                return
            history.slots.clear()
        history.record(x, trial, gradient, trial_gradient, strengths)
        x, trial, gradient, trial_gradient, value = trial, x, trial_gradient, gradient, found


def _by_blocks(kernel: Callable[..., Any], *args: Any) -> list:
    """Call a kernel on each block of its array arguments."""

    def call(first: int, last: int) -> Any:
        return kernel(*(arg[first:last] if isinstance(arg, np.ndarray) else arg for arg in args))

    return pool.map_ranges(call, len(args[0]), WEIGHTS_PER_BLOCK)


def _search(
    objective: Objective,
    point: Iterate,
    direction: NDArray,
    l1: NDArray,
    trial: NDArray,
    gradient: NDArray,
) -> float | None:
    """Shorten the step until the value falls enough. Fills in the new point and its gradient."""
    size = 1.0
    for _ in range(_MAX_TRIALS):
        sums = _by_blocks(kernels.take_step, point.x, direction, point.slopes, l1, size, trial)
        predicted, penalty = np.reshape(sums, (-1, 2)).sum(axis=0)
        if not abs(predicted) > 1e-15 * abs(point.value):
            break
        if predicted > 0:  # Stopping weights at zero has turned a long step uphill.
            size *= 0.5
            continue
        value = float(objective(trial, gradient) + penalty)
        if value < point.value and value - point.value <= _SUFFICIENT_DECREASE * predicted:
            return value
        # The minimum of the parabola through both values, kept within reason.
        share = -0.5 * predicted / (value - point.value - predicted)
        size *= min(share, 0.5) if share > 0.1 else 0.1
    return None


class _History:
    """The last few steps s and changes of the gradient y, in rows 2 * slot and 2 * slot + 1."""

    def __init__(self, size: int, memory: int) -> None:
        self.slots: list[int] = []  # oldest first
        self._rows = np.zeros((2 * memory, size), np.float32)
        self._with_y = np.zeros((memory, 2 * memory))  # each y times the rows that are no newer

    def record(
        self, x: NDArray, new_x: NDArray, gradient: NDArray, new_gradient: NDArray, l1: NDArray
    ) -> None:
        unused = set(range(len(self._with_y))).difference(self.slots)
        self.slots.append(slot := min(unused) if unused else self.slots.pop(0))
        rows = self._rows[2 * slot : 2 * slot + 2]
        _by_blocks(kernels.record_step, x, new_x, gradient, new_gradient, l1, *rows)

    def steer(self, slopes: NDArray, direction: NDArray) -> None:
        """direction = -H slopes, or a unit step downhill while there is no history."""
        rows, slots, with_y = self._rows, self.slots, self._with_y
        if slots:
            vectors = (slopes, rows[2 * slots[-1] + 1])
            with_slopes, with_y[slots[-1]] = sum(
                self._map(lambda *block: kernels.history_products(rows, vectors, *block)),
                np.zeros((2, len(rows))),
            )
            if not 0 < with_y[slots[-1], 2 * slots[-1]] < np.inf:  # not convex along that step
                slots.clear()
        if not slots:
            norm = np.sqrt(np.einsum("i,i", slopes, slopes))
            np.multiply(slopes, -1 / norm if norm else 0.0, out=direction)
            return

        # The two loops in matrix form (Byrd, Nocedal and Schnabel, 1994), with R[i, j] = s_i . y_j
        # for i <= j:  H g = scale (g - Y a) + S b, R a = S'g, R'b = diag(R) a + scale Y'(Y a - g).
        s, y = 2 * np.array(slots), 2 * np.array(slots) + 1
        R, lower = np.triu(with_y[slots][:, s].T), np.tril(with_y[slots][:, y])
        yy = lower + np.tril(lower, -1).T
        scale = R[-1, -1] / yy[-1, -1]
        a = np.linalg.solve(R, with_slopes[s])
        b = np.linalg.solve(R.T, R.diagonal() * a + scale * (yy @ a - with_slopes[y]))
        shares = np.zeros(len(rows))
        shares[s], shares[y] = -b, scale * a
        self._map(
            lambda *block: kernels.combine_history(rows, shares, slopes, -scale, direction, *block)
        )

    def _map(self, task: Callable[[int, int], Any]) -> list:
        return pool.map_ranges(task, self._rows.shape[1], WEIGHTS_PER_BLOCK)
