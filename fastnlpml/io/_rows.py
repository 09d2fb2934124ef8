"""Cutting delimited text into rows of cells, with quotes honoured where they are quoting."""

import csv
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import StringIO
from itertools import chain, islice
from typing import NamedTuple

from fastnlpml.io._errors import MAX_RECORD, ReadError, error_at, too_long
from fastnlpml.io._lines import Chunk, count_line_ends, split_lines

Row = list[str]

_UNCLOSED = "unexpected end of data"  # the csv module's words
_IF_TEXT = "If quotes are ordinary characters in this file, pass quoting=False."
# A whole cell in quotes between tabs or line ends, or one that is still open where the text stops.
_QUOTED_CELL = re.compile(r'"(?<![^\t\r\n]")((?:[^"]++|"")*+)(?:"(?![^\t\r\n])|(\Z))')
_limit_lock = threading.Lock()


class Dialect(NamedTuple):
    delimiter: str
    quoting: bool | None  # None: to be seen from the first quotes in the file
    padded: bool = False  # a space follows each delimiter
    splits: int = -1  # with a space as delimiter: the cell that takes the rest of the line


@contextmanager
def _long_cells() -> Iterator[None]:
    """Lift the csv module's limit on a cell, which the whole process shares, for a moment."""
    with _limit_lock:
        before = csv.field_size_limit(2**31 - 1)
        try:
            yield
        finally:
            csv.field_size_limit(before)


def lines_taken(rows: list[Row]) -> int:
    return len(rows) + count_line_ends(" ".join(chain.from_iterable(rows)))


def first_rows(text: str, dialect: Dialect, count: int) -> list[Row]:
    """A lenient look at the top of a file."""
    lines = StringIO(text, newline="")
    quoting = dialect.quoting
    if quoting is None:
        quoting = tabs_are_quoted(text, last=False)
    if not quoting:
        return _split("".join(islice(lines, count)), dialect)
    reader = csv.reader(lines, delimiter=dialect.delimiter, skipinitialspace=dialect.padded)
    rows: list[Row] = []
    with _long_cells(), suppress(csv.Error):
        rows.extend(islice(reader, count))
    return rows


def tabs_are_quoted(text: str, last: bool) -> bool | None:
    """Whether tab-separated text was written with quoting; None if nothing in it tells.

    A writer that quotes leaves no bare quote, and quotes either the cells that need it or whole
    columns. ``last`` says that the file ends with this text.
    """
    if '"' not in text:
        return None
    found = list(_QUOTED_CELL.finditer(text))
    rest = _QUOTED_CELL.sub("\0", text)
    rows = [line.split("\t") for line in split_lines(rest) if line.strip()]
    # A title may stand above the quoted columns, and their header need not be quoted.
    width = max(map(len, rows), default=0)
    body = [row for row in rows if len(row) == width]
    columns = zip(*(body[1:] if len(body) > 2 else body), strict=True)
    whole = any(column.count("\0") > max(1, 0.9 * len(column)) for column in columns)
    if not whole and ('"' in rest or (last and found[-1][2] is not None)):
        return False
    if whole:
        return True
    cells = "".join(cell[1] for cell in found)
    if "\n" in cells or "\r" in cells:
        # Two stray quotes may pair up across rows, but then every line is a full row by itself.
        lines = (line.count("\t") + 1 for line in split_lines(text) if line.strip())
        return width == 1 or sum(tabs == width for tabs in lines) - len(body) < _breaks(found)
    # Spreadsheets also quote any cell with a comma.
    return '"' in cells or "\t" in cells or ("," in cells and "," not in rest) or None


def _breaks(found: list[re.Match[str]]) -> int:
    """How many more lines that are not blank there are than rows, if these cells are quoted."""
    return sum(sum(bool(line.strip()) for line in split_lines(cell[0])) - 1 for cell in found)


def _split(text: str, dialect: Dialect) -> list[Row]:
    if dialect.delimiter == " ":
        return [line.split(None, dialect.splits) for line in split_lines(text)]
    rows = [line.split(dialect.delimiter) if line else [] for line in split_lines(text)]
    return [[cell.lstrip(" ") for cell in row] for row in rows] if dialect.padded else rows


def row_blocks(
    chunks: Iterator[Chunk], name: str, dialect: Dialect
) -> Iterator[tuple[int, list[Row]]]:
    """Yield lists of rows, each with the number of the line where it begins."""
    quoting = dialect.quoting
    chunk = next(chunks, None)
    while chunk:
        (line, text), chunk = chunk, next(chunks, None)
        if quoting is None:
            quoting = tabs_are_quoted(text + chunk.text if chunk else text, last=not chunk)
        if not quoting:
            yield line, _split(text, dialect)
            continue
        rows, rest = _parse(text, name, line, dialect)
        yield line, rows
        if rest:
            line += count_line_ends(text) - count_line_ends(rest)
            if not chunk:
                raise _quote_error(name, line, "a quote opens in this row and never closes")
            if len(rest) > MAX_RECORD:
                raise too_long(name, line, f"A quote may be left open. {_IF_TEXT}", "quoting")
            # The open row is parsed again with as much again, which keeps the time linear.
            parts, size = [rest, chunk.text], len(chunk.text)
            while size < min(len(rest), MAX_RECORD - len(rest)) and (more := next(chunks, None)):
                parts.append(more.text)
                size += len(more.text)
            chunk = Chunk(line, "".join(parts))


def _parse(text: str, name: str, line: int, dialect: Dialect) -> tuple[list[Row], str]:
    """The whole rows in a text, and the text of a last row whose quote is still open."""
    if '"' not in text and dialect.delimiter != " ":
        return _split(text, dialect), ""
    lines = StringIO(text, newline="").readlines()
    padded = dialect.padded
    rows: list[Row] = []
    try:
        with _long_cells():
            rows.extend(
                csv.reader(lines, delimiter=dialect.delimiter, skipinitialspace=padded, strict=True)
            )
    except csv.Error as error:
        taken = lines_taken(rows)
        if _UNCLOSED in str(error):
            return rows, "".join(lines[taken:])
        problem = "a cell in this row goes on after its closing quote"
        raise _quote_error(name, line + taken, problem) from None
    return rows, ""


def _quote_error(name: str, line: int, problem: str) -> ReadError:
    advice = 'Inside quotes, a quote is written "".'
    return error_at(name, line, f"{problem}. {advice} {_IF_TEXT}", "quoting")
