"""Minimising a CRF's penalised objective."""

from collections.abc import Callable

import numpy as np

from fastnlpml._runtime import lbfgs
from fastnlpml._runtime.pool import map_ranges
from fastnlpml.sequence._crf_objective import CRFObjective
from fastnlpml.sequence._kernels.crf_weights import finish_gradient

CURVATURE_PER_COUNT = 0.01
POWER = 0.5


def train(
    objective: CRFObjective,
    c1: float,
    c2: float,
    tol: float,
    max_iter: int,
    advance: Callable[[int], None],
) -> lbfgs.Minimum:
    """L-BFGS, or OWL-QN if c1 > 0.

    It runs on x = weights / scales. A frequent pair curves the objective far more than a rare one,
    and the scales even that out, which saves iterations and leaves the minimum where it was.
    """
    scales = (max(2 * c2, 0.1) + CURVATURE_PER_COUNT * objective.squared_values) ** -POWER
    weights = np.empty(len(scales), np.float32)

    def evaluate(x: np.ndarray, gradient: np.ndarray) -> float:
        def scale(first: int, last: int) -> None:
            own = slice(first, last)
            np.multiply(x[own], scales[own], out=weights[own], casting="same_kind")

        def finish(first: int, last: int) -> float:
            return finish_gradient(x[first:last], scales[first:last], c2, gradient[first:last])

        map_ranges(scale, len(x), lbfgs.WEIGHTS_PER_BLOCK)
        loss = objective(weights, gradient)
        return loss + sum(map_ranges(finish, len(x), lbfgs.WEIGHTS_PER_BLOCK))

    start = np.zeros(len(scales))
    found = lbfgs.minimize(
        evaluate, start, l1=c1 * scales, tol=tol, max_iter=max_iter, advance=advance
    )
    return found._replace(x=found.x * scales)
