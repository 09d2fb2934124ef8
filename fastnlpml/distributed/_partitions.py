"""A user's Dask collections as lazy partitions, with each text's label beside it."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from fastnlpml._arrays import check_sample_weight, encode_labels, offsets_from
from fastnlpml._checks import check_same_length
from fastnlpml._protocols import all_classes, check_one_label_per_text, read_targets
from fastnlpml.distributed._tasks import compute, on_each, require_dask

Partitions = dict[int, tuple]  # lazy texts, and any labels and weights, by the partition's number

_SHUFFLE = "diskshuffle|taskshuffle|shuffle-barrier"
_AFTER_SHUFFLE = "sort_index|blockwisemerge"  # these outlive a persist, in a fused task's name
_APART = (
    "The texts and what goes with them were shuffled apart, so their rows may not pair. Pass the "
    "columns of one dataframe. Persist that, and not each column or a bag or array made from each."
)


def check_collection(collection: Any, name: str) -> None:
    """Refuse all but a bag, or one column of a dataframe or array."""
    kind = type(collection).__name__
    if not require_dask().is_dask_collection(collection) or not hasattr(collection, "to_delayed"):
        raise TypeError(
            f"{name} must be a Dask bag or a column of a Dask dataframe; got a {kind}. Make one "
            "with dask.bag.from_sequence, or use the model's own methods on data in memory."
        )
    if getattr(collection, "ndim", 1) != 1:
        columns = ", ".join(map(str, getattr(collection, "columns", ())))
        raise ValueError(
            f"{name} must be one column, but this {kind} has {collection.ndim} dimensions. "
            f"Select one{f' of: {columns}' if columns else ''}."
        )


def partitions_of(collection: Any) -> Partitions:
    return {index: (part,) for index, part in enumerate(collection.to_delayed())}


class Targets(NamedTuple):
    """What all partitions' labels are encoded against."""

    classes: np.ndarray
    as_lists: bool


def pair_up(texts: Any, labels: Any, weights: Any = None) -> tuple[Partitions, Targets]:
    """The texts, labels and any weights of each partition that has texts. They pair by position."""
    columns = _in_one_graph(texts, labels, *([] if weights is None else [weights]))
    lazy = [
        list(on_each(survey, {index: (part,) for index, part in enumerate(parts)}).values())
        for survey, parts in zip((_survey_texts, _survey, _survey_weights), columns, strict=False)
    ]
    surveys = compute(lazy)
    text_starts, *starts = (offsets_from([length for length, _ in own]) for own in surveys)
    check_one_label_per_text(text_starts[-1], starts[0][-1])
    targets = _all_targets({at: own for at, (length, own) in enumerate(surveys[1]) if length})
    if weights is not None:
        check_same_length(texts=int(text_starts[-1]), sample_weight=int(starts[1][-1]))
        if not any(is_weighty for _, is_weighty in surveys[2]):
            raise ValueError("sample_weight must contain at least one non-zero number.")

    def between(parts: list, starts: np.ndarray, first: int, last: int) -> Any:
        low = int(np.searchsorted(starts, first, "right")) - 1
        high = int(np.searchsorted(starts, last, "left"))
        if high - low == 1 and (starts[low], starts[high]) == (first, last):
            return parts[low]
        start, read = int(starts[low]), _labels if parts is columns[1] else read_weights
        cut = require_dask().delayed(_cut, pure=False)
        return cut(read, parts[low:high], first - start, last - start)

    others = list(zip(columns[1:], starts, strict=True))
    pairs = {
        index: (columns[0][index], *(between(*other, first, last) for other in others))
        for index, (first, last) in enumerate(pairwise(text_starts.tolist()))
        if first < last
    }
    return pairs, targets


def _in_one_graph(first: Any, *others: Any) -> list[list]:
    """The lazy partitions of each, with every step that they have in common run once.

    Optimised apart, each column would go through a shuffle of its own, and Dask's shuffles do not
    keep the order of rows.
    """
    columns, are_opaque = (first, *others), False
    if all(hasattr(column, "to_frame") for column in columns):
        from dask.dataframe.dask_expr._expr import are_co_aligned
        from dask.dataframe.dask_expr.io import FromGraph

        # Optimised together, they read no other column.
        if are_co_aligned(*(column.expr for column in columns)):
            named = {f"column {at}": column for at, column in enumerate(others)}
            parts = first.to_frame("text").assign(**named).to_delayed()
            return [[part[name] for part in parts] for name in ("text", *named)]
        persisted = ({one._name for one in c.expr.find_operations(FromGraph)} for c in columns)
        are_opaque = len({*map(frozenset, persisted)}) > 1
    shuffles, traces = ({_tasks(c, name) for c in columns} for name in (_SHUFFLE, _AFTER_SHUFFLE))
    if len(shuffles) > 1 or (are_opaque and len(traces - {frozenset()}) > 1):
        raise ValueError(_APART)
    parts = [column.to_delayed(optimize_graph=False) for column in columns]
    if are_opaque:
        compute([*on_each(_check_order, dict(enumerate(zip(*parts, strict=False)))).values()])
    return parts


def _tasks(column: Any, pattern: str) -> frozenset[str]:
    """Their names. A column is optimised when it is persisted, or made a bag or an array."""
    names = {str(key[0] if isinstance(key, tuple) else key) for key in column.__dask_graph__()}
    return frozenset(filter(re.compile(pattern).search, names))


def _check_order(first: Any, *others: Any) -> None:
    """A persisted column's graph is gone, but its index may show a shuffle."""
    for other in others:
        if not first.index.equals(other.index) and Counter(first.index) == Counter(other.index):
            raise ValueError(_APART)


def _survey_texts(texts: Any) -> tuple[int, None]:
    return sum(1 for _ in texts) if isinstance(texts, Iterator) else len(texts), None


def _labels(labels: Any) -> Any:
    return read_targets(labels)[0]


def _cut(read: Callable[[Any], Any], parts: list, first: int, last: int) -> list:
    return list(chain.from_iterable(map(read, parts)))[first:last]


def read_weights(weights: Any) -> np.ndarray:
    """One partition's, checked. Unlike those of all the texts, they may all be zero."""
    weights = [*weights, 1.0]
    return check_sample_weight(weights, len(weights))[:-1]


def _survey_weights(weights: Any) -> tuple[int, bool]:
    return len(weights := read_weights(weights)), bool(weights.any())


def _survey(labels: Any) -> tuple[int, Targets]:
    values, as_lists = read_targets(labels)
    flat = list(chain.from_iterable(values)) if as_lists else values
    return len(values), Targets(encode_labels(flat, name="labels").classes, as_lists)


def _all_targets(found: dict[int, Targets]) -> Targets:
    if not found:
        raise ValueError("There are no labels. Pass at least one labelled text.")
    kinds = {own.as_lists: index for index, own in found.items()}
    if len(kinds) > 1:
        raise ValueError(
            f"Partition {kinds[True]} has lists of labels, but partition {kinds[False]} has single "
            "labels. Pass lists alone."
        )
    named = {index: own.classes for index, own in found.items() if len(own.classes)}
    if not named:
        raise ValueError("Every list of labels is empty, so there is nothing to learn.")
    types = {isinstance(classes[0], str): index for index, classes in named.items()}
    if len(types) > 1:
        raise TypeError(
            f"The labels of partition {types[True]} are strings, but those of partition "
            f"{types[False]} are not. Pass only strings or only whole numbers."
        )
    return Targets(all_classes(list(named.values())), True in kinds)
