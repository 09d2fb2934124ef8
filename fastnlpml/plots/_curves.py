"""Learning and validation curves, and what abstaining below a threshold of confidence buys."""

import math
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from fastnlpml import stats
from fastnlpml._checks import check_same_length
from fastnlpml._scoring import as_items, count_items, encode_pair
from fastnlpml.plots._axes import (
    LITERAL,
    add_legend,
    axes_for,
    metric_label,
    name_ticks,
    shown,
    shown_apart,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fastnlpml.selection import Curve

_WIDE_RATIO = 20  # of the largest value to the smallest, from which a log scale is tried
_MARKED = (0.5, 0.7, 0.9, 0.99)  # thresholds
_Z = 1.959964  # of a 95% interval


def curve(result: "Curve", *, ax: "Axes | None" = None) -> "Axes":
    """Draw the training score, and the test score with its interval, at each value.

    Numbers are sorted, on a log scale for a grid such as 0.01, 0.1, 1. Other values keep their
    order, and are not joined by a line.

    Parameters
    ----------
    result : Curve
        From ``selection.learning_curve`` or ``selection.validation_curve``.
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> from fastnlpml import naive_bayes, plots, selection
    >>> X, y = [[3, 0], [0, 2]] * 20, ["a", "b"] * 20
    >>> plots.curve(selection.learning_curve(naive_bayes.MultinomialNB(), X, y)).get_ylabel()
    'accuracy'
    """
    if not (hasattr(result, "train_scores") and hasattr(result, "estimates")):
        raise TypeError(
            f"result is a {type(result).__name__}. Pass what selection.learning_curve or "
            "selection.validation_curve returns."
        )
    ax = axes_for(ax)
    numeric = all(map(_is_number, result.values))
    positions = np.array(result.values if numeric else range(len(result.values)), float)
    order = np.argsort(positions, kind="stable")
    x, train = positions[order], np.mean(result.train_scores, axis=1)[order]
    test, low, high = np.array([(e.value, e.low, e.high) for e in result.estimates])[order].T
    level = 100 * result.estimates[0].confidence_level
    # A line between values that have no order would suggest a trend.
    ax.plot(x, train, "s--" if numeric else "s", fillstyle="none", label="training")
    (line,) = ax.plot(x, test, "o-" if numeric else "o", label=f"test, with {level:g}% CI")
    if numeric and len(x) > 1:
        ax.fill_between(x, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    else:
        ax.vlines(x, low, high, color=line.get_color())
    if not numeric:
        ax.set_xlim(-0.5, len(x) - 0.5)
        name_ticks(ax, "x", shown_apart(result.values))
    elif _is_geometric(x):
        ax.set_xscale("log")
    elif (x % 1 == 0).all() and ax.get_xscale() == "linear":
        ax.locator_params("x", integer=True)
    ax.set_xlabel(shown(result.parameter, 64), **LITERAL)
    ax.set_ylabel(metric_label(result.signature), **LITERAL)
    add_legend(ax)
    return ax


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _is_geometric(x: np.ndarray) -> bool:
    """Whether sorted values span a wide range, and lie more evenly on a log scale."""
    if x[0] <= 0 or x[-1] < _WIDE_RATIO * x[0]:
        return False
    logs = np.log(x)
    return bool(np.diff(logs).max() / np.ptp(logs) < np.diff(x).max() / np.ptp(x))


def risk_coverage(
    gold: Any, predicted: Any, confidence: Any, *, ax: "Axes | None" = None
) -> "Axes":
    """Draw the error rate among the answers kept, against the share kept, as a threshold falls.

    Items of equal confidence are kept together. The band is Wilson's 95% interval at each point.

    Parameters
    ----------
    gold, predicted : sequence of labels, or of sets of them
    confidence : sequence of float
        For each item, such as the probability of its predicted label.
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> from fastnlpml import plots
    >>> ax = plots.risk_coverage(list("abab"), list("abba"), [0.9, 0.8, 0.6, 0.6])
    >>> ax.lines[0].get_xydata().tolist()
    [[0.25, 0.0], [0.5, 0.0], [1.0, 0.5]]
    """
    gold, predicted = as_items(gold, "gold"), as_items(predicted, "predicted")
    try:
        values = np.asarray(confidence, np.float64)
    except (TypeError, ValueError, OverflowError):
        values = np.array(np.nan)
    if values.ndim != 1 or not len(values) or not np.isfinite(values).all():
        raise ValueError("confidence must hold one finite number for each item, and at least one.")
    check_same_length(
        gold=count_items(gold), predicted=count_items(predicted), confidence=len(values)
    )
    pair, order = encode_pair(gold, predicted), np.argsort(-values, kind="stable")
    is_wrong = np.diff((pair.gold != pair.predicted).indptr) > 0
    values, errors = values[order], np.cumsum(is_wrong[order])
    n_kept = np.flatnonzero(np.r_[values[1:] != values[:-1], True]) + 1
    coverage, risk = n_kept / len(values), errors[n_kept - 1] / n_kept

    ax = axes_for(ax)
    (line,) = ax.plot(coverage, risk, label="with 95% CI")
    band = np.vectorize(stats.wilson)(risk, n_kept, _Z)
    ax.fill_between(coverage, *band, color=line.get_color(), alpha=0.2, linewidth=0)
    thresholds = values[n_kept - 1]
    for threshold in _MARKED if values[-1] >= 0 and values[0] <= 1 else ():
        if 0 <= (at := np.count_nonzero(thresholds >= threshold) - 1) < len(thresholds) - 1:
            point = coverage[at], risk[at]
            ax.scatter(*point, color=line.get_color(), s=16)
            ax.annotate(f"≥ {threshold}", point, (-4, 6), textcoords="offset points", ha="right")
    ax.set(xlim=(0, 1), xlabel="coverage: share answered", ylabel="risk: errors among the answers")
    ax.set_ylim(0, 1.2 * max(risk.max(), band[1][-1]))  # the first few points' band is far wider
    add_legend(ax, "upper left")
    return ax
