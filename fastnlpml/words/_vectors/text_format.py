"""The text files of word2vec, GloVe and fastText: a word and its numbers on each line.

In all but GloVe's, a first line gives the numbers of words and of dimensions.
"""

import re
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from fastnlpml._files import (
    Block,
    Place,
    check_encoding,
    error_at,
    find_source,
    opened,
    read_blocks,
    read_bytes,
    shown,
)
from fastnlpml._storage import write_blocks
from fastnlpml._threads import Pipeline, progress_bar
from fastnlpml._tokens import PADDING
from fastnlpml.words._vectors.kernels import parse_vectors

_BYTES_PER_BLOCK = 1 << 20
_LINES_PER_BLOCK = 256
_FIELD = re.compile(r"[^ \t]+")
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_COUNT = re.compile("[0-9]{1,18}")
_BINARY = re.compile(rb"(?s)[0-9]+ [0-9]+\n.{0,400}?[\0-\x08\x0e-\x1a]")
_UNWRITABLE = re.compile("[ \t\r\n\ud800-\udfff]")


class _Shape(NamedTuple):
    n_words: int | None  # if the file says
    dim: int
    line: int  # the one that shows it


def read_vectors(
    path: Place, max_words: int | None, encoding: str, progress: bool
) -> tuple[tuple[str, ...], np.ndarray]:
    check_encoding(encoding)
    source = find_source(path, "file of vectors")
    words: list[str] = []
    values = bytearray()  # it grows in place, so memory follows the lines that were read
    with opened(source) as file:
        if _BINARY.match(head := read_bytes(file, 512)):
            advice = "Have gensim save it with binary=False."
            raise error_at(source.name, None, "the file is in word2vec's binary format.", advice)
        blocks = read_blocks(file, source.name, encoding, head, _BYTES_PER_BLOCK)
        shape, blocks = _read_shape(blocks, source.name)
        with progress_bar(progress, "Reading vectors", shape.n_words) as advance:
            for own, vectors, fault in Pipeline().map(partial(_parse, shape), blocks):
                words += own
                values += vectors.tobytes()
                advance(len(own))
                if max_words and len(words) >= max_words:
                    del words[max_words:], values[4 * shape.dim * max_words :]
                    break
                if fault:
                    raise fault
            else:
                _check_count(shape, len(words), source.name)
    vectors = np.frombuffer(values, np.float32).reshape(-1, shape.dim)
    return _first_of_each(words, vectors, source.name)


def _read_shape(blocks: Iterator[Block], name: str) -> tuple[_Shape, Iterator[Block]]:
    """What the first line that is not blank says or shows, and the blocks of vectors."""
    for block in blocks:
        lines = block.data.split(b"\n")
        for at, line in enumerate(lines):
            number = block.line + at
            fields = _FIELD.findall(block._replace(line=number, data=line).chunk().text)
            if not fields:
                continue
            if len(fields) == 2 and all(map(_COUNT.fullmatch, fields)):
                shape = _Shape(int(fields[0]), int(fields[1]), number)
                block = block._replace(line=number + 1, data=b"\n".join(lines[at + 1 :]))
            else:
                numbers = _NUMBER.fullmatch
                first = next((n for n in range(1, len(fields)) if numbers(fields[n])), len(fields))
                shape = _Shape(None, len(fields) - first, number)
            if not 0 < shape.dim < 2**31:
                problem = f"expected a word and its numbers, but found {shown(' '.join(fields))}."
                raise error_at(name, number, problem, "Separate them by spaces, with no title.")
            return shape, chain([block], blocks)
    raise error_at(name, None, "the file is empty.")


def _parse(shape: _Shape, block: Block) -> tuple[list[str], np.ndarray, Exception | None]:
    """A block's words and vectors, up to any line that is at fault."""
    chunk = block.chunk()
    data = chunk.text.encode() + b"\n" + bytes(PADDING)
    size = len(data) - PADDING
    # No line holds more numbers than half its bytes, whatever the first line claims.
    dim = min(shape.dim, size)
    most = min(block.n_feeds + 1, size // (2 * dim + 2)) + 1
    spans, vectors = np.empty((most, 2), np.int64), np.empty((most, dim), np.float32)
    n_rows, stopped = parse_vectors(np.frombuffer(data, np.uint8), size, spans, vectors)
    words = [data[start:stop].decode() for start, stop in spans[:n_rows].tolist()]
    fault = None
    if stopped >= 0:
        problem = _problem(_FIELD.findall(chunk.text.split("\n")[stopped]), shape)
        fault = error_at(block.file, chunk.line + stopped, problem)
    return words, vectors[:n_rows], fault


def _problem(fields: list[str], shape: _Shape) -> str:
    word, *values = fields
    for value in values[-shape.dim :]:
        if not _NUMBER.fullmatch(value) or abs(float(value)) > float(np.finfo(np.float32).max):
            return f"{shown(word)} has {shown(value)} where a finite number, such as -0.5, belongs."
    return (
        f"{shown(word)} has {len(values):,} numbers, but line {shape.line} gives {shape.dim:,} "
        "dimensions. Correct the line, or remove it."
    )


def _check_count(shape: _Shape, n_words: int, name: str) -> None:
    if shape.n_words not in (None, n_words):
        problem = f"this line promises {shape.n_words:,} words, but {n_words:,} follow."
        raise error_at(name, shape.line, problem, "Fetch the file again, or correct the count.")
    if not n_words:
        raise error_at(name, None, "the file has no vectors.")


def _first_of_each(
    words: list[str], vectors: np.ndarray, name: str
) -> tuple[tuple[str, ...], np.ndarray]:
    if len(set(words)) == len(words):
        return tuple(words), vectors
    rows: dict[str, int] = {}
    repeats = [word for row, word in enumerate(words) if rows.setdefault(word, row) != row]
    warnings.warn(
        f"{name} repeats a word on {len(repeats):,} of its lines, first {shown(repeats[0])}. The "
        "first vector of each word is kept.",
        stacklevel=4,
    )
    return tuple(rows), vectors[list(rows.values())]


def write_vectors(words: list[str], vectors: np.ndarray, path: Any) -> None:
    for word in words:
        if not word or _UNWRITABLE.search(word):
            raise ValueError(
                f"The word2vec format cannot hold the word {word!r:.60}, which is empty or has a "
                "space, a tab, a line end or a lone surrogate. Mend such tokens, or use save."
            )
    line = "%s" + " %.9g" * vectors.shape[1] + "\n"  # nine digits restore a float32
    lines = (line % (word, *vector.tolist()) for word, vector in zip(words, vectors, strict=True))
    blocks = iter(lambda: "".join(islice(lines, _LINES_PER_BLOCK)), "")
    write_blocks(path, chain(["{} {}\n".format(*vectors.shape)], blocks))
