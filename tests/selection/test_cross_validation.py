import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import model_selection as peer
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction import text as peer_text
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from fastnlpml import metrics, stats
from fastnlpml.classify import TextClassifier
from fastnlpml.linear import LogisticRegression
from fastnlpml.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB
from fastnlpml.selection import cross_validate, nested_cross_validate, validation_curve
from fastnlpml.selection._folds.counts import count_once
from fastnlpml.selection._folds.splits import number_texts
from fastnlpml.sequence import CRF, HMMTagger
from fastnlpml.text import Corpus, CountVectorizer, HashingVectorizer, TfidfVectorizer
from tests.equivalence import on_each_thread_count
from tests.samples import zipf_texts

TEXTS, LABELS = zipf_texts(150, 12)
TEXTS = [text + "." * at for at, text in enumerate(TEXTS)]  # so that no two are equal
COUNTS = CountVectorizer().fit_transform(TEXTS)
FOLDS = peer.StratifiedKFold(3, shuffle=True, random_state=0)


@pytest.mark.parametrize(
    "vectorizer",
    [
        CountVectorizer(),
        CountVectorizer(min_df=3, max_df=0.5, unknown="?", binary=True),
        TfidfVectorizer(ngram_range=(2, 3), max_features=30, sublinear_tf=True, dtype=np.float32),
        TfidfVectorizer(analyzer="char_wb", min_df=0.1, unknown="?"),
        TfidfVectorizer(unknown="?", smooth_idf=False),
        TfidfVectorizer(vocabulary=["w4", "wé1", "never"], unknown="?", binary=True),
        HashingVectorizer(n_features=64),
    ],
    ids=repr,
)
def test_a_fold_gets_the_matrices_of_its_own_vectorizer(vectorizer):
    train, test = np.r_[0:100, 3, 3], np.arange(100, 150)
    found = count_once([vectorizer], TEXTS, False)[0].matrices(vectorizer, train, test)
    texts, own = np.array(TEXTS), clone(vectorizer)
    for ours, expected in zip(
        found, (own.fit_transform(texts[train]), own.transform(texts[test])), strict=True
    ):
        assert ours.dtype == expected.dtype
        np.testing.assert_allclose(ours.toarray(), expected.toarray(), rtol=1e-6)


@pytest.mark.parametrize(
    "estimator",
    [
        TextClassifier(),
        TextClassifier(CountVectorizer(min_df=3), MultinomialNB()),
        make_pipeline(TfidfVectorizer(), LinearSVC(random_state=0)),
        make_pipeline(peer_text.CountVectorizer(), LogisticRegression(class_weight={"topic 1": 5})),
    ],
)
def test_the_same_scores_and_predictions_as_scikit_learn(estimator):
    result = cross_validate(estimator, iter(TEXTS), LABELS, cv=3, metric="macro_f1")
    expected = peer.cross_val_predict(estimator, TEXTS, LABELS, cv=FOLDS)
    assert result.predictions.tolist() == expected.tolist()
    np.testing.assert_allclose(
        result.scores, peer.cross_val_score(estimator, TEXTS, LABELS, cv=FOLDS, scoring="f1_macro")
    )
    assert result.estimate.value == metrics.score("macro_f1", LABELS, expected)
    assert result.estimate.low < result.estimate.value < result.estimate.high


@pytest.mark.parametrize(
    "hold", [Corpus.from_texts, np.array, lambda x: pd.Series(x, range(150, 0, -1))]
)
def test_any_container_of_texts(hold):
    labels = pd.Series(LABELS, range(150, 0, -1))
    texts = [text.rstrip(".").lower() for text in TEXTS]  # some of which are equal
    results = [
        cross_validate(TextClassifier(CountVectorizer()), X, labels, cv=3)
        for X in (texts, hold(texts))
    ]
    np.testing.assert_array_equal(*(result.predictions for result in results))


@pytest.mark.parametrize(
    "cv",
    [
        peer.ShuffleSplit(1, test_size=0.3, random_state=0),
        peer.StratifiedShuffleSplit(4, random_state=0),
        peer.RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0),
        [(np.arange(100), np.arange(100, 150))],
    ],
)
def test_any_splitter(cv):
    result = cross_validate(MultinomialNB(), COUNTS, LABELS, cv=cv)
    np.testing.assert_allclose(
        result.scores, peer.cross_val_score(MultinomialNB(), COUNTS, LABELS, cv=cv)
    )
    assert np.mean(result.predictions == np.array(LABELS)[result.rows]) == pytest.approx(
        result.scores.mean()
    )


def test_repeating_the_folds_does_not_narrow_the_interval():
    splits = list(FOLDS.split(COUNTS, LABELS))
    once, often = (
        cross_validate(MultinomialNB(), COUNTS, LABELS, cv=splits * n).estimate for n in (1, 9)
    )
    assert often.standard_error == pytest.approx(once.standard_error, 0.05)


class Remembers(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.seen_ = set(np.ravel(X))
        return self

    def predict(self, X):
        return np.array([int(value in self.seen_) for value in np.ravel(X)])


@pytest.mark.parametrize("cv", [4, "loo"])
def test_a_group_stays_within_one_fold(cv):
    groups, y = np.arange(60) // 5, np.arange(60) % 2
    assert cross_validate(Remembers(), groups[:, None], y, cv=cv).predictions.all()
    assert not cross_validate(
        Remembers(), groups[:, None], y, cv=cv, groups=groups
    ).predictions.any()


def test_probabilities_and_regression():
    for name, scoring, sign in (("log_loss", "neg_log_loss", -1), ("roc_auc", "roc_auc_ovr", 1)):
        expected = peer.cross_val_score(MultinomialNB(), COUNTS, LABELS, cv=FOLDS, scoring=scoring)
        np.testing.assert_allclose(
            cross_validate(MultinomialNB(), COUNTS, LABELS, cv=3, metric=name).scores,
            sign * expected,
            1e-6,
        )
    y, folds = COUNTS.sum(axis=1).A1, peer.KFold(3, shuffle=True, random_state=0)
    expected = peer.cross_val_score(
        Ridge(), COUNTS.toarray(), y, cv=folds, scoring="neg_mean_squared_error"
    )
    np.testing.assert_allclose(
        cross_validate(Ridge(), COUNTS.toarray(), y, cv=3, metric="mse").scores, -expected
    )


@pytest.mark.filterwarnings("ignore:The least populated class")
def test_a_class_that_a_fold_lacks_keeps_its_column():
    result = cross_validate(
        MultinomialNB(), COUNTS, ["a rare one", *LABELS[1:]], cv=3, metric="log_loss"
    )
    assert result.predictions.shape == (150, 4)
    assert result.predictions[0, 0] == 0


@pytest.mark.parametrize("tagger", [CRF("pos"), HMMTagger()])
def test_taggers(tagger):
    sentences = [text.split() for text in TEXTS]
    tags = [["B-X" if word[0] == "W" else "O" for word in sentence] for sentence in sentences]
    result = cross_validate(tagger, sentences, tags, cv=3)
    assert list(map(len, result.predictions)) == list(map(len, sentences))
    assert result.estimate.value == metrics.score("token_accuracy", tags, result.predictions) > 0.9
    assert cross_validate(tagger, sentences, tags, cv=3, metric="span_f1").scores.min() > 0.8


def test_leave_one_out_of_a_majority_predictor_is_always_wrong():
    for model in (DummyClassifier(), MultinomialNB()):
        result = cross_validate(model, np.ones((10, 1)), [0, 1] * 5, cv="loo")
        assert result.estimate.value == 0
        assert result.scores.tolist() == [0] * 10


@pytest.mark.parametrize(
    "model",
    [
        MultinomialNB(),
        MultinomialNB(alpha=0.1, fit_prior=False),
        MultinomialNB(alpha=0),
        BernoulliNB(),
        BernoulliNB(binarize=1.0, alpha=np.linspace(0.1, 1, 6)),
        ComplementNB(),
        ComplementNB(norm=True),
    ],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore:Number of classes in training fold")
def test_leave_one_out_naive_bayes_equals_refitting(model):
    rng = np.random.default_rng(0)
    X, y = rng.poisson(0.6, (40, 6)), np.array([3, *rng.integers(3, size=39)])
    for metric, method in (("accuracy", "predict"), ("log_loss", "predict_proba")):
        expected = peer.cross_val_predict(model, X, y, cv=peer.LeaveOneOut(), method=method)
        found = cross_validate(model, X, y, cv="loo", metric=metric).predictions
        np.testing.assert_allclose(found, expected, 1e-9)


def test_nested_cross_validation_equals_a_grid_search_in_each_fold():
    model = TextClassifier(CountVectorizer(), MultinomialNB())
    grid = {
        "classifier__alpha": [0.01, 3],
        "vectorizer__ngram_range": [(1, 1), (1, 2)],
        "vectorizer__min_df": [1, 2],
    }
    expected = peer.cross_validate(
        peer.GridSearchCV(model, grid, cv=FOLDS), TEXTS, LABELS, cv=FOLDS, return_estimator=True
    )
    result = nested_cross_validate(model, grid, TEXTS, LABELS, cv=3, inner_cv=3)
    assert result.best_params == [search.best_params_ for search in expected["estimator"]]
    np.testing.assert_allclose(result.scores, expected["test_score"])


def test_texts_are_tokenised_once_for_all_folds_and_grid_points():
    calls = []

    def tokenize(text):
        calls.append(text)
        return text.split()

    model = make_pipeline(CountVectorizer(tokenizer=tokenize), MultinomialNB())
    grid = {"countvectorizer__ngram_range": [(1, 1), (1, 2)], "multinomialnb__alpha": [0.1, 1]}
    nested_cross_validate(model, grid, TEXTS, LABELS, cv=3, inner_cv=2)
    assert sorted(calls) == sorted({text.lower() for text in TEXTS})


def test_the_same_bits_at_any_thread_count():
    results = on_each_thread_count(
        lambda: cross_validate(TextClassifier(), TEXTS, LABELS, cv=4, metric="log_loss")
    )
    assert len({(r.predictions.tobytes(), r.estimate.low) for r in results}) == 1


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"y": LABELS[1:]}, ValueError, "X has 150 and y has 149"),
        ({"X": [], "y": []}, ValueError, "no items"),
        ({"X": "a text"}, TypeError, "item per sample"),
        ({"metric": "acuracy"}, ValueError, "macro_f1"),
        ({"cv": 1}, ValueError, "cv must be"),
        ({"cv": 151}, ValueError, "at least 151 items"),
        ({"cv": "ten"}, ValueError, '"loo"'),
        ({"cv": [([0, 1], [150])]}, ValueError, "Fold 0 needs one or more test rows"),
        ({"estimator": TextClassifier}, TypeError, "an estimator"),
        ({"X": [*TEXTS[:-1], None]}, ValueError, r"texts\[149\]"),
    ],
)
def test_bad_input_is_named(changes, error, message):
    with pytest.raises(error, match=message):
        cross_validate(**{"estimator": TextClassifier(), "X": TEXTS, "y": LABELS} | changes)


COPIES = [f"text {at % 40}" for at in range(60)]


@pytest.mark.parametrize("cv", [4, "loo"])
@pytest.mark.parametrize("hold", [list, np.array, pd.Series])
def test_equal_texts_share_a_fold(cv, hold):
    result = cross_validate(Remembers(), hold(COPIES), np.arange(60) % 2, cv=cv)
    assert not result.predictions.any()
    assert result.rows.tolist() == list(range(60))
    assert len(result.scores) == (4 if cv == 4 else 40)
    if cv == 4:  # each fold has 15 items, of which 7 or 8 are of each class
        assert set(result.scores) == {7 / 15, 8 / 15}


@pytest.mark.parametrize(
    "options",
    [{"cv": FOLDS}, {"cv": peer.LeaveOneOut()}, {"cv": 4, "groups": range(60)}, {"cv": 41}],
)
def test_a_splitter_or_groups_or_too_few_texts_let_copies_part(options):
    assert cross_validate(Remembers(), COPIES, np.arange(60) % 2, **options).predictions.any()


def test_copies_part_rather_than_leave_a_fold_one_class():
    texts = ["good"] * 6 + ["bad", "poor", "dull"] * 2
    assert cross_validate(TextClassifier(), texts, [1] * 6 + [0] * 6, cv=2).estimate.value > 0.5


def test_inner_folds_and_curves_keep_copies_together_too():
    class Fussy(Remembers):
        def __init__(self, unused=0):
            self.unused = unused

        def predict(self, X):
            assert len(X) > 25 or not super().predict(X).any()  # a curve also scores its training
            return np.zeros(len(X), int)

    y = np.arange(60) % 2
    nested_cross_validate(Fussy(), {"unused": [0, 1]}, COPIES, y, cv=3, inner_cv=3)
    validation_curve(Fussy(), COPIES, y, param_name="unused", param_range=[0], cv=3)


def test_the_interval_allows_for_other_training_items():
    result = cross_validate(MultinomialNB(), COUNTS, LABELS, cv=5)
    fixed = stats.confidence_interval("accuracy", LABELS, result.predictions, random_state=0)
    assert result.estimate.standard_error == pytest.approx(1.5 * fixed.standard_error)
    width = result.estimate.high - result.estimate.low
    assert width == pytest.approx(1.5 * (fixed.high - fixed.low), rel=0.03)
    assert result.estimate.confidence_level == 0.95
    np.testing.assert_array_equal(result.estimate.distribution, fixed.distribution)


@pytest.mark.parametrize("cv", [3, "loo"])
def test_several_metrics_come_from_the_same_fits(cv):
    fits, names = [], ["accuracy", "log_loss", "macro_f1"]

    class Counting(MultinomialNB):
        def fit(self, X, y):
            fits.append(1)
            return super().fit(X, y)

    X, y = COUNTS[:30], LABELS[:30]
    for model in (Counting(), MultinomialNB()):
        results = cross_validate(model, X, y, cv=cv, metric=names)
        assert list(results) == list(results.to_pandas().index) == names
        assert len(str(results).splitlines()) == 3
        for name, found in results.items():
            alone = cross_validate(MultinomialNB(), X, y, cv=cv, metric=name)
            np.testing.assert_allclose(found.scores, alone.scores, atol=1e-9)
            assert found.to_pandas().iloc[0]["score_low"] == pytest.approx(alone.estimate.low)
    assert len(fits) == (30 if cv == "loo" else 3)


def test_a_metric_of_probabilities_gets_calibrated_ones_wherever_it_is_listed():
    texts, labels = zipf_texts(200, 100)
    alone = cross_validate(TextClassifier(), texts, labels, cv=2, metric="log_loss")
    listed = cross_validate(TextClassifier(), texts, labels, cv=2, metric=["accuracy", "log_loss"])
    np.testing.assert_allclose(listed["log_loss"].scores, alone.scores)


def test_lists_of_labels_may_be_a_polars_column():
    texts, labels = zipf_texts(60, 10)
    lists, options = [[label] for label in labels], {"cv": 2, "metric": "micro_f1"}
    found = cross_validate(TextClassifier(), texts, pl.Series(lists), **options)
    assert (
        found.predictions == cross_validate(TextClassifier(), texts, lists, **options).predictions
    )


def test_a_fold_may_lack_one_of_several_labels():
    texts = [f"{'good' if at % 2 else 'bad'} w{at}" for at in range(12)]
    labels = [["pos" if at % 2 else "neg"] for at in range(12)]
    labels[0], labels[6] = ["a", "neg"], ["neg", "z"]
    halves = np.arange(12).reshape(2, 6)
    found = cross_validate(
        TextClassifier(), texts, labels, cv=[halves, halves[::-1]], metric="roc_auc"
    )
    first = TextClassifier().fit(texts[6:], labels[6:]).predict_proba(texts[:6])
    second = TextClassifier().fit(texts[:6], labels[:6]).predict_proba(texts[6:])
    right = np.vstack([np.pad(first, [(0, 0), (1, 0)]), np.pad(second, [(0, 0), (0, 1)])])
    np.testing.assert_allclose(found.predictions, right)


def test_texts_that_differ_in_composition_case_or_spacing_are_copies():
    long = "Some words " * 20
    texts = [long, " " * 70 + long.upper(), long + "!", long[:49], long.replace(" ", "  ")]
    assert number_texts(texts).tolist() == [0, 0, 1, 2, 0]
    assert number_texts(["Чай  да", "чай", "ЧАЙ да\r\n", "\ud800"]).tolist() == [0, 1, 0, 2]
    assert number_texts(["caf\xe9", "tea", "cafe\u0301"]).tolist() == [0, 1, 0]


@pytest.mark.parametrize("token", [str, lambda word: (word, "N")])
def test_copies_of_a_sentence_share_a_fold(token):
    sentences = [[token(f"w{at}")] for at in range(20)] * 2
    tags = [[f"tag {at}"] for at in range(20)] * 2
    assert cross_validate(HMMTagger(), sentences, tags, cv=4).estimate.value == 0
    assert number_texts([[1.5, 2], [1.5, 2]]) is number_texts([[{"a": 1}]] * 2) is None


def test_a_class_that_a_fold_lacks_has_the_lowest_score():
    X, y = np.eye(3)[[0, 1, 2, 1, 2]], ["a", "b", "c", "b", "c"]
    folds = [([3, 4], [0, 1, 2]), ([0, 1, 2], [3, 4])]
    found = cross_validate(LinearSVC(), X, y, cv=folds, metric="accuracy@1")
    assert found.scores.tolist() == [2 / 3, 1]


def test_a_metric_cannot_rename_the_columns_of_probabilities():
    metric = metrics.get("log_loss", labels=[1, 0])
    with pytest.raises(ValueError, match="without labels"):
        cross_validate(MultinomialNB(), np.eye(4), [0, 1, 0, 1], cv=2, metric=metric)
