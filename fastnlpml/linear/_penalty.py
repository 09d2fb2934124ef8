"""Penalties: functions of the weights alone."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Penalty(NamedTuple):
    """l1 * |W|_1 + l2 / 2 * |W|^2. Either strength, or both, may be zero."""

    l1: float
    l2: float

    def value(self, weights: NDArray) -> float:
        flat = weights.ravel()
        total = 0.5 * self.l2 * np.einsum("i,i", flat, flat)
        return float(total + self.l1 * np.abs(flat).sum() if self.l1 else total)

    def conjugate(self, slopes: NDArray) -> float:
        """The largest value of slopes . W - penalty(W). It needs l2 above zero."""
        excess = (np.maximum(np.abs(slopes) - self.l1, 0) if self.l1 else slopes).ravel()
        return float(np.einsum("i,i", excess, excess)) / (2 * self.l2)

    def free_scale(self, slopes: NDArray) -> float:
        """The largest factor, up to 1, on the slopes at which the conjugate is zero."""
        steepest = float(np.abs(slopes).max())
        return 1.0 if steepest <= self.l1 else self.l1 / steepest
