"""Texts and labels from formats whose values have types: JSON and Parquet."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from fastnlpml.io._columns import clean_label
from fastnlpml.io._errors import ReadError, shown
from fastnlpml.io._table import NO_LABEL, NO_TEXT, Table

ABSENT = object()  # in place of the text of a record that lacks the key


def typed_table(
    texts: list[Any], labels: list[Any] | None, place_of: Callable[[int], str]
) -> Table:
    """Check two columns. ``place_of`` names the file and line of a row, for messages."""
    if set(map(type, texts)) <= {str}:
        if labels is None or (kinds := set(map(type, labels))) <= {int, bool}:
            return Table(texts, labels)
        if kinds == {str} and all(cleaned := list(map(clean_label, labels))):
            return Table(texts, cleaned)
    kept_texts, kept_labels, skipped = [], [], Counter[str]()
    for index, value in enumerate(texts):
        option = "text"
        try:
            text = None if value is ABSENT else _text(value)
            option = "label"
            label = None if labels is None else _label(labels[index])
        except TypeError as error:
            problem = f"the {option} holds {error}. Pass {option}=... for another column."
            raise ReadError(f"{place_of(index)}: {problem}", option) from None
        if labels is None and value is not ABSENT:
            kept_texts.append(text or "")  # so that predictions stay in step with the rows
        elif text is None or label is None:
            skipped[NO_TEXT if text is None else NO_LABEL] += 1
        else:
            kept_texts.append(text)
            kept_labels.append(label)
    return Table(kept_texts, None if labels is None else kept_labels, skipped)


def _is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and value != value)


def _text(value: Any) -> str | None:
    if _is_missing(value):
        return None
    if type(value) in (str, int, float):  # a spreadsheet exports the text "42" as a number
        return str(value)
    if isinstance(value, list) and all(isinstance(token, str) for token in value):
        return " ".join(value)
    raise TypeError(shown(value))


def _label(value: Any) -> Any:
    if isinstance(value, list):
        if any(isinstance(own, list) for own in value):
            raise TypeError("a list of lists")
        return [own for own in map(_label, value) if own is not None]
    if isinstance(value, dict):
        raise TypeError(shown(value))
    if isinstance(value, str):
        return clean_label(value) or None
    return None if _is_missing(value) else value
