"""The same attributes and answers as scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import naive_bayes as peers
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from fastnlpml import naive_bayes
from tests import corpora

RNG = np.random.default_rng(0)
X = RNG.poisson(0.8, (120, 15))
WEIGHTS = RNG.choice([0, 0.5, 1, 3], 120)
METHODS = ["predict_proba", "predict_log_proba", "predict_joint_log_proba"]
SETTINGS = [
    *((name, {}) for name in naive_bayes.__all__),
    ("MultinomialNB", {"alpha": 0.01, "fit_prior": False}),
    ("MultinomialNB", {"alpha": RNG.random(15), "class_prior": [0.1, 0.2, 0.7]}),
    ("ComplementNB", {"alpha": RNG.random(15), "norm": True}),
    ("BernoulliNB", {"alpha": 0.3, "binarize": 1.0}),
    ("GaussianNB", {"priors": [0.1, 0.2, 0.7], "var_smoothing": 0.1}),
]


def assert_alike(model, peer, X, tolerance=1e-10):
    names = [name for name in vars(peer) if name.endswith("_")]
    assert sorted(name for name in vars(model) if name.endswith("_")) == sorted(names)
    assert_array_equal(model.classes_, peer.classes_, strict=True)
    for name in set(names) - {"classes_"}:
        assert_allclose(getattr(model, name), getattr(peer, name), rtol=tolerance, strict=True)
    assert_array_equal(model.predict(X), peer.predict(X), strict=True)
    for method in METHODS:
        ours, theirs = getattr(model, method)(X), getattr(peer, method)(X)
        assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance, strict=True)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["unweighted", "weighted"])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize(("name", "settings"), SETTINGS)
def test_same_model(name, settings, container, weights):
    data = X / 3 if name == "GaussianNB" else container(X)
    y = np.array(list("abc") * 40)
    model, peer = (
        getattr(module, name)(**settings).fit(data, y, weights) for module in (naive_bayes, peers)
    )
    assert_alike(model, peer, data)


@pytest.mark.parametrize("name", naive_bayes.__all__)
@pytest.mark.parametrize("n_classes", [1, 2, 30])
def test_float32_and_any_number_of_classes(name, n_classes):
    data, y = RNG.gamma(0.7, size=(600, 6)).astype(np.float32), np.arange(600) % n_classes
    settings = {"binarize": 0.4} if name == "BernoulliNB" else {}
    model, peer = (getattr(m, name)(**settings).fit(data, y) for m in (naive_bayes, peers))
    assert_alike(model, peer, data, 1e-4)


@pytest.mark.parametrize("name", naive_bayes.__all__)
def test_same_parameters(name):
    assert getattr(naive_bayes, name)().get_params() == getattr(peers, name)().get_params()


def test_unforced_alpha():
    with pytest.warns(UserWarning, match="alpha too small"):
        model, peer = (
            module.MultinomialNB(alpha=0, force_alpha=False).fit(X[:4], [0, 1, 0, 1])
            for module in (naive_bayes, peers)
        )
    assert_alike(model, peer, X)


def test_fractional_presence():
    data, y = RNG.random((30, 4)), np.arange(30) % 3
    model, peer = (m.BernoulliNB(binarize=None).fit(data, y) for m in (naive_bayes, peers))
    assert_alike(model, peer, data)


@parametrize_with_checks([getattr(naive_bayes, name)() for name in naive_bayes.__all__])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", naive_bayes.__all__)
def test_column_names(name):
    check_dataframe_column_names_consistency(name, getattr(naive_bayes, name)())


@pytest.mark.parametrize("name", ["BernoulliNB", "ComplementNB", "MultinomialNB"])
def test_same_labels_on_short_questions(name):
    texts, labels = corpora.labelled("trec_qc", "train")
    counts = CountVectorizer().fit_transform(texts)
    model, peer = (getattr(m, name)().fit(counts[::2], labels[::2]) for m in (naive_bayes, peers))
    assert_alike(model, peer, counts)
