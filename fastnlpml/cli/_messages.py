"""The library's errors and warnings, as the command line spells them."""

import re
import shlex
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from fastnlpml.cli._console import counted, note

MOST_WARNINGS = 3  # a report on many rare classes has one for each

_FLAGS = {
    **{name: f"--{name} " for name in ("text", "label", "format", "encoding", "delimiter")},
    **{name: f"--{name} " for name in ("test", "method", "positive", "device")},
    **{name: f"--set {name}=" for name in ("average", "scheme", "labels", "tokenize")},
    **{name: f"--set {name}=" for name in ("order", "smoothing")},
    "strategy": "--generate ",
    "n_resamples": "--resamples ",
}
_PLACEHOLDERS = {"text": "COLUMN", "label": "COLUMN", "delimiter": "CHARACTER"}
_SWITCHES = ("header", "quoting")
_QUOTED = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_OPTION = rf"({'|'.join([*_FLAGS, *_SWITCHES])})=({_QUOTED}|\.\.\.|-?\w+)"
# What stands in quotes is the user's text. It is matched first, so that it is passed over.
_SPELLING = re.compile(
    rf"""metrics\.get\("[\w@]+", {_OPTION}\)|(?<!\w){_QUOTED}|(?<![^\s(]){_OPTION}"""
    r"|(?<!\S)(?P<side>gold|predicted)\[(?P<item>\d+)\](?:\[(?P<token>\d+)\])?"
)


def with_flags(message: str) -> str:
    """Spell Python's keyword arguments as flags, and count items from 1.

    >>> with_flags('No column "label=x". Pass label="my tag", or header=False.')
    'No column "label=x". Pass --label \\'my tag\\', or --no-header.'
    """

    def flag(found: re.Match[str]) -> str:
        if found["side"]:
            token = f", token {int(found['token']) + 1}," if found["token"] else ""
            return f"{found['side']} item {int(found['item']) + 1}{token}"
        name, value = found[1] or found[3], found[2] or found[4]
        if name is None:
            return found[0]
        if value == "None":
            return f"no --{name}"
        if name in _SWITCHES:
            return {"True": f"--{name}", "False": f"--no-{name}"}.get(
                value, f"--{name} or --no-{name}"
            )
        if value == "...":
            return _FLAGS[name] + _PLACEHOLDERS.get(name, "NAME")
        return _FLAGS[name] + (shlex.quote(value[1:-1]) if value[0] in "\"'" else value)

    return _SPELLING.sub(flag, message)


@contextmanager
def reported() -> Iterator[None]:
    """Print warnings as plain lines, and turn bad input into a message and the status 2."""
    seen: list[str] = []

    def show(message: Warning | str, *place: object) -> None:
        seen.append(str(message))
        if len(seen) <= MOST_WARNINGS:
            note(f"Warning: {with_flags(str(message))}")

    with warnings.catch_warnings():
        warnings.showwarning = show  # type: ignore[assignment]
        try:
            yield
        except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
            note(f"Error: {_explain(error)}")
            raise SystemExit(2) from None
        finally:
            if len(seen) > MOST_WARNINGS:
                note(f"{counted(len(seen) - MOST_WARNINGS, 'more warning')} not shown.")


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, MemoryError) and "GPU" not in str(error):
        return "There is not enough memory. Use less data, or train --classifier naive-bayes."
    return with_flags(str(error))
