"""What every tagger shares, and what those with features add: from sentences to emissions."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from fastnlpml._checks import check_integer
from fastnlpml._storage import Record, Saveable
from fastnlpml._threads import map_with_progress
from fastnlpml.sequence._features.attributes import StateWeights
from fastnlpml.sequence._features.featurizer import Featurizer, featurizer_state, read_featurizer
from fastnlpml.sequence._lattice.lattice import Lattice
from fastnlpml.sequence._lattice.schemes import scheme_scores
from fastnlpml.sequence._sentences import (
    OPEN,
    Columns,
    Sentences,
    block_ranges,
    encode_tags,
    tag_lists,
)

Model = TypeVar("Model", bound=Any)
Result = TypeVar("Result")
MAX_LABELS = 4096  # a token costs the square of this


class Tagger(Saveable, BaseEstimator, Generic[Model]):
    """A subclass sets ``_model``, which has ``classes``, and implements ``_decode``."""

    _model: Model | None = None

    def predict(self, X: Any, *, fixed: Any = None, progress: bool = False) -> list[list[Any]]:
        """The best tags for each sentence.

        Parameters
        ----------
        X : iterable of lists of tokens
        fixed : list of lists, optional
            For each token, the tag that it must have, or None. A tag that the model does not know
            is an error, and so are tags that no valid sequence has.
        """
        sentences, codes = self._read(X, fixed)
        return tag_lists(self.classes_, self._decode(sentences, codes, progress), sentences.offsets)

    def score(self, X: Any, y: Any) -> float:
        """The share of tagged tokens that get the right tag."""
        known, sentences = self.classes_.astype(object), Sentences.of(X, "X")
        classes, gold = encode_tags(y, sentences.offsets)
        found = known[self._decode(sentences)]
        return float(np.mean((classes.astype(object)[gold] == found)[gold != OPEN]))

    @property
    def classes_(self) -> np.ndarray:
        """The sorted tags."""
        return self._fitted().classes

    def __sklearn_is_fitted__(self) -> bool:
        return self._model is not None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.target_tags.required = False, True
        return tags

    def _read(self, X: Any, fixed: Any) -> tuple[Sentences, np.ndarray | None]:
        classes, sentences = self.classes_, Sentences.of(X, "X")
        if fixed is None:
            return sentences, None
        return sentences, encode_tags(fixed, sentences.offsets, "fixed", classes)[1]

    def _fitted(self) -> Model:
        if self._model is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._model

    def _decode(
        self, X: Sentences, fixed_codes: np.ndarray | None = None, progress: bool = False
    ) -> np.ndarray:
        """Each token's index into ``classes_``."""
        raise NotImplementedError


def training_codes(tags: Any, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As ``encode_tags``, with a limit on the number of classes."""
    classes, codes = encode_tags(tags, offsets)
    if len(classes) > MAX_LABELS:
        raise ValueError(
            f"There are {len(classes):,} distinct tags, and the limit is {MAX_LABELS:,}. "
            "Check that the sentences and the tags have not changed places."
        )
    return classes, codes


def read_classes(record: Record) -> np.ndarray:
    classes = record.array("classes", None, None)
    record.require(0 < len(set(classes.tolist())) == len(classes) <= MAX_LABELS, "has bad classes")
    return classes


def keep_fixed(emissions: np.ndarray, codes: np.ndarray) -> None:
    """Forbid every other label at each token whose code is not OPEN."""
    tokens = np.flatnonzero(codes != OPEN)
    kept = emissions[tokens, codes[tokens]]
    emissions[tokens] = -np.inf
    emissions[tokens, codes[tokens]] = kept


class LinearChain(NamedTuple):
    """A fitted linear-chain model."""

    classes: np.ndarray
    featurizer: Featurizer
    weights: StateWeights
    transitions: np.ndarray  # (n_labels, n_labels): from the row's label to the column's


class FeatureTagger(Tagger[LinearChain]):
    """A subclass implements ``_fit_codes``, and ends it with ``_keep``."""

    features: Any
    scheme: str | None
    n_iter_: int
    _saved_attributes = ("mistakes_", "n_iter_", "objective_")
    _scorer: Callable[[Any], np.ndarray] | None = None
    _lattice_for: tuple[Any, Lattice] | None = None

    def fit(self, X: Any, tags: Any, *, progress: bool = False) -> Self:
        """Learn from sentences and a list of tags for each.

        Tags are strings or whole numbers, and come back as they went in. None leaves one open.
        """
        sentences = Sentences.of(X, "X")
        classes, codes = training_codes(tags, sentences.offsets)
        scheme_scores(self.scheme, classes)
        return self._fit_codes(sentences, classes, codes, progress)

    def strongest_weights(self, k: int = 20, *, label: Any = None) -> list[tuple[str, Any, float]]:
        """The ``k`` largest weights of either sign, as (attribute, label, weight)."""
        classes, featurizer, weights, _ = self._fitted()
        candidates = np.arange(len(weights.values))
        if label is not None:
            code = encode_tags([[label]], np.arange(2), "label", classes)[1][0]
            candidates = candidates[weights.labels == code]
        order = np.argsort(-np.abs(weights.values[candidates]), kind="stable")
        top = candidates[order[: check_integer(k, "k")]]
        names = featurizer.names(weights.attributes()[top])
        labels, values = classes[weights.labels[top]].tolist(), weights.values[top].tolist()
        return list(zip(names, labels, values, strict=True))

    @property
    def transitions_(self) -> np.ndarray:
        """A copy of the weights from each label (row) to the next (column)."""
        return self._fitted().transitions.copy()

    @property
    def n_columns_(self) -> int | None:
        """How many columns of each token it reads, or None if features are given."""
        templates = self._fitted().featurizer.templates
        return None if templates is None else templates.n_columns

    def _saved_state(self) -> dict[str, Any]:
        classes, featurizer, weights, transitions = self._fitted()
        return super()._saved_state() | {
            "classes": classes,
            "attributes": featurizer_state(featurizer, self.features),
            "weights": weights.state(),
            "transitions": transitions,
        }

    def _restore(self, state: Record) -> None:
        super()._restore(state)
        n = len(classes := read_classes(state))
        featurizer = read_featurizer(state.record("attributes"), self.features)
        weights = StateWeights.read(state.record("weights"), featurizer.n_attributes, n)
        transitions = state.array("transitions", np.float64, n, n)
        self._model = LinearChain(classes, featurizer, weights, transitions)

    def _fit_codes(
        self, X: Sentences | Columns, classes: np.ndarray, codes: np.ndarray, progress: bool = False
    ) -> Self:
        """Learn from each token's int32 index into ``classes``, or OPEN."""
        raise NotImplementedError

    def _keep(self, chain: LinearChain) -> None:
        weights, used = chain.weights.without_zeros()
        featurizer = chain.featurizer if used.all() else chain.featurizer.select(used)
        self._scorer = self._lattice_for = None
        self._model = chain._replace(featurizer=featurizer, weights=weights)

    def _lattice(self) -> Lattice:
        if self._lattice_for is None or self._lattice_for[0] != self.scheme:
            classes, _, _, transitions = self._fitted()
            constraints, start, end = scheme_scores(self.scheme, classes)
            self._lattice_for = self.scheme, Lattice(transitions + constraints, start, end)
        return self._lattice_for[1]

    def _decode(
        self, X: Sentences | Columns, fixed_codes: np.ndarray | None = None, progress: bool = False
    ) -> np.ndarray:
        blocks = self._map_emissions(self._lattice().viterbi, X, fixed_codes, progress)
        return np.concatenate([labels for labels, _ in blocks])

    def _map_emissions(
        self,
        task: Callable[[np.ndarray, np.ndarray, int], Result],
        X: Sentences | Columns,
        fixed_codes: np.ndarray | None,
        progress: bool,
    ) -> list[Result]:
        """``task(emissions, offsets, first sentence)`` for each block of sentences, on the pool."""
        _, featurizer, weights, _ = self._fitted()
        scorer = self._scorer = self._scorer or featurizer.scorer(weights)

        def run(first: int, last: int) -> Result:
            emissions = scorer(block := X.part(first, last))
            if fixed_codes is not None:
                keep_fixed(emissions, fixed_codes[X.offsets[first] : X.offsets[last]])
            return task(emissions, block.offsets, block.first)

        return map_with_progress(run, block_ranges(X.offsets), progress, "Tagging")
