"""Epochs of stochastic gradient descent (Bottou, 2012), for groups of scores that share a pass."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastnlpml._arrays import (
    ENTRIES_PER_BLOCK,
    Matrix,
    Rows,
    aligned_zeros,
    frozen,
    offsets_from,
    values_of,
)
from fastnlpml._threads import map_blocks, map_ranges, ranges_by_size
from fastnlpml.linear._sgd import kernels
from fastnlpml.linear._sgd.kernels import SGDState, StepRule, Targets, decay_weights, number_columns
from fastnlpml.linear._solvers.kernels.lanes import LANES, LaneRows
from fastnlpml.linear._solvers.lanes import Folding, lane_groups, lane_rows, lanes_for

_WORK_PER_CALL = 1 << 23  # in entries, of which a row's own work counts as the next
_WORK_PER_ROW = 32
FEWEST_ENTRIES, FEWEST_ROWS = 1 << 20, 4096
ROWS_PER_RUN = 16


class Model(NamedTuple):
    weights: NDArray  # (n_features, width)
    bias: NDArray


class Checkpoint(NamedTuple):
    """All that one call hands to the next."""

    last: Model | None  # None is all zeros
    mean: Model | None = None  # of the iterates, once averaging has begun
    step: float = 1.0


class _Group:
    """Up to `LANES` scores, with weights of their own that one thread at a time writes."""

    def __init__(
        self,
        scores: slice,
        n_features: int,
        targets: Targets,
        rule: StepRule,
        start: Checkpoint,
        columns: NDArray | slice,
    ) -> None:
        self._n_features, self._width = n_features, scores.stop - scores.start
        self._lanes = lanes_for(self._width)
        self._targets = targets._replace(
            members=targets.members[scores.start // LANES, None],
            class_weights=np.ascontiguousarray(targets.class_weights[:, scores]),
        )
        size = -(-n_features * self._lanes // LANES) * LANES
        if start.last is not None and self._lanes == 1:  # in one pass, with none to clear them
            given = start.last.weights[columns, scores.start]
            weights = np.concatenate([given, np.zeros(size - n_features)])
        else:
            weights = aligned_zeros(size)
        self.state = SGDState(
            weights=weights,
            sums=aligned_zeros(size) if rule.average else np.empty(0),
            l1_applied=aligned_zeros(size) if rule.l1 else np.empty(0),
            bias=np.zeros(self._width),
            bias_sums=np.zeros(self._width),
            scalars=np.array([start.step, 1.0, 0.0, 0.0, 1.0]),
        )
        self.losses, self._norms = np.zeros(self._width), np.zeros((2, LANES))
        if start.last is not None:
            last = self.view(averaged=False)
            last.bias[:] = start.last.bias[scores]
            if self._lanes > 1:
                last.weights[:] = start.last.weights[columns, scores]
        if (count := _n_averaged(rule, start.step)) and (mean := start.mean or start.last):
            sums = self.view(averaged=True)
            sums.weights[:] = np.float64(count) * mean.weights[columns, scores]
            sums.bias[:] = count * mean.bias[scores]

    def view(self, averaged: bool) -> Model:
        """The last iterate, or the sum of the iterates, as of the last flush."""
        state = self.state
        flat, bias = (state.sums, state.bias_sums) if averaged else (state.weights, state.bias)
        table = flat[: self._n_features * self._lanes].reshape(-1, self._lanes)
        return Model(table[:, : self._width], bias)

    def learn(self, rows: LaneRows, order: NDArray, rule: StepRule, is_last: bool) -> None:
        while len(order):
            n_done = kernels.sweep(rows, order, self._targets, rule, self.state, self.losses)
            if len(order := order[n_done:]) or is_last:
                kernels.flush(self.state, self._norms)

    def penalties(self, rule: StepRule) -> NDArray:
        by_lane = rule.l1 * self._norms[0] + 0.5 * rule.l2 * self._norms[1]
        return by_lane.sum(keepdims=True) if self._lanes == 1 else by_lane[: self._width]


def _n_averaged(rule: StepRule, step: float) -> float:
    return max(step - rule.average, 0.0) if rule.average else 0.0


def _check_objectives(objectives: Any) -> None:
    if not np.isfinite(objectives).all():
        raise ValueError(
            "Floating-point under-/overflow occurred: the steps are too long for this data. "
            "Scale X and y, as with StandardScaler, or lower eta0. Huge values in "
            "sample_weight, coef_init or intercept_init do the same."
        )


class Descent:
    """A run in progress on a matrix, or on a sparse one's `rows`. `rule` may change between epochs.

    From zero weights, it holds only those of the columns that X uses. For a batch's one epoch, to
    number the columns would cost more than it saves.
    """

    def __init__(
        self,
        X: Matrix,
        rows: NDArray | None,
        targets: Targets,
        rule: StepRule,
        start: Checkpoint,
        is_batch: bool = False,
    ) -> None:
        self.rule, self._step = rule, start.step
        self._shape = n_features, width = X.shape[1], targets.class_weights.shape[1]
        self._dtype = np.float64 if rule.average else values_of(X).dtype
        self._columns: Any = slice(None)
        if is_batch or not isinstance(X, Rows):
            self._rows = lane_rows(X, np.float32)
        else:
            least = int(start.last is None)  # 0 keeps every column
            folding = Folding(X, slice(None) if rows is None else rows, least)
            self._rows, self._columns = LaneRows(*folding.rows[:4]), folding.kept
            n_features = len(folding.kept)
        if rows is not None:
            values, members, weights, sides = targets
            targets = Targets(
                values[rows[: len(values)]], members.take(rows, 1), weights[rows], sides
            )
        self._work = np.diff(self._rows.stops, prepend=0) + _WORK_PER_ROW
        self._is_small = self._work.sum() + n_features < ENTRIES_PER_BLOCK
        self._groups = self._map(
            lambda own: _Group(own, n_features, targets, rule, start, self._columns),
            lane_groups(width),
        )

    @property
    def decay(self) -> float:
        """What L2 has multiplied the weights by."""
        return float(self._groups[0].state.scalars[kernels.DECAY])

    def epoch(self, order: NDArray) -> NDArray:
        """Visit rows. Returns each score's mean loss, with its final penalty and then without."""
        cuts = [0, len(order)]
        if self._work.sum() > _WORK_PER_CALL:
            ends = offsets_from(self._work[order])
            cuts = [0, *(last for _, last in ranges_by_size(ends, _WORK_PER_CALL))]
        for group in self._groups:
            group.losses[:] = 0
        for first, last in pairwise(cuts):
            self._learn(order[first:last], last == len(order))
        self._step += len(order)
        with np.errstate(invalid="ignore", over="ignore"):
            losses = np.concatenate([group.losses for group in self._groups]) / len(order)
            objectives = losses + np.hstack([group.penalties(self.rule) for group in self._groups])
        _check_objectives(objectives)
        return np.array([objectives, losses])

    def checkpoint(self) -> Checkpoint:
        count = _n_averaged(self.rule, self._step)
        mean = self._model(True, count) if count else None
        return Checkpoint(self._model(False, 1.0), mean, self._step)

    def _learn(self, order: NDArray, is_last: bool) -> None:
        self._map(lambda group: group.learn(self._rows, order, self.rule, is_last), self._groups)

    def _model(self, averaged: bool, count: float) -> Model:
        tables, biases = zip(*(group.view(averaged) for group in self._groups), strict=True)
        bias = np.concatenate(biases) / count
        if isinstance(self._columns, slice):
            is_whole = len(bias) == 1 and not averaged
            return Model(tables[0] if is_whole else np.hstack(tables) / count, bias)
        weights = np.zeros(self._shape, self._dtype)

        def fill(first: int, last: int) -> None:
            held = np.hstack([table[first:last] for table in tables])
            weights[self._columns[first:last]] = held / count

        map_ranges(fill, len(self._columns), 1 + ENTRIES_PER_BLOCK // self._shape[1])
        return Model(weights, bias)

    def _map(self, task: Callable, items: list) -> list:
        return list(map(task, items)) if self._is_small else map_blocks(task, items)


def learn_batch(
    X: Matrix, order: NDArray, targets: Targets, rule: StepRule, start: Checkpoint
) -> tuple[float, Checkpoint]:
    """One epoch, and its objective. What ``start`` holds is left as it is.

    A small sparse batch steps on a copy of its own columns. L2 multiplies the others by one number.
    """
    width = targets.class_weights.shape[1]
    most = 0 if rule.l1 or rule.average else min(X.shape[1] * width, 2**32)
    if not (isinstance(X, Rows) and len(X.data) < most):
        descent = Descent(X, None, targets, rule, start, is_batch=True)
        return float(descent.epoch(order)[0].sum()), descent.checkpoint()
    table, bias = start.last or (np.zeros((X.n_columns, width), X.data.dtype), np.zeros(width))
    table, places = frozen(table, X.data.dtype), np.empty(X.n_columns, np.uint32)
    indices, columns = np.empty((2, len(X.indices)), np.uint32)
    columns = columns[: number_columns(X.indices, places, indices, columns)].astype(np.intp)
    before = table.take(columns, axis=0).astype(np.float64, copy=False)
    compact = X._replace(indices=frozen(indices), n_columns=len(columns))
    start = Checkpoint(Model(before, bias), None, start.step)
    descent = Descent(compact, None, targets, rule, start, is_batch=True)
    objective = descent.epoch(order)[0].sum()
    end: Any = descent.checkpoint()

    weights, decay = np.empty_like(table), descent.decay
    old, new, size = table.ravel(), weights.ravel(), 4 * ENTRIES_PER_BLOCK
    squares = map_ranges(lambda a, b: decay_weights(old[a:b], decay, new[a:b]), len(old), size)
    unused = decay**2 * max(sum(squares) - float(np.einsum("ij,ij", before, before)), 0)
    _check_objectives(objective := float(objective) + 0.5 * rule.l2 * unused)
    weights[columns] = end.last.weights
    return objective, end._replace(last=Model(weights, end.last.bias))


def suits_runs(X: Rows) -> bool:
    """Whether to lay the rows out once in random order, and then shuffle only short runs of them.

    That spares a large matrix a wait on memory for every row.
    """
    return len(X.data) >= FEWEST_ENTRIES and X.shape[0] >= FEWEST_ROWS


def shuffled_runs(n_rows: int, random: np.random.Generator) -> NDArray:
    """Each of range(n_rows) once, in runs that begin at other rows each time."""
    starts = np.arange(-random.integers(ROWS_PER_RUN), n_rows, ROWS_PER_RUN)
    order = (random.permutation(starts)[:, None] + np.arange(ROWS_PER_RUN)).ravel()
    return order[order.view(np.uint64) < n_rows]
