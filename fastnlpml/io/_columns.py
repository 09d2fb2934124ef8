"""Which columns the caller wants, and finding them among a file's own."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from fastnlpml.io._errors import ReadError, error_at, listed, shown


class Request(NamedTuple):
    """The options of ``read_texts``, checked."""

    text: str | int
    label: str | int | None
    format: str | None
    encoding: str
    delimiter: str | None
    header: bool | None
    quoting: bool | None

    @property
    def needs_label(self) -> bool:
        """Only the default label column may be absent."""
        return self.label not in (None, "label")


def plain_name(name: str) -> str:
    """A column's name, whatever its case, its width and the spaces in and around it."""
    name = unicodedata.normalize("NFKC", name[:200]).casefold()
    return re.sub(r"[\s_\ufeff\u200b-]+", "", name)


@lru_cache(maxsize=4096)
def clean_label(label: str) -> str:
    """Labels that look the same are the same: no spaces around them, and accents composed."""
    return unicodedata.normalize("NFC", label.strip())


def matches(names: Sequence[str], wanted: str) -> list[int]:
    """The positions of a name. Its exact spelling goes before any other."""
    exact = [index for index, name in enumerate(names) if name == wanted]
    plain = plain_name(wanted)
    return exact or [index for index, name in enumerate(names) if plain_name(name) == plain]


def find_columns(
    names: Sequence[str], request: Request, file: str, line: int | None
) -> tuple[int, int | None]:
    """The positions of the text and, if there is one, of the label."""

    def find(option: str, wanted: str | int) -> int:
        found = matches(names, wanted) if isinstance(wanted, str) else [wanted]
        if len(found) > 1:
            problem = (
                f"columns {' and '.join(map(str, found[:5]))} are each named {wanted!r}. "
                f"Pass {option}=... with the position of one."
            )
            raise error_at(file, line, problem, option)
        if not found or found[0] >= len(names):
            problem = (
                f"no column {wanted!r}. The columns are: {listed(names)}. "
                f"Pass {option}=... with a name, or with a position from 0."
            )
            raise error_at(file, line, problem, option)
        return found[0]

    text = find("text", request.text)
    if request.label is None or not (request.needs_label or matches(names, "label")):
        return text, None
    if (label := find("label", request.label)) == text:
        problem = f"column {shown(names[text])} is both text and label. Pass label=... for another."
        raise error_at(file, line, problem, "label")
    return text, label


def refuse_columns(request: Request, file: str, kind: str) -> None:
    """Raise if a column is asked of a format that has none."""
    if request.text not in ("text", 0):
        raise _no_columns(file, kind, request.text)
    if request.needs_label:
        raise _no_columns(file, kind, request.label)


def _no_columns(file: str, kind: str, wanted: object) -> ReadError:
    problem = f"no column {wanted!r}, since this is read as {kind}. If it is not, pass format=..."
    return error_at(file, None, problem, "format")
