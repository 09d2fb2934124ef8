"""Intervals that are read off bootstrap resamples: percentile, basic and BCa (Efron, 1987)."""

import warnings
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import starmap
from statistics import NormalDist
from typing import Any

import numpy as np

from fastnlpml.stats._intervals.estimate import Estimate
from fastnlpml.stats._intervals.student import Interval, t_quantile
from fastnlpml.stats._plan import Plan
from fastnlpml.stats._resample.sampler import Resampling

MAX_KEPT = 500_000_000  # scores times resamples: 4 GB of distributions
_LOPSIDED = 0.35  # from half, for the share of resamples that are below the value
_NORMAL = NormalDist()


def bootstrap_estimates(
    resampling: Resampling, signatures: Sequence[str], plan: Plan, n_units: int | None = None
) -> list[Estimate]:
    """An estimate for each of the statistics, all from the same resamples.

    Given ``n_units``, BCa reads its tails as far out as t would lie (Hesterberg, 2015).
    """
    values = _checked_values(resampling, signatures, plan)
    distributions, jackknife = _draw(resampling, signatures, plan), cache(resampling.jackknife)
    tails = [(1 - plan.level) / 2, (1 + plan.level) / 2]
    if n_units and n_units > 1:
        z = t_quantile(plan.level, n_units - 1) * (n_units / (n_units - 1)) ** 0.5
        tails = [_NORMAL.cdf(-z), _NORMAL.cdf(z)]

    def acceleration(index: int) -> float:
        with np.errstate(divide="ignore", invalid="ignore"):
            left_out, frequencies = jackknife()
        return _acceleration(np.atleast_2d(left_out)[index], frequencies)

    accelerations = (partial(acceleration, index) for index in range(len(values)))
    estimate = partial(_estimate, plan, tails)
    return list(map(estimate, values, distributions, signatures, accelerations))


def lazy_estimates(
    resampling: Resampling,
    signatures: Sequence[str],
    plan: Plan,
    intervals: Callable[[], Sequence[Interval]],
) -> list[Estimate]:
    """Estimates whose intervals need no resamples. The first to be asked draws those of all."""
    values = _checked_values(resampling, signatures, plan)
    distributions = cache(partial(_draw, resampling, signatures, plan))

    def estimate(at: int, interval: Interval) -> Estimate:
        low, high, error, method = interval
        draw: Any = lambda: distributions()[at]  # noqa: E731
        return Estimate(values[at], low, high, error, draw, plan.level, method, signatures[at])

    return list(starmap(estimate, enumerate(intervals())))


def _checked_values(resampling: Resampling, signatures: Sequence[str], plan: Plan) -> list[float]:
    values = np.atleast_1d(resampling.value).tolist()
    for value, signature in zip(values, signatures, strict=True):
        if not np.isfinite(value):
            raise ValueError(f"{signature} is {value} on this data, so has no interval.")
    if len(signatures) * plan.n_resamples > MAX_KEPT:
        raise ValueError(
            f"{len(signatures):,} scores of {plan.n_resamples:,} resamples each are too many "
            f"to keep: the limit is {MAX_KEPT:,} values. "
            f"Pass n_resamples={MAX_KEPT // len(signatures)} or fewer."
        )
    return values


def _draw(resampling: Resampling, signatures: Sequence[str], plan: Plan) -> np.ndarray:
    """Each statistic on each resample."""
    distributions = np.empty((len(signatures), plan.n_resamples))

    def fill(first: int, last: int) -> None:
        distributions[:, first:last] = resampling.replicate(plan.seed, np.arange(first, last))

    plan.run(fill, resampling.block_size, "Resampling", resampling.threaded)
    for distribution, signature in zip(distributions, signatures, strict=True):
        if undefined := np.count_nonzero(~np.isfinite(distribution)):
            raise ValueError(
                f"{signature} is NaN or infinite on {undefined:,} of {plan.n_resamples:,} "
                "resamples. Give it a value for every sample, such as one that repeats a "
                "single item."
            )
    return distributions


def _estimate(
    plan: Plan,
    tails: list[float],
    value: float,
    distribution: np.ndarray,
    signature: str,
    acceleration: Callable[[], float],
) -> Estimate:
    method = "bca" if plan.method == "auto" else plan.method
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
        bias, a = _probit(share_below, 0.5 / len(distribution)), acceleration()
        # A tail moves to Phi(z0 + z / (1 - a z)), where z0 is the bias and z = z0 + probit(tail).
        # Past its pole the formula would wrap round to the other tail.
        shifted = (bias + _probit(tail, 1e-16) for tail in tails)
        tails = [_NORMAL.cdf(bias + z / max(1 - a * z, 1e-12)) for z in shifted]
    low, high = (2 * np.quantile(np.sort(distribution / 2), tails)).tolist()  # quicker once sorted
    if method == "basic":
        low, high = value + (value - high), value + (value - low)
    error = 2 * float(deviations.std(ddof=1)) * scale
    return Estimate(value, low, high, error, distribution, plan.level, method, signature)


def _probit(share: float, margin: float) -> float:
    """The normal quantile of a share that is kept ``margin`` away from 0 and 1."""
    return _NORMAL.inv_cdf(min(max(share, margin), 1 - margin))


def _acceleration(values: np.ndarray, frequencies: np.ndarray) -> float:
    """sum(d^3) / (6 sum(d^2)^1.5), where d is the jackknife's mean less each of its values."""
    defined = np.isfinite(values)
    values, frequencies = values[defined], frequencies[defined]
    shifted, scale = _normalised(values / 2 - values[:1] / 2)
    if not scale:
        return 0.0
    d = np.average(shifted, weights=frequencies) - shifted
    squares = frequencies * d * d
    return float((squares * d).sum() / (6 * squares.sum() ** 1.5))


def _normalised(values: np.ndarray) -> tuple[np.ndarray, float]:
    """Values within [-1, 1], whose powers are safe to take, and what they were divided by."""
    scale = float(np.abs(values).max(initial=0))
    return values / (scale or 1), scale
