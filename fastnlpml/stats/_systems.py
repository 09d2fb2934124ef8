"""The statistics of several systems' outputs: each by itself, and in a form that can be swapped."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from fastnlpml.metrics._bleu import Bleu
from fastnlpml.metrics._chrf import Chrf
from fastnlpml.metrics._items import as_items, count_items
from fastnlpml.metrics._metric import Metric, Statistics, is_additive, item_statistics
from fastnlpml.metrics._numbers import read_numbers
from fastnlpml.metrics._probabilities import RocAuc
from fastnlpml.metrics._regression import Pearson, Spearman


def score_each(metric: Metric, gold: Any, systems: Any) -> tuple[list, list[Statistics]]:
    """Each system's checked items, and their statistics."""
    if not isinstance(systems, Mapping):
        raise TypeError(
            "systems must map each name to its predictions, as in "
            f'{{"old": ..., "new": ...}}; got a {type(systems).__name__}.'
        )
    if len(systems) < 2:
        raise ValueError(
            f"A comparison needs two or more systems; got {list(systems)}. "
            "For one, use stats.confidence_interval."
        )
    outputs = {name: _for_system(name, as_items, systems[name], "predicted") for name in systems}
    columns = list(outputs.values())
    if type(metric) in (Bleu, Chrf) and set(map(count_items, columns)) == {count_items(gold)}:
        # One call counts the references once. If it fails, the calls below say for which system.
        with suppress(TypeError, ValueError):
            return columns, _score_together(metric, gold, columns)
    return columns, [
        _for_system(name, item_statistics, metric, gold, output) for name, output in outputs.items()
    ]


def _for_system(name: Any, function: Any, *args: Any) -> Any:
    try:
        return function(*args)
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"Scoring the system {name!r}: {error}") from error


def swappable(
    metric: Metric, gold: Any, outputs: list, statistics: list[Statistics]
) -> list[Statistics]:
    """Statistics that mean the same in every system.

    Ranks, and columns for each class, are relative to what one call of ``statistics`` saw. So all
    systems are scored again in one call, unless a row is known to depend on its item alone: in a
    mean, or in the dense counts of a built-in metric.
    """
    built_in = type(metric).__module__.startswith("fastnlpml.")
    if is_additive(metric) and all(
        not sparse.issparse(rows) and (built_in or rows.shape[1] == 2) for rows, _ in statistics
    ):
        return statistics
    if type(metric) in (RocAuc, Spearman, Pearson):
        outputs = [_on_common_scale(metric, output) for output in outputs]
    try:
        return _score_together(metric, gold, outputs)
    except (TypeError, ValueError) as error:
        raise ValueError(
            "The permutation test mixes the systems' predictions, which cannot be scored together. "
            f'Pass all in the same form, or test="bootstrap". The cause: {error}'
        ) from error


def _on_common_scale(metric: Metric, output: Any) -> np.ndarray:
    """Ranks or standard scores, which leave the metric as it is.

    A mixture of probabilities and margins would score worse than either, and hide their difference.
    """
    numbers = read_numbers(output, "predicted", infinite=True).astype(float)
    if isinstance(metric, Pearson):
        numbers = np.ldexp(numbers, -np.frexp(np.abs(numbers).max())[1])
        return (numbers - numbers.mean()) / (numbers.std() or 1)
    for column in numbers.T:
        ordered = np.sort(column)
        column[:] = ordered.searchsorted(column, "left") + ordered.searchsorted(column, "right")
    return numbers


def _score_together(metric: Metric, gold: Any, outputs: list) -> list[Statistics]:
    rows, row_of_item = item_statistics(metric, _join([gold] * len(outputs)), _join(outputs))
    parts = (np.unique(part, return_inverse=True) for part in np.split(row_of_item, len(outputs)))
    return [Statistics(rows[used], renumbered) for used, renumbered in parts]


def _join(columns: list) -> Any:
    if any(map(sparse.issparse, columns)):
        return sparse.vstack([*map(sparse.csr_array, columns)], format="csr")
    if all(isinstance(column, np.ndarray) for column in columns):
        shapes, kinds = {c.shape for c in columns}, {c.dtype.kind for c in columns}
        if len(shapes) == 1 and (len(kinds) == 1 or kinds <= {*"biuf"}):
            return np.concatenate(columns)
    # A matrix of one column holds a label per item.
    flat = (c[:, 0] if getattr(c, "shape", ())[1:] == (1,) else c for c in columns)
    return list(chain.from_iterable(flat))
