"""The files named on the command line, with the flags that say how to read them."""

import re
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from io import BytesIO, TextIOWrapper
from itertools import islice
from typing import IO, Any

from fastnlpml._checks import check_choice
from fastnlpml._files import (
    ReadError,
    Source,
    error_at,
    find_sources,
    listed,
    opened,
    plain_name,
    seekable,
)
from fastnlpml.cli._console import counted, explain, note
from fastnlpml.cli._saved import Saved
from fastnlpml.cli._token_columns import TOKEN_FORMATS, has_records, holds_tokens, read_tokens
from fastnlpml.io import DataFile, Table, open_files, read_texts

_FORMATS = ("csv", "tsv", "jsonl", "parquet", "lines", "fasttext", "folders", *TOKEN_FORMATS)
_SPAN = re.compile(r'"start(_offset)?": *\d|\[\s*\d+,\s*\d+,\s*"')
_TAGGED_WORD = re.compile(r".+/[A-Za-z][A-Za-z0-9]*")


class Data:
    """The flags are checked, and the files found, at once. ``reading`` is for `open_files`."""

    skip_bad_rows = False
    line_by_line = False  # someone waits for each line's answer
    preferred: tuple[str, ...] = ()  # columns that go before "text"
    layout = ""  # of the first file, once it has been read

    def __init__(self, paths: list[str], text: Any, label: Any = None, **reading: Any) -> None:
        self.text, self.label, self.format = text, label, reading.get("format")
        self.encoding, self.header = reading["encoding"], reading.get("header")
        check_choice(self.format or _FORMATS[0], "--format", _FORMATS)
        self.reading: Any = reading | ({"format": None} if self.format in TOKEN_FORMATS else {})
        if "-" in paths and sys.stdin is None:
            raise ValueError("Standard input is closed. Name a file in place of -.")
        piped = "-" in paths and Source("standard input", stream=sys.stdin.buffer)
        self.sources = find_sources([piped if piped and path == "-" else path for path in paths])
        is_named = len(self.sources) == 1 or paths[0] == "-"
        self.name = self.sources[0].name if is_named else paths[0]
        self.name += f" and {counted(len(paths) - 1, 'more file')}" * (len(paths) > 1)
        self.n_bad_rows, self._lock = 0, threading.Lock()
        self._first_bad_row: ReadError | None = None
        self._copies: list[IO[bytes]] = []
        open_files(self.sources, **self.reading)

    def files(self) -> Iterator[DataFile]:
        """One pass over the data."""
        self.n_bad_rows = 0
        for copy in self._copies:
            copy.seek(0)
        for file in open_files(self.sources, **self.reading):
            file.on_bad_row = self.bad_row if self.skip_bad_rows else None
            yield file

    def copy_pipes(self, stack: ExitStack) -> None:
        """Before the first of several passes: keep what can be read only once."""
        for at, source in enumerate(self.sources):
            if source.is_pipe:
                self._copies.append(copy := seekable(stack.enter_context(opened(source)), stack))
                self.sources[at] = Source(source.name, stream=copy)

    def bad_row(self, error: ReadError) -> None:
        """Raise, or count the row. Any thread may call this."""
        if not self.skip_bad_rows:
            raise error
        with self._lock:
            self.n_bad_rows += 1
            self._first_bad_row = self._first_bad_row or error

    def report_bad_rows(self) -> None:
        if self._first_bad_row:
            rows = counted(self.n_bad_rows, "bad row")
            note(f"Skipped {rows}, such as {explain(self._first_bad_row)}")

    def lines_of(self, path: str) -> list[str]:
        """Another file, such as a list of words, in the data's encoding."""
        return [line for file in open_files(path, encoding=self.encoding) for line in file.lines()]

    def notes(self) -> dict[str, str]:
        """The flags that a model remembers."""
        flags = {"text": self.text, "label": self.label, "header": self.header}
        flags["delimiter"] = self.reading.get("delimiter")
        given = {name: str(value) for name, value in flags.items() if value is not None}
        return given and given | {"suffix": self.sources[0].suffix}

    def texts(self, saved: Saved) -> Iterator[str]:
        """What a classifier is to label."""
        return self._each(saved, lambda file: self._texts_of(file, saved))

    def sentences(self, saved: Saved | None, trust_name: bool = True) -> Iterator[str]:
        """Whole lines, in which tabs are white space, unless a file is a table or holds tokens."""

        def read(file: DataFile) -> Iterator[str]:
            if holds_tokens(file, self.format):
                layout, sentences = read_tokens(file, self.format)
                at = (layout.inputs(self.text) or layout.usual_inputs(None, 1))[0]
                return (" ".join(token[at] for token in sentence) for sentence in sentences)
            is_named = file.format and (
                trust_name or self.format or (file.format != "jsonl" and file.names("text"))
            )
            is_table = (self.text or is_named or has_records(file)) and file.format != "folders"
            return self._texts_of(file, saved) if is_table else file.lines()

        return self._each(saved, read)

    def words(self) -> list[list[str]]:
        """Each sentence's words. Where all are ``word/tag``, as in many corpora, the tags go."""
        # Lines of words are often saved as they are in a file named .csv.
        lines = [sentence.split() for sentence in self.sentences(None, trust_name=False)]
        if any(lines) and all(_TAGGED_WORD.fullmatch(word) for words in lines for word in words):
            note(f"Every word of {self.name} ends in a /tag, which is left out.")
            return [[word.rpartition("/")[0] for word in words] for words in lines]
        return lines

    def labelled(self, saved: Saved | None) -> Iterator[tuple[str, Any]]:
        """Each text with its label, of which there must be some."""
        is_empty = True
        for file in self.files():
            if self.text is None and holds_tokens(file, self.format):
                raise ValueError(f"{file.name} holds tokens. They need a model of --task tag.")
            try:
                for table in self._tables(file, saved, "text", "label"):
                    if table.labels is None:
                        raise _no_labels(file, table)
                    is_empty = False
                    yield from zip(table.texts, table.labels, strict=True)
            except ReadError as error:
                if error.option in ("text", "label") and _SPAN.search("".join(file.top)):
                    raise ValueError(f"{explain(error)} Spans need --task entities.") from None
                raise
        if is_empty:
            raise ValueError(f"{self.name} has no labelled texts.")

    def _each(
        self, saved: Saved | None, read: Callable[[DataFile], Iterator[str]]
    ) -> Iterator[str]:
        if not self.line_by_line:
            for file in self.files():
                yield from read(file)
            return
        text = as_column(self.text or (saved.notes.get("text") if saved else None), "text")
        for line in TextIOWrapper(sys.stdin.buffer, self.encoding, newline="\n"):
            if self.format == "lines":
                yield line.rstrip("\r\n")
            elif line.strip():
                record = BytesIO(f"[{line.strip()}]".encode())
                yield from read_texts(record, text=text, label=None, format="jsonl").texts

    def _texts_of(self, file: DataFile, saved: Saved | None) -> Iterator[str]:
        return (text for table in self._tables(file, saved, "text") for text in table.texts)

    def columns(self, file: DataFile, saved: Saved | None, keys: tuple[str, ...]) -> Any:
        """Where a table has the "text" or the "label": as the flags say, or as in training."""
        columns: dict[str, Any] = {key: as_column(getattr(self, key), key) for key in keys}
        if self.preferred and self.text is None:
            names = file.names("text", *self.preferred)
            columns["text"] = next((name for name in self.preferred if name in names), "text")
        if saved and file.format not in ("lines", "fasttext", "folders"):
            columns |= _remembered(file, saved, [key for key in keys if getattr(self, key) is None])
        return columns

    def _tables(self, file: DataFile, saved: Saved | None, *keys: str) -> Iterator[Table]:
        skipped: Counter[str] = Counter()
        for table in file.tables(**{"label": None} | self.columns(file, saved, keys)):
            skipped.update(table.skipped)
            self.layout = self.layout or table.layout
            if table.texts:
                yield table
        if skipped := +skipped:
            reasons = ", ".join(f"{why} ({n:,})" for why, n in skipped.items())
            note(f"Skipped {counted(skipped.total(), 'row')} of {file.name}: {reasons}.")


def _remembered(file: DataFile, saved: Saved, keys: list[str]) -> dict[str, str | int]:
    """Those of training's columns that suit this file.

    A remembered name goes before the usual one, and that before a remembered position.
    """
    notes = saved.notes
    if not (kept := {key: as_column(notes[key], key) for key in keys if key in notes}):
        return {}
    named = {key: plain_name(column) for key, column in kept.items() if isinstance(column, str)}
    names = {*map(plain_name, file.names(*keys, *named.values()))}
    if len(named) == len(kept):
        usual = {key for key in kept if key in names and named[key] not in names}
        is_table = names or file.format or "label" in keys
        return {key: column for key, column in kept.items() if is_table and key not in usual}
    if names >= kept.keys():
        return {}
    is_alike = file.suffix in (notes.get("suffix"), "")
    delimiter = file.delimiter or (notes.get("delimiter") if is_alike else None)
    # A position fits any table, and plain sentences with commas too. So a file that is not called
    # a table must show the delimiter in every line.
    if not (file.format or file.delimiter):
        delimiter = delimiter if delimiter and len(delimiter) == 1 else "\t"
        top = [line for line in file.top[:50] if line.strip()]
        if not top or has_records(file) or not all(delimiter in line for line in top):
            return {}
        # Any sentence has spaces, so with those most lines must also hold a known label.
        if delimiter == " ":
            classes = saved.classes
            if 2 * sum(not classes.isdisjoint(line.split()[:3]) for line in top) <= len(top):
                return {}
    file.delimiter = "\t" if delimiter in ("\\t", "tab") else delimiter
    if is_alike and file.header is None and "header" in notes:
        file.header = notes["header"] == "True"
    if "text" in kept:
        note(
            f"The texts of {file.name} are in column {kept['text']}, as in training. "
            "To change that, pass --text or --format lines."
        )
    return kept


def _no_labels(file: DataFile, table: Table) -> ValueError:
    if table.columns:
        problem = f"no column 'label'. The columns are: {listed(table.columns)}."
        return error_at(file.name, None, problem, "Pass {label}.")
    advice = (
        "For columns without a header, pass their positions, as in {text=1} {label=0} and perhaps "
        "{delimiter=' '}. For tokens with tags, pass --task tag."
    )
    return error_at(file.name, None, "no labels were found.", advice)


def as_column(flag: str | None, default: str) -> str | int:
    """Digits are a position."""
    return default if flag is None else int(flag) if flag.isdecimal() else flag


def batched(items: Iterator[Any], size: int, length: Callable[[Any], int] = len) -> Iterator[list]:
    """Lists of ``size`` items, or of fewer once their lengths add up to four million."""
    batch, total = list[Any](), 0
    while some := [*islice(items, min(size - len(batch), 16))]:
        batch += some
        if (total := total + sum(map(length, some))) >= 4_000_000 or len(batch) == size:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch
