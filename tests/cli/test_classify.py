import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import fastnlpml
from fastnlpml.classify import FastTextClassifier, TextClassifier
from fastnlpml.cli._tasks import classify
from fastnlpml.naive_bayes import MultinomialNB
from fastnlpml.text import CountVectorizer
from tests.classify.saved_fasttext import SMALL_FTZ

TEXTS = ["warm fresh bread", "fresh fruit", "the bus was late", "a late train"] * 3
LABELS = ["food", "food", "travel", "travel"] * 3
QUICK = ("--resamples", 200)


def records(labels, name="label"):
    return [{"text": text, name: label} for text, label in zip(TEXTS, labels, strict=True)]


@pytest.fixture
def trained(run, write):
    write("train.csv", ["text,label", *map("{},{}".format, TEXTS, LABELS)])
    done = run("train", "train.csv", "-o", "model")
    assert (done.status, done.out) == (0, "")
    assert "12 texts in 2 classes" in done.err
    assert "as CSV with ',' between cells and a header in line 1" in done.err


def test_the_model_is_the_librarys_default(trained):
    ours, default = fastnlpml.load("model"), TextClassifier().fit(TEXTS, LABELS)
    assert (ours.predict_proba(TEXTS) == default.predict_proba(TEXTS)).all()


@pytest.mark.parametrize("size", [1, 5, 100])
def test_predict_gives_a_label_a_line_in_batches_of_any_size(run, trained, size):
    assert run("predict", "model", "train.csv", "--batch-size", size).lines == LABELS


@pytest.mark.parametrize(
    "stdin",
    [
        "fresh bread\nlate, late bus\n",
        '{"text": "fresh bread"}\n{"text": "late bus"}\n',
        "id,text\n1,fresh bread\n2,late bus\n",
        "Text\tid\r\nfresh bread\t1\r\nlate bus\t2\r\n",
    ],
)
def test_predict_reads_standard_input(run, trained, stdin):
    assert run("predict", "model", "-", stdin=stdin).lines == ["food", "travel"]


def test_an_empty_line_or_text_keeps_its_place(run, write, trained):
    write("lines.txt", "fresh bread\n\nlate bus\n")
    write("rows.csv", "id,text\n1,fresh bread\n2,\n3,late bus\n")
    for name in "lines.txt", "rows.csv":
        assert run("predict", "model", name).lines[::2] == ["food", "travel"]
    assert run("predict", "model", "-") == (0, "", "")


def test_predict_as_json_has_probabilities(run, trained):
    record = run("predict", "model", "-", "--json", stdin="fresh bread\n").json
    expected = fastnlpml.load("model").predict_proba(["fresh bread"])[0].tolist()
    assert record["label"] == "food"
    assert record["probabilities"] == dict(zip(["food", "travel"], expected, strict=True))


def test_a_closed_pipe_stops_predict_quietly(write, trained):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "fastnlpml", "predict", "model", "-"]
    done = subprocess.run(command, input=b"bread\n" * 5000, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")


def test_predictions_are_written_before_the_rest_is_read(run, write, trained):
    write("late.jsonl", [{"text": "fresh bread " * 100}] * 6000 + ["{broken"])
    done = run("predict", "model", "late.jsonl", "--batch-size", 100)
    assert done.status == 2
    assert done.out.startswith("food\n")
    assert "late.jsonl, line 6" in done.err


def test_awkward_labels_stay_on_one_line_and_still_match(run, write):
    odd = {"food": "a\nb\tc\u2028d", "travel": "\x1b[31m[/bold]"}
    write("odd.jsonl", records(map(odd.get, LABELS)))
    run("train", "odd.jsonl", "-o", "model")
    predicted = run("predict", "model", "odd.jsonl")
    assert predicted.lines[1:3] == [r"a\nb\tc\u2028d", r"\x1b[31m[/bold]"]
    assert len(predicted.out.splitlines()) == 12
    table = run("evaluate", "model", "odd.jsonl", *QUICK).out
    assert "\x1b" not in table
    assert r"\x1b[31m[/bold]" in table
    write("out.txt", predicted.out)
    result = run("compare", "odd.jsonl", "out.txt", "--metric", "accuracy", "--json").json
    assert result["systems"][0]["estimate"]["value"] == 1


def test_evaluate_gives_the_librarys_scores_with_intervals(run, write, trained):
    gold = ["travel", *LABELS[1:]]
    write("test.jsonl", records(gold))
    result = run("evaluate", "model", "test.jsonl", "--json", *QUICK).json
    assert (result["task"], result["n_items"]) == ("classify", 12)
    for name, score in result["scores"].items():
        assert score["value"] == pytest.approx(fastnlpml.metrics.score(name, gold, LABELS))
        assert score["low"] < score["value"] <= score["high"]
    assert [*result["scores"]] == ["accuracy", "macro_f1"]
    assert [row["name"] for row in result["report"]["classes"]] == ["food", "travel"]
    text = run("evaluate", "model", "test.jsonl", *QUICK)
    assert "accuracy  0.9167  (95% CI " in text.out
    assert text == run("evaluate", "model", "test.jsonl", *QUICK)


def test_evaluate_with_other_metrics(run, trained):
    flags = (
        "--metric",
        "f1",
        "--metric",
        "roc_auc",
        "--metric",
        "mcc",
        "--positive",
        "food",
        "--json",
    )
    scores = run("evaluate", "model", "train.csv", *flags, *QUICK).json["scores"]
    assert (scores["f1"]["value"], scores["roc_auc"]["value"]) == (1, 1)
    assert "--positive travel" in run("evaluate", "model", "train.csv", "--metric", "f1").error
    assert "cannot score" in run("evaluate", "model", "train.csv", "--metric", "bleu").error


@pytest.mark.parametrize("classifier", ["logistic", "naive-bayes"])
@pytest.mark.parametrize(
    ("first", "second"),
    [((1, 0), ("1", "0")), (("1", "0"), (1, 0)), ((1, 0), ("1.0", "0.0")), ((True, False), "10")],
)
def test_a_number_is_the_same_label_as_its_text(run, write, first, second, classifier):
    for name, pair in ("a.jsonl", first), ("b.jsonl", second):
        write(name, records([pair[label == "travel"] for label in LABELS]))
    run("train", "a.jsonl", "-o", "model", "--classifier", classifier)
    done = run("evaluate", "model", "b.jsonl", "--json", *QUICK)
    assert (done.json["scores"]["accuracy"]["value"], done.err) == (1, "")


def test_labels_that_the_model_never_learnt_are_reported(run, write, trained):
    write("upper.jsonl", records(map(str.upper, LABELS)))
    assert "'FOOD'" in run("evaluate", "model", "upper.jsonl", *QUICK).err


def test_lists_of_labels(run, write):
    lists = [["food"], ["food", "fruit"], [], ["rail"]] * 3
    write("many.jsonl", records(lists, "labels"))
    run("train", "many.jsonl", "-o", "model", "--label", "labels")
    assert [*map(json.loads, run("predict", "model", "many.jsonl").lines)] == lists
    scores = run("evaluate", "model", "many.jsonl", "--json", *QUICK).json["scores"]
    assert scores["micro_f1"]["value"] == 1


def test_the_columns_of_training_are_the_defaults_later(run, write):
    write("sms.tsv", map("{}\t{}".format, LABELS, TEXTS))
    write("named.csv", ["review,stars", *map("{},{}".format, TEXTS, LABELS)])
    write("usual.jsonl", records(LABELS))
    write("plain.txt", TEXTS)
    for name, *flags in (
        ("sms.tsv", "--text", 1, "--label", 0),
        ("named.csv", "--text", "review", "--label", "stars"),
    ):
        assert run("train", name, "-o", "model", *flags).status == 0
        for other in name, "usual.jsonl", "plain.txt":
            assert run("predict", "model", other).lines == LABELS
            assert run("predict", "model", "-", stdin=Path(other).read_text()).lines == LABELS
        for other in name, "usual.jsonl":
            result = run("evaluate", "model", other, "--json", *QUICK).json
            assert (result["n_items"], result["scores"]["accuracy"]["value"]) == (12, 1)


def test_a_label_before_each_text_is_not_expected_of_plain_sentences(run, write):
    write("train.txt", map("{} {}".format, LABELS, TEXTS))
    run("train", "train.txt", "-o", "model", "--text", 1, "--label", 0, "--delimiter", " ")
    assert run("predict", "model", "-", stdin="bread xx\nbus xx\n").lines == ["food", "travel"]
    assert run("evaluate", "model", "train.txt", "--json", *QUICK).json["n_items"] == 12


def test_a_batch_of_one_is_answered_before_the_next_line_is_read(run, trained):
    flags = "--format", "jsonl", "--batch-size", 1
    done = run("predict", "model", "-", *flags, stdin='{"text": "bread"}\n{broken\n')
    assert (done.status, done.out) == (2, "food\n")


@pytest.mark.parametrize("kinds", [(int, str), (str, int)])
def test_naive_bayes_keeps_the_first_batchs_type_of_label(run, write, monkeypatch, kinds):
    monkeypatch.setattr(classify, "BATCH_SIZE", 4)
    write("mixed.jsonl", records(kinds[at > 5](at % 2) for at in range(12)))
    run("train", "mixed.jsonl", "-o", "model", "--classifier", "naive-bayes")
    assert fastnlpml.load("model").classes_.tolist() == [kinds[0](0), kinds[0](1)]


def test_naive_bayes_in_batches_equals_one_fit(run, write, monkeypatch):
    monkeypatch.setattr(classify, "BATCH_SIZE", 2)
    write("train.jsonl", records(LABELS))
    run("train", "train.jsonl", "-o", "model", "--classifier", "naive-bayes", "--set", "alpha=0.5")
    whole = TextClassifier(CountVectorizer(tokenizer="pieces"), MultinomialNB(alpha=0.5))
    expected = whole.fit(TEXTS, LABELS).predict_proba(TEXTS)
    assert fastnlpml.load("model").predict_proba(TEXTS) == pytest.approx(expected)


def test_skipped_rows_are_reported_on_standard_error(run, write, trained):
    write("gaps.csv", Path("train.csv").read_text() + "no label here,\n")
    done = run("evaluate", "model", "gaps.csv", "--json", *QUICK)
    assert done.json["n_items"] == 12
    assert "kipped 1 row" in done.err


@pytest.mark.parametrize("output", ["missing/model", ".", "-", "data/a.csv", "link", "hard"])
@pytest.mark.parametrize("data", ["data/a.csv", "data/*.csv"])
def test_the_output_is_checked_before_training(run, write, monkeypatch, data, output):
    content = Path(write("data/a.csv", "text,label\na,b\nc,d\n")).read_bytes()
    os.symlink("data/a.csv", "link")
    os.link("data/a.csv", "hard")
    monkeypatch.setattr(classify, "train", lambda *_: pytest.fail("it trained"))
    assert "-o" in run("train", data, "-o", output).error
    assert Path("data/a.csv").read_bytes() == content


def test_a_folder_per_class_is_read_and_not_written_into(run, write):
    for at, (text, label) in enumerate(zip(TEXTS, LABELS, strict=True)):
        write(f"data/{label}/{at}.txt", text)
    assert "input" in run("train", "data", "-o", "data/food/0.txt").error
    assert "12 texts" in run("train", "data", "-o", "model").err


def test_a_failed_training_leaves_the_old_model(run, write, trained):
    before = Path("model").read_bytes()
    assert "'x'" in run("train", write("one.csv", "text,label\na,x\nb,x\n"), "-o", "model").error
    assert Path("model").read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("train nothing.csv -o m", "nothing.csv"),
        ("train other.csv -o m", "--label"),
        ("train empty.csv -o m", "empty.csv"),
        ("train latin.csv -o m", "--encoding"),
        ("train train.csv -o m --encoding klingon", "klingon"),
        ("train train.csv -o m --format excel", "--format"),
        ("train ids.csv -o m", "different labels"),
        ("train train.csv -o m --set nonsense=1", "min_df"),
        ("train train.csv -o m --set C=many", "many"),
        ("train train.csv -o m --set C", "NAME=VALUE"),
        ("train train.csv -o m --features ner", "--task tag"),
        ("predict nothing train.csv", "nothing: No such file"),
        ("predict train.csv model", "not a model file"),
        ("predict counts train.csv", "CountVectorizer"),
        ("evaluate model other.csv", "--label"),
        ("evaluate model train.csv --confidence 95", "--confidence"),
    ],
)
def test_bad_input_is_one_line_with_flags(run, write, trained, arguments, expected):
    write("other.csv", "text,\x1b[2Jmood\nfine,good\n")
    write("empty.csv", "text,label\n")
    write("latin.csv", "text,label\ncafé,a\nthé,b\n", "latin-1")
    write("ids.csv", ["text,label", *(f"a,{at}" for at in range(100))])
    CountVectorizer().fit(TEXTS).save("counts")
    error = run(*arguments.split()).error
    assert expected in error
    assert error.count("\n") == 1
    assert not any(python in error for python in ("\x1b", "label=", "encoding=", "format="))


def test_an_svm_and_settings_for_both_parts(run, write):
    write("train.jsonl", records(LABELS))
    settings = "--set", "min_df=2", "--set", "C=3"
    for name, kind in ("svm", "LinearSVC"), ("logistic", "LogisticRegression"):
        run("train", "train.jsonl", "-o", "model", "--classifier", name, *settings)
        model = fastnlpml.load("model")
        assert (type(model.classifier_).__name__, model.classifier_.C) == (kind, 3)
        assert model.get_params()["vectorizer__min_df"] == 2
        assert run("predict", "model", "train.jsonl").lines == model.predict(TEXTS).tolist()


def test_a_fasttext_file_is_a_model(run, write):
    Path("small").write_bytes(SMALL_FTZ)
    labels = FastTextClassifier.from_file("small").predict(TEXTS).tolist()
    write("test.jsonl", records(labels))
    assert run("predict", "small", "test.jsonl").lines == labels
    assert run("evaluate", "small", "test.jsonl", "--json").json["scores"]["accuracy"]["value"] == 1
    run("predict", "small", "test.jsonl", "-o", "out.csv")
    assert fastnlpml.io.read_texts("out.csv", label="predicted").labels == labels
    assert "not a model" in run("train", "test.jsonl", "-o", "small").error
    for name, content in ("cut.ftz", SMALL_FTZ[:-9]), ("old.bin", SMALL_FTZ[8:]):
        Path(name).write_bytes(content)
        assert "fastText" in run("predict", name, "test.jsonl").error


def test_lists_that_a_csv_file_holds_as_text_get_a_warning(run, write):
    write("in.csv", ["text,label", "warm bread,\"['food', 'hot']\"", "late bus,['travel']"])
    assert "is text, so it is one label" in run("train", "in.csv", "-o", "lists").err
