"""Linear classifiers by stochastic gradient descent."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit
from sklearn.utils.metaestimators import available_if

from fastnlpml._arrays import (
    Labels,
    LinearForm,
    check_matrix,
    check_sample_weight,
    encode_batch,
    encode_labels,
    remember_features,
    softmax,
)
from fastnlpml._checks import check_integer
from fastnlpml._threads import MAX_THREADS
from fastnlpml.linear._base import LinearClassifier, side_weights
from fastnlpml.linear._sgd.base import REGRESSION_LOSSES, Losses, StochasticGradient
from fastnlpml.linear._sgd.kernels import HINGE, LOG_LOSS, MODIFIED_HUBER, SQUARED_HINGE, Targets
from fastnlpml.linear._sgd.training import Model
from fastnlpml.linear._solvers.kernels.lanes import LANES


@dataclass(frozen=True)
class _OneVersusRest(LinearForm):
    """Each class has a probability against the rest, and those are scaled to sum to 1."""

    is_clipped: bool = False  # the modified Huber loss's probability, in place of the logistic one

    def probabilities(self, scores: NDArray, *, log: bool = False) -> NDArray:
        scores = np.where(np.isnan(scores), -np.inf, scores)
        if self.link == "logistic":
            scores = np.hstack([-scores, scores])
        with np.errstate(divide="ignore"):
            logs = np.log((scores.clip(-1, 1) + 1) / 2) if self.is_clipped else log_expit(scores)
        if self.multilabel:
            return logs if log else np.exp(logs)
        return softmax(logs, log=log)


def _gives_probabilities(model: Any) -> bool:
    if model.loss not in ("log_loss", "modified_huber"):
        raise AttributeError(
            f'loss={model.loss!r} gives no probabilities. Use "log_loss" or "modified_huber".'
        )
    return True


class SGDClassifier(StochasticGradient, LinearClassifier):
    """A linear classifier by stochastic gradient descent: a drop-in for scikit-learn's.

    Each class against the rest, or each label, minimises ``mean(weight * loss) + alpha * penalty``.
    The penalty is ``l1_ratio * |w|_1 + (1 - l1_ratio) / 2 * |w|^2``. A step costs in proportion to
    its row's non-zeros, under every penalty and with averaging.

    Parameters
    ----------
    loss : str
        With the margin m, which is the score times 1 or -1:

        - "hinge": ``max(0, 1 - m)``, and "squared_hinge": its square
        - "modified_huber": the squared hinge, but ``-4 m`` below -1
        - "perceptron": ``max(0, -m)``
        - "log_loss": ``log(1 + exp(-m))``
        - any loss of `SGDRegressor`, on targets of 1 and -1
    penalty : {"l2", "l1", "elasticnet", None}
    alpha : float
        The weight of the penalty. It also sets the "optimal" learning rate.
    l1_ratio : float
        The elastic net's share of L1.
    fit_intercept : bool
    max_iter : int
        The most epochs.
    tol : float or None
        An epoch is idle for a class if it improves on that class's best by less than this, both in
        the objective and in the loss alone. None runs all ``max_iter`` epochs.
    shuffle : bool
    verbose : int
        Above 0, the same as ``progress=True`` in `fit`.
    epsilon : float
        Where the Huber and epsilon-insensitive losses bend.
    n_jobs : int, optional
        Accepted as scikit-learn's hint. `fastnlpml.threads` sets the threads.
    random_state : int, optional
        Seeds the order of the rows and the held-out split. None is a fixed seed.
    learning_rate : {"optimal", "constant", "invscaling", "adaptive", "pa1", "pa2"}
    eta0, power_t : float
        The first rate and, under "invscaling", its decay: ``eta0 / t ** power_t``.
    early_stopping : bool
        Judge epochs by the score on a held-out ``validation_fraction`` of the rows.
    validation_fraction : float
    n_iter_no_change : int
        Stop when every class has had so many idle epochs in a row. The last model is kept.
    class_weight : dict or "balanced", optional
        With an indicator matrix, it weighs the classes 0 and 1 of each label.
    warm_start : bool
        Start `fit` from the present `coef_` and `intercept_`.
    average : bool or int
        Keep the mean of the iterates, from the first step or from this one.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (n_classes, n_features), or (1, n_features) for two classes
    intercept_ : ndarray of shape (n_classes,) or (1,)
    n_iter_ : int
    t_ : float
        The number of the next step.
    loss_curve_ : list of float
        For each epoch or batch, the mean loss that its rows met plus the penalty at its end,
        summed over classes.
    validation_scores_ : list of float or None
        With early stopping, each epoch's held-out accuracy of a class against the rest, averaged.

    Examples
    --------
    >>> from fastnlpml.linear import SGDClassifier
    >>> X = [[3, 0], [2, 1], [0, 2], [1, 3]]
    >>> SGDClassifier().fit(X, ["bad", "bad", "good", "good"]).predict([[0, 4]]).tolist()
    ['good']
    """

    _losses: ClassVar[Losses] = {
        "hinge": (HINGE, 1.0),
        "log_loss": (LOG_LOSS, 0.0),
        "modified_huber": (MODIFIED_HUBER, 1.0),
        "squared_hinge": (SQUARED_HINGE, 1.0),
        "perceptron": (HINGE, 0.0),
        **REGRESSION_LOSSES,
    }
    _aggressive_loss = "hinge"

    def __init__(
        self,
        loss: str = "hinge",
        *,
        penalty: str | None = "l2",
        alpha: float = 0.0001,
        l1_ratio: float | None = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        shuffle: bool = True,
        verbose: int = 0,
        epsilon: float = 0.1,
        n_jobs: int | None = None,
        random_state: Any = None,
        learning_rate: str = "optimal",
        eta0: float = 0.01,
        power_t: float = 0.5,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        class_weight: Any = None,
        warm_start: bool = False,
        average: bool | int = False,
    ) -> None:
        self.loss = loss
        self.penalty = penalty
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.shuffle = shuffle
        self.verbose = verbose
        self.epsilon = epsilon
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.learning_rate = learning_rate
        self.eta0 = eta0
        self.power_t = power_t
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.average = average

    def fit(
        self,
        X: Any,
        y: Any,
        coef_init: Any = None,
        intercept_init: Any = None,
        sample_weight: Any = None,
        *,
        progress: bool = False,
    ) -> Self:
        """Fit to a label per row, or to a 0/1 matrix with a column per label."""
        matrix = check_matrix(X, self, fitting=True)
        labels = encode_labels(y, matrix.shape[0], indicator=True)
        targets = self._targets(labels, sample_weight)
        strata = None if labels.multilabel else labels.codes
        self._fit_epochs(matrix, targets, (coef_init, intercept_init), strata, progress)
        self.classes_, self._multilabel = labels.classes, labels.multilabel
        remember_features(self, X, matrix.shape[1])
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Take one epoch on a batch. The first call needs all `classes`, unless y is a matrix."""
        is_first = not self.__sklearn_is_fitted__()
        matrix = check_matrix(X, self, fitting=is_first)
        if isinstance(self.class_weight, str) and self.class_weight == "balanced":
            raise ValueError(
                "class_weight 'balanced' is not supported for partial_fit, which sees one batch. "
                "Pass a dict, such as compute_class_weight gives for a sample of the labels."
            )
        labels = encode_batch(y, matrix.shape[0], classes, None if is_first else self.classes_)
        kind = labels.multilabel, len(labels.classes)
        if not is_first and kind != (self._multilabel, len(self.classes_)):
            raise ValueError(
                "Every batch needs the first one's kind of y: a label per row, or a 0/1 matrix of "
                "the same width."
            )
        self._fit_batch(matrix, self._targets(labels, sample_weight))
        if is_first:
            self.classes_, self._multilabel = labels.classes, labels.multilabel
            remember_features(self, X, matrix.shape[1])
        return self

    @available_if(_gives_probabilities)
    def predict_proba(self, X: Any) -> NDArray:
        """The probability of each class or label, under "log_loss" and "modified_huber"."""
        return self._proba(X, log=False)

    @available_if(_gives_probabilities)
    def predict_log_proba(self, X: Any) -> NDArray:
        """The logarithm of `predict_proba`."""
        return self._proba(X, log=True)

    def __linear_form__(self) -> LinearForm:
        form = super().__linear_form__()
        return _OneVersusRest(
            form.weights, form.bias, form.link, is_clipped=self.loss == "modified_huber"
        )

    def _targets(self, labels: Labels, sample_weight: Any) -> Targets:
        if self.n_jobs is not None:
            check_integer(self.n_jobs, "n_jobs", -MAX_THREADS)
        codes, n_classes = labels.codes, len(labels.classes)
        if n_classes < 2:
            raise ValueError(
                f"The number of classes has to be greater than one; got {n_classes} class: "
                f"{labels.classes.tolist()} in y."
            )
        weights = check_sample_weight(sample_weight, len(codes))
        # As in scikit-learn's estimator, "balanced" counts rows and not their weights.
        sides = side_weights(self.class_weight, labels, np.ones(len(codes)))
        if labels.multilabel or n_classes == 2:
            members = np.packbits(codes.reshape(len(codes), -1), axis=1, bitorder="little").T
        else:
            members = np.zeros((-(-n_classes // LANES), len(codes)), np.uint8)
            members[codes // LANES, np.arange(len(codes))] = 1 << codes % LANES
        return Targets(np.empty(0), np.ascontiguousarray(members, np.uint8), weights, sides)

    def _held_out_scores(self, scores: NDArray, targets: Targets, rows: NDArray) -> NDArray:
        inside = np.unpackbits(targets.members[:, rows], 0, scores.shape[1], bitorder="little")
        return np.average((scores > 0) == inside.T, axis=0, weights=targets.sample_weight[rows])

    def _keep_model(self, model: Model) -> None:
        self.coef_, self.intercept_ = model.weights.T, model.bias
