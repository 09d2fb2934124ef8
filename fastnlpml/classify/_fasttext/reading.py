"""fastText's model file, versions 11 and 12. Nothing is allocated that its size does not bear out.

It holds, little-endian: a magic number, the version, the training settings, the dictionary, the
buckets that pruning kept, and the input and output matrices. Either may be product-quantised
(Jégou, Douze and Schmid, 2011).
"""

import struct
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO, Any

import numpy as np

from fastnlpml._arrays import aligned_zeros
from fastnlpml._files import error_at, find_source, opened, read_bytes, seekable
from fastnlpml._threads import progress_bar
from fastnlpml._tokens import Strings
from fastnlpml.classify._fasttext.kernels.dictionary import LANES, read_entries
from fastnlpml.classify._fasttext.kernels.embedding import MAX_NGRAM
from fastnlpml.classify._fasttext.kernels.output import HIERARCHICAL, ONE_VS_ALL
from fastnlpml.classify._fasttext.weights import MAX_COUNT, Weights, are_moderate

MAGIC = struct.pack("<i", 793712314)
_SUPERVISED = 3
_CENTROIDS = 256
_VALUES_PER_STEP = 1 << 18
_MAX_DIM, _MAX_DSUB = 1 << 16, 256


class _File:
    def __init__(self, stream: IO[bytes], name: str) -> None:
        self.stream, self.name = stream, name
        stream.seek(0, 2)
        self.size, self.at = stream.tell(), len(MAGIC)

    def require(self, condition: Any, fault: str) -> None:
        if not condition:
            problem = f"the fastText model is damaged: {fault}."
            raise error_at(self.name, None, problem, "Fetch or write it again.")

    def limit(self, setting: str, value: int, most: int) -> None:
        if value > most:
            problem = f"the fastText model's {setting} is {value:,}, past the limit of {most:,}."
            raise error_at(self.name, None, problem)

    def skip(self, n_bytes: int) -> int:
        """Move past so many bytes, and return where they begin."""
        self.require(n_bytes >= 0, "a size is negative")
        self.require(n_bytes <= self.size - self.at, "it is cut short, or a size is wrong")
        self.at += n_bytes
        return self.at - n_bytes

    def array_at(self, start: int, dtype: str, count: int) -> np.ndarray:
        self.stream.seek(start)
        content = read_bytes(self.stream, n_bytes := count * np.dtype(dtype).itemsize)
        self.require(len(content) == n_bytes, "it is cut short")
        return np.frombuffer(content, dtype)

    def array(self, dtype: str, count: int) -> np.ndarray:
        return self.array_at(self.skip(count * np.dtype(dtype).itemsize), dtype, count)

    def numbers(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(f"<{layout}", self.array("u1", struct.calcsize(f"<{layout}")).data)


class _Matrix:
    """A matrix whose sizes have been checked, and whose rows are read a few at a time."""

    def __init__(self, file: _File, is_quantised: bool, n_rows: int, dim: int) -> None:
        self.file, self.n_rows, self.dim = file, n_rows, dim
        self.centroids = self.norms = None
        has_norms = is_quantised and file.numbers("?")[0]
        file.require(file.numbers("qq") == (n_rows, dim), "a matrix has the wrong shape")
        if not is_quantised:
            self.start = file.skip(4 * n_rows * dim)
            return
        [n_codes] = file.numbers("i")
        self.start = file.skip(n_codes)
        self.centroids = _read_centroids(file, dim)
        file.require(n_codes == n_rows * len(self.centroids), "a matrix has too few or many codes")
        if has_norms:
            codes = file.array("u1", n_rows)
            self.norms = _read_centroids(file, 1)[0, codes, :1]

    def pieces(self) -> Iterator[np.ndarray]:
        step = 1 + _VALUES_PER_STEP // self.dim
        for first in range(0, self.n_rows, step):
            size = min(step, self.n_rows - first)
            if self.centroids is None:
                start = self.start + 4 * first * self.dim
                yield self.file.array_at(start, "<f4", size * self.dim).reshape(size, self.dim)
                continue
            n_parts, _, length = self.centroids.shape
            codes = self.file.array_at(self.start + first * n_parts, "u1", size * n_parts)
            places = codes.reshape(size, n_parts) + _CENTROIDS * np.arange(n_parts)
            rows = self.centroids.reshape(-1, length).take(places, axis=0)
            rows = rows.reshape(size, -1)[:, : self.dim]
            yield rows if self.norms is None else rows * self.norms[first : first + size]


def _read_centroids(file: _File, dim: int) -> np.ndarray:
    """(n_parts, 256, length). The last part of a row may be shorter, and is padded here."""
    own_dim, n_parts, length, last = file.numbers("4i")
    file.require(
        own_dim == dim == (n_parts - 1) * length + last and n_parts > 0 and 0 < last <= length,
        "a quantiser has the wrong shape",
    )
    file.limit("dsub", length := min(length, dim), _MAX_DSUB)
    whole, rest = np.split(file.array("<f4", _CENTROIDS * dim), [_CENTROIDS * (dim - last)])
    centroids = np.zeros((n_parts, _CENTROIDS, length), np.float32)
    centroids[:-1] = whole.reshape(-1, _CENTROIDS, length)
    centroids[-1, :, :last] = rest.reshape(_CENTROIDS, last)
    return centroids


def _read_dictionary(file: _File) -> tuple[Strings, np.ndarray, np.ndarray | None]:
    """The words and labels, the labels' counts, and (bucket, row) pairs if it is pruned."""
    size, n_words, n_labels, _, n_kept = file.numbers("3i2q")
    file.require(n_words >= 0 and size == n_words + n_labels, "the dictionary's sizes disagree")
    file.require(n_labels > 0, "it has no labels")
    left, n_bytes, end = file.size - file.at, 12 * size, -1
    file.require(10 * size <= left, "it is cut short, or a size is wrong")
    offsets = np.empty(size + 1, np.int64)
    while end < 0:
        content = file.array_at(file.at, "u1", n_bytes := min(2 * n_bytes, left))
        end = read_entries(content, data := np.empty(n_bytes, np.uint8), offsets)
        file.require(end >= 0 or n_bytes < left, "it is cut short in the dictionary")
    file.skip(end)
    tails = offsets[1:] + 10 * np.arange(size) + 1  # where each entry's count lies
    is_label = np.arange(size) >= n_words
    file.require((content[tails + 8] == is_label).all(), "words and labels are out of order")
    counts = content[tails[n_words:, None] + np.arange(8)].view("<i8").ravel()
    file.require(counts.min() >= 0 and counts.max() < MAX_COUNT, "a label has an impossible count")
    kept = None if n_kept < 0 else file.array("<i4", 2 * n_kept).reshape(n_kept, 2)
    return Strings.padded(data[: offsets[-1]], offsets), counts, kept


def _read(file: _File, progress: bool) -> Weights:
    [version] = file.numbers("i")
    if version not in (11, 12):
        age = "old" if version < 11 else "new"
        problem = f"the fastText model is too {age}: its format is {version}, not 11 or 12."
        raise error_at(file.name, None, problem, "Train it again with fastText 0.9.")
    dim, _, _, _, _, word_ngrams, loss, kind, n_buckets, min_n, max_n, _, _ = file.numbers("12id")
    if kind in (1, 2):
        problem = "this fastText model is unsupervised: it has word vectors and no labels."
        raise error_at(file.name, None, problem, "Pass a supervised one.")
    word_ngrams, max_n = max(word_ngrams, 1), 0 if version == 11 else max_n  # as fastText reads it
    file.require(
        kind == _SUPERVISED
        and HIERARCHICAL <= loss <= ONE_VS_ALL
        and min(dim - 1, min_n, max_n) >= 0,
        "a setting is impossible",
    )
    file.require(n_buckets >= (max_n > 0 or word_ngrams > 1), "it has n-grams and no buckets")
    file.limit("dim", dim, _MAX_DIM)
    file.limit("minn, maxn or wordNgrams", max(min_n, max_n, word_ngrams), MAX_NGRAM)

    entries, counts, kept = _read_dictionary(file)
    n_words = entries.size - len(counts)
    n_rows = n_words + (n_buckets if kept is None else len(kept))
    [is_quantised] = file.numbers("?")
    file.require(is_quantised or kept is None, "it is pruned but not quantised")
    inputs = _Matrix(file, is_quantised, n_rows, dim)
    outputs = _Matrix(file, file.numbers("?")[0] and is_quantised, len(counts), dim)
    file.require(file.at == file.size, "bytes follow its end")

    # The mean of the rows is linear, so the output layer can be applied to each row beforehand.
    is_folded, output = len(counts) < dim, np.concatenate(list(outputs.pieces()))
    width, at = min(len(counts), dim), 0
    flat = aligned_zeros(n_rows * width + LANES, np.float32)
    rows = flat[:-LANES].reshape(n_rows, width)
    with progress_bar(progress, "Reading the model", n_rows) as advance:
        for piece in inputs.pieces():
            rows[at : at + len(piece)] = piece @ output.T if is_folded else piece
            at += len(piece)
            advance(len(piece))
    file.require(are_moderate(flat) and are_moderate(output), "a weight is NaN or enormous")
    if kept is not None:
        kept, places = kept[np.argsort(kept[:, 0])].T.copy()
        file.require(
            (np.diff(kept, prepend=-1, append=n_buckets) > 0).all()
            and ((places >= 0) & (places < len(places))).all(),
            "a kept bucket is repeated or out of range",
        )
        rows[n_words:] = rows[n_words:][places]
    settings = loss, min_n, max_n, word_ngrams, n_buckets
    return Weights(entries, counts, *settings, kept, flat, None if is_folded else output)


def read_model(path: Any, progress: bool) -> Weights:
    source = find_source(path, "fastText model")
    with opened(source) as stream, ExitStack() as stack, np.errstate(all="ignore"):
        if read_bytes(stream, len(MAGIC)) != MAGIC:
            problem = "this is not a fastText model, or is too old to have its magic number."
            advice = "Pass a supervised .bin or .ftz file. fastnlpml.load opens what save wrote."
            raise error_at(source.name, None, problem, advice)
        return _read(_File(seekable(stream, stack, MAGIC), source.name), progress)
