"""What the two stochastic gradient estimators share: parameters, epochs and when to stop."""

import warnings
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split

from fastnlpml._arrays import Matrix, Rows, fitting_seed, product, values_of
from fastnlpml._checks import check_choice, check_flag, check_integer, check_number
from fastnlpml._storage import Record
from fastnlpml.linear._base import LinearModel, fit_progress
from fastnlpml.linear._sgd import kernels
from fastnlpml.linear._sgd.kernels import StepRule, Targets
from fastnlpml.linear._sgd.training import (
    Checkpoint,
    Descent,
    Model,
    learn_batch,
    shuffled_runs,
    suits_runs,
)

# A loss's name, its kernel, and its threshold: None stands for the parameter epsilon.
Losses = dict[str, tuple[int, float | None]]
REGRESSION_LOSSES: Losses = {
    "squared_error": (kernels.SQUARED_ERROR, 0.0),
    "absolute_error": (kernels.EPSILON_INSENSITIVE, 0.0),
    "huber": (kernels.HUBER, None),
    "epsilon_insensitive": (kernels.EPSILON_INSENSITIVE, None),
    "squared_epsilon_insensitive": (kernels.SQUARED_EPSILON_INSENSITIVE, None),
}
_SCHEDULES = {
    "constant": kernels.CONSTANT,
    "adaptive": kernels.CONSTANT,
    "optimal": kernels.OPTIMAL,
    "invscaling": kernels.INVSCALING,
    "pa1": kernels.PA1,
    "pa2": kernels.PA2,
}
_SPARSE_BIAS_RATE = 0.01  # every row moves the intercept, and few rows move a sparse feature
_ADAPTIVE_CUT, _SLOWEST_ADAPTIVE_RATE = 5, 1e-6


class StochasticGradient(LinearModel):
    """A subclass has scikit-learn's parameters, and says what its targets are."""

    _losses: ClassVar[Losses]
    _aggressive_loss: ClassVar[str]
    _last: Model | None = None  # the last iterate, while coef_ is the mean of the iterates
    loss_curve_: list[float]
    validation_scores_: list[float] | None
    t_: float

    def _keep_model(self, model: Model) -> None:
        raise NotImplementedError

    def _held_out_scores(self, scores: NDArray, targets: Targets, rows: NDArray) -> NDArray:
        """How good each column of scores is on those rows. Higher is better."""
        raise NotImplementedError

    def _rule(self: Any, X: Matrix) -> StepRule:
        loss, threshold = self._losses[check_choice(self.loss, "loss", self._losses)]
        epsilon = check_number(self.epsilon, "epsilon", 0)
        alpha = check_number(self.alpha, "alpha", 0)
        penalty = check_choice(self.penalty, "penalty", ["l2", "l1", "elasticnet", None])
        ratio = float(penalty == "l1")
        if self.l1_ratio is not None or penalty == "elasticnet":
            given = check_number(self.l1_ratio, "l1_ratio", 0, 1)
            ratio = given if penalty == "elasticnet" else ratio
        schedule = _SCHEDULES[check_choice(self.learning_rate, "learning_rate", _SCHEDULES)]
        if schedule >= kernels.PA1 and self.loss != self._aggressive_loss:
            raise ValueError(
                f"learning_rate={self.learning_rate!r} only works with "
                f"loss={self._aggressive_loss!r}; got loss={self.loss!r}."
            )
        rate = check_number(self.eta0, "eta0", 0, strict=True)
        if schedule == kernels.OPTIMAL:
            if not alpha:
                raise ValueError(
                    'alpha must be above 0 with learning_rate="optimal", whose steps are about '
                    "1 / (alpha * t). Set penalty=None, or choose another learning_rate."
                )
            rate = alpha**-0.25  # Bottou's guess at the size of a weight
        is_flag = isinstance(self.average, bool | np.bool_)
        strength, has_bias = alpha * bool(penalty), check_flag(self.fit_intercept, "fit_intercept")
        return StepRule(
            loss=loss,
            threshold=epsilon if threshold is None else threshold,
            schedule=schedule,
            rate=rate,
            power=check_number(self.power_t, "power_t"),
            alpha=alpha,
            l1=strength * ratio,
            l2=strength * (1 - ratio),
            bias_rate=has_bias * (_SPARSE_BIAS_RATE if isinstance(X, Rows) else 1.0),
            average=float(
                min(self.average if is_flag else check_integer(self.average, "average"), 2**63)
            ),
        )

    def _fitted_model(self, shape: tuple[int, int]) -> Model:
        form = self.__linear_form__()
        return _checked_model(form.weights.T, form.bias, shape, "coef_", "intercept_")

    def _first_checkpoint(
        self: Any, shape: tuple[int, int], coef: Any, intercept: Any
    ) -> Checkpoint:
        is_warm = check_flag(self.warm_start, "warm_start") and hasattr(self, "coef_")
        if not is_warm and coef is None and intercept is None:
            return Checkpoint(None)
        weights, bias = (
            self._fitted_model(shape) if is_warm else (np.zeros(shape), np.zeros(shape[1]))
        )
        given = (weights.T if coef is None else coef, bias if intercept is None else intercept)
        return Checkpoint(_checked_model(*given, shape, "coef_init", "intercept_init"))

    def _fit_batch(self: Any, X: Matrix, targets: Targets) -> None:
        if check_flag(self.early_stopping, "early_stopping"):
            raise ValueError("early_stopping should be False with partial_fit, which is one epoch.")
        rule, start = self._rule(X), Checkpoint(None)
        curve: list[float] = []
        if hasattr(self, "coef_"):
            shape = (X.shape[1], targets.class_weights.shape[1])
            shown, step = self._fitted_model(shape), check_number(getattr(self, "t_", 1), "t_", 1)
            start, curve = Checkpoint(shown, None, step), getattr(self, "loss_curve_", [])
            if rule.average and self._last is not None and self._last.weights.shape == shape:
                start = Checkpoint(self._last, shown, step)
        rows = np.arange(X.shape[0])
        if check_flag(self.shuffle, "shuffle"):
            seed = [int(fitting_seed(self.random_state)), int(start.step)]
            np.random.default_rng(seed).shuffle(rows)
        objective, end = learn_batch(X, rows, targets, rule, start)
        curve.append(objective)
        self._keep(end, X, 1, curve, None)

    def _fit_epochs(
        self: Any, X: Matrix, targets: Targets, given: tuple, strata: NDArray | None, progress: bool
    ) -> None:
        """`given` is coef_init and intercept_init."""
        width = targets.class_weights.shape[1]
        start = self._first_checkpoint((X.shape[1], width), *given)
        rule, max_iter = self._rule(X), check_integer(self.max_iter, "max_iter", 1)
        tol = -np.inf if self.tol is None else check_number(self.tol, "tol", 0)
        patience = check_integer(self.n_iter_no_change, "n_iter_no_change", 1, 2**63 - 1)
        share = check_number(self.validation_fraction, "validation_fraction", 0, 1, strict=True)
        shuffle = check_flag(self.shuffle, "shuffle")
        random = np.random.default_rng(fitting_seed(self.random_state))
        rows, held = np.arange(X.shape[0]), None
        if check_flag(self.early_stopping, "early_stopping"):
            rows, held = _split(
                rows, share, strata, targets.sample_weight, int(random.integers(2**32))
            )
            held_X = X.take(held) if isinstance(X, Rows) else X[held]

        in_runs = shuffle and isinstance(X, Rows) and suits_runs(X)
        descent = Descent(X, random.permutation(rows) if in_runs else None, targets, rule, start)
        best, idle, has_stalled = np.full(width, np.inf), np.zeros(width), np.zeros(width, bool)
        curve, validation = [], []
        with fit_progress(self, progress) as advance:
            for _ in range(max_iter):
                if in_runs:
                    values = descent.epoch(shuffled_runs(len(rows), random))
                else:
                    values = descent.epoch(random.permutation(rows) if shuffle else rows)
                curve.append(float(values[0].sum()))
                advance(1)
                if held is not None:
                    last, mean, _step = descent.checkpoint()
                    scores = product(held_X, *(mean or last))  # type: ignore[misc]
                    values = -self._held_out_scores(scores, targets, held)[None]
                    validation.append(-float(values.mean()))
                if self.tol is not None:
                    idle = np.where((values > best - tol).all(axis=0), idle + 1, 0)
                    best = np.minimum(best, values)
                    has_stalled |= idle >= patience
                if has_stalled.all():
                    rate = descent.rule.rate
                    if self.learning_rate != "adaptive" or rate <= _SLOWEST_ADAPTIVE_RATE:
                        break
                    descent.rule = rule._replace(rate=rate / _ADAPTIVE_CUT)
                    idle[:], has_stalled[:] = 0, False
            else:
                if self.tol is not None:
                    warnings.warn(
                        f"Maximum number of iteration reached before convergence. Raise max_iter, "
                        f"which is {max_iter}, or tol.",
                        ConvergenceWarning,
                        stacklevel=3,
                    )
        self._keep(descent.checkpoint(), X, len(curve), curve, validation or None)

    def _keep(
        self: Any, end: Any, X: Matrix, n_iter: int, curve: list, validation: list | None
    ) -> None:
        dtype = values_of(X).dtype
        self._keep_model(Model(*(part.astype(dtype, copy=False) for part in end.mean or end.last)))
        self._last, self.t_, self.n_iter_ = end.last if end.mean else None, end.step, n_iter
        self.loss_curve_, self.validation_scores_ = curve, validation

    def _saved_state(self) -> dict[str, Any]:
        own = {
            name: getattr(self, name, None) for name in ("t_", "loss_curve_", "validation_scores_")
        }
        return super()._saved_state() | own | {"last": self._last and self._last._asdict()}

    def _restore(self, state: Record) -> None:
        super()._restore(state)
        if state.has("t_"):
            self.t_, self.loss_curve_ = state.value("t_"), state.value("loss_curve_", list)
            self.validation_scores_ = state.value("validation_scores_", list | None)
        if state.has("last"):
            last, shape = state.record("last"), self.__linear_form__().weights.shape
            self._last = Model(
                last.array("weights", np.float64, *shape), last.array("bias", np.float64, shape[1])
            )


def _checked_model(coef: Any, intercept: Any, shape: tuple[int, int], *names: str) -> Model:
    try:
        is_single = isinstance(coef, np.ndarray) and coef.dtype == np.float32
        weights = np.atleast_2d(np.asarray(coef, np.float32 if is_single else float))
        bias = np.atleast_1d(np.asarray(intercept, float))
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{' and '.join(names)} must hold real numbers: {error}.") from None
    for array, wanted, name in zip((weights, bias), (shape[::-1], shape[1:]), names, strict=True):
        if array.shape != wanted:
            raise ValueError(
                f"{name} has the shape {array.shape}, but this data needs {wanted}. Start afresh, "
                "without it."
            )
    return Model(weights.T, bias)


def _split(
    rows: NDArray, share: float, strata: Any, weights: NDArray, seed: int
) -> tuple[NDArray, NDArray]:
    try:
        kept, held = train_test_split(rows, test_size=share, stratify=strata, random_state=seed)
    except ValueError as error:
        raise ValueError(
            f"early_stopping cannot hold out validation_fraction={share:g} of {len(rows)} rows. "
            f"{error}"
        ) from None
    if not weights[held].any():
        raise ValueError(
            "The sample weights of the held-out rows are all zero. Use another random_state."
        )
    return np.sort(kept), np.sort(held)
