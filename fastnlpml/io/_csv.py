"""CSV and TSV as columns of strings: by pyarrow, and by the csv module where a row is unusual."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from fastnlpml._files import Block, ReadError, error_at, plain_name, unescape_formulas
from fastnlpml.io._batch import (
    ABOVE_TABLE,
    EMPTY_ROW,
    REPEATED_HEADER,
    Batch,
    Request,
    is_utf8,
    one_chunk,
    parse_ahead,
)
from fastnlpml.io._layout import Layout, filled
from fastnlpml.io._rows import (
    Part,
    Row,
    parsed,
    quote_error,
    refuse_merged_rows,
    row_ends,
    whole_rows,
)


def read_csv(blocks: Iterator[Block], layout: Layout, request: Request) -> Iterator[Batch]:
    parts = whole_rows(blocks, layout.dialect, request)
    for part in parts:
        yield _batch(part, layout, request)
        if part.dialect.cr_ends or part.block.line + part.block.n_feeds > layout.line:
            break
    below = layout._replace(line=0)  # no later row is a title or the header
    yield from parse_ahead(partial(_batch, layout=below, request=request), parts)


def _batch(part: Part, layout: Layout, request: Request) -> Batch:
    read = range(layout.width) if request.whole else sorted(layout.positions.values())
    is_usual = part.rows is None and part.block.line > layout.line
    columns = _by_pyarrow(part, layout, [*read]) if is_usual else None
    if columns is None and part.rows is None:
        part = parsed(part.block, part.dialect)
    elif columns and part.ends is None and len(columns[read[0]]) < part.block.n_feeds:
        part = part._replace(ends=row_ends(part.block.data))
    if request.quoting is None:
        refuse_merged_rows(part, layout.width)
    if columns:
        first, ends = part.block.line, part.ends

        def line_of(row: int) -> int:
            return first + (row if ends is None or not row else int(ends[row - 1]))

        batch = Batch(layout.names, layout.positions, columns, line_of=line_of)
    else:
        rows, lines, skipped = _accounted(part, layout, request)
        columns = {at: [row[at] if at < len(row) else "" for row in rows] for at in read}
        batch = Batch(layout.names, layout.positions, columns, skipped, lines.__getitem__)
    if layout.is_escaped:
        batch.columns = {at: unescape_formulas(cells) for at, cells in columns.items()}
    elif not request.whole and (at := layout.positions.get("label")) is not None:
        columns[at] = unescape_formulas(columns[at])  # a spreadsheet saves it with fewer quotes
    return batch


class _TwoReads:
    """A block as its first byte and the rest, which makes pyarrow twice as fast on long cells.

    It parses the row that spans the two by itself, and learns from that to scan in bulk.
    """

    closed = False

    def __init__(self, buffer: Any) -> None:
        self._pieces = iter([buffer[:1], buffer[1:]])

    def read(self, size: int) -> Any:
        return next(self._pieces, b"")

    read_buffer = read


def _by_pyarrow(part: Part, layout: Layout, read: list[int]) -> dict[int, Any] | None:
    """None if a row is ragged, empty or a header again."""
    import pyarrow
    from pyarrow import csv

    (block, dialect, *_), names = part, [*map(str, range(layout.width))]
    if len(read) < layout.width and not is_utf8(block.data):
        return None
    try:
        rows = csv.read_csv(
            _TwoReads(pyarrow.py_buffer(block.data)),
            csv.ReadOptions(use_threads=False, block_size=len(block.data) + 1, column_names=names),
            csv.ParseOptions(
                delimiter=dialect.delimiter,
                quote_char='"' if dialect.quoting else False,
                newlines_in_values=True,
                ignore_empty_lines=False,
            ),
            csv.ConvertOptions(
                check_utf8=len(read) == layout.width,
                column_types=dict.fromkeys(names, pyarrow.string()),
                include_columns=[names[at] for at in read],
            ),
        )
    except pyarrow.ArrowInvalid:
        return None
    columns = dict(zip(read, map(one_chunk, rows.columns), strict=True))
    probed = columns[min(layout.positions.values())]
    return None if _has_blank_or_name(probed, layout.header or []) else columns


def _has_blank_or_name(column: Any, header: Row) -> bool:
    """Only cells that their length and their ends single out are made into strings.

    A header comes again where files were concatenated, and may bring a byte-order mark.
    """
    _, offsets, data = column.buffers()
    offsets, names = np.frombuffer(offsets, np.int32, len(column) + 1), {*filter(None, header)}
    if not (sizes := np.diff(offsets)).all():
        return True
    codes = np.frombuffer(data, np.uint8)
    first, last = codes[offsets[:-1]], codes[offsets[1:] - 1]
    spaces = ((first <= 32) & (last <= 32) & (sizes < 64)) | ((first >= 0xC2) & (sizes <= 3))
    spellings = [(mark + name).encode() for name in names for mark in ("", "\ufeff")]
    shapes = [len(one) << 16 | one[0] << 8 | one[-1] for one in spellings]
    named = np.isin(sizes << 16 | first.astype(np.int32) << 8 | last, shapes)
    rows = np.flatnonzero(spaces | named)
    cells = {data[offsets[row] : offsets[row + 1]].to_pybytes().decode() for row in rows}
    return any(cell.isspace() or cell.removeprefix("\ufeff") in names for cell in cells)


def _accounted(
    part: Part, layout: Layout, request: Request
) -> tuple[list[Row], list[int], Counter[str]]:
    """The rows that are data, the line of each, and the others' number by reason."""
    assert part.rows is not None
    assert part.ends is not None
    rows, lines, skipped = [], [], Counter[str]()
    width, probe = layout.width, min(layout.positions.values())
    header, names = (*filter(None, layout.names),), [*map(plain_name, layout.header or ())]
    # Some writers leave out empty cells at the end, but a lone cell is a piece of a broken row.
    needed = max(max(layout.positions.values()) + 1, min(width, 2))
    for row, start in zip(part.rows, [0, *part.ends.tolist()], strict=False):
        line, used = part.block.line + start, filled(row or [])
        if row is None:
            problem = "a cell in this row goes on after its closing quote"
            request.refuse_row(quote_error(part.block, line, problem))
        elif not used and not (width == 1 and row == [""] and line >= layout.line):
            skipped[EMPTY_ROW] += 1
        elif line < layout.line:
            skipped[ABOVE_TABLE] += 1
        elif names and line == layout.line:
            continue
        elif used > width or len(row) < needed:
            request.refuse_row(_ragged(row, part, width, line))
        elif (
            width > 1
            and row[probe].strip().endswith(header)
            and {*map(plain_name, row)} == {*names}
        ):
            if [*map(plain_name, row)] != names:
                problem = "the header comes again, with its columns in another order."
                raise error_at(part.block.file, line, problem, "Pass the tables as two files.")
            skipped[REPEATED_HEADER] += 1
        elif not (request.on_bad_row and request.is_undecodable("".join(row), line)):
            rows.append(row)
            lines.append(line)
    return rows, lines, skipped


def _ragged(row: Row, part: Part, width: int, line: int) -> ReadError:
    delimiter, quoting = part.dialect[:2]
    cause = f"holds {delimiter!r}" if len(row) > width else "holds a line break"
    problem = (
        f"this row has {len(row):,} {'cell' if len(row) == 1 else 'cells'}, but the table has "
        f"{width:,}. Mend the row: a text that {cause} needs quotes around it."
    )
    if not quoting and any('"' in cell for cell in row):
        advice = "If it has them, pass {quoting=True}."
    elif width == 1:
        advice = "For a text a line, pass {format='lines'}."
    else:
        advice = "If another character separates the columns, pass {delimiter}."
    return error_at(part.block.file, line, problem, advice)
