from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastnlpml._arrays.ragged import offsets_of
from fastnlpml._tokens.codes import GAP, MISSING, PADDED_WORDS, SKIP
from fastnlpml._tokens.kernels import encoding, hashing, lookup, ngrams, order, rows, scan, strings
from fastnlpml._tokens.reference import ngrams as ngram_reference
from fastnlpml._tokens.reference import strings as string_reference
from fastnlpml._tokens.strings import Strings, StringTable
from fastnlpml._tokens.unicode import Unicode
from fastnlpml.text import CountVectorizer
from tests.equivalence import AWKWARD_TEXTS, assert_equivalent

CUTS = range(PADDED_WORDS + 1)
TRICKY = "aAbZ_9 \t\n\0'.:ΣσİıßȺé\u0301\u200d\ufe0f猫น้ำかー😀€\x85\u2028\ud800𐐀"
texts = st.lists(st.text(st.sampled_from(TRICKY), max_size=80) | st.text(max_size=20), max_size=5)
words = st.lists(
    st.builds(
        str.__add__,
        st.sampled_from(["", "x" * 7, "x" * 10, "y" * 24, "y" * 31, "я" * 32]),
        st.text("ab\0é", max_size=3),
    ),
    max_size=40,
)


def id_rows(ids, max_size=12):
    return st.lists(st.lists(ids, max_size=max_size), max_size=5).map(flat)


def flat(lists):
    return np.array([i for row in lists for i in row], np.uint32), offsets_of(lists)


def assert_same_tokens(some_texts, cut, lowercase):
    def tokens(result, *_):
        buffer, spans, firsts = result
        return [buffer[start:stop].tobytes() for start, stop in spans], firsts

    arguments = (*Strings.of(some_texts), Unicode.PYTHON.table, cut, lowercase)
    assert_equivalent(scan.find_tokens, *arguments, view=tokens)


@given(texts, st.booleans())
@pytest.mark.parametrize("cut", CUTS)
def test_find_tokens(cut, some_texts, lowercase):
    assert_same_tokens(some_texts, cut, lowercase)


@pytest.mark.parametrize("name", AWKWARD_TEXTS)
def test_find_tokens_in_awkward_texts(name):
    for cut in CUTS:
        assert_same_tokens(AWKWARD_TEXTS[name], cut, True)


@pytest.mark.parametrize("sentence", ["Ёлка, ЁЖ и ΟΔΟΣ İz", "हिन्दी ंा भाषा।", "猫́が𐐀𐐨。Ａ😀"])
def test_find_tokens_wherever_a_vector_cuts_a_character(sentence):
    some_texts = ["a" * n + 3 * sentence for n in range(33)]
    for cut in CUTS:
        assert_same_tokens(some_texts, cut, True)
        assert_same_tokens(some_texts, cut, False)


@given(st.lists(st.binary(max_size=40), max_size=4), st.sampled_from(CUTS))
def test_broken_utf8_stays_within_its_buffers(pieces, cut):
    block = Strings.padded(np.frombuffer(b"".join(pieces), np.uint8), offsets_of(pieces))
    buffer, spans, firsts = scan.find_tokens(*block, Unicode.PYTHON.table, cut, True)
    assert firsts[-1] == len(spans)
    assert (spans[:, 0] < spans[:, 1]).all()
    assert (spans <= len(buffer)).all()


@given(texts | st.sampled_from(list(AWKWARD_TEXTS.values())))
def test_encode_texts(some_texts):
    held = (*some_texts, "a" * 64, "é" * 32, "a" * 31 + "\U0010ffff\ud800\udc00", "")
    held += ("\x7f\x80\u07ff\u0800\uffff\U00010000\U0010ffff" * 9,)
    for is_ascii in (list(map(str.isascii, held)), []):
        assert_equivalent(encoding.encode_texts, id(held), offsets_of(held), np.uint8(is_ascii))
    assert_equivalent(encoding.widen_texts, id(held), offsets_of(held))


@given(st.lists(st.text() | st.sampled_from([None, b"a", 1.5, ["a"], np.str_("é")]), max_size=4))
def test_measure_texts(items):
    held, offsets = tuple(items), np.ones(len(items) + 1, np.int64)
    assert_equivalent(
        encoding.measure_texts, id(held), offsets, view=lambda ok, _, o: o if ok else o[:0]
    )


@given(st.lists(st.sampled_from([0, 7, SKIP, GAP, MISSING]), max_size=12), st.integers(1, 20))
def test_missing_spans(values, n_copies):
    found = np.array(values * n_copies, np.uint32)
    assert_equivalent(strings.missing_spans, found, np.arange(2 * len(found)).reshape(-1, 2))


@given(words)
def test_index_strings(known):
    slots, values = np.zeros(128, np.uint64), np.arange(len(known), dtype=np.uint32) * 3

    def table(_, slots, data, offsets, __):
        return string_reference.contents(slots, data, offsets)

    assert_equivalent(strings.index_strings, slots, *Strings.of(known), values, view=table)


@given(words, words)
def test_find_strings(known, asked):
    block = Strings.of(asked * 3)
    table = StringTable(Strings.of(known))
    assert_equivalent(strings.find_strings, *table.arrays, block.data, block.spans())


@given(words)
def test_add_strings(new):
    block = Strings.of(new)
    empty = (np.zeros(128, np.uint64), np.zeros(2000, np.uint8), np.zeros(50, np.int64))

    def table(result, slots, data, offsets, *_):
        return result, string_reference.contents(slots, data, offsets), offsets

    assert_equivalent(strings.add_strings, *empty, 0, 7, block.data, block.spans(), view=table)


@given(words, st.sampled_from([6, 17, 31]))
def test_order_keys_and_break_ties(some, n_bits):
    keys, _ = assert_equivalent(order.order_keys, *Strings.of(some), n_bits)
    assert_equivalent(order.break_ties, np.sort(keys), n_bits, *Strings.of(some))
    assert [some[at] for at in Strings.of(some).argsort()] == sorted(some)


@st.composite
def tries(draw):
    """(prefixes, lasts) with tokens 0 to 3 first, and each prefix before its n-grams."""
    pairs = [(MISSING, token) for token in range(4)]
    for prefix, token in draw(
        st.lists(st.tuples(st.integers(0, 40), st.integers(0, 3)), max_size=40)
    ):
        if (pair := (prefix % len(pairs), token)) not in pairs:
            pairs.append(pair)
    return tuple(np.array(column, np.uint32) for column in zip(*pairs, strict=True))


def indexed(prefixes, lasts, n_slots=50):
    slots = np.full((n_slots, 3), MISSING, np.uint32)
    ngrams.index_pairs(slots, prefixes, lasts)
    return slots


@given(tries())
def test_rank_nodes(trie):
    assert_equivalent(order.rank_nodes, trie[0], 3 - trie[1], 4)


@given(tries())
def test_index_pairs(trie):
    slots = np.full((45, 3), MISSING, np.uint32)
    assert_equivalent(
        ngrams.index_pairs, slots, *trie, view=lambda _, slots, *__: ngram_reference.contents(slots)
    )


@given(tries(), id_rows(st.sampled_from([0, 1, 2, 3, GAP, MISSING]), 80), st.integers(1, 4))
def test_find_ngrams(trie, tokens, max_n):
    assert_equivalent(ngrams.find_ngrams, indexed(*trie), *tokens, max_n)


@given(tries(), id_rows(st.sampled_from([0, 1, 2, 3, GAP])), st.integers(1, 4), st.integers(1, 4))
def test_learning_ngrams(trie, tokens, min_n, extra):
    max_n, slots = min_n + extra - 1, indexed(*trie, n_slots=600)
    terms, _ = ngrams.find_ngrams(slots, *tokens, max_n)
    places, _ = assert_equivalent(ngrams.missing_ngrams, terms, tokens[1], max_n, 0, len(terms))
    assert_equivalent(ngrams.missing_ngrams, terms, tokens[1], max_n, 7, 19)
    assert_equivalent(ngrams.skip_unwanted, terms, tokens[1], min_n, max_n)

    def grown(n_nodes, slots, prefixes, lasts, _, terms, __):
        return n_nodes, ngram_reference.contents(slots), prefixes, lasts, terms

    roomy = [np.resize(column, 600) for column in trie]
    assert_equivalent(ngrams.add_pairs, slots, *roomy, len(trie[0]), terms, places, view=grown)


@given(id_rows(st.integers(0, 9)))
def test_renumber_and_add_frequencies(terms):
    assert_equivalent(rows.renumber, terms[0], np.arange(10, dtype=np.uint32)[::-1].copy())
    assert_equivalent(rows.add_frequencies, *terms, 5, np.ones((10, 3), np.int64))
    rows.sort_rows(*terms, 0)
    for columns in (0, 10), (3, 7):
        assert_equivalent(rows.add_sorted_frequencies, *terms, *columns, np.ones((10, 2), np.int64))


@given(id_rows(st.sampled_from([0, 1, 5, SKIP, MISSING])), st.sampled_from([2, SKIP]))
def test_compact(terms, replacement):
    assert_equivalent(rows.compact, *terms, 2, replacement, view=lambda kept, _, o, *__: (kept, o))


@pytest.mark.parametrize("bits", [1, 7, 32])
@pytest.mark.parametrize("lengths", [[], [0], [5, 0, 9], range(270), [9000, 2, 0, 8000, 300]])
def test_sort_and_count_rows(bits, lengths):
    rng, offsets = np.random.default_rng(bits), np.cumsum([0, *lengths])
    terms = rng.choice(rng.integers(2**bits, size=500, dtype=np.uint32), offsets[-1])
    for sign_bits in {int(bits > 0), int(bits == 32)}:
        widths, (ordered, *_) = assert_equivalent(rows.sort_rows, terms, offsets, sign_bits)
        out = np.zeros(widths.sum(), np.int32), np.zeros(widths.sum(), np.int64)
        assert_equivalent(rows.count_rows, ordered, offsets, sign_bits, bits == 7, *out)


@given(
    st.lists(st.lists(st.sampled_from([0.5, 1, 2, 2.5, 256, 257, 1e6]), max_size=6), max_size=4),
    st.booleans(),
    st.sampled_from([0, 6]),
    st.integers(0, 2),
    st.sampled_from([np.float32, np.float64]),
)
def test_weigh_rows(values, sublinear, n_idf, norm, dtype):
    indptr = offsets_of(values)
    columns = np.array([at for a, b in pairwise(indptr) for at in range(b - a)], np.int32)
    data = np.array([value for row in values for value in row], dtype)
    assert_equivalent(
        rows.weigh_rows, indptr, columns, data, sublinear, np.linspace(1, 3, n_idf), norm
    )


@given(
    words, st.integers(1, 3), st.booleans(), st.sampled_from([1, 7, 2**31 - 1]), st.integers(0, 1)
)
def test_hash_ngrams(tokens, max_n, spaced, n_features, sign_bits):
    block, marks = Strings.of(tokens), np.array([GAP * (t == "a") for t in tokens], np.uint32)
    offsets = np.array([0, len(tokens) // 3, len(tokens) // 3, len(tokens)])
    arguments = (block.data, block.spans(), marks, offsets, max_n, spaced, n_features, sign_bits)
    assert_equivalent(hashing.hash_ngrams, *arguments)


@given(texts)
@pytest.mark.parametrize(
    "options",
    [
        {"tokenizer": "words"},
        {"tokenizer": "words", "ngram_range": (2, 3), "stop_words": ["a"], "unknown": "?"},
        {"analyzer": "char_wb", "ngram_range": (4, 5)},
    ],
)
def test_find_columns(options, some_texts):
    vectorizer = CountVectorizer(**options).fit([*some_texts[:2], "a b z b é 猫"])
    tokens = scan.find_tokens(
        *Strings.of(some_texts), Unicode.PYTHON.table, vectorizer._analyzer().cut, True
    )
    arguments = (*tokens, *vectorizer._lookup().arguments)
    assert_equivalent(lookup.find_columns, *arguments, view=lambda result, *_: result)
