"""Fitting logistic regression, beside the fastest of scikit-learn's solvers for each job."""

import functools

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
PEERS = {
    "liblinear, dual": {"solver": "liblinear", "dual": True},
    "liblinear": {"solver": "liblinear"},
    "lbfgs": {"solver": "lbfgs"},
    "newton-cg": {"solver": "newton-cg"},
    "sag": {"solver": "sag"},
}


@functools.cache
def matrix(corpus, features):
    texts, labels = data.labelled(corpus, "train")
    return VECTORIZERS[features]().fit_transform(texts), np.array(labels)


def compare(job, corpus, features, solvers, optimum=np.inf, **options):
    X, y = matrix(corpus, features)

    def peer(solver):
        return linear_model.LogisticRegression(random_state=0, **options, **PEERS[solver]).fit(X, y)

    def value(model):
        return objective(model, X, y)

    settings = ", ".join(f"{name}={setting}" for name, setting in options.items())
    job(
        f"`LogisticRegression({settings})`, {TITLES[corpus]} {features}",
        ours=lambda: LogisticRegression(**options).fit(X, y),
        peers={f"scikit-learn {solver}": functools.partial(peer, solver) for solver in solvers},
        # The peers run at their own default tolerances, and may stop well short of the optimum.
        check=lambda ours, theirs: value(ours) <= min(value(theirs), optimum) * (1 + 1e-4),
        quality={"objective": value},
    )


@pytest.mark.parametrize(
    ("corpus", "solvers"),
    [
        ("imdb", ["liblinear, dual", "lbfgs", "newton-cg", "sag"]),
        ("20newsgroups", ["sag", "newton-cg"]),
    ],
    ids=TITLES,
)
def test_tfidf(job, corpus, solvers):
    optimum = OPTIMA[corpus] if corpora.available() else np.inf
    compare(job, corpus, "TF-IDF", solvers, optimum, C=10)


def test_bigrams(job):
    compare(job, "imdb", "TF-IDF 1-2-grams", ["liblinear, dual"], C=100)


def test_raw_counts(job):
    compare(job, "imdb", "counts", ["lbfgs"], C=1)


def test_l1(job):
    compare(job, "imdb", "TF-IDF", ["liblinear"], C=10, l1_ratio=1)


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
