"""Counting a stream of sentences into a trie, by sorting the text's windows of n words.

Only text that holds a new window is kept, so memory follows the number of distinct n-grams. While
nearly all windows are new, only a sample is checked. The kept text is sorted as for a suffix array
of limited depth, and the trie is read off the sorted list.
"""

import warnings
from collections.abc import Iterator
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from fastnlpml._arrays import empty_slots, move_slots, offsets_from, with_room
from fastnlpml._threads import Pipeline, map_blocks, map_ranges, progress_bar, ranges_by_size
from fastnlpml._tokens import MISSING, Block, Strings, StringTable, Tokens
from fastnlpml.lm._ngram.kernels import START, UNKNOWN, add_markers
from fastnlpml.lm._ngram.training_kernels import (
    Firsts,
    distribute,
    fill_nodes,
    find_suffixes,
    keep_windows,
    mark_firsts,
    step_back,
)
from fastnlpml.lm._ngram.trie import CAPITAL_UNKNOWN, MARKERS, MAX_NGRAMS

MAX_TOKENS = 2**32 - 1
_STEP = 1 << 21  # rows between returns to Python
_PIECE = 1 << 16  # rows that a thread takes at once; a multiple of 64
_MAX_LOAD = 0.7  # the share of a hash table's slots in use at which it grows
_AMPLE = 1 << 20  # windows: a small table grows straight to this, since moving is its main cost
_FEW_REPEATS = 0.2  # the share of windows below which finding them costs more than it saves
_RESERVED = (*MARKERS, CAPITAL_UNKNOWN)  # in a text, each is the unknown word
_GAP = len(MARKERS)  # so this id is free to part stretches of kept text


def steps(size: int) -> Iterator[slice]:
    return (slice(first, min(first + _STEP, size)) for first in range(0, size, _STEP))


class Counts(NamedTuple):
    """How often each n-gram was seen, laid out as in a `Trie`."""

    words: Strings
    starts: np.ndarray
    last_words: np.ndarray
    counts: np.ndarray
    children: np.ndarray
    firsts: Firsts
    next_rows: np.ndarray

    def suffixes(self, n: int) -> np.ndarray:
        """For each n-gram, its place in the order below once its first word is gone."""
        last_words = self.last_words[self.starts[n - 1] : self.starts[n]]
        if n <= 2:
            return last_words if n == 2 else np.zeros_like(last_words)
        out = np.empty_like(last_words)
        map_ranges(
            lambda first, last: find_suffixes(self.firsts, self.next_rows, n, first, last, out),
            self.firsts.bits.shape[1],
            _PIECE // 16,
        )
        return out


class _Windows:
    """The text that holds each distinct window, and how often the window at each place was seen."""

    def __init__(self, order: int) -> None:
        self.text, self.weights = np.zeros(0, np.uint32), np.zeros(0, np.uint32)
        self._order, self._slots = order, empty_slots(1)
        self._size, self._n_filled, self._repeats = 0, 0, 1.0

    def add(self, stream: np.ndarray) -> None:
        for first in range(0, len(stream), _PIECE):  # one sentence may be very long
            n_places = min(_PIECE, len(stream) - first)
            self._make_room(n_places)
            kept = self._slots, self.text, self.weights, self._size
            self._size, n_new, self._repeats = keep_windows(
                *kept, stream[first:], n_places, self._order, _GAP, self._repeats < _FEW_REPEATS
            )
            self._n_filled += n_new

    def _make_room(self, n_places: int) -> None:
        size = self._size + 2 * n_places + self._order + 1
        if size > MAX_TOKENS or self._n_filled > MAX_NGRAMS:
            raise _too_many_ngrams()
        self.text, self.weights = with_room(self.text, size), with_room(self.weights, size)
        if (most := self._n_filled + n_places) > _MAX_LOAD * len(self._slots):
            room = max(2 * most, min(16 * most, _AMPLE * bool(self._size)))
            slots = empty_slots(min(int(room / _MAX_LOAD), MISSING))
            for part in steps(len(self._slots)):
                move_slots(self._slots[part], slots)
            self._slots = slots

    def close(self) -> None:
        del self._slots
        self.text[self._size] = _GAP
        self.text, self.weights = self.text[: self._size + 1], self.weights[: self._size + 1]


def count(
    blocks: Iterator[Block],
    order: int,
    *,
    vocabulary: list[str] | None,
    min_count: int,
    max_words: int | None,
    progress: bool,
) -> Counts:
    table = StringTable(Strings.of(dict.fromkeys(chain(_RESERVED, vocabulary or ()))))
    windows = _Windows(order)
    for stream in _streams(blocks, table, vocabulary is not None, progress):
        windows.add(stream)
    windows.close()
    words, ids = _choose(table.strings, windows, min_count * (vocabulary is None), max_words)
    del table
    text, weights = windows.text, windows.weights
    map_ranges(lambda a, b: np.copyto(text[a:b], ids.take(text[a:b])), len(text), _PIECE)
    return _read_off(words, text, weights, order)


def _streams(
    blocks: Iterator[Block], table: StringTable, is_fixed: bool, progress: bool
) -> Iterator[np.ndarray]:
    """Each block's word ids and markers. Threads look words up, while this one adds the new."""

    def look_up(block: Block) -> tuple[Tokens, np.ndarray, np.ndarray]:
        tokens = block()
        ids = table.find(tokens.text, tokens.spans)
        return tokens, ids, np.flatnonzero(ids == MISSING)

    n_sentences = n_words = n_marked = 0
    with progress_bar(progress, "Counting n-grams") as advance:
        for (text, spans, offsets), ids, missing in Pipeline(slow_start=True).map(look_up, blocks):
            ids[missing] = UNKNOWN if is_fixed else table.add(text, spans.take(missing, 0))
            n_marked += int((ids[offsets[:-1][np.diff(offsets) > 0]] == START).sum())
            ids[ids < len(_RESERVED)] = UNKNOWN
            n_sentences, n_words = n_sentences + len(offsets) - 1, n_words + len(ids)
            if n_words + n_sentences > MAX_TOKENS:
                raise ValueError(f"The limit is {MAX_TOKENS:,} tokens. Train on fewer sentences.")
            yield add_markers(ids, offsets)
            advance(len(offsets) - 1)
    if not n_words:
        raise ValueError("The sentences have no tokens, so there is nothing to learn from.")
    if n_marked > n_sentences / 2:
        warnings.warn(
            "Most sentences begin with <s>, which is read as an unknown word. The model marks each "
            "sentence's start and end itself: remove <s> and </s> from the text.",
            stacklevel=4,
        )


def _choose(
    words: Strings, windows: _Windows, min_count: int, max_words: int | None
) -> tuple[Strings, np.ndarray]:
    """The markers and the words kept, most frequent first, and every word's new id."""
    counts = np.zeros(words.size, np.uint32)
    for part in steps(len(windows.text)):
        np.add.at(counts, windows.text[part], windows.weights[part])
    ranked = words.argsort()
    ranked = ranked[(ranked >= len(_RESERVED)) & (counts[ranked] >= min_count)]
    ranked = ranked[np.argsort(~counts[ranked], kind="stable")][:max_words]
    ranked = np.concatenate([np.arange(len(MARKERS)), ranked])
    ids = np.full(words.size, UNKNOWN, np.uint32)
    ids[ranked], ids[_GAP] = np.arange(len(ranked)), len(ranked)
    return words.take(ranked), ids


def _sort(text: np.ndarray, n_ids: int, order: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The places in the order of their windows; each row's next row; each id's first row.

    It is a radix sort from the last word to the first. Once places are sorted by k words, a stable
    pass over the word before each sorts those places by k + 1.
    """
    size = max(_PIECE, 4 * n_ids)  # so that the parts' tallies are small beside the text
    parts = [slice(first, first + size) for first in range(0, len(text), size)]
    places = np.arange(len(text), dtype=np.uint32)
    words, spare = np.empty_like(text), np.empty_like(text)

    def tally(part: slice) -> np.ndarray:
        step_back(text, places[part], words[part], own := np.zeros(n_ids, np.uint32))
        return own

    def deal(values: np.ndarray, cursors: list[np.ndarray], out: np.ndarray) -> np.ndarray:
        jobs = zip(parts, cursors, strict=True)
        map_blocks(lambda job: distribute(words[job[0]], values[job[0]], job[1].copy(), out), jobs)
        return out

    for _ in range(order):
        tallies = map_blocks(tally, parts)
        first_rows = offsets_from(sum(tallies))
        cursors = list(accumulate(tallies[:-1], initial=first_rows[:-1].astype(np.uint32)))
        places, spare = deal(places, cursors, spare), places
    # The rows of the pass before were sorted by one word less, which is all that a suffix has.
    return places, deal(np.arange(len(text), dtype=np.uint32), cursors, spare), first_rows


def _read_off(words: Strings, text: np.ndarray, weights: np.ndarray, order: int) -> Counts:
    gap = words.size
    places, next_rows, first_rows = _sort(text, gap + 1, order)
    bits = np.zeros((order, len(text) // 64 + 1), np.uint64)
    tallies = np.zeros(bits.shape, np.uint32)
    map_ranges(
        lambda *rows: mark_firsts(text, places, gap, *rows, bits, tallies), len(text), _PIECE
    )
    tallies[0] = 0
    tallies[0, 0] = words.size  # some words may never occur
    before = offsets_from(tallies.ravel())
    starts = before[:: bits.shape[1]].copy()
    if starts[-1] > MAX_NGRAMS:
        raise _too_many_ngrams()
    firsts = Firsts(bits, before[:-1].astype(np.uint32).reshape(bits.shape))

    nodes = [np.zeros(size, np.uint32) for size in (starts[-1], starts[-1], starts[-2] + 1)]
    map_blocks(
        lambda ids: fill_nodes(text, weights, places, firsts, gap, *first_rows[list(ids)], *nodes),
        ranges_by_size(first_rows[:-1], _PIECE),
    )
    last_words, counts, children = nodes
    last_words[: words.size], counts[START] = np.arange(words.size), 0  # it is never predicted
    children[0] = words.size
    np.maximum.accumulate(children[: words.size + 1], out=children[: words.size + 1])
    return Counts(words, starts, last_words, counts, children, firsts, next_rows)


def _too_many_ngrams() -> ValueError:
    return ValueError(f"The limit is {MAX_NGRAMS:,} distinct n-grams. Lower the order.")
