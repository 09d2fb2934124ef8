"""What a solver is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastnlpml._runtime.sparse import Matrix
from fastnlpml.linear._loss import LogLoss
from fastnlpml.linear._penalty import Penalty


class Solution(NamedTuple):
    weights: NDArray  # (n_features, width), C-contiguous
    bias: NDArray  # (width,)
    n_iter: int = 0
    converged: bool = False


class Settings(NamedTuple):
    tol: float  # how far above its minimum the objective may stay, as a share of itself
    max_iter: int
    seed: np.uint64
    advance: Callable[[int], None]  # called with 1 after each iteration


@dataclass(frozen=True)
class Problem:
    """Minimise loss(X @ weights + bias) + penalty(weights)."""

    X: Matrix
    loss: LogLoss
    penalty: Penalty
    fit_intercept: bool

    def constant_bias(self) -> NDArray:
        """The best bias for weights of zero."""
        return self.loss.best_constant() if self.fit_intercept else np.zeros(self.loss.width)

    def constant_model(self) -> Solution:
        return Solution(np.zeros((self.X.shape[1], self.loss.width)), self.constant_bias())
