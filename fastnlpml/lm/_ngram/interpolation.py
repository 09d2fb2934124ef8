"""A mixture of models as one back-off model: static interpolation (Stolcke, 2002).

Each n-gram of any model gets the mixture's probability, and each context the back-off that makes
its probabilities sum to 1. A model gives 0 to a word that only others know, so that ``<unk>`` still
means the words that none knows. In a context it reads such a word as ``<unk>``.
"""

from collections.abc import Iterable, Mapping, Set
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastnlpml._arrays import offsets_from, row_numbers
from fastnlpml._checks import check_number
from fastnlpml._threads import check_interrupt, map_blocks, map_ranges, progress_bar, ranges_by_size
from fastnlpml._tokens import Strings, StringTable
from fastnlpml.lm._ngram.kernels import START, UNKNOWN
from fastnlpml.lm._ngram.scoring import WordIds
from fastnlpml.lm._ngram.sentences import Splitter
from fastnlpml.lm._ngram.trie import MARKERS, MAX_NGRAMS, Trie

_BLOCK = 1 << 14
_LEAST_MASS = 1e-6  # less, when left over from float32 probabilities, is mostly their rounding
_LEAST_WEIGHT = 1e-6  # so that tuning leaves no word impossible
_MAX_ITER, _TOLERANCE = 1000, 1e-6


class Component(NamedTuple):
    """A model, and its word ids in the union of the vocabularies."""

    trie: Trie
    to_union: np.ndarray
    from_union: np.ndarray

    @classmethod
    def of(cls, trie: Trie, union: StringTable) -> "Component":
        ids = union.find(trie.words.data, trie.words.spans())
        own = np.full(union.size, UNKNOWN, np.uint32)
        own[ids] = np.arange(len(ids))
        return cls(trie, ids, own)

    def probs(self, stream: np.ndarray, order: int) -> np.ndarray:
        """As `Trie.score`, for ids in the union, and without the logarithm."""
        own = self.from_union[stream]
        scores, _ = self.trie.score(own, min(order, self.trie.order))
        return np.exp(scores) * (((own != UNKNOWN) | (stream == UNKNOWN)) & (stream != START))


def normalised(weights: Any, n_models: int) -> np.ndarray:
    is_listed = getattr(weights, "ndim", 1) == 1 and not isinstance(weights, Mapping | Set)
    listed = list(weights) if is_listed and isinstance(weights, Iterable) else []
    shares = np.array([check_number(own, "Each of weights", 0, 1e300) for own in listed])
    if len(shares) != n_models or not shares.any():
        raise ValueError(
            f"weights must be a list of {n_models} numbers, one for each model and not all 0; got "
            f"{weights!r:.60}."
        )
    return shares / shares.sum()


def _united(tries: list[Trie], weights: np.ndarray) -> tuple[StringTable, list[Component]]:
    """The markers and then every model's words, the likeliest first; and the models over those."""
    table = StringTable(Strings.of(MARKERS))
    ids = [table.add(trie.words.data, trie.words.spans()) for trie in tries]
    probs = np.zeros(table.size)
    for trie, own, weight in zip(tries, ids, weights, strict=True):
        probs[own] += weight * np.exp(trie.log_probs[: len(own)])
    probs[: len(MARKERS)] = np.inf
    union = StringTable(table.strings.take(np.argsort(-probs, kind="stable")))
    return union, [Component.of(trie, union) for trie in tries]


def tuned_weights(tries: list[Trie], splitter: Splitter, text: Any, progress: bool) -> np.ndarray:
    """The weights under which some text is likeliest, by EM (Jelinek and Mercer, 1980)."""
    union, parts = _united(tries, weights := np.full(len(tries), 1 / len(tries)))

    def token_probs(stream: np.ndarray) -> np.ndarray:
        return np.stack([part.probs(stream, part.trie.order) for part in parts])

    blocks = WordIds(union, splitter).map_streams(token_probs, text, progress)
    probs = np.hstack([np.empty((len(parts), 0)), *blocks])
    probs = probs[:, probs.any(axis=0)]
    if not probs.size:
        raise ValueError("tune_on has no sentences. Pass some, or pass weights.")
    for _ in range(_MAX_ITER):
        check_interrupt()
        mixed = np.einsum("i,ij->j", weights, probs)
        before, weights = weights, weights * (probs / mixed).mean(axis=1)
        weights = weights.clip(_LEAST_WEIGHT)
        if np.abs(weights - before).max() < _TOLERANCE:
            break
    return weights / weights.sum()


def mixture(tries: list[Trie], weights: np.ndarray, progress: bool) -> Trie:
    union, parts = _united(tries, weights)
    trie = _union_of_ngrams(union.strings, parts)

    def fill(n: int, first: int, last: int) -> tuple[np.ndarray, np.ndarray]:
        """Set the probabilities of some n-grams, and return their words and those."""
        ngrams = trie.ngrams(n, first, last)
        each = [part.probs(ngrams.ravel(), n)[n - 1 :: n] for part in parts]
        probs = np.einsum("i,ij->j", weights, each).clip(max=1)
        with np.errstate(divide="ignore"):
            trie.log_probs[first:last] = np.log(probs)
        advance(last - first)
        return ngrams, probs

    def fill_contexts(n: int, contexts: tuple[int, int]) -> None:
        """backoff(h) = (1 - sum P(w | h)) / (1 - sum P(w | h')), over the n-grams h w."""
        first, last = np.add(contexts, trie.starts[n - 2])
        bounds = trie.children[first : last + 1].astype(np.int64)
        if bounds[0] == bounds[-1]:
            return
        ngrams, probs = fill(n, bounds[0], bounds[-1])
        scores, _ = trie.score(ngrams[:, 1:].ravel(), n - 1)
        lower = np.exp(scores[n - 2 :: n - 1]) * (ngrams[:, -1] != START)
        parents = row_numbers(bounds)
        left, lower_left = (1 - np.bincount(parents, own, last - first) for own in (probs, lower))
        trie.backoffs[first:last] = np.log(left.clip(_LEAST_MASS) / lower_left.clip(_LEAST_MASS))

    with progress_bar(progress, "Mixing n-grams", int(trie.starts[-1])) as advance:
        map_ranges(lambda first, last: len(fill(1, first, last)), union.size, _BLOCK)
        for n in range(2, trie.order + 1):  # each order needs the back-offs of those below
            children = trie.children[trie.starts[n - 2] : trie.starts[n - 1] + 1]
            map_blocks(partial(fill_contexts, n), ranges_by_size(children.astype(np.int64), _BLOCK))
    return trie


def _union_of_ngrams(words: Strings, parts: list[Component]) -> Trie:
    """A trie of every model's n-grams, with weights that are still to be set."""
    last_words, fan_outs = [np.arange(words.size, dtype=np.uint32)], []
    places = [part.to_union.astype(np.int64) for part in parts]  # of its nodes of one order

    def keys_of(n: int, at: int) -> np.ndarray:
        """Numbers that sort as a model's n-grams should in the union."""
        trie, to_union, _ = parts[at]
        if n > trie.order:
            return np.empty(0, np.int64)
        bounds = trie.children[trie.starts[n - 2] : trie.starts[n - 1] + 1]
        own = to_union[trie.last_words[bounds[0] : bounds[-1]]]
        return np.repeat(places[at] << 32, np.diff(bounds)) | own

    for n in range(2, max(part.trie.order for part in parts) + 1):
        keys = map_blocks(partial(keys_of, n), range(len(parts)))
        union, inverse = np.unique(np.concatenate(keys), return_inverse=True)
        places = np.split(inverse, np.cumsum(list(map(len, keys)))[:-1])
        fan_outs.append(np.bincount(union >> 32, minlength=len(last_words[-1])))
        last_words.append(union.astype(np.uint32))
        if sum(map(len, last_words)) > MAX_NGRAMS:
            raise ValueError(f"The limit is {MAX_NGRAMS:,} distinct n-grams. Prune the models.")
    starts = offsets_from(list(map(len, last_words)))
    children = words.size + offsets_from(np.concatenate([np.empty(0, np.int64), *fan_outs]))
    log_probs, backoffs = np.empty(starts[-1], np.float32), np.zeros(starts[-2], np.float32)
    nodes = np.concatenate(last_words), log_probs, backoffs, children.astype(np.uint32)
    return Trie(words, starts, *nodes)
