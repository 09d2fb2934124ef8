"""Ids, removals, masks, token lists and stems."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import Stemmer
from sklearn.pipeline import Pipeline

import fastnlpml
from fastnlpml import metrics
from fastnlpml.retrieve import BM25, similarity
from tests.retrieve.test_indexes import FEW, QUERIES, TEXTS, assert_are_the_best, bm25_scores, both

NAMES = ["warm", "fresh", "bus", "rain"]


@both
@pytest.mark.parametrize("column", [list, iter, np.array, pd.Series, pa.array, pl.Series])
@pytest.mark.parametrize("ids", [NAMES, [7, -1, 0, 2**40]])
def test_ranked_gives_hits_by_id(kind, column, ids):
    index = kind().fit(FEW, ids=column(ids))
    (first, _), (best, second) = (part[0] for part in index.search(["bread"], k=2))
    hits, none = index.ranked(["bread", "zebra"], k=10**12)
    assert (first, list(hits.items()), none) == (0, [(ids[0], best), (ids[1], second)], {})
    assert {type(name) for name in hits} == {type(ids[0])}
    assert index.ids_.tolist() == ids


def test_mappings_name_documents_and_queries():
    run = BM25().fit(dict(zip(NAMES, FEW, strict=True))).ranked({"q1": "bread", "q2": "late"})
    assert {query: list(hits) for query, hits in run.items()} == {
        "q1": ["warm", "fresh"],
        "q2": ["rain", "bus"],
    }
    qrels = {"q1": {"warm": 1}, "q2": {"bus": 1}}
    assert metrics.score("mrr", qrels, run) == 0.75
    assert metrics.score("mrr", list(qrels.values()), list(run.values())) == 0.75


@both
def test_removals_and_additions_give_the_bits_of_one_fit(kind):
    rng, index = np.random.default_rng(0), kind().fit(TEXTS[:4000])
    left, n_added = dict(enumerate(TEXTS[:4000])), 4000
    for n_removed, n_more in ((1, 0), (900, 500), (0, 3), (3, 1), (3000, 0), (600, 0), (0, 200)):
        gone = rng.choice(list(left), n_removed, replace=False)
        left = {key: text for key, text in left.items() if key not in gone}
        index.remove(gone)
        if n_more:
            index.partial_fit(more := TEXTS[n_added : n_added + n_more])
            left, n_added = left | dict(enumerate(more, n_added)), n_added + n_more
        fresh = kind().fit(left)
        for _ in range(3):  # first on the queries' own terms, and then on all
            np.testing.assert_equal(index.search(QUERIES), fresh.search(QUERIES))
        assert index.ranked(QUERIES) == fresh.ranked(QUERIES)
        assert (index.ids_.tolist(), index.n_documents_) == (list(left), len(left))


@both
def test_a_removed_document_can_be_replaced_and_leaves_no_trace(kind, tmp_path):
    index = kind(stemmer="english").fit([*FEW, "secret plan"], ids=[*NAMES, "hidden"])
    index.remove(["hidden", "bus"]).partial_fit(["buses run"], ids=["bus"]).remove(["rain"])
    index.save(tmp_path / "index")
    for data in (pickle.dumps(index), (tmp_path / "index").read_bytes()):
        assert b"secret" not in data
        assert b"hidden" not in data
    twins = fastnlpml.load(tmp_path / "index"), pickle.loads(pickle.dumps(index))
    for twin in (copy.deepcopy(index), *twins, index):
        assert [list(hits) for hits in twin.ranked(["running", "late secret"])] == [["bus"], []]
        assert twin.remove(twin.ids_).ranked(["bread"]) == [{}]
        with pytest.raises(ValueError, match="Pass ids"):
            twin.partial_fit(["more"])


def test_a_number_is_never_given_twice(tmp_path):
    BM25().fit(FEW).remove([3]).save(tmp_path / "index")
    index = fastnlpml.load(tmp_path / "index").partial_fit(["a"])
    index.partial_fit(["b", "c"], ids=[9, "c"]).partial_fit(["d"])
    assert index.ids_.tolist() == [0, 1, 2, 4, 9, "c", 10]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda index: index.partial_fit(["a", "b"], ids=["x", "x"]), "'x' 2 times"),
        (lambda index: index.partial_fit(["a"], ids=["bus"]), "'bus', which the index has"),
        (lambda index: index.partial_fit(["a"], ids=["x", "y"]), "ids"),
        (lambda index: index.partial_fit(["a"], ids=[1.0]), r"ids\[0\] is 1.0"),
        (lambda index: index.partial_fit({"x": "a"}, ids=["x"]), "mapping"),
        (lambda index: index.remove(["bus", "tram"]), "'tram', but no document"),
        (lambda index: index.remove("bus"), "must be a list"),
        (lambda index: index.remove([True, False, False, False]), r"ids\[0\] is True"),
        (lambda index: index.search(FEW, allowed=[0, 1, 2, 3]), "True or False for each of the 4"),
        (lambda index: index.ranked(FEW, allowed=[True]), "True or False for each of the 4"),
    ],
)
def test_a_wrong_call_is_named_and_changes_nothing(call, message):
    index = BM25().fit(FEW, ids=NAMES)
    with pytest.raises((ValueError, TypeError), match=message):
        call(index)
    assert index.ranked(FEW) == BM25().fit(FEW, ids=NAMES).ranked(FEW)


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 1])
def test_a_mask_keeps_the_scores_of_the_whole_index(share):
    allowed = np.random.default_rng(0).random(len(TEXTS)) < share
    expected = bm25_scores(TEXTS, QUERIES) * allowed
    for index in (BM25().fit(TEXTS), BM25().partial_fit(TEXTS)):
        assert_are_the_best(index.search(QUERIES, allowed=pd.Series(allowed)), expected)


@pytest.mark.parametrize("tokenizer", ["auto", None, str.split])
@pytest.mark.parametrize("column", [list, iter, pa.array, pl.Series])
def test_token_lists_are_not_cut_again(tokenizer, column):
    options = {"tokenizer": tokenizer, "stop_words": ["the"], "stemmer": "english"}
    index = BM25(**options).fit(column([["New York", "c++"], [], ["The", "new", "Trains"]]))
    queries = [["new york"], ["C++"], "the train", ["the"]]
    assert [list(hits) for hits in index.ranked(queries)] == [[0], [0], [2], []]


def test_stems_are_pystemmers():
    stemmer, texts = Stemmer.Stemmer("english"), [*FEW, "Warming buses, being late", "be a being"]

    def tokens(text):
        return stemmer.stemWords([word for word in text.replace(",", "").split() if word != "be"])

    expected = bm25_scores(texts, texts, tokenizer=tokens, token_pattern=None)
    options = {"stemmer": "english", "stop_words": ["be"]}
    for index in (BM25(**options).fit(texts), BM25(**options).partial_fit(texts)):
        assert_are_the_best(index.search(texts, k=6), expected)
    with pytest.raises(ValueError, match=r"^stemmer must be"):
        BM25(stemmer="klingon").fit(FEW)


@both
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_ids_may_be_given_by_position(kind, method):
    assert getattr(kind(), method)(FEW, NAMES).ids_.tolist() == NAMES
    for ids in ([*range(29), 0], [0, 0, *[None] * 28], [0] * 30, np.arange(30) / 2):
        with pytest.raises((ValueError, TypeError), match=r"^ids"):
            getattr(kind(), method)(["a"] * 30, ids)


def test_a_set_of_ids_has_no_order():
    with pytest.raises(TypeError, match="no order"):
        BM25().fit(["a", "b"], ids={"x", "y"})
    with pytest.raises(TypeError, match="no order"):
        BM25().fit({"a", "b"}, ids=["x", "y"])
    for texts in ({"a": "bread"}, {"bread"}):
        with pytest.raises(TypeError, match="the pairs' order"):
            similarity(texts, ["bus"])


@both
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("word", ["北京", "图书馆", "中华人民共和国", "コンピューター", "โรงเรียน"])
def test_given_words_match_strings_without_spaces(kind, method, word):
    cut = getattr(kind(), method)([["东海"], ["住", word]])
    assert [*map(list, cut.ranked([f"去{word}了", [word], "bus"]))] == [[1], [1], []]
    whole = getattr(kind(), method)(["东海", f"住{word}"])
    assert [*map(list, whole.ranked([[], ["a", word, "了"], ["东海"]]))] == [[], [1], [0]]


@both
def test_given_words_without_spaces_score_as_other_tokens_do(kind):
    texts = [["北京", "大学", "京"], ["北京大学"], ["大学生", "北京", "北京"]]
    queries = [["北京大学"], ["北京", "大学生们"]]
    assert kind().fit(texts).ranked(queries) == kind(tokenizer=None).fit(texts).ranked(queries)


def test_a_stop_word_of_two_characters_is_no_bigram():
    scores = BM25(stop_words=["我们"]).fit(["我们", "们 我"]).search(["我们"], k=2)[1]
    assert scores[0, 0] == scores[0, 1]


def test_stop_words_match_in_any_case(tmp_path):
    BM25(stop_words=["The"]).fit(["The bus"]).save(path := tmp_path / "index")
    assert [list(hits) for hits in fastnlpml.load(path).ranked(["the", "bus"])] == [[], [0]]


@both
def test_a_pipeline_passes_ids_on(kind):
    for given in ({"y": NAMES}, {"index__ids": NAMES}, {"y": [0, 1, 0, 1], "index__ids": NAMES}):
        assert Pipeline([("index", kind())]).fit(FEW, **given)[-1].ids_.tolist() == NAMES
