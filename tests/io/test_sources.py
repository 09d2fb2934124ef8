"""Paths, streams, compression, encodings, batches and limits."""

import bz2
import gzip
import io
import itertools
import lzma
import pickle
import tracemalloc
import zipfile

import fsspec
import pandas as pd
import pytest

from fastnlpml.io import ReadError, iter_texts, read_conll, read_conllu, read_texts
from fastnlpml.io._lines import read_lines

CONTENT = "text,label\ncafé,a\ntea,b\n".encode()
TEXTS = ["café", "tea"]


class Pipe(io.RawIOBase):
    """Not seekable, and hands over one piece at a time."""

    def __init__(self, pieces):
        self.pieces, self.rest, self.given = iter(pieces), b"", 0

    def readinto(self, buffer):
        piece = self.rest or next(self.pieces, b"")
        size = min(len(piece), len(buffer))
        buffer[:size], self.rest = piece[:size], piece[size:]
        self.given += size
        return size


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("BZ2", bz2), ("xz", lzma)])
def test_compressed_whole_cut_short_and_misnamed(tmp_path, suffix, module):
    path = tmp_path / f"data.CSV.{suffix}"
    path.write_bytes(module.compress(CONTENT))
    assert read_texts(path).texts == TEXTS
    with module.open(path) as file:
        assert read_texts(file).texts == TEXTS
    for content in (module.compress(CONTENT)[:-9], CONTENT):
        path.write_bytes(content)
        with pytest.raises(ReadError, match=f"{suffix}: the file is cut short, damaged or not"):
            read_texts(path)


def test_no_member_of_an_archive_is_passed_over(tmp_path):
    path = tmp_path / "data.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a.csv", CONTENT)
    assert read_texts(path).texts == TEXTS
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("b.csv", CONTENT)
    with pytest.raises(ReadError, match="zip://NAME::"):
        read_texts(path)
    assert read_texts(f"zip://*.csv::{path}").texts == TEXTS * 2


def test_globs_urls_and_lists(tmp_path):
    (tmp_path / "b[1].csv").write_bytes(CONTENT)
    (tmp_path / "a.csv").write_bytes(b"label;text\nc;first\n")
    url = f"memory://{tmp_path.name}/c.jsonl.gz"
    with fsspec.open(url, "wb", compression="infer") as file:
        file.write(b'{"text": "last", "label": "d"}')
    assert read_texts(tmp_path / "b[1].csv").texts == TEXTS
    table = read_texts([f"file://{tmp_path}/*.csv", url])
    assert (table.texts, table.labels) == (["first", *TEXTS, "last"], list("cabd"))
    with pytest.raises(ReadError, match=r"<stream>: no labels, though memory:.*label=None"):
        read_texts([url, io.BytesIO(b"a line")])
    for missing in ("c.csv", "*.tsv"):
        with pytest.raises(FileNotFoundError, match="sv'"):
            iter_texts(tmp_path / missing)


@pytest.mark.parametrize("format", ["csv", "json", "parquet"])
def test_a_pipe_is_known_by_its_content_and_left_open(format):
    frame, file = pd.DataFrame({"text": TEXTS, "label": ["a", "b"]}), io.BytesIO()
    options = {"orient": "records", "lines": True} if format == "json" else {}
    getattr(frame, f"to_{format}")(file, **options)
    pipe = Pipe(bytes([byte]) for byte in file.getvalue())
    table = read_texts(pipe)
    assert (table.texts, table.labels, pipe.closed) == (TEXTS, ["a", "b"], False)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16", "gb18030"])
def test_encodings(encoding):
    assert (
        read_texts(io.BytesIO(CONTENT.decode().encode(encoding)), encoding=encoding).texts == TEXTS
    )


@pytest.mark.parametrize("read", [read_texts, read_conll, lambda path: list(read_lines(path))])
@pytest.mark.parametrize("ending", [b"caf\xe9\n", b"caf\xc3"])
def test_bytes_that_are_not_in_the_encoding(tmp_path, read, ending):
    (path := tmp_path / "old.txt").write_bytes(b"word\r\n\r\n" * 50_000 + ending)
    with pytest.raises(ReadError, match=r"old\.txt, line 100001: byte 0x.*encoding=") as caught:
        read(path)
    assert pickle.loads(pickle.dumps(caught.value)).option == "encoding"


def test_a_crlf_or_a_character_split_between_reads():
    for padding in range(4):
        lines = ["a" * padding] + ["é"] * 70_000
        assert list(read_lines(io.BytesIO("\r\n".join(lines).encode()))) == lines


@pytest.mark.parametrize("format", ["csv", "jsonl", "lines", "fasttext", None])
def test_an_empty_file_has_no_texts(format):
    assert read_texts(io.BytesIO(), format=format).texts == []
    assert list(iter_texts(io.BytesIO(), format=format)) == []


def test_batches_add_up_to_the_whole():
    content = b"Title\ntext,label\n" + b"".join(b"%d,x\n\n" % n for n in range(50_000))
    whole, batches = (
        read_texts(io.BytesIO(content)),
        list(iter_texts(io.BytesIO(content), batch_size=12_500)),
    )
    assert [len(batch.labels) for batch in batches] == [12_500] * 4
    assert [text for batch in batches for text in batch.texts] == whole.texts
    assert sum(batch.skipped.get("empty row", 0) for batch in batches) == 50_000


@pytest.mark.parametrize(
    ("top", "row"), [(b"", b"%s\n"), (b"text,label\n", b'"%s",a\n'), (b"", b'{"text": "%s"}\n')]
)
def test_long_texts_stream_in_bounded_memory(top, row):
    pipe = Pipe(itertools.chain([top + row % b"x"], itertools.repeat(row % (b"x" * 50_000), 800)))
    tracemalloc.start()
    try:
        sizes = list(map(len, iter_texts(pipe)))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (sum(sizes), max(sizes)) == (801, 81)
    assert peak < pipe.given / 2


@pytest.mark.parametrize(
    ("read", "top", "piece"),
    [
        (read_texts, b"a\n", b"x"),
        (read_texts, b'text,label\n"open', b"x" * 999 + b"\n"),
        (read_texts, b'[{"text": "a"},\n', b" " * 999 + b"\n"),
        (read_conll, b"a O\n", b"x" * 997 + b" O\n"),
        (read_conllu, b"#\n", b"2" + b"\t_" * 9 + b"x" * 980 + b"\n"),
    ],
    ids=["line", "open quote", "JSON array", "CoNLL", "CoNLL-U"],
)
def test_an_endless_record_is_refused(read, top, piece):
    pipe = Pipe(itertools.chain([top], itertools.repeat(piece * (100_000 // len(piece)), 1_000)))
    with pytest.raises(ReadError, match="limit of 50,000,000 characters"):
        read(pipe)
    assert pipe.given < 52_000_000


@pytest.mark.parametrize(
    "options",
    [
        {"text": None},
        {"label": -1},
        {"format": "xml"},
        {"encoding": "utf-9"},
        {"encoding": "hex"},
        {"delimiter": "::"},
        {"header": 0},
        {"quoting": 3},
        {"batch_size": 0},
    ],
)
def test_a_bad_option_is_named_at_once(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        iter_texts(io.BytesIO(CONTENT), **options)


@pytest.mark.parametrize("path", [None, b"data.csv", io.StringIO("text")])
def test_what_is_not_a_path(path):
    with pytest.raises(TypeError, match="path"):
        read_texts(path)
