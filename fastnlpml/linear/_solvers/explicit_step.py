"""Newton steps from the whole Hessian, for dense problems with few parameters."""

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from fastnlpml.linear._kernels.coordinates import sweep_matrix
from fastnlpml.linear._solvers.newton import Quadratic

_TINY = 1e-290
_MAX_ROUNDS = 200
_SWEEPS_PER_ROUND = 10
_SOLVES_PER_ROUND = 8


class Factor:
    """A positive semi-definite matrix, scaled to a unit diagonal and damped until it factors."""

    def __init__(self, matrix: NDArray) -> None:
        diagonal = matrix.diagonal()
        scales = np.where(diagonal > _TINY, 1 / np.sqrt(np.maximum(diagonal, _TINY)), 0)
        self._scales = scales[:, None]
        scaled = matrix * self._scales * scales
        for damping in np.logspace(-13, 5, 10):
            np.fill_diagonal(scaled, 1 + damping)
            try:
                self._lower = np.linalg.cholesky(scaled)
                break
            except np.linalg.LinAlgError:
                continue
        else:  # Rounding has swamped the matrix, so only its diagonal is of use.
            self._lower = np.eye(len(scaled))

    def solve(self, right: NDArray) -> NDArray:
        scaled = (right if right.ndim == 2 else right[:, None]) * self._scales
        solved = linalg.cho_solve((self._lower.T, False), scaled, check_finite=False)
        return (solved * self._scales).reshape(right.shape)


def hessian(model: Quadratic) -> NDArray:
    """The second derivatives of the loss and the L2 penalty, over the flattened parameters."""
    design, width = model.design, model.loss.width
    size = model.parameters.size
    # A row's Hessian is cost * (diag(p) - p p'). Its diagonal is formed apart, to avoid cancelling.
    if width == 1:
        matrix = np.empty((size, size))
    else:
        matrix = -design.gram(np.sqrt(model.loss.costs)[:, None] * model.probabilities)
    roots = np.sqrt(model.loss.curvatures(model.probabilities))
    for lane in range(width):
        matrix[lane::width, lane::width] = design.gram(roots[:, lane : lane + 1])
    penalised = np.arange(size - width)
    matrix[penalised, penalised] += model.penalty.l2
    return matrix


def explicit_step(model: Quadratic, accuracy: float) -> tuple[NDArray, bool]:
    """The minimum of the model. With L1, coordinate descent finds signs and a solve the rest."""
    matrix = hessian(model)
    if not model.penalty.l1:
        return -Factor(matrix).solve(model.gradient.ravel()).reshape(model.gradient.shape), True

    values, slopes = model.parameters.flatten(), model.gradient.flatten()
    thresholds = np.full(len(values), model.penalty.l1)
    thresholds[-model.loss.width :] = 0
    total, solved = 0.0, False
    for _ in range(_MAX_ROUNDS):
        gain = sweep_matrix(matrix, thresholds, values, slopes, _SWEEPS_PER_ROUND)
        gain += _solve_on_support(matrix, thresholds, values, slopes)
        total += gain
        if solved := gain <= max(0.1 * accuracy**2 * total, model.negligible):
            break
    return values.reshape(model.parameters.shape) - model.parameters, solved


def _solve_on_support(
    matrix: NDArray, thresholds: NDArray, values: NDArray, slopes: NDArray
) -> float:
    """Move towards the minimum for the present signs, and again whenever a value stops at zero."""
    gain = 0.0
    for _ in range(_SOLVES_PER_ROUND):
        if not len(support := np.flatnonzero((values != 0) | (thresholds == 0))):
            break
        block, present = matrix[np.ix_(support, support)], values[support]
        pull = slopes[support] + thresholds[support] * np.sign(present)
        whole = -Factor(block).solve(pull)
        crossing = (present * (present + whole) < 0) & (thresholds[support] > 0)
        reach = np.divide(-present, whole, out=np.full(len(whole), np.inf), where=crossing)
        # Going as far as the first zero is sure to gain. Going past several may gain more.
        sizes = np.geomspace(np.clip(reach.min(), _TINY, 1), 1, 8)[:, None]
        steps = np.where(sizes >= reach, -present, sizes * whole)
        falls = -(steps * (pull + 0.5 * steps @ block)).sum(axis=1)
        best = np.argmax(falls)
        if not falls[best] > 0:
            break
        gain += falls[best]
        values[support] += steps[best]
        slopes += steps[best] @ matrix[support]
        if not crossing.any():
            break
    return gain
