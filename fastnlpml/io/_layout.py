"""Working out a delimited file's layout from its first rows: delimiter, title, header, columns."""

import re
from collections import Counter
from typing import NamedTuple

from fastnlpml._files import error_at, is_marked, listed, plain_name, shown, unescape_formulas
from fastnlpml.io._batch import Request, find_columns
from fastnlpml.io._rows import Dialect, Row, first_rows

SAMPLE_ROWS = 200
MAX_TITLE_ROWS = 30
_EXCEL_HINT = re.compile(r'"?sep=([^"\r\n])"?[\r\n]', re.IGNORECASE)
# By these a header is known when columns are asked for by position.
_USUAL_NAME = re.compile(
    r"(text|sentence|review|message|content|comment|document|body|tweet|question"
    r"|label|class|category|target|sentiment|score|rating|gold|prediction|predicted)s?\d?"
)


class Layout(NamedTuple):
    dialect: Dialect
    line: int  # where the table begins, below any title
    header: Row | None
    width: int
    positions: dict[str, int]
    is_escaped: bool  # `-o` wrote it, and gave its formulas an apostrophe

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(cell.strip() for cell in self.header or ())

    def __str__(self) -> str:
        top = f"a header in line {self.line}" if self.header else "no header"
        return f"CSV with {self.dialect.delimiter!r} between cells and {top}"


class _Reading(NamedTuple):
    """The first rows as one delimiter would cut them."""

    dialect: Dialect
    rows: list[Row]
    lines: list[int]  # where each begins
    width: int  # the commonest
    regular: float  # the share of rows that have it
    names: int  # how many of the wanted names the best row has
    named_row: int


def filled(row: Row) -> int:
    """The number of cells up to the last that is not blank."""
    count = len(row)
    while count and not row[count - 1].strip():
        count -= 1
    return count


def _read(sample: str, delimiter: str, request: Request) -> _Reading:
    quoting, splits = request.quoting, -1
    if delimiter == " " and isinstance(text := request.wanted.get("text"), int) and not quoting:
        quoting = False
        if all(isinstance(at, str) or at <= text for at in request.wanted.values()):
            splits = text
    if quoting is None and delimiter != "\t":
        quoting = True
    # Padding is ignored here, and judged once the table's first row is known.
    cr_ends = bool(re.match(r"[^\r\n]*+\r++[^\n]", sample))
    dialect = Dialect(delimiter, quoting, delimiter != "\t", splits, cr_ends)
    if quoting is None:  # a header that `-o` wrote settles it
        top = [name.strip('"') for name in sample.partition("\n")[0].split("\t")]
        if request.names & {*map(plain_name, top)} and is_marked(sample, top, "\t"):
            dialect = dialect._replace(quoting=True)
    rows, lines = first_rows(sample, dialect, SAMPLE_ROWS)
    widths = Counter(len(row) for row in rows if filled(row))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    wanted, names, named_row = request.names, 0, 0
    for index, row in enumerate(rows[: MAX_TITLE_ROWS + 1]):
        count = len(wanted.intersection(map(plain_name, row[:5000])))
        # One name alone may be a word in the data, unless what is above it looks like a title.
        if count > names and (count > 1 or _is_title(rows[:index], filled(row))):
            names, named_row = count, index
    regular = widths[width] / max(widths.total(), 1)
    return _Reading(dialect, rows, lines, width, regular, names, named_row)


def _is_title(above: list[Row], width: int) -> bool:
    if not above or not filled(above[-1]):
        return True
    return all(
        sum(bool(cell.strip()) for cell in row) < width or row[0].startswith("#") for row in above
    )


def _readings(sample: str, request: Request) -> list[_Reading]:
    hint = _EXCEL_HINT.match(sample)
    delimiters = request.delimiter or (hint[1] if hint else "\t,;|")
    return [_read(sample, delimiter, request) for delimiter in delimiters]


def looks_like_table(sample: str, request: Request) -> bool:
    """Whether text of no known format has a header with a wanted name, and rows to match it."""
    for reading in _readings(sample, request):
        body = [row for row in reading.rows[reading.named_row :] if filled(row)]
        if reading.names > 1:
            return True
        if reading.names and len(body) > 1 and len(body[0]) == reading.width > 1:
            return reading.regular >= 0.8 or all(len(row) == reading.width for row in body)
    return False


def named_header(sample: str, request: Request) -> tuple[str, ...]:
    """The header's names, if one of them is wanted."""
    best = max(_readings(sample, request), key=_named_cells)
    return tuple(cell.strip() for cell in best.rows[best.named_row]) if best.names else ()


def _named_cells(reading: _Reading) -> tuple[int, bool]:
    return reading.names, reading.names > 0 and len(reading.rows[reading.named_row]) > 1


def _choose(readings: list[_Reading], request: Request, usual: str) -> _Reading:
    """The delimiter that shows the wanted names, or else the one that gives regular rows."""
    if _named_cells(named := max(readings, key=_named_cells))[1]:
        return named
    # Where the header is one name, no delimiter is to be learnt from the texts below it.
    regular = [r for r in readings if r.width > 1 and r.regular > 0.5 and not named.names]
    if not regular:
        return next((r for r in readings if r.dialect.delimiter == usual), readings[0])
    best, *tied = (r for r in regular if r.regular == max(r.regular for r in regular))
    if tied and best.dialect.delimiter != "\t" and int in map(type, request.wanted.values()):
        both = f"{best.dialect.delimiter!r} and {tied[0].dialect.delimiter!r}"
        problem = f"both {both} cut every row into columns."
        raise error_at(request.file, 1, problem, "Pass {delimiter} with the right one.")
    return best


def _table_start(rows: list[Row], width: int) -> int:
    """The first row that is no title, comment or blank, where no wanted name marks the header."""
    commented = False
    for index, row in enumerate(rows[:MAX_TITLE_ROWS]):
        apart = index + 1 < len(rows) and not filled(rows[index + 1])
        title = width > 1 and filled(row) == 1 and (len(row) == 1 or apart)
        if filled(row) and not title and not (commented and row[0].startswith("# ")):
            return index
        commented = commented or (title and row[0].startswith("#"))
    return 0


def _has_header(rows: list[Row], request: Request, line: int) -> bool:
    """Whether the first of these rows is a header, when columns go by position."""
    first = [cell.strip() for cell in rows[0]]
    asked = {k: at for k, at in request.wanted.items() if isinstance(at, int) and at < len(first)}
    label = next((at for key, at in asked.items() if key != "text"), None)
    below = [
        Counter(row[at].strip() for row in rows[1:] if at < len(row) and row[at].strip())
        for at in range(min(len(first), 5000))
    ]
    if label is not None and label < len(below) and first[label] in below[label]:
        return False
    names = [*map(plain_name, first[:5000])]
    if any(_USUAL_NAME.fullmatch(plain_name(first[at])) for at in asked.values()) or any(
        name == "id" and cell not in values
        for name, cell, values in zip(names, first, below, strict=False)
    ):
        return True
    name_like = all(len(first[at].split()) <= 2 for at in asked.values())
    gap = not all(first[at] for at in asked.values())  # as in a row of group names
    # Without labels, any column of numbers or of a few classes may show it, if no cell comes again.
    fresh = all(cell not in values for cell, values in zip(first, below, strict=False))
    for at, values in enumerate(below):
        if values and first[at] and (at == label or (name_like and fresh and len(first) > 1)):
            over_numbers = all(map(_is_number, values)) and not _is_number(first[at])
            over_classes = name_like and values.total() >= 5 * len(values)
            if over_numbers or (over_classes and (at == label or not _is_number(first[at]))) or gap:
                problem = f"this may be a header, since no row below it has {shown(first[at])}."
                raise error_at(request.file, line, problem, "Pass {header=True} or {header=False}.")
    return False


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?[\d.,]+([eE][-+]?\d+)?", cell))


def find_layout(sample: str, request: Request, usual: str) -> Layout | None:
    """The layout, or None for a file that is blank. ``usual`` is the format's own delimiter."""
    reading, file = _choose(_readings(sample, request), request, usual), request.file
    rows = reading.rows
    start = next((index for index, row in enumerate(rows) if filled(row)), None)
    if start is None:
        if len(rows) < SAMPLE_ROWS:
            return None
        raise error_at(file, 1, f"the first {SAMPLE_ROWS} rows are empty. Remove them.")
    start = reading.named_row if reading.names else max(start, _table_start(rows, reading.width))
    first, line = rows[start], reading.lines[start]
    by_name = [key for key, column in request.required.items() if isinstance(column, str)]
    header = request.header
    if header is None:
        header = bool(by_name or reading.names) or _has_header(rows[start:], request, line)
    if by_name and not header:
        advice = f"Pass {{{by_name[0]}}} as a position from 0."
        raise error_at(file, line, "with no header, columns have no names.", advice)
    if len(first) == 1 and any(isinstance(at, int) and at for at in request.wanted.values()):
        advice = "Pass {delimiter} with what separates the columns, which may be a space."
        raise error_at(file, line, f"this row is one column, {listed(first)}.", advice)
    asked = request if header else request._replace(wanted=request.required)
    if is_escaped := header and is_marked(sample, first, reading.dialect.delimiter):
        first = unescape_formulas(first)
    positions = find_columns(first, asked, line)

    # Unnamed columns at the end belong to the table only if its rows use them.
    used = Counter(filled(row) for row in rows[start:] if filled(row)).most_common(1)[0][0]
    width = max(filled(first), min(used, len(first)), max(positions.values()) + 1)
    cells = first_rows(sample, reading.dialect._replace(padded=False), start + 1)[0][-1][1:]
    padded = reading.dialect.padded and bool(cells) and all(c.startswith(" ") for c in cells if c)
    dialect = reading.dialect._replace(padded=padded)
    names, width = (first, width) if header else (None, len(first))
    return Layout(dialect, line, names, width, positions, is_escaped)
