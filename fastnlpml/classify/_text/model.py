"""The estimator: check the input, hand it to training or scoring, and shape the result."""

import copy
from collections.abc import Iterable, Iterator, Sized
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import metadata_routing
from sklearn.utils.metaestimators import available_if

from fastnlpml._arrays import MOST_DENSE_CLASSES, check_sample_weight, encode_labels, softmax
from fastnlpml._checks import check_flag, check_integer
from fastnlpml._protocols import ClassCounts, Parts, TakesTexts, encode_targets, read_targets
from fastnlpml._storage import Record, Saveable
from fastnlpml._tokens import check_texts, read_term_counts, term_counts_state
from fastnlpml.classify._parts import (
    call_with_options,
    default_classifier,
    default_vectorizer,
    is_default,
    likeliest,
)
from fastnlpml.classify._text import training
from fastnlpml.classify._text.explanation import explain
from fastnlpml.classify._text.features import members_of, wants_subwords, width_of
from fastnlpml.classify._text.scoring import Scorer

_PARTS = ("vectorizer", "classifier")


def _classifier_has(method: str) -> Any:
    return lambda model: is_default(model.classifier) or hasattr(model.classifier, method)


def _checked(settings: dict[Any, Any] | None, part: str) -> dict[str, Any]:
    """The settings for a default part."""
    if settings:
        default = default_vectorizer([]) if part == "vectorizer" else default_classifier(2)
        if unknown := settings.keys() - (known := default.get_params()):
            raise ValueError(
                f"Invalid parameter {unknown.pop()!r} for the default {part}. "
                f"It has {', '.join(known)}."
            )
    return settings or {}


def _flattened(texts: Any) -> Any:
    """scikit-learn's ensembles pass on nothing but two-dimensional arrays."""
    return texts[:, 0] if isinstance(texts, np.ndarray) and texts.shape[1:] == (1,) else texts


class TextClassifier(ClassifierMixin, TakesTexts, Saveable, BaseEstimator):
    """Classify raw texts.

    With this library's vectorizers and linear models, a text becomes its label in one compiled
    pass. Any other scikit-learn vectorizer or classifier works too.

    Parameters
    ----------
    vectorizer : optional
        The default is ``TfidfVectorizer(tokenizer="pieces", ngram_range=(1, 2),
        sublinear_tf=True)``, or for a `Corpus`, that with the corpus's own tokenizer. On short
        texts it becomes a `WordSubwordVectorizer`. A dict changes settings of the default. A
        ``FeatureUnion`` of this library's vectorizers is compiled and saved like one of them.
    classifier : optional
        The default is ``LogisticRegression(C=10 * (n_classes - 1), tol=1e-2)``, with C at most
        1,000, and a dict changes its settings. Beyond 32 classes its weights are sparse. With one
        label per text, its probabilities are calibrated, and fall as unknown terms fill a text.

    Attributes
    ----------
    classes_ : ndarray
    vectorizer_, classifier_
        The fitted copies of the two parts.
    temperature_ : float
        What divides a usual text's scores before the softmax.
        It is 1 unless the classifier is the default.

    Examples
    --------
    >>> texts = ["warm fresh bread", "fresh fruit", "the bus was late", "a late train"]
    >>> model = TextClassifier().fit(texts, ["food", "food", "travel", "travel"])
    >>> model.predict(["bread and fruit", "late again"]).tolist()
    ['food', 'travel']
    >>> [feature for feature, _ in model.explain("the train was late", k=1)]
    ['late']
    """

    __metadata_request__fit = __metadata_request__partial_fit = dict.fromkeys(
        ("texts", "labels", "progress"), metadata_routing.UNUSED
    )
    __metadata_request__predict = __metadata_request__predict_proba = dict.fromkeys(
        ("texts", "progress"), metadata_routing.UNUSED
    )
    __metadata_request__decision_function = __metadata_request__predict

    _parts: Parts | None = None  # the whole fitted state, which is replaced and never changed
    _scorer: Scorer | None = None  # a cache, which knows what it was made from

    def __init__(self, vectorizer: Any = None, classifier: Any = None) -> None:
        self.vectorizer = vectorizer
        self.classifier = classifier

    def fit(
        self,
        texts: Iterable[str],
        labels: Any,
        *,
        sample_weight: Any = None,
        progress: bool = False,
    ) -> Self:
        """Learn from texts and a label for each, or a list of labels for each."""
        parts = training.fit(self, _flattened(texts), labels, sample_weight, progress)
        return self.__set_parts__(parts)

    def partial_fit(
        self,
        texts: Iterable[str],
        labels: Any,
        *,
        classes: Any = None,
        sample_weight: Any = None,
        progress: bool = False,
    ) -> Self:
        """Learn from one more batch.

        With `CountVectorizer` and naive Bayes, the result equals one fit, and memory follows the
        vocabulary. Otherwise it needs hashing or a fixed vocabulary, whose IDF is that of the texts
        so far, and a classifier that has ``partial_fit``. Naive Bayes takes new labels in any
        batch. Other classifiers need all ``classes`` with the first.
        """
        texts, (targets, as_lists) = _flattened(texts), encode_targets(labels)
        parts = self._parts or Parts(*self.__new_parts__(texts, len(targets.classes)))
        batch = training.Batch(texts, targets, as_lists, sample_weight, progress)
        return self.__set_parts__(training.partial_fit(parts, batch, classes))

    def merge(self, other: Self) -> Self:
        """Also learn what another model of `CountVectorizer` and naive Bayes has learnt."""
        if type(other) is not type(self):
            raise TypeError(
                f"Cannot merge other, a {type(other).__name__}, into a {type(self).__name__}."
            )
        return self.__set_parts__(training.merge(self._parts, other._parts))

    def predict(self, texts: Iterable[str], *, progress: bool = False) -> Any:
        """An array of labels, or a list of labels per text if the model learnt from lists."""
        scorer = self._current_scorer()
        if scorer.form and (label := scorer.label_of_one(texts)) is not None:
            return label
        texts, parts = _flattened(texts), scorer.parts
        if form := scorer.form:
            found = scorer.run(texts, form.indices, progress, only_best=True)
            predicted = found if form.multilabel else np.asarray(parts.classifier.classes_)[found]
        else:
            predicted = self._through_matrix("predict", texts, progress)
        if (names := parts.label_names) is None:
            return predicted
        return [names[row != 0].tolist() for row in predicted]

    @available_if(_classifier_has("predict_proba"))
    def predict_proba(self, texts: Iterable[str], *, progress: bool = False) -> np.ndarray:
        """The probability of each of ``classes_``, for each text."""
        texts, scorer = _flattened(texts), self._current_scorer()
        if form := scorer.form:
            return scorer.run(texts, form.probabilities, progress, calibrated=True)
        if (temperature := self.temperature_) == 1:
            return self._through_matrix("predict_proba", texts, progress)
        return softmax(self._through_matrix("predict_log_proba", texts, progress) / temperature)

    @available_if(_classifier_has("predict_proba"))
    def predict_top(
        self, texts: Iterable[str], k: int = 3, *, progress: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each text's ``k`` likeliest labels and their probabilities, likeliest first.

        Both have a row for each text, and ``k`` columns or as many as there are classes.
        """
        k, texts, scorer = check_integer(k, "k", 1), _flattened(texts), self._current_scorer()
        if form := scorer.form:
            logs = partial(form.probabilities, log=True)
            found = scorer.run(texts, lambda s: likeliest(logs(s), k), progress, calibrated=True)
            np.exp(found[:, 1], out=found[:, 1])
        else:
            found = likeliest(self.predict_proba(texts, progress=progress), k)
        return np.asarray(self.classes_)[found[:, 0].astype(np.int64)], found[:, 1].copy()

    @available_if(_classifier_has("decision_function"))
    def decision_function(self, texts: Iterable[str], *, progress: bool = False) -> np.ndarray:
        """The classifier's own scores, before any calibration."""
        return self._through_matrix("decision_function", _flattened(texts), progress)

    def explain(self, text: str, label: Any = None, *, k: int = 10) -> list[tuple[str, float]]:
        """The ``k`` features of a text that most favour a label, strongest first.

        A contribution is the feature's value times its weight for that label, less the mean of its
        weights for the other labels. With two classes, the contributions and the intercept add up
        to `decision_function`. The default label is the likeliest one.
        """
        if not isinstance(text, str | bytes):
            raise TypeError(f"explain takes one text, not a {type(text).__name__}.")
        classes = np.asarray(self.classes_).tolist()
        if label is not None and (np.ndim(label) or label not in classes):
            raise ValueError(f"label must be one of classes_, as {classes[0]!r} is; got {label!r}.")
        index = None if label is None else classes.index(label)
        return explain(self.vectorizer_, self.classifier_, text, check_integer(k, "k"), index)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of texts whose label, or whole set of labels, is right."""
        if self.__parts__().label_names is None:
            if isinstance(y, list | tuple):
                encode_labels(y, indicator=True)  # names a label that is missing or of another type
            if sample_weight is not None:
                sample_weight = check_sample_weight(sample_weight, np.size(sample_weight))
            try:
                return super().score(X, y, sample_weight)
            except (TypeError, ValueError) as error:
                error.add_note("Each text of X needs a label in y, and any sample_weight a number.")
                raise
        y, as_lists = read_targets(y)
        if not as_lists:
            raise ValueError("This model learnt from lists of labels. Pass one for each text as y.")
        right = [set(gold) == set(found) for gold, found in zip(y, self.predict(X), strict=True)]
        return float(np.average(right, weights=sample_weight))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters. With ``deep``, also the settings given for a default part."""
        parameters = super().get_params(check_flag(deep, "deep"))
        for part in _PARTS:
            if deep and isinstance(settings := parameters[part], dict):
                parameters |= {f"{part}__{name}": value for name, value in settings.items()}
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters. One such as ``classifier__C`` changes only that of a default part."""
        for part in _PARTS:
            given = parameters.get(part, getattr(self, part))
            names = [name for name in parameters if name.startswith(f"{part}__")]
            if names and is_default(given):
                settings = {name.partition("__")[2]: parameters.pop(name) for name in names}
                parameters[part] = (given or {}) | _checked(settings, part)
        return super().set_params(**parameters)

    @property
    def vectorizer_(self) -> Any:
        return self.__parts__().vectorizer

    @property
    def classifier_(self) -> Any:
        return self.__parts__().classifier

    @property
    def temperature_(self) -> float:
        return self.__parts__().temperature

    @property
    def classes_(self) -> np.ndarray:
        parts = self.__parts__()
        return parts.classifier.classes_ if parts.label_names is None else parts.label_names

    def __sklearn_is_fitted__(self) -> bool:
        return self._parts is not None

    def __new_parts__(self, texts: Any, n_classes: int) -> tuple[Any, Any]:
        check_texts(texts)
        for name, method in (("vectorizer", "fit_transform"), ("classifier", "predict")):
            if not (is_default(getattr(self, name)) or hasattr(getattr(self, name), method)):
                raise TypeError(f"{name} needs a {method} method; got {getattr(self, name)!r}.")
        vectorizer, classifier = self.vectorizer, self.classifier
        if is_default(vectorizer):
            vectorizer = default_vectorizer(texts, **_checked(vectorizer, "vectorizer"))
        if is_default(classifier):
            settings = _checked(classifier, "classifier")
            classifier = default_classifier(n_classes).set_params(**settings)
        return clone(vectorizer), clone(classifier)

    def __fit_batches__(self, *arguments: Any) -> Self:
        """Fit the default parts to more texts than memory holds, as `batches.fit` says."""
        from fastnlpml.classify._text.batches import fit

        return self.__set_parts__(fit(self, *arguments))

    def __fits_plainly__(self, texts: Any, n_classes: int, probabilities: bool) -> bool:
        if is_default(self.classifier) and (probabilities or n_classes > MOST_DENSE_CLASSES):
            return False
        return not wants_subwords(self.vectorizer, texts, n_classes)

    def __parts__(self) -> Parts:
        if (parts := self._parts) is None:
            raise NotFittedError("This TextClassifier is not fitted yet. Call fit first.")
        if parts.are_behind:
            parts = self._parts = training.caught_up(parts)
        return parts

    def __set_parts__(self, parts: Parts) -> Self:
        self._parts, self._scorer = parts, None
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {name: v for name, v in super().__getstate__().items() if name != "_scorer"}

    def _saved_state(self) -> dict[str, Any]:
        state = self.__parts__()._asdict()
        return {name: state[name] for name in state if name not in ("counts", "are_behind")}

    def _restore(self, state: Record) -> None:
        vectorizer = state.value("vectorizer")
        classifier = state.value("classifier", ClassifierMixin)
        names = state.array("label_names", None, None) if state.has("label_names") else None
        widths = [width_of(own) for own, *_ in members_of(vectorizer)]
        n_columns = sum(widths) or vectorizer.transform([""]).shape[1]
        state.require(
            n_columns == classifier.n_features_in_
            and (names is None or len(names) == len(classifier.classes_)),
            "has parts that differ in size",
        )
        counts = ClassCounts.behind(vectorizer, classifier)
        parts = Parts(vectorizer, classifier, names, [counts] if counts else ())
        scaling = Parts._fields[-len(parts.scaling) :]  # which 0.1.0 lacked
        parts = parts._replace(
            **{own: state.value(own, float) for own in filter(state.has, scaling)}
        )
        temperature, usual_lead, flattening, sure_lead, familiar_share = parts.scaling
        state.require(
            1e-3 < temperature < 1e3
            and all(0 <= own <= 1 for own in (flattening, familiar_share))
            and 0 < usual_lead < np.inf
            and 0 <= sure_lead < np.inf,
            "has a temperature or other calibration that is out of range",
        )
        self.__set_parts__(parts)

    def _pickled_state(self) -> dict[str, Any] | None:
        if (parts := self._parts) is None:
            return None
        vectorizer, classifier, _, counts, are_behind, *_ = parts
        if are_behind:  # so only their settings matter
            parts = parts._replace(vectorizer=copy.copy(vectorizer), classifier=clone(classifier))
            parts.vectorizer.__fit_term_counts__(None, None)
        elif counts and np.may_share_memory(counts[0].sums, vars(classifier).get("feature_count_")):
            return parts._asdict() | {"counts": None}  # the parts hold them all
        batches = [
            own._asdict() | {"term_counts": term_counts_state(own.term_counts)} for own in counts
        ]
        return parts._asdict() | {"counts": batches}

    def _unpickle(self, state: dict[str, Any]) -> None:
        parts = Parts(**{name: state[name] for name in Parts._fields if name in state})
        counts = [ClassCounts.behind(*parts[:2])] if state["counts"] is None else []
        for own in state["counts"] or ():
            term_counts = read_term_counts(Record(own["term_counts"], "term_counts", True))
            counts.append(ClassCounts(**own | {"term_counts": term_counts}))
        self.__set_parts__(parts._replace(counts=list(filter(None, counts))))

    def _current_scorer(self) -> Scorer:
        if not ((scorer := self._scorer) and scorer.parts is self._parts and scorer.is_current()):
            scorer = self._scorer = Scorer(self.__parts__())
        return scorer

    def _through_matrix(self, method: str, texts: Any, progress: bool) -> Any:
        vectorizer, classifier, *_ = self.__parts__()
        if isinstance(texts, Iterator) and hasattr(vectorizer, "transformer_list"):
            texts = list(texts)  # each member of a union reads them
        if not isinstance(check_texts(texts), Sized) or len(texts):
            X = call_with_options(vectorizer.transform, texts, progress=progress)
            if X.shape[0]:
                return getattr(classifier, method)(X)
        return getattr(classifier, method)(vectorizer.transform([""]))[:0]
