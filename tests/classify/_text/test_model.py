import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn import naive_bayes as peer_bayes
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction import text as peer_text
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import fastnlpml
from fastnlpml._protocols import class_counts
from fastnlpml._tokens import texts as text_input
from fastnlpml.classify import TextClassifier
from fastnlpml.linear import LogisticRegression
from fastnlpml.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB
from fastnlpml.text import Corpus, CountVectorizer, HashingVectorizer, TfidfVectorizer
from tests import corpora
from tests.equivalence import on_each_thread_count
from tests.samples import zipf_texts
from tests.saving.models import KEPT

TEXTS, LABELS = zipf_texts(300, 30)
UNSEEN = [*zipf_texts(60, 30, seed=1)[0], "", "nothing known"]
HASHING = HashingVectorizer(n_features=4096, alternate_sign=False)


def test_food_or_other():
    texts = [
        "We baked bread and ate it warm",
        "Fresh fruit is good for you",
        "The bus was late",
        "I finished the code today",
    ]
    for model in (TextClassifier(), TextClassifier(CountVectorizer(), MultinomialNB())):
        model.fit(texts, ["Food", "Food", "Other", "Other"])
        assert model.predict(["I enjoy fruit and bread"]).tolist() == ["Food"]


@pytest.mark.parametrize(
    ("vectorizer", "classifier"),
    [
        (CountVectorizer(min_df=2, unknown="?"), MultinomialNB()),
        (CountVectorizer(), MultinomialNB(alpha=0)),
        (CountVectorizer(ngram_range=(1, 2), max_df=0.3), BernoulliNB()),
        (CountVectorizer(), BernoulliNB(alpha=0)),
        (TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4)), ComplementNB()),
        (TfidfVectorizer(sublinear_tf=True, stop_words=["w4"]), LogisticRegression()),
        (CountVectorizer(analyzer=str.split), MultinomialNB()),
        (HASHING, MultinomialNB()),
        (peer_text.TfidfVectorizer(), peer_bayes.MultinomialNB()),
    ],
)
def test_it_equals_the_pipeline_of_its_parts(vectorizer, classifier):
    weights = np.arange(len(TEXTS)) % 3
    model = TextClassifier(vectorizer, classifier).fit(iter(TEXTS), LABELS, sample_weight=weights)
    X = (vectorizer := clone(vectorizer)).fit_transform(TEXTS)
    classifier, unseen = clone(classifier).fit(X, LABELS, weights), vectorizer.transform(UNSEEN)
    assert model.predict(UNSEEN).tolist() == classifier.predict(unseen).tolist()
    assert [model.predict([text])[0] for text in UNSEEN] == classifier.predict(unseen).tolist()
    np.testing.assert_allclose(model.predict_proba(UNSEEN), classifier.predict_proba(unseen), 1e-9)
    assert model.predict([]).shape == (0,)
    assert model.predict_proba([]).shape == (0, 3)


def test_the_same_labels_as_scikit_learn_on_real_messages():
    train, test = (corpora.labelled("20newsgroups", split) for split in ("train", "test"))
    ours = TextClassifier(CountVectorizer(), MultinomialNB())
    theirs = make_pipeline(peer_text.CountVectorizer(), peer_bayes.MultinomialNB())
    found = [
        m.fit(train.texts[::4], train.labels[::4]).predict(test.texts[::4]) for m in (ours, theirs)
    ]
    np.testing.assert_array_equal(*found)


@pytest.mark.parametrize(
    ("texts", "unseen"),
    [
        (["อาหารอร่อยมาก", "รถติดมากวันนี้"], ["ขนมอร่อย", "ถนนรถติด"]),
        (["这个菜很好吃", "今天路上堵车"], ["真好吃", "又堵车了"]),
        (["すごくおいしい", "でんしゃがおくれた"], ["おいしいね", "またおくれた"]),
        (["😋🍕", "🚌😡"], ["🍕🍕", "😡"]),
    ],
)
def test_the_default_reads_scripts_without_spaces(texts, unseen):
    assert TextClassifier().fit(texts, [0, 1]).predict(unseen).tolist() == [0, 1]


@pytest.mark.parametrize("labels", [[7, -1], [True, False], ["01", "1"]])
@pytest.mark.parametrize("hold", [list, iter, np.array, pd.Series, pa.array])
def test_labels_come_back_as_they_went_in(labels, hold):
    found = TextClassifier().fit(["aa", "bb"], hold(labels)).predict(["aa", "bb"]).tolist()
    assert [(label, type(label)) for label in found] == [(label, type(label)) for label in labels]


@pytest.mark.parametrize("parts", [(), (CountVectorizer(), MultinomialNB())])
def test_lists_of_labels(parts):
    texts = ["rain wind", "rain", "wind", "calm"] * 5
    labels = [["wet", "windy"], ["wet"], ["windy"], []] * 5
    model = TextClassifier(*parts).fit(texts, labels)
    assert model.classes_.tolist() == ["wet", "windy"]
    assert model.predict(texts) == labels
    assert model.score(texts, labels) == 1
    assert model.predict_proba(["rain"]).round().tolist() == [[1, 0]]
    assert model.explain("wind", k=1)[0][0] == "wind"


def test_contributions_add_up_to_the_log_odds():
    model = TextClassifier().fit(TEXTS, [label == "topic 0" for label in LABELS])
    for text in UNSEEN[:10]:
        contributions = [value for _, value in model.explain(text, k=10_000)]
        assert contributions == sorted(contributions, reverse=True)
        odds, sign = model.decision_function([text])[0], 1 if model.predict([text])[0] else -1
        assert sign * sum(contributions) + model.classifier_.intercept_[0] == pytest.approx(odds)


@pytest.mark.parametrize(
    "parts",
    [
        (CountVectorizer(), BernoulliNB()),
        (HASHING, MultinomialNB()),
        (peer_text.CountVectorizer(), LinearSVC()),
        (CountVectorizer(), peer_bayes.MultinomialNB()),
    ],
)
def test_explain_names_the_telling_word(parts):
    model = TextClassifier(*parts).fit(["the cat", "the dog", "the eel"], ["c", "d", "e"])
    assert model.explain("the dog barked", k=1)[0][0] == "dog"
    assert model.explain("") == []


def test_explain_needs_weights():
    with pytest.raises(TypeError, match="weight per class"):
        TextClassifier(classifier=DecisionTreeClassifier()).fit(TEXTS, LABELS).explain("w4")


@pytest.mark.parametrize(
    "parts",
    [
        (CountVectorizer(), MultinomialNB()),
        (CountVectorizer(ngram_range=(1, 2), min_df=3, unknown="?"), ComplementNB()),
        (CountVectorizer(max_features=50), BernoulliNB()),
        (CountVectorizer(vocabulary=["w4", "wé1", "w24"]), MultinomialNB()),
        (HASHING, MultinomialNB()),
    ],
)
def test_batches_equal_one_fit_though_classes_arrive_late(parts):
    labels, texts = zip(*sorted(zip(LABELS, TEXTS, strict=True), reverse=True), strict=True)
    model = TextClassifier(*parts).fit(texts[:60], labels[:60])
    for first in range(60, len(texts), 40):
        model.partial_fit(texts[first : first + 40], labels[first : first + 40])
    expected = TextClassifier(*parts).fit(texts, labels).predict_proba(UNSEEN)
    np.testing.assert_allclose(model.predict_proba(UNSEEN), expected, 1e-9)


def test_a_long_stream_is_counted_in_parts(monkeypatch):
    model = TextClassifier(CountVectorizer(min_df=2, ngram_range=(1, 2)), BernoulliNB())
    weights = np.arange(len(TEXTS)) // 100  # so that some parts weigh nothing
    expected = clone(model).fit(TEXTS, LABELS, sample_weight=weights).predict_proba(UNSEEN)
    monkeypatch.setattr(text_input, "BLOCK_SIZE", 500)
    monkeypatch.setattr(class_counts, "BLOCKS_PER_PART", 7)
    model.fit(iter(TEXTS), LABELS, sample_weight=weights)
    np.testing.assert_array_equal(model.predict_proba(UNSEEN), expected)
    with pytest.raises(ValueError, match="300 texts and 100 labels"):
        model.fit(iter(TEXTS), LABELS[:100])


def test_merged_models_equal_one_fit():
    model = TextClassifier(CountVectorizer(min_df=2), MultinomialNB())
    merged = clone(model).partial_fit([""], LABELS[:1]).merge(clone(model).fit(TEXTS, LABELS))
    expected = model.fit(["", *TEXTS], [LABELS[0], *LABELS]).predict_proba(UNSEEN)
    np.testing.assert_array_equal(merged.predict_proba(UNSEEN), expected)


def test_partial_fit_with_other_parts():
    model = TextClassifier(HASHING, SGDClassifier(random_state=0))
    model.partial_fit(TEXTS[:1], LABELS[:1], classes=set(LABELS))
    for _ in range(10):
        model.partial_fit(TEXTS, LABELS)
    assert model.score(TEXTS, LABELS) > 0.8
    with pytest.raises(ValueError, match="HashingVectorizer or a fixed vocabulary"):
        TextClassifier().partial_fit(TEXTS, LABELS)


def test_grid_search_over_a_corpus_and_pickling():
    corpus, model = Corpus.from_texts(TEXTS), TextClassifier(classifier=MultinomialNB())
    search = GridSearchCV(model, {"classifier__alpha": [0.01, 1e3]}, cv=2).fit(corpus, LABELS)
    assert search.best_params_ == {"classifier__alpha": 0.01}
    expected = search.predict(TEXTS).tolist()
    assert pickle.loads(pickle.dumps(search.best_estimator_)).predict(corpus).tolist() == expected


def test_replaced_attributes_are_noticed():
    model = TextClassifier().fit(["aa", "bb"], [0, 1])
    assert model.predict(["aa"]).tolist() == [0]
    model.classifier_.coef_ = -model.classifier_.coef_
    assert model.predict(["aa"]).tolist() == [1]
    model.vectorizer_.fit(["many more words than before"])
    with pytest.raises(ValueError, match=r"vectorizer gives \d+ features"):
        model.predict(["words"])


@pytest.mark.parametrize("parts", [(), (CountVectorizer(), MultinomialNB())])
def test_bad_input_leaves_the_model_whole(parts):
    with pytest.raises(NotFittedError):
        TextClassifier(*parts).predict(UNSEEN)
    model = TextClassifier(*parts).fit(TEXTS, LABELS)
    before = model.predict_proba(UNSEEN)
    with pytest.raises(ValueError, match="2 texts and 3 labels"):
        model.fit(["aa", "bb"], [0, 1, 0])
    with pytest.raises(ValueError, match=r"\[1\] is None"):
        model.fit(["aa", "bb"], [0, None])
    with pytest.raises(ValueError, match=r"texts\[1\] is None"):
        model.predict(["aa", None])
    with pytest.raises(ValueError, match=r"pass \[text\]"):
        model.predict("aa")
    np.testing.assert_array_equal(model.predict_proba(UNSEEN), before)


def test_the_same_bits_at_any_thread_count(monkeypatch):
    monkeypatch.setattr(text_input, "BLOCK_SIZE", 500)
    results = on_each_thread_count(
        lambda: TextClassifier().fit(TEXTS, LABELS).predict_proba(UNSEEN)
    )
    assert len({result.tobytes() for result in results}) == 1


@pytest.mark.parametrize(
    ("vectorizer", "classifier", "part", "name"),
    [
        (None, None, "classifier_", "coef_"),
        (None, None, "classifier_", "intercept_"),
        (None, None, "vectorizer_", "idf_"),
        (TfidfVectorizer(dtype=np.float32), None, "classifier_", "coef_"),
        (TfidfVectorizer(dtype=np.float32), None, "classifier_", "intercept_"),
        (CountVectorizer(), MultinomialNB(), "classifier_", "class_log_prior_"),
        (CountVectorizer(), BernoulliNB(), "classifier_", "feature_log_prob_"),
    ],
)
def test_an_edit_in_place_counts_or_fails(vectorizer, classifier, part, name):
    texts = ["aa bb", "bb cc", "cc dd", "aa dd aa"]
    model = TextClassifier(vectorizer, classifier).fit(texts, [0, 1, 2, 0])
    before, array = model.predict_proba(texts), getattr(getattr(model, part), name)
    if array.flags.writeable:
        array.flat[0] -= 0.5
    else:
        setattr(getattr(model, part), name, array - np.eye(1, array.size).reshape(array.shape) / 2)
    expected = model.classifier_.predict_proba(model.vectorizer_.transform(texts))
    np.testing.assert_allclose(model.predict_proba(texts), expected, rtol=1e-5)
    assert not np.allclose(before, expected)


def test_the_default_reads_composed_and_decomposed_accents_alike():
    composed, decomposed = ["caf\xe9", "th\xe9"], ["cafe\u0301", "the\u0301"]
    model = TextClassifier().fit([*composed, "cafe the"], [0, 1, 2])
    expected = model.predict_proba(composed)
    assert expected.argmax(axis=1).tolist() == [0, 1]
    np.testing.assert_array_equal(model.predict_proba(decomposed), expected)
    np.testing.assert_array_equal(model.predict_proba(decomposed[:1]), expected[:1])
    other = TextClassifier().fit([*decomposed, "cafe the"], [0, 1, 2])
    np.testing.assert_array_equal(other.predict_proba(composed), expected)


def test_a_model_saved_by_0_1_0_keeps_its_tokens():
    model = fastnlpml.load(KEPT / "version-1" / "TextClassifier.safetensors")
    composed, decomposed, unknown = model.predict_proba(["caf\xe9", "cafe\u0301", "zzz"]).tolist()
    assert composed != decomposed == unknown


@pytest.mark.parametrize("parts", [(), (CountVectorizer(), MultinomialNB()), (HASHING, None)])
def test_predict_top(parts):
    model = TextClassifier(*parts).fit(TEXTS, LABELS)
    labels, probabilities = model.predict_top(iter(UNSEEN), k=2)
    assert labels[:, 0].tolist() == model.predict(UNSEEN).tolist()
    np.testing.assert_allclose(probabilities, -np.sort(-model.predict_proba(UNSEEN))[:, :2], 1e-9)
    assert [sorted(row) for row in model.predict_top(UNSEEN[:1], k=9)[0]] == [sorted(set(LABELS))]
    assert model.predict_top([])[0].shape == (0, 3)
    with pytest.raises(ValueError, match="k must be"):
        model.predict_top(UNSEEN, k=0)


def test_explain_any_label():
    model = TextClassifier().fit(["the cat", "the dog", "the eel"], [0, 1, 2])
    assert [model.explain("cat eel dog", label, k=1)[0][0] for label in (0, 2)] == ["cat", "eel"]
    with pytest.raises(ValueError, match="label must be one of classes_"):
        model.explain("cat", label="0")


def test_grid_search_over_the_default_parts(tmp_path):
    grid = {"classifier__C": [1e-6, 10], "vectorizer__min_df": [2]}
    best = GridSearchCV(TextClassifier(), grid, cv=2).fit(TEXTS, LABELS).best_estimator_
    assert (best.classifier_.C, best.vectorizer_.min_df) == (10, 2)
    assert best.get_params()["classifier__C"] == 10
    best.save(tmp_path / "model")
    assert fastnlpml.load(tmp_path / "model").get_params() == best.get_params()
    with pytest.raises(ValueError, match="Invalid parameter 'D'"):
        TextClassifier().set_params(classifier__D=1)


def test_lists_of_labels_are_scored_in_any_column():
    texts, labels = ["rain", "wind", "rain wind"] * 5, [["wet"], ["windy"], ["wet", "windy"]] * 5
    model = TextClassifier().fit(texts, labels)
    assert model.score(texts, pa.array(labels)) == model.score(texts, labels) == 1
    with pytest.raises(ValueError, match="lists of labels"):
        model.score(texts, ["wet"] * 15)


@pytest.mark.parametrize("rows", [[[1, 0, 0], [0, 1, 1]], [(1.0, 0.0), (0.0, 1.0)]])
def test_rows_of_a_label_matrix_are_not_taken_for_lists_of_labels(rows):
    texts = ["rain", "wind"]
    with pytest.raises(ValueError, match="lists of 0s and 1s"):
        TextClassifier().fit(texts, rows)
    np.testing.assert_array_equal(TextClassifier().fit(texts, np.array(rows)).predict(texts), rows)
    assert TextClassifier().fit(texts, [[0, 1], [1]]).classes_.tolist() == [0, 1]
