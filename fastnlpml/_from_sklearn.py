"""Fitted scikit-learn models as their namesakes here, with no retraining."""

import copy
from importlib import import_module
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.utils.validation import check_is_fitted

from fastnlpml import classify, text
from fastnlpml._protocols import Parts, is_ours
from fastnlpml._storage import saved_attributes

_VECTORIZERS = ("CountVectorizer", "HashingVectorizer", "TfidfVectorizer")
_PACKAGES = {
    **dict.fromkeys((*_VECTORIZERS, "TfidfTransformer"), "text"),
    **dict.fromkeys(("BernoulliNB", "ComplementNB", "GaussianNB", "MultinomialNB"), "naive_bayes"),
    **dict.fromkeys(("LinearSVC", "LogisticRegression", "SGDClassifier"), "linear"),
    **dict.fromkeys(("Ridge", "SGDRegressor"), "linear"),
}


def from_sklearn(fitted: Any) -> Any:
    """Convert a fitted scikit-learn model, which is left as it is, into one with the same answers.

    Parameters
    ----------
    fitted
        A vectorizer, ``TfidfTransformer``, naive Bayes or linear model that has a namesake here; a
        ``FeatureUnion`` of vectorizers; or a ``Pipeline`` of those. A pipeline from texts to labels
        becomes a `TextClassifier`, which predicts in the compiled path and saves for the command
        line.

    Examples
    --------
    >>> import fastnlpml
    >>> from sklearn.feature_extraction.text import TfidfVectorizer
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.pipeline import make_pipeline
    >>> pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression())
    >>> model = fastnlpml.from_sklearn(pipeline.fit(["fresh bread", "late bus"], ["food", "trip"]))
    >>> type(model).__name__, model.predict(["the bus"]).tolist()
    ('TextClassifier', ['trip'])
    """
    if type(fitted) is Pipeline:
        return _pipeline(list(map(from_sklearn, _steps(fitted))))
    if type(fitted) is FeatureUnion:
        members = [
            (name, own if isinstance(own, str) else from_sklearn(own))
            for name, own in fitted.transformer_list
        ]
        options = fitted.get_params(deep=False) | {"n_jobs": None}  # the members have threads
        return FeatureUnion(**options | {"transformer_list": members})
    if is_ours(fitted) and hasattr(fitted, "fit"):
        return copy.deepcopy(fitted)
    name = type(fitted).__name__
    if name not in _PACKAGES or not type(fitted).__module__.startswith("sklearn."):
        hint = " Pass its best_estimator_." * hasattr(fitted, "best_estimator_")
        raise TypeError(
            f"fitted is or holds a {type(fitted).__module__}.{name}, which has no namesake here."
            f"{hint} These convert: {', '.join(_PACKAGES)}, FeatureUnion and Pipeline."
        )
    model = _with_parameters(getattr(import_module(f"fastnlpml.{_PACKAGES[name]}"), name), fitted)
    if name in _VECTORIZERS:
        return model if name == "HashingVectorizer" else _with_terms(model, fitted, fitted)
    check_is_fitted(fitted)
    for attribute in ("coef_", "idf_", *saved_attributes(model)):
        if hasattr(fitted, attribute):
            value = getattr(fitted, attribute)
            value = value.toarray() if sparse.issparse(value) else copy.deepcopy(value)
            is_weights = attribute in ("coef_", "feature_log_prob_")  # which are read by feature
            setattr(model, attribute, np.asfortranarray(value) if is_weights else value)
    if name == "GaussianNB":
        model.__pool_classes__()
    if name == "LogisticRegression":
        _check_is_softmax(fitted)
    return model


def _steps(pipeline: Pipeline) -> list[Any]:
    """Those that do something, with nested pipelines opened."""
    steps = [own for _, own in pipeline.steps if own not in (None, "passthrough")]
    return [own for step in steps for own in (_steps(step) if type(step) is Pipeline else [step])]


def _pipeline(steps: list[Any]) -> Any:
    classifier = steps.pop() if steps and is_classifier(steps[-1]) else None
    kinds = [type(step).__name__ for step in steps]
    if (
        not kinds
        or kinds[0] not in (*_VECTORIZERS, "FeatureUnion")
        or set(kinds[1:]) - {"TfidfTransformer"}
    ):
        raise TypeError(
            "fitted must be a Pipeline of a vectorizer, perhaps a TfidfTransformer, and a "
            f"classifier, but its other steps are {kinds}. Convert each step by itself."
        )
    if kinds == ["CountVectorizer", "TfidfTransformer"]:
        counter, weigher = steps
        vectorizer = _with_parameters(text.TfidfVectorizer, counter, weigher)
        vectorizer.dtype = np.float32 if np.dtype(counter.dtype) == np.float32 else np.float64
        steps = [_with_terms(vectorizer, counter, weigher)]
    vectorizer = steps[0] if len(steps) == 1 else make_pipeline(*steps)
    if classifier is None:
        return vectorizer
    model = classify.TextClassifier(clone(vectorizer), clone(classifier))
    return model.__set_parts__(Parts(vectorizer, classifier))


def _with_parameters(kind: Any, *sources: Any) -> Any:
    given = {name: v for source in sources for name, v in source.get_params(deep=False).items()}
    return clone(kind(**{name: given[name] for name in kind().get_params() if name in given}))


def _with_terms(vectorizer: Any, counter: Any, weigher: Any) -> Any:
    if counter.vocabulary is None:
        check_is_fitted(counter, "vocabulary_")
    vectorizer.vocabulary_ = getattr(counter, "vocabulary_", counter.vocabulary)
    if getattr(vectorizer, "use_idf", False):
        vectorizer.idf_ = np.array(weigher.idf_)
    return vectorizer


def _check_is_softmax(fitted: Any) -> None:
    """Before scikit-learn 1.8, ``multi_class`` and the solver could choose another link."""
    link, is_binary = getattr(fitted, "multi_class", "auto"), len(fitted.classes_) == 2
    is_each_apart = link == "ovr" or (link != "multinomial" and fitted.solver == "liblinear")
    if link == "multinomial" if is_binary else is_each_apart:
        raise ValueError(
            f"fitted holds a LogisticRegression with multi_class={link!r} and solver="
            f"{fitted.solver!r}, whose probabilities would differ here. Fit it with the defaults."
        )
