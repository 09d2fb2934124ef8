"""Fitting logistic regression, beside the fastest solvers of its peers for each job.

A tolerance given to a peer is the loosest, of those tried, that comes within 1e-4 of its optimum.
"""

import functools
from types import SimpleNamespace

import joblib
import numpy as np
import pytest
from sklearn import linear_model
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from benchmarks import data
from fastnlpml.linear import LogisticRegression
from tests import corpora
from tests.linear.problems import objective

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

VECTORIZERS = {
    "TF-IDF": TfidfVectorizer,
    "counts": functools.partial(CountVectorizer, dtype=np.float64),
    "TF-IDF 1-2-grams": functools.partial(
        TfidfVectorizer, ngram_range=(1, 2), sublinear_tf=True, dtype=np.float32
    ),
}
TITLES = {"imdb": "IMDB", "20newsgroups": "20 Newsgroups"}
OPTIMA = {"imdb": 42_884.92, "20newsgroups": 40_178.90}  # at C=10, on TF-IDF of the public corpora


def by_scikit_learn(X, y, **options):
    return linear_model.LogisticRegression(random_state=0, **options).fit(X, y)


def by_snap_ml(X, y, C, tol):
    """On one thread, which is its fastest here: on two it needs more sweeps."""
    import snapml

    classes, codes = np.unique(y, return_inverse=True)
    model = snapml.LogisticRegression(
        regularizer=1 / C, fit_intercept=True, tol=tol, random_state=0
    ).fit(X, codes)
    return as_model(np.asarray(model.coef_), np.asarray(model.intercept_), classes, C)


def by_liblinear(X, y, C, flags):
    from liblinear import liblinearutil

    classes, codes = np.unique(y, return_inverse=True)
    model = liblinearutil.train(codes, X, f"-c {C} -B 1 -q {flags}")
    labels = model.get_labels()  # in order of first appearance; two classes score the first
    weights = np.ctypeslib.as_array(model.w, (X.shape[1] + 1, len(labels) if labels[2:] else 1))
    weights = weights[:, np.argsort(labels)] if labels[2:] else weights * (2 * labels[0] - 1)
    return as_model(weights[:-1].T, weights[-1], classes, C)


def as_model(coef, intercept, classes, C):
    return SimpleNamespace(coef_=coef, intercept_=intercept, classes_=classes, C=C, l1_ratio=0)


def optimum_of(corpus):
    return OPTIMA[corpus] if corpora.available() else np.inf


def scikit_learn(solver, **options):
    name = f"scikit-learn {solver}" + ", dual" * options.get("dual", False)
    return {name: functools.partial(by_scikit_learn, solver=solver, **options)}


@functools.cache
def matrix(corpus, features):
    texts, labels = data.labelled(corpus, "train")
    return VECTORIZERS[features]().fit_transform(texts), np.array(labels)


def compare(job, corpus, features, peers, optimum=np.inf, **options):
    X, y = matrix(corpus, features)

    def value(model):
        return objective(model, X, y)

    settings = ", ".join(f"{name}={setting}" for name, setting in options.items())
    job(
        f"`LogisticRegression({settings})`, {TITLES[corpus]} {features}",
        ours=lambda: LogisticRegression(**options).fit(X, y),
        peers={name: functools.partial(fit, X, y, **options) for name, fit in peers.items()},
        # At its default tolerance, a peer may stop well short of the optimum.
        check=lambda ours, theirs: value(ours) <= min(value(theirs), optimum) * (1 + 1e-4),
        quality={"objective": value},
    )


def needs_native_peers():
    """The `bench` extra has these on some platforms only."""
    pytest.importorskip("snapml")
    pytest.importorskip("liblinear")


def test_imdb(job):
    needs_native_peers()
    threaded = f"-s 0 -R -e 0.003 -m {joblib.cpu_count()}"
    peers = {
        "snapml dual": functools.partial(by_snap_ml, tol=3e-3),
        "liblinear-multicore dual": functools.partial(by_liblinear, flags="-s 7 -e 10"),
        "liblinear-multicore primal, all threads": functools.partial(by_liblinear, flags=threaded),
    } | scikit_learn("liblinear", dual=True, tol=10)
    compare(job, "imdb", "TF-IDF", peers, optimum_of("imdb"), C=10)


def test_newsgroups(job):
    peers = scikit_learn("sag", tol=3e-3)
    compare(job, "20newsgroups", "TF-IDF", peers, optimum_of("20newsgroups"), C=10)


def test_one_against_the_rest(job):
    """Snap ML and LIBLINEAR have no multinomial loss, so here we fit the models that they fit."""
    needs_native_peers()
    X, y = matrix("20newsgroups", "TF-IDF")
    indicators = y[:, None] == np.unique(y)

    def value(model):
        coef = np.asarray(model.coef_, np.float64)
        scores = X @ coef.T + model.intercept_
        loss = np.logaddexp(0, np.where(indicators, -scores, scores)).sum()
        return 10 * loss + np.square(coef).sum() / 2

    job(
        "`LogisticRegression(C=10)`, 20 Newsgroups TF-IDF, one against the rest",
        ours=lambda: LogisticRegression(C=10).fit(X, indicators),
        peers={
            "snapml dual": lambda: by_snap_ml(X, y, C=10, tol=2e-3),
            "liblinear-multicore dual": lambda: by_liblinear(X, y, C=10, flags="-s 7 -e 0.3"),
        },
        check=lambda ours, theirs: value(ours) <= value(theirs) * (1 + 1e-4),
        quality={"objective": value},
    )


def test_bigrams(job):
    compare(job, "imdb", "TF-IDF 1-2-grams", scikit_learn("liblinear", dual=True), C=100)


def test_raw_counts(job):
    compare(job, "imdb", "counts", scikit_learn("lbfgs"), C=1)


def test_l1(job):
    compare(job, "imdb", "TF-IDF", scikit_learn("liblinear"), C=10, l1_ratio=1)


def test_beside_the_numpy_reference(job):
    X, y = matrix("imdb", "TF-IDF")
    X, y = X[::10], y[::10]
    job(
        "`LogisticRegression(C=10)`, a tenth of IMDB TF-IDF",
        ours=lambda: LogisticRegression(C=10).fit(X, y),
        check=lambda ours, other: (
            objective(ours, X, y) == pytest.approx(objective(other, X, y), rel=1e-4)
        ),
        reference=True,
    )
