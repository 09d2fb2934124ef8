"""Resamples of a function of units: of the sum of their rows, or of their weights."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy

from fastnlpml._scoring import is_sparse
from fastnlpml._threads import map_ranges
from fastnlpml.stats._resample.sampler import (
    Resampling,
    Sampler,
    Score,
    block_size,
    jackknife_folds,
)

_NARROW = 12  # up to this many columns, drawing them two at a time beats drawing weights
_PRODUCTS_PER_DRAW = 32  # about so many vectorised products take as long as one draw


def sampler_on(device: str, frequencies: np.ndarray) -> Sampler:
    if device == "cuda":
        from fastnlpml.stats._resample.cuda.batches import CudaSampler

        return CudaSampler(frequencies)
    return Sampler(frequencies)


def resample_rows(
    value: Any, rows: Any, frequencies: np.ndarray, combine: Score, device: str
) -> Resampling:
    """Resample a dense or sparse matrix, in which row i stands for ``frequencies[i]`` units."""
    rows, frequencies = _merge_equal(rows, frequencies)
    sampler = sampler_on(device, frequencies)
    if rows.shape[1] > _NARROW:
        return _resample_wide(value, scipy.sparse.csr_array(rows), sampler, combine)
    return resample_narrow(value, rows.toarray() if is_sparse(rows) else rows, sampler, combine)


def _merge_equal(rows: Any, frequencies: np.ndarray) -> tuple[Any, np.ndarray]:
    """The distinct rows, in order of first occurrence, and how often each occurs."""
    factors = np.random.default_rng(0).random(rows.shape[1]) / rows.shape[1]
    # Not a dense product, since BLAS may round equal rows differently.
    fingerprints = rows @ factors if is_sparse(rows) else (rows * factors).sum(axis=1)
    _, first, inverse = np.unique(fingerprints, return_index=True, return_inverse=True)
    if len(first) == len(inverse) and frequencies.all():
        return rows, frequencies.astype(np.int64)
    model = first[inverse]
    collided = (rows[model] != rows).nonzero()[0]
    model[collided] = collided
    frequencies = np.bincount(model, frequencies).astype(np.int64)
    kept = np.flatnonzero(frequencies)
    return rows[kept], frequencies[kept]


def resample_narrow(value: Any, rows: np.ndarray, sampler: Sampler, combine: Score) -> Resampling:
    def jackknife() -> tuple[np.ndarray, np.ndarray]:
        # The rows before plus those after. Taking an outlier from the total would cancel.
        weighted = np.multiply(rows.T, sampler.frequencies, order="C")
        others = weighted - rows.T
        others[:, 1:] += weighted[:, :-1].cumsum(axis=1)
        others[:, :-1] += weighted[:, :0:-1].cumsum(axis=1)[:, ::-1]
        return combine(others), sampler.frequencies

    size = block_size(rows.shape[1], sampler.n_draws)
    return sampler.resample_sums(value, rows, combine, jackknife, size)


def _resample_wide(
    value: Any, rows: scipy.sparse.csr_array, sampler: Sampler, combine: Score
) -> Resampling:
    # A score's own arrays take about as much again. More would leave the cache and fault pages.
    size = block_size(2 * rows.shape[1], sampler.n_draws + rows.nnz // _PRODUCTS_PER_DRAW)

    def jackknife() -> tuple[np.ndarray, np.ndarray]:
        folds, frequencies = jackknife_folds(sampler.frequencies)
        left_out, total = folds @ rows, (rows.T @ sampler.frequencies)[:, None]

        def block(first: int, last: int) -> np.ndarray:
            return combine(total - left_out[first:last].toarray(order="F").T)

        return np.concatenate(map_ranges(block, len(frequencies), size), -1), frequencies

    return sampler.resample_sums(value, rows, combine, jackknife, size)


def resample_weights(value: Any, units: np.ndarray, statistic: Score, device: str) -> Resampling:
    """``statistic`` takes weights, (n_samples, n_items). Item i belongs to ``units[i]``."""
    sampler, size = sampler_on(device, np.ones(units.max() + 1, np.int64)), block_size(len(units))
    items_are_units = np.array_equal(units, np.arange(len(units)))

    def of_units(weights: np.ndarray) -> np.ndarray:
        return statistic(weights if items_are_units else weights.take(units, axis=1))

    def jackknife() -> tuple[np.ndarray, np.ndarray]:
        folds, frequencies = jackknife_folds(sampler.frequencies)

        def block(first: int, last: int) -> np.ndarray:
            return statistic(1 - folds[first:last].toarray().take(units, axis=1))

        return np.concatenate(map_ranges(block, len(frequencies), size), -1), frequencies

    return sampler.resample_weights(value, of_units, jackknife, size)
