"""A value with its confidence interval, and how the interval is read off the resamples."""

import warnings
from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtr, ndtri

from fastnlpml.stats._sampler import Resampling

METHODS = ("percentile", "basic", "bca")
_LOPSIDED = 0.35  # from half, for the share of resamples that are below the value


@dataclass(frozen=True, eq=False)
class Estimate:
    """A statistic with its bootstrap confidence interval.

    Attributes
    ----------
    value : float
        The statistic of the data as given.
    low, high : float
        The ends of the interval.
    standard_error : float
        The standard deviation of ``distribution``.
    distribution : ndarray of shape (n_resamples,)
        The statistic of each resample.
    confidence_level : float
    method : str
        The one used: "basic" stands in for "bca" where nearly all resamples lie on one side.
    signature : str
        The statistic or metric, with its settings.

    Examples
    --------
    >>> from fastnlpml import stats
    >>> estimate = stats.bootstrap([1] * 900 + [0] * 100, random_state=0)
    >>> f"{estimate:.0%}"
    '90% (95% CI 88% to 92%)'
    """

    value: float
    low: float
    high: float
    standard_error: float
    distribution: np.ndarray = field(repr=False)
    confidence_level: float
    method: str
    signature: str

    def __float__(self) -> float:
        return self.value

    def __format__(self, spec: str) -> str:
        value, low, high = (format(x, spec or ".4g") for x in (self.value, self.low, self.high))
        return f"{value} ({100 * self.confidence_level:g}% CI {low} to {high})"

    def __str__(self) -> str:
        return format(self)


def summarise(
    resampling: Resampling, distribution: np.ndarray, level: float, method: str, signature: str
) -> Estimate:
    value, tails = resampling.value, np.array([1 - level, 1 + level]) / 2
    deviations, scale = _normalised(distribution / 2 - value / 2)  # halves cannot overflow
    # A resample that equals the value but for rounding counts half below it and half above.
    tied = np.abs(deviations) * scale <= max(1e-12 * scale, float(np.spacing(abs(value))))
    share_below = float(np.where(tied, 0.5, deviations < 0).mean())
    if abs(share_below - 0.5) > _LOPSIDED and len(distribution) >= 100 and method != "basic":
        # BCa's ends would lie beyond the last resample. The basic interval undoes the same bias.
        method = "basic" if method == "bca" else method
        warnings.warn(
            f"{share_below:.0%} of the resamples of {signature} are below its value, so it is "
            "strongly biased on this data, as a macro average over very rare classes is. This is "
            f'the {method} interval, and it is rough. Pass method="basic" to correct for the bias '
            "without this warning.",
            RuntimeWarning,
            stacklevel=5,
        )
    if method == "bca" and not tied.all():
        least = 0.5 / len(distribution)
        bias = ndtri(np.clip(share_below, least, 1 - least))
        z = bias + ndtri(np.clip(tails, 1e-16, 1 - 1e-16))
        # Past its pole the formula would wrap round to the other tail.
        tails = ndtr(bias + z / np.maximum(1 - _acceleration(resampling) * z, 1e-12))
    low, high = (2 * np.quantile(distribution / 2, tails)).tolist()
    if method == "basic":
        low, high = value + (value - high), value + (value - low)
    error = 2 * float(deviations.std(ddof=1)) * scale
    return Estimate(value, low, high, error, distribution, level, method, signature)


def _normalised(values: np.ndarray) -> tuple[np.ndarray, float]:
    """Values within [-1, 1], whose powers are safe to take, and what they were divided by."""
    scale = float(np.abs(values).max(initial=0))
    return values / (scale or 1), scale


def _acceleration(resampling: Resampling) -> float:
    """sum(d^3) / (6 sum(d^2)^1.5), where d is the jackknife's mean less each of its values."""
    with np.errstate(divide="ignore", invalid="ignore"):
        values, frequencies = resampling.jackknife()
    defined = np.isfinite(values)
    values, frequencies = values[defined], frequencies[defined]
    shifted, scale = _normalised(values / 2 - values[:1] / 2)
    if not scale:
        return 0.0
    d = np.average(shifted, weights=frequencies) - shifted
    squares = frequencies * d * d
    return float((squares * d).sum() / (6 * squares.sum() ** 1.5))
