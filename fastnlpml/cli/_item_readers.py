"""One file as the items of each kind of metric."""

import json
import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from fastnlpml.cli._columns import read_columns
from fastnlpml.cli._console import printable
from fastnlpml.cli._labels import all_spelled
from fastnlpml.cli._links import read_links
from fastnlpml.cli._source import Source
from fastnlpml.cli._words import read_words
from fastnlpml.io import ReadError, read_trees
from fastnlpml.io._columns import clean_label


def _cells(source: Source) -> list[Any]:
    """A table's column, or else the lines, none of which may be empty."""
    if source.is_table():
        try:
            return source.column()
        except ReadError:
            # Predictions are often sent to a file named .csv or .jsonl, one a line as they are.
            if source.label is not None or source.format or not _is_one_column(source):
                raise
            source.format = "lines"
    lines = [clean_label(line) for line in source.lines()]
    while lines and not lines[-1]:
        lines.pop()
    if "" in lines:
        raise ValueError(
            f"{source.name}, line {lines.index('') + 1:,} is empty. Give each line one answer, or "
            "score a file of tokens with --metric span_f1 or token_accuracy."
        )
    return lines


def _is_one_column(source: Source) -> bool:
    if source.suffix in (".parquet", ".pq") or not (top := source.top()):
        return False
    return all(line[0] == "[" or not re.search(r"[,;\t{]", line) for line in top)


def _labels(source: Source) -> list[Any]:
    cells = _cells(source)
    if all(isinstance(cell, str) and cell.startswith("[") for cell in cells):
        with suppress(ValueError, RecursionError):  # then they are labels in brackets
            cells = [*map(json.loads, cells)]
    if any(isinstance(cell, str) and "\t" in cell for cell in cells) and not source.is_table():
        raise ValueError(
            f"{source.name} has tabs in its lines. Give it one label a line, or name its column "
            "with --label for gold, or --predicted for a system."
        )
    try:
        return all_spelled(cells)
    except TypeError:
        raise ValueError(f"{source.name} has a label that is no string, number or list.") from None


def _parsed(source: Source, parse: Callable[[Any], Any], wanted: str) -> list[Any]:
    items = []
    for number, cell in enumerate(_cells(source), 1):
        try:
            items.append(parse(cell))
        except (ValueError, TypeError, KeyError, ArithmeticError, RecursionError):
            raise ValueError(
                f"{source.name}, {'row' if source.is_table() else 'line'} {number:,}: "
                f"{str(cell)[:60]!r} is not {wanted}."
            ) from None
    return items


def _number(cell: Any) -> float:
    if not math.isfinite(number := float(cell)):
        raise ValueError(cell)
    return number


def _numbers(source: Source) -> list[Any]:
    return _parsed(source, _number, "a number such as 0.5. For a table, name the column")


def _token_counts(source: Source) -> list[Any]:
    """The counts as given, or else each line's words and its end. An empty line has None."""
    if source.is_table() or all(re.fullmatch(r"\s*[-+.\deE]+\s*", line) for line in source.top()):
        return _numbers(source)
    return [len(words) + 1 if (words := line.split()) else None for line in source.lines()]


def _log_probabilities(source: Source) -> list[Any]:
    if source.label is None and "".join(source.top()[:1]).startswith('{"log_probability"'):
        source.label, source.format = "log_probability", "jsonl"
    return _numbers(source)


def _probabilities(source: Source) -> list[Any]:
    def parse(cell: Any) -> Any:
        if isinstance(cell, str) and cell.startswith("{"):
            named = json.loads(cell)["probabilities"]
            return {name: _number(value) for name, value in dict(named).items()}
        numbers = [*map(_number, cell.split() if isinstance(cell, str) else [cell])]
        return numbers[0] if len(numbers) == 1 else numbers

    if source.label is None and source.suffix not in (".csv", ".tsv", ".parquet"):
        source.format = "lines"
    return _parsed(source, parse, "one number, a number for each class, or from predict --json")


def _json_items(kind: type, wanted: str) -> Callable[[Source], list[Any]]:
    def parse(cell: str) -> Any:
        if not isinstance(item := json.loads(cell), kind):
            raise TypeError(cell)
        return item if isinstance(item, dict) else all_spelled(item)  # type: ignore[arg-type]

    return lambda source: _parsed(replace(source, format="lines"), parse, wanted)


def _translations(source: Source) -> list[Any]:
    return source.column() if source.label is not None else list(source.lines())


def _tagged(source: Source) -> list[Any]:
    """Each sentence's words and tags. A file of tags alone has no words."""
    layout, sentences = read_columns(source)
    label = layout.label(source.label) if layout.width > 1 else 0
    word = layout.usual_inputs(label, 1)[0] if layout.width > 1 else None
    return [
        (
            [] if word is None else [token[word] for token in sentence],
            all_spelled(token[label] for token in sentence),
        )
        for sentence in sentences
    ]


def _words(source: Source) -> list[Any]:
    return [[*map(printable, words)] for words in read_words(source)]


def _trees(source: Source) -> list[Any]:
    return read_trees(source.place(), encoding=source.encoding)


# For each kind, how gold is read and how a system is.
READERS: dict[str, tuple[Callable[[Source], list[Any]], Callable[[Source], list[Any]]]] = {
    "labels": (_labels, _labels),
    "probabilities": (_labels, _probabilities),
    "numbers": (_numbers, _numbers),
    "sentences": (_token_counts, _log_probabilities),
    "tags": (_tagged, _tagged),
    "words": (_words, _words),
    "translations": (_translations, _translations),
    "trees": (_trees, _trees),
    "links": (read_links, read_links),
    "rankings": (
        _json_items(dict, 'grades such as {"doc1": 2}'),
        _json_items(list, 'a ranking such as ["doc2", "doc1"]'),
    ),
}
