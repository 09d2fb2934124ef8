"""Hinge losses: functions of the scores alone, like those of `_loss.py`."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Hinges(NamedTuple):
    """Independent losses, one per label: the sum over rows of cost * max(1 - y * score, 0).

    y is 1 where the label is present and -1 elsewhere. With `squared`, the maximum is squared.
    """

    present: NDArray  # bool (n_rows, n_labels)
    row_costs: NDArray  # C times each row's weight
    side_costs: NDArray  # (2, n_labels): a factor for the rows without each label, and with it
    squared: bool

    def signed_costs(self, labels: slice) -> NDArray:
        """y * cost, with a column for each of these labels."""
        without, with_it = self.side_costs[:, labels]
        return np.where(self.present[:, labels], with_it, -without) * self.row_costs[:, None]


class RivalHinge(NamedTuple):
    """Crammer and Singer's loss: cost * max(1 - the right class's lead on its best rival, 0)."""

    codes: NDArray  # int64
    costs: NDArray
    n_classes: int


@dataclass(frozen=True)
class SquaredHinge:
    """One label's squared hinge, with the methods that Newton's method asks of `LogLoss`.

    The shortfalls max(1 - y * score, 0) take the place of probabilities. All is (n_rows, 1).
    """

    signed_costs: NDArray
    width = 1

    @cached_property
    def costs(self) -> NDArray:
        return np.abs(self.signed_costs)

    @cached_property
    def targets(self) -> NDArray:
        """The shortfalls of a perfect model."""
        return np.zeros_like(self.signed_costs)

    def evaluate(self, scores: NDArray) -> tuple[float, NDArray]:
        """The loss and the shortfalls."""
        shortfalls = np.maximum(1 - np.sign(self.signed_costs) * scores, 0)
        return float(np.einsum("ik,ik,ik", self.costs, shortfalls, shortfalls)), shortfalls

    def of_constant(self, bias: NDArray) -> float:
        """The loss where every row has this score."""
        return self.evaluate(bias)[0]

    def gradient(self, shortfalls: NDArray) -> NDArray:
        return -2 * self.signed_costs * shortfalls

    def curvatures(self, shortfalls: NDArray) -> NDArray:
        return 2 * self.costs * (shortfalls > 0)

    def curve(self, shortfalls: NDArray, changes: NDArray) -> NDArray:
        """Multiply changes of the scores by the Hessian, in place."""
        changes *= self.curvatures(shortfalls)
        return changes

    def entropy(self, shortfalls: NDArray) -> float:
        """The loss's part in the dual objective: minus its conjugate at `gradient`."""
        return float(np.einsum("ik,ik,ik", self.costs, shortfalls, 2 - shortfalls))
