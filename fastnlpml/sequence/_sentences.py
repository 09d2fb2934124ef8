"""A tagger's sentences and tags, checked and laid end to end."""

import threading
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import iadd, itemgetter
from typing import Any, NamedTuple

import numpy as np

from fastnlpml._arrays import encode_labels, split_rows
from fastnlpml._scoring import number_distinct
from fastnlpml._threads import ranges_by_size
from fastnlpml._tokens import Spans, TokenLists, Unicode, spans_of

OPEN = -1  # the code of a tag that is None
TOKENS_PER_BLOCK = 6000
_FEW_COLUMNS = 3


@dataclass(eq=False)
class Sentences(TokenLists):
    """Sentences whose tokens are strings, or tuples of them with a string for each column."""

    # Reading tokens holds the GIL, so the parts take turns. Two threads that read at once would
    # pass the GIL back and forth at every short call, and reach their long kernels together.
    turn: AbstractContextManager[Any] = field(default_factory=threading.Lock)

    @property
    def n_columns(self) -> int:
        """Of the first token."""
        token = next(row for row in self.rows if row)[0]
        return len(token) if isinstance(token, tuple | list | np.ndarray) else 1

    def column(self, column: int, unicode: Unicode) -> Spans:
        """One column of every token, spelt as these rules read it."""
        return unicode.compose(self._column(column))

    def _column(self, column: int) -> Spans:
        if column < len(self._all_columns):
            return self._all_columns[column]
        if self._kinds <= {tuple, list}:
            with suppress(IndexError, TypeError):
                return spans_of(list(map(itemgetter(column), self.items)))
        return spans_of([self._cell(at, column) for at in range(len(self.items))])

    @cached_property
    def _kinds(self) -> set[type]:
        return set(map(type, self.items))

    @cached_property
    def _all_columns(self) -> list[Spans]:
        """Every column in one call, where all tokens are strings or the same few strings."""
        if self._kinds == {str}:
            return [spans_of(self.items)]
        widths = set(map(len, self.items)) if self._kinds <= {tuple, list} else set()
        if len(widths) == 1 and (width := widths.pop()) <= _FEW_COLUMNS:
            with suppress(TypeError):
                text, spans = spans_of(reduce(iadd, self.items, []))
                return [
                    Spans(text, spans.take(np.arange(at, len(spans), width), 0))
                    for at in range(width)
                ]
        return []

    def _cell(self, at: int, column: int) -> str:
        token = self.items[at]
        cells = token if isinstance(token, tuple | list | np.ndarray) else (token,)
        if column >= len(cells):
            raise ValueError(
                f"In {self.place(at)}, {token!r:.80} has no column {column}. "
                "Pass each token as a tuple with every column that the features use."
            )
        if not isinstance(cells[column], str):
            raise TypeError(
                f"In {self.place(at)}, {token!r:.80} is not a string or a tuple of strings. "
                "For dicts of features, use features=None."
            )
        return cells[column]


class Columns(NamedTuple):
    """Sentences whose tokens are spans of bytes already. It serves wherever `Sentences` does."""

    columns: list[Spans]
    offsets: np.ndarray
    first: int = 0
    turn: AbstractContextManager[Any] = nullcontext()  # any number of threads read these at once

    @property
    def n_columns(self) -> int:
        return len(self.columns)

    def part(self, first: int, last: int) -> "Columns":
        offsets = self.offsets[first : last + 1]
        columns = [Spans(text, spans[offsets[0] : offsets[-1]]) for text, spans in self.columns]
        return Columns(columns, offsets - offsets[0], self.first + first)

    def column(self, column: int, unicode: Unicode) -> Spans:
        return self.columns[column]


def block_ranges(offsets: np.ndarray) -> list[tuple[int, int]]:
    """Ranges of sentences. Each counts as a token more, since each has its boundaries."""
    return ranges_by_size(offsets + np.arange(len(offsets)), TOKENS_PER_BLOCK) or [(0, 0)]


def encode_tags(
    tags: Any, offsets: np.ndarray, name: str = "tags", classes: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, or those given, and each token's int32 code, with OPEN for None."""
    given = TokenLists.of(tags, name, "tags")
    if len(given.offsets) != len(offsets):
        raise ValueError(
            f"There are {len(offsets) - 1:,} sentences, but {name} has {len(given.offsets) - 1:,}."
        )
    if (unequal := np.diff(given.offsets) != np.diff(offsets)).any():
        at = int(np.argmax(unequal))
        raise ValueError(
            f"In sentence {at} there are {np.diff(offsets)[at]} tokens, but {name}[{at}] has "
            f"{np.diff(given.offsets)[at]}. Give each token one tag."
        )
    try:
        found, numbered = number_distinct(given.items)
    except TypeError:
        raise TypeError(f"{name} must hold a string or a whole number for each token.") from None
    distinct = [tag for tag in found if tag is not None]
    for tag in distinct:
        if tag != tag:
            raise ValueError(f"{given.place(given.items.index(tag))} is NaN. Use None.")
    if classes is None:
        if not distinct:
            raise ValueError(f"No token has a tag in {name}, so there is nothing to learn.")
        classes = encode_labels(distinct, name=f"the distinct {name}").classes
    code_of = {None: OPEN} | {tag: code for code, tag in enumerate(classes.tolist())}
    for tag in distinct:
        if tag not in code_of:
            raise ValueError(
                f"{given.place(given.items.index(tag))} is {tag!r}, which the model "
                f"does not know. Its labels are: {', '.join(map(repr, classes.tolist())):.400}."
            )
    return classes, np.array([code_of[tag] for tag in found], np.int32)[numbered]


def tag_lists(classes: np.ndarray, codes: np.ndarray, offsets: np.ndarray) -> list[list[Any]]:
    """A list of tags for each sentence."""
    return split_rows(classes.astype(object)[codes].tolist(), offsets)
