"""Cross-validation, plain and nested."""

from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from fastnlpml import metrics, stats
from fastnlpml._scoring import is_additive, item_statistics, scores_of_totals
from fastnlpml.selection._folds.experiment import Experiment
from fastnlpml.selection._folds.leave_one_out import predict_each_from_the_rest
from fastnlpml.selection._folds.splits import Fold, Split, join, leaves_one_out, take

if TYPE_CHECKING:
    import pandas

_LEVEL = 0.95
_MOST_ADDED = 9  # times the variance; a greater level would round to 1


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """The result of a cross-validation.

    Attributes
    ----------
    scores : ndarray of shape (n_folds,)
    predictions
        What each item got from the model that did not train on it, in the order of the items.
    rows : ndarray
        The item of each prediction. With repeated or hold-out splits, some recur or are missing.
    estimate : Estimate
        The score of all the predictions together. Its interval allows for other test items and
        for other training items (Nadeau and Bengio, 2003).
    best_params : list of dict
        In a nested cross-validation, the point of the grid that each fold chose.
    """

    scores: np.ndarray
    predictions: Any = field(repr=False)
    rows: np.ndarray = field(repr=False)
    estimate: stats.Estimate
    best_params: list[dict[str, Any]] | None = None

    def __str__(self) -> str:
        return f"{self.estimate.signature}: {self.estimate}, over {len(self.scores):,} folds"

    def to_pandas(self) -> "pandas.DataFrame":
        """One row: the score with its ends, and the number of folds."""
        return CrossValidations({self.estimate.signature: self}).to_pandas()


class CrossValidations(dict[str, CrossValidation]):
    """The ``CrossValidation`` of each of several metrics, from the same fits."""

    def __str__(self) -> str:
        return "\n".join(map(str, self.values()))

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each metric: its score with its ends, and the number of folds."""
        rows = ({"score": each.estimate, "n_folds": len(each.scores)} for each in self.values())
        return stats.data_frame(self, rows, "metric")


def cross_validate(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 10,
    metric: Any = "accuracy",
    groups: Any = None,
    progress: bool = False,
) -> Any:
    """Score an estimator on items that it was not trained on.

    Parameters
    ----------
    estimator
        A classifier, a regressor or a tagger. It is cloned, and left as it is.
    X, y
        Texts, a matrix or sentences, and their labels or tags.
    cv : int, "loo", a scikit-learn splitter, or (train, test) pairs of rows
        An int means shuffled folds with a fixed seed, stratified where y is a class per item.
        "loo" leaves out one item, or one group. For multinomial, Bernoulli or complement naive
        Bayes on a matrix, it subtracts each item's counts and does not refit, unless ``alpha`` is
        0 or ``norm`` is set. With an int or "loo" and no ``groups``, texts that are equal but for
        case and spacing share a fold, unless the distinct texts are too few for that.
    metric : str, Metric or a list of them
        For a tagger, "accuracy" is that of its tokens. "log_loss" and "roc_auc" get probabilities.
    groups : sequence, optional
        Each item's group, such as its author. A group stays within one fold.

    Returns
    -------
    CrossValidation
        For a list of metrics, a dict of them by metric, which also prints and has ``to_pandas``.

    Notes
    -----
    Folds run on the thread pool. scikit-learn's SVMs and LIBLINEAR solvers run one fold at a time,
    because they share one random generator.

    Examples
    --------
    >>> from fastnlpml.classify import TextClassifier
    >>> texts, labels = ["good film", "bad film", "good plot", "bad plot"] * 5, [1, 0] * 10
    >>> print(cross_validate(TextClassifier(), texts, labels, cv=5))
    accuracy: 1 (95% CI 0.6982 to 1), over 5 folds
    """
    is_list = isinstance(metric, list | tuple)
    named = stats.metrics_by_name(metric) if is_list else {"": metrics.get(metric)}
    # Any metric of probabilities leads, since it decides whether the fits must be calibrated.
    leading = max(named.values(), key=lambda each: each.takes_probabilities)
    experiment = Experiment([estimator], X, y, leading, groups, progress)
    scored = [experiment.scored_by(each) for each in named.values()]
    results = _without_refitting(scored, estimator) if leaves_one_out(cv) else None
    results = results or _by_refitting(scored, cv)
    return CrossValidations(zip(named, results, strict=True)) if is_list else results[0]


def _without_refitting(scored: list[Experiment], estimator: Any) -> list[CrossValidation] | None:
    if scored[0].n_items < 2:
        raise ValueError("Leaving one out needs at least two items.")
    outputs = [predict_each_from_the_rest(each, estimator) for each in scored]
    return None if outputs[0] is None else list(map(_summarise_items, scored, outputs))


def _by_refitting(scored: list[Experiment], cv: Any) -> list[CrossValidation]:
    """Each fold is fitted once for all the metrics."""
    experiment, scorers = scored[0], [each.metric for each in scored]
    split = experiment.split(cv)

    def run(fold: Fold) -> list[Any]:
        train = fold.training_rows(experiment.n_items)
        return [output for [output] in experiment.predict_for(scorers, 0, train, fold.test)]

    outputs = map(list, zip(*experiment.map(run, split.folds), strict=True))
    if leaves_one_out(cv) and split.groups is None:
        return list(map(_summarise_items, scored, map(join, outputs)))
    return [summarise(each, split, output) for each, output in zip(scored, outputs, strict=True)]


def nested_cross_validate(
    estimator: Any,
    grid: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 10,
    inner_cv: Any = 5,
    metric: Any = "accuracy",
    groups: Any = None,
    progress: bool = False,
) -> CrossValidation:
    """Score the whole procedure of choosing parameters and fitting.

    Each outer fold chooses from ``grid`` by the mean score of an inner cross-validation of its own
    training items. A tie goes to the earliest point.

    Parameters
    ----------
    grid : dict of lists, or a list of those
        As for ``GridSearchCV``.

    Examples
    --------
    >>> from fastnlpml.naive_bayes import MultinomialNB
    >>> X, y = [[3, 0], [2, 1], [2, 0], [0, 3]] * 6, [0, 0, 0, 1] * 6
    >>> grid = {"alpha": [1e3, 1]}
    >>> nested_cross_validate(MultinomialNB(), grid, X, y, cv=2, inner_cv=2).best_params
    [{'alpha': 1}, {'alpha': 1}]
    """
    points = list(ParameterGrid(grid))
    if not points:
        raise ValueError("The grid has no points. Pass a dict from parameters to lists of values.")
    experiment = Experiment(with_each(estimator, points), X, y, metric, groups, progress)
    split, sign = experiment.split(cv), 1 if experiment.metric.higher_is_better else -1
    folds = split.folds

    def run(outer: tuple[Fold, list[Fold]]) -> tuple[int, Any]:
        (fold, inner), totals = outer, np.zeros(len(points))
        for candidate in range(len(points)):
            for part in inner:
                [predicted] = experiment.predict(candidate, part.training_rows(0), part.test)
                totals[candidate] += sign * experiment.score(part.test, predicted)
        best = int(np.argmax(totals))
        return best, experiment.predict(best, fold.training_rows(experiment.n_items), fold.test)[0]

    parts = (fold.training_rows(experiment.n_items) for fold in folds)
    try:
        inner_folds = [experiment.split(inner_cv, rows).folds for rows in parts]
    except (TypeError, ValueError) as error:
        error.add_note("These are the inner folds, so cv here is inner_cv.")
        raise
    results = experiment.map(run, list(zip(folds, inner_folds, strict=True)))
    chosen, outputs = zip(*results, strict=True)
    return summarise(experiment, split, list(outputs), [points[best] for best in chosen])


def with_each(estimator: Any, points: list[dict[str, Any]]) -> list[Any]:
    if not hasattr(estimator, "set_params"):
        raise TypeError(f"Expected an estimator with set_params; got {estimator!r:.60}.")
    for name in (name for point in points for name in point if not isinstance(name, str)):
        raise TypeError(f"In grid, a parameter's name must be a string; got {name!r:.60}.")
    return [clone(estimator).set_params(**clone(point, safe=False)) for point in points]


def summarise(
    experiment: Experiment, split: Split, outputs: list[Any], best_params: Any = None
) -> CrossValidation:
    folds = split.folds
    scores = list(map(experiment.score, (fold.test for fold in folds), outputs))
    rows = np.concatenate([fold.test for fold in folds])
    order = np.argsort(rows, kind="stable")
    rows, predictions = rows[order], take(join(outputs), order)
    n_items = experiment.n_items
    sizes = [n_items - len(test) if train is None else len(train) for test, train in folds]
    estimate = _pooled(experiment, rows, predictions, split.groups, float(np.mean(sizes)))
    return CrossValidation(np.array(scores), predictions, rows, estimate, best_params)


def _summarise_items(experiment: Experiment, predictions: Any) -> CrossValidation:
    """``summarise`` where each item is a fold, with all scored in one call."""
    items, metric = np.arange(experiment.n_items), experiment.metric
    scores = np.full(len(items), np.nan)  # a rank statistic has no value on one item
    if is_additive(metric):
        rows, row_of_item = item_statistics(metric, experiment.y, predictions)
        totals = rows.T.toarray() if sparse.issparse(rows) else rows.T
        scores = scores_of_totals(metric, totals)[row_of_item]
    estimate = _pooled(experiment, items, predictions, None, len(items) - 1)
    return CrossValidation(scores, predictions, items, estimate)


def _pooled(
    experiment: Experiment,
    rows: np.ndarray,
    predictions: Any,
    groups: np.ndarray | None,
    n_training: float,
) -> stats.Estimate:
    """Folds share training items, so the variance is 1 / tested + 1 / trained, not the first alone.

    That is Nadeau and Bengio's (2003) correction. Here it multiplies z, by way of the level.
    """
    # An item that is tested several times is still one item, so its tests stay together.
    n_tested = np.count_nonzero(np.diff(rows)) + 1
    units = rows if n_tested < len(rows) and n_tested > 1 else None
    if groups is not None and np.ptp(groups[rows]):
        units = groups[rows]
    factor, normal = (1 + min(n_tested / n_training, _MOST_ADDED)) ** 0.5, NormalDist()
    level = 1 - 2 * normal.cdf(factor * normal.inv_cdf((1 - _LEVEL) / 2))
    gold = take(experiment.y, rows)
    found = stats.confidence_interval(
        experiment.metric, gold, predictions, confidence_level=level, groups=units, random_state=0
    )
    draw: Any = lambda: found.distribution  # noqa: E731
    error = factor * found.standard_error
    return replace(found, standard_error=error, distribution=draw, confidence_level=_LEVEL)
