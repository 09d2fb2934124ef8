"""Quantiles of resamples, from two positions in the sorted data. No resample is ever sorted."""

from typing import Any

import numpy as np

from fastnlpml.stats._kernels.positions import draw_ranked, find_ranked
from fastnlpml.stats._sampler import Resampling, block_size, sampler_on


def _ranks(n: Any, q: float) -> tuple[np.ndarray, np.ndarray]:
    """The two ranks around quantile q of n values, (..., 2), and the weight of the upper one."""
    fraction, lower = np.modf((n - 1) * q)
    return np.stack([lower, np.minimum(lower + 1, n - 1)], axis=-1).astype(np.int64), fraction


def _interpolate(neighbours: np.ndarray, fraction: np.ndarray) -> np.ndarray:
    lower, upper = neighbours.T
    return np.clip((1 - fraction) * lower + fraction * upper, lower, upper)


def resample_quantile(
    data: np.ndarray, groups: np.ndarray | None, q: float, device: str
) -> Resampling:
    n = len(data)
    if groups is None:
        ordered, units = np.sort(data), np.arange(n)
    else:
        order = np.argsort(data, kind="stable")
        ordered, units = data[order], groups[order]
    sizes = np.bincount(units)
    ranks, fraction = _ranks(n, q)
    value = float(_interpolate(ordered[ranks], fraction))

    def jackknife() -> tuple[np.ndarray, np.ndarray]:
        # Without a unit, rank r lies further on by the number of the unit's members that have
        # at most r outsiders before them.
        positions = np.argsort(units, kind="stable")
        owners = units[positions]
        outsiders = positions - (np.arange(n) - (sizes.cumsum() - sizes)[owners])
        ranks, fraction = _ranks(n - sizes, q)
        for rank in ranks.T:
            rank += np.bincount(owners[outsiders <= rank[owners]], minlength=len(sizes))
        return _interpolate(ordered.take(ranks, mode="clip"), fraction), np.ones(len(sizes))

    def of_items(seed: np.uint64, resamples: np.ndarray) -> np.ndarray:
        positions = np.empty((len(resamples), 2), np.int64)
        draw_ranked(n, int(ranks[0]), seed, resamples, positions)
        return _interpolate(ordered[positions], fraction)

    if groups is None and device == "cuda":
        from fastnlpml.stats._cuda.batches import MAX_BATCH, ranked_positions

        def on_device(*which: Any) -> np.ndarray:
            return _interpolate(ordered[ranked_positions(n, int(ranks[0]), *which)], fraction)

        return Resampling(value, on_device, jackknife, MAX_BATCH, threaded=False)
    if groups is None:
        return Resampling(value, of_items, jackknife, block_size(2))
    sampler = sampler_on(device, np.ones(len(sizes), np.int64))

    def of_groups(weights: np.ndarray) -> np.ndarray:
        ranks, fraction = _ranks((weights * sizes).sum(axis=1), q)
        positions = np.empty_like(ranks)
        find_ranked(weights, units, ranks, positions)
        return _interpolate(ordered[positions], fraction)

    return sampler.resample_weights(value, of_groups, jackknife, block_size(len(sizes), n))
