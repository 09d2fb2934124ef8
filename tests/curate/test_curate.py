import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fastnlpml import threads
from fastnlpml.curate import near_duplicates, overlap
from tests.curate.planted import jaccard, random_texts, shares, with_edits
from tests.equivalence import on_each_thread_count
from tests.samples import zipf_texts

ORIGINALS = random_texts(1000, 200)
COPIES = with_edits(ORIGINALS, most=0.3)


@pytest.mark.parametrize(("threshold", "ngram"), [(0.8, 5), (0.5, 5), (0.3, 8), (0.85, 1)])
def test_planted_pairs_are_joined_by_their_exact_similarity(threshold, ngram):
    first = near_duplicates(ORIGINALS + COPIES, threshold=threshold, ngram=ngram)
    exact = np.array([jaccard(*pair, ngram) for pair in zip(ORIGINALS, COPIES, strict=True)])
    is_joined = first[1000:] == np.arange(1000)
    assert np.array_equal(first, [*range(1000), *np.arange(1000) + 1000 * ~is_joined])
    assert is_joined[exact >= threshold + 0.08].mean() > 0.99
    assert is_joined[exact <= threshold - 0.08].mean() < 0.01


def test_a_chain_is_one_cluster_known_by_its_lowest_index():
    words = ORIGINALS[0].split()
    start, middle, end = (" ".join(words[at : at + 100]) for at in (0, 15, 30))
    assert near_duplicates([end, start], threshold=0.65).tolist() == [0, 1]
    assert near_duplicates(["x", end, start, middle], threshold=0.65).tolist() == [0, 1, 1, 1]


def test_a_short_text_matches_only_its_equals():
    texts = ["a b c", "A  b c ", "a b", "c b a", "", " ", "C++", "C#", "😀", "😡", "a b c d e"]
    assert near_duplicates(texts, threshold=0.1).tolist() == [0, 0, 2, 3, 4, 4, 6, 7, 8, 9, 10]
    assert len(set(near_duplicates(map(str, range(200_000))))) == 200_000


def test_at_a_threshold_of_one_the_sets_are_equal():
    [long] = random_texts(1, 5000)
    assert near_duplicates([long, long + " x", long + "!"], threshold=1).tolist() == [0, 1, 0]
    assert near_duplicates(["a b", "b a b", "a", ""], threshold=1, ngram=1).tolist() == [0, 0, 2, 3]


def test_crowded_buckets_hide_no_pair():
    # Comparing all pairs of these would take minutes.
    text = " ".join(ORIGINALS[0].split()[:40])
    variants = [f"{text} {number}" for number in range(20_000)]
    assert not near_duplicates([text] * 100_000 + variants).any()


def test_a_shared_template_joins_nothing_below_the_threshold():
    texts = [f"{ORIGINALS[0]} {own}" for own in random_texts(2003, 65)[4:]]
    assert 0.58 < jaccard(*texts[:2]) < 0.62
    assert near_duplicates([*texts, texts[500] + " more"]).tolist() == [*range(1999), 500]


def test_unspaced_scripts_and_accents():
    text = "".join(map(chr, range(0x4E00, 0x4E80)))
    texts = [
        text,
        text[:-1],
        text[:50],
        "un café au lait du matin",
        "un cafe\u0301 au lait du matin",
    ]
    assert near_duplicates(texts).tolist() == [0, 0, 2, 3, 3]
    assert overlap(texts[1:3], [text[:31]]).tolist() == [19 / 115, 0.5]


@pytest.mark.parametrize("ngram", [1, 3, 13])
def test_overlap_equals_pythons_sets(ngram, monkeypatch):
    monkeypatch.setattr("fastnlpml.curate._overlap._KEYS_PER_STEP", 500)
    reference, _ = zipf_texts(200, 30)
    texts = [*with_edits(reference), *zipf_texts(50, seed=1)[0], "", " ".join(reference[:3])]
    assert np.array_equal(overlap(texts, reference, ngram=ngram), shares(texts, reference, ngram))


def test_nothing_in_gives_nothing_out():
    assert near_duplicates([]).tolist() == overlap([], ORIGINALS).tolist() == []
    assert overlap(ORIGINALS[:2], []).tolist() == [0, 0]


def batches(texts):
    return (pa.array(texts[at : at + 300]) for at in range(0, len(texts), 300))


@pytest.mark.parametrize("hold", [iter, pa.array, pl.Series, pd.Series, batches])
def test_any_container_and_any_threads_give_the_same(hold):
    texts = ORIGINALS + COPIES
    for first in on_each_thread_count(lambda: near_duplicates(hold(texts))):
        assert np.array_equal(first, near_duplicates(texts))
    for found in on_each_thread_count(lambda: overlap(hold(COPIES), hold(ORIGINALS))):
        assert np.array_equal(found, overlap(COPIES, ORIGINALS))


def test_the_texts_are_not_held():
    [long] = random_texts(1, 2000)
    near_duplicates([long]), overlap([long], [long])
    tracemalloc.start()
    try:
        with threads(2):
            near_duplicates(f"{at} {long}" for at in range(5000))
            overlap((f"{at} {long}" for at in range(5000)), [long])
        assert tracemalloc.get_traced_memory()[1] < 5000 * len(long) / 2
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: near_duplicates(["a"], threshold=0), "threshold"),
        (lambda: near_duplicates(["a"], threshold=80), "threshold"),
        (lambda: near_duplicates(["a"], ngram=0), "ngram"),
        (lambda: near_duplicates(["a", None]), r"texts\[1\]"),
        (lambda: near_duplicates(batches(["a"] * 301 + [None])), r"texts\[301\]"),
        (lambda: overlap(["a"], "one text"), "reference"),
        (lambda: overlap(["a"], ["a", None]), r"reference\[1\]"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_keys_of_a_mapping_are_not_taken_for_texts():
    with pytest.raises(TypeError, match="values"):
        near_duplicates({"a": "one text", "b": "one text"})


@pytest.mark.parametrize(
    ("letter", "marks"), [("ก", "ิุ"), ("ດ", "ິຸ"), ("ក", "ិុ"), ("က", "ို")], ids=["th", "lo", "km", "my"]
)
def test_scripts_without_spaces_are_cut_after_their_marks(letter, marks):
    rng = np.random.default_rng(0)
    words = [chr(ord(letter) + a) + chr(ord(letter) + b) for a in range(4) for b in range(4)]
    words = [word + mark for word in words for mark in (*marks, marks[::-1])]
    one, other = (rng.choice(words, 200).tolist() for _ in range(2))
    rows = [one, other, [], [*one[:100], *one[101:]], [*other[:7], *one[:12]], one[:13]]
    texts, spaced = ([joint.join(row) for row in rows] for joint in ("", " "))
    assert near_duplicates(texts).tolist() == [0, 1, 2, 0, 4, 5]
    expected = overlap(spaced, spaced[:1], tokenizer="whitespace")
    assert overlap(texts, texts[:1]).tolist() == expected.tolist()
    assert expected[4:].tolist() == [0, 1]
