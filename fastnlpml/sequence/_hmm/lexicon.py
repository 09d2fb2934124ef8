"""P(tag | word) for any word, from its shape, its endings, its lower case and then itself.

Each step is a Witten-Bell (1991) interpolation with the last. Endings are learned from rare words,
as in TnT (Brants, 2000).
"""

from typing import Any, NamedTuple

import numpy as np

from fastnlpml._arrays import offsets_from, row_numbers
from fastnlpml._storage import Record
from fastnlpml._tokens import (
    Spans,
    Strings,
    StringTable,
    Unicode,
    read_strings,
    read_unicode,
    strings_state,
)
from fastnlpml.sequence._features.kernels import shape_tokens
from fastnlpml.sequence._hmm.kernels import suffix_keys, witten_bell

MAX_SUFFIX = 32
# Unknown words behave like those seen at most this often, so only these teach the endings.
RARE = 10
# How much the evidence so far counts against that of endings, lower case and the word itself.
# These were chosen on English EWT's development set and a tenth of CoNLL-2000's training set.
PRIOR_WEIGHTS = (2.0, 4.0, 0.5)
_WORDS_PER_STEP = 2**16  # a table makes room for every span that it is given
_PARTS = ("endings", "lowered", "words")


class TagCounts(NamedTuple):
    """String i had ``tags[offsets[i]:offsets[i + 1]]``, each as often as ``counts`` says."""

    strings: Strings
    offsets: np.ndarray
    tags: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(
        cls, strings: Strings, ids: np.ndarray, tags: np.ndarray, weights: np.ndarray | None = None
    ) -> "TagCounts":
        n_tags = int(tags.max()) + 1
        keys = ids.astype(np.int64) * n_tags + tags
        counts: np.ndarray
        if weights is None:
            pairs, counts = np.unique(keys, return_counts=True)
        else:
            pairs, inverse = np.unique(keys, return_inverse=True)
            counts = np.bincount(inverse, weights)
        offsets = offsets_from(np.bincount(pairs // n_tags, minlength=strings.size))
        return cls(strings, offsets, pairs % n_tags, counts.astype(np.float64))

    def state(self) -> dict[str, Any]:
        return self._asdict() | {"strings": strings_state(self.strings)}

    @classmethod
    def read(cls, record: Record, n_tags: int) -> "TagCounts":
        strings = read_strings(record.record("strings"))
        tags = record.array("tags", np.int64, None, below=n_tags)
        counts = record.array("counts", np.float64, len(tags))
        are_counts = (counts >= 1) & (counts < 2**48) & (counts % 1 == 0)
        record.require(are_counts.all(), "has counts that are not positive whole numbers")
        return cls(strings, record.offsets("offsets", strings.size, len(tags)), tags, counts)


class Lexicon(NamedTuple):
    novel: np.ndarray  # the probability of each tag for a word about which nothing is known
    max_suffix: int
    endings: TagCounts
    lowered: TagCounts
    words: TagCounts
    unicode: Unicode

    def state(self) -> dict[str, Any]:
        parts = {name: getattr(self, name).state() for name in _PARTS}
        plain = {"novel": self.novel, "max_suffix": self.max_suffix, "unicode": self.unicode.value}
        return plain | parts

    @classmethod
    def read(cls, record: Record, n_tags: int) -> "Lexicon":
        endings, lowered, words = (TagCounts.read(record.record(name), n_tags) for name in _PARTS)
        novel = record.array("novel", np.float64, n_tags)
        max_suffix = record.integer("max_suffix", 0, MAX_SUFFIX)
        return cls(novel, max_suffix, endings, lowered, words, read_unicode(record))

    def tables(self) -> tuple[StringTable, ...]:
        return tuple(StringTable(part.strings) for part in (self.endings, self.lowered, self.words))

    def tag_proba(self, words: Spans, tables: tuple[StringTable, ...]) -> np.ndarray:
        """P(tag | word), a row per word."""
        lower, endings = _views(words, self.max_suffix, self.unicode)
        proba = np.tile(self.novel, (len(words.spans), 1))
        parts, keys = (self.endings, self.lowered, self.words), (endings, lower, words)
        for part, table, key, prior_weight in zip(parts, tables, keys, PRIOR_WEIGHTS, strict=True):
            contexts = table.find(*key).reshape(len(proba), -1)
            witten_bell(proba, contexts, part.offsets, part.tags, part.counts, prior_weight)
        return proba


def distinct(words: Spans) -> tuple[Strings, np.ndarray]:
    """The distinct strings in order of appearance, and each word's uint32 index among them."""
    table, steps = StringTable(), range(0, len(words.spans), _WORDS_PER_STEP)
    ids = [table.add(words.text, words.spans[at : at + _WORDS_PER_STEP]) for at in steps]
    return table.strings, np.concatenate(ids)


def learn_lexicon(
    tokens: Spans, tags: np.ndarray, n_tags: int, max_suffix: int, unicode: Unicode
) -> Lexicon:
    words = TagCounts.of(*distinct(tokens), tags)
    owners = row_numbers(words.offsets)
    lower, endings = _views(Spans(words.strings.data, words.strings.spans()), max_suffix, unicode)
    lower_strings, lower_ids = distinct(lower)
    lowered = TagCounts.of(lower_strings, lower_ids[owners], words.tags, words.counts)

    frequencies = np.bincount(owners, words.counts)
    rare = frequencies[owners] <= max(RARE, frequencies.min())
    keys = endings.spans.reshape(-1, max_suffix + 1, 2)[owners[rare]]
    present = keys[:, :, 1] > keys[:, :, 0]
    rare_tags = words.tags[rare]
    ending_tags = np.repeat(rare_tags, present.sum(axis=1))
    by_ending = TagCounts.of(*distinct(Spans(endings.text, keys[present])), ending_tags)
    novel = np.bincount(rare_tags, minlength=n_tags) + 1 / n_tags
    return Lexicon(novel / novel.sum(), max_suffix, by_ending, lowered, words, unicode)


def _views(words: Spans, max_suffix: int, unicode: Unicode) -> tuple[Spans, Spans]:
    """The words in lower case, and ``max_suffix + 1`` keys for each: its shape with an ending."""
    lower = unicode.lower(words)
    text, keys = suffix_keys(*lower, *shape_tokens(*words, unicode.table, 1), max_suffix)
    return lower, Spans(text, keys.reshape(-1, 2))
