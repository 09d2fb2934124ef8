"""Resamples of metrics' scores. Several systems share each resample, so that they stay paired."""

from collections.abc import Callable, Sequence

import numpy as np
import scipy

from fastnlpml._scoring import (
    Metric,
    Statistics,
    is_additive,
    is_sparse,
    number_array,
    score_of,
    scores_of_totals,
    scores_of_weights,
)
from fastnlpml.stats._resample.sampler import Resampling, Sampler, sum_by_group
from fastnlpml.stats._resample.units import resample_rows, resample_weights


def resample_scores(
    metric: Metric, systems: Sequence[Statistics], groups: np.ndarray | None, device: str
) -> Resampling:
    """The score of each system."""
    values = np.array([score_of(metric, system) for system in systems])
    if is_additive(metric):

        def of_totals(parts: list[np.ndarray]) -> np.ndarray:
            return np.stack([scores_of_totals(metric, totals) for totals in parts])

        return resample_totals(values, systems, groups, of_totals, device)
    rows = [system.by_item() for system in systems]

    def of_weights(weights: np.ndarray) -> np.ndarray:
        return np.stack([scores_of_weights(metric, part, weights) for part in rows])

    units = np.arange(rows[0].shape[0]) if groups is None else groups
    return resample_weights(values, units, of_weights, device)


def resample_totals(
    values: np.ndarray,
    parts: Sequence[Statistics],
    groups: np.ndarray | None,
    combine: Callable[[list[np.ndarray]], np.ndarray],
    device: str,
) -> Resampling:
    """``combine`` takes the totals of each part, and gives (n_values, n_samples)."""
    if groups is None and len(parts) == 1:
        blocks = [parts[0].rows]
        frequencies = np.bincount(parts[0].row_of_item, minlength=blocks[0].shape[0])
    elif groups is None:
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
    if len(blocks) == 1:
        return resample_rows(values, blocks[0], frequencies, lambda own: combine([own]), device)
    if any(map(is_sparse, blocks)):
        rows = scipy.sparse.hstack([*map(scipy.sparse.csr_array, blocks)], format="csr")
    else:
        rows = np.hstack(blocks)
    ends = np.cumsum([block.shape[1] for block in blocks[:-1]], dtype=int)
    return resample_rows(
        values, rows, frequencies, lambda totals: combine(np.split(totals, ends)), device
    )


def over_runs(scores: Resampling, systems: Sequence[range]) -> Resampling:
    """The mean of each system's runs. A resample draws runs too (Sellam and others, 2022)."""
    samplers = [Sampler(np.ones(len(runs), np.int64)) for runs in systems]

    def means(values: np.ndarray) -> np.ndarray:
        return np.stack([values[runs].mean(axis=0) for runs in systems])

    def replicate(seed: np.uint64, resamples: np.ndarray) -> np.ndarray:
        values = scores.replicate(seed, resamples)
        for at, (runs, sampler) in enumerate(zip(systems, samplers, strict=True), 1):
            values[runs] *= sampler.weights(seed, resamples + (at << 32)).T  # streams of its own
        return means(values)

    def jackknife() -> tuple[np.ndarray, np.ndarray]:
        values, frequencies = scores.jackknife()
        return means(values), frequencies

    return scores._replace(value=means(scores.value), replicate=replicate, jackknife=jackknife)


def with_differences(scores: Resampling) -> Resampling:
    """The scores, and then each minus the first."""

    def extended(values: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):  # an infinite score gets an error of its own
            return np.concatenate([values, values - values[0]])

    def jackknife() -> tuple[np.ndarray, np.ndarray]:
        values, frequencies = scores.jackknife()
        return extended(values), frequencies

    return scores._replace(
        value=extended(scores.value),
        replicate=lambda *which: extended(scores.replicate(*which)),
        jackknife=jackknife,
    )
