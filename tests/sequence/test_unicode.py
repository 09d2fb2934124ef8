"""Composed and decomposed accents are one spelling, by the same tables on every Python."""

import unicodedata
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest

import fastnlpml
from fastnlpml._tokens import Unicode
from fastnlpml.sequence import (
    CRF,
    HMM,
    GreedyTagger,
    HMMTagger,
    PerceptronTagger,
    Segmenter,
    SentenceSplitter,
    Templates,
)

WORDS = [["café", "cafe", "Ångström"], ["한국", "Việt", "ガイド"], ["cafe", "café", "Viet"]] * 3
TAGS = [["A", "B", "C"], ["D", "E", "F"], ["B", "A", "G"]] * 3
BOTH_WAYS = pytest.mark.parametrize(("fitted", "used"), [("NFC", "NFD"), ("NFD", "NFC")])


def spelt(form, value):
    if isinstance(value, str):
        return unicodedata.normalize(form, value)
    if isinstance(value, dict):
        return {spelt(form, key): spelt(form, item) for key, item in value.items()}
    return type(value)(spelt(form, x) for x in value) if isinstance(value, list | tuple) else value


def reloaded(model, folder):
    model.save(folder / "model")
    return fastnlpml.load(folder / "model")


@BOTH_WAYS
@pytest.mark.parametrize(
    ("model", "token"),
    [
        (CRF("pos"), str),
        (PerceptronTagger("ner"), str),
        (GreedyTagger("chunk"), str),
        (HMMTagger(), str),
        (CRF(Templates.parse("U%x[0,1]")), lambda word: ("-", word)),
        (CRF(), lambda word: {"word": word}),
        (CRF(), lambda word: [word]),
    ],
)
def test_taggers(model, token, fitted, used, tmp_path):
    model.fit(spelt(fitted, [list(map(token, words)) for words in WORDS]), TAGS)
    X = [list(map(token, words[::-1] + words)) for words in WORDS]
    expected = model.predict(spelt(fitted, X))
    assert [tags[3:] for tags in expected] == TAGS
    assert (
        model.predict(spelt(used, X))
        == reloaded(model, tmp_path).predict(spelt(used, X))
        == expected
    )


@BOTH_WAYS
def test_word_lists_and_vectors(fitted, used):
    lists, vectors = {"towns": ["Malmö", "Nîmes"]}, {"malmö": [1.0], "nîmes": [1.0], "x": [-1.0]}
    for templates in (
        Templates.parse("U\nU%list[0,0,towns]", word_lists=spelt(fitted, lists)),
        Templates.parse("U", word_vectors=spelt(fitted, vectors)),
    ):
        model = CRF(templates, c2=0.01).fit(spelt(used, [["Malmö", "x", "x"]]), [["T", "O", "O"]])
        for form in (fitted, used):
            assert model.predict(spelt(form, [["x", "NÎMES", "Nimes"]])) == [["O", "T", "O"]]


@BOTH_WAYS
def test_the_symbols_of_a_hidden_markov_model(fitted, used):
    symbols = ["café", "thé", "café", "eau"]
    model = HMM(2).fit(spelt(fitted, symbols))
    assert model.symbols_.tolist() == sorted(set(spelt(fitted, symbols)))
    assert model.score(spelt(used, symbols)) == model.score(spelt(fitted, symbols))
    assert len(HMM(2).fit(spelt(fitted, symbols) + spelt(used, symbols)).symbols_) == 3


@BOTH_WAYS
def test_words_come_back_as_they_were_written(fitted, used, tmp_path):
    rng, words = np.random.default_rng(0), ["한국", "에서", "공부", "ガイド", "が", "\uf900", "≠"]
    gold = [rng.choice(words, 5).tolist() for _ in range(60)]
    model = Segmenter(spelt(fitted, ["Café Noël"])).fit(spelt(fitted, gold))
    new = spelt(used, [*gold[:9], ["한국", "Café Noël", "が"], []])
    assert reloaded(model, tmp_path).segment(map("".join, new)) == new
    odd = [" \u0301e\u0301 \u1161\u2000\u0958\uf900\u1100\u1161\u11a8\u11a8 "]
    assert "".join(model.segment(odd)[0]) == "".join(odd[0].split())


@BOTH_WAYS
def test_sentences_come_back_as_they_were_written(fitted, used):
    gold = [["Voir éd. Dupont.", "Il a été vu.", "Été comme hiver."], ["Il a vu.", "Voir éd. Roy."]]
    model = SentenceSplitter().fit(spelt(fitted, gold))
    assert model.split(map(" ".join, spelt(used, gold))) == spelt(used, gold)


def test_letters_that_are_new_in_unicode_16_are_letters_on_every_python():
    capital, small = "\U00010d50", "\U00010d70"  # of the Garay script
    model = CRF(Templates.parse("U%shape[0,0]/%lower[0,0]")).fit(
        [[capital + small, "1"]], [["a", "b"]]
    )
    assert model.strongest_weights(1, label="a")[0][0] == f"UXx/{small}{small}"
    segmenter = Segmenter().fit([["我", "你"]] * 3)
    assert segmenter.segment([f"我{capital}{small}{small}"]) == [["我", capital + small + small]]


@pytest.mark.parametrize(
    ("name", "part"),
    [
        ("GreedyTagger", "_model.featurizer"),
        ("HMMTagger", "_model.lexicon"),
        ("Segmenter", "crf_._model.featurizer"),
        ("PCFG", "_grammar.vocabulary"),
    ],
)
def test_a_model_of_the_first_release_keeps_its_rules_when_saved_again(name, part, tmp_path):
    model = fastnlpml.load(Path(__file__).parents[1] / f"saving/files/version-1/{name}.safetensors")
    assert attrgetter(part)(reloaded(model, tmp_path)).unicode is Unicode.PYTHON
