"""CSV and TSV: from rows of cells to texts and labels."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from operator import itemgetter

from fastnlpml.io._columns import Request, clean_label, plain_name
from fastnlpml.io._errors import ReadError, error_at
from fastnlpml.io._layout import Layout, filled, find_layout
from fastnlpml.io._lines import Chunk
from fastnlpml.io._rows import Row, lines_taken, row_blocks
from fastnlpml.io._table import ABOVE_TABLE, EMPTY_ROW, NO_LABEL, REPEATED_HEADER, Table


def read_delimited(
    first: Chunk, chunks: Iterator[Chunk], name: str, request: Request, usual: str
) -> Iterator[Table]:
    if (layout := find_layout(first.text, name, request, usual)) is None:
        return
    above = Counter(ABOVE_TABLE if filled(row) else EMPTY_ROW for row in layout.above)
    columns = tuple(cell.strip() for cell in layout.header or ())
    yield Table([], None if layout.label is None else [], above, columns)
    to_drop = len(layout.above) + (layout.header is not None)
    for line, rows in row_blocks(chain([first], chunks), name, layout.dialect):
        if to_drop:
            dropped, rows = rows[:to_drop], rows[to_drop:]
            line, to_drop = line + lines_taken(dropped), to_drop - len(dropped)
        block = _regular(rows, layout) or _row_by_row(rows, layout, name, line)
        block.columns = columns
        yield block


def _regular(rows: list[Row], layout: Layout) -> Table | None:
    """The usual block, in which no row needs a closer look, without a loop in Python."""
    if set(map(len, rows)) != {layout.width}:
        return None
    texts = list(map(itemgetter(layout.text), rows))
    # A header comes again where files were concatenated, and may bring a byte-order mark.
    if layout.header and (
        layout.header[layout.text] in texts or "\ufeff" + layout.header[layout.text] in texts
    ):
        return None
    if layout.label is None:
        return Table(texts) if all(map(str.strip, texts)) else None
    labels = list(map(clean_label, map(itemgetter(layout.label), rows)))
    return Table(texts, labels) if all(labels) else None


def _row_by_row(rows: list[Row], layout: Layout, name: str, line: int) -> Table:
    _, _, header, width, text, label = layout
    texts, labels, skipped = [], [], Counter[str]()
    # Some writers leave out empty cells at the end, but a lone cell is a piece of a broken row.
    needed = max(text + 1, (label or 0) + 1, min(width, 2))
    for index, row in enumerate(rows):
        if not (used := filled(row)) and not (width == 1 and row == [""]):
            skipped[EMPTY_ROW] += 1
        elif used > width or len(row) < needed:
            raise _ragged(row, layout, name, line + lines_taken(rows[:index]))
        elif header and width > 1 and row[text].endswith(header[text]) and _same(row, header):
            skipped[REPEATED_HEADER] += 1
        elif label is None:
            texts.append(row[text])
        elif own := clean_label(row[label]):
            texts.append(row[text])
            labels.append(own)
        else:
            skipped[NO_LABEL] += 1
    return Table(texts, None if label is None else labels, skipped)


def _same(row: Row, header: Row) -> bool:
    return list(map(plain_name, row)) == list(map(plain_name, header))


def _ragged(row: Row, layout: Layout, name: str, line: int) -> ReadError:
    delimiter, quoting = layout.dialect[:2]
    cause = f"holds {delimiter!r}" if len(row) > layout.width else "holds a line break"
    problem = (
        f"this row has {len(row):,} {'cell' if len(row) == 1 else 'cells'}, but the table has "
        f"{layout.width:,}. Mend the row: a text that {cause} needs quotes around it."
    )
    if not quoting and any('"' in cell for cell in row):
        return error_at(name, line, f"{problem} If it has them, pass quoting=True.", "quoting")
    if layout.width == 1:
        return error_at(name, line, f"{problem} For a text a line, pass format='lines'.", "format")
    advice = f"If {delimiter!r} is not what separates the columns, pass delimiter=..."
    return error_at(name, line, f"{problem} {advice}", "delimiter")
