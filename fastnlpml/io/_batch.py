"""What each format's reader is asked for, and the rows with their columns that it yields."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np

from fastnlpml._files import ReadError, error_at, listed, plain_name, shown
from fastnlpml._threads import Pipeline, thread_count, threads

# Reasons for skipping a row.
EMPTY_ROW = "empty row"
ABOVE_TABLE = "above the table"
REPEATED_HEADER = "repeated header"
HIDDEN_FILE = "hidden file"
OUTSIDE_CLASSES = "outside the class folders"
NO_TEXT = "no text"
NO_LABEL = "no label"

ABSENT = object()  # in place of the value of a record that lacks the key

_UNDECODED = re.compile(r"[\udc80-\udcff]")


class Request(NamedTuple):
    """What is asked of one file."""

    file: str
    wanted: dict[str, str | int]  # a name or a position, by the argument that gave it
    delimiter: str | None
    header: bool | None
    quoting: bool | None
    hints: tuple[str, ...] = ("label",)  # further names by which a header is known
    optional: tuple[str, ...] = ()  # the arguments whose columns may be absent
    whole: bool = False  # the other columns are read too
    watched: tuple[str, ...] = ()  # keys that count among the names even if they come late
    on_bad_row: Callable[[ReadError], None] | None = None

    def refuse_row(self, error: ReadError) -> None:
        """Raise, unless bad rows are to be skipped."""
        if self.on_bad_row is None:
            raise error from None
        self.on_bad_row(error)

    def is_undecodable(self, text: str, line: int) -> bool:
        """Whether a row is skipped for its bytes. Where none may be, decoding has raised."""
        if is_bad := bool(self.on_bad_row and not text.isascii() and _UNDECODED.search(text)):
            problem = "some bytes are not valid utf-8."
            self.refuse_row(error_at(self.file, line, problem, "If many are not, pass {encoding}."))
        return is_bad

    @property
    def required(self) -> dict[str, str | int]:
        return {key: column for key, column in self.wanted.items() if key not in self.optional}

    @property
    def names(self) -> set[str]:
        """The plain names that mark a header."""
        names = (name for name in (*self.wanted.values(), *self.hints) if isinstance(name, str))
        return set() if self.header is False else set(map(plain_name, names))


def matches(names: Sequence[str], wanted: str) -> list[int]:
    """The positions of a name. Its exact spelling goes before any other."""
    exact = [index for index, name in enumerate(names) if name == wanted]
    plain = plain_name(wanted)
    return exact or [index for index, name in enumerate(names) if plain_name(name) == plain]


def find_columns(names: Sequence[str], request: Request, line: int | None) -> dict[str, int]:
    """The position of each wanted column, but for optional ones that are absent."""
    positions: dict[str, int] = {}
    for key, wanted in request.wanted.items():
        found = matches(names, wanted) if isinstance(wanted, str) else [wanted]
        if not found and key in request.optional:
            continue
        if len(found) > 1:
            problem = f"columns {' and '.join(map(str, found[:5]))} are each named {wanted!r}."
            raise error_at(request.file, line, problem, f"Pass {{{key}}} with the position of one.")
        if not found or found[0] >= len(names):
            problem = f"no column {wanted!r}. The columns are: {listed(names)}."
            advice = f"Pass {{{key}}} with a name, or with a position from 0."
            raise error_at(request.file, line, problem, advice)
        for other in (other for other, at in positions.items() if at == found[0]):
            problem = f"column {shown(names[found[0]])} is both {other} and {key}."
            raise error_at(request.file, line, problem, f"Pass {{{key}}} for another.")
        positions[key] = found[0]
    return positions


@dataclass
class Batch:
    """Some rows of one file.

    Attributes
    ----------
    names : tuple of str
        All of the file's columns. Empty if they have no names.
    skipped : dict
        How many rows were left out, by reason.
    originals : callable or None
        For JSON: returns each row's own line, with its line end, as an Arrow array of strings.
    schema : pyarrow.Schema or None
        For Parquet: the file's own, with its metadata.
    """

    names: tuple[str, ...]
    positions: dict[str, int]  # of the wanted columns
    columns: dict[int, Any]  # by position: an Arrow array, or a list where pyarrow did not parse
    skipped: dict[str, int] = field(default_factory=Counter)
    line_of: Callable[[int], int | str] = lambda row: 0  # a row's line, or its place in words
    originals: Callable[[], Any] | None = None
    schema: Any = None
    _lists: dict[int, list[Any]] = field(default_factory=dict)

    def values(self, key: str) -> list[Any]:
        """A wanted column as Python's values."""
        if (at := self.positions[key]) not in self._lists:
            column = self.columns[at]
            self._lists[at] = column if isinstance(column, list) else column.to_pylist()
        return self._lists[at]

    def types(self, key: str) -> set[type]:
        """Those of a wanted column's values."""
        column = self.columns[self.positions[key]]
        if not isinstance(column, list) and str(column.type) == "string" and not column.null_count:
            return {str}
        return set(map(type, self.values(key)))

    def texts(self) -> Any:
        """The texts as an Arrow array of strings, which is null where a row has none."""
        column = self.columns[self.positions["text"]]
        if not isinstance(column, list) and str(column.type) in ("string", "large_string"):
            return column
        values = self.values("text")
        return _as_arrow(values if self.types("text") <= {str} else [*map(as_text, values)])

    def by_name(self) -> dict[str, Any]:
        """Each column, as an Arrow array or a list. A name that comes again gets a number."""
        keys, found = {at: key for key, at in self.positions.items()}, {}
        for at, column in sorted(self.columns.items()):
            name = self.names[at] if self.names else keys.get(at, str(at))
            names = chain([name], (f"{name}.{n}" for n in count(1)))
            if isinstance(column, list):
                column = [None if value is ABSENT else value for value in column]
            found[next(one for one in names if one not in found)] = column
        return found

    def to_arrow(self) -> Any:
        """The columns that were read, as a ``pyarrow.RecordBatch``.

        No value changes its type. A JSON column of mixed types holds each value's JSON text, and
        a lone surrogate, which Arrow cannot hold, becomes U+FFFD.
        """
        import pyarrow

        columns = self.by_name()
        return pyarrow.RecordBatch.from_arrays([*map(_as_arrow, columns.values())], [*columns])


def is_missing(value: Any) -> bool:
    return value is None or value is ABSENT or (isinstance(value, float) and value != value)


def as_text(value: Any) -> str | None:
    """None if the value is missing, or is no text."""
    if type(value) in (str, int, float):  # a spreadsheet exports the text "42" as a number
        return None if is_missing(value) else str(value)
    if isinstance(value, list) and all(isinstance(token, str) for token in value):
        return " ".join(value)
    return None


def _as_arrow(column: Any) -> Any:
    import pyarrow

    if not isinstance(column, list):
        return column
    if (kind := arrow_type(column)) is None and set(map(type, column)) <= {float, type(None)}:
        kind = pyarrow.float64()
    try:
        if kind is not None:
            return pyarrow.array(column, kind)
    except (UnicodeError, OverflowError):
        if kind == pyarrow.string():
            whole = (v and v.encode("utf-16", "surrogatepass") for v in column)
            return pyarrow.array([v and v.decode("utf-16", "replace") for v in whole], kind)
    return pyarrow.array([None if value is None else json.dumps(value) for value in column])


def arrow_type(values: list[Any]) -> Any:
    """The type in which pyarrow parses such JSON exactly, or None. As a float, 1 would be 1.0."""
    import pyarrow

    kinds = set(map(type, values)) - {type(None), object}
    if kinds == {list}:
        items = [*chain.from_iterable(value for value in values if isinstance(value, list))]
        inner = None if list in set(map(type, items)) else arrow_type(items)
        return None if inner is None else pyarrow.list_(inner)
    exact = {str: pyarrow.string(), int: pyarrow.int64(), bool: pyarrow.bool_()}
    return None if len(kinds) > 1 else exact.get(next(iter(kinds), str))


def one_chunk(column: Any) -> Any:
    """A table's column as an array, with no copy unless several chunks have rows."""
    filled = [chunk for chunk in column.chunks if len(chunk)]
    return filled[0] if len(filled) == 1 else column.combine_chunks()


def parse_ahead(parse: Callable[[Any], Any], parts: Iterator[Any]) -> Iterator[Any]:
    """``map`` on the pool, since pyarrow parses without the GIL."""
    # Each thread holds blocks, and one caller cannot use what more than three would parse.
    with threads(min(thread_count(), 3)):
        return Pipeline(slow_start=True).map(parse, parts)


def find_byte(data: bytes, code: int) -> np.ndarray:
    """Every position of a byte."""
    return np.flatnonzero(np.frombuffer(data, np.uint8) == code)


def is_utf8(data: bytes) -> bool:
    """As ``data.decode()`` would find, but without the GIL and without a copy."""
    import pyarrow

    buffers = [None, *map(pyarrow.py_buffer, (np.array([0, len(data)], np.int64), data))]
    try:
        pyarrow.Array.from_buffers(pyarrow.large_string(), 1, buffers).validate(full=True)
    except pyarrow.ArrowInvalid:
        return False
    return True
