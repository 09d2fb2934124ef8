"""JSON Lines, and a file that is one JSON array of objects."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from operator import itemgetter
from typing import Any

from fastnlpml.io._columns import Request, find_columns, matches
from fastnlpml.io._errors import MAX_RECORD, ReadError, error_at, shown, too_long
from fastnlpml.io._lines import Chunk, split_lines, with_line_feeds
from fastnlpml.io._table import EMPTY_ROW, Table
from fastnlpml.io._values import ABSENT, typed_table

ARRAY_START = re.compile(r'\s*\[\s*\{\s*"')
_decode = json.JSONDecoder(strict=False).decode  # a raw tab in a string can mean only itself

# Records, the file and line of each, and the number of blank lines between them.
_Block = tuple[list[Any], Callable[[int], str], int]


def read_json(
    first: Chunk, chunks: Iterator[Chunk], name: str, request: Request
) -> Iterator[Table]:
    parse = _array if ARRAY_START.match(first.text) else _lines
    columns: tuple[str, ...] = ()
    for records, place_of, blank in parse(chain([first], chunks), name):
        if blank:
            yield Table([], skipped={EMPTY_ROW: blank})
        if not records:
            continue
        if set(map(type, records)) != {dict}:
            records = [_as_object(record, place_of, at) for at, record in enumerate(records)]
        if not columns:
            columns = tuple(dict.fromkeys(chain.from_iterable(records)))
            text, label = find_columns(columns, request, place_of(0), None)
        elif label is None and request.label is not None:
            _refuse_late_labels(records, place_of)
        labels = None if label is None else _column(records, columns[label], None)
        block = typed_table(_column(records, columns[text], ABSENT), labels, place_of)
        block.columns = columns
        yield block


def _refuse_late_labels(records: list[dict[str, Any]], place_of: Callable[[int], str]) -> None:
    if matches(list(set(chain.from_iterable(records))), "label"):
        at = next(at for at, record in enumerate(records) if matches(list(record), "label"))
        problem = "labels begin only here. Pass label=None, or remove the records that have none."
        raise ReadError(f"{place_of(at)}: {problem}", "label")


def _as_object(record: Any, place_of: Callable[[int], str], index: int) -> dict[str, Any]:
    if isinstance(record, dict):
        return record
    if isinstance(record, str):
        return {"text": record}
    if isinstance(record, list):
        return {str(position): value for position, value in enumerate(record)}
    found = "null" if record is None else shown(record)
    raise ReadError(f"{place_of(index)}: expected a JSON object, but found {found}.")


def _column(records: list[dict[str, Any]], key: str, default: Any) -> list[Any]:
    with suppress(KeyError):
        return list(map(itemgetter(key), records))

    def respelled(record: dict[str, Any]) -> Any:
        found = matches(list(record), key)
        return list(record.values())[found[0]] if found else default

    return [record[key] if key in record else respelled(record) for record in records]


def _lines(chunks: Iterator[Chunk], name: str) -> Iterator[_Block]:
    for chunk in chunks:
        yield _parse_lines(chunk, name)


def _parse_lines(chunk: Chunk, name: str) -> _Block:
    lines = split_lines(chunk.text)
    # One call for the whole chunk is several times faster than one for each short line.
    with suppress(ValueError, RecursionError):
        records = json.loads(f"[{','.join(lines)}]")
        if len(records) == len(lines):
            return records, lambda index: f"{name}, line {chunk.line + index}", 0
    records, numbers = [], []
    for number, line in enumerate(lines, chunk.line):
        if line := line.lstrip("\ufeff").strip():
            records.append(_parse(line, name, number))
            numbers.append(number)
    return records, lambda index: f"{name}, line {numbers[index]}", len(lines) - len(records)


def _array(chunks: Iterator[Chunk], name: str) -> Iterator[_Block]:
    parts, size = [], 0
    for chunk in chunks:
        parts.append(with_line_feeds(chunk.text))
        if (size := size + len(chunk.text)) > MAX_RECORD:
            raise too_long(name, 1, "A JSON array is one record: save it as JSON Lines.")
    yield _parse("".join(parts), name, 1), lambda index: f"{name}, item {index + 1}", 0


def _parse(text: str, name: str, line: int) -> Any:
    try:
        return _decode(text)
    except json.JSONDecodeError as error:
        problem = (
            f"not valid JSON at character {error.colno} ({error.msg.removesuffix(' at')}). JSON "
            "Lines has one whole object on each line. For another kind of file, pass format=..."
        )
        raise error_at(name, line + error.lineno - 1, problem, "format") from None
    except RecursionError:
        raise error_at(name, line, "the JSON is nested too deeply to read.") from None
    except ValueError:
        raise error_at(name, line, "a number has too many digits. Put it in quotes.") from None
