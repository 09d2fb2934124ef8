"""Telling a file's format, and handing it to that format's reader."""

import re
from collections.abc import Iterator
from itertools import chain

from fastnlpml.io._columns import Request, refuse_columns
from fastnlpml.io._delimited import read_delimited
from fastnlpml.io._errors import error_at
from fastnlpml.io._fasttext import LABEL, read_fasttext
from fastnlpml.io._folders import list_folder, read_folders
from fastnlpml.io._json import ARRAY_START, read_json
from fastnlpml.io._layout import SAMPLE_ROWS, looks_like_table
from fastnlpml.io._lines import Chunk, read_bytes, read_chunks, split_lines
from fastnlpml.io._parquet import PARQUET_START, read_parquet
from fastnlpml.io._sources import Source, opened
from fastnlpml.io._table import Table

FORMATS = ("csv", "tsv", "jsonl", "parquet", "lines", "fasttext", "folders")
_BY_SUFFIX = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".parquet": "parquet",
    ".pq": "parquet",
}
_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
_OBJECT_START = re.compile(r'\s*\{\s*"(?:[^"\\\n]|\\.)*+"\s*:')


def read_blocks(sources: list[Source], request: Request) -> Iterator[Table]:
    """Every source's texts, in blocks of no set size. Either all have labels, or none has."""
    first_with: dict[bool, str] = {}
    for source in sources:
        for name, block in _source_blocks(source, request):
            if block.texts:
                first_with.setdefault(block.labels is not None, name)
            if len(first_with) == 2:
                problem = (
                    f"no labels, though {first_with[True]} has them. "
                    "Pass label=None for the texts alone."
                )
                raise error_at(first_with[False], None, problem, "label")
            yield block


def _source_blocks(source: Source, request: Request) -> Iterator[tuple[str, Table]]:
    files = [source]
    if source.is_folder():
        paths, hidden = list_folder(source)
        files = [source.inside(path) for path in paths]
        # Spark and Dask save one table as a folder of parts.
        parts = all(file.suffix in _BY_SUFFIX for file in files)
        if request.format == "folders" or (request.format is None and not parts):
            yield from ((source.name, b) for b in read_folders(source, paths, hidden, request))
            return
    elif request.format == "folders":
        problem = "this is not a folder. Pass format=... with the kind of file that it is."
        raise error_at(source.name, None, problem, "format")
    for file in files:
        yield from ((file.name, block) for block in _file_blocks(file, request))


def _file_blocks(source: Source, request: Request) -> Iterator[Table]:
    name, format = source.name, request.format or _BY_SUFFIX.get(source.suffix)
    if format is None and source.suffix in _SPREADSHEETS:
        raise error_at(name, None, "this is a workbook. Save the sheet as CSV in UTF-8.")
    with opened(source) as file:
        head = read_bytes(file, len(PARQUET_START))
        if format == "parquet" or (format is None and head == PARQUET_START):
            yield from read_parquet(file, head, name, request)
            return
        chunks = read_chunks(file, name, request.encoding, head)
        if (first := next(chunks, None)) is None:
            return
        # A long second line leaves the first alone in its chunk, which is too little to judge by.
        if first.text.count("\n") < SAMPLE_ROWS and (second := next(chunks, None)):
            first = Chunk(1, first.text + second.text)
        format = format or _by_content(first.text, name, request)
        if format in ("csv", "tsv"):
            yield from read_delimited(
                first, chunks, name, request, "," if format == "csv" else "\t"
            )
        elif format == "jsonl":
            yield from read_json(first, chunks, name, request)
        elif format == "fasttext":
            refuse_columns(request, name, "fastText's format")
            yield from read_fasttext(chain([first], chunks), request.label is not None)
        else:
            refuse_columns(request, name, "a text per line")
            yield from (Table(split_lines(chunk.text)) for chunk in chain([first], chunks))


def _by_content(sample: str, name: str, request: Request) -> str:
    lines = [line for line in split_lines(sample)[:SAMPLE_ROWS] if line.strip()]
    if _OBJECT_START.match(sample) or ARRAY_START.match(sample):
        return "jsonl"
    if _most(lines, [line for line in lines if _OBJECT_START.match(line)]):
        return "jsonl"
    if looks_like_table(sample, request):
        return "tsv"
    if _most(lines, [line for line in lines if LABEL.search(line)]):
        return "fasttext"
    about_columns = request.text != "text" or request.needs_label
    if about_columns or request.delimiter or request.header or request.quoting:
        return "tsv"
    tabs = {line.strip().count("\t") for line in lines}
    if len(lines) > 1 and len(tabs) == 1 and 0 not in tabs:
        problem = (
            "every line has columns between tabs, but none is named 'text'. Pass text=... with "
            "a name or a position from 0, or format='lines' if each whole line is a text."
        )
        raise error_at(name, 1, problem, "text")
    return "lines"


def _most(lines: list[str], some: list[str]) -> bool:
    return bool(some) and 2 * len(some) >= len(lines)
