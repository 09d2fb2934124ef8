"""N-best lists, checked and reduced to features and to a metric's statistics."""

from collections.abc import Iterable, Mapping, Set
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fastnlpml._arrays import offsets_of, row_numbers
from fastnlpml._checks import check_same_length
from fastnlpml._scoring import (
    Metric,
    as_items,
    count_items,
    is_additive,
    item_statistics,
    scores_of_totals,
)
from fastnlpml.selection._tuning.kernels import model_scores, winners

MAX_MAGNITUDE = 1e100  # so that products of two scores stay finite
MAX_STATISTICS = 1 << 28  # hypotheses times columns, where sparse statistics are made dense


class NBestLists(NamedTuple):
    """List i holds the hypotheses from ``offsets[i]`` to ``offsets[i + 1]``."""

    features: np.ndarray  # (n_features, n_hypotheses)
    statistics: np.ndarray  # (n_hypotheses, n_statistics)
    offsets: np.ndarray
    metric: Metric
    units: np.ndarray  # 1 / each feature's spread within lists, or 0 if it has none

    def objectives(self, totals: np.ndarray) -> np.ndarray:
        """The score of each column of totals, signed so that higher is better. NaN is worst."""
        scores = scores_of_totals(self.metric, totals)
        return np.fmax(scores if self.metric.higher_is_better else -scores, -np.inf)

    def objective(self, weights: np.ndarray) -> float:
        """The objective of the hypotheses that these weights choose."""
        chosen = winners(model_scores(self.features, weights), self.offsets)
        return float(self.objectives(self.statistics[chosen].sum(axis=0)[:, None])[0])


def read_lists(features: Any, hypotheses: Any, gold: Any, metric: Metric) -> NBestLists:
    if not is_additive(metric):
        raise ValueError(
            f"{metric.name} is not a function of summed statistics, so weights cannot be tuned "
            "for it. Choose a metric that is, such as 'bleu' or 'accuracy'."
        )
    features, hypotheses = _entries(features, "features"), _entries(hypotheses, "hypotheses")
    gold = as_items(gold, "gold")
    check_same_length(features=len(features), hypotheses=len(hypotheses), gold=count_items(gold))
    hypotheses = [_entries(row, f"hypotheses[{at}]") for at, row in enumerate(hypotheses)]
    offsets = offsets_of(hypotheses)
    columns = _columns(features, offsets)
    owners = row_numbers(offsets)
    repeated = [gold[at] for at in owners.tolist()] if isinstance(gold, list) else gold[owners]
    try:
        rows, row_of_item = item_statistics(metric, repeated, list(chain.from_iterable(hypotheses)))
    except (TypeError, ValueError) as error:
        error.add_note("The items are the hypotheses, numbered through all the lists in order.")
        raise
    if sparse.issparse(rows):
        if len(owners) * rows.shape[1] > MAX_STATISTICS:
            raise ValueError(
                f"{metric.name} has {rows.shape[1]:,} statistics for each of {len(owners):,} "
                f"hypotheses, and the limit is {MAX_STATISTICS:,} in all. Use shorter lists."
            )
        rows = rows.toarray()
    statistics = np.ascontiguousarray(rows[row_of_item])
    return NBestLists(columns, statistics, offsets, metric, _units(columns, offsets))


def _entries(values: Any, name: str) -> list:
    if isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a list, but it is {values!r:.60}.")
    if not (entries := list(np.asarray(values) if hasattr(values, "__array__") else values)):
        raise ValueError(f"{name} is empty. Give it at least one entry.")
    return entries


def _columns(features: list, offsets: np.ndarray) -> np.ndarray:
    tables: list[np.ndarray] = []
    for at, (rows, n) in enumerate(zip(features, np.diff(offsets).tolist(), strict=True)):
        try:
            table = np.asarray(rows.toarray() if sparse.issparse(rows) else rows, float)
        except (TypeError, ValueError, OverflowError) as error:
            raise ValueError(f"features[{at}] is not a table of numbers: {error}") from None
        width = tables[0].shape[1] if tables else "n_features"
        if table.ndim != 2 or len(table) != n or not table.size or (at and table.shape[1] != width):
            raise ValueError(
                f"features[{at}] has the shape {table.shape}, not ({n}, {width}). "
                f"Give a row of features for each entry of hypotheses[{at}]."
            )
        tables.append(table)
    values = np.concatenate(tables)
    if not (usable := np.abs(values) <= MAX_MAGNITUDE).all():
        row, column = np.argwhere(~usable)[0]
        at = np.searchsorted(offsets, row, "right") - 1
        raise ValueError(
            f"features[{at}][{row - offsets[at]}][{column}] is {values[row, column]}. "
            f"Replace it with a number within ±{MAX_MAGNITUDE:g}, or drop that hypothesis."
        )
    return np.ascontiguousarray(values.T)


def _units(columns: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    sizes = np.diff(offsets)
    # Measured from a list's first hypothesis, a feature that is constant there is exactly 0.
    shifted = columns - np.repeat(columns[:, offsets[:-1]], sizes, axis=1)
    shifted -= np.repeat(np.add.reduceat(shifted, offsets[:-1], axis=1) / sizes, sizes, axis=1)
    spreads = np.sqrt(np.einsum("fh,fh->f", shifted, shifted) / offsets[-1])
    return np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 1 / MAX_MAGNITUDE)
