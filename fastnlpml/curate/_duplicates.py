"""Near-duplicates by MinHash (Broder, 1997), with a byte of each hash (Li and König, 2010).

Texts whose signatures agree in a whole band share a bucket. A pair in a bucket is joined if the
whole signatures bear the threshold out.
"""

import math
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastnlpml._arrays import add_keys, empty_slots
from fastnlpml._checks import check_number
from fastnlpml._threads import check_interrupt, map_blocks, map_ranges, progress_bar
from fastnlpml._tokens import Analyzer, Strings
from fastnlpml.curate._kernels import (
    N_HASHES,
    flatten,
    hash_band,
    hash_ngrams,
    join_pairs,
    join_similar,
    link_buckets,
    sign,
)
from fastnlpml.curate._ngrams import Ngrams, map_texts

_RECALL = 0.98  # the least chance that a pair at the threshold shares a band
_ROWS_PER_STEP = 1 << 16
_BANDS_AT_ONCE = 2  # each takes about 45 bytes a text
_MAX_TEXTS = 2**31


class MinHash:
    """The checked settings, and what follows from them for signatures and bands."""

    SIZE = N_HASHES
    WHOLE = (0, SIZE)  # the band that equal signatures share

    def __init__(self, threshold: Any, ngram: Any, tokenizer: Any) -> None:
        self.threshold = check_number(threshold, "threshold", 0, 1)
        if not self.threshold:
            raise ValueError("threshold must be above 0, at which all texts would be duplicates.")
        self.ngrams = Ngrams(ngram, tokenizer)
        agreement = self.threshold + (1 - self.threshold) / 256  # bytes also agree by chance
        self.least_equal = math.ceil(agreement * N_HASHES)
        sizes = range(2, N_HASHES + 1)
        size = max(
            (n for n in sizes if (1 - agreement**n) ** (N_HASHES // n) <= 1 - _RECALL), default=2
        )
        self.bands = [(start, start + size) for start in range(0, N_HASHES - size + 1, size)]
        # NumPy promises that RandomState's stream never changes.
        self._factors = np.random.RandomState(0).randint(2**32, size=N_HASHES, dtype=np.uint32) | 1

    def signatures(self, texts: Any, progress: bool = False) -> np.ndarray:
        content = bytearray()  # which grows in place, where a list of blocks would be copied
        for block in map_texts(self._sign, texts, "texts", progress, "Hashing texts"):
            content += block.data
        return np.frombuffer(content, np.uint8).reshape(-1, N_HASHES)

    def _sign(self, block: Strings) -> np.ndarray:
        hashes, offsets = self.ngrams(block)
        short = np.flatnonzero(offsets[1:] == offsets[:-1])
        if self.threshold == 1:
            hashes, offsets = _hash_sets(hashes, offsets), np.arange(block.size + 1)
        sign(hashes, offsets, self._factors, out := np.empty((block.size, N_HASHES), np.uint8))
        if len(short):  # their punctuation and symbols count, since they have little else
            whole = hash_ngrams(*Analyzer.named("whitespace").scan(block.take(short)), 0)
            sign(*whole, self._factors, own := np.empty((len(short), N_HASHES), np.uint8))
            out[short] = own
        return out

    @staticmethod
    def keys(signatures: np.ndarray, rows: np.ndarray, band: tuple[int, int]) -> np.ndarray:
        """The key of each of these rows' buckets in one band."""
        keys = np.empty(len(rows), np.uint64)

        def fill(first: int, last: int) -> None:
            hash_band(signatures, rows[first:last], *band, keys[first:last])

        map_ranges(fill, len(rows), _ROWS_PER_STEP)
        return keys


def _hash_sets(hashes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The sum of each text's distinct hashes, which tells equal sets from nearly equal ones."""
    rows = np.repeat(np.arange(len(offsets) - 1, dtype=np.uint64), np.diff(offsets))
    _, firsts = add_keys(empty_slots(2 * len(hashes) + 1), hashes + 2 * rows, 0)
    totals = np.concatenate([np.zeros(1, np.uint64), np.cumsum(hashes[firsts])])
    return np.diff(totals[np.searchsorted(firsts, offsets)])


class Buckets(NamedTuple):
    """Of some keys, the places of those seen before, and for each, where it was first seen."""

    places: np.ndarray
    leaders: np.ndarray
    previous: np.ndarray  # for every key, as `link_buckets` gives

    @classmethod
    def of(cls, keys: np.ndarray) -> "Buckets":
        ids, firsts = add_keys(empty_slots(3 * len(keys) // 2 + 1), keys, 0)
        places = np.flatnonzero(previous := link_buckets(ids, len(firsts)))
        return cls(places, firsts[ids[places]], previous)


class Clusters:
    """Disjoint sets of the numbers below ``n``, each known by its lowest."""

    def __init__(self, n: int) -> None:
        self._parents = np.arange(n)

    def join_pairs(self, pairs: np.ndarray) -> None:
        for first in range(0, len(pairs), _ROWS_PER_STEP):
            check_interrupt()
            join_pairs(pairs[first : first + _ROWS_PER_STEP], self._parents)

    def join_similar(
        self, signatures: np.ndarray, rows: np.ndarray, buckets: Buckets, least_equal: int
    ) -> None:
        """Check the candidates among ``rows``, which ascend within each bucket."""
        for first in range(0, len(buckets.places), _ROWS_PER_STEP):
            check_interrupt()
            own = slice(first, first + _ROWS_PER_STEP)
            candidates = buckets.places[own], buckets.leaders[own], buckets.previous
            join_similar(signatures, rows, *candidates, least_equal, self._parents)

    def firsts(self) -> np.ndarray:
        flatten(self._parents)
        return self._parents


def near_duplicates(
    texts: Iterable[str],
    *,
    threshold: float = 0.8,
    ngram: int = 5,
    tokenizer: str = "words",
    progress: bool = False,
) -> np.ndarray:
    """For each text, the lowest index in its cluster of near-duplicates.

    The texts are read once, and about 500 bytes are held for each. A cluster is a chain of similar
    pairs, so its ends may be less alike than ``threshold``.

    Parameters
    ----------
    texts : iterable of str
        Or an iterator of Arrow arrays of them, such as a column's batches.
    threshold : float
        The Jaccard similarity of two texts' sets of lower-cased word n-grams at which they are
        joined. It is estimated, with a standard error of 0.02 at 0.8. At 1, the sets must be equal.
    ngram : int
        A text with fewer words matches only those that equal it but for case and spacing.
    tokenizer : {"words", "pieces", "whitespace"}
        As for the vectorizers. "words" ignores punctuation, and here also cuts Thai and its kin.

    Returns
    -------
    ndarray of int64
        ``first[i] == i`` marks the texts to keep.

    Examples
    --------
    >>> story = "the late bus left the square at nine with no one on board"
    >>> near_duplicates([story, "fresh bread", story.upper() + "!", "Fresh  bread"]).tolist()
    [0, 1, 0, 1]
    """
    minhash = MinHash(threshold, ngram, tokenizer)
    signatures = minhash.signatures(texts, progress)
    if len(signatures) > _MAX_TEXTS:
        raise ValueError(f"The limit is {_MAX_TEXTS:,} texts. Use distributed.near_duplicates.")
    clusters, rows = Clusters(len(signatures)), np.arange(len(signatures))

    def find_buckets(rows: np.ndarray, band: tuple[int, int]) -> Buckets:
        return Buckets.of(minhash.keys(signatures, rows, band))

    # Copies go first, so that they cannot crowd other candidates out of a bucket.
    clusters.join_similar(signatures, rows, find_buckets(rows, minhash.WHOLE), N_HASHES)
    rows = rows[clusters.firsts() == rows]
    with progress_bar(progress, "Comparing texts", len(minhash.bands)) as advance:
        for first in range(0, len(minhash.bands), _BANDS_AT_ONCE):
            bands = minhash.bands[first : first + _BANDS_AT_ONCE]
            for buckets in map_blocks(partial(find_buckets, rows), bands):
                clusters.join_similar(signatures, rows, buckets, minhash.least_equal)
                advance(1)
    return clusters.firsts()
