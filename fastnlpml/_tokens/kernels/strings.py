"""A hash table from byte strings to uint32 values, with linear probing.

A slot is two uint64. A string of up to 11 bytes lies in the slot itself, so finding it touches one
cache line; a longer one is compared with its copy in ``data``.

          first word                      second word, high half           low half
  short   bytes 0 to 7                    length + 1, then bytes 8 to 10   value
  long    32 bits of hash, string index   LONG                             value
  empty   0                               0                                0

One thread may add while others look up: a slot is filled once, and its second word is written last.
"""

import numpy as np

from fastnlpml._compile import (
    In,
    In2D,
    Out,
    fold_product,
    greater_mask,
    inline,
    kernel,
    load,
    load_published,
    load_word,
    prefetch,
    publish,
    store,
    store_word,
    trailing_zeros,
)
from fastnlpml._tokens.codes import MISSING

SHORT = 11
LONG = np.uint64(0xFFFFFFFF)
_HALF, _ONE, _TWO = np.uint64(32), np.uint64(1), np.uint64(2)
_SEED_A, _SEED_B = np.uint64(0xFF51AFD7ED558CCD), np.uint64(0xC4CEB9FE1A85EC53)
_FIRST_BYTES = np.array([(1 << 8 * min(n, 8)) - 1 for n in range(SHORT + 1)], np.uint64)
_LATER_BYTES = np.array([(1 << 8 * max(n - 8, 0)) - 1 for n in range(SHORT + 1)], np.uint64)
# For each length, two vectors that turn 16 bytes of text into a short string's key: the bytes to
# keep, and those to set. The last pair, for all long strings, makes a key that no slot holds.
_KEY_PARTS = np.zeros((SHORT + 2, 2, 16), np.uint8)
_KEY_PARTS[:, 0, :SHORT] = 255 * np.tri(SHORT + 2, SHORT, -1)
_KEY_PARTS[:, 1, SHORT] = np.arange(1, SHORT + 3)
_BATCH, _AHEAD, _LANES = 256, 12, 32
# Long strings are read this many bytes at a time, with their last eight again and again past the
# end. So most words of any script take one round, and no branch depends on their length.
_ROUND = 32


@inline
def _key(text: np.ndarray, start: int, stop: int) -> tuple[np.uint64, np.uint64]:
    """What a slot holds of a string. For a long one: a hash, and LONG."""
    length = np.uint64(stop - start)
    if stop - start <= SHORT:
        later = load_word(text, start + 8) & _LATER_BYTES[length]
        tag = later | (length + np.uint64(1)) << np.uint64(24)
        return load_word(text, start) & _FIRST_BYTES[length], tag
    state = length
    for at in range(start, stop, _ROUND):
        for step in range(0, _ROUND, 16):
            left = load_word(text, min(at + step, stop - 8))
            right = load_word(text, min(at + step + 8, stop - 8))
            state ^= fold_product(state ^ left ^ _SEED_A, right ^ _SEED_B)
    return state, LONG


@inline
def _home(slots: np.ndarray, word: np.uint64, tag: np.uint64) -> np.uint64:
    return fold_product(word ^ _SEED_A, tag ^ _SEED_B) & np.uint64(len(slots) - 2)


@inline
def _same_long(data: np.ndarray, at: int, text: np.ndarray, start: int, length: int) -> bool:
    difference = np.uint64(0)
    for first in range(0, length, _ROUND):
        for step in range(0, _ROUND, 8):
            place = min(first + step, length - 8)
            difference |= load_word(data, at + place) ^ load_word(text, start + place)
    return difference == 0


@inline
def _probe(
    slots: np.ndarray,
    data: np.ndarray,
    offsets: np.ndarray,
    text: np.ndarray,
    start: int,
    stop: int,
    word: np.uint64,
    tag: np.uint64,
    slot: np.uint64,
) -> tuple[np.uint64, np.uint64]:
    """The slot that holds the string, or the empty one where it belongs, and its second word."""
    while True:
        second = load_published(slots, slot + np.uint64(1))
        if second == 0:
            return slot, second
        first = slots[slot]
        if (first ^ word) | (second >> _HALF ^ tag) == 0 and tag != LONG:
            return slot, second
        if tag == LONG and second >> _HALF == LONG and (first ^ word) >> _HALF == 0:
            index = np.int64(first & LONG)
            at, length = offsets[index], stop - start
            if offsets[index + 1] - at == length and _same_long(data, at, text, start, length):
                return slot, second
        slot = (slot + np.uint64(2)) & np.uint64(len(slots) - 2)


@inline
def _fill(
    slots: np.ndarray, slot: np.uint64, word: np.uint64, tag: np.uint64, index: int, value: int
) -> None:
    slots[slot] = word & ~LONG | np.uint64(index) if tag == LONG else word
    publish(slots, slot + np.uint64(1), tag << _HALF | np.uint64(value))


@inline
def prefetch_string(slots: np.ndarray, text: np.ndarray, start: int, stop: int) -> None:
    word, tag = _key(text, start, stop)
    prefetch(slots, _home(slots, word, tag))


@kernel
def index_strings(
    slots: Out[np.uint64], data: In[np.uint8], offsets: In[np.int64], values: In[np.uint32]
) -> None:
    """Enter string i with values[i] into empty slots. Of two equal strings the first counts."""
    for index in range(len(values)):
        if index + _AHEAD < len(values):
            prefetch_string(slots, data, offsets[index + _AHEAD], offsets[index + _AHEAD + 1])
        start, stop = offsets[index], offsets[index + 1]
        word, tag = _key(data, start, stop)
        home = _home(slots, word, tag)
        slot, second = _probe(slots, data, offsets, data, start, stop, word, tag, home)
        if second == 0:
            _fill(slots, slot, word, tag, index, values[index])


@inline
def find_string(
    slots: np.ndarray,
    data: np.ndarray,
    offsets: np.ndarray,
    text: np.ndarray,
    start: int,
    stop: int,
) -> int:
    """The value of ``text[start:stop]``, or MISSING."""
    word, tag = _key(text, start, stop)
    _, second = _probe(slots, data, offsets, text, start, stop, word, tag, _home(slots, word, tag))
    return np.int64(np.uint32(second)) if second else np.int64(MISSING)


@kernel
def find_strings(
    slots: In[np.uint64],
    data: In[np.uint8],
    offsets: In[np.int64],
    text: In[np.uint8],
    spans: In2D[np.int64],
) -> np.ndarray:
    """The value of each span of ``text``, or MISSING."""
    found, edges = np.empty(len(spans), np.uint32), spans.reshape(spans.size)
    size = min(_BATCH, len(spans))
    keys, homes = np.empty(2 * size, np.uint64), np.empty(size, np.uint64)
    others = np.empty(size, np.uint64)
    key_bytes = keys.view(np.uint8)
    # Each step is a loop of its own over a batch, so that cache misses overlap.
    for first in range(0, len(spans), _BATCH):
        base, steps = np.uintp(first), np.uintp(min(_BATCH, len(spans) - first))
        for step in range(steps):
            start, stop = edges[_TWO * (base + step)], edges[_TWO * (base + step) + _ONE]
            row = 32 * np.int64(min(np.uintp(stop - start), np.uintp(SHORT + 1)))
            key = load(text, start, 16) & load(_KEY_PARTS, row, 16) | load(_KEY_PARTS, row + 16, 16)
            store(key_bytes, 16 * np.int64(step), key)
        for step in range(steps):
            homes[step] = slot = _home(slots, keys[_TWO * step], keys[_TWO * step + _ONE])
            prefetch(slots, slot)
        n_others = np.uintp(0)  # long strings, absent ones and those away from their home
        for step in range(steps):
            second = load_published(slots, homes[step] + _ONE)
            difference = slots[homes[step]] ^ keys[_TWO * step]
            found[base + step] = np.uint32(second)
            if difference | second >> _HALF ^ keys[_TWO * step + _ONE]:
                others[n_others] = base + step
                n_others += _ONE
        for step in range(n_others):
            start, stop = edges[_TWO * others[step]], edges[_TWO * others[step] + _ONE]
            keys[_TWO * step], keys[_TWO * step + _ONE] = word, tag = _key(text, start, stop)
            homes[step] = slot = _home(slots, word, tag)
            prefetch(slots, slot)
        for step in range(n_others):
            start, stop = edges[_TWO * others[step]], edges[_TWO * others[step] + _ONE]
            word, tag = keys[_TWO * step], keys[_TWO * step + _ONE]
            _, second = _probe(slots, data, offsets, text, start, stop, word, tag, homes[step])
            found[others[step]] = np.uint32(second) if second else np.uint32(MISSING)
    return found


@kernel
def missing_spans(found: In[np.uint32], spans: In2D[np.int64]) -> tuple[np.ndarray, np.ndarray]:
    """Where ``found`` is MISSING, and the spans there."""
    places, n, whole = np.empty(len(found), np.int64), 0, len(found) - len(found) % _LANES
    for first in range(0, whole, _LANES):
        mask = greater_mask(load(found, first, _LANES), MISSING - 1)
        while mask:
            places[np.uintp(n)] = at = first + trailing_zeros(mask)
            prefetch(spans, 2 * at)
            mask &= mask - np.uint64(1)
            n += 1
    for at in range(whole, len(found)):
        places[np.uintp(n)] = at
        n += found[at] == MISSING
    missing = np.empty((n, 2), np.int64)
    for at in range(n):
        missing[at, 0], missing[at, 1] = spans[places[at], 0], spans[places[at], 1]
    return places[:n], missing


@inline
def copy_span(text: np.ndarray, start: int, stop: int, out: np.ndarray, to: int) -> int:
    """Copy whole words, so up to seven bytes too many, and return where the span ends in out."""
    for step in range(0, stop - start, 8):
        store_word(out, to + step, load_word(text, start + step))
    return to + stop - start


@kernel
def add_strings(
    slots: Out[np.uint64],
    data: Out[np.uint8],
    offsets: Out[np.int64],
    size: int,
    value: int,
    text: In[np.uint8],
    spans: In2D[np.int64],
) -> tuple[np.ndarray, int]:
    """As ``find_strings``, but append new strings to the ``size`` that ``data`` holds.

    They take the values from ``value`` upward. Returns the values and how many strings were new.
    The caller leaves room for every span.
    """
    found, n_new = np.empty(len(spans), np.uint32), 0
    for at in range(len(spans)):
        if at + _AHEAD < len(spans):
            prefetch_string(slots, text, spans[at + _AHEAD, 0], spans[at + _AHEAD, 1])
        start, stop = spans[at, 0], spans[at, 1]
        word, tag = _key(text, start, stop)
        home = _home(slots, word, tag)
        slot, second = _probe(slots, data, offsets, text, start, stop, word, tag, home)
        if second == 0:
            index = size + n_new
            offsets[index + 1] = copy_span(text, start, stop, data, offsets[index])
            _fill(slots, slot, word, tag, index, value + n_new)
            n_new += 1
        found[at] = np.uint32(slots[slot + np.uint64(1)])
    return found, n_new
