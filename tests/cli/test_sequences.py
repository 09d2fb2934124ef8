import pytest

import fastnlpml
from fastnlpml.sequence import CRF, HMMTagger

SENTENCES = [
    [("Ana", "NNP", "B-PER"), ("met", "VBD", "O"), ("the", "DT", "O"), ("#", "SYM", "O")],
    [("they", "PRP", "O"), ("met", "VBD", "O"), ("Li", "NNP", "B-PER"), ("Wei", "NNP", "I-PER")],
] * 6
WORDS = ["我 喜欢 北京", "他 喜欢 上海", "我们 在 上海"] * 3
QUICK = ("--json", "--resamples", 200)
TAG = ("--task", "tag", "-o", "model")


def rows(pattern):
    """A line for each token, from its index and columns, and an empty one after each sentence."""
    return [
        line
        for sentence in SENTENCES
        for line in [*(pattern.format(at, *token) for at, token in enumerate(sentence, 1)), ""]
    ]


@pytest.fixture
def files(write):
    write("train.conll", rows("{1} {2} {3}"))
    write("train.conllu", ["# text = x", *rows("{0}\t{1}\t_\tu{2}\t{2}\t_\t0\tdep\t_\t_")])


@pytest.mark.parametrize("tagger", ["crf", "perceptron"])
def test_spans(run, write, files, tagger):
    assert "ner features" in run("train", "train.conll", *TAG, "--tagger", tagger).err
    assert run("predict", "model", "train.conll").lines == rows("{1}\t{3}")
    untagged = "\n".join(rows("{1} {2}"))
    assert run("predict", "model", "-", stdin=untagged).lines == rows("{1}\t{3}")
    result = run("evaluate", "model", "train.conll", *QUICK).json
    assert next(iter(result["scores"])) == "span_f1"
    assert result["scores"]["span_f1"]["value"] == 1
    assert "has tags" in run("evaluate", "model", "-", stdin=untagged).error
    assert "reads 2 columns" in run("predict", "model", write("w", rows("{1}"))).error


def test_later_columns_do_not_give_the_tags_away(run, files):
    assert "from column 0 to" in run("train", "train.conll", *TAG, "--label", 1).err
    scores = run("evaluate", "model", "train.conll", *QUICK).json["scores"]
    assert {name: score["value"] for name, score in scores.items()} == {"token_accuracy": 1}


@pytest.mark.parametrize(("flags", "tag"), [((), "u{2}"), (("--label", "xpos"), "{2}")])
def test_conllu(run, write, files, flags, tag):
    run("train", "train.conllu", *TAG, *flags)
    expected = rows("{1}\t" + tag)
    assert run("predict", "model", "train.conllu").lines == expected
    assert run("predict", "model", "train.conll").lines == expected
    plain = "Ana met the #\n"
    assert run("predict", "model", "-", "--format", "lines", stdin=plain).lines == expected[:5]
    result = run("evaluate", "model", "train.conllu", *QUICK).json
    assert result["scores"]["token_accuracy"]["value"] == 1


def test_a_template_file_counts_among_the_chosen_columns(run, write, files):
    write("template", "U0:%x[0,0]\nU1:%x[-1,0]\nB\n")
    run("train", "train.conll", *TAG, "--features", "template", "--text", 1, "--set", "c2=0.1")
    model = fastnlpml.load("model")
    assert model.c2 == 0.1
    assert "U0:NNP" in [name for name, _, _ in model.strongest_weights(100)]
    assert run("evaluate", "model", "train.conll", *QUICK).json["scores"]["span_f1"]["value"] == 1


def test_a_template_file_is_read_in_the_given_encoding(run, write, files):
    write("template", "U0:%x[0,0]\r\n# précédent\r\nU1:%x[-1,0]\r\n", "cp1252")
    command = ("train", "train.conll", *TAG, "--features", "template")
    assert "template, line 2: byte 0xE9 is not valid utf-8. Pass --encoding" in run(*command).error
    assert run(*command, "--encoding", "cp1252").status == 0
    assert "précédent" in fastnlpml.load("model").features.text


@pytest.mark.parametrize("model", [HMMTagger(), CRF("pos")])
def test_taggers_that_python_saved(run, files, model):
    words, tags = ([[token[at] for token in sentence] for sentence in SENTENCES] for at in (0, 2))
    model.fit(words, tags).save("model")
    assert run("predict", "model", "train.conll").lines == rows("{1}\t{3}")


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--label 3", "--label with a position from 0 to 2"),
        ("--text form", "--text"),
        ("--text 0,2", "both read"),
        ("--features nre", "pos, chunk, ner or a file"),
        ("--features wide", "reads column 2"),
        ("--features train.conll", "train.conll: Template line 1"),
        ("--features wide -o wide", "input"),
        ("--classifier logistic", "--task classify"),
    ],
)
def test_bad_choices(run, write, files, flags, expected):
    write("wide", "U0:%x[0,2]\n")
    assert expected in run("train", "train.conll", *TAG, *flags.split()).error


def test_segment(run, write):
    write("words.txt", WORDS)
    write("user.txt", ["北京上海"])
    run("train", "words.txt", "--task", "segment", "-o", "model", "--user-words", "user.txt")
    found = run("predict", "model", "-", stdin="我们喜欢北京\n\n在北京上海\n").lines
    assert found == ["我们 喜欢 北京", "", "在 北京上海"]
    result = run("evaluate", "model", "words.txt", *QUICK).json
    assert (result["task"], result["scores"]["segmentation_f1"]["value"]) == ("segment", 1)


def test_words_with_tags_and_text_without_spaces(run, write):
    write("tagged.txt", [line.replace(" ", "/n  ") + "/w" for line in WORDS])
    assert "/tag" in run("train", "tagged.txt", "--task", "segment", "-o", "model").err
    assert run("predict", "model", "-", stdin="他喜欢北京").lines == ["他 喜欢 北京"]
    assert "two words" in run("evaluate", "model", write("raw.txt", ["他喜欢北京"])).error
