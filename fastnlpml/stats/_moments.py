"""The mean and the standard deviation, from sums of powers that neither overflow nor cancel."""

import numpy as np

from fastnlpml.stats._additive import resample_narrow
from fastnlpml.stats._sampler import Resampling, block_size, sampler_on, sum_by_group

_CANCELLED = 1e-5  # a variance below this share of the mean square has lost too many digits


class _Moments:
    """Values scaled by a power of two and centred on their median, with a row of sums per unit.

    Unlike the mean, the median stays inside the bulk of a resample that misses an outlier.
    """

    def __init__(
        self, data: np.ndarray, groups: np.ndarray | None, order: int, device: str
    ) -> None:
        # The largest value comes to about 2^400: mid-range for float64 once it is squared.
        self.exponent = int(np.frexp(np.abs(data).max())[1]) - 400
        self.scaled = np.ldexp(data, -self.exponent)
        self.centre = np.partition(self.scaled, len(data) // 2)[len(data) // 2]
        if groups is None:
            self.values, frequencies = np.unique(self.scaled, return_counts=True)
            self.units = np.arange(len(frequencies))
        else:
            self.values, frequencies = self.scaled, np.ones(groups.max() + 1, np.int64)
            self.units = groups
        powers = np.column_stack([(self.values - self.centre) ** k for k in range(order + 1)])
        self.rows = powers if groups is None else sum_by_group(powers, np.arange(len(data)), groups)
        self.sampler = sampler_on(device, frequencies)

    def unscale(self, values: np.ndarray) -> np.ndarray:
        return np.ldexp(values, self.exponent)

    def two_pass_std(self, seed: np.uint64, resamples: np.ndarray) -> np.ndarray:
        weights = self.sampler.weights(seed, resamples)[:, self.units]
        shifted = self.values - self.values[weights.argmax(axis=1), None]
        deviations = shifted - np.average(shifted, 1, weights, keepdims=True)
        return self.unscale(np.sqrt(np.average(deviations**2, 1, weights)))


def resample_mean(data: np.ndarray, groups: np.ndarray | None, device: str) -> Resampling:
    moments = _Moments(data, groups, order=1, device=device)
    low, high = moments.scaled.min(), moments.scaled.max()

    def mean(totals: np.ndarray) -> np.ndarray:
        return moments.unscale(np.clip(moments.centre + totals[1] / totals[0], low, high))

    value = moments.unscale(np.clip(moments.scaled.mean(), low, high))
    return resample_narrow(float(value), moments.rows, moments.sampler, mean)


def resample_std(data: np.ndarray, groups: np.ndarray | None, device: str) -> Resampling:
    moments = _Moments(data, groups, order=2, device=device)

    def std(totals: np.ndarray) -> np.ndarray:
        """NaN where the one-pass formula cancels."""
        mean, mean_square = totals[1:] / totals[0]
        variance = mean_square - mean**2
        variance[variance < _CANCELLED * mean_square] = np.nan
        return moments.unscale(np.sqrt(variance))

    value = moments.unscale(np.std(moments.scaled - moments.centre))
    one_pass = resample_narrow(float(value), moments.rows, moments.sampler, std)

    def replicate(seed: np.uint64, resamples: np.ndarray) -> np.ndarray:
        result = one_pass.replicate(seed, resamples)
        cancelled, size = np.flatnonzero(np.isnan(result)), block_size(len(moments.values))
        for start in range(0, len(cancelled), size):
            redo = cancelled[start : start + size]
            result[redo] = moments.two_pass_std(seed, resamples[redo])
        return result

    def jackknife() -> tuple[np.ndarray, np.ndarray]:
        values, frequencies = one_pass.jackknife()
        return np.nan_to_num(values), frequencies  # what cancels is all but 0 beside the others

    return one_pass._replace(replicate=replicate, jackknife=jackknife)
