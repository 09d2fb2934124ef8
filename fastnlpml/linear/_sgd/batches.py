"""Batches of sparse rows whose cost follows their entries, and not the number of features.

L2 multiplies the weights of all columns that a batch lacks by one number. That is kept as a scale
from one batch to the next, and applied when somebody reads the weights.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastnlpml._arrays import ENTRIES_PER_BLOCK, Rows, frozen
from fastnlpml._threads import map_ranges
from fastnlpml.linear._sgd.kernels import (
    SMALLEST_SCALE,
    StepRule,
    Targets,
    decay_weights,
    number_columns,
)
from fastnlpml.linear._sgd.training import Checkpoint, Descent, Model, check_objectives


class ScaledWeights(NamedTuple):
    """The weights are scale * table, once table[columns] = values.

    That is left to the next reader, and can be done twice. So a batch that fails or is interrupted
    changes nothing that the one before gave.
    """

    table: NDArray  # (n_features, width)
    scale: float
    columns: NDArray
    values: NDArray
    squares: float  # the sum of squares of the weights
    places: NDArray  # space for `number_columns`

    def current_table(self) -> NDArray:
        self.table[self.columns] = self.values
        return self.table

    def weights(self) -> NDArray:
        """These may be the table itself, so no batch may follow from this object."""
        table = self.current_table()
        return table if self.scale == 1 else _scaled(table, self.scale)[0]


def _scaled(table: NDArray, scale: float) -> tuple[NDArray, float]:
    """scale * table, and the table's sum of squares."""
    old, new = table.ravel(), np.empty(table.size, table.dtype)
    sums = map_ranges(
        lambda a, b: decay_weights(old[a:b], scale, new[a:b]), len(old), 4 * ENTRIES_PER_BLOCK
    )
    return new.reshape(table.shape), sum(sums)


def _squares(weights: NDArray) -> float:
    return float(np.einsum("ij,ij", weights, weights))


def learn_batch(
    X: Rows,
    order: NDArray,
    targets: Targets,
    rule: StepRule,
    start: Checkpoint,
    held: ScaledWeights | None,
) -> tuple[float, ScaledWeights, NDArray]:
    """One epoch with neither L1 nor averaging. Gives its objective, the weights and the bias.

    If there are `held` weights, `start` has their table. Any other is left as it is.
    """
    width, dtype = targets.class_weights.shape[1], X.data.dtype
    table, bias = start.last or (np.zeros((X.n_columns, width), dtype), np.zeros(width))
    is_users = held is None and start.last is not None
    table = held.current_table() if held else frozen(table, dtype) if is_users else table
    scale, places = (held.scale, held.places) if held else (1.0, np.empty(len(table), np.uint32))
    indices, columns = np.empty((2, len(X.indices)), np.uint32)
    columns = columns[: number_columns(X.indices, places, indices, columns)].astype(np.intp)
    before = np.multiply(table.take(columns, axis=0), scale, dtype=np.float64)
    X = X._replace(indices=frozen(indices), n_columns=len(columns))
    compact = Checkpoint(Model(before, bias), None, start.step)
    descent = Descent(X, None, targets, rule, compact, is_batch=True)
    objective, (after, bias) = descent.epoch(order)[0].sum(), descent.last()
    scale, squares = scale * descent.decay, held.squares if held else 0.0
    if is_users or scale < SMALLEST_SCALE:
        table, total = _scaled(table, scale)
        scale, squares = 1.0, total if is_users else squares
    unused = descent.decay**2 * max(squares - _squares(before), 0)
    check_objectives(objective := float(objective) + 0.5 * rule.l2 * unused)
    values = np.divide(after, scale, out=np.empty(after.shape, table.dtype))
    held = ScaledWeights(table, scale, columns, values, unused + _squares(after), places)
    return objective, held, bias
