"""Rows from files to files. While one batch is read or written, the pool scores the next ones."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, compress, islice, starmap
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa

from fastnlpml._files import error_at
from fastnlpml._storage import compressor_for
from fastnlpml._threads import Pipeline, progress_bar
from fastnlpml.cli import _formats as formats
from fastnlpml.cli._console import counted, note
from fastnlpml.cli._data import Data
from fastnlpml.cli._output import Output, Target
from fastnlpml.cli._saved import Saved
from fastnlpml.cli._token_columns import holds_tokens
from fastnlpml.io import DataFile

_FEWEST_BATCHES, _MOST_BATCH_BYTES = 24, 1 << 22
_BYTES_PER_SYNC = 1 << 25


class Rows(NamedTuple):
    """A batch, and the texts of those of its rows that have one."""

    file: DataFile
    batch: Any
    texts: pa.Array
    has_text: np.ndarray | None  # None if all have
    file_number: int
    start: int  # how many texts of the file came before


# New columns for the texts, and a mask of those to keep or None for all.
Judge = Callable[[Rows], tuple[list[pa.Array], np.ndarray | None]]


def read_rows(
    source: Data,
    file: DataFile,
    number: int,
    saved: Saved | None = None,
    whole: bool = False,
    added: tuple[str, ...] = (),
) -> Iterator[Rows]:
    if path := file.source.local:  # large batches cost less, but the threads need a few each
        size = min(os.path.getsize(path) // _FEWEST_BATCHES, _MOST_BATCH_BYTES)
        file.block_bytes = max(file.block_bytes, size)
    if source.text is None and holds_tokens(file, source.format):
        raise ValueError(f"{file.name} holds tokens, and only rows of texts can be copied.")
    start, column = 0, source.columns(file, saved, ("text",))["text"]
    for batch in file.records(text=column, whole=whole, watched=(*added, *file.partition)):
        for name in (name for name in added if name in (*batch.names, *file.partition)):
            raise ValueError(
                f"{file.name} has a column {name!r} already. Give the new columns other names, as "
                "in --prefix quality_."
            )
        texts, has_text = batch.texts(), None
        if texts.null_count:
            has_text = texts.is_valid().to_numpy(zero_copy_only=False)
            for row in np.flatnonzero(~has_text).tolist():
                problem = f"this row has no text in column {column!r}."
                advice = "" if source.skip_bad_rows else "To leave it out, pass --skip-bad-rows."
                source.bad_row(error_at(file.name, batch.line_of(row), problem, advice))
            texts = texts.drop_null()
        yield Rows(file, batch, texts, has_text, number, start)
        start += len(texts)


@dataclass
class Copy:
    """Writes the rows that ``judge`` keeps, with its columns under the names ``added``."""

    source: Data
    output: Output
    judge: Judge
    added: tuple[str, ...] = ()
    saved: Saved | None = None

    def run(self, activity: str) -> None:
        """Write every file that is not done, and say what became of the rows."""
        output, files = self.output, enumerate(self.source.files())
        self._counts, self._skipped = Counter[str](), Counter[str]()
        with progress_bar(True, activity) as self._advance:
            for target in output.targets:
                own = islice(files, len(target.inputs))
                if target.path in output.done:
                    next(own)
                    continue
                with output.writing(target) as file:
                    _write(file, self._blocks(own, target))
        self._report()

    def _blocks(self, files: Iterator[tuple[int, DataFile]], target: Target) -> Iterator[Any]:
        pipeline, format, seen = Pipeline(slow_start=True), target.format, set[str | None]()

        def read() -> Iterator[Rows]:
            for at, file in files:
                whole = format != "jsonl"
                for rows in read_rows(self.source, file, at, self.saved, whole, self.added):
                    seen.add(file.format)
                    self._skipped.update(rows.batch.skipped)
                    yield rows

        encoded = pipeline.map(lambda rows: self._encoded(rows, format), read())
        blocks: Iterator[Any] = starmap(self._counted, encoded)
        if format in ("csv", "tsv", "parquet"):
            # By now the first file has shown its format. An empty one has no columns of its own.
            empty = pa.table({name: pa.array([], "string") for name in ("text", *self.added)})
            blocks = chain([next(blocks, empty)], blocks)
            if len(target.inputs) > 1 or not seen <= {"csv", "tsv", "parquet", "lines"}:
                blocks = formats.with_one_schema(blocks, target.path.resolve().parent)
            if format == "parquet":
                blocks = formats.parquet_blocks(blocks)
            else:
                blocks = formats.csv_blocks(blocks, "," if format == "csv" else "\t")
        pack = compressor_for(target.path)
        # A compressed file of no bytes would be a damaged one.
        return blocks if pack is memoryview else pipeline.map(pack, chain(blocks, [b""]))

    def _encoded(self, rows: Rows, format: str) -> tuple[Any, dict[str, int]]:
        """The rows that are kept, as bytes or else as a table, and some counts."""
        (new, kept), batch, n_formulas = self.judge(rows), rows.batch, 0
        n_kept = len(rows.texts) if kept is None else int(kept.sum())
        added = {name: _only(column, kept) for name, column in zip(self.added, new, strict=True)}
        if not self.output.is_folder:  # in a folder, the partition is in the file's path
            partition = {k: v for k, v in rows.file.partition.items() if k not in batch.names}
            added = {key: pa.repeat(value, n_kept) for key, value in partition.items()} | added

        def own(column: Any) -> Any:
            return _only(_only(column, rows.has_text), kept)

        if format == "lines":
            if rows.file.format not in ("lines", "fasttext"):
                raise ValueError(f"{rows.file.name} has columns. Pass -o a .jsonl or .csv file.")
            labels = own(batch.values("label")) if "label" in batch.positions else None
            result = formats.plain_lines(_only(rows.texts, kept), labels)
        elif format == "jsonl" and batch.originals:
            result = formats.json_lines(own(batch.originals()), added)
        else:
            columns = {name: own(column) for name, column in batch.by_name().items()} | added
            if format == "jsonl":
                result = formats.json_lines(None, columns)
            elif format == "parquet":
                result = formats.typed_table(columns, batch.schema)
            else:
                result, n_formulas = formats.spreadsheet_table(columns)
        return result, {"read": len(rows.texts), "kept": n_kept, "formulas": n_formulas}

    def _counted(self, block: Any, counts: dict[str, int]) -> Any:
        self._counts.update(counts)
        self._advance(counts["read"])
        return block

    def _report(self) -> None:
        counts, output = self._counts, self.output
        skipped = +self._skipped + Counter({"bad row": self.source.n_bad_rows})
        self.source.report_bad_rows()
        if counts["formulas"]:
            cells = counted(counts["formulas"], "cell")
            note(f"Put an apostrophe before {cells} that a spreadsheet would run as a formula.")
        if output.done:
            note(f"Skipped {counted(len(output.done), 'file')} that an earlier run wrote.")
        reasons = ", ".join(f"{why}: {n:,}" for why, n in skipped.items())
        n_files = counted(len(output.targets) - len(output.done), "file")
        note(
            f"Read {counted(counts['read'] + skipped.total(), 'row')}, kept {counts['kept']:,} and "
            f"skipped {skipped.total():,}{f' ({reasons})' * bool(reasons)}. "
            f"Wrote {f'{n_files} in ' * output.is_folder}{output.name}."
        )


def _write(file: IO[bytes], blocks: Iterator[Any]) -> None:
    """Another thread syncs the file as it grows, or else the closing sync would wait for all."""
    syncs = list[Future[None]]()
    with ThreadPoolExecutor(1) as disk:
        for block in blocks:
            file.write(block)
            if file.tell() // _BYTES_PER_SYNC > len(syncs):
                syncs.append(disk.submit(os.fsync, file.fileno()))
    for sync in syncs:
        sync.result()  # the system reports a failed write only once


def _only(column: Any, mask: np.ndarray | None) -> Any:
    if mask is None:
        return column
    if isinstance(column, list):
        return [*compress(column, mask.tolist())]
    try:
        return column.filter(mask)
    except pa.ArrowNotImplementedError:  # for string_view, at any depth
        runs = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2).tolist()
        return pa.concat_arrays([column[:0], *(column[start:stop] for start, stop in runs)])
