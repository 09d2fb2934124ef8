"""The files that `compare` scores, checked against each other and paired item by item."""

import warnings
from itertools import compress
from typing import Any

from fastnlpml.cli._console import counted, printable
from fastnlpml.cli._item_readers import READERS
from fastnlpml.cli._labels import as_in_gold, distinct, is_list
from fastnlpml.cli._links import as_gold, as_predicted, check_origins
from fastnlpml.cli._source import Source


def read_items(
    kind: str, golds: list[Source], systems: list[Source]
) -> tuple[list[Any], list[list[Any]], list[str] | None]:
    """The gold items, each system's, and the classes where those are named probabilities."""
    first, noun = golds[0], "sentence" if kind == "tags" else "item"
    read_gold, read_system = READERS[kind]
    references, outputs = [*map(read_gold, golds)], [*map(read_system, systems)]
    gold = references[0]
    if not gold:
        raise ValueError(f"{first.name} has no {noun}s.")
    shortest = min(map(len, references + outputs))
    for source, items in zip(golds + systems, references + outputs, strict=True):
        if all(map(_is_blank, items[shortest:])):
            del items[shortest:]  # empty lines that an editor left at the end
        if len(items) != len(gold):
            is_column = kind in ("labels", "numbers", "probabilities", "sentences")
            advice = " If it has a header, name its column with --label or --predicted."
            advice *= is_column and abs(len(items) - len(gold)) == 1
            advice += " Write a failed parse as (())." * (kind == "trees")
            raise ValueError(
                f"{first.name} has {counted(len(gold), noun)}, but {source.name} has "
                f"{len(items):,}. Give each file one for every {noun}, in the same order.{advice}"
            )

    if kind == "sentences":  # as in `evaluate`, an empty line is none
        gold, *outputs = (
            [*compress(side, (count is not None for count in gold))] for side in (gold, *outputs)
        )
    if kind == "translations":
        return [*map(list, zip(*references, strict=True))], outputs, None
    if kind == "links":
        check_origins([first, *systems], [gold, *outputs])
        return as_gold(gold), [*map(as_predicted, outputs)], None
    if kind == "probabilities":
        return gold, *_as_rows(gold, outputs, systems)
    if kind == "tags":
        for source, output in zip(systems, outputs, strict=True):
            _check_tokens(first, gold, source, output)
        gold, *outputs = ([tags for _, tags in side] for side in (gold, *outputs))
    if kind == "labels" and any(is_list(side[0]) for side in (gold, *outputs)):
        gold, *outputs = ([x if is_list(x) else [x] for x in side] for side in (gold, *outputs))
    if kind in ("labels", "tags"):
        outputs = [as_in_gold(gold, o, s.name) for s, o in zip(systems, outputs, strict=True)]
    return gold, outputs, None


def _is_blank(item: Any) -> bool:
    return item in ([], None) or (isinstance(item, str) and not item.strip())


def _as_rows(
    gold: list[Any], outputs: list[list[Any]], systems: list[Source]
) -> tuple[list[list[Any]], list[str] | None]:
    """Probabilities by name become rows in the order of the sorted classes."""
    names = None
    for at, (source, output) in enumerate(zip(systems, outputs, strict=True)):
        if any(isinstance(item, dict) for item in output):
            if not all(
                isinstance(item, dict) and item.keys() == output[0].keys() for item in output
            ):
                raise ValueError(f"The lines of {source.name} do not all name the same classes.")
            own = dict(zip(as_in_gold(gold, [*output[0]], source.name), output[0], strict=True))
            names = sorted(distinct(gold) | own.keys() | set(names or ()))
            outputs[at] = [{name: item[key] for name, key in own.items()} for item in output]
    for at, output in enumerate(outputs):
        if names and isinstance(output[0], dict):
            outputs[at] = [[item.get(name, 0.0) for name in names] for item in output]
    if names is None and all(name.removeprefix("-").isdecimal() for name in distinct(gold)):
        return outputs, sorted(distinct(gold), key=int)  # 2 comes before 10
    return outputs, names


def _check_tokens(first: Source, gold: list[Any], source: Source, output: list[Any]) -> None:
    n_changed = 0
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
        warnings.warn(
            f"{source.name} differs from {first.name} in {counted(n_changed, 'token')}. Tags are "
            "paired by position.",
            stacklevel=1,
        )
