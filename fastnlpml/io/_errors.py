"""The error that every reader raises, and the limit on one record."""

from collections.abc import Iterable

MAX_RECORD = 50_000_000  # characters; the longest novels have a tenth of that


class ReadError(ValueError):
    """A file cannot be read as asked. The message names the file, the line and the way out.

    Attributes
    ----------
    option : str or None
        The argument that settles it, which the message spells as ``option=...``.

    Examples
    --------
    >>> from io import BytesIO
    >>> from fastnlpml.io import read_texts
    >>> try:
    ...     read_texts(BytesIO("café".encode("latin-1")))
    ... except ReadError as error:
    ...     print(error.option)
    encoding
    """

    def __init__(self, message: str, option: str | None = None) -> None:
        super().__init__(message)
        self.option = option


def error_at(name: str, line: int | None, problem: str, option: str | None = None) -> ReadError:
    place = name if line is None else f"{name}, line {line}"
    return ReadError(f"{place}: {problem}", option)


def too_long(name: str, line: int | None, advice: str, option: str | None = None) -> ReadError:
    problem = f"one record is longer than the limit of {MAX_RECORD:,} characters. {advice}"
    return error_at(name, line, problem, option)


def shown(value: object) -> str:
    """A value from a file, short and with no control character left to act on a terminal."""
    if not isinstance(value, str):
        return f"a {type(value).__name__}"
    return repr(value if len(value) <= 40 else value[:37] + "...")


def listed(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(map(shown, names[:20])) + (", ..." if len(names) > 20 else "")
