"""Newton's method with a line search, for any penalty and any scaling of the features.

Each iteration minimises a quadratic model of the loss plus the penalty. How it does so is the
`find_step` that the caller picks.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastnlpml.linear._loss import LogLoss
from fastnlpml.linear._penalty import Penalty
from fastnlpml.linear._problem import Problem, Settings, Solution
from fastnlpml.linear._solvers.design import Design

_SUFFICIENT_DECREASE = 1e-2
_MAX_HALVINGS = 60
_ROUNDING = 1e-14
_SAFETY = 0.03  # a predicted decrease is no bound, so it must be this far inside the tolerance
_SEPARATED = 1e-8


class Quadratic(NamedTuple):
    """The objective around the current parameters."""

    design: Design
    loss: LogLoss
    penalty: Penalty
    parameters: NDArray
    probabilities: NDArray
    gradient: NDArray  # of the loss and the L2 penalty
    negligible: float  # a fall of the objective that is too small to work for


# From a model and the share of its gradient that may remain, to a step and whether it got there.
FindStep = Callable[[Quadratic, float], tuple[NDArray, bool]]


class _Point(NamedTuple):
    parameters: NDArray
    scores: NDArray
    probabilities: NDArray
    objective: float


def descend(
    problem: Problem, find_step: FindStep, starts: list[Solution], settings: Settings
) -> Solution:
    """Iterate from the best of the starts until the objective is within tolerance."""
    design = Design(problem.X, problem.fit_intercept)
    loss, penalty, tol = problem.loss, problem.penalty, max(settings.tol, _ROUNDING)
    candidates = map(design.parameters_of, [problem.constant_model(), *starts])
    points = [_point(problem, parameters, design.scores(parameters)) for parameters in candidates]
    # With no penalty, separable classes have no minimum: the loss only tends to zero.
    floor = 0.0 if any(penalty) else _SEPARATED * problem.constant_objective
    point = min(points, key=lambda candidate: candidate.objective)
    del points

    progress, n_flat = 1.0, 0  # the last predicted decrease, as a share of the yardstick
    for n_iter in range(1, settings.max_iter + 1):
        gradient = design.pull_back(loss.gradient(point.probabilities))
        gradient[:-1] += penalty.l2 * point.parameters[:-1]
        yardstick = problem.yardstick(point.objective)
        negligible = 0.1 * _SAFETY * tol * yardstick
        model = Quadratic(
            design, loss, penalty, point.parameters, point.probabilities, gradient, negligible
        )
        step, solved = find_step(model, float(np.clip(progress**0.25, 0.03, 0.3)))
        if loss.width > 1:
            # Adding the same to every class changes no probability, so the penalty alone decides.
            weights = point.parameters[:-1]
            step[:-1] = penalty.recentred(weights + step[:-1]) - weights
            step[-1] -= step[-1].mean()
        slope = _slope(model, step)
        progress = abs(slope) / yardstick
        following = _search(problem, point, step, design.scores(step), slope)
        settings.advance(1)
        if following is None:
            settled = abs(slope) <= max(tol, 1e-10) * point.objective
            return design.solution_of(point.parameters, n_iter, settled)
        point = following
        n_flat = n_flat + 1 if solved and progress <= tol else 0
        if (
            (n_flat >= 2 and progress <= _SAFETY * tol)
            or point.objective <= floor
            or (progress <= tol**0.5 and _gap(problem, design, point) <= tol * yardstick)
        ):
            return design.solution_of(point.parameters, n_iter, True)
    return design.solution_of(point.parameters, settings.max_iter, False)


def _point(problem: Problem, parameters: NDArray, scores: NDArray) -> _Point:
    value, probabilities = problem.loss.evaluate(scores)
    return _Point(parameters, scores, probabilities, value + problem.penalty.value(parameters[:-1]))


def _slope(model: Quadratic, step: NDArray) -> float:
    """The change in the objective over a whole step, were the smooth part linear."""
    slope = np.einsum("jk,jk", model.gradient, step)
    if model.penalty.l1:
        weights = model.parameters[:-1]
        slope += model.penalty.l1 * (np.abs(weights + step[:-1]) - np.abs(weights)).sum()
    return float(slope)


def _search(
    problem: Problem, point: _Point, step: NDArray, changes: NDArray, slope: float
) -> _Point | None:
    """Halve the step until the objective falls enough, or give None if rounding hides any fall."""
    for halvings in range(_MAX_HALVINGS):
        size = 0.5**halvings
        if not -size * slope > _ROUNDING * 1e-2 * point.objective:
            break
        trial = _point(problem, point.parameters + size * step, point.scores + size * changes)
        if trial.objective <= point.objective + _SUFFICIENT_DECREASE * size * slope:
            return trial
    return None


def _gap(problem: Problem, design: Design, point: _Point) -> float:
    """The objective less that of a feasible dual point: a bound on the distance to the minimum."""
    loss, penalty = problem.loss, problem.penalty
    if not any(penalty):
        return point.objective
    chances = loss.balanced(point.probabilities) if problem.fit_intercept else point.probabilities
    slopes = design.pull_back(loss.gradient(chances))[:-1]
    bound = loss.entropy(chances) - penalty.conjugate(slopes) if penalty.l2 else 0.0
    if penalty.l1:
        scale = penalty.free_scale(slopes)
        bound = max(bound, loss.entropy(scale * chances + (1 - scale) * loss.targets))
    return point.objective - bound
