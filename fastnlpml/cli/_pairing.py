"""The files that `compare` scores, checked against each other and paired item by item."""

import math
import os
import re
from collections import Counter
from itertools import compress, product
from typing import Any

from fastnlpml._files import plain_name
from fastnlpml._scoring import printable
from fastnlpml.cli._answers import ANSWERS, IDS, SCORES, Answers, hints, read_answers
from fastnlpml.cli._console import counted, warn
from fastnlpml.cli._data import Data
from fastnlpml.cli._labels import as_in_gold, as_lists_if_any, distinct, is_list, some, value_of

# Columns that pair the rows unasked.
_KEY = re.compile(r".*idx?|key|index|unnamed:0|file(name)?|path|url|sentence|source|review|text")
# These may have been numbered anew after a shuffle.
_ROW_NUMBERS = ("index", "unnamed:0")


def paired_items(
    kind: str, golds: list[Data], systems: list[Data], id: str | None, groups: str | None
) -> tuple[list[Any], list[list[Any]], list[str] | None, list[str] | None]:
    """Gold's items, each system's, the classes that probabilities are of, and the groups.

    ``groups`` is a column of gold or, where gold has none, a file with a group a line.
    """
    first = read_answers(golds[0], kind, id, None, groups)
    references = [read_answers(data, kind, id, None) for data in golds[1:]]
    sides = [read_answers(data, kind, id, first) for data in systems]
    gold, noun = first.items, "sentence" if kind in ("tags", "arcs") else "item"
    if not gold:
        raise ValueError(f"{first.name} has no {noun}s.")
    for side in (*references, *sides):
        _order_by_id(first, side)
        _refuse_other_order(first, side)
        if golds[0].header and side.column is None and len(side.items) == len(gold) + 1:
            side.names = (side.items.pop(0),)
    shortest = min(len(side.items) for side in (first, *references, *sides))
    for side in (first, *references, *sides):
        if side.by_query is None and all(map(_is_blank, side.items[shortest:])):
            del side.items[shortest:]  # empty lines that an editor left at the end
        if len(side.items) != len(gold):
            is_column = kind in ("labels", "numbers", "probabilities", "sentences")
            advice = " If it has a header, name its column with --label or --predicted."
            advice *= is_column and abs(len(side.items) - len(gold)) == 1
            advice += " Write a failed parse as (())." * (kind == "trees")
            raise ValueError(
                f"{first.name} has {counted(len(gold), noun)}, but {side.name} has "
                f"{len(side.items):,}. Give each file one for every {noun}, in the same "
                f"order.{advice}"
            )
    for side in sides:
        _refuse_copy(first, side, kind)
        if kind in ("labels", "translations") and golds[0].header is None:
            _refuse_unknown_headers(first, side, kind)
    if groups is not None:
        _add_groups(first, groups, golds[0])
    if kind == "sentences":  # as in `evaluate`, an empty line is none
        counts = [*gold]
        for items in (first.groups, gold, *(side.items for side in sides)):
            items[:] = compress(items, (count is not None for count in counts))
    return *_as_metrics_take(kind, first, references, sides), first.groups or None


def _add_groups(gold: Answers, groups: str, data: Data) -> None:
    if not gold.groups:
        if not os.path.exists(groups):
            raise ValueError(
                f"{gold.name} has no columns, so --groups must be a file with a group a line. "
                f"There is no file {groups!r}."
            )
        gold.groups = [*map(str.strip, data.lines_of(groups))]
    if not any(gold.groups[len(gold.items) :]):
        del gold.groups[len(gold.items) :]
    if len(gold.groups) != len(gold.items) or not all(gold.groups):
        raise ValueError(
            f"{gold.name} has {counted(len(gold.items), 'item')}, but --groups {groups} gives a "
            f"group to {sum(map(bool, gold.groups)):,}. Give each item one."
        )


def _as_metrics_take(
    kind: str, first: Answers, references: list[Answers], sides: list[Answers]
) -> tuple[list[Any], list[list[Any]], list[str] | None]:
    gold, outputs = first.items, [side.items for side in sides]
    if kind == "translations":
        gold = [*map(list, zip(gold, *(one.items for one in references), strict=True))]
    if kind == "links":
        _check_origins([first, *sides])
        sure = [{(i, j) for i, j, is_sure in links if is_sure} for links in gold]
        gold, *outputs = ([{x[:2] for x in links} for links in side] for side in (gold, *outputs))
        return [*zip(sure, gold, strict=True)], outputs, None
    if kind == "probabilities":
        return gold, *_as_rows(gold, [_by_class(gold, side) for side in sides], sides)
    if kind == "tags":
        are_raw = any(isinstance(side.items[0][0], str) for side in (first, *sides))
        for side in sides:
            (_check_texts if are_raw else _check_tokens)(first, side)
        gold, *outputs = ([tags for _, tags in side] for side in (gold, *outputs))
        if are_raw:
            return gold, outputs, None
    if kind == "labels":
        for side in sides if not any(map(is_list, gold)) else ():
            if len(sizes := {is_list(x) and len(x) for x in side.items}) == 1 and max(sizes) > 1:
                problem = f"{side.name} has {max(sizes)} labels for each item, and gold has one."
                raise ValueError(f"{problem} Predict again without --top.")
        gold, *outputs = as_lists_if_any(gold, *outputs)
    if kind in ("labels", "tags"):
        outputs = [as_in_gold(gold, o, s.name) for s, o in zip(sides, outputs, strict=True)]
    return gold, outputs, None


def _order_by_id(gold: Answers, side: Answers) -> None:
    """By a column of ids that both have, or by another that has gold's values in another order."""
    keys = (filter(_KEY.fullmatch, one.others) for one in (gold, side))
    pairs = [(a, b) for a, b in product(*keys) if a == b or a[-2:] == b[-2:] == "id"]
    pairs.sort(key=lambda p: (p != ("id", "id"), p[0] in _ROW_NUMBERS, p[0][-2:] != "id", p))
    for a, b in pairs:
        ours, theirs = gold.ids(a), side.ids(b)
        is_distinct = len(set(ours)) == len(gold.items)
        is_id = a == b and (a == "id" or (is_distinct and a.endswith(("id", "idx"))))
        if is_id or (is_distinct and set(ours) == set(theirs)):
            break
    else:
        return
    if ours == theirs:
        return
    if a in _ROW_NUMBERS:
        raise ValueError(
            f"{side.name} numbers its rows in another order than {gold.name}. Pass --id with that "
            "column to pair them by it, or remove it to pair them by position."
        )
    for one, ids in (gold, ours), (side, theirs):
        if len(ids) != len(one.items):
            raise ValueError(f"Only some files of {one.name} have ids. Give ids to all or none.")
        if twice := [id for id, n in Counter(ids).items() if n > 1]:
            raise ValueError(
                f"{one.name} has the id {some(twice, 1)} more than once, so rows cannot be paired "
                "by it. Name a column of distinct ids with --id."
            )
    for one, other, lacking in (gold, side, {*ours} - {*theirs}), (side, gold, {*theirs} - {*ours}):
        if lacking:
            raise ValueError(
                f"{other.name} lacks {counted(len(lacking), 'id')} of {one.name}: {some(lacking)}. "
                "Give both files the same ids."
            )
    for column in (side.items, side.labels, *side.others.values()):
        if len(column) == len(theirs):
            column[:] = map(dict(zip(theirs, column, strict=True)).get, ours)


def _refuse_other_order(gold: Answers, side: Answers) -> None:
    """Any column that both have must show that the rows now pair, unless it holds answers."""
    for name in sorted(gold.others.keys() & side.others.keys() - {*ANSWERS, *_ROW_NUMBERS}):
        if gold.others[name] == side.others[name]:
            continue
        ours, theirs = gold.ids(name), side.ids(name)
        if ours != theirs and sorted(ours) == sorted(theirs):
            raise ValueError(
                f"The column {name!r} of {side.name} has the values of {gold.name} in another "
                "order. Name a column of ids with --id, sort both alike, or remove that column."
            )


def _refuse_copy(gold: Answers, side: Answers, kind: str) -> None:
    """A system's file often repeats gold's columns beside its own, which has some other name."""
    column = plain_name(str(side.column))
    shared = filter(_KEY.fullmatch, side.others.keys() & gold.others.keys())
    keys = {name for name in shared if len(set(ids := side.ids(name))) == len(ids)}
    # These hold no predictions, unless they are of this metric's kind and gold lacks them.
    of_kind = {"labels": (), "translations": ("text",)}.get(kind, SCORES)
    beside = {"", "text", *SCORES, *IDS} - ({*of_kind} - {*map(plain_name, gold.names)})
    others = [name for name in side.names if plain_name(name) not in {*beside, *keys, column}]
    if kind == "tags":  # the names are those of JSON's lists
        others = [*{*side.names} - {*gold.names}]
    if not (side.is_guess and others):
        return
    pairs = zip(gold.items, side.items, strict=True)
    is_copy = all(a == b or value_of(str(a)) == value_of(str(b)) for a, b in pairs)
    is_source = kind == "translations" and column == "text" != plain_name(str(gold.column))
    if is_copy or is_source:
        read = "that was read" if side.column is None else repr(side.column)
        raise ValueError(
            f"In {side.name}, the column {read} seems to be a copy from {gold.name}. Name the "
            f"column of predictions with --predicted. The others are: {some(others)}."
        )


def _refuse_unknown_headers(gold: Answers, side: Answers, kind: str) -> None:
    if any(one.names or one.column is not None for one in (gold, side)):
        return
    firsts, rest = distinct([gold.items[0], side.items[0]]), distinct(gold.items[1:])
    if kind == "translations":
        are_names = len(names := {*map(plain_name, firsts)}) == 2 and names <= {*hints(kind)}
    else:
        are_names = all(one[:1].isalpha() for one in firsts) and not is_list(gold.items[0])
        are_names = are_names and 0 < 2 * len(rest) < len(gold.items)  # labels repeat
    if are_names and firsts.isdisjoint(rest | distinct(side.items[1:])):
        raise ValueError(
            f"The first lines of {gold.name} and {side.name} may be headers, since no other has "
            f"{some(firsts)}. Pass --header or --no-header."
        )


def _check_origins(sides: list[Answers]) -> None:
    """Published gold links often count from 1, and aligners count from 0."""
    lowest = {
        min((min(i, j) for links in side.items for i, j, _ in links), default=None): side.name
        for side in sides
    }
    if 0 in lowest and 1 in lowest:
        warn(
            f"{lowest[0]} counts words from 0, but {lowest[1]} seems to count from 1. Links are "
            "compared as written."
        )


def _is_blank(item: Any) -> bool:
    return item in ([], None) or (isinstance(item, str) and not item.strip())


def _by_class(gold: list[Any], side: Answers) -> list[Any]:
    """Beside predicted labels, a probability is that of its row's label, or of one class.

    That of a row's label is at least a half. That of one class has a threshold between the labels.
    """
    if not side.labels:
        return side.items
    labels = as_in_gold(gold, side.labels, side.name)
    pairs = [*zip(labels, side.items, strict=True)]
    is_from_predict = str(side.column).removesuffix("probability") + "predicted" in side.names
    if all(map(is_list, labels)) and is_from_predict:
        return [dict(zip(own, p if is_list(p) else [p], strict=False)) for own, p in pairs]
    if not all(isinstance(p, float) for p in side.items):
        return side.items
    if len(classes := _in_order(distinct(gold) | distinct(labels))) > 2:
        raise ValueError(
            f"{side.name} has one probability for each item, but there are {len(classes):,} "
            f"classes: {some(classes)}. Predict again with --json, or a --top that lists them all."
        )

    def has_threshold(one: str) -> bool:
        lowest = min((p for label, p in pairs if label == one), default=math.inf)
        return all(p <= lowest for label, p in pairs if label != one)

    later = classes[-1]
    may_be_later = labels == gold or has_threshold(later)  # a copy of gold's labels tells nothing
    is_probability = 0 <= min(side.items) <= max(side.items) <= 1
    if not is_probability or min(side.items) < 0.5:
        if labels == gold or (may_be_later and (len({*labels}) < 2 or not is_probability)):
            return side.items
        for own in filter(has_threshold, reversed(classes)):
            return [{one: p if one == own else 1 - p for one in classes} for p in side.items]
    elif is_from_predict or not may_be_later or distinct(labels) == {later}:
        return [{one: p if one == label else 1 - p for one in classes} for label, p in pairs]
    raise ValueError(
        f"The labels in {side.name} do not show whether {side.column!r} is the probability of each "
        f"row's label, or of {later!r}. Give that of {later!r}, and no column of labels."
    )


def _in_order(classes: set[str]) -> list[str]:
    are_numbers = str not in {type(value_of(name)) for name in classes}
    return sorted(sorted(classes), key=value_of if are_numbers else str)  # 2 comes before 10


def _as_rows(
    gold: list[Any], outputs: list[list[Any]], systems: list[Answers]
) -> tuple[list[list[Any]], list[str] | None]:
    """Probabilities by name become rows in the order of the sorted classes."""
    names = None
    for at, (source, output) in enumerate(zip(systems, outputs, strict=True)):
        if any(isinstance(item, dict) for item in output):
            if not all(
                isinstance(item, dict) and item.keys() == output[0].keys() for item in output
            ):
                problem = f"The lines of {source.name} do not all name the same classes."
                raise ValueError(f"{problem} Predict again with --json and without --top.")
            own = dict(zip(as_in_gold(gold, [*output[0]], source.name), output[0], strict=True))
            names = sorted(distinct(gold) | own.keys() | set(names or ()))
            outputs[at] = [{name: item[key] for name, key in own.items()} for item in output]
    for at, output in enumerate(outputs):
        if names and isinstance(output[0], dict):
            outputs[at] = [[item.get(name, 0.0) for name in names] for item in output]
    in_order = _in_order(distinct(gold))
    return outputs, names or (None if in_order == sorted(in_order) else in_order)


def _check_texts(first: Answers, source: Answers) -> None:
    for at, ((text, _), (own, _)) in enumerate(zip(first.items, source.items, strict=True), 1):
        if text != own:
            raise ValueError(
                f"Text {at:,} is {text!r:.40} in {first.name} and {own!r:.40} in {source.name}. "
                "Spans in characters need the same raw texts, in the same order."
            )


def _check_tokens(first: Answers, source: Answers) -> None:
    gold, output, n_changed = first.items, source.items, 0
    for at, ((words, tags), (own_words, own_tags)) in enumerate(zip(gold, output, strict=True), 1):
        if len(tags) != len(own_tags):
            raise ValueError(
                f"Sentence {at:,}, {' '.join(words or tags)[:40]!r}, has "
                f"{counted(len(tags), 'token')} in {first.name} and {len(own_tags):,} in "
                f"{source.name}. Give each token one line in both."
            )
        if words != own_words:
            pairs = zip(words, own_words, strict=False)
            n_changed += sum(printable(a) != printable(b) for a, b in pairs)
    if n_changed:
        warn(
            f"{source.name} differs from {first.name} in {counted(n_changed, 'token')}. Tags are "
            "paired by position."
        )
