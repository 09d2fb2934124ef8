"""Stochastic gradient descent, ridge regression and ranking, beside scikit-learn."""

import numpy as np
import pytest
from sklearn import linear_model, svm

from benchmarks import data
from benchmarks.linear.test_logistic_regression import TITLES, matrix
from fastnlpml import linear
from fastnlpml.text import HashingVectorizer

# In either library, the order of rows moves the last iterate's hinge objective by up to 1%.
SEEDS = range(5)
LOSSES = {
    "hinge": lambda targets, scores: np.maximum(1 - targets * scores, 0),
    "log_loss": lambda targets, scores: np.logaddexp(0, -targets * scores),
    "squared_error": lambda targets, scores: (targets - scores) ** 2 / 2,
}


def signs(labels):
    """1 and -1 for each class against the rest. Two classes have one column."""
    classes = np.unique(labels)
    return np.where(labels[:, None] == classes[int(len(classes) == 2) :], 1.0, -1.0)


@pytest.mark.parametrize(
    ("name", "corpus", "options"),
    [
        ("SGDClassifier", "imdb", {}),
        ("SGDClassifier", "imdb", {"loss": "log_loss"}),
        ("SGDClassifier", "imdb", {"penalty": "l1"}),
        ("SGDClassifier", "20newsgroups", {}),
        ("SGDRegressor", "imdb", {}),
    ],
    ids=["hinge", "log", "l1", "newsgroups", "regressor"],
)
def test_sgd(job, name, corpus, options):
    X, labels = matrix(corpus, "TF-IDF")
    targets = signs(labels)
    y = labels if name == "SGDClassifier" else targets[:, 0]
    jobs = {"n_jobs": 2} if targets.shape[1] > 1 else {}

    def objective(model):
        weights = np.atleast_2d(model.coef_)
        losses = LOSSES[model.loss](targets, X @ weights.T + model.intercept_)
        penalty = np.abs(weights).sum() if model.penalty == "l1" else (weights**2).sum() / 2
        return losses.sum() / len(y) + model.alpha * penalty

    def fits(package, **more):
        model = getattr(package, name)
        return [model(random_state=seed, **options, **more).fit(X, y) for seed in SEEDS]

    def mean_objective(models):
        return np.mean([objective(model) for model in models])

    settings = ", ".join(f"{key}={value!r}" for key, value in options.items())
    peer = "scikit-learn, two jobs" if jobs else "scikit-learn"
    job(
        f"`{name}({settings})`, {TITLES[corpus]} TF-IDF, {len(SEEDS)} seeds",
        ours=lambda: fits(linear),
        peers={peer: lambda: fits(linear_model, **jobs)},
        check=lambda ours, theirs: mean_objective(ours) <= mean_objective(theirs) * 1.003,
        quality={"mean objective": mean_objective},
    )


@pytest.mark.parametrize(("corpus", "n_batches"), [("imdb", 25), ("20newsgroups", 4)])
def test_partial_fit(job, corpus, n_batches):
    texts, labels = data.labelled(corpus, "train")
    X, y, classes = HashingVectorizer().transform(texts), np.array(labels), np.unique(labels)
    order = np.random.default_rng(0).permutation(len(y))[: 1000 * n_batches]
    batches = [(X[rows], y[rows]) for rows in np.array_split(order, n_batches)]

    def fit(package):
        model = package.SGDClassifier(random_state=0)
        for batch in batches:
            model.partial_fit(*batch, classes=classes)
        return model

    def accuracy(model):
        return model.score(X, y)

    job(
        f"`SGDClassifier.partial_fit`, {TITLES[corpus]} in 2²⁰ features, {n_batches} batches",
        ours=lambda: fit(linear),
        peers={"scikit-learn": lambda: fit(linear_model)},
        # The last iterate of one epoch varies this much with the order of the rows.
        check=lambda ours, theirs: accuracy(ours) > accuracy(theirs) - 0.05,
        quality={"accuracy": accuracy},
    )


def compare_ridge(job, title, X, y):
    def objective(model):
        return ((model.predict(X) - y) ** 2).sum() + (model.coef_**2).sum()

    job(
        f"`Ridge`, {title}",
        ours=lambda: linear.Ridge().fit(X, y),
        peers={"scikit-learn": lambda: linear_model.Ridge().fit(X, y)},
        check=lambda ours, theirs: objective(ours) <= objective(theirs) * (1 + 1e-6),
        quality={"objective": objective},
    )


@pytest.mark.parametrize("corpus", TITLES)
def test_sparse_ridge(job, corpus):
    X, labels = matrix(corpus, "TF-IDF")
    compare_ridge(job, f"{TITLES[corpus]} TF-IDF, classes as 1 and -1", X, signs(labels).squeeze())


def test_dense_ridge(job):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50_000, 200))
    y = X @ rng.normal(size=200) + 5 * rng.normal(size=len(X))
    compare_ridge(job, "generated 50,000 by 200, dense", X, y)


def test_ranker(job):
    rng = np.random.default_rng(0)
    X, queries = rng.normal(size=(20_000, 40)), np.arange(20_000) // 100
    grades = np.digitize(X @ rng.normal(size=40) + 6 * rng.normal(size=len(X)), [0, 6, 12])

    def differences():
        by_query = grades.reshape(-1, 100)
        query, better, worse = np.nonzero(by_query[:, :, None] > by_query[:, None, :])
        return X[100 * query + better] - X[100 * query + worse]

    def on_listed_pairs():
        rows = differences()
        sides = (-1) ** np.arange(len(rows))
        peer = svm.LinearSVC(loss="hinge", C=0.01, fit_intercept=False, tol=0.1, random_state=0)
        return peer.fit(rows * sides[:, None], sides)

    def objective(model):
        weights = model.coef_.ravel()
        return 0.01 * np.maximum(1 - differences() @ weights, 0).sum() + weights @ weights / 2

    job(
        "`PairwiseRanker(C=0.01)`, 200 generated queries of 100 rows",
        ours=lambda: linear.PairwiseRanker(C=0.01).fit(X, grades, groups=queries),
        peers={"scikit-learn LinearSVC on listed pairs": on_listed_pairs},
        check=lambda ours, theirs: objective(ours) <= objective(theirs) * (1 + 1e-3),
        quality={"objective": objective},
    )
