"""Metrics of one number per item: errors, correlations and perplexity."""

from typing import Any

import numpy as np

from fastnlpml.metrics._kernels.weighted import weighted_pearson, weighted_spearman
from fastnlpml.metrics._metric import Metric, pairs_items
from fastnlpml.metrics._numbers import (
    as_bins,
    dense_ranks,
    read_column,
    read_numbers,
    refuse_where,
    weighted_columns,
)

_ROUNDING = 1e-4  # how far above 0 the log of a certain sentence may come out, in float32


class MeanError(Metric):
    """The mean of a power of the absolute error, over items and over their columns."""

    higher_is_better = False

    def __init__(self, name: str, power: int, /) -> None:
        self.name, self._power = name, power

    @pairs_items
    def statistics(self, gold: Any, predicted: Any) -> np.ndarray:
        wanted, given = read_numbers(gold, "gold"), read_numbers(predicted, "predicted")
        if wanted.shape != given.shape:
            raise ValueError(
                f"gold has {wanted.shape[1]:,} numbers per item, but predicted has "
                f"{given.shape[1]:,}. Pass as many in both."
            )
        with np.errstate(over="ignore"):  # the caller refuses infinity, and names the item
            return (np.abs(wanted - given) ** self._power).mean(axis=1)


class Pearson(Metric):
    """Linear correlation, or 0 if a side is constant.

    Sums of squares would cancel on a sample that lies far from any centre fixed in advance, as one
    of several systems may. So each sample is centred on its own mean, by weights.
    """

    name = "pearson"

    @pairs_items
    def statistics(self, gold: Any, predicted: Any) -> np.ndarray:
        sides = read_column(gold, "gold"), read_column(predicted, "predicted")
        # A power of two scales without rounding, and keeps the squares within range.
        return np.column_stack([np.ldexp(x, -np.frexp(np.abs(x).max())[1]) for x in sides])

    def from_weights(self, statistics: Any, weights: np.ndarray) -> np.ndarray:
        (gold, predicted), weights = weighted_columns(statistics, weights, 2)
        return weighted_pearson(gold, predicted, weights)


class Spearman(Metric):
    """The correlation of ranks, where tied values share their mean rank; 0 if a side is constant.

    The statistics keep only the order. A sample's own ranks follow from its weights.
    """

    name = "spearman"

    @pairs_items
    def statistics(self, gold: Any, predicted: Any) -> np.ndarray:
        sides = {"gold": gold, "predicted": predicted}.items()
        return np.column_stack([dense_ranks(read_column(x, n, infinite=True)) for n, x in sides])

    def from_weights(self, statistics: Any, weights: np.ndarray) -> np.ndarray:
        columns, weights = weighted_columns(statistics, weights, 2)
        gold, predicted = as_bins(columns)
        return weighted_spearman(gold, predicted, weights)


class Perplexity(Metric):
    """exp(-log probability / tokens), with both summed over the sentences."""

    name = "perplexity"
    higher_is_better = False

    @pairs_items
    def statistics(self, gold: Any, predicted: Any) -> np.ndarray:
        counts, logs = read_column(gold, "gold"), read_column(predicted, "predicted", infinite=True)
        advice = "Pass each sentence's number of tokens, with one more for its end."
        refuse_where((counts < 1) | (counts % 1 != 0), counts, "gold", advice)
        advice = "Pass each sentence's natural log probability, which is at most 0."
        refuse_where(logs > _ROUNDING, logs, "predicted", advice)
        advice = "A sentence of probability 0 makes perplexity infinite. Smooth the model."
        refuse_where(np.isinf(logs), logs, "predicted", advice)
        return np.column_stack([logs, counts])

    def from_totals(self, totals: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.exp(-totals[0] / np.maximum(totals[1], 1))
