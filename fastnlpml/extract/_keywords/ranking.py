"""The words and phrases that best stand for each text."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastnlpml._arrays import row_numbers, split_rows
from fastnlpml._checks import check_choice, check_integer
from fastnlpml._threads import (
    check_interrupt,
    map_blocks,
    map_with_progress,
    progress_bar,
    ranges_by_size,
)
from fastnlpml._tokens import (
    HAN,
    Analyzer,
    Strings,
    TokenIds,
    Tokenised,
    Tokens,
    find_tokens,
    holds_token_lists,
    inverse_frequencies,
    text_blocks,
)
from fastnlpml.extract._keywords.kernels import (
    best_phrases,
    find_clauses,
    first_places,
    pagerank_step,
)
from fastnlpml.extract._stop_words import are_stop_words, stop_word_list

MAX_WORDS = 10
MAX_TEXT_TOKENS = 10_000_000  # the longest novels have a fifth of that
_TOKENS_PER_BLOCK = 1 << 16
_LETTER = re.compile(r"[^\W\d_]")
_HAN_OR_KANA = "[" + "".join(f"{chr(a)}-{chr(b)}" for a, b in (*HAN, (0x3040, 0x30FF))) + "]"
_JOINTS = np.array([" ", ""], object)
_DAMPING = 0.85
_STEPS = 30  # each shrinks the error by d / (1 + √(1 - d²)) = 0.56, so these reach float32's

Keywords = list[tuple[str, float]]


class _Nodes(NamedTuple):
    """A node is one word in one text."""

    of_token: np.ndarray
    words: np.ndarray
    texts: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, ids: np.ndarray, offsets: np.ndarray, places: np.ndarray) -> "_Nodes":
        """``places`` is where each token's word first occurs in its text."""
        firsts = np.flatnonzero(places == np.arange(len(ids)))
        numbers = np.empty(len(ids), np.uint32)
        numbers[firsts] = np.arange(len(firsts))
        texts = row_numbers(np.searchsorted(firsts, offsets))
        of_token = numbers.take(places)
        return cls(of_token, ids[firsts], texts, np.bincount(of_token))


class _Block(NamedTuple):
    """Some texts, with only the words that may be in a keyword."""

    ids: np.ndarray
    offsets: np.ndarray
    places: np.ndarray  # as `first_places` gives them
    nodes: _Nodes


def keywords(
    texts: Any,
    *,
    k: int = 10,
    method: str = "tfidf",
    max_words: int = 3,
    stop_words: Any = "english",
    tokenizer: str | None = "words",
    lowercase: bool = True,
    progress: bool = False,
) -> list[Keywords]:
    """Each text's keywords and key phrases, with their scores.

    A candidate is a run of scored words that crosses no punctuation, but for a hyphen within a
    word, and no empty line. Parts of speech are not consulted. A word's score is shared equally
    among its occurrences, and a candidate scores the shares that its own occurrences cover.
    Candidates are taken best first, unless half of their occurrences overlap a better one's.

    Parameters
    ----------
    texts : iterable of str, iterable of lists of tokens, or Corpus
    k : int
        The most keywords for one text.
    method : {"tfidf", "textrank"}
        TF-IDF, as from ``TfidfVectorizer()``, favours words that the other texts lack. TextRank
        reads each text alone: it is PageRank with damping 0.85 over neighbouring words, and sums
        to 1.
    max_words : int
        The longest phrase, from 1 to 10 words.
    stop_words : "english", None or list of str
        No phrase holds or crosses a stop word, a number, a single letter or punctuation. Stop
        words match in any case. "english" is scikit-learn's list and the pieces of contractions.
    tokenizer : {"words", None, "pieces", "whitespace"}
        As in `CountVectorizer`. None drops single characters, so phrases run across them.
    lowercase : bool
    progress : bool

    Returns
    -------
    list of list of (str, float)
        For each text, best first. Of scores equal in float32, the one that occurs first.

    Examples
    --------
    >>> texts = ["Solar power is cheap, and solar power is clean.", "Coal is cheap."]
    >>> [[phrase for phrase, score in found] for found in keywords(texts, k=2)]
    [['solar power', 'clean'], ['coal', 'cheap']]
    """
    k = min(check_integer(k, "k", 1), MAX_TEXT_TOKENS)
    check_choice(method, "method", ("tfidf", "textrank"))
    max_words = check_integer(max_words, "max_words", 1, MAX_WORDS)
    stop = stop_word_list(stop_words)
    is_cut, texts = (True, texts) if isinstance(texts, Tokenised) else holds_token_lists(texts)
    corpus, continuing = _read_clauses(
        texts, is_cut, Analyzer.named(tokenizer, lowercase), progress
    )
    for at in np.flatnonzero(np.diff(corpus.offsets) > MAX_TEXT_TOKENS):
        raise ValueError(
            f"texts[{at}] has more than the limit of {MAX_TEXT_TOKENS:,} tokens. Split it."
        )
    words = corpus.words.to_list()
    eligible = ~are_stop_words(corpus.words, stop)
    eligible &= np.fromiter(map(_is_wordlike, words), bool, len(words))

    def read(first: int, last: int) -> _Block:
        offsets = corpus.offsets[first : last + 1]
        tokens = slice(offsets[0], offsets[-1])
        kept = np.flatnonzero(eligible.take(corpus.ids[tokens]))
        joined = continuing[tokens][kept] & (np.diff(kept, prepend=-2) == 1)
        ids, offsets = corpus.ids[tokens][kept], np.searchsorted(kept, offsets - offsets[0])
        places = first_places(ids, joined, offsets, max_words)
        return _Block(ids, offsets, places, _Nodes.of(ids, offsets, places[0]))

    def rank(block: _Block) -> list[Keywords]:
        nodes = block.nodes
        scores = _tfidf(nodes, idf) if method == "tfidf" else _textrank(nodes)
        shares = (scores / nodes.counts).take(nodes.of_token)
        check_interrupt()
        best = _spelled(
            block, spellings, touching, *best_phrases(block.places, shares, block.offsets, k)
        )
        advance(len(best))
        return best

    ranges = ranges_by_size(corpus.offsets, _TOKENS_PER_BLOCK)
    blocks = map_with_progress(read, ranges, progress, "Finding phrases")
    frequencies, spellings = np.zeros(len(words), np.int64), np.array(words, object)
    touching = np.zeros(len(words), bool)
    if not is_cut and tokenizer in ("words", "pieces"):  # which part characters that touch
        touching[:] = [not word.isascii() and bool(re.match(_HAN_OR_KANA, word)) for word in words]
    for block in blocks:
        np.add.at(frequencies, block.nodes.words, 1)
    idf = inverse_frequencies(frequencies, len(corpus), True, np.float64)
    with progress_bar(progress, "Ranking phrases", len(corpus)) as advance:
        return [found for part in map_blocks(rank, blocks) for found in part]


def _read_clauses(
    texts: Any, is_cut: bool, analyzer: Analyzer, progress: bool
) -> tuple[TokenIds, np.ndarray]:
    """The tokens, and for each whether it is in the same clause as the one before it."""
    if is_cut:
        tokens = TokenIds.read(texts, analyzer, progress)
        return tokens, _continuing(tokens.offsets)
    continuing, table = {-1: np.empty(0, bool)}, analyzer.unicode.table

    def scan(block: int, encode: Callable[[], Strings]) -> Tokens:
        """Scan each clause as if it were a text."""
        data, offsets = analyzer.unicode.compose(encode())
        edges = find_clauses(data, offsets, table, analyzer.cut)
        text, spans, firsts = find_tokens(data, edges, table, analyzer.cut, analyzer.lowercase)
        continuing[block] = _continuing(firsts)
        return Tokens(text, spans, firsts[np.searchsorted(edges, offsets)])

    blocks = (partial(scan, *block) for block in enumerate(text_blocks(texts)))
    tokens = TokenIds.of_blocks(blocks, progress)
    return tokens, np.concatenate([continuing[block] for block in sorted(continuing)])


def _continuing(offsets: np.ndarray) -> np.ndarray:
    flags = np.ones(offsets[-1] + 1, bool)
    flags[offsets] = False
    return flags[:-1]


def _tfidf(nodes: _Nodes, idf: np.ndarray) -> np.ndarray:
    """Each text's scores have length 1."""
    scores = nodes.counts * idf.take(nodes.words)
    return scores / np.sqrt(np.bincount(nodes.texts, scores * scores))[nodes.texts]


def _textrank(nodes: _Nodes) -> np.ndarray:
    """TextRank (Mihalcea and Tarau, 2004): PageRank, with an edge for each two neighbours."""
    left, right = nodes.of_token[:-1], nodes.of_token[1:]
    texts = nodes.texts.take(nodes.of_token)
    linked = (texts[:-1] == texts[1:]) & (left != right)
    left, right = left[linked], right[linked]
    degrees = np.bincount(np.concatenate([left, right]), minlength=len(nodes.words)).clip(1)
    # With x = rank / degree: x = ((1 - d) + d A x) / degree. The graph is undirected, so the
    # eigenvalues are real and within ±d, and Chebyshev's momentum cuts the steps to under a third.
    scales = np.outer([1 - _DAMPING, _DAMPING], 1 / degrees)
    current, previous, momentum = 1 / degrees, 1 / degrees, 1.0
    for step in range(_STEPS):
        check_interrupt()
        pagerank_step(left, right, scales, momentum, current, previous)
        current, previous = previous, current
        momentum = 1 / (1 - _DAMPING**2 * (momentum if step else 2) / 4)
    ranks = current * degrees
    return ranks / np.bincount(nodes.texts, ranks)[nodes.texts]


def _is_wordlike(word: str) -> bool:
    if len(word) == 1 and word.lower() != word.upper():  # a letter, unlike a Han character
        return False
    return bool(word.isalpha() or _LETTER.search(word))


def _spelled(
    block: _Block, words: np.ndarray, touching: np.ndarray, found: np.ndarray, scores: np.ndarray
) -> list[Keywords]:
    texts, starts, lengths = found.T
    phrases = words[block.ids[starts]]
    for n in range(1, lengths.max(initial=0)):
        longer = np.flatnonzero(lengths > n)
        before, word = block.ids[starts[longer] + n - 1], block.ids[starts[longer] + n]
        phrases[longer] += _JOINTS.take(touching[before] & touching[word]) + words[word]
    scored = list(zip(phrases.tolist(), scores.tolist(), strict=True))
    return split_rows(scored, np.searchsorted(texts, np.arange(len(block.offsets))))
