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

    def recentred(self, weights: NDArray) -> NDArray:
        """The weights, less the constant in each row that makes the penalty least."""
        if not self.l1:
            return weights - np.einsum("jk->j", weights)[:, None] / weights.shape[1]
        # The best constant is the median of the weights and of the K + 1 points at which the
        # derivative would vanish, were 0, 1, ..., K of the weights below it.
        out, width = weights.copy(), weights.shape[1]
        used = np.unique(np.flatnonzero(weights.ravel() != 0) // width, return_counts=True)[0]
        rows, balance = weights[used], np.arange(width, -width - 1, -2) / width
        if self.l2:
            roots = rows.mean(axis=1, keepdims=True) + balance * self.l1 / self.l2
        else:
            roots = np.tile(np.where(balance, np.copysign(np.inf, balance), 0), (len(rows), 1))
        out[used] -= np.sort(np.hstack([rows, roots]), axis=1)[:, width, None]
        return out

    def free_scale(self, slopes: NDArray) -> float:
        """The largest factor, up to 1, on the slopes at which the conjugate is zero."""
        steepest = float(np.abs(slopes).max())
        return 1.0 if steepest <= self.l1 else self.l1 / steepest
