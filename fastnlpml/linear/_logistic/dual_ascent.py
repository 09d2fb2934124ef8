"""Dual coordinate ascent for the log loss (Yu, Huang and Lin, 2011).

A free intercept constrains the duals to sum to zero. The method of multipliers enforces that: in
a sweep the bias moves like any weight, and between sweeps it moves on by rho * sum of duals.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from fastnlpml._arrays import Rows, aligned_zeros, product, transposed_product
from fastnlpml._threads import check_interrupt, map_blocks, map_ranges, thread_count, usable_cores
from fastnlpml.linear._logistic.kernels.dual_ascent import (
    N_GROUPS,
    DualProblem,
    DualState,
    MiniBatch,
    group_entries,
    sweep_binary,
    sweep_softmax,
)
from fastnlpml.linear._solvers.dual_ascent import TIGHTEST_TOL, DualAscent, patience_for
from fastnlpml.linear._solvers.lanes import Folding
from fastnlpml.linear._solvers.problem import Problem, Settings, Solution

_MAX_CURVATURE = 1e12
LOG_OF_ZERO = -60.0
_ROWS_PER_BLOCK, _ROWS_PER_SORT = 1024, 1 << 14
_SCORES_PER_BLOCK = 1 << 16
_PRODUCTS_PER_CALL = 1 << 28  # a fraction of a second, so that Ctrl-C is seen
_FEWEST_PRODUCTS, _FEWEST_ROWS = 1 << 24, 8192  # below either, threads do not repay mini-batches
_SMALLEST_BATCH, _LARGEST_BATCH = 32, 1024
_ROWS_PER_THREAD = 8  # of a batch, at least
_SAMPLE = 512  # rows
_POWER_STEPS = 3


def ascend(
    problem: Problem, folding: Folding, start: Solution | None, settings: Settings
) -> Solution | None:
    """The model where dual ascent ends or gives up, or None for values beyond float32."""
    weights = problem.loss.sample_weight / problem.penalty.l2
    mean_norm = np.average(folding.rows.norms, weights=weights)
    curvature = (weights * folding.rows.norms).max()
    if not (1e-20 < mean_norm < 1e20 and 1 / _MAX_CURVATURE < curvature < _MAX_CURVATURE):
        return None
    kind = _LogLossAscent if problem.loss.width == 1 else _SoftmaxAscent
    ascent = kind(problem, folding, start, max(settings.tol, TIGHTEST_TOL), mean_norm)
    patience = patience_for(problem.X, settings)
    n_iter, solved = ascent.run(np.flatnonzero(weights > 0), settings, patience)
    if not math.isfinite(ascent.gap()):
        return None
    weights = folding.unfold(ascent.state.weights, ascent.duals())
    return Solution(weights, ascent.state.bias, n_iter, solved and settings.tol >= TIGHTEST_TOL)


def bias_square(mean_norm: float, class_totals: NDArray, c: float) -> float:
    """rho: large enough to move the bias of the rarest class, and small beside a row's own norm."""
    return float(0.03 * mean_norm + min(20 / class_totals[class_totals > 0].min(), 0.3 / c))


class _LogLossAscent(DualAscent):
    """The duals of any number of classes, and the sweeps of two."""

    def __init__(
        self, problem: Problem, folding: Folding, start: Solution | None, tol: float, norm: float
    ) -> None:
        self._problem, self._tol, self._mean_norm = problem, tol, norm
        self._loss = loss = problem.loss
        c, class_totals = (w / problem.penalty.l2 for w in (loss.sample_weight, loss.class_totals))
        self._class_totals, n_rows = class_totals[-loss.width :], len(c)
        rho = bias_square(norm, class_totals, c.mean()) if problem.fit_intercept else 0.0
        self._dual = DualProblem(folding.rows, loss.codes, c, rho)

        if start is None:  # duals of zero
            log_q, q = np.empty((2, n_rows, loss.width))
            self._on_blocks(lambda rows: self._start_at_targets(rows, log_q[rows], q[rows]))
            initial, bias = None, problem.constant_bias()
        else:
            log_q = product(problem.X, start.weights, start.bias)
            q, bias = loss.evaluate(log_q)[1], start.bias.astype(np.float64)
            if loss.width > 1:
                log_q = np.log(np.maximum(q, 1e-300))
            initial = transposed_product(problem.X, c[:, None] * (loss.targets - q))
        weights, self.gaps = folding.new_weights(loss.width, initial), np.zeros(n_rows)
        self.state = DualState(weights, bias, log_q, q, self.gaps, np.zeros(n_rows))
        self._dual_sums, self._bias_curvature = np.zeros(loss.width), np.ones(loss.width)
        products_per_row = (len(folding.rows.data) // n_rows + 16) * max(8, weights.shape[1])
        self._rows_per_call = 1 + _PRODUCTS_PER_CALL // products_per_row
        self._n_visited = 0 if start is None else n_rows

    def _call_kernel(self, rows: NDArray, min_gap: float) -> None:
        sweep_binary(self._dual, self.state, rows, min_gap)

    def _on_blocks(self, task: Callable[[slice], Any]) -> list:
        size = 1 + _SCORES_PER_BLOCK // self._loss.width
        return map_ranges(lambda first, last: task(slice(first, last)), len(self._loss.codes), size)

    def _start_at_targets(self, rows: slice, log_q: NDArray, q: NDArray) -> None:
        q[:] = self._loss.targets_of(rows)
        log_q[:] = LOG_OF_ZERO * (1 - q * (2 if self._loss.width == 1 else 1))

    def duals(self) -> NDArray:
        duals = np.empty_like(self.state.q)
        self._on_blocks(lambda rows: np.copyto(duals[rows], self._duals_of(rows)))
        return duals

    def _duals_of(self, rows: slice | NDArray) -> NDArray:
        c = self._dual.sample_weight[rows, None]
        return c * (self._loss.targets_of(rows) - self.state.q[rows])

    def sweep(self, order: NDArray) -> float:
        self.state.bias[:] += self._dual.rho * self._dual_sums
        self.revisit(order[None])
        if self._dual.rho:
            masses, curvature = np.sum(self._on_blocks(self._moments), axis=0)
            self._dual_sums, self._bias_curvature = self._class_totals - masses, curvature + 1e-300
        self._allowed = self._allowed_gap()
        self.min_gap = 0.3 * self._allowed / len(order)
        return self.gap() / self._allowed

    def _moments(self, rows: slice) -> NDArray:
        c, q = self._dual.sample_weight[rows], self.state.q[rows]
        return np.stack([np.einsum("i,ik->k", c, q), np.einsum("i,ik,ik->k", c, q, 1 - q)])

    def revisit(self, rounds: NDArray) -> None:
        self._visit(rounds.ravel(), self.min_gap)

    def _visit(self, order: NDArray, min_gap: float) -> None:
        for first in range(0, len(order), self._rows_per_call):
            check_interrupt()
            self._call_kernel(order[first : first + self._rows_per_call], float(min_gap))

    def excess_after_revisits(self, excess: float) -> float:
        return self.gap() / self._allowed

    def is_solved(self, rows: NDArray) -> bool:
        map_ranges(lambda a, b: self._visit(rows[a:b], math.inf), len(rows), _ROWS_PER_BLOCK)
        return bool(self.gap() <= self._allowed_gap())

    def _allowed_gap(self) -> float:
        return self._tol * self._problem.tolerance_scale(self.state.objectives.sum())

    def gap(self) -> float:
        """The rows' gaps, plus the cost, to second order, of making the duals sum to zero."""
        gap = max(float(self.gaps.sum()), 0.0)
        if not self._dual.rho:
            return gap
        squares = 0.5 * self._dual_sums**2
        in_scores = (squares / self._bias_curvature).sum()
        return (math.sqrt(gap) + math.sqrt(in_scores)) ** 2 + squares.sum() * self._mean_norm


class _SoftmaxAscent(_LogLossAscent):
    """On a large matrix, threads share mini-batches (Takáč, Bijral, Richtárik and Srebro, 2013).

    The rows of a batch all step from the same weights. Rows with columns in common then correct the
    same error several times over, so a batch holds only as many rows as together correct it once.
    That number comes from the data and the state of the fit, never from the number of threads.
    Up to `N_GROUPS` threads take part, and always a power of two.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        rows, (n_rows, width) = self._dual.rows, self.state.q.shape
        self._is_large = n_rows >= _FEWEST_ROWS and len(rows.data) * width >= _FEWEST_PRODUCTS
        self._overlap, self._size_factor, self._gap_history = 1.0, 1.0, list[float]()
        self._whole = np.column_stack([rows.starts[:-1], rows.stops])
        if self._is_large:
            self._cuts = np.empty((n_rows, N_GROUPS + 1), np.int64)
            tasks = [partial(_overlap, cast(Rows, self._problem.X), rows.norms)] + [
                partial(group_entries, rows, self._cuts, at, min(at + _ROWS_PER_BLOCK, n_rows))
                for at in range(0, n_rows, _ROWS_PER_BLOCK)
            ]
            self._overlap = map_blocks(operator.call, tasks)[0]

    def sweep(self, order: NDArray) -> float:
        excess, history = super().sweep(order), self._gap_history
        history.append(self.gaps.sum())
        # Shrink the batches after a sweep that did little, as when many rows are the same. The
        # first sweep saw rows that had no duals yet, so its gap says nothing.
        if len(history) > 2 and history[-1] > 0.7 * history[-2]:
            self._size_factor /= 4
        return excess

    def revisit(self, rounds: NDArray) -> None:
        if not self._is_large or rounds.shape[1] < 2 * _SAMPLE:
            super().revisit(rounds)
            return
        for order in rounds:
            done = 0
            while done < len(order):
                check_interrupt()
                # Rows that are new to the fit have no duals yet, so the last rows stand in for
                # them. The first of all change the weights most, so the size is revised often.
                is_new = self._n_visited < len(order)
                sample = (order[:done][::-1] if is_new else order[done:])[:_SAMPLE]
                rows = order[done:][: min(max(self._n_visited, _SAMPLE), self._rows_per_call)]
                size = min(self._batch_size(sample), len(order) // 32)
                # Each thread then meets much the same rows in every sweep, and has their duals.
                batches = rows[: len(rows) // size * size].reshape(-1, size)
                map_blocks(
                    np.ndarray.sort, np.array_split(batches, 1 + len(rows) // _ROWS_PER_SORT)
                )
                self._call_kernel(rows, float(self.min_gap), size)
                done, self._n_visited = done + len(rows), self._n_visited + len(rows)

    def _batch_size(self, sample: NDArray) -> int:
        if not len(sample):
            return 1
        # The size of a dual is at least the curvature of its row's loss, and unlike that curvature
        # it grows if the steps overshoot.
        duals, rho = np.abs(self._duals_of(sample)), self._dual.rho
        norms = self._dual.rows.norms[sample, None]
        corrected = (self._overlap * norms + rho) * duals / (1 + (norms + rho) * duals)
        size = self._size_factor / max(corrected.mean(axis=0).max(), 1 / _LARGEST_BATCH)
        return int(size) if size >= _SMALLEST_BATCH else 1

    def _call_kernel(self, rows: NDArray, min_gap: float, size: int = 1) -> None:
        cuts = self._cuts if size > 1 else self._whole
        sweep_batches(self._dual, self.state, rows, min_gap, cuts, size)


def sweep_batches(
    problem: DualProblem, state: DualState, rows: NDArray, min_gap: float, cuts: NDArray, size: int
) -> None:
    # Threads spin at the barriers, so more of them than cores would only be in the way.
    most = min(thread_count(), usable_cores(), cuts.shape[1] - 1, -(-size // _ROWS_PER_THREAD))
    n_parts, width = 1 << most.bit_length() - 1, state.weights.shape[1]
    batch = MiniBatch(
        cuts,
        products=aligned_zeros((n_parts, size, width), np.float32),
        steps=aligned_zeros((size, width), np.float32),
        moved=np.zeros(size, bool),
        counters=aligned_zeros((n_parts + 1, 16), np.int64),
    )
    map_blocks(partial(sweep_softmax, problem, state, rows, min_gap, batch), range(n_parts))


def _overlap(rows: Rows, norms: NDArray) -> float:
    """The largest share of a row's squared length that lies, on average, along one direction."""
    sample = np.linspace(0, len(norms) - 1, _SAMPLE).astype(np.int64)
    X = abs(rows.take(sample).to_scipy()) * (1 / (np.sqrt(norms[sample, None]) + 1e-300))
    lengths = np.ones(_SAMPLE)
    for _ in range(_POWER_STEPS):
        lengths = X @ (X.T @ (lengths / (np.linalg.norm(lengths) + 1e-300)))
    return float(np.linalg.norm(lengths)) / _SAMPLE
