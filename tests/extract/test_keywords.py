from itertools import pairwise

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from fastnlpml.extract import keywords
from fastnlpml.text import Corpus
from tests.equivalence import AWKWARD_TEXTS, on_each_thread_count

ROWS = [[f"w{n}" for n in row] for row in np.random.default_rng(0).zipf(1.3, (20, 80)) % 90]
TEXTS = [*map(" ".join, ROWS)]
METHODS = pytest.mark.parametrize("method", ["tfidf", "textrank"])


def phrases(text, **options):
    return {phrase for phrase, _ in keywords([text], **options)[0]}


def test_single_words_have_scikit_learns_tfidf():
    vectorizer = TfidfVectorizer()
    X = vectorizer.fit_transform(TEXTS)
    for found, row in zip(keywords(TEXTS, k=99, max_words=1), X, strict=True):
        expected = zip(vectorizer.get_feature_names_out()[row.indices], row.data, strict=True)
        assert dict(found) == pytest.approx(dict(expected))


def test_single_words_have_their_pagerank():
    found = keywords(TEXTS, k=99, max_words=1, method="textrank")
    for row, ranks in zip(ROWS, found, strict=True):
        words, nodes = np.unique(row, return_inverse=True)
        edges = np.zeros((len(words),) * 2)
        for one, other in pairwise(nodes):
            edges[[one, other], [other, one]] += one != other
        walk = np.eye(len(words)) - 0.85 * edges / edges.sum(axis=0)
        expected = np.linalg.solve(walk, np.full(len(words), 0.15 / len(words)))
        assert dict(ranks) == pytest.approx(dict(zip(words, expected, strict=True)))


@METHODS
def test_a_phrase_scores_its_share_of_its_words_and_hides_its_parts(method):
    text = "Solar power is cheap. We like solar power, and a solar cell."
    word = dict(keywords([text], max_words=1, method=method)[0])
    found = keywords([text], method=method)[0]
    assert found[0] == ("solar power", pytest.approx(word["solar"] * 2 / 3 + word["power"]))
    assert dict(found).keys() == {"solar power", "solar cell", "cheap", "like"}


@pytest.mark.parametrize(
    "gap", [", ", ".", " - ", "--", "—", "。", " of the ", " 42 ", " x ", "\n\n", "\r\n\r\n", "'s "]
)
def test_what_ends_a_phrase(gap):
    assert phrases(f"red fox{gap}blue hen") == {"red fox", "blue hen"}


@pytest.mark.parametrize("gap", ["  ", "-", "\n", "\r\n", "\xa0"])
def test_what_does_not_end_a_phrase(gap):
    assert phrases(f"Café{gap}noir") == {"café noir"}


def test_options_and_other_scripts():
    assert phrases("The Hague didn't", lowercase=False) == {"Hague"}
    assert phrases("The Hague", stop_words=None) == {"the hague"}
    assert phrases("Café noir. Cafe\u0301 noir.") == {"café noir"}
    assert phrases("किताब पढ़ो। पानी") == {"किताब पढ़ो", "पानी"}
    assert phrases("北京市。食べ物。cd 机") == {"北京市", "食べ物", "cd 机"}
    assert phrases(["自然", "语言", "，", "的", "猫"], stop_words=["的"]) == {"自然 语言", "猫"}


@METHODS
def test_any_form_of_texts_block_size_and_thread_count(monkeypatch, method):
    expected = keywords(TEXTS, method=method)
    assert {len(found) for found in expected} == {10}
    assert all(a[1] >= b[1] for found in expected for a, b in pairwise(found))
    for texts in iter(TEXTS), iter(ROWS), Corpus.from_texts(["other", *TEXTS])[1:]:
        assert keywords(texts, method=method) == expected
    monkeypatch.setattr("fastnlpml.extract._keywords.ranking._TOKENS_PER_BLOCK", 200)
    monkeypatch.setattr("fastnlpml._tokens.texts.BLOCK_SIZE", 500)
    assert on_each_thread_count(lambda: keywords(TEXTS, method=method)) == [expected] * 3


@METHODS
def test_degenerate_texts(method):
    assert keywords(["", "of the", "...", "fox", ""], method=method) == [
        [],
        [],
        [],
        [("fox", 1)],
        [],
    ]
    assert keywords(["the"], method=method) == keywords([""], method=method) == [[]]
    for texts in AWKWARD_TEXTS.values():
        found = keywords(texts, k=10**30, max_words=1, method=method)
        for own, tokens in zip(found, Corpus.from_texts(texts, tokenizer="words"), strict=True):
            assert all(word in tokens and 0 < score <= 1 for word, score in own)


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        ("one text", {}, r"pass \[text\]"),
        (["ab", None], {}, r"texts\[1\] is None"),
        (["ab", "ab " * 101], {}, r"texts\[1\] has more than the limit"),
        (TEXTS, {"method": "rake"}, "method must"),
        (TEXTS, {"max_words": 11}, "max_words must"),
        (TEXTS, {"tokenizer": "bpe"}, "tokenizer must"),
    ],
)
def test_errors(monkeypatch, texts, options, message):
    monkeypatch.setattr("fastnlpml.extract._keywords.ranking.MAX_TEXT_TOKENS", 100)
    with pytest.raises(ValueError, match=message):
        keywords(texts, **options)
