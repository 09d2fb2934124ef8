"""The one way in for sentences that are cut into tokens already."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from itertools import chain, groupby, islice
from operator import iadd
from typing import Any, Self

import numpy as np

from fastnlpml._arrays import offsets_of
from fastnlpml._threads import ranges_by_size
from fastnlpml._tokens.analyzer import Analyzer, Block, Tokenised, Tokens
from fastnlpml._tokens.strings import Spans, Strings, spans_of
from fastnlpml._tokens.texts import (
    MOST_TEXTS,
    as_arrow,
    check_texts,
    is_missing,
    plain_items,
    text_blocks,
)

_TOKENS_PER_BLOCK = 1 << 16


@dataclass(eq=False)
class TokenLists:
    """Sentence i is ``rows[i]``, which is ``items[offsets[i]:offsets[i + 1]]``.

    In messages it is ``name[first + i]``. The items may be anything: words, tags or tuples.
    """

    rows: list[Any]
    offsets: np.ndarray
    name: str = "sentences"
    first: int = 0

    @classmethod
    def of(cls, sentences: Any, name: str, unit: str = "tokens", first: int = 0) -> Self:
        """Read any iterable or column of sentences, each as `as_token_list` takes it."""
        if isinstance(sentences, str | bytes | Mapping) or not isinstance(sentences, Iterable):
            kind = type(sentences).__name__
            raise TypeError(f"{name} must be a list of sentences, not a {kind}.")
        rows = list(plain_items(sentences))
        if not set(map(type, rows)) <= {list, tuple}:
            rows = [as_token_list(row, f"{name}[{at}]", unit) for at, row in enumerate(rows, first)]
        return cls(rows, offsets_of(rows), name, first)

    @cached_property
    def items(self) -> list[Any]:
        return reduce(iadd, self.rows, [])

    def spans(self) -> Spans:
        """The items, which must be strings, as UTF-8."""
        try:
            return spans_of(self.items)
        except TypeError:
            at = next(at for at, item in enumerate(self.items) if not isinstance(item, str))
            raise TypeError(
                f"{self.place(at)} is {self.items[at]!r:.60}. Tokens must be strings: "
                "pass str(token)."
            ) from None

    def place(self, item: int) -> str:
        """What a message calls one of the items."""
        sentence = int(np.searchsorted(self.offsets, item, "right")) - 1
        return f"{self.name}[{self.first + sentence}][{item - self.offsets[sentence]}]"

    def part(self, first: int, last: int) -> Self:
        """Some of the sentences, which keep their numbers in messages."""
        offsets = self.offsets[first : last + 1] - self.offsets[first]
        return replace(self, rows=self.rows[first:last], offsets=offsets, first=self.first + first)


def as_token_list(sentence: Any, name: str, unit: str = "tokens") -> list[Any]:
    """One sentence: any iterable that has an order and is not a string."""
    if not _is_token_list(sentence):
        raise TypeError(f"{name} is {sentence!r:.60}, where a sentence's list of {unit} belongs.")
    return sentence.tolist() if isinstance(sentence, np.ndarray) else list(plain_items(sentence))


def _is_token_list(item: Any) -> bool:
    is_ordered = isinstance(item, Iterable) and not isinstance(item, str | bytes | Mapping | Set)
    return is_ordered and getattr(item, "ndim", 1) > 0


def holds_token_lists(texts: Any) -> tuple[bool, Any]:
    """Whether the first item is a list of tokens, and the texts with that item still in them."""
    if not (_is_token_list(texts) and as_arrow(texts) is None):
        return False, texts
    items = plain_items(texts)
    head = list(islice(items, 1))
    texts = chain(head, items) if isinstance(texts, Iterator) else texts
    return bool(head) and _is_token_list(head[0]), texts


def sentence_blocks(
    sentences: Any,
    analyzer: Analyzer,
    name: str = "sentences",
    scan: Callable[[Strings], Tokens] | None = None,
    given: Callable[[Tokens], Tokens] | None = None,
) -> Iterator[Block]:
    """Blocks of strings, of token lists or of both, read no further ahead than one batch.

    ``scan``, or else the analyzer, cuts the strings. Given tokens are only spelt as the analyzer
    spells its own, and then go through ``given``. A Corpus is taken as it is.
    """
    scan = scan or analyzer.scan

    def string_blocks(strings: Any, first: int) -> Iterator[Block]:
        for encode in text_blocks(strings, name=name, first=first):
            yield partial(_scanned, scan, encode)

    if isinstance(sentences, Tokenised):
        yield from sentences._tokens.blocks()
        return
    is_table_of_tokens = isinstance(sentences, np.ndarray) and sentences.shape[1:] > (1,)
    if not is_table_of_tokens and as_arrow(check_texts(sentences, name)) is not None:
        yield from string_blocks(sentences, 0)
        return
    items, first, n_wanted = plain_items(sentences), 0, 64
    while batch := list(islice(items, n_wanted)):
        size = 1
        for are_strings, run in _runs(batch):
            if are_strings:
                yield from string_blocks(run, first)
                size += sum(map(len, run[::16])) * min(len(run), 16)
            else:
                lists = TokenLists.of(run, name, first=first)
                for rows in ranges_by_size(lists.offsets, _TOKENS_PER_BLOCK):
                    yield partial(_spelt, analyzer, lists.part(*rows), given)
                size += int(lists.offsets[-1])
            first += len(run)
        n_wanted = min(MOST_TEXTS, 1 + 4 * _TOKENS_PER_BLOCK * len(batch) // size)


def _runs(batch: list[Any]) -> list[tuple[bool, list[Any]]]:
    """Runs of strings and of token lists. A missing value goes with strings, which name it."""
    kinds = set(map(type, batch))
    if kinds == {str} or kinds <= {list, tuple}:
        return [(str in kinds, batch)]
    runs = groupby(batch, lambda item: isinstance(item, str | bytes) or is_missing(item))
    return [(are_strings, list(run)) for are_strings, run in runs]


def _scanned(scan: Callable[[Strings], Tokens], encode: Callable[[], Strings]) -> Tokens:
    return scan(encode())


def _spelt(analyzer: Analyzer, lists: TokenLists, given: Any) -> Tokens:
    tokens = Tokens(*analyzer.spell(lists.spans()), lists.offsets)
    return given(tokens) if given else tokens
