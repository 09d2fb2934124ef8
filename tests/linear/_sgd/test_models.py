import copy
import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastnlpml
from fastnlpml.classify import TextClassifier
from fastnlpml.linear import SGDClassifier, SGDRegressor
from fastnlpml.linear._sgd import training
from fastnlpml.text import HashingVectorizer, TfidfVectorizer
from tests.equivalence import on_each_thread_count

RNG = np.random.default_rng(0)
DENSE = RNG.integers(-8, 9, (200, 30)) * (RNG.random((200, 30)) < 0.3) / 8  # exact in float32
X, WEIGHTS, SCORES = sparse.csr_matrix(DENSE), RNG.random(200), DENSE @ RNG.normal(size=(30, 11))
IN_ORDER = {"shuffle": False, "max_iter": 3, "tol": None}
# The namesakes fail these too: a row of weight 2 is one long step, not two steps.
STOCHASTIC = {
    f"check_sample_weight_equivalence_on_{kind}_data": "steps differ"
    for kind in ("dense", "sparse")
}


def assert_same_model(ours, theirs):
    np.testing.assert_allclose(ours.coef_, theirs.coef_, rtol=1e-6, atol=1e-8)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, rtol=1e-6, atol=1e-8)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [SGDClassifier(max_iter=30), SGDRegressor(max_iter=30)],
    expected_failed_checks=lambda _: STOCHASTIC,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [SGDClassifier, SGDRegressor])
def test_parameters_are_the_namesakes(kind):
    assert kind().get_params() == getattr(linear_model, kind.__name__)().get_params() | {
        "eta0": 0.01
    }


@pytest.mark.parametrize("n_classes", [2, 9])
@pytest.mark.parametrize("loss", sorted(set(SGDClassifier._losses) - {"absolute_error"}))
def test_classifier_takes_the_namesakes_steps(loss, n_classes):
    y = SCORES[:, :n_classes].argmax(axis=1)
    options = {"learning_rate": "invscaling", "eta0": 0.3, "class_weight": "balanced", **IN_ORDER}
    ours, theirs = (
        kind(loss, **options).fit(X, y, sample_weight=WEIGHTS)
        for kind in (SGDClassifier, linear_model.SGDClassifier)
    )
    assert_same_model(ours, theirs)
    assert hasattr(ours, "predict_proba") == hasattr(theirs, "predict_proba")
    if hasattr(ours, "predict_proba"):
        np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-7)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"average": 50},
        {"penalty": "l1", "alpha": 0.1},
        {"penalty": "elasticnet", "alpha": 0.1},
        {"fit_intercept": False, "penalty": None},
        {"loss": "huber", "learning_rate": "optimal", "alpha": 0.01},
    ],
)
def test_regressor_takes_the_namesakes_steps(options):
    kinds = (SGDRegressor, linear_model.SGDRegressor)
    assert_same_model(*(kind(**options, **IN_ORDER).fit(DENSE, SCORES[:, 0]) for kind in kinds))


def test_absolute_error_finds_the_median():
    model = SGDRegressor("absolute_error", eta0=0.1, tol=None).fit(
        np.zeros((5, 1)), [0, 1, 2, 50, 900]
    )
    assert model.intercept_[0] == pytest.approx(2, abs=0.05)


@pytest.mark.parametrize("average", [False, True, 120])
def test_batches_equal_one_epoch_across_saving(average, tmp_path):
    y, options = (
        SCORES.argmax(axis=1),
        IN_ORDER | {"max_iter": 1, "average": average, "alpha": 0.01},
    )
    model = SGDClassifier("log_loss", **options)
    for first in range(0, 200, 50):
        model.partial_fit(X[first : first + 50], y[first : first + 50], range(11)).save(
            tmp_path / "m"
        )
        model = fastnlpml.load(tmp_path / "m")
    assert_same_model(model, SGDClassifier("log_loss", **options).fit(X, y))
    assert (model.t_, len(model.loss_curve_)) == (201, 4)


def test_each_label_is_a_binary_model():
    options = {"class_weight": {0: 1, 1: 2}, "alpha": 0.01, **IN_ORDER}
    model = SGDClassifier("log_loss", **options).fit(X, SCORES > 0)
    for label in (0, 7, 10):
        alone = SGDClassifier("log_loss", **options).fit(X, SCORES[:, label] > 0)
        np.testing.assert_allclose(model.predict_proba(X)[:, label], alone.predict_proba(X)[:, 1])


def test_threads_and_cuts_change_no_bit(monkeypatch):
    def fit():
        return SGDClassifier(penalty="elasticnet", average=True).fit(X, SCORES.argmax(axis=1)).coef_

    whole = fit()
    monkeypatch.setattr(training, "ENTRIES_PER_BLOCK", 100)
    monkeypatch.setattr(training, "_WORK_PER_CALL", 5000)
    for cut in on_each_thread_count(fit):
        np.testing.assert_array_equal(cut, whole)


@pytest.mark.parametrize(
    ("kind", "y"), [(SGDClassifier, SCORES[:, 0] > 0), (SGDRegressor, SCORES[:, 0])]
)
def test_stopping(kind, y):
    model = kind(early_stopping=True, validation_fraction=0.25).fit(X, y)
    assert len(model.validation_scores_) == len(model.loss_curve_) == model.n_iter_ < 1000
    assert model.t_ == 1 + 150 * model.n_iter_
    assert model.validation_scores_[-1] > 0.7
    assert model.loss_curve_[-1] < model.loss_curve_[0]
    assert kind(tol=1e9, n_iter_no_change=3).fit(X, y).n_iter_ == 4
    assert kind(tol=1e9, n_iter_no_change=1, learning_rate="adaptive").fit(X, y).n_iter_ == 8
    with pytest.warns(ConvergenceWarning, match="max_iter, which is 2"):
        kind(max_iter=2).fit(X, y)


def test_warm_start_is_a_given_start():
    model = SGDRegressor(warm_start=True, **IN_ORDER).fit(X, SCORES[:, 0])
    given = SGDRegressor(**IN_ORDER).fit(X, SCORES[:, 0], model.coef_, model.intercept_)
    assert_same_model(model.fit(X, SCORES[:, 0]), given)
    with pytest.raises(ValueError, match="coef_ has the shape"):
        model.fit(X[:, :5], SCORES[:, 0])


def test_repeated_entries_are_summed():
    doubled = sparse.csr_matrix((np.repeat(X.data / 2, 2), np.repeat(X.indices, 2), 2 * X.indptr))
    assert_same_model(*(SGDClassifier(penalty="l1").fit(M, SCORES[:, 0] > 0) for M in (X, doubled)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "log"}, "loss must be"),
        ({"alpha": 0}, "alpha must be above 0"),
        ({"average": -1}, "average"),
        ({"learning_rate": "pa1", "loss": "huber"}, "only works"),
        ({"penalty": "elasticnet", "l1_ratio": None}, "l1_ratio"),
        ({"learning_rate": "constant", "eta0": 1e300, "penalty": None}, "overflow"),
    ],
)
def test_refusals_leave_no_model(options, message):
    model = SGDClassifier(**options)
    with pytest.raises(ValueError, match=message):
        model.fit(X, SCORES[:, 0] > 0)
    assert not hasattr(model, "coef_")


def test_batches_must_agree():
    with pytest.raises(ValueError, match="classes must be passed"):
        SGDClassifier().partial_fit(X, SCORES[:, 0] > 0)
    model = SGDClassifier().partial_fit(X, SCORES > 0)
    with pytest.raises(ValueError, match="same width"):
        model.partial_fit(X, SCORES[:, :3] > 0)
    model.coef_ = model.coef_[:, :5]
    with pytest.raises(ValueError, match="coef_ has the shape"):
        model.partial_fit(X, SCORES > 0)


TEXTS = ["warm bread", "fresh bread", "late bus", "the bus left", "heavy rain", "rain again"]
LABELS = ["food", "food", "travel", "travel", "weather", "weather"]


@pytest.mark.parametrize("loss", ["log_loss", "modified_huber"])
def test_texts_get_the_probabilities_of_their_matrix(loss):
    model = TextClassifier(TfidfVectorizer(), SGDClassifier(loss, alpha=0.01)).fit(TEXTS, LABELS)
    assert model.predict(TEXTS).tolist() == LABELS
    expected = model.classifier_.predict_proba(model.vectorizer_.transform(TEXTS))
    np.testing.assert_allclose(model.predict_proba(TEXTS), expected)
    assert model.explain("some rain", k=1)[0][0] == "rain"


def test_hashed_texts_in_batches():
    model = TextClassifier(HashingVectorizer(n_features=512), SGDClassifier())
    for first in (0, 1) * 3:
        model.partial_fit(TEXTS[first::2], LABELS[first::2], classes=LABELS)
    assert model.predict(TEXTS).tolist() == LABELS
    assert model.explain("some bread", k=1)[0][0] == "bread"
    assert not hasattr(model, "predict_proba")


def test_a_sparsified_regressor_predicts_and_saves(tmp_path):
    model = SGDRegressor(penalty="l1", alpha=0.02).fit(X, SCORES[:, 0])
    expected = model.predict(X)
    model.sparsify().save(tmp_path / "m")
    assert 0 < model.coef_.nnz < 30
    np.testing.assert_array_equal(fastnlpml.load(tmp_path / "m").predict(X), expected)
    np.testing.assert_array_equal(model.densify().predict(X), expected)


@pytest.mark.parametrize("n_rows", [1, 16, 100])
def test_shuffled_runs_visit_each_row_once(n_rows):
    order = training.shuffled_runs(n_rows, np.random.default_rng(n_rows))
    assert sorted(order) == list(range(n_rows))


@pytest.mark.parametrize("kind", [SGDClassifier, SGDRegressor])
@pytest.mark.parametrize("early_stopping", [False, True])
def test_a_shuffled_copy_learns_as_well_from_rows_sorted_by_class(
    kind, early_stopping, monkeypatch
):
    rng = np.random.default_rng(0)
    X = sparse.random_array((5000, 40), density=0.3, format="csr", rng=rng)
    scores = X @ rng.normal(size=40)
    X, y = X[np.argsort(scores)], (np.arange(5000) >= 2500).astype(int)
    weights = 1.0 + y

    def score():
        model = kind(early_stopping=early_stopping, average=True).fit(X, y, sample_weight=weights)
        return model.score(X, y)

    plain = score()
    monkeypatch.setattr(training, "FEWEST_ENTRIES", 0)
    assert plain != score() == pytest.approx(plain, abs=0.02)


@pytest.mark.parametrize("n_classes", [2, 11])
@pytest.mark.parametrize("options", [{}, {"alpha": 3}, {"penalty": "l1"}, {"average": 5}])
def test_columns_that_a_batch_lacks_move_as_if_it_were_dense(n_classes, options):
    rng, classes = np.random.default_rng(0), np.arange(n_classes)
    options = {"alpha": 0.01, "fit_intercept": False, "random_state": 0} | options
    model, dense = SGDClassifier("log_loss", **options), SGDClassifier("log_loss", **options)
    for share in (0.5, 0.02, 0, 0.02):
        X, y = rng.random((9, 60)) * (rng.random((9, 60)) < share), rng.choice(classes, 9)
        before = getattr(model, "coef_", np.zeros(0))
        kept = before.copy()
        model.partial_fit(sparse.csr_array(X), y, classes)
        dense.partial_fit(X, y, classes)
        np.testing.assert_array_equal(before, kept)
        if "penalty" in options:  # L1 is applied as columns are visited, so only these must agree
            unused = ~X.any(axis=0)
            np.testing.assert_allclose(model.coef_[:, unused], dense.coef_[:, unused], atol=1e-12)
            dense.coef_ = model.coef_
        else:
            np.testing.assert_allclose(model.coef_, dense.coef_, atol=1e-12)
            np.testing.assert_allclose(model.loss_curve_, dense.loss_curve_)


def hashed_batches(n_classes, dtype=np.float64):
    rng = np.random.default_rng(0)
    for density in (0.05, 0.02, 0, 0.05, 0.5, 0.02, 0.02):
        X = sparse.random_array((9, 60), density=density, format="csr", dtype=dtype, rng=rng)
        yield X, rng.choice(n_classes, 9), np.arange(n_classes)


@pytest.mark.parametrize("n_classes", [2, 11])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "options", [{}, {"penalty": None}, {"learning_rate": "constant", "alpha": 6, "eta0": 0.1}]
)
def test_sparse_and_dense_batches_give_the_same_model(n_classes, dtype, options):
    options = {"alpha": 0.01, "fit_intercept": False} | options
    model, dense = SGDClassifier("log_loss", **options), SGDClassifier("log_loss", **options)
    for X, y, classes in hashed_batches(n_classes, dtype):
        model.partial_fit(X, y, classes)
        dense.partial_fit(X.toarray(), y, classes)
    error = 100 * np.finfo(dtype).eps
    np.testing.assert_allclose(model.loss_curve_, dense.loss_curve_, rtol=error)
    np.testing.assert_allclose(model.coef_, dense.coef_, atol=error)
    assert model.coef_.dtype == dtype


@pytest.mark.parametrize(
    "twin", [copy.copy, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))]
)
@pytest.mark.parametrize("kind", [SGDClassifier, SGDRegressor])
def test_later_and_failed_batches_change_no_copy(kind, twin):
    X, y, classes = next(hashed_batches(2))
    batch = (X, y, classes) if kind is SGDClassifier else (X, y)
    model, expected = (kind().partial_fit(*batch).partial_fit(*batch) for _ in range(2))
    with pytest.raises(ValueError, match="overflow"):
        model.partial_fit(X * 1e300, y)
    kept = twin(model)
    for _ in range(3):
        model.partial_fit(*batch)
    np.testing.assert_array_equal(kept.coef_, expected.coef_)
    assert not np.array_equal(model.coef_, expected.coef_)


def test_a_batch_starts_from_weights_that_were_assigned_after_the_last():
    X, y, classes = next(hashed_batches(2))
    model = SGDClassifier(penalty=None).partial_fit(X, y, classes).partial_fit(X, y)
    model.coef_ = given = np.full((1, 60), 7.0)
    model.partial_fit(X, y).partial_fit(X, y)
    assert set(np.delete(model.coef_, X.indices)) == set(given[0]) == {7}
