"""Resampling several sets of statistics of the same items at once, so that they stay paired."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from fastnlpml.metrics._items import number_array
from fastnlpml.metrics._metric import Metric, Statistics, check_scores, is_additive, score_of
from fastnlpml.stats._additive import resample_rows
from fastnlpml.stats._general import resample_weights
from fastnlpml.stats._sampler import Resampling, sum_by_group


def of_totals(metric: Metric, totals: np.ndarray) -> np.ndarray:
    return check_scores(metric, metric.from_totals(totals), totals.shape[1])


def of_weights(metric: Metric, rows: Any, weights: np.ndarray) -> np.ndarray:
    return check_scores(metric, metric.from_weights(rows, weights), len(weights))


def total_of(statistics: Statistics) -> np.ndarray:
    """The sum over all items, as one column."""
    rows, weights = statistics.rows, np.bincount(statistics.row_of_item)
    return (rows.T @ weights if sparse.issparse(rows) else (rows.T * weights).sum(axis=1))[:, None]


def resample_scores(
    metric: Metric, systems: Sequence[Statistics], groups: np.ndarray | None, device: str
) -> Resampling:
    """The score of each system."""
    values = np.array([score_of(metric, system) for system in systems])
    if is_additive(metric):
        score = partial(of_totals, metric)
        return resample_totals(
            values, systems, groups, lambda parts: np.stack([*map(score, parts)]), device
        )
    rows = [system.rows[system.row_of_item] for system in systems]

    def scores(weights: np.ndarray) -> np.ndarray:
        return np.stack([of_weights(metric, part, weights) for part in rows])

    units = np.arange(rows[0].shape[0]) if groups is None else groups
    return resample_weights(values, units, scores, device)


def resample_totals(
    values: np.ndarray,
    parts: Sequence[Statistics],
    groups: np.ndarray | None,
    combine: Callable[[list[np.ndarray]], np.ndarray],
    device: str,
) -> Resampling:
    """``combine`` takes the totals of each part, and gives (n_values, n_samples)."""
    if groups is None:
        kinds = parts[0].row_of_item  # items of a kind have the same row in every part
        for part in parts[1:]:
            kinds = number_array(kinds * part.rows.shape[0] + part.row_of_item)[1]
        frequencies = np.bincount(kinds)
        example = np.empty(len(frequencies), np.int64)
        example[kinds] = np.arange(len(kinds))
        blocks = [part.rows[part.row_of_item[example]] for part in parts]
    else:
        frequencies = np.ones(groups.max() + 1)
        blocks = [sum_by_group(*part, groups) for part in parts]
    if any(map(sparse.issparse, blocks)):
        rows = sparse.hstack([*map(sparse.csr_array, blocks)], format="csr")
    else:
        rows = np.hstack(blocks)
    ends = np.cumsum([block.shape[1] for block in blocks[:-1]], dtype=int)
    return resample_rows(
        values, rows, frequencies, lambda totals: combine(np.split(totals, ends)), device
    )
