"""What the text readers return, and how their blocks are joined and cut into batches."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain
from typing import Any

BATCH_CHARACTERS = 4_000_000

# Reasons for skipping a row.
EMPTY_ROW = "empty row"
ABOVE_TABLE = "above the table"
REPEATED_HEADER = "repeated header"
HIDDEN_FILE = "hidden file"
NO_TEXT = "no text"
NO_LABEL = "no label"


@dataclass(repr=False)
class Table:
    """Texts and their labels, as read from files.

    Attributes
    ----------
    texts : list of str
    labels : list or None
        One for each text, or None if no labels were asked for or the file has none.
    skipped : dict
        How many rows were left out, by reason.
    columns : tuple of str
        The names of the first file's columns, where it names them.

    Examples
    --------
    >>> Table(["fine", "poor"], ["pos", "neg"], {"empty row": 1})
    <Table of 2 labelled texts; skipped {'empty row': 1}>
    """

    texts: list[str]
    labels: list[Any] | None = None
    skipped: dict[str, int] = field(default_factory=dict)
    columns: tuple[str, ...] = field(default=(), compare=False)

    def __len__(self) -> int:
        return len(self.texts)

    def __repr__(self) -> str:
        kind = "unlabelled" if self.labels is None else "labelled"
        skipped = f"; skipped {self.skipped}" if self.skipped else ""
        return f"<Table of {len(self):,} {kind} texts{skipped}>"


def joined(blocks: Sequence[Table]) -> Table:
    """One table of all the blocks. If any label is a list, then all become lists."""
    skipped: Counter[str] = Counter()
    for block in blocks:
        skipped.update(block.skipped)
    labels = None
    deciding = [block for block in blocks if block.texts] or blocks
    if any(block.labels is not None for block in deciding):
        labels = list(chain.from_iterable(block.labels or () for block in blocks))
        if list in set(map(type, labels)):
            labels = _as_lists(labels)
    texts = list(chain.from_iterable(block.texts for block in blocks))
    columns = next((block.columns for block in blocks if block.columns), ())
    return Table(texts, labels, dict(+skipped), columns)


def _as_lists(labels: list[Any]) -> list[Any]:
    return [label if isinstance(label, list) else [label] for label in labels]


def batches(blocks: Iterable[Table], size: int) -> Iterator[Table]:
    """Cut blocks of any size into tables of ``size`` texts, or fewer where texts are long."""
    held: list[Table] = []
    count = characters = 0
    lists = False
    for block in blocks:
        if block.labels:
            lists = lists or list in set(map(type, block.labels))
            block.labels = _as_lists(block.labels) if lists else block.labels
        ends = [0, *accumulate(map(len, block.texts))]
        start, skipped = 0, block.skipped
        while start < len(block):
            # A full batch waits for the next text, so that rows skipped at the end count in it.
            if count == size or characters >= BATCH_CHARACTERS:
                yield joined(held)
                held, count, characters = [], 0, 0
            full = bisect_left(ends, ends[start] + BATCH_CHARACTERS - characters, start + 1)
            stop = min(len(block), start + size - count, full)
            labels = None if block.labels is None else block.labels[start:stop]
            held.append(Table(block.texts[start:stop], labels, skipped, block.columns))
            count += stop - start
            characters += ends[stop] - ends[start]
            start, skipped = stop, {}
        if not block.texts:
            held = [joined([*held, block])]
    if (last := joined(held)).texts or last.skipped:
        yield last
