"""The one way into a file: it is opened once, its top decides its format, and then it streams."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, islice, repeat
from typing import IO, Any

from fastnlpml._checks import check_choice, check_flag, check_integer
from fastnlpml._files import (
    TABLES,
    Block,
    Chunk,
    Places,
    ReadError,
    Source,
    check_encoding,
    error_at,
    find_sources,
    opened,
    read_blocks,
    read_bytes,
    seekable,
    split_lines,
)
from fastnlpml.io._batch import ABSENT, EMPTY_ROW, NO_LABEL, Batch, Request, matches
from fastnlpml.io._conll import Sentence, read_sentences
from fastnlpml.io._csv import read_csv
from fastnlpml.io._folders import Folder, is_part, partitions, partitions_between
from fastnlpml.io._json import OBJECT_START, JsonFile, looks_like_json
from fastnlpml.io._layout import SAMPLE_ROWS, find_layout, looks_like_table, named_header
from fastnlpml.io._parquet import PARQUET_START, ParquetFile
from fastnlpml.io._table import Table, texts_and_labels
from fastnlpml.io._treebank import Sentence as TreebankSentence
from fastnlpml.io._treebank import parse_treebank

BLOCK_BYTES = 1 << 21
_FORMATS = ("csv", "tsv", "jsonl", "parquet", "lines", "fasttext", "folders")
_WITHOUT_COLUMNS = {
    "lines": "a text per line",
    "fasttext": "fastText's format",
    "folders": "a folder with a file for each text",
}
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
_FASTTEXT_LABEL = re.compile(r"__label__(?<![^\s\ufeff]__label__)(\S+)[ \t]*")


def open_files(
    path: Places,
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    delimiter: str | None = None,
    header: bool | None = None,
    quoting: bool | None = None,
) -> Iterator["DataFile"]:
    r"""Open files in turn, to look at each one's top before choosing how to read it.

    The options are checked and the files found at once. Each is closed when the next is opened.

    Parameters
    ----------
    path, format, encoding, delimiter, header, quoting
        As for `read_texts`.

    Yields
    ------
    DataFile
        One for each file, each part of a table in a folder, or each folder of texts.

    Examples
    --------
    >>> from io import BytesIO
    >>> for file in open_files(BytesIO(b"id;text\n01;A joy\n")):
    ...     print([batch.to_arrow().to_pylist() for batch in file.batches(text="text")])
    ...     print(file.layout)
    [[{'id': '01', 'text': 'A joy'}]]
    CSV with ';' between cells and a header in line 1
    """
    if isinstance(delimiter, str) and delimiter in ("\\t", "tab"):  # as typed in a shell
        delimiter = "\t"
    if delimiter is not None and (
        not isinstance(delimiter, str) or len(delimiter) != 1 or delimiter in '"\r\n'
    ):
        advice = "Pass {delimiter} as one character, not a quote or line end."
        raise error_at(None, None, f"{delimiter!r:.40} cannot separate cells.", advice)
    options = (
        check_choice(format, "format", (*_FORMATS, None)),
        check_encoding(encoding),
        delimiter,
        None if header is None else check_flag(header, "header"),
        None if quoting is None else check_flag(quoting, "quoting"),
    )
    return _opened_in_turn(find_sources(path), options)


def _opened_in_turn(sources: list[Source], options: tuple[Any, ...]) -> Iterator["DataFile"]:
    for source, above in zip(sources, partitions_between(sources), strict=True):
        folder = Folder(source) if source.is_folder() else None
        if options[0] == "folders" and not folder:
            advice = "Pass {format} with the kind of file that it is."
            raise error_at(source.name, None, "this is not a folder.", advice)
        parts: Any = [(source, above if is_part(source.name) else {}, folder)]
        if folder and (paths := folder.parts(options[0])) is not None:
            keys = (above | below for below in partitions(paths))
            parts = zip(map(source.inside, paths), keys, repeat(None))
        for part, partition, texts in parts:
            with ExitStack() as stack:
                yield DataFile(part, partition, texts, stack, options)


def check_column(column: Any, name: str) -> str | int:
    return column if isinstance(column, str) else check_integer(column, f"{name}, unless a name,")


class DataFile:
    """An open file, from `open_files`. Look at `top` and `names` freely; then read it one way.

    Attributes
    ----------
    name, suffix : str
        The suffix is in lower case, and is the one before that of any compression.
    format : str or None
        As given, or as the name or a magic number says. If None, the content will decide.
    delimiter, header, quoting
        As given. These and ``format`` may be set before reading.
    layout : str
        Once reading has begun, how the file is read.
    partition : dict
        The columns that its folders' names give, as in ``year=2024``.
    block_bytes : int
        About how much of a text file makes a batch. Set it before the first look.
    on_bad_row : callable or None
        If set, it gets the `ReadError` of each malformed row, which is then left out. Several
        threads may call it at once.
    """

    def __init__(
        self, source: Source, partition: dict, folder: Folder | None, stack: ExitStack, options: Any
    ) -> None:
        self.name, self.suffix, self.layout = source.name, source.suffix, ""
        self._given, self._encoding, self.delimiter, self.header, self.quoting = options
        self.source, self.partition = source, partition
        self.block_bytes = BLOCK_BYTES // (4 if source.is_pipe else 1)  # a pipe is slow to fill
        self.on_bad_row: Callable[[ReadError], None] | None = None
        self._folder, self._stack = folder, stack
        self._typed: JsonFile | ParquetFile | None = None
        if not folder and self._given is None and self.suffix in _WORKBOOKS:
            raise error_at(self.name, None, "this is a workbook. Save the sheet as CSV in UTF-8.")

    @cached_property
    def format(self) -> str | None:
        if self._folder or self._given:
            return "folders" if self._folder else self._given
        return "parquet" if self._head == PARQUET_START else TABLES.get(self.suffix)

    @cached_property
    def _file(self) -> IO[bytes]:
        return self._stack.enter_context(opened(self.source))

    @cached_property
    def _head(self) -> bytes:
        return read_bytes(self._file, len(PARQUET_START))

    @cached_property
    def _blocks(self) -> Iterator[Block]:
        blocks = read_blocks(self._file, self.name, self._encoding, self._head, self.block_bytes)
        return (b._replace(errors="surrogateescape") for b in blocks) if self.on_bad_row else blocks

    @cached_property
    def _first(self) -> Block:
        first = next(self._blocks, Block(self.name, 1, b"", 0))
        # A long second line leaves the first alone in its block, which is too little to judge by.
        return first.followed_by(*islice(self._blocks, int(first.n_feeds < SAMPLE_ROWS)))

    @cached_property
    def top(self) -> list[str]:
        """The first lines, blank ones too. Parquet and a folder have none."""
        if self.format in ("parquet", "folders"):
            return []
        return split_lines(self._first.chunk().text)[:SAMPLE_ROWS]

    def names(self, *hints: str) -> tuple[str, ...]:
        """The columns' names, or none. A CSV file's header is known by one of the ``hints``."""
        names = self._own_names(self._request({}, hints=hints))
        return (*names, *(key for key in self.partition if key not in names))

    def lines(self) -> Iterator[str]:
        """Each line, without its line end. Of a folder, the lines of its texts."""
        if self._folder:
            texts = (text for table in self.tables(label=None) for text in table.texts)
            return (line for text in texts for line in split_lines(text) or [""])
        self.layout = _WITHOUT_COLUMNS["lines"]
        return chain.from_iterable(split_lines(chunk.text) for chunk in self._chunks())

    def sentences(self, *, conllu: bool = False) -> Iterator[Sentence]:
        """The sentences, as from `read_conll`; or, with ``conllu``, from `read_conllu`."""
        return read_sentences(self._chunks(), self.name, self.suffix, conllu)

    def treebank(self) -> Iterator[TreebankSentence]:
        """The sentences, as from `read_treebank`."""
        return parse_treebank(self.lines(), self.name)

    def tables(
        self, *, text: str | int = "text", label: str | int | None = "label"
    ) -> Iterator[Table]:
        """Texts and labels as from `read_texts`, in tables of about 2 MB."""
        wanted = {"text": text} | ({} if label is None else {"label": label})
        optional, hints = ("label",) * (label == "label"), ("label",) * (label is None)
        for batch in self._read(request := self._request(wanted, optional=optional, hints=hints)):
            table = texts_and_labels(batch, request)
            table.layout = self.layout
            yield table

    def columns(self, **wanted: str | int) -> dict[str, list[Any]]:
        """Whole columns by name or position, as in ``columns(id=0, label="gold")``.

        No row of the table is left out: a missing value is None, or in CSV an empty string.
        """
        found: dict[str, list[Any]] = {key: [] for key in wanted}
        for batch in self._read(self._request(wanted, hints=())):
            if batch.skipped.get(NO_LABEL):
                raise error_at(self.name, None, "some lines have no __label__. Give each one.")
            for key in wanted.keys() & batch.positions.keys():
                found[key] += (None if value is ABSENT else value for value in batch.values(key))
        return found

    def batches(self, **wanted: str | int) -> Iterator[Batch]:
        """All columns, about 2 MB at a time. Name one or more, by which to find the header.

        A batch's ``to_arrow()`` is a ``pyarrow.RecordBatch``, its ``skipped`` counts the rows left
        out, and for JSON Lines its ``originals()`` are the rows' own lines.
        """
        return self._read(self._request(wanted or {"text": "text"}, whole=True))

    def records(
        self, *, text: str | int = "text", whole: bool = True, watched: Iterable[str] = ()
    ) -> Iterator[Batch]:
        """As `batches`, for copying the rows: a partition's columns are left out.

        Unless ``whole``, only the texts of JSON are parsed, and ``originals()`` has the rest. Keys
        that the first records lack may then be missing from ``names``, unless they are ``watched``.
        """
        request = self._request({"text": text}, watched=tuple(watched))
        self.format = self.format or self._by_content(request, must=True)
        return self._own_batches(request._replace(whole=whole or self.format != "jsonl"))

    def _request(self, wanted: dict[str, Any], **options: Any) -> Request:
        wanted = {key: check_column(column, key) for key, column in wanted.items()}
        options["on_bad_row"] = self.on_bad_row
        return Request(self.name, wanted, self.delimiter, self.header, self.quoting, **options)

    def _chunks(self) -> Iterator[Chunk]:
        if self._folder:
            raise error_at(self.name, None, "this is a folder. Pass a file, or a glob of files.")
        chunks = map(Block.chunk, chain([self._first], self._blocks))
        if self.on_bad_row:
            chunks = map(partial(_decodable, request=self._request({})), chunks)
        return (chunk for chunk in chunks if chunk.text)

    def _with_types(self, format: str, request: Request) -> JsonFile | ParquetFile:
        if self._typed is None and format == "parquet":
            file = seekable(self._file, self._stack, self._head)
            self._typed = ParquetFile(file, self.name, self._encoding)
        elif self._typed is None:
            self._typed = JsonFile(chain([self._first], self._blocks), request)
        return self._typed

    def _own_names(self, request: Request) -> tuple[str, ...]:
        if (format := self.format or self._by_content(request)) in ("csv", "tsv"):
            return named_header(self._first.text(), request)
        return self._with_types(format, request).names if format in ("jsonl", "parquet") else ()

    def _read(self, request: Request) -> Iterator[Batch]:
        """A partition's keys are columns too. The file's own go first, also if a name is both."""
        if not self.partition:
            yield from self._own_batches(request)
            return
        keys, own = [*self.partition], self._own_names(request)
        named = {k: c for k, c in request.wanted.items() if isinstance(c, str)}
        outside = {
            key: keys[found[0]]
            for key, name in named.items()
            if (found := matches(keys, name)) and not matches(own, name)
        }
        inside = {key: column for key, column in request.wanted.items() if key not in outside}
        watched = (*request.watched, *outside.values())
        request = request._replace(wanted=inside or {"text": 0}, watched=watched)
        for batch in self._own_batches(request):
            for name in (name for name in outside.values() if name in batch.names):
                problem = f"{name!r} is in the folder's name, and in late records only."
                raise error_at(self.name, None, problem, "Give it to every record, or to none.")
            size = len(next(iter(batch.columns.values())))
            own = batch.names or tuple(map(str, range(max(batch.columns) + 1)))
            names = (*own, *(key for key in keys if key not in own))
            added = {names.index(key): [self.partition[key]] * size for key in keys}
            positions = batch.positions | {key: names.index(name) for key, name in outside.items()}
            columns = batch.columns | {at: added[at] for at in added if at not in batch.columns}
            # A new batch, since the JSON reader takes its types from the first.
            yield replace(batch, names=names, positions=positions, columns=columns)

    def _own_batches(self, request: Request) -> Iterator[Batch]:
        if self.format not in ("parquet", "folders") and not self._first.data:
            return iter(())
        format = self.format or self._by_content(request, must=True)
        if format in ("csv", "tsv"):
            layout = find_layout(self._first.text(), request, "," if format == "csv" else "\t")
            if layout is None:
                return iter([Batch((), {"text": 0}, {0: []}, {EMPTY_ROW: len(self.top)})])
            self.layout = str(layout)
            return read_csv(chain([self._first], self._blocks), layout, request)
        if format in ("jsonl", "parquet"):
            typed = self._with_types(format, request)
            is_json = isinstance(typed, JsonFile) and typed.is_document
            self.layout = "JSON" if is_json else "JSON Lines" if format == "jsonl" else "Parquet"
            return typed.batches(request)
        self.layout, labelled = _WITHOUT_COLUMNS[format], "label" in request.wanted
        known = [("text", "text"), ("text", 0), *[("label", "label")] * (format != "lines")]
        for key, column in request.required.items():
            if (key, column) not in known:
                problem = f"no column {column!r}, since this is read as {self.layout}."
                raise error_at(self.name, None, problem, "If it is not, pass {format}.")
        if self._folder:
            return self._folder.documents(self._encoding, labelled or request.whole, self._given)
        if format == "fasttext":
            return (_fasttext(chunk, labelled, request.whole) for chunk in self._chunks())
        return (Batch((), {"text": 0}, {0: split_lines(chunk.text)}) for chunk in self._chunks())

    def _by_content(self, request: Request, must: bool = False) -> str:
        """With ``must``, columns between tabs that nobody asked for are refused."""
        sample, lines = self._first.text(), [line for line in self.top if line.strip()]

        def most(test: Any) -> bool:
            return 2 * sum(1 for line in lines if test(line)) >= len(lines) > 0

        if looks_like_json(sample) or most(OBJECT_START.match):
            return "jsonl"
        if self.suffix == ".part":  # from Dask's to_csv
            return "csv"
        if looks_like_table(sample, request):
            return "tsv"
        if most(_FASTTEXT_LABEL.search):
            return "fasttext"
        about_columns = request.required not in ({}, {"text": "text"})
        if about_columns or request.delimiter or request.header or request.quoting:
            return "tsv"
        tabs = {line.strip().count("\t") for line in lines}
        if must and len(lines) > 1 and len(tabs) == 1 and 0 not in tabs:
            problem = "every line has columns between tabs, but none is named 'text'."
            advice = (
                "Pass {text} with a name or a position from 0, or {format='lines'} if each whole "
                "line is a text."
            )
            raise error_at(self.name, 1, problem, advice)
        return "lines"


def _decodable(chunk: Chunk, request: Request) -> Chunk:
    lines = enumerate(split_lines(chunk.text), chunk.line)
    kept = (f"{line}\n" for number, line in lines if not request.is_undecodable(line, number))
    return chunk._replace(text="".join(kept))


def _fasttext(chunk: Chunk, labelled: bool, whole: bool) -> Batch:
    """A text a line, in which each word that begins with ``__label__`` is a label."""
    texts, labels, skipped = [], list[Any](), Counter[str]()
    for line in split_lines(chunk.text):
        parts = _FASTTEXT_LABEL.split(line)  # text, label, text, label, ..., text
        if labelled and len(parts) == 1:
            skipped[NO_LABEL if line.strip() else EMPTY_ROW] += 1
            continue
        texts.append("".join(parts[::2]).strip(" \t\ufeff"))
        labels.append(parts[1] if len(parts) == 3 else [*dict.fromkeys(parts[1::2])])
    if not (labelled or whole):
        return Batch((), {"text": 0}, {0: texts}, skipped)
    return Batch((), {"text": 0, "label": 1}, {0: texts, 1: labels}, skipped)
