"""Cutting a user's texts into blocks for the pool, reading no further ahead than it needs."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice, repeat
from operator import is_
from typing import Any, TypeVar

import numpy as np

from fastnlpml._runtime.pool import ranges_by_size, thread_count
from fastnlpml._runtime.ragged import offsets_of
from fastnlpml.text._arrow import arrow_blocks, as_arrow
from fastnlpml.text._kernels.encoding import encode_texts
from fastnlpml.text._strings import Strings

Item = TypeVar("Item")

BLOCK_SIZE = 1 << 18  # characters
MOST_TEXTS = 8192  # in one block
_MOST_WIDENED = 1 << 24  # characters, since encoding without the GIL takes 8 bytes for each
_BLOCKS_PER_THREAD = 12  # in one wave


def check_texts(texts: Any) -> Iterable[Any]:
    """Refuse what can be iterated, but not as a text at a time."""
    if isinstance(texts, str | bytes):
        raise ValueError(
            "Iterable over raw text documents expected, string object received. "
            "For one text, pass [text]."
        )
    if len(shape := getattr(texts, "shape", (0,))) != 1:
        raise ValueError(f"Expected one column of texts, but the shape is {shape}. Select one.")
    if not (isinstance(texts, Iterable) or hasattr(texts, "__getitem__")):
        raise TypeError(f"Expected an iterable of texts, but got {type(texts).__name__}.")
    return texts


def is_missing(value: Any) -> bool:
    """Whether this is None, NaN or pandas' NA."""
    if isinstance(value, float):
        return math.isnan(value)
    return value is None or type(value).__name__ == "NAType"


def not_a_text(index: int, value: Any) -> Exception:
    if is_missing(value):
        return ValueError(
            f"texts[{index}] is {value}, not a string. Drop it or replace it with ''."
        )
    return TypeError(f"texts[{index}] is of type {type(value).__name__}, not a string.")


def plain_items(texts: Any) -> Iterator[Any]:
    """The texts as Python objects, whatever holds them."""
    if type(texts).__module__.startswith("pyarrow"):
        return (text.as_py() for text in texts)
    return iter(texts)


def text_blocks(
    texts: Any, decode: Callable[[bytes], str] = bytes.decode
) -> Iterator[Callable[[], Strings]]:
    """Blocks of about BLOCK_SIZE, each as a function that encodes it, for a worker to call."""
    if (column := as_arrow(check_texts(texts))) is not None:
        yield from arrow_blocks(column, BLOCK_SIZE, not_a_text)
        return
    items, first, n_wanted = plain_items(texts), 0, 256
    while batch := tuple(islice(items, n_wanted)):
        if not all(map(is_, map(type, batch), repeat(str))):
            batch = tuple(_as_text(first + at, text, decode) for at, text in enumerate(batch))
        offsets = offsets_of(batch)
        for start, stop in ranges_by_size(offsets, BLOCK_SIZE * 3 // 2):
            yield partial(_encode, batch[start:stop], offsets[start : stop + 1])
        first += len(batch)
        n_wanted = min(
            MOST_TEXTS, 4 * n_wanted, 1 + len(batch) * BLOCK_SIZE // int(offsets[-1] + 1)
        )


def _as_text(index: int, text: Any, decode: Callable[[bytes], str]) -> str:
    if isinstance(text, bytes):
        try:
            text = decode(text)
        except UnicodeDecodeError as error:
            error.reason += f", in texts[{index}]. Set encoding= or decode_error="
            raise
    if not isinstance(text, str):
        raise not_a_text(index, text)
    return text if type(text) is str else str.__str__(text)  # a subclass may misreport its length


def _encode(texts: tuple[str, ...], offsets: np.ndarray) -> Strings:
    # The kernel trusts the types and the lengths, and neither can change: the tuple is ours, keeps
    # each text alive and holds no subclass. Taking a length also readies a legacy string of 3.11.
    if offsets[-1] - offsets[0] > _MOST_WIDENED:
        return Strings.of(texts)
    return Strings(*encode_texts(id(texts), offsets))


def waves(blocks: Iterator[Item]) -> Iterator[list[Item]]:
    """Blocks in groups for the pool. The first are small, while most words are still new."""
    n_threads, per_thread = thread_count(), 1
    while wave := list(islice(blocks, n_threads * per_thread)):
        yield wave
        per_thread = min(2 * per_thread, _BLOCKS_PER_THREAD)
