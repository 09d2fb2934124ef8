"""Working out a delimited file's layout from its first rows: delimiter, title, header, columns."""

import re
from collections import Counter
from typing import NamedTuple

from fastnlpml.io._columns import Request, find_columns, matches, plain_name
from fastnlpml.io._errors import error_at, listed, shown
from fastnlpml.io._rows import Dialect, Row, first_rows, lines_taken

SAMPLE_ROWS = 200
MAX_TITLE_ROWS = 30
_EXCEL_HINT = re.compile(r'"?sep=([^"\r\n])"?[\r\n]', re.IGNORECASE)
# By these a header is known when columns are asked for by position.
_USUAL_NAME = re.compile(
    r"(text|sentence|review|message|content|comment|document|body|tweet|question"
    r"|label|class|category|target|sentiment|score|rating)s?\d?"
)


class Layout(NamedTuple):
    dialect: Dialect
    above: list[Row]  # the rows before the table
    header: Row | None
    width: int
    text: int
    label: int | None


class _Reading(NamedTuple):
    """The first rows as one delimiter would cut them."""

    dialect: Dialect
    rows: list[Row]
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


def _wanted_names(request: Request) -> list[str]:
    label = "label" if request.label is None else request.label
    wanted = [name for name in (request.text, label) if isinstance(name, str)]
    return [] if request.header is False else wanted


def _read(sample: str, delimiter: str, request: Request) -> _Reading:
    quoting, splits = request.quoting, -1
    if delimiter == " " and isinstance(request.text, int) and not quoting:
        quoting = False
        if not isinstance(request.label, int) or request.label < request.text:
            splits = request.text
    if quoting is None and delimiter != "\t":
        quoting = True
    # Padding is ignored here, and judged once the table's first row is known.
    dialect = Dialect(delimiter, quoting, delimiter != "\t", splits)
    rows = first_rows(sample, dialect, SAMPLE_ROWS)
    widths = Counter(len(row) for row in rows if filled(row))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    names, named_row = 0, 0
    for index, row in enumerate(rows[: MAX_TITLE_ROWS + 1]):
        count = sum(bool(matches(row[:5000], name)) for name in _wanted_names(request))
        # One name alone may be a word in the data, unless what is above it looks like a title.
        if count > names and (count > 1 or _is_title(rows[:index], filled(row))):
            names, named_row = count, index
    return _Reading(dialect, rows, width, widths[width] / max(widths.total(), 1), names, named_row)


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


def _choose(readings: list[_Reading], name: str, request: Request, usual: str) -> _Reading:
    """The delimiter that shows the wanted names, or else the one that gives regular rows."""
    named = max(readings, key=lambda r: (r.names, r.names and len(r.rows[r.named_row]) > 1))
    if named.names and len(named.rows[named.named_row]) > 1:
        return named
    # Where the header is one name, no delimiter is to be learnt from the texts below it.
    regular = [r for r in readings if r.width > 1 and r.regular > 0.5 and not named.names]
    if not regular:
        return next((r for r in readings if r.dialect.delimiter == usual), readings[0])
    best, *tied = (r for r in regular if r.regular == max(r.regular for r in regular))
    if tied and best.dialect.delimiter != "\t" and isinstance(request.text, int):
        problem = (
            f"both {best.dialect.delimiter!r} and {tied[0].dialect.delimiter!r} cut every row "
            "into columns. Pass delimiter=... with the right one."
        )
        raise error_at(name, 1, problem, "delimiter")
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


def _has_header(rows: list[Row], request: Request, name: str, line: int) -> bool:
    """Whether the first of these rows is a header, when columns go by position."""
    first, label = rows[0], request.label
    wanted = [at for at in (request.text, label) if isinstance(at, int) and at < len(first)]
    below: Counter[str] = Counter()
    if isinstance(label, int) and label < len(first):
        below.update(row[label].strip() for row in rows[1:] if label < filled(row))
        if first[label].strip() in below:
            return False
    if any(_USUAL_NAME.fullmatch(plain_name(first[at])) for at in wanted):
        return True
    if isinstance(label, int) and below and first[label].strip():
        words_over_numbers = all(map(_is_number, below)) and not _is_number(first[label])
        name_like = all(len(first[at].split()) <= 2 for at in wanted)
        gap = not all(first[at].strip() for at in wanted)  # as in a row of group names
        if words_over_numbers or gap or (name_like and below.total() >= 5 * len(below)):
            problem = (
                f"this may be a header, since no row below it has {shown(first[label])} as its "
                "label. Pass header=True or header=False."
            )
            raise error_at(name, line, problem, "header")
    return False


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?[\d.,]+([eE][-+]?\d+)?", cell.strip()))


def find_layout(sample: str, name: str, request: Request, usual: str) -> Layout | None:
    """The layout, or None for a file that is blank. ``usual`` is the format's own delimiter."""
    reading = _choose(_readings(sample, request), name, request, usual)
    rows = reading.rows
    start = next((index for index, row in enumerate(rows) if filled(row)), None)
    if start is None:
        if len(rows) < SAMPLE_ROWS:
            return None
        raise error_at(name, 1, f"the first {SAMPLE_ROWS} rows are empty. Remove them.")
    start = reading.named_row if reading.names else max(start, _table_start(rows, reading.width))
    first, line = rows[start], 1 + lines_taken(rows[:start])
    by_name = isinstance(request.text, str) or (
        request.needs_label and isinstance(request.label, str)
    )
    header = request.header
    if header is None:
        header = by_name or bool(reading.names) or _has_header(rows[start:], request, name, line)
    if by_name and not header:
        option = "text" if isinstance(request.text, str) else "label"
        problem = f"with no header, columns have no names. Pass {option}=... as a position from 0."
        raise error_at(name, line, problem, option)
    positions = [at for at in (request.text, request.label) if isinstance(at, int)]
    if len(first) == 1 and any(positions):
        problem = (
            f"this row is one column, {listed(first)}. Pass delimiter=... with what separates "
            "the columns, which may be a space."
        )
        raise error_at(name, line, problem, "delimiter")
    if not header and not request.needs_label:
        request = request._replace(label=None)
    text, label = find_columns(first, request, name, line)

    # Unnamed columns at the end belong to the table only if its rows use them.
    used = Counter(filled(row) for row in rows[start:] if filled(row)).most_common(1)[0][0]
    width = max(filled(first), min(used, len(first)), text + 1, (label or 0) + 1)
    width = width if header else len(first)
    unpadded = reading.dialect._replace(padded=False)
    cells = first_rows(sample, unpadded, start + 1)[-1][1:]
    padded = reading.dialect.padded and bool(cells) and all(c.startswith(" ") for c in cells if c)
    dialect = reading.dialect._replace(padded=padded)
    return Layout(dialect, rows[:start], first if header else None, width, text, label)
