import csv
import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu import BLEU, CHRF

from fastnlpml import metrics, stats
from fastnlpml.metrics import _segments
from fastnlpml.metrics._kernels.tokens import find_words
from fastnlpml.metrics._roles import ALONE, SPACE, TOKENIZERS, role_table
from tests import corpora
from tests.equivalence import AWKWARD_TEXTS, on_each_thread_count

PIECES = [
    *"aaAb  1.,-'\"($/\n\t\0\x1c\x85\xa0\u2003\u3000²٣«。—€猫犬İΣß😀𠀀\ud800",
    *["<skipped>", "<SKIPPED>", "-\n", "&amp;", "&quot;", "&lt;", "&gt;", "lt;", " the ", " cat "],
]
HARD = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
PLAIN = st.lists(st.sampled_from(["a", "b", "A", "(b", "a."]), max_size=8).map(" ".join)


@st.composite
def corpus(draw):
    """Sentences that share phrases, with one to three references each."""
    phrases = draw(st.lists(HARD | PLAIN, min_size=1, max_size=4))
    sentence = st.lists(st.sampled_from(phrases), max_size=3).map("".join)
    item = st.tuples(st.lists(sentence, min_size=1, max_size=3), sentence)
    return tuple(map(list, zip(*draw(st.lists(item, min_size=1, max_size=5)), strict=True)))


def assert_as_sacrebleu(name, gold, predicted, **options):
    peer, metric = {"bleu": BLEU, "chrf": CHRF}[name](**options), metrics.get(name, **options)
    streams = [[(refs + [None] * 3)[at] for refs in gold] for at in range(3)]
    expected = peer._extract_corpus_statistics(predicted, streams)
    np.testing.assert_array_equal(metric.statistics(gold, predicted), expected)
    score = peer.corpus_score(predicted, streams).score
    assert metrics.score(metric, gold, predicted) == pytest.approx(score, abs=1e-9)
    by_sentence = [peer._compute_score_from_stats(list(row)).score for row in expected]
    np.testing.assert_allclose(
        metric.from_totals(np.array(expected, float).T), by_sentence, 0, 1e-9
    )


@pytest.mark.parametrize("tokenize", TOKENIZERS)
@given(corpus(), st.booleans())
def test_bleu_tokenizers(tokenize, items, lowercase):
    assert_as_sacrebleu("bleu", *items, tokenize=tokenize, lowercase=lowercase)


@pytest.mark.parametrize("tokenize", ["13a", "intl", "zh"])
def test_every_short_run_of_digits_and_stops_is_tokenised_as_in_sacrebleu(tokenize):
    texts = ["".join(row) for n in range(6) for row in product("a1.-$ ", repeat=n)]
    cleaned = metrics.get("bleu", tokenize=tokenize)._cleaned(texts)
    text, joined = _segments.characters(cleaned), "".join(cleaned)
    spans, firsts = find_words(*text, role_table(tokenize), tokenize == "13a")
    tokens, peer = [joined[start:stop] for start, stop in spans], BLEU(tokenize=tokenize)
    for text, first, last in zip(texts, firsts, firsts[1:], strict=False):
        assert tokens[first:last] == peer._preprocess_segment(text).split(), text


def test_chinese_characters_are_those_of_sacrebleu():
    roles, is_chinese = role_table("zh"), BLEU(tokenize="zh").tokenizer._is_chinese_char
    codes = [code for code in [*range(128, 0x10000), 0x20000] if roles[code] != SPACE]
    assert (roles[codes] == ALONE).tolist() == [is_chinese(chr(code)) for code in codes]


@given(corpus(), st.integers(1, 6))
def test_bleu_smoothing(items, order):
    methods = [("exp", None), ("none", None), *product(["floor", "add-k"], [None, 0, 0.5])]
    for (method, value), effective in product(methods, [False, True]):
        options = {"smooth_method": method, "smooth_value": value, "effective_order": effective}
        assert_as_sacrebleu("bleu", *items, max_ngram_order=order, **options)


@pytest.mark.parametrize("orders", [(6, 0), (6, 2), (0, 3), (9, 1)])
@given(corpus(), st.sampled_from([0, 1, 2, 0.5]), st.tuples(*[st.booleans()] * 3))
def test_chrf(orders, items, beta, flags):
    names = ("char_order", "word_order", "lowercase", "whitespace", "eps_smoothing")
    assert_as_sacrebleu("chrf", *items, beta=beta, **dict(zip(names, orders + flags, strict=True)))


def test_awkward_texts():
    texts = [text for group in AWKWARD_TEXTS.values() for text in group]
    texts += ["a-\n", "a-\nb &amp;lt; <skip<skipped>ped>", " .5 5. ", "5.<skipped>"]
    gold = [[text[1:], text.upper()] for text in texts]
    for tokenize in TOKENIZERS:
        assert_as_sacrebleu("bleu", gold, texts, tokenize=tokenize, lowercase=True)
    assert_as_sacrebleu("chrf", gold, texts, word_order=2)


def test_official_wmt22_scores():
    references, systems = corpora.wmt22()
    golds = {"all": references, "A": [a for a, _ in references], "B": [b for _, b in references]}
    table = csv.DictReader(corpora.lines("wmt22_de_en/official_scores.tsv.xz"), delimiter="\t")
    rows = [row for row in table if not row["metric"].startswith("COMET")]
    assert len(rows) == 54
    for row in rows:
        name, gold = row["metric"].split("-")
        score = metrics.score(name, golds[gold], systems[row["system"]])
        assert score == pytest.approx(float(row["score"]), abs=1e-9), row


@pytest.mark.parametrize(("name", "options"), [("bleu", {}), ("chrf", {"word_order": 2})])
def test_repeated_references_across_blocks_and_threads(name, options, monkeypatch):
    monkeypatch.setattr(_segments, "BLOCK_SIZE", 200)
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(list("abc"), rng.integers(12))) for _ in range(90)]
    gold = [texts[at : at + 1 + at % 3] for at in rng.integers(7, size=len(texts))]
    assert_as_sacrebleu(name, gold, texts, **options)
    metric = metrics.get(name, **options)
    assert len(set(on_each_thread_count(lambda: metrics.score(metric, gold, texts)))) == 1


@pytest.mark.parametrize("name", ["bleu", "chrf"])
def test_forms_of_input(name):
    gold, predicted = [["a b c d e", "a b x"], ["f g h i"]], ["a b c d x", "f g h"]
    expected = metrics.score(name, gold, predicted)
    for same in (
        [tuple(gold[0]), "f g h i"],
        [np.array(gold[0]), [None, "f g h i"]],
        pd.DataFrame({"A": ["a b c d e", "f g h i"], "B": ["a b x", None]}),
        pd.Series(gold),
    ):
        assert metrics.score(name, same, np.array(predicted)) == expected
    assert metrics.score(name, predicted, iter(predicted)) == pytest.approx(100)
    assert metrics.score(name, ["", "a"], ["", ""]) == 0
    estimate = stats.confidence_interval(name, gold * 9, predicted * 9, random_state=0)
    assert estimate.low < estimate.value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("gold", "predicted", "error", "message"),
    [
        (["a", "b"], ["a", None], ValueError, r"predicted\[1\] is missing"),
        (["a"], [["a"]], TypeError, r"predicted\[0\] is \['a'\].*join tokens"),
        (["a", []], ["a", "b"], ValueError, r"gold\[1\] has no reference"),
        ([np.nan], ["a"], ValueError, r"gold\[0\] has no reference"),
        ([["a", ["b"]]], ["a"], TypeError, r"gold\[0\]\[1\] is \['b'\]"),
        ([b"a"], ["a"], TypeError, r"gold\[0\] is b'a'"),
        ([["a", "b"]], ["a", "b"], ValueError, "gold has 1 and predicted has 2"),
        (["a", "b" * 60], ["a", "b" * 41], ValueError, "Item 1 has 101 characters"),
    ],
)
def test_bad_items(gold, predicted, error, message, monkeypatch):
    monkeypatch.setattr(_segments, "MAX_CHARACTERS", 100)
    with pytest.raises(error, match=message):
        metrics.score("bleu", gold, predicted)


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        ("bleu", "tokenize", "ja-mecab"),
        ("bleu", "smooth_method", "add-one"),
        ("bleu", "smooth_value", 0.1),
        ("bleu", "max_ngram_order", 0),
        ("chrf", "char_order", 0),
        ("chrf", "word_order", 101),
        ("chrf", "beta", -1),
    ],
)
def test_bad_options(name, option, value):
    with pytest.raises(ValueError, match=option):
        metrics.get(name, **{option: value})


def test_signatures_hold_every_setting():
    bleu = metrics.get("bleu", tokenize="zh", lowercase=True, smooth_method="floor")
    assert bleu.signature == "bleu|case:lc|eff:no|tok:zh|smooth:floor[0.1]|order:4"
    chrf = pickle.loads(pickle.dumps(metrics.get("chrf", word_order=2)))
    assert chrf.signature == "chrf|case:mixed|eff:yes|nc:6|nw:2|space:no|beta:2"
