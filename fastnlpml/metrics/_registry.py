"""Metrics by name."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from fastnlpml._runtime.checks import check_choice
from fastnlpml.metrics._classification import RATES, Accuracy, Matthews, Rate, averaged_f1
from fastnlpml.metrics._metric import Metric, item_statistics, score_of
from fastnlpml.metrics._sequence import SegmentationF1, SpanRate, TokenAccuracy

_FACTORIES: dict[str, Callable[..., Metric]] = {
    "accuracy": Accuracy,
    **{f"{kind}_f1": partial(averaged_f1, kind) for kind in ("macro", "micro", "weighted")},
    **{rate: partial(Rate, rate) for rate in RATES},
    "mcc": Matthews,
    **{f"span_{rate}": partial(SpanRate, rate) for rate in ("f1", "precision", "recall")},
    "token_accuracy": TokenAccuracy,
    "segmentation_f1": SegmentationF1,
}


def get(name: str, **options: Any) -> Metric:
    """A metric by its name, with options.

    Parameters
    ----------
    name : str
        accuracy, macro_f1, micro_f1, weighted_f1, f1, precision, recall, specificity, npv or mcc.
        For sentences: span_f1, span_precision, span_recall, token_accuracy or segmentation_f1.
    **options
        f1, precision, recall, specificity and npv take ``positive``, the class to score, or
        ``average``: "macro", "micro" or "weighted". Any average takes ``labels``, its classes.
        The span metrics take ``average``, ``labels`` and ``scheme``: "iob1", "iob2" or "bioes".

    Examples
    --------
    >>> from fastnlpml import metrics
    >>> metrics.get("f1", positive="spam").signature
    "f1|positive:'spam'"
    """
    factory = _FACTORIES[check_choice(name, "The metric's name", _FACTORIES)]
    known = inspect.signature(factory).parameters if options else {}
    for option in options:
        if option not in known:
            raise TypeError(
                f"{name} has no option {option!r}. Its options are: {', '.join(known) or 'none'}."
            )
    return factory(**options)


def as_metric(metric: Any) -> Metric:
    if isinstance(metric, Metric):
        return metric
    if not isinstance(metric, str):
        raise TypeError(
            f"metric must be a name or an instance of a subclass of Metric; got {metric!r:.80}. "
            f"The names are: {', '.join(_FACTORIES)}."
        )
    return get(metric)


def score(metric: str | Metric, gold: Any, predicted: Any) -> float:
    """Score predictions. ``stats.confidence_interval`` gives the same value with its interval.

    Parameters
    ----------
    metric : str or Metric
    gold, predicted : sequence
        An entry per item, paired by position.

    Examples
    --------
    >>> from fastnlpml import metrics
    >>> metrics.score("accuracy", ["a", "b", "b", "c"], ["a", "b", "c", "c"])
    0.75
    >>> metrics.score("micro_f1", [["oil", "gas"], []], [["oil"], ["gas"]])
    0.5
    """
    metric = as_metric(metric)
    return score_of(metric, item_statistics(metric, gold, predicted))
