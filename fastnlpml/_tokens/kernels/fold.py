"""Lower-casing UTF-8 text and blanking what lies between its tokens, in one pass."""

from typing import Any

import numpy as np

from fastnlpml._compile import (
    In,
    In2D,
    greater_mask,
    inline,
    kernel,
    load,
    store,
    trailing_zeros,
    where_greater,
)
from fastnlpml._tokens.codes import (
    CASE_IGNORABLE,
    CASED,
    CHARACTERS,
    CODE_MASK,
    LETTER,
    MARK,
    PADDING,
    ROLE_SHIFT,
    SINGLE,
    WHITESPACE,
)

LANES = 32
SPACE = 0x20
_DOTTED_I, _DOT_ABOVE = 0x130, 0x307  # İ is the one letter whose lower case is two characters
_SIGMA, _FINAL_SIGMA = 0x3A3, 0x3C2


@inline
def width_of(lead: int) -> int:
    """How many bytes the character with this first byte has."""
    return 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)


@inline
def decode(text: np.ndarray, at: int) -> int:
    """The code point at a byte position."""
    code = np.int64(text[np.uintp(at)])
    if code < 0x80:
        return int(code)
    code = (code << 6) | (text[np.uintp(at + 1)] & 0x3F)
    if code < 0xE0 << 6:
        return int(code & 0x7FF)
    code = (code << 6) | (text[np.uintp(at + 2)] & 0x3F)
    if code < 0xF0 << 12:
        return int(code & 0xFFFF)
    return min(int(((code << 6) | (text[np.uintp(at + 3)] & 0x3F)) & CODE_MASK), 0x10FFFF)


@inline
def encode(out: np.ndarray, at: int, code: int) -> int:
    if code < 0x80:
        out[np.uintp(at)] = code
        return at + 1
    if code < 0x800:
        out[np.uintp(at)], out[np.uintp(at + 1)] = 0xC0 | code >> 6, 0x80 | code & 0x3F
        return at + 2
    if code < 0x10000:
        out[np.uintp(at)] = 0xE0 | code >> 12
    else:
        out[np.uintp(at)], out[np.uintp(at + 1)] = 0xF0 | code >> 18, 0x80 | code >> 12 & 0x3F
        at += 1
    out[np.uintp(at + 1)], out[np.uintp(at + 2)] = 0x80 | code >> 6 & 0x3F, 0x80 | code & 0x3F
    return at + 3


@inline
def _cased_beside(text: np.ndarray, at: int, stop: int, step: int, table: np.ndarray) -> bool:
    """Whether the nearest character on one side that is not case-ignorable is a cased one."""
    for position in range(at + step, stop, step):
        if text[position] & 0xC0 != 0x80:
            entry = table[decode(text, position)]
            if not entry & CASE_IGNORABLE:
                return entry & CASED != 0
    return False


@inline
def _fold_ascii(chunk: Any, cut: int, lowercase: bool) -> Any:
    # Bytes wrap around, so `chunk - low > count - 1` means "outside low .. low + count - 1".
    folded = where_greater(chunk - ord("A"), 25, chunk, chunk | 0x20) if lowercase else chunk
    if cut == CHARACTERS:
        return folded
    if cut == WHITESPACE:
        return where_greater(chunk - 0x1C, 3, where_greater(chunk - 9, 4, folded, SPACE), SPACE)
    underscore = where_greater(chunk - ord("_"), 0, SPACE, folded)
    digit = where_greater(chunk - ord("0"), 9, underscore, folded)
    return where_greater((chunk | 0x20) - ord("a"), 25, digit, folded)


@inline
def _in_token(out: np.ndarray, begin: int, to: int) -> bool:
    return to > begin and out[np.uintp(to - 1)] != SPACE


@inline
def fold(
    text: np.ndarray,
    first: int,
    last: int,
    table: np.ndarray,
    cut: int,
    lowercase: bool,
    out: np.ndarray,
    to: int,
) -> int:
    """Write text[first:last] at out[to:] with spaces between its tokens, and return the end.

    It writes at most three bytes for one, even of broken UTF-8. With ``cut == CHARACTERS`` it only
    changes the case.
    """
    at, begin, after_single = first, to, -1
    shift = ROLE_SHIFT + 2 * cut
    asked = (0 if cut == CHARACTERS else 3 << shift) | (CODE_MASK if lowercase else 0)
    letter, mark = LETTER << shift & asked, MARK << shift & asked
    while at < last:
        chunk = load(text, at, LANES)
        store(out, to, _fold_ascii(chunk, cut, lowercase))
        if not greater_mask(chunk, 127) and at + LANES <= last:
            at += LANES
            to += LANES
            continue
        store(out, to, where_greater(chunk, 127, chunk, load(out, to, LANES)))
        leads = greater_mask(chunk, 0xBF)  # the first bytes of characters beyond ASCII
        while leads:  # most letters and marks of any script stand as they were stored
            step = trailing_zeros(leads)
            code = decode(text, at + step)
            entry = (table[np.uintp(code)] ^ code) & asked
            if entry != letter and not (entry == mark and _in_token(out, begin, to + step)):
                break
            leads &= leads - np.uint64(1)
        n_done = min(trailing_zeros(leads), LANES, last - at)
        at += n_done
        to += n_done

        while leads and at < last and text[at] > 127:
            code, second = decode(text, at), 0
            if lowercase:
                if code == _DOTTED_I:
                    second = _DOT_ABOVE
                if (
                    code == _SIGMA
                    and _cased_beside(text, at, first - 1, -1, table)
                    and not _cased_beside(text, at, last, 1, table)
                ):
                    code = _FINAL_SIGMA
                code = table[code] & CODE_MASK
            at += max(width_of(text[at]), 2)
            while True:
                role = LETTER if cut == CHARACTERS else table[code] >> shift & 3
                if role == MARK and to == after_single:
                    to, role = to - 1, SINGLE
                elif role == SINGLE:
                    out[to] = SPACE
                    to += 1
                elif role == MARK and _in_token(out, begin, to):
                    role = LETTER
                if role in (LETTER, SINGLE):
                    to = encode(out, to, code)
                if role != LETTER:
                    out[to] = SPACE
                    to += 1
                if role == SINGLE:
                    after_single = to
                if not second:
                    break
                code, second = second, 0
            if role == LETTER:
                break
    return to


@kernel
def lower_spans(
    text: In[np.uint8], spans: In2D[np.int64], table: In[np.uint32]
) -> tuple[np.ndarray, np.ndarray]:
    """The lower case of each span, as padded bytes and their offsets."""
    total = 0
    for row in range(len(spans)):
        total += spans[row, 1] - spans[row, 0]
    out = np.empty(3 * (total + len(spans)) + PADDING, np.uint8)
    offsets, cut = np.zeros(len(spans) + 1, np.int64), np.int64(CHARACTERS)
    for row in range(len(spans)):
        first, last = spans[row, 0], spans[row, 1]
        offsets[row + 1] = fold(text, first, last, table, cut, np.bool_(True), out, offsets[row])
    return out[: offsets[-1] + PADDING], offsets
