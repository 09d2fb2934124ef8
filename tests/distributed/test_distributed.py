"""Results and refusals, on Dask's synchronous scheduler."""

import pickle
import sys
from itertools import count
from operator import methodcaller

import dask
import dask.bag as db
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import sklearn.naive_bayes
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import fastnlpml
from fastnlpml import distributed
from fastnlpml._threads.pool import thread_count
from fastnlpml._tokens import texts as text_input
from fastnlpml.classify import TextClassifier
from fastnlpml.linear import LogisticRegression
from fastnlpml.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB
from fastnlpml.text import CountVectorizer, HashingVectorizer, TfidfTransformer, TfidfVectorizer
from tests.linear.problems import objective
from tests.samples import zipf_texts

# Sorted by label, so that partitions lack classes. The last text has no terms.
LABELS, TEXTS = map(list, zip(*sorted(zip(*zipf_texts(299, 20)[::-1], strict=True)), strict=True))
LABELS, TEXTS = [*LABELS, LABELS[-1]], [*TEXTS, "?"]
LISTS = [[label, "any"][: at % 3] for at, label in enumerate(LABELS)]
CUTS = (0, 40, 40, 41, 150, 220, 299, 300)


@pytest.fixture(autouse=True)
def _synchronous():
    with dask.config.set(scheduler="synchronous"):
        yield


def bag(items, cuts=CUTS):
    parts = np.split(np.fromiter(items, object), cuts)
    return db.from_delayed([dask.delayed(part.tolist(), traverse=False) for part in parts])


def frame():
    table = pd.DataFrame({"text": TEXTS, "label": LABELS}, index=np.arange(300) * 2)
    return dd.from_pandas(table, npartitions=3)


@pytest.mark.parametrize(
    "vectorizer",
    [
        CountVectorizer(),
        CountVectorizer(ngram_range=(2, 3), max_features=50),
        CountVectorizer(analyzer="char_wb", ngram_range=(1, 3), max_df=0.5),
        TfidfVectorizer(ngram_range=(1, 2), min_df=2),
        TfidfVectorizer(min_df=3, unknown="<unk>"),
        TfidfVectorizer(vocabulary=["w4", "wé1", "never"]),
        HashingVectorizer(n_features=64),
    ],
    ids=repr,
)
def test_vectorizers_equal_one_machines(vectorizer):
    fitted, expected = distributed.fit(vectorizer, bag(TEXTS)), clone(vectorizer).fit(TEXTS)
    assert (fitted.transform(TEXTS) != expected.transform(TEXTS)).nnz == 0
    assert getattr(fitted, "vocabulary_", None) == getattr(expected, "vocabulary_", None)
    assert not getattr(vectorizer, "__sklearn_is_fitted__", bool)()


@pytest.mark.parametrize(
    ("vectorizer", "classifier", "labels"),
    [
        (CountVectorizer(), MultinomialNB(), LABELS),
        (CountVectorizer(min_df=2, unknown="<unk>"), ComplementNB(), LABELS),
        (CountVectorizer(), BernoulliNB(), [int(label[-1]) for label in LABELS]),
        (TfidfVectorizer(), MultinomialNB(class_prior=[0.2, 0.3, 0.5]), LABELS),
        (HashingVectorizer(n_features=64, alternate_sign=False), ComplementNB(), LABELS),
        (CountVectorizer(), MultinomialNB(), LISTS),
    ],
)
def test_naive_bayes_equals_one_machines(vectorizer, classifier, labels):
    model = TextClassifier(vectorizer, classifier)
    fitted = distributed.fit(model, bag(TEXTS), bag(labels))
    assert not model.__sklearn_is_fitted__()
    model.fit(TEXTS, labels)
    assert fitted.classes_.tolist() == model.classes_.tolist()
    for name in ("feature_count_", "class_count_", "feature_log_prob_", "n_features_in_"):
        found, expected = getattr(fitted.classifier_, name), getattr(model.classifier_, name)
        np.testing.assert_allclose(found, expected, rtol=1e-12)
    assert list(distributed.predict(fitted, bag(TEXTS))) == list(model.predict(TEXTS))


@pytest.mark.parametrize("options", [{"C": 10}, {"l1_ratio": 0.5, "class_weight": "balanced"}])
def test_logistic_regression_reaches_one_machines_objective(options):
    pipeline = make_pipeline(TfidfVectorizer(min_df=2), LogisticRegression(**options))
    fitted = distributed.fit(pipeline, bag(TEXTS), bag(LABELS))
    assert not hasattr(pipeline[-1], "coef_")
    X = pipeline.fit(TEXTS, LABELS)[0].transform(TEXTS)
    weights = [100 / LABELS.count(own) for own in LABELS] if "class_weight" in options else 1
    found, best = (objective(each[-1], X, LABELS, np.array(weights)) for each in (fitted, pipeline))
    assert found == pytest.approx(best, rel=1e-4)
    assert list(distributed.predict(fitted, bag(TEXTS))) == fitted.predict(TEXTS).tolist()


def test_the_default_recipe_with_lists_of_labels():
    fitted = distributed.fit(TextClassifier(), bag(TEXTS, [100]), bag(LISTS, [100]))
    expected = TextClassifier(clone(fitted.vectorizer_), clone(fitted.classifier_)).fit(
        TEXTS, LISTS
    )
    np.testing.assert_allclose(
        fitted.predict_proba(TEXTS), expected.predict_proba(TEXTS), atol=0.02
    )
    assert distributed.predict(fitted, frame().text).compute().tolist() == fitted.predict(TEXTS)


@pytest.mark.parametrize("classifier", [MultinomialNB(alpha=0.5), LogisticRegression(C=20)])
def test_a_bare_classifier_comes_back_as_an_ordinary_text_classifier(classifier, tmp_path):
    fitted = distributed.fit(classifier, frame().text, frame().label)
    assert type(fitted) is TextClassifier
    assert fitted.classifier_.get_params() == classifier.get_params()
    fitted.save(tmp_path / "model")
    assert fastnlpml.load(tmp_path / "model").score(TEXTS, LABELS) > 0.9


def test_naive_bayes_goes_on_learning():
    fitted = distributed.fit(MultinomialNB(), bag(TEXTS[:200], [90]), bag(LABELS[:200], [90]))
    fitted.partial_fit(TEXTS[200:], LABELS[200:])
    expected = clone(fitted).fit(TEXTS, LABELS).classifier_
    assert np.array_equal(fitted.classifier_.feature_count_, expected.feature_count_)


@pytest.mark.parametrize(
    "labels",
    [
        lambda: bag(LABELS, []),
        lambda: bag(LABELS, (1, 2, 2, 45, 45, 151, 260, 300)),
        lambda: bag(LABELS).map_partitions(iter),
        lambda: frame().label.astype("category"),
    ],
)
def test_labels_may_be_partitioned_otherwise(labels):
    fitted = distributed.fit(MultinomialNB(), bag(TEXTS).map_partitions(iter), labels())
    expected = clone(fitted).fit(TEXTS, LABELS).classifier_
    assert np.array_equal(fitted.classifier_.feature_count_, expected.feature_count_)


def merged(table):
    users = dd.from_pandas(pd.DataFrame({"user": range(7)}), npartitions=3)
    return table.merge(users, on="user", broadcast=False)


mixes = pytest.mark.parametrize(
    "mix",
    [
        lambda table: table.set_index("user"),
        lambda table: table.sort_values("user"),
        lambda table: table.shuffle("user"),
        merged,
    ],
    ids=["set_index", "sort_values", "shuffle", "merge"],
)


@mixes
@pytest.mark.parametrize("steps", ["persist persist", "persist copy", "optimize optimize"])
def test_columns_computed_apart_pair_or_are_refused(mix, steps):
    def fitted(table):
        columns = (getattr(table[c], s)() for c, s in zip(names, steps.split(), strict=True))
        return distributed.fit(MultinomialNB(), *columns).classifier_.feature_count_

    names, texts = ("text", "label"), [f"w{at}" for at in range(40)]
    table = pd.DataFrame({"text": texts, "label": texts, "user": np.arange(40) % 7})
    table = dd.from_pandas(table, npartitions=5)
    assert np.array_equal(fitted(table), np.eye(40))
    assert np.array_equal(fitted(mix(table).persist()), np.eye(40))
    try:
        found = np.array_equal(fitted(mix(table)), np.eye(40))
    except ValueError as error:
        found = "shuffled apart" in str(error)
    assert found


def test_the_index_shows_that_persisted_columns_have_other_orders():
    table = frame()
    labels = table.label.map_partitions(lambda part: part[::-1]).persist()
    with pytest.raises(ValueError, match="shuffled apart"):
        distributed.fit(MultinomialNB(), table.text.persist(), labels)


@mixes
@pytest.mark.parametrize("n_label_partitions", [None, 2])
def test_texts_keep_their_labels_through_a_shuffle(mix, n_label_partitions):
    texts = [f"w{at}" for at in range(120)]
    table = pd.DataFrame({"text": texts, "label": texts, "user": np.arange(120) % 7})
    table = mix(dd.from_pandas(table, npartitions=5))
    labels = table.label.str.upper()
    if n_label_partitions:
        labels = labels.repartition(npartitions=n_label_partitions)
    with dask.config.set(scheduler="threads"):
        fitted = distributed.fit(MultinomialNB(), table.text, labels)
        result = table.assign(predicted=distributed.predict(fitted, table.text)).compute()
    np.testing.assert_array_equal(fitted.classifier_.feature_count_, np.eye(120))
    assert result.predicted.tolist() == result.label.str.upper().tolist()


@pytest.mark.parametrize("method", ["disk", "tasks"])
@pytest.mark.parametrize("convert", ["to_bag", "to_dask_array"])
@pytest.mark.filterwarnings("ignore:Dask currently has limited support")
def test_columns_that_were_shuffled_apart_are_refused(method, convert):
    texts = [f"w{at}" for at in range(20)]
    table = pd.DataFrame({"text": texts, "label": texts, "user": np.arange(20) % 7})
    table = dd.from_pandas(table, npartitions=5).shuffle("user", shuffle_method=method)
    apart = methodcaller(convert)
    with pytest.raises(ValueError, match="shuffled apart"):
        distributed.fit(MultinomialNB(), apart(table.text), apart(table.label))
    rows, kept = table.to_bag(), table.persist()
    for columns in (rows.pluck(0), rows.pluck(1)), (apart(kept.text), apart(kept.label)):
        fitted = distributed.fit(MultinomialNB(), *columns)
        np.testing.assert_array_equal(fitted.classifier_.feature_count_, np.eye(20))


def test_texts_keep_their_labels_where_each_reading_has_another_order():
    def shuffled(rows):
        return [rows[at] for at in np.random.default_rng(next(readings)).permutation(len(rows))]

    readings, pairs = count(), bag(list(zip(TEXTS, LABELS, strict=True))).map_partitions(shuffled)
    model = TextClassifier(TfidfVectorizer(), MultinomialNB())
    fitted = distributed.fit(model, pairs.pluck(0), pairs.pluck(1)).classifier_
    expected = model.fit(TEXTS, LABELS).classifier_
    np.testing.assert_allclose(fitted.feature_count_, expected.feature_count_)


def test_columns_reach_the_kernels_as_buffers_and_keep_their_index(monkeypatch):
    table = frame()
    table = table[table.label != "topic 1"]
    monkeypatch.delattr(text_input, "_encode")
    model = distributed.fit(MultinomialNB(), table.text, table.label)
    predicted = distributed.predict(model, table.text)
    result = table.assign(predicted=predicted).compute()
    assert predicted.dtype == predicted.compute().dtype
    assert result.predicted.tolist() == model.predict(result.text).tolist()


@pytest.mark.parametrize("texts", [lambda: bag(TEXTS), lambda: frame().text])
def test_predictions_hold_the_model_once_and_as_it_was(texts):
    model = TextClassifier(HashingVectorizer(n_features=2**16)).fit(TEXTS, LABELS)
    expected, lazy = model.predict(TEXTS).tolist(), distributed.predict(model, texts())
    graph = dict(lazy.__dask_graph__())
    sizes = [len(pickle.dumps(task)) for task in graph.values()]
    assert sum(size > model.classifier_.coef_.nbytes for size in sizes) == 1
    model.fit(["aa", "bb"], ["x", "y"])
    assert list(lazy.compute()) == expected


def test_predict_reads_nothing_until_it_is_computed():
    model = TextClassifier().fit(TEXTS, LABELS)
    lazy = distributed.predict(model, bag(["fine", None], []))
    with pytest.raises(ValueError, match=r"texts\[1\] is None"):
        lazy.compute()


def test_tasks_keep_to_one_thread():
    def analyzer(text):
        return [f"{thread_count()} thread"]

    with fastnlpml.threads(4):
        fitted = distributed.fit(CountVectorizer(analyzer=analyzer), bag(TEXTS))
    assert list(fitted.vocabulary_) == ["1 thread"]


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        (["aa", "bb", "cc"], ["x", "y"], "3 texts and 2 labels"),
        ([], [], "no labels"),
        (["aa", "bb", None], ["x", "y", "x"], r"partition 1: texts\[1\] is None"),
        (["aa", "bb"], ["x", None], r"partition 1: labels\[0\] is None"),
        (["aa", "bb"], ["x", 1], "partition 0 are strings, but those of partition 1"),
        (["aa", "bb"], [["x"], "y"], "Partition 0 has lists of labels"),
        (["aa", "bb", "cc"], [["x"], ["x"], "y"], r"labels\[1\] is 'y'"),
        (["aa", "bb"], [[], []], "Every list of labels is empty"),
        (["aa", "bb"], ["x", "x"], "only one class"),
        (["?", "!"], ["x", "y"], "empty vocabulary"),
    ],
)
def test_bad_data_is_refused(texts, labels, message):
    with pytest.raises((TypeError, ValueError), match=message):
        distributed.fit(TextClassifier(TfidfVectorizer()), bag(texts, [1]), bag(labels, [1]))


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (sklearn.naive_bayes.MultinomialNB(), "estimator is sklearn's MultinomialNB"),
        (TextClassifier(classifier=sklearn.naive_bayes.MultinomialNB()), "classifier is sklearn's"),
        (make_pipeline(TfidfTransformer(), MultinomialNB()), "vectorizer is fastnlpml's TfidfT"),
        (make_pipeline(CountVectorizer(), TfidfTransformer(), MultinomialNB()), "has 3 step"),
        (LogisticRegression(C=-1), "C must"),
    ],
)
def test_bad_estimators_are_refused_before_anything_is_read(estimator, message):
    unreadable = bag(TEXTS).map(int)
    with pytest.raises((TypeError, ValueError), match=message):
        distributed.fit(estimator, unreadable, unreadable)


def test_other_mistakes_are_named():
    with pytest.raises(TypeError, match="texts must be a Dask bag"):
        distributed.fit(CountVectorizer(), TEXTS)
    with pytest.raises(ValueError, match="Select one of: text, label"):
        distributed.fit(CountVectorizer(), frame())
    with pytest.raises(ValueError, match="MultinomialNB needs labels"):
        distributed.fit(MultinomialNB(), bag(TEXTS))
    with pytest.raises(ValueError, match="For lists, use TextClassifier"):
        distributed.fit(make_pipeline(CountVectorizer(), MultinomialNB()), bag(TEXTS), bag(LISTS))
    with pytest.raises(NotFittedError):
        distributed.predict(TextClassifier(), bag(TEXTS))
    with pytest.raises(TypeError, match="does not predict from texts"):
        distributed.predict(MultinomialNB(), bag(TEXTS))


def test_without_dask_the_error_gives_the_install_command(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "dask", None)
        with pytest.raises(ImportError, match=r"pip install '\.\[dask\]'"):
            distributed.fit(CountVectorizer(), TEXTS)
