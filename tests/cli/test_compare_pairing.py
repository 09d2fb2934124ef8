"""Which column `compare` scores, and which rows it pairs."""

import json
import math

import pytest

from fastnlpml import metrics
from fastnlpml.classify import TextClassifier
from tests.cli.test_compare import scores

ACCURACY = ("--metric", "accuracy")
SENTENCES = ["the cat sat on the mat", "it rains in the hills today", "we all go home, he said"]


@pytest.fixture
def gold(write):
    return write("gold.csv", ["id,text,label", "1,a,x", "2,b,y", "3,c,y"])


@pytest.mark.parametrize("name", ["predicted", "Prediction", "y_pred"])
def test_the_predictions_are_scored_and_not_the_copy_of_gold(run, write, gold, name):
    write("out.csv", [f"text,label,{name}", "a,x,y", "b,y,x", "c,y,x"])
    assert scores(run, gold, "out.csv", *ACCURACY) == [0]
    assert scores(run, "out.csv", "out.csv", *ACCURACY) == [0]


def test_a_copy_beside_a_column_of_unknown_name_is_refused(run, write, gold):
    write("out.csv", ["text,label,svm", "a,x,y", "b,y,x", "c,y,x"])
    assert "--predicted. The others are: 'svm'" in run("compare", gold, "out.csv", *ACCURACY).error
    assert scores(run, gold, "out.csv", *ACCURACY, "--predicted", "svm") == [0]
    assert scores(run, gold, gold, *ACCURACY) == [1]
    write("out.csv", ["text,label,hybrid", "a,x,y", "b,y,x", "c,y,x"])
    assert "The others are: 'hybrid'" in run("compare", gold, "out.csv", *ACCURACY).error


def test_rows_are_paired_by_id(run, write, gold):
    write("a.csv", ["ID,label", "3,y", "1,x", "2,y"])
    write("b.jsonl", [{"id": at, "label": label} for at, label in [(2, "y"), (3, "x"), (1, "x")]])
    write("c.txt", ["id\tlabel", "2\ty", "1\tx", "3\ty"])
    assert scores(run, gold, "a.csv", "b.jsonl", "c.txt", *ACCURACY) == [1, 2 / 3, 1]
    write("d.csv", ["text,label", "c,y", "b,y", "a,x"])
    assert scores(run, gold, "d.csv", *ACCURACY, "--id", "text") == [1]
    assert "no column 'text'" in run("compare", gold, "a.csv", *ACCURACY, "--id", "text").error


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["1,x", "2,y"], "out.csv lacks 1 id of gold.csv: '3'"),
        (["1,x", "2,y", "3,y", "4,x"], "gold.csv lacks 1 id of out.csv: '4'"),
        (["1,x", "1,y", "3,y"], "the id '1' more than once"),
        (["1,x", "2,", "3,y"], "out.csv, row 2 is empty"),
    ],
)
def test_rows_that_do_not_pair_are_refused(run, write, gold, rows, message):
    assert message in run("compare", gold, write("out.csv", ["id,label", *rows]), *ACCURACY).error


def test_an_empty_label_on_each_side_shifts_nothing(run, write):
    write("a.csv", ["text,label", "a,", "b,x", "c,y"])
    write("b.jsonl", [{"label": "x"}, {"label": "y"}, {"text": "c"}])
    assert "a.csv, row 1 is empty" in run("compare", "a.csv", "b.jsonl", *ACCURACY).error


@pytest.mark.parametrize("suffix", [".csv", ".txt"])
def test_one_column_under_a_header(run, write, suffix):
    labels = ["gold", "tin"] * 4
    files = write(f"a{suffix}", ["Gold", *labels]), write(f"b{suffix}", ["prediction", *labels])
    assert scores(run, *files, *ACCURACY) == [1]
    assert run("compare", write("bare", labels), "bare", *ACCURACY, "--json").json["n_items"] == 8
    write(files[0], ["metal", *labels]), write(files[1], ["svm", *labels])
    assert "--header or --no-header" in run("compare", *files, *ACCURACY).error
    assert scores(run, *files, *ACCURACY, "--header") == [1]
    assert scores(run, *files, *ACCURACY, "--no-header") == [8 / 9]


@pytest.mark.parametrize("key", ["text", "translation", "satz"])
def test_translations_come_from_the_column_of_texts(run, write, key):
    write("ref.jsonl", [{"id": at, key: text} for at, text in enumerate(SENTENCES)])
    write("out.jsonl", [{"id": at, key: "p q r s t"} for at in range(3)])
    write("out.csv", ["id,hypothesis", *(f'{at},"{SENTENCES[at]}"' for at in (2, 0, 1))])
    found = scores(run, "ref.jsonl", "out.jsonl", "out.csv", "--metric", "bleu")
    assert found == pytest.approx([0, 100])


def test_a_cr_within_a_line_ends_no_line(run, write):
    write("ref", [SENTENCES[0].replace(" on", "\ron"), *SENTENCES[1:]])
    write("out", [*SENTENCES[:2], SENTENCES[2].replace(" go", "\rgo")])
    assert scores(run, "ref", "out", "--metric", "bleu") == pytest.approx([100])


def test_every_metric_is_reported(run, write):
    output = [text.replace("the", "a") for text in SENTENCES]
    flags = "--metric", "bleu", "--metric", "chrf", "--resamples", 50
    command = "compare", write("ref", SENTENCES), write("out", output), *flags
    found = run(*command, "--json").json
    for name in "bleu", "chrf":
        expected = metrics.score(name, SENTENCES, output)
        assert found[name]["systems"][0]["estimate"]["value"] == expected
        assert f"{expected:.2f}" in run(*command).out


@pytest.mark.parametrize(
    "names", [("ImageId", "ImageId"), ("id", "example_id"), ("text", "Text"), ("url", "url")]
)
def test_rows_in_another_order_are_paired_by_any_key(run, write, names):
    write("a.csv", [f",{names[0]},label", "0,p,x", "1,q,y", "2,r,y"])
    write("b.csv", [f",{names[1]},label", "0,r,y", "1,p,x", "2,q,y"])
    assert scores(run, "a.csv", "b.csv", *ACCURACY) == [1]


@pytest.mark.parametrize("header", [[",label"], ["index,label"], []])
def test_row_numbers_in_another_order_are_refused(run, write, header):
    write("a.csv", [*header, "0,x", "1,y", "2,y"]), write("b.csv", [*header, "2,y", "0,x", "1,y"])
    command = "a.csv", "b.csv", *ACCURACY, "--label", 1, "--predicted", 1
    assert "Pass --id" in run("compare", *command).error
    assert scores(run, *command, "--id", 0) == [1]


@pytest.mark.parametrize("indent", [None, 1])
def test_one_json_array_of_answers(run, write, indent):
    write("a.json", json.dumps([1, 0, 1], indent=indent)), write("b.json", '["1", "0", "0"]')
    assert scores(run, "a.json", "b.json", *ACCURACY) == [2 / 3]


def test_the_likeliest_labels_are_not_scored_as_a_set(run, write, gold):
    write("top.jsonl", [{"predicted": ["x", "y"]}] * 3)
    assert "--top" in run("compare", gold, "top.jsonl", *ACCURACY).error


def test_headers_above_translations_are_not_scored(run, write):
    files = write("a", ["reference", *SENTENCES]), write("b", ["hypothesis", *SENTENCES])
    assert "--header" in run("compare", *files, "--metric", "bleu,chrf").error
    assert scores(run, *files, "--metric", "bleu", "--header") == pytest.approx([100])


@pytest.mark.parametrize("out", ["out.csv", "out.jsonl", "out.parquet"])
@pytest.mark.parametrize(("classes", "top"), [([0, 1], ()), ([2, 10, 1], ("--top", 3))])
def test_probabilities_from_predict_belong_to_its_labels(run, write, out, classes, top):
    texts = [f"w{at % len(classes)} v{at % 5}" for at in range(30)]
    labels = [classes[(at + (at % 7 == 0)) % len(classes)] for at in range(30)]
    (model := TextClassifier().fit(texts, labels)).save("a.model")
    write("gold.csv", ["text,label", *map("{},{}".format, texts, labels)])
    assert run("predict", "a.model", "gold.csv", "-o", out, *top).status == 0
    for name in ("log_loss", "roc_auc", "accuracy@1"):
        right = metrics.score(name, labels, model.predict_proba(texts))
        assert scores(run, "gold.csv", out, "--metric", name) == [pytest.approx(right)]
    assert run("predict", "a.model", out, "-o", f"b{out}", "--prefix", "b_", *top).status == 0
    flags = "--metric", "log_loss", "--predicted"
    found = scores(run, "gold.csv", f"b{out}", *flags, "b_probability")
    assert found == scores(run, "gold.csv", out, *flags, "probability")


def test_a_copy_beside_scores_or_texts_is_refused_where_those_are_answers(run, write):
    write("gold.csv", ["id,label,reference", "1,1,a b", "2,2,c d", "3,4,e f"])
    write("out.csv", ["id,label,score", "1,1,3", "2,2,2", "3,4,1"])
    assert "are: 'score'" in run("compare", "gold.csv", "out.csv", "--metric", "pearson").error
    write("out.csv", ["id,reference,text", "1,a b,x", "2,c d,y", "3,e f,z"])
    assert "are: 'text'" in run("compare", "gold.csv", "out.csv", "--metric", "wer").error


@pytest.mark.parametrize("header", ["predicted,probability", "pred,prob", "label,score"])
def test_one_probability_is_of_the_label_or_of_the_second_class(run, write, gold, header):
    brier = (0.1**2 + 0.2**2 + 0.6**2) / 3
    for rows in ["x,0.1", "y,0.8", "x,0.4"], ["x,0.9", "y,0.8", "x,0.6"]:
        write("out.csv", [header, *rows])
        assert scores(run, gold, "out.csv", "--metric", "brier") == [pytest.approx(brier)]
    write("out.csv", [header, "x,0.9", "y,0.8", "z,0.6"])
    assert "there are 3 classes" in run("compare", gold, "out.csv", "--metric", "brier").error


@pytest.mark.parametrize(
    ("rows", "of_y"),
    [
        (["label,score", "x,0.9", "y,0.2", "x,0.6"], [0.1, 0.8, 0.4]),  # of the first class
        (["label,score", "x,0.7", "y,0.2", "y,0.9"], [0.7, 0.2, 0.9]),  # beside gold's labels
        (["pred,prob", "x,0.1", "y,0.3", "y,0.4"], [0.1, 0.3, 0.4]),
        (["pred,prob", "y,0.6", "y,0.7", "y,0.8"], [0.6, 0.7, 0.8]),
        (["id,predicted,probability", "3,x,0.6", "2,y,0.9", "1,x,0.7"], [0.3, 0.9, 0.4]),
        (["pred,prob", "x,0.6", "y,0.9", "x,0.7"], None),  # perhaps with a threshold of 0.8
        (["id,label,score", "3,y,0.6", "2,y,0.7", "1,x,0.9"], None),  # perhaps gold's labels
        (["pred,confidence", "x,90", "y,80", "x,60"], None),
    ],
)
def test_the_labels_must_show_what_a_probability_is_of(run, write, gold, rows, of_y):
    arguments = gold, write("out.csv", rows), "--metric", "brier"
    if of_y is None:
        assert "of each row's label, or of 'y'" in run("compare", *arguments).error
    else:
        assert scores(run, *arguments) == [pytest.approx(metrics.score("brier", [0, 1, 1], of_y))]


def test_a_probability_is_of_its_class_whichever_is_positive(run, write, gold):
    write("out.csv", ["pred,prob", "x,0.1", "y,0.8", "x,0.4"])
    assert scores(run, gold, "out.csv", "--metric", "roc_auc", "--positive", "x") == [1]
    files = write("signs", ["-1", "+1", "-1"]), write("p", ["0.1", "0.8", "0.4"])
    assert scores(run, *files, "--metric", "roc_auc") == [1]


@pytest.mark.parametrize(
    ("header", "ours", "theirs"),
    [
        ("tweet", ["a", "b", "c"], ["b", "a", "c"]),
        ("text", ["a", "b", "a"], ["b", "a", "a"]),
        ("id,text", ["1,a", "2,b", "3,c"], ["1,b", "2,a", "3,c"]),  # numbered anew
    ],
)
def test_a_column_in_another_order_is_refused_where_it_pairs_no_rows(
    run, write, header, ours, theirs
):
    write("gold.csv", [f"label,{header}", *map("{},{}".format, "xyx", ours)])
    write("out.csv", [f"pred,{header}", *map("{},{}".format, "yxx", theirs)])
    assert "in another order" in run("compare", "gold.csv", "out.csv", *ACCURACY).error
    write("out.csv", [f"pred,{header}", *map("{},{}".format, "yxx", ours)])
    assert scores(run, "gold.csv", "out.csv", *ACCURACY) == [pytest.approx(1 / 3)]


def test_the_apostrophe_before_a_formula_is_no_part_of_a_label_or_id(run, write):
    write("gold.csv", ["id,text,label", "-a1,good,+ve", "b2,bad,-ve", "c3,fine,+ve"])
    assert run("dedupe", "gold.csv", "-o", "out.csv").status == 0
    assert scores(run, "gold.csv", "out.csv", *ACCURACY, "--predicted", "label") == [1]


def test_perplexity_counts_the_words_of_a_tables_texts(run, write):
    write("gold.csv", ["text,label", "a b c,1", "d,2"])
    write("out.csv", ["text,label,log_probability", "a b c,1,-4", "d,2,-2"])
    assert scores(run, "gold.csv", "out.csv", "--metric", "perplexity") == [pytest.approx(math.e)]


def test_a_taggers_json_is_read(run, write):
    write("gold.conll", ["Ann B-PER", "ran O", "", "Oslo B-LOC"])
    rows = [{"tokens": ["Ann", "ran"], "tags": ["B-PER", "O"]}, {"tokens": ["Oslo"], "tags": ["O"]}]
    write("out.jsonl", rows)
    assert scores(run, "gold.conll", "out.jsonl", "--metric", "span_recall") == [0.5]
    write("out.jsonl", [rows[0], {"tokens": ["Oslo"]}])
    assert "no list" in run("compare", "gold.conll", "out.jsonl", "--metric", "span_f1").error


@pytest.mark.parametrize(
    ("row", "none"),
    [
        ({"tokens": ["Ann", "ran"], "tags": ["B-PER", "O"]}, ["O", "O"]),
        ({"text": "Ann ran", "label": [[0, 3, "PER"]]}, []),
    ],
)
def test_a_copy_of_golds_tags_or_spans_is_not_scored(run, write, row, none):
    arguments = write("gold.jsonl", [row]), "out.jsonl", "--metric", "span_recall"
    for name in ("predicted", "Prediction"):
        write("out.jsonl", [row | {name: none}])
        assert scores(run, *arguments) == [0]
    write("out.jsonl", [row | {"entities": none}])
    assert "The others are: 'entities'" in run("compare", *arguments).error
    assert scores(run, *arguments, "--predicted", "entities") == [0]


def test_a_copy_is_refused_though_its_name_suits_a_system(run, write):
    files = write("a.csv", ["translation", "a b"]), write("b.csv", ["translation,nmt", "a b,c"])
    assert "The others are: 'nmt'" in run("compare", *files, "--metric", "wer").error


def test_a_segmenters_words_are_scored_and_not_the_text_beside_them(run, write):
    arguments = write("gold.txt", ["ab c", "d e"]), "out.jsonl", "--metric", "segmentation_f1"
    for name, flags in ("predicted", ()), ("words", ()), ("cut", ("--predicted", "cut")):
        write("out.jsonl", [{"text": "abc", name: ["ab", "c"]}, {"text": "de", name: ["d", "e"]}])
        assert scores(run, *arguments, *flags) == [1]
