"""Ctrl-C between any two blocks of a call leaves each model whole, and the call repeatable."""

import signal
from contextlib import contextmanager

import numpy as np
import pytest
from numba import types
from sklearn.base import clone

import fastnlpml
from fastnlpml import (
    classify,
    extract,
    linear,
    metrics,
    naive_bayes,
    retrieve,
    selection,
    stats,
    text,
)
from fastnlpml._compile import In, kernel
from fastnlpml._threads.interrupts import interruption
from tests.saving.models import LABELS, MODELS, TEXTS, X, leaves

N_PLACES = 4  # how many of a call's blocks are tried, from its first to its last
FROM_PARAMETERS = {"_derived", "_dictionary"}  # caches that owe nothing to the data


class CtrlC:
    """Stands in for the pool's event, and is set from its n-th check on."""

    def __init__(self, n):
        self.n, self.n_checks = n, 0

    def is_set(self):
        self.n_checks += 1
        return self.n_checks >= self.n


@contextmanager
def ctrl_c_at(n):
    token = interruption.set(event := CtrlC(n))
    try:
        with fastnlpml.threads(1):
            yield event
    finally:
        interruption.reset(token)


def interrupt_at_each_place(call, subject=lambda: None):
    """Interrupt ``call(subject())`` at several places, and yield each subject as it is left."""
    call(subject())  # waiting for the compiler checks too
    fresh = subject()
    with ctrl_c_at(np.inf) as whole:
        call(fresh)
    for n in np.unique(np.linspace(1, whole.n_checks, min(N_PLACES, whole.n_checks), dtype=int)):
        fresh = subject()
        with ctrl_c_at(n), pytest.raises(KeyboardInterrupt):
            call(fresh)
        yield fresh


def fit_and_its_arguments(name, monkeypatch):
    """The model, and a function that fits any other on the same data."""
    fit, calls = MODELS[name][0], []
    kind = type(fit())

    def record(method):
        def recorded(model, *args, **options):
            calls.append(lambda other: method(other, *args, **options))
            return method(model, *args, **options)

        return recorded

    with monkeypatch.context() as patch:
        for method in filter(lambda method: hasattr(kind, method), ("fit", "fit_pairs")):
            patch.setattr(kind, method, record(getattr(kind, method)))
        return fit(), calls[0] if calls else None


@pytest.mark.parametrize("name", MODELS)
def test_an_interrupted_fit_changes_nothing(name, monkeypatch):
    ask = MODELS[name][1]
    model, fit = fit_and_its_arguments(name, monkeypatch)
    if fit is None:  # it is built, not fitted
        return
    expected, left = leaves(ask(fit(clone(model)))), clone(model)
    for left in interrupt_at_each_place(fit, lambda: clone(model)):
        assert vars(left).keys() - FROM_PARAMETERS == vars(clone(model)).keys()
    assert leaves(ask(fit(left))) == expected


@pytest.mark.parametrize("name", MODELS)
def test_an_interrupted_first_use_can_be_repeated(name, tmp_path):
    fit, ask = MODELS[name]
    (model := fit()).save(path := tmp_path / "model")
    for left in interrupt_at_each_place(ask, lambda: fastnlpml.load(path)):
        assert leaves(ask(left)) == leaves(ask(model))


def _hashed(classifier):
    return classify.TextClassifier(text.HashingVectorizer(n_features=64), classifier)


CLASSES = {"classes": sorted(set(LABELS))}
WORDS = ["bread", "fresh", "late", "rain", "the"]
# name: (the model, its inputs, its targets, the options of partial_fit, the method that answers)
LEARNERS = {
    "counts": (text.CountVectorizer(), TEXTS, LABELS, {}, "transform"),
    "tf-idf": (text.TfidfVectorizer(vocabulary=WORDS), TEXTS, LABELS, {}, "transform"),
    "idf": (text.TfidfTransformer(), X, LABELS, {}, "transform"),
    "bm25": (retrieve.BM25(), TEXTS, None, {}, "search"),
    "multinomial": (naive_bayes.MultinomialNB(), X, LABELS, CLASSES, "predict_proba"),
    "bernoulli": (naive_bayes.BernoulliNB(), X, LABELS, CLASSES, "predict_proba"),
    "gaussian": (naive_bayes.GaussianNB(), X, LABELS, CLASSES, "predict_proba"),
    "sgd": (linear.SGDClassifier(average=True), X, LABELS, CLASSES, "decision_function"),
    "sgd-regressor": (linear.SGDRegressor(), X, X[:, 0], {}, "predict"),
    "text-bayes": (
        classify.TextClassifier(text.CountVectorizer(), naive_bayes.MultinomialNB()),
        *(TEXTS, LABELS, {}, "predict_proba"),
    ),
    "text-sgd": (_hashed(linear.SGDClassifier()), TEXTS, LABELS, CLASSES, "decision_function"),
}


@pytest.mark.parametrize("name", LEARNERS)
def test_an_interrupted_batch_is_not_learnt_in_part(name):
    template, inputs, targets, options, method = LEARNERS[name]

    def ask(model):
        found = getattr(model, method)(inputs)
        return leaves(found.toarray() if hasattr(found, "toarray") else found)

    def rows(some):
        return inputs[some], None if targets is None else targets[some]

    def learn(model):
        return model.partial_fit(*rows(slice(1, None)), **options)

    def begun():
        return clone(template).partial_fit(*rows(slice(3)), **options)

    before, after = ask(begun()), ask(learn(begun()))
    assert before != after
    for left in interrupt_at_each_place(learn, begun):
        assert ask(left) == before
        assert ask(learn(left)) == after


SCORES = np.sin(np.arange(40.0))
DRAWS = {"n_resamples": 200, "random_state": 0}
BAYES = classify.TextClassifier(text.CountVectorizer(), naive_bayes.MultinomialNB())
CALLS = {
    "bootstrap": lambda: stats.bootstrap(SCORES, "mean", **DRAWS).distribution,
    "median": lambda: stats.bootstrap(SCORES, "median", **DRAWS).distribution,
    "roc_auc": lambda: stats.confidence_interval("roc_auc", SCORES > 0, SCORES**2, **DRAWS).low,
    "compare": lambda: stats.compare(
        "mae", SCORES, {"a": -SCORES, "b": SCORES**2}, **DRAWS
    ).to_json(),
    "report": lambda: stats.report(LABELS * 8, LABELS[::-1] * 8, method="bca", **DRAWS).to_json(),
    "chrf": lambda: metrics.score("chrf", TEXTS, TEXTS[::-1]),
    "cross_validate": lambda: selection.cross_validate(BAYES, TEXTS * 2, LABELS * 2, cv=2).scores,
    "keywords": lambda: extract.keywords(TEXTS, method="textrank"),
    "collocations": lambda: extract.collocations(TEXTS, min_count=1),
    "similarity": lambda: retrieve.similarity(TEXTS, TEXTS[::-1]),
    "corpus": lambda: list(text.Corpus.from_texts(TEXTS)),
}


@pytest.mark.parametrize("name", CALLS)
def test_an_interrupted_function_can_be_repeated(name):
    call = CALLS[name]
    expected = leaves(call())
    repeats = [leaves(call()) for _ in interrupt_at_each_place(lambda _: call())]
    assert repeats
    assert repeats == [expected] * len(repeats)


_press_ctrl_c = types.ExternalFunction("PyErr_SetInterrupt", types.void())


def given_arrays(values: In[np.float64]):
    _press_ctrl_c()
    return values, values


def new_arrays(values: In[np.float64]):
    _press_ctrl_c()
    return (values + 1, values + 2), values + 3


@pytest.mark.parametrize("function", [given_arrays, new_arrays])
def test_ctrl_c_in_a_kernel_that_returns_several_arrays(function):
    compiled, previous = kernel(function), signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        for _ in range(2):  # numba's own way to return arrays fails differently the first time
            with pytest.raises(KeyboardInterrupt):
                compiled(SCORES)
    finally:
        signal.signal(signal.SIGINT, previous)
