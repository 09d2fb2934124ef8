import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

from fastnlpml.naive_bayes import BernoulliNB, ComplementNB, GaussianNB, MultinomialNB

DISCRETE = [BernoulliNB, ComplementNB, MultinomialNB]
X = np.array([[2, 0, 1, 0], [1, 0, 1, 0], [3, 0, 1, 0], [0, 2, 1, 0]])
Y = ["b", "b", "b", "a"]

pytestmark = pytest.mark.filterwarnings("error")


def with_stored_zeros(dense):
    matrix = sparse.csr_array(np.ones(np.shape(dense)))
    matrix.data[:] = np.ravel(dense)
    return matrix


@pytest.mark.parametrize("kind", DISCRETE)
def test_bread_is_food(kind):
    texts = [
        "We baked bread and ate it warm",
        "Fresh fruit is good for you",
        "The bus was late",
        "I finished the code today",
    ]
    model = make_pipeline(CountVectorizer(), kind()).fit(texts, ["Food", "Food", "Other", "Other"])
    assert model.predict(["I enjoy fruit and bread"]).tolist() == ["Food"]


@pytest.mark.parametrize("container", [np.array, sparse.csr_array, with_stored_zeros])
@pytest.mark.parametrize("kind", DISCRETE)
def test_without_smoothing_an_unseen_term_rules_a_class_out(kind, container):
    model = kind(alpha=0).fit(container(X), Y)
    tests = container([[1, 0, 1, 0], [0, 1, 1, 0], [1, 1, 1, 0], [0, 0, 1, 1]])
    assert_allclose(model.predict_proba(tests), [[0, 1], [1, 0], [0.25, 0.75], [0.25, 0.75]])
    assert model.predict(tests).tolist() == ["b", "a", "b", "b"]
    assert not np.isnan(model.predict_joint_log_proba(tests)).any()


def test_without_smoothing_a_missing_feature_can_rule_a_class_out():
    model = BernoulliNB(alpha=0).fit([[1, 1], [1, 0], [0, 1], [1, 1]], list("aabb"))
    joint = np.exp(model.predict_joint_log_proba([[1, 0], [0, 1], [1, 1], [0, 0]]))
    assert_allclose(joint, [[0.25, 0], [0, 0.25], [0.25, 0.25], [0, 0]])


@pytest.mark.parametrize(
    "model",
    [
        *(kind(alpha=alpha) for kind in DISCRETE for alpha in (0, [0, 1, 0, 0])),
        ComplementNB(alpha=0, norm=True),
        GaussianNB(var_smoothing=0),
    ],
    ids=repr,
)
def test_an_empty_class_gives_no_nan(model):
    model.partial_fit(X, ["b"] * 4, classes=["a", "b"])
    for rows, labels in [(0 * X, ["a"] * 4), (X, Y)]:
        assert not any(np.isnan(v).any() for k, v in vars(model).items() if "feature" in k)
        assert_allclose(model.predict_proba(np.r_[X, X + 1]).sum(axis=1), 1)
        model.partial_fit(rows, labels)


@pytest.mark.parametrize("kind", [*DISCRETE, GaussianNB])
@pytest.mark.parametrize("n_rows", [1, 4])
def test_one_class_is_certain(kind, n_rows):
    model = kind().fit(X[:n_rows], ["only"] * n_rows)
    assert model.predict(X + 5).tolist() == ["only"] * 4
    assert_array_equal(model.predict_proba(X + 5), np.ones((4, 1)))


def test_constant_features_leave_the_gaussian_priors():
    model = GaussianNB().fit(np.full((4, 2), 0.1), Y)
    assert_allclose(model.predict_proba([[0.1, 0.1], [7e5, 0.1], [0.2, 0.1]]), [[0.25, 0.75]] * 3)


@pytest.mark.parametrize("kind", DISCRETE)
def test_a_tie_goes_to_the_first_class(kind):
    model = kind(alpha=0.3).fit(sparse.csr_array([[7, 0], [0, 7]]), ["z", "y"])
    assert model.predict(sparse.csr_array([[n, n] for n in range(9)])).tolist() == ["y"] * 9


@pytest.mark.parametrize("kind", DISCRETE)
def test_repeated_indices_give_the_canonical_result(kind):
    repeated = sparse.csr_array(([1, 2, 1, 4], [2, 0, 2, 1], [0, 3, 4]), shape=(2, 3))
    model, expected = kind().fit(repeated, [0, 1]), kind().fit(repeated.toarray(), [0, 1])
    assert_allclose(model.predict_proba(repeated), expected.predict_proba(repeated.toarray()))


@pytest.mark.parametrize("kind", DISCRETE)
def test_predictions_follow_edited_attributes(kind):
    model = kind().fit(X, Y)
    before = model.predict_joint_log_proba(X)
    model.feature_log_prob_[:] = model.feature_log_prob_[::-1].copy()
    model.class_log_prior_ = model.class_log_prior_[::-1].tolist()
    assert_allclose(model.predict_joint_log_proba(X), before[:, ::-1])
    model.feature_log_prob_ = model.feature_log_prob_[::-1].astype(np.float32, order="C")
    model.class_log_prior_ = model.class_log_prior_[::-1]
    assert_allclose(model.predict_joint_log_proba(X), before, rtol=1e-5)


@pytest.mark.parametrize("y", [Y, np.eye(4, 3, dtype=int)])
def test_weights_are_read_in_place(y):
    model = MultinomialNB().fit(X, y)
    for copy in (model, pickle.loads(pickle.dumps(model))):
        assert np.shares_memory(copy.__linear_form__().weights, copy.feature_log_prob_)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        *((kind, name) for kind in DISCRETE for name in ("feature_log_prob_", "class_log_prior_")),
        *((GaussianNB, name) for name in ("theta_", "var_", "class_prior_")),
    ],
)
@pytest.mark.parametrize("shape", [(), (1,), (2, 3), (5, 4), (2, 2, 2, 4)])
def test_an_attribute_of_another_shape_is_an_error(kind, name, shape):
    model = kind().fit(X, Y)
    setattr(model, name, np.ones(shape))
    with pytest.raises(ValueError, match=f"{name} has shape"):
        model.predict(X)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (MultinomialNB(alpha=-1), "alpha"),
        (MultinomialNB(alpha=np.nan), "alpha"),
        (MultinomialNB(alpha=[1, 1]), "value per feature"),
        (MultinomialNB(alpha=[1, 1, -2, 1]), r"alpha\[2\]"),
        (MultinomialNB(fit_prior="no"), "fit_prior"),
        (MultinomialNB(class_prior=[1.0]), "Number of priors"),
        (MultinomialNB(class_prior=[2, -1]), "non-negative"),
        (MultinomialNB(class_prior={"a": 1}), "number per class"),
        (ComplementNB(norm="l2"), "norm"),
        (BernoulliNB(binarize=-1), "binarize"),
        (BernoulliNB(binarize=None), "Column 0 of X has values above 1"),
        (GaussianNB(priors=[0.5, 0.6]), "sum of the priors"),
        (GaussianNB(var_smoothing=-1), "var_smoothing"),
    ],
)
def test_bad_parameters_are_refused_by_name(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, Y)
    assert not hasattr(model, "n_features_in_")


@pytest.mark.parametrize("kind", [ComplementNB, GaussianNB, MultinomialNB])
def test_overflow_is_an_error(kind):
    with np.errstate(all="ignore"), pytest.raises(ValueError, match="overflow"):
        kind().fit(X * 5e307, Y)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_features", [1, 7, 101])
def test_a_gaussian_row_scores_the_same_anywhere_in_a_batch(n_features, dtype):
    X = np.random.default_rng(0).normal(size=(23, n_features)).astype(dtype)
    model = GaussianNB().fit(X, np.arange(len(X)) % 3)
    alone = [model.predict_joint_log_proba(row[None])[0] for row in X]
    np.testing.assert_array_equal(model.predict_joint_log_proba(X), alone)
