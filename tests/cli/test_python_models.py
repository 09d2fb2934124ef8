"""Models that Python saved."""

import json

import pytest

from fastnlpml.classify import (
    CosineNeighborsClassifier,
    HierarchicalClassifier,
    NeuralBagClassifier,
    SemiSupervisedNB,
    TextClassifier,
    ThresholdClassifier,
)
from fastnlpml.linear import NBSVM, LinearSVC, Ridge, SGDClassifier
from fastnlpml.sequence import CRF, Templates
from fastnlpml.text import CountVectorizer

TEXTS = ["fast serve", "long serve", "late goal", "own goal", "fresh bread", "stale bread"] * 3
LABELS = ["sport:tennis", "sport:tennis", "sport:ball", "sport:ball", "food", "food"] * 3
ROWS = [{"text": text, "label": label} for text, label in zip(TEXTS, LABELS, strict=True)]


@pytest.mark.parametrize(
    ("model", "has_probabilities"),
    [
        (TextClassifier(classifier=LinearSVC()), False),
        (TextClassifier(classifier=NBSVM()), hasattr(NBSVM(), "predict_proba")),
        (TextClassifier(classifier=SGDClassifier(loss="hinge")), False),
        (TextClassifier(classifier=SGDClassifier(loss="log_loss")), True),
        (TextClassifier(classifier=CosineNeighborsClassifier()), True),
        (TextClassifier(classifier=SemiSupervisedNB()), True),
        (TextClassifier(classifier=HierarchicalClassifier(LinearSVC())), False),
        (NeuralBagClassifier(dim=8), True),
        (HierarchicalClassifier(TextClassifier()), True),
        (HierarchicalClassifier(TextClassifier(classifier=LinearSVC())), False),
        (HierarchicalClassifier(NeuralBagClassifier(dim=8)), True),
    ],
)
def test_a_classifier_of_texts_answers_as_in_python(run, write, model, has_probabilities):
    model.fit(TEXTS, LABELS).save("model")
    data, texts = write("data.jsonl", ROWS), [*TEXTS, "", "unheard"]
    assert run("predict", "model", write("new.txt", texts)).lines == model.predict(texts).tolist()
    scores = run("evaluate", "model", data, "--json", "--resamples", 20).json["scores"]
    assert scores["accuracy"]["value"] == model.score(TEXTS, LABELS)

    record = json.loads(run("predict", "model", data, "--json").lines[0])
    loss = run("evaluate", "model", data, "--metric", "log_loss", "--resamples", 20)
    if has_probabilities:
        expected = dict(zip(model.classes_, model.predict_proba(TEXTS)[0], strict=True))
        assert record["probabilities"] == pytest.approx(expected)
        assert loss.lines[1].startswith("log_loss")
    else:
        assert "probabilities" not in record
        assert "gives no probabilities" in loss.error


def test_chosen_thresholds_give_lists_of_labels(run, write):
    lists = [label.split(":") for label in LABELS]
    model = TextClassifier(classifier=ThresholdClassifier()).fit(TEXTS, lists)
    model.save("model")
    data = write("data.jsonl", [row | {"label": row["label"].split(":")} for row in ROWS])
    assert [*map(json.loads, run("predict", "model", data).lines)] == model.predict(TEXTS)
    scores = run("evaluate", "model", data, "--json", "--resamples", 20).json["scores"]
    assert scores["accuracy"]["value"] == model.score(TEXTS, lists)


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_a_model_that_cannot_label_texts_says_why(run, write, command):
    X, data = CountVectorizer().fit_transform(TEXTS), write("data.jsonl", ROWS)
    for model, message in [
        (LinearSVC().fit(X, LABELS), "TextClassifier(classifier=LinearSVC(...))"),
        (HierarchicalClassifier(LinearSVC()).fit(X, LABELS), "no vectorizer"),
        (Ridge().fit(X, range(len(TEXTS))), "Ridge, which only Python can use"),
        (NeuralBagClassifier(dim=8).fit_pairs(TEXTS, LABELS), "learnt from pairs"),
    ]:
        model.save("model")
        assert message in run(command, "model", data).error


def test_a_tagger_with_word_vectors_tags_columns(run, write):
    features = Templates.parse("U\nB", word_vectors={"cat": [1, 0], "dog": [1, 0], "sat": [0, 1]})
    CRF(features, c2=0.01).fit([["cat"], ["sat"]], [["N"], ["V"]]).save("model")
    lines = run("predict", "model", write("new.conll", ["sat", "", "Dog"])).lines
    assert [line.split() for line in lines] == [["sat", "V"], [], ["Dog", "N"], []]
