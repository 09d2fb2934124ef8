from functools import cache

import numpy as np
import pytest
from sklearn import naive_bayes as peers

from benchmarks import data
from fastnlpml import naive_bayes
from fastnlpml.text import CountVectorizer

TITLES = {"imdb": "IMDB", "20newsgroups": "20 Newsgroups"}
JOBS = [
    ("MultinomialNB", "imdb"),
    ("MultinomialNB", "20newsgroups"),
    ("BernoulliNB", "20newsgroups"),
    ("ComplementNB", "20newsgroups"),
    ("GaussianNB", "20newsgroups"),
]


@cache
def counts(corpus, dense):
    """Training counts and labels, and test counts. Dense ones keep the 1,000 commonest terms."""
    texts, labels = data.labelled(corpus, "train")
    vectorizer = CountVectorizer(max_features=1000 if dense else None)
    matrices = (
        vectorizer.fit_transform(texts),
        vectorizer.transform(data.labelled(corpus, "test")[0]),
    )
    train, test = (X.toarray().astype(np.float64) if dense else X for X in matrices)
    return train, np.array(labels), test


def same_model(ours, theirs):
    for name in ("feature_log_prob_", "theta_", "var_", "class_count_"):
        if hasattr(theirs, name):
            np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-9, 1e-12)


@pytest.mark.parametrize(("name", "corpus"), JOBS)
def test_predict(job, name, corpus):
    train, labels, test = counts(corpus, dense=name == "GaussianNB")
    model, peer = (getattr(module, name)().fit(train, labels) for module in (naive_bayes, peers))
    sample = test[:2000]
    job(
        f"`{name}.predict`, {TITLES[corpus]} counts",
        ours=lambda: model.predict(test),
        peers={f"scikit-learn {name}": lambda: peer.predict(test)},
        check=np.testing.assert_array_equal,
        reference=lambda: model.predict(sample),
    )


@pytest.mark.parametrize(("name", "corpus"), JOBS)
def test_fit(job, name, corpus):
    train, labels, _ = counts(corpus, dense=name == "GaussianNB")
    job(
        f"`{name}.fit`, {TITLES[corpus]} counts",
        ours=lambda: getattr(naive_bayes, name)().fit(train, labels),
        peers={f"scikit-learn {name}": lambda: getattr(peers, name)().fit(train, labels)},
        check=same_model,
        reference=True,
    )
