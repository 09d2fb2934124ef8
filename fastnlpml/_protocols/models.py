"""The protocols. Like NumPy's ``__array__``, their methods are for libraries and not for users."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self, runtime_checkable

if TYPE_CHECKING:
    from collections.abc import Sequence

    import numpy as np

    from fastnlpml._arrays import Labels, LinearForm
    from fastnlpml._protocols.blocks import Pass
    from fastnlpml._protocols.class_counts import ClassCounts
    from fastnlpml._tokens import Analyzer, Fitted, Limits, TermCounts, Vocabulary, Weighting


class TakesTexts:
    """A mixin that tells scikit-learn that the input is strings, and not a matrix."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def is_ours(model: Any) -> bool:
    """False for a user's subclass, which may fit or predict in its own way."""
    return type(model).__module__.startswith("fastnlpml.")


def linear_form_of(model: Any) -> LinearForm | None:
    """The present weights and bias of a model whose scores are ``X @ weights + bias``."""
    return model.__linear_form__() if is_ours(model) and hasattr(model, "__linear_form__") else None


@runtime_checkable
class FitsFromCounts(Protocol):
    """Naive Bayes on counts: a function of two tables that add up over batches of rows."""

    def __class_counts__(self, X: Any, labels: Labels, weights: np.ndarray) -> tuple[Any, Any]:
        """Check X, and give its ``class_count_`` and ``feature_count_``. Nothing is stored."""

    def __sparse_counts__(self, X: Any, labels: Labels, weights: np.ndarray) -> tuple[Any, Any]:
        """The same with a sparse matrix of sums, which `__fit_counts__` then keeps sparse."""

    def __counts__(self) -> tuple[Any, Any]:
        """The two tables that it was fitted to."""

    def __fit_counts__(self, classes: np.ndarray, class_count: Any, feature_count: Any) -> Self:
        """Set every fitted attribute, as `fit` would on the rows that were counted."""


@runtime_checkable
class FitsInPasses(Protocol):
    """A classifier that needs only sums over blocks of rows."""

    def __check_passes__(self) -> None:
        """Raise if the parameters are wrong, or need all rows at once."""

    def __fit_passes__(
        self,
        run: Pass,
        classes: np.ndarray,
        multilabel: bool,
        n_features: int,
        dtype: np.dtype,
        progress: bool,
    ) -> Self:
        """Fit to the blocks that ``run`` visits, which came from a matrix of ``dtype``."""


@runtime_checkable
class HasLikelihood(Protocol):
    """A model whose likelihood its public attributes do not give."""

    def __likelihood__(self, X: Any, y: Any) -> tuple[np.ndarray, int]:
        """The log likelihood of each item, and the number of free parameters."""


class TermCounter(NamedTuple):
    """A vectorizer's parameters, checked."""

    analyzer: Analyzer
    limits: Limits | None  # None where columns are hashes
    needs_idf: bool
    dtype: np.dtype  # of its matrices


class TermColumns(NamedTuple):
    """A fitted vectorizer, as kernels read it."""

    lookup: Any  # for `look_up`
    weighting: Weighting
    vocabulary: Vocabulary | None  # None where columns are hashes


@runtime_checkable
class CountsTerms(Protocol):
    """A vectorizer."""

    def __term_counter__(self, fitting: bool = False) -> TermCounter:
        """With ``fitting``, also warn of parameters that have no effect."""

    def __term_columns__(self) -> TermColumns:
        """The very same object, until an attribute of the vectorizer is set."""


@runtime_checkable
class FitsFromTermCounts(CountsTerms, Protocol):
    """A vectorizer that has a vocabulary, which it can take from counts made elsewhere."""

    def __term_counts__(self) -> list[TermCounts] | None:
        """Every term seen, in batches: [] for given columns, and None if some terms are lost."""

    def __fitted_terms__(self) -> Fitted:
        """The vocabulary and its frequencies. Unlike its columns, they need no hash table."""

    def __fit_term_counts__(self, batches: list[TermCounts] | None, fitted: Fitted | None) -> None:
        """Become fitted. Without ``fitted``, the batches are pruned when columns are needed."""


class Parts(NamedTuple):
    """All that a model of a vectorizer and a classifier has learnt."""

    vectorizer: Any
    classifier: Any
    label_names: np.ndarray | None = None  # where each text has a list of labels
    # For naive Bayes on counts, all that it has seen, pruned terms too. Batches only add to these,
    # and leave the parts behind until they are next needed.
    counts: Sequence[ClassCounts] = ()
    are_behind: bool = False
    # The rest scale the scores before the softmax, as `classify`'s `scale_scores` says.
    temperature: float = 1.0
    usual_lead: float = 1.0
    flattening: float = 0.0
    sure_lead: float = 0.0
    familiar_share: float = 0.0

    @property
    def scaling(self) -> tuple[Any, ...]:
        return self[5:]


@runtime_checkable
class HasParts(Protocol):
    """A vectorizer and a classifier as one model, which others may fit a part at a time."""

    def __new_parts__(self, texts: Any, n_classes: int) -> tuple[Any, Any]:
        """The unfitted parts that `fit` would use."""

    def __fits_plainly__(self, texts: Any, n_classes: int, probabilities: bool) -> bool:
        """Whether a pipeline of those parts gives the labels, or the probabilities, of `fit`."""

    def __parts__(self) -> Parts:
        """The fitted parts, which are not behind their counts."""

    def __set_parts__(self, parts: Parts) -> Self:
        """Become fitted."""
