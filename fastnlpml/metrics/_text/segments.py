"""Check translations and their references, and hand them to the pool in blocks.

Items with the same references, as in an n-best list or in several systems' output, are brought
together, so that those references are tokenised and counted once.
"""

from collections.abc import Callable, Iterable, Mapping, Set
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from fastnlpml._arrays import offsets_from, offsets_of, split_rows
from fastnlpml._scoring import BuiltinMetric, number_distinct
from fastnlpml._threads import map_blocks, ranges_by_size
from fastnlpml._tokens import is_missing, text_offsets
from fastnlpml.metrics._text.kernels import clipped_matches
from fastnlpml.metrics._text.tokenizers import Symbols

BLOCK_SIZE = 1 << 17  # characters
MAX_CHARACTERS = 50_000_000  # in one item: a translation and its references
MAX_ALIGNED = 500_000  # symbols in a text whose edits are counted, which takes quadratic time
MAX_ORDER = 100
_N_SAMPLED = 100  # texts, which are enough to tell words from sentences


class Segments(NamedTuple):
    """Each distinct set of references is kept once. Translation i has set ``set_of_item[i]``."""

    translations: list[str]
    references: list[str]
    set_offsets: np.ndarray
    set_of_item: np.ndarray


class Block(NamedTuple):
    """References, then translations. A group is a range of the first and one of the second."""

    texts: list[str]
    groups: np.ndarray  # (n_groups, 4)


class TextMetric(BuiltinMetric):
    """A metric of translations, whose signature is written as sacreBLEU's."""

    kind = "text"
    bounds = (0.0, 100.0)
    shares_gold = True

    def _settings(self, references: list[str] | None) -> str:
        """The end of the signature. Given references, it has the settings that they decide."""
        raise NotImplementedError

    def _count(self, block: Block) -> np.ndarray:
        """The statistics of each translation in a block."""
        raise NotImplementedError

    def rows(self, gold: Any, predicted: Any) -> np.ndarray:
        return rows_by_block(self._count, read_segments(gold, predicted))

    @property
    def signature(self) -> str:
        return f"{self.name}|{self._settings(None)}"

    def signature_on(self, gold: Any) -> str:
        references, set_offsets, _ = _reference_sets(_as_list(gold))
        n, *others = np.unique(np.diff(set_offsets))
        return f"{self.name}|nrefs:{'var' if others else n}|{self._settings(references)}"


def pairs(groups: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The texts in every pair of translation and reference, and each translation's first pair."""
    n_translations = groups[:, 3] - groups[:, 2]
    n_references = np.repeat(groups[:, 1] - groups[:, 0], n_translations)
    runs = offsets_from(n_references)
    shifts = np.repeat(groups[:, 0], n_translations) - runs[:-1]
    translations = np.repeat(np.arange(groups[0, 2], groups[-1, 3]), n_references)
    return translations, np.repeat(shifts, n_references) + np.arange(runs[-1]), runs[:-1]


def matches_by_pair(symbols: Symbols, groups: np.ndarray, n_orders: int) -> np.ndarray:
    """The clipped matches of each order, for each of ``pairs``."""
    if len(groups) == groups[-1, 1]:
        return clipped_matches(*symbols, groups, n_orders)
    # Each reference is a group of its own, so the kernel's rows come reference by reference.
    translations, references, _ = pairs(groups)
    groups = np.repeat(groups, groups[:, 1] - groups[:, 0], axis=0)
    groups[:, 0] = np.arange(len(groups))
    groups[:, 1] = groups[:, 0] + 1
    rows = (offsets_from(groups[:, 3] - groups[:, 2])[:-1] - groups[:, 2])[references]
    return clipped_matches(*symbols, groups, n_orders)[rows + translations]


def best_of_runs(scores: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """Each translation's first pair with the highest score."""
    if len(runs) == len(scores):
        return runs
    highest = np.repeat(np.maximum.reduceat(scores, runs), np.diff(runs, append=len(scores)))
    best = np.flatnonzero(scores == highest)
    return best[best.searchsorted(runs)]


def check_lengths(offsets: np.ndarray, block: Block, name: str, limit: int = MAX_ALIGNED) -> Any:
    """The number of symbols in each text, which a metric that aligns them must bound."""
    if (lengths := np.diff(offsets)).max() > limit:
        raise ValueError(
            f"The text {block.texts[lengths.argmax()]!r:.60} has {lengths.max():,} "
            f"{'characters' if name == 'cer' else 'words'}, and the limit of {name} is {limit:,}. "
            "Cut it into segments."
        )
    return lengths


def read_segments(gold: Any, predicted: Any) -> Segments:
    translations, items = _translations(predicted), _as_list(gold)
    references, set_offsets, set_of_item = _reference_sets(items)
    sample = references[:: 1 + len(references) // _N_SAMPLED]
    if len(references) > len(set_offsets) - 1 and not _have_spaces(sample):
        sets = split_rows(references, set_offsets)
        _refuse_tokens(items, [sets[at] for at in set_of_item.tolist()], translations)
    return Segments(translations, references, set_offsets, set_of_item)


def _have_spaces(texts: list[str]) -> bool:
    """Whether most of the texts are several words."""
    return 2 * sum(len(text.split(maxsplit=1)) > 1 for text in texts) > len(texts)


def _refuse_tokens(items: list, references: list[list[str]], translations: list[str]) -> None:
    """Lists of single words are tokens if the translations are as long as a list, not as a word."""
    lists = [at for at, one in enumerate(references) if one[1:] and not isinstance(items[at], Set)]
    sample = lists[:: 1 + len(lists) // _N_SAMPLED]
    longest = sum(max(map(len, references[at])) for at in sample)
    joined = sum(sum(map(len, references[at])) for at in sample)
    texts = [translations[at] for at in sample]
    written = sum(len(word) for text in texts for word in text.split())
    if min(written, joined) > 2 * longest or (
        2 * written > longest + joined and _have_spaces(texts)
    ):
        raise ValueError(
            f"gold[{lists[0]}] is {items[lists[0]]!r:.60}, which looks like tokens, but references "
            "are strings: join each one's tokens with spaces. If each word is a whole reference, "
            "pass a set per item."
        )


def rows_by_block(count: Callable[[Block], np.ndarray], segments: Segments) -> np.ndarray:
    """A row for each item, where ``count`` gives one for each translation of a block."""
    translations, references, set_offsets, set_of_item = segments
    set_sizes = np.diff(text_offsets(references)[set_offsets])
    sizes = np.diff(text_offsets(translations))
    if (item_sizes := sizes + set_sizes[set_of_item]).max() > MAX_CHARACTERS:
        raise ValueError(
            f"Item {item_sizes.argmax()} has {item_sizes.max():,} characters, and the limit is "
            f"{MAX_CHARACTERS:,}. Pass a sentence or a document per item."
        )
    order = np.argsort(set_of_item, kind="stable")
    sets, runs = set_of_item[order], offsets_from(np.bincount(set_of_item))
    # A translation is read once for each of its references, at most.
    costs = (sizes[order] + 1) * np.diff(set_offsets)[sets]
    costs[runs[:-1]] += set_sizes
    rows = np.array(translations, object)[order]

    def count_block(bounds: tuple[int, int]) -> np.ndarray:
        first, last = bounds
        edges = slice(sets[first], sets[last - 1] + 2)
        wanted = set_offsets[edges]
        texts = references[wanted[0] : wanted[-1]]
        wanted, given = wanted - wanted[0], runs[edges].clip(first, last) - first + len(texts)
        groups = np.column_stack([wanted[:-1], wanted[1:], given[:-1], given[1:]])
        return count(Block(texts + rows[first:last].tolist(), groups))

    blocks = map_blocks(count_block, ranges_by_size(offsets_from(costs), BLOCK_SIZE))
    statistics = np.empty((len(order), *blocks[0].shape[1:]))
    statistics[order] = np.concatenate(blocks)
    return statistics


def _as_list(items: Any) -> list:
    return items.tolist() if isinstance(items, np.ndarray) else list(items)


def _translations(predicted: Any) -> list[str]:
    texts = _as_list(predicted)
    if set(map(type, texts)) == {str}:
        return texts
    return [_text(text, f"predicted[{index}]") for index, text in enumerate(texts)]


def _text(value: Any, place: str) -> str:
    if isinstance(value, str):
        return str.__str__(value)  # a subclass may misreport its length
    if is_missing(value):
        raise ValueError(f"{place} is missing ({value}). Drop that item or replace it with ''.")
    raise TypeError(
        f"{place} is {value!r:.60}, not a string. Pass whole sentences; join tokens with spaces."
    )


def _reference_sets(items: list) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The distinct sets of references end to end, their offsets, and which is each item's."""
    kinds = set(map(type, items))
    if kinds == {str}:
        references, set_of_item = number_distinct(items)
        return references, np.arange(len(references) + 1), set_of_item
    if kinds <= {list, tuple} and all(items) and set(map(type, chain(*items))) == {str}:
        sets = list(map(tuple, items))
    else:
        sets = [_references(item, f"gold[{index}]") for index, item in enumerate(items)]
    sets, set_of_item = number_distinct(sets)
    return list(chain.from_iterable(sets)), offsets_of(sets), set_of_item


def _references(item: Any, place: str) -> tuple[str, ...]:
    if isinstance(item, str | bytes | Mapping) or not isinstance(item, Iterable):
        item, places = [item], "{}"
    else:
        places = "{}[{}]"
    given = [(at, text) for at, text in enumerate(item) if not is_missing(text)]
    if not given:
        raise ValueError(f"{place} has no reference. Give it one, or drop that item.")
    texts = [_text(text, places.format(place, at)) for at, text in given]
    return tuple(sorted(texts) if isinstance(item, Set) else texts)  # order breaks chrF's ties
