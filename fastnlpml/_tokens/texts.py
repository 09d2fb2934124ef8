"""The one way in for texts: blocks of UTF-8 for the pool, read no further ahead than it needs.

Arrow, Polars and Arrow-backed pandas columns give their bytes, with no Python string per text.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from fastnlpml._threads import ranges_by_size
from fastnlpml._tokens.kernels.encoding import encode_texts, measure_texts, widen_texts
from fastnlpml._tokens.strings import Strings

BLOCK_SIZE = 1 << 18  # characters
MOST_TEXTS = 8192  # in one block
_MOST_WIDENED = 1 << 24  # characters, since encoding without the GIL takes 8 bytes for each
_WORTH_ASKING = 400  # the mean length at which to ask, under the GIL, which texts are ASCII
_ROWS_PER_CAST = 1 << 14
_ROWS_PER_LIST = 256


def check_texts(texts: Any, name: str = "texts") -> Iterable[Any]:
    """Refuse what can be iterated, but not as a text at a time."""
    if isinstance(texts, str | bytes):
        raise ValueError(
            "Iterable over raw text documents expected, string object received. "
            f"For one text, pass [text] as {name}."
        )
    if isinstance(texts, Mapping):
        raise TypeError(f"{name} is a mapping, whose keys would be read. Pass its values().")
    if len(shape := getattr(texts, "shape", (0,))) != 1:
        raise ValueError(
            f"Expected one column of texts, but the shape is {shape}. Select one for {name}."
        )
    if not (isinstance(texts, Iterable) or hasattr(texts, "__getitem__")):
        raise TypeError(
            f"Expected an iterable of texts, but got {type(texts).__name__} for {name}."
        )
    return texts


def is_missing(value: Any) -> bool:
    """Whether this is None, NaN or pandas' NA."""
    if isinstance(value, float):
        return math.isnan(value)
    return value is None or type(value).__name__ == "NAType"


def not_a_text(index: int, value: Any, name: str = "texts") -> Exception:
    if is_missing(value):
        return ValueError(
            f"{name}[{index}] is {value}, not a string. Drop it or replace it with ''."
        )
    return TypeError(f"{name}[{index}] is of type {type(value).__name__}, not a string.")


def plain_items(texts: Any) -> Iterator[Any]:
    """The texts as Python objects, whatever holds them."""
    library = type(texts).__module__.partition(".")[0]
    if library not in ("pyarrow", "polars") or isinstance(texts, Iterator):
        return iter(texts)
    if hasattr(texts, "as_py"):  # one row of an Arrow column of lists
        return iter(texts.as_py())
    if not hasattr(texts, method := "to_pylist" if library == "pyarrow" else "to_list"):
        return iter(texts)
    parts = (texts.slice(at, _ROWS_PER_LIST) for at in range(0, len(texts), _ROWS_PER_LIST))
    return chain.from_iterable(getattr(part, method)() for part in parts)


def text_list(texts: Any, name: str = "texts") -> list[str]:
    """All the texts at once, checked."""
    items = list(plain_items(check_texts(texts, name)))
    for index, text in enumerate(items):
        if not isinstance(text, str):
            raise not_a_text(index, text, name)
    return items


def text_blocks(
    texts: Any, decode: Callable[[bytes], str] = bytes.decode, name: str = "texts", first: int = 0
) -> Iterator[Callable[[], Strings]]:
    """Blocks of BLOCK_SIZE or more, each as a function that encodes it, for a worker to call.

    In messages, text i is ``name[first + i]``.
    """
    if (column := as_arrow(check_texts(texts, name))) is not None:
        yield from _arrow_blocks(column, name, first)
        return
    items, done, n_wanted, n_read = plain_items(texts), 0, 256, 0
    sliced = type(texts) in (list, tuple)  # a slice overlaps the cache misses of its items
    while batch := tuple(texts[done : done + n_wanted] if sliced else islice(items, n_wanted)):
        offsets = np.empty(len(batch) + 1, np.int64)
        while not measure_texts(id(batch), offsets):
            numbered = enumerate(batch, first + done)
            batch = tuple(_as_text(name, index, text, decode) for index, text in numbered)
        length, size = int(offsets[-1]), BLOCK_SIZE
        done, n_read = done + len(batch), n_read + length
        if isinstance(texts, Sized):
            size = _block_size(n_read * len(texts) // done)
        # This thread has just read the strings' headers, so it is the quickest to ask.
        is_ascii = bytes(map(str.isascii, batch)) if length > _WORTH_ASKING * len(batch) else b""
        for start, stop in ranges_by_size(offsets, size * 3 // 2):
            own = slice(start, stop)
            yield partial(_encode, batch[own], offsets[start : stop + 1], is_ascii[own])
        n_wanted = min(MOST_TEXTS, 4 * n_wanted, 1 + len(batch) * size // (length + 1))


def _block_size(n_characters: int) -> int:
    """Larger where there are plenty, since each block costs some time under the GIL."""
    return min(max(BLOCK_SIZE, n_characters // 24), 5 * BLOCK_SIZE // 2)


def _as_text(name: str, index: int, text: Any, decode: Callable[[bytes], str]) -> str:
    if isinstance(text, bytes):
        try:
            text = decode(text)
        except UnicodeDecodeError as error:
            error.reason += f", in {name}[{index}]. Set encoding= or decode_error="
            raise
    if not issubclass(type(text), str):  # which a proxy cannot fake
        raise not_a_text(index, text, name)
    return text


def _encode(texts: tuple[str, ...], offsets: np.ndarray, is_ascii: bytes) -> Strings:
    # Whatever becomes of the user's list, this tuple keeps each measured text alive.
    if offsets[-1] - offsets[0] > _MOST_WIDENED:
        return Strings.of(texts)
    return Strings(*encode_texts(id(texts), offsets, np.frombuffer(is_ascii, np.uint8)))


def text_offsets(texts: Iterable[str]) -> np.ndarray:
    """Where each text would begin, in characters, if they were laid end to end."""
    held = tuple(texts)
    offsets = np.empty(len(held) + 1, np.int64)
    if not measure_texts(id(held), offsets):
        raise next(
            not_a_text(*item) for item in enumerate(held) if not issubclass(type(item[1]), str)
        )
    return offsets


def code_points(texts: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
    """The texts end to end as padded uint32, and their offsets."""
    offsets = text_offsets(held := tuple(texts))
    return widen_texts(id(held), offsets), offsets


def as_arrow(texts: Any) -> Any:
    """The texts as a chunked Arrow array of strings, or None if they are not held as one."""
    library = type(texts).__module__.partition(".")[0]
    if library == "pandas":
        if getattr(getattr(texts, "dtype", None), "storage", None) != "pyarrow":
            return None
    elif library not in ("pyarrow", "polars") or len(getattr(texts, "shape", (0,))) != 1:
        return None
    import pyarrow as pa

    # Before 1.3, Polars has no stream, and pyarrow would take each text for a column of letters.
    if library == "polars" and not (
        str(texts.dtype) == "String" and hasattr(texts, "__arrow_c_stream__")
    ):
        return None
    column = pa.array(getattr(texts, "array", texts)) if library == "pandas" else texts
    column = pa.chunked_array([column] if isinstance(column, pa.Array) else column)
    return column if column.type in (pa.string(), pa.large_string(), pa.string_view()) else None


def _arrow_blocks(column: Any, name: str, n_before: int) -> Iterator[Callable[[], Strings]]:
    if column.null_count:
        raise not_a_text(n_before + int(np.argmax(column.is_null().to_numpy())), None, name)
    # Views count their whole buffers, since pyarrow 18 has no `nbytes` for them.
    is_view = column.type == "string_view"
    size = _block_size(column.get_total_buffer_size() if is_view else column.nbytes)
    for first in range(0, len(column), _ROWS_PER_CAST):
        part = column.slice(first, _ROWS_PER_CAST).cast("large_string")
        for chunk in part.chunks if part.num_chunks < 64 else [part.combine_chunks()]:
            if not len(chunk):
                continue
            _, offset_buffer, data_buffer = chunk.buffers()
            offsets = np.frombuffer(offset_buffer, np.int64, len(chunk) + 1, 8 * chunk.offset)
            data = np.frombuffer(data_buffer or b"", np.uint8)
            if offsets[0] < 0 or offsets[-1] > len(data) or (np.diff(offsets) < 0).any():
                raise ValueError("The Arrow column's offsets are damaged. Build the column again.")
            for start, stop in ranges_by_size(offsets, size):
                own = offsets[start : stop + 1]
                yield partial(Strings.padded, data[own[0] : own[-1]], own - own[0])
