"""Linear regression by stochastic gradient descent."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from fastnlpml._arrays import check_matrix, check_sample_weight, remember_features
from fastnlpml.linear._base import LinearRegressor, check_targets
from fastnlpml.linear._sgd.base import REGRESSION_LOSSES, StochasticGradient
from fastnlpml.linear._sgd.kernels import Targets
from fastnlpml.linear._sgd.training import Model


class SGDRegressor(RegressorMixin, StochasticGradient, LinearRegressor):
    """Linear regression by stochastic gradient descent: a drop-in for scikit-learn's.

    It minimises ``mean(weight * loss) + alpha * penalty``. The other parameters are as in
    `SGDClassifier`.

    Parameters
    ----------
    loss : str
        With e the distance of a score from its target:

        - "squared_error": ``e^2 / 2``, and "absolute_error": ``e``
        - "huber": ``e^2 / 2`` up to `epsilon`, and then straight
        - "epsilon_insensitive": ``max(0, e - epsilon)``
        - "squared_epsilon_insensitive": the square of that

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : ndarray of shape (1,)
    n_iter_, t_, loss_curve_
        As in `SGDClassifier`.
    validation_scores_ : list of float or None
        With early stopping, each epoch's held-out R squared.

    Examples
    --------
    >>> from fastnlpml.linear import SGDRegressor
    >>> model = SGDRegressor(max_iter=5000, tol=None).fit([[-1], [0], [1]], [-1, 1, 3])
    >>> model.predict([[2]]).round(1).tolist()
    [5.0]
    """

    _losses = REGRESSION_LOSSES
    _aggressive_loss = "epsilon_insensitive"

    def __init__(
        self,
        loss: str = "squared_error",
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
        random_state: Any = None,
        learning_rate: str = "invscaling",
        eta0: float = 0.01,
        power_t: float = 0.25,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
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
        self.random_state = random_state
        self.learning_rate = learning_rate
        self.eta0 = eta0
        self.power_t = power_t
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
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
        """Fit to a number per row."""
        matrix = check_matrix(X, self, fitting=True)
        targets = _targets(y, sample_weight, matrix.shape[0])
        self._fit_epochs(matrix, targets, (coef_init, intercept_init), None, progress)
        remember_features(self, X, matrix.shape[1])
        return self

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Take one epoch on a batch."""
        is_first = not self.__sklearn_is_fitted__()
        matrix = check_matrix(X, self, fitting=is_first)
        self._fit_batch(matrix, _targets(y, sample_weight, matrix.shape[0]))
        if is_first:
            remember_features(self, X, matrix.shape[1])
        return self

    def sparsify(self) -> Self:
        """Store `coef_` as a sparse matrix, which makes an L1 model smaller and slower to use."""
        self.coef_ = sparse.csr_matrix(self.__linear_form__().weights.T)
        return self

    def densify(self) -> Self:
        """Undo `sparsify`."""
        self.coef_ = self.__linear_form__().weights[:, 0].copy()
        return self

    def _held_out_scores(self, scores: NDArray, targets: Targets, rows: NDArray) -> NDArray:
        if len(rows) < 2:
            raise ValueError(
                "early_stopping needs 2 held-out rows or more. Raise validation_fraction."
            )
        values, weights = targets.values[rows], targets.sample_weight[rows]
        return np.array([r2_score(values, scores[:, 0], sample_weight=weights)])

    def _keep_model(self, model: Model) -> None:
        self.coef_, self.intercept_ = model.weights[:, 0], model.bias


def _targets(y: Any, sample_weight: Any, n_rows: int) -> Targets:
    values, weights = check_targets(y, n_rows), check_sample_weight(sample_weight, n_rows)
    return Targets(values, np.zeros((1, n_rows), np.uint8), weights, np.ones((2, 1)))
