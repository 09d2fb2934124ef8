"""The two public calls: check the input, choose how to resample it, and run the resamples."""

import math
from collections.abc import Callable
from contextlib import suppress
from numbers import Number
from typing import Any

import numpy as np
from scipy import sparse

from fastnlpml._runtime.checks import check_choice, check_flag, check_integer, check_number
from fastnlpml._runtime.pool import map_ranges
from fastnlpml._runtime.progress import progress_bar
from fastnlpml._runtime.random import sampling_seed
from fastnlpml.metrics._items import as_items
from fastnlpml.metrics._metric import Metric, check_scores, is_additive, item_statistics, score_of
from fastnlpml.metrics._registry import as_metric
from fastnlpml.stats._additive import resample_rows
from fastnlpml.stats._estimate import METHODS, Estimate, summarise
from fastnlpml.stats._general import resample_callable, resample_weights
from fastnlpml.stats._moments import resample_mean, resample_std
from fastnlpml.stats._quantiles import resample_quantile
from fastnlpml.stats._sampler import Resampling, encode_groups, sum_by_group

MAX_RESAMPLES = 100_000_000


def bootstrap(
    data: Any,
    statistic: str | Callable[[np.ndarray], Any] = "mean",
    *,
    q: float | None = None,
    n_resamples: int = 10_000,
    confidence_level: float = 0.95,
    method: str = "bca",
    groups: Any = None,
    random_state: Any = None,
    device: str = "cpu",
    progress: bool = False,
) -> Estimate:
    """A statistic of some data, with its bootstrap confidence interval.

    Parameters
    ----------
    data : sequence
        A number per item. For a callable, items may be anything, such as the rows of a matrix.
    statistic : {"mean", "median", "quantile", "std"} or callable
        The names mean what they do in NumPy. A callable takes one resample, as an array, and
        returns one number.
    q : float, optional
        Which quantile, from 0 to 1.
    n_resamples : int
    confidence_level : float
    method : {"bca", "percentile", "basic"}
        BCa corrects the percentile interval for bias and skew.
    groups : sequence, optional
        Each item's group, such as its document. Whole groups are then resampled.
    random_state : int, Generator or RandomState, optional
        None gives fresh resamples on each call.
    device : {"cpu"}
    progress : bool
        Show a progress bar on a terminal.

    Examples
    --------
    >>> from fastnlpml import stats
    >>> estimate = stats.bootstrap(range(1001), "quantile", q=0.9, random_state=0)
    >>> estimate.value, round(estimate.low, -1), round(estimate.high, -1)
    (900.0, 880.0, 920.0)
    """
    run = _runner(n_resamples, confidence_level, method, random_state, device, progress)
    if not callable(statistic):
        names = ("mean", "median", "quantile", "std")
        check_choice(statistic, "statistic, unless it is a callable,", names)
    if (statistic == "quantile") != (q is not None):
        raise ValueError(
            'statistic="quantile" and q go together, as in q=0.9. Pass both or neither.'
        )
    items = as_items(data, "data")
    if sparse.issparse(items):
        raise TypeError("data is a sparse matrix. Pass data.toarray().")
    codes = encode_groups(groups, len(items))
    if callable(statistic):
        name = getattr(statistic, "__name__", type(statistic).__name__)
        items = _as_array(items)
        compiled = any(statistic is known for known in (np.mean, np.median, np.std))
        if not (compiled and items.ndim == 1):
            return run(resample_callable(items, codes, statistic), name)
        statistic = name
    numbers = _as_numbers(items)
    if statistic == "mean":
        return run(resample_mean(numbers, codes), statistic)
    if statistic == "std":
        return run(resample_std(numbers, codes), statistic)
    if statistic == "median":
        return run(resample_quantile(numbers, codes, 0.5), statistic)
    q = check_number(q, "q", 0, 1)
    return run(resample_quantile(numbers, codes, q), f"quantile|q:{q}")


def confidence_interval(
    metric: str | Metric,
    gold: Any,
    predicted: Any,
    *,
    n_resamples: int = 10_000,
    confidence_level: float = 0.95,
    method: str = "bca",
    groups: Any = None,
    random_state: Any = None,
    device: str = "cpu",
    progress: bool = False,
) -> Estimate:
    """A metric's score, with the interval that comes from resampling the test items.

    Parameters
    ----------
    metric : str or Metric
    gold, predicted : sequence
        An entry per item, as for ``metrics.score``.
    n_resamples, confidence_level, method, groups, random_state, device, progress
        As for ``bootstrap``.

    Examples
    --------
    >>> from fastnlpml import stats
    >>> gold, predicted = ["ham"] * 800 + ["spam"] * 200, ["ham"] * 850 + ["spam"] * 150
    >>> f"{stats.confidence_interval('accuracy', gold, predicted, random_state=0):.2f}"
    '0.95 (95% CI 0.94 to 0.96)'
    """
    run = _runner(n_resamples, confidence_level, method, random_state, device, progress)
    scorer = as_metric(metric)
    statistics = item_statistics(scorer, gold, predicted)
    value, (rows, row_of_item) = score_of(scorer, statistics), statistics
    codes = encode_groups(groups, len(row_of_item))

    def of_totals(totals: np.ndarray) -> np.ndarray:
        return check_scores(scorer, scorer.from_totals(totals), totals.shape[1])

    def of_weights(weights: np.ndarray) -> np.ndarray:
        return check_scores(scorer, scorer.from_weights(rows, weights), len(weights))

    if not is_additive(scorer):
        resampling = resample_weights(value, row_of_item if codes is None else codes, of_weights)
    elif codes is None:
        resampling = resample_rows(value, rows, np.bincount(row_of_item), of_totals)
    else:
        sums = sum_by_group(rows, row_of_item, codes)
        resampling = resample_rows(value, sums, np.ones(sums.shape[0]), of_totals)
    return run(resampling, scorer.signature)


def _runner(
    n_resamples: int, level: float, method: str, random_state: Any, device: str, progress: bool
) -> Callable[[Resampling, str], Estimate]:
    """Check the options that both calls share, and return the function that acts on them."""
    n_resamples = check_integer(n_resamples, "n_resamples", 2, MAX_RESAMPLES)
    level = check_number(level, "confidence_level", 0, 1, strict=True)
    method = check_choice(method.lower() if isinstance(method, str) else method, "method", METHODS)
    check_choice(device, "device", ("cpu",))
    check_flag(progress, "progress")
    seed = sampling_seed(random_state)

    def run(resampling: Resampling, signature: str) -> Estimate:
        if not math.isfinite(resampling.value):
            raise ValueError(f"{signature} is {resampling.value} on this data, so has no interval.")
        distribution, size = np.empty(n_resamples), resampling.block_size
        with progress_bar(progress, "Resampling", n_resamples) as advance:

            def fill(first: int, last: int) -> None:
                distribution[first:last] = resampling.replicate(seed, np.arange(first, last))
                advance(last - first)

            if resampling.threaded:
                map_ranges(fill, n_resamples, size)
            else:
                for first in range(0, n_resamples, size):
                    fill(first, min(first + size, n_resamples))
        if undefined := np.count_nonzero(~np.isfinite(distribution)):
            raise ValueError(
                f"{signature} is NaN or infinite on {undefined:,} of {n_resamples:,} resamples. "
                "Give it a value for every sample, such as one that repeats a single item."
            )
        return summarise(resampling, distribution, level, method, signature)

    return run


def _as_array(items: Any) -> np.ndarray:
    """Numbers, or equal rows of them, as a numeric array. Other items stay the objects they are."""
    if isinstance(items, np.ndarray):
        return items
    with suppress(ValueError):  # arrays of unequal shapes
        kinds = set(map(type, np.array(items, dtype=object).flat))
        if all(issubclass(kind, Number | np.bool_) for kind in kinds):
            return np.array(items)
    return np.fromiter(items, object, len(items))


def _as_numbers(items: Any) -> np.ndarray:
    array = _as_array(items)
    if array.ndim != 1:
        raise ValueError(
            f"data has the shape {array.shape}, but a named statistic takes one number per item. "
            "Pass data itself and not (data,), or a callable to resample rows."
        )
    if array.dtype.kind not in "biuf":
        for index, item in enumerate(array):
            if not isinstance(item, Number | np.bool_) or isinstance(
                item, complex | np.timedelta64
            ):
                raise TypeError(f"data[{index}] is {item!r:.80}, which is not a real number.")
    try:
        numbers = array.astype(np.float64, copy=False)
    except OverflowError:
        raise ValueError("data holds an integer beyond the range of float64. Rescale it.") from None
    if not (finite := np.isfinite(numbers)).all():
        index = int(np.argmin(finite))
        raise ValueError(f"data[{index}] is {numbers[index]}. Drop or replace such values first.")
    return numbers
