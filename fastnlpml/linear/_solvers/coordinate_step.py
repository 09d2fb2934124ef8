"""Newton steps by coordinate descent on a working set, for many parameters and an L1 penalty."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastnlpml.linear._kernels.coordinates import sweep_columns
from fastnlpml.linear._solvers.newton import Quadratic
import os

_MIN_SWEEPS = 10
_MAX_SWEEPS = 300
_LONGEST_MOVE = float(os.environ.get("LM", 4))
_MIN_NEWCOMERS = 1000


class Active(NamedTuple):
    """The weights that may move. `sweep_columns` explains this and `Scores`."""

    columns: NDArray
    lanes: NDArray
    starts: NDArray
    slopes: NDArray
    curvatures: NDArray
    ridges: NDArray
    steps: NDArray


class Scores(NamedTuple):
    probabilities: NDArray
    masses: NDArray
    pulls: NDArray
    means: NDArray


def coordinate_step(model: Quadratic, accuracy: float) -> tuple[NDArray, bool]:
    """Sweep over the working set until the model has all but stopped falling."""
    design, loss, penalty = model.design, model.loss, model.penalty
    row_curvatures = loss.curvatures(model.probabilities)
    curvatures = design.pull_back(row_curvatures, squared=True)
    chosen, complete = _working_set(model, curvatures)
    active = _activate(model, chosen, curvatures)
    probabilities = np.ascontiguousarray(model.probabilities.T)
    masses = probabilities * loss.costs if loss.width > 1 else row_curvatures.reshape(1, -1)
    scores = Scores(probabilities, masses, np.zeros_like(masses), np.zeros(design.n_rows))
    columns, step = design.columns, np.zeros_like(model.parameters)
    arrays = (columns.indptr, columns.indices, columns.data, active, scores)

    rng = np.random.default_rng(0)
    total, solved = 0.0, False
    for n_sweeps in range(1, _MAX_SWEEPS + 1):
        gain = sweep_columns(*arrays, rng.permutation(len(chosen)), penalty.l1)
        if design.fit_intercept:
            gain += _move_bias(step[-1], model.gradient[-1], curvatures[-1], scores)
        total += gain
        enough = max(0.3 * accuracy * total, model.negligible * (n_sweeps >= _MIN_SWEEPS))
        if solved := n_sweeps * gain <= enough:
            break
    if os.environ.get("V"):
        print("cd", n_sweeps, len(chosen), total)
    step.ravel()[chosen] = active.steps
    return step, solved and complete


def _activate(model: Quadratic, chosen: NDArray, curvatures: NDArray) -> Active:
    columns, lanes = np.divmod(chosen, model.loss.width)
    starts, slopes = model.parameters.ravel()[chosen], model.gradient.ravel()[chosen]
    l1, l2 = model.penalty
    # A confidently wrong row has a slope and no curvature, which asks for an endless step. This
    # damping limits how far a step moves the scores, and vanishes at the optimum.
    excess = np.abs(np.where(starts == 0, np.abs(slopes) - l1, slopes + l1 * np.sign(starts)))
    ridges = l2 + excess * model.design.typical_values[columns] / _LONGEST_MOVE
    own = curvatures.ravel()[chosen]
    return Active(columns, lanes, starts, slopes, own, ridges, np.zeros(len(chosen)))


def _working_set(model: Quadratic, curvatures: NDArray) -> tuple[NDArray, bool]:
    """The non-zero weights and the zeros that gain most by moving, and whether that is all such."""
    weights, slopes, l1 = (
        model.parameters[:-1].ravel(),
        model.gradient[:-1].ravel(),
        model.penalty.l1,
    )
    support = np.flatnonzero(weights)
    newcomers = np.flatnonzero((np.abs(slopes) > l1) & (weights == 0))
    room = max(_MIN_NEWCOMERS, len(support))
    if not (complete := len(newcomers) <= room):
        scales = np.sqrt(curvatures.ravel()[newcomers] + model.penalty.l2 + 1e-300)
        promise = (np.abs(slopes[newcomers]) - l1) / scales
        newcomers = newcomers[np.argpartition(-promise, room)[:room]]
    return np.sort(np.concatenate([support, newcomers])), complete


def _move_bias(steps: NDArray, slopes: NDArray, curvatures: NDArray, scores: Scores) -> float:
    """Minimise over each class's bias in turn. Returns the gain."""
    probabilities, masses, pulls, means = scores
    gain = 0.0
    for lane in np.flatnonzero(curvatures > 0):
        slope = slopes[lane] + pulls[lane].sum() - np.einsum("i,i", masses[lane], means)
        change = -slope / curvatures[lane]
        steps[lane] += change
        pulls[lane] += change * masses[lane]
        if len(masses) > 1:
            means += change * probabilities[lane]
        gain -= 0.5 * slope * change
    return gain
