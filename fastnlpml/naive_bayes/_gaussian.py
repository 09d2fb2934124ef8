"""Gaussian naive Bayes."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnlpml._arrays import Labels, LinearForm, Matrix, check_matrix, frozen
from fastnlpml._checks import check_number
from fastnlpml._storage import Record
from fastnlpml.naive_bayes._base import NaiveBayes, Statistics, check_priors
from fastnlpml.naive_bayes._groups import Groups, map_lines
from fastnlpml.naive_bayes._kernels import gaussian_scores

# A variance of 0 is scored as this: a spike at the mean, with a finite height. Any other value
# scores below _MISSED_SPIKE, and is impossible.
_SMALLEST_VARIANCE = 1e-300
_MISSED_SPIKE = -1e200
_MOMENTS = ("weights", "means", "variances")


class GaussianNB(NaiveBayes):
    """Naive Bayes for dense, real features: each is normally distributed within a class.

    Parameters
    ----------
    priors : array of shape (n_classes,), optional
        Fixed priors that sum to 1, in the order of `classes_`.
    var_smoothing : float, default 1e-9
        This share of the largest variance of any feature is added to every variance. A variance
        of exactly 0 rules out every value but the mean.

    Attributes
    ----------
    classes_, class_count_, class_prior_ : ndarray of shape (n_classes,)
    theta_, var_ : ndarray of shape (n_classes, n_features)
        Means and smoothed variances.
    epsilon_ : float
        What was added to the variances.
    n_features_in_ : int
    feature_names_in_ : ndarray
        Only where X has column names.

    Examples
    --------
    >>> from fastnlpml.naive_bayes import GaussianNB
    >>> model = GaussianNB().fit([[1.0], [2.0], [8.0], [9.0]], ["short", "short", "long", "long"])
    >>> model.predict([[3.0], [6.5]]).tolist()
    ['short', 'long']
    """

    class_prior_: NDArray
    theta_: NDArray
    var_: NDArray
    epsilon_: float
    # (3, n_features): the number, mean and variance of all rows, unweighted. They set epsilon_.
    _overall: NDArray
    _saved_attributes = (
        *NaiveBayes._saved_attributes,
        "_overall",
        "class_prior_",
        "epsilon_",
        "theta_",
        "var_",
    )

    def __init__(self, *, priors: Any = None, var_smoothing: float = 1e-9) -> None:
        self.priors = priors
        self.var_smoothing = var_smoothing

    def _training_matrix(self, X: Any, first: bool) -> Matrix:
        return check_matrix(X, self, fitting=first, accept_sparse=False)

    def _gather(self, X: NDArray, labels: Labels, weights: NDArray) -> Statistics:
        if labels.multilabel:
            pairs = np.stack([~labels.codes, labels.codes], axis=2)
            groups, shape = Groups.of_columns(pairs.reshape(len(X), -1), weights), pairs.shape[1:]
        else:
            shape = labels.classes.shape
            groups = Groups.of_classes(labels.codes, len(labels.classes), weights)
        moments = (groups.totals()[:, np.newaxis], *groups.moments(X))
        if (weights == 1).all():  # One model's classes hold every row once.
            overall = _combine(*(table[: shape[-1]] for table in moments))
        else:
            everything = Groups(np.ones(len(X)), np.arange(len(X)), np.array([0, len(X)]))
            overall = _combine(np.array([[len(X)]]), *everything.moments(X))
        return {
            "overall": np.array(np.broadcast_arrays(*overall)),
            "precision": np.zeros((), X.dtype),
            **{
                f"class_{name}": table.reshape(*shape, -1)
                for name, table in zip(_MOMENTS, moments, strict=True)
            },
        }

    def _statistics(self) -> Statistics:
        counts, means, variances = self._tables("class_count_", "theta_", "var_")
        return {
            "overall": self._overall,
            "precision": np.zeros((), self._precision()),
            "class_weights": counts[..., np.newaxis],
            "class_means": means,
            "class_variances": np.maximum(variances - self.epsilon_, 0),
        }

    def _pool(self, old: Statistics, new: Statistics) -> Statistics:
        names = [f"class_{name}" for name in _MOMENTS]
        moments = _combine(*(np.stack([old[name], new[name]]) for name in names))
        return {
            "overall": np.array(_combine(*np.stack([old["overall"], new["overall"]], axis=1))),
            "precision": old["precision"],
            **dict(zip(names, moments, strict=True)),
        }

    def _estimate(self, statistics: Statistics) -> dict[str, Any]:
        counts, dtype = statistics["class_weights"][..., 0], statistics["precision"].dtype
        smoothing = check_number(self.var_smoothing, "var_smoothing", 0)
        if self.priors is None:
            priors = counts / counts.sum(axis=-1, keepdims=True)
        else:
            priors = check_priors(self.priors, "priors", counts.shape)
            if not np.allclose(sums := priors.sum(axis=-1), 1):
                raise ValueError(f"The sum of the priors should be 1. It is {sums}.")
        with np.errstate(over="ignore", invalid="ignore"):
            epsilon = dtype.type(smoothing * statistics["overall"][2].max())
            variances = (statistics["class_variances"] + epsilon).astype(dtype)
        if not np.isfinite(variances).all():
            raise ValueError(
                f"The variances overflow {dtype}. Scale X or sample_weight down, "
                "or lower var_smoothing."
            )
        return {
            "class_count_": counts.astype(dtype),
            "class_prior_": priors.astype(dtype),
            "theta_": statistics["class_means"].astype(dtype),
            "var_": variances,
            "epsilon_": epsilon,
            "_overall": statistics["overall"],
        }

    def __pool_classes__(self) -> None:
        """Derive the moments of all rows, which `partial_fit` needs and scikit-learn lacks."""
        n_rows, means = self.class_count_.sum(), self.theta_
        shares = self.class_count_ / n_rows
        variance = shares @ (self.var_ - self.epsilon_ + (means - shares @ means) ** 2)
        self._overall = np.array(np.broadcast_arrays(n_rows, shares @ means, variance), float)

    def _restore(self, state: Record) -> None:
        super()._restore(state)
        _, means, _ = self._tables("class_prior_", "theta_", "var_")
        state.require(np.shape(self._overall) == (3, means.shape[-1]), "has a bad _overall")
        state.require(np.asarray(self._overall).dtype.kind == "f", "has a bad _overall")

    def _precision(self) -> type:
        return np.float32 if np.asarray(self.theta_).dtype == np.float32 else np.float64

    def _scores(self, X: Any) -> tuple[LinearForm, NDArray]:
        priors, means, variances = self._tables("class_prior_", "theta_", "var_")
        X = check_matrix(X, self, fitting=False, accept_sparse=False)
        if X.shape[1] != means.shape[-1]:
            raise ValueError(f"X has {X.shape[1]} features, but theta_ has {means.shape[-1]}.")
        means = frozen(means).reshape(priors.size, -1)
        variances = np.maximum(frozen(variances).reshape(means.shape), _SMALLEST_VARIANCE)
        with np.errstate(divide="ignore"):
            log_priors = np.log(priors).ravel()
        bias = log_priors - 0.5 * np.log(2 * np.pi * variances).sum(axis=1)
        scores = np.empty((len(X), priors.size))
        task = partial(gaussian_scores, X, means, 1 / variances, bias, scores)
        map_lines(task, len(X), 1 + means.size // 8)
        if variances.min() == _SMALLEST_VARIANCE:
            scores[scores < _MISSED_SPIKE] = -np.inf
        # The scores are not linear in X, so this form has no weights and only reads them.
        link: Any = "softmax" if priors.ndim == 1 else "label_pairs"
        form = LinearForm(np.empty((0, priors.size)), bias, link, log_priors=log_priors)
        with np.errstate(over="ignore"):
            return form, scores.astype(np.result_type(X, self._precision()), copy=False)


def _combine(weights: NDArray, means: NDArray, variances: NDArray) -> tuple[NDArray, ...]:
    """The weight, mean and variance of sets of samples together, along the first axis."""
    total = weights.sum(axis=0)
    shares = weights / np.where(total > 0, total, 1)
    # Measured from the heaviest set's mean, equal means stay exactly equal.
    origin = np.take_along_axis(means, weights.argmax(axis=0, keepdims=True), axis=0)[0]
    with np.errstate(over="ignore", invalid="ignore"):
        mean = origin + (shares * (means - origin)).sum(axis=0)
        return total, mean, (shares * (variances + (means - mean) ** 2)).sum(axis=0)
