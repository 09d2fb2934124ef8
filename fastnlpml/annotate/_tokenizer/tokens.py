"""Tokens as positions in their texts."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import chain, pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from fastnlpml import _tokens
from fastnlpml._arrays import offsets_from
from fastnlpml._threads import map_with_progress, ranges_by_size
from fastnlpml._tokens import Unicode, text_list
from fastnlpml.annotate._tokenizer import kernels
from fastnlpml.annotate._tokenizer.kernels import N_SPARE, scan_tokens

_CHARACTERS_PER_BLOCK = 1 << 17
_SHARED_STARTS, _SHARED_LENGTHS = 1 << 13, 1 << 4


@contextmanager
def without_collection() -> Iterator[None]:
    """Results hold no cycles, yet they set off collections that take a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@without_collection()
def tokenize(texts: Any, *, progress: bool = False) -> list[list[tuple[int, int]]]:
    """For each text, the ``(start, stop)`` of its tokens, in characters. It needs no training.

    Every character but white space is in one token. A token is a URL, an e-mail address, a
    @mention or #hashtag, a number such as 1,000.5 or 12:30, an emoji, a run of letters and digits,
    a run such as "..." or "!!", or any other single character, apostrophes and hyphens included.
    In scripts that have no spaces, such as Han and Thai, each character is a token. Combining
    marks stay with their character. `Annotator` learns a treebank's own tokens instead.

    Examples
    --------
    >>> text = "Pay €1,000.50 at https://example.com/a?b=1."
    >>> [text[start:stop] for start, stop in tokenize([text])[0]]
    ['Pay', '€', '1,000.50', 'at', 'https://example.com/a?b=1', '.']
    """
    texts = text_list(texts)
    (shared, is_made), _ = _shared_pairs(), _kinds()

    def positions(block: list[str]) -> list[list[tuple[int, int]]]:
        tokens = Tokens.of(block)
        starts, stops = tokens.local_spans()
        lengths = stops - starts
        rare = np.flatnonzero((starts >= _SHARED_STARTS) | (lengths >= _SHARED_LENGTHS))
        keys = starts * _SHARED_LENGTHS + lengths
        keys[rare] = 0
        new = np.unique(keys[~is_made.take(keys)])
        shared[new] = _pairs(first := new // _SHARED_LENGTHS, first + new % _SHARED_LENGTHS)
        is_made[new] = True
        # A text at a time, so that its tuples stay in the cache while their references are counted.
        rows = [shared.take(keys[a:b]).tolist() for a, b in pairwise(tokens.offsets.tolist())]
        homes = np.searchsorted(tokens.offsets, rare, "right") - 1
        places = homes, rare - tokens.offsets[homes], starts[rare], stops[rare]
        for home, at, start, stop in zip(*(own.tolist() for own in places), strict=True):
            rows[home][at] = start, stop
        return rows

    return map_runs(positions, texts, _CHARACTERS_PER_BLOCK, progress, "Tokenizing")


@cache
def _shared_pairs() -> tuple[np.ndarray, np.ndarray]:
    """The tuple of each start and length, and whether it has been made yet.

    Making a tuple costs far more than finding a token, so equal positions share one.
    """
    size = _SHARED_STARTS * _SHARED_LENGTHS
    return np.empty(size, object), np.zeros(size, bool)


def _pairs(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    return np.fromiter(zip(starts.tolist(), stops.tolist(), strict=True), object, len(starts))


def map_runs(
    task: Callable[[list], list], items: list, size: int, progress: bool, title: str, key: Any = len
) -> list:
    """A result for each item, from a task for each run whose lengths add up to about ``size``."""
    ranges = ranges_by_size(offsets_from(list(map(key, items))), size)
    found = map_with_progress(lambda first, last: task(items[first:last]), ranges, progress, title)
    return list(chain.from_iterable(found))


class Tokens(NamedTuple):
    """Texts joined by spaces. Text i begins at ``firsts[i]``, and its tokens at ``offsets[i]``."""

    text: str
    starts: np.ndarray
    stops: np.ndarray
    offsets: np.ndarray
    firsts: np.ndarray

    @classmethod
    def of(cls, texts: list[str], fine: bool = False) -> Self:
        text = " ".join([*texts, " " * N_SPARE])
        codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
        starts, stops = scan_tokens(codes, _kinds(), fine).T.copy()
        firsts = offsets_from([len(one) + 1 for one in texts])
        return cls(text, starts, stops, np.searchsorted(starts, firsts), firsts)

    def local_spans(self) -> tuple[np.ndarray, np.ndarray]:
        """The starts and stops, each counted within its own text."""
        shifts = np.repeat(self.firsts[:-1], np.diff(self.offsets))
        return self.starts - shifts, self.stops - shifts

    def strings(self) -> list[str]:
        text, spans = self.text, zip(self.starts.tolist(), self.stops.tolist(), strict=True)
        return [text[start:stop] for start, stop in spans]


@cache
def _kinds() -> np.ndarray:
    """The kind of each code point."""
    table, categories = Unicode.PINNED.table, Unicode.PINNED.categories.view(np.uint8)
    listed = table[: len(categories) // 2]
    major, minor = categories[::2], categories[1::2]
    role = listed >> _tokens.ROLE_SHIFT + 2 * _tokens.PIECES & 3
    kinds = np.full(len(table), kernels.OTHER, np.uint8)
    own = kinds[: len(listed)]
    own[role == _tokens.LETTER] = kernels.LETTER
    own[role == _tokens.SINGLE] = kernels.UNSPACED
    own[128:][major[128:] == ord("S")] = kernels.PICTURE
    # Emoji that are newer than the tables lie in this block.
    own[0x1F000:0x1FB00] = kernels.PICTURE
    own[0x1F1E6:0x1F200] = kernels.FLAG
    own[listed & _tokens.DIGIT != 0] = kernels.DIGIT
    own[(major == ord("M")) | ((major == ord("C")) & (minor == ord("f")))] = kernels.MARK
    own[[0x200B, 0xFEFF]] = kernels.OTHER  # spaces of no width part words
    kinds[0x1F3FB:0x1F400] = kinds[0xE0000:0xE01F0] = kernels.MARK  # skin tones; tags, selectors
    own[listed >> _tokens.ROLE_SHIFT + 2 * _tokens.WHITESPACE & 3 == 0] = kernels.SPACE
    return kinds
