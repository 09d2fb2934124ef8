"""From bytes to text, in chunks of whole lines. Only LF, CRLF and CR end a line."""

import codecs
from collections.abc import Iterator
from typing import IO, NamedTuple

from fastnlpml.io._errors import MAX_RECORD, ReadError, error_at, too_long
from fastnlpml.io._sources import Places, find_sources, opened

READ_BYTES = 1 << 18


class Chunk(NamedTuple):
    line: int  # the number of its first line, from 1
    text: str


def check_encoding(encoding: str) -> str:
    try:
        "".encode(encoding)
    except (LookupError, TypeError):
        problem = f"Unknown encoding {encoding!r}. Pass encoding=... with a name such as cp1252."
        raise ReadError(problem, "encoding") from None
    return encoding


def count_line_ends(text: str) -> int:
    if "\r" in text:
        return text.count("\n") + text.count("\r") - text.count("\r\n")
    return text.count("\n")


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def split_lines(text: str) -> list[str]:
    lines = with_line_feeds(text).split("\n")
    if not lines[-1]:
        lines.pop()
    return lines


def read_bytes(file: IO[bytes], size: int) -> bytes:
    """Fewer than ``size`` only at the end, though a pipe may hand over less at a time."""
    parts = []
    while size > 0 and (part := file.read(size)):
        parts.append(part)
        size -= len(part)
    return b"".join(parts)


def read_chunks(file: IO[bytes], name: str, encoding: str, head: bytes = b"") -> Iterator[Chunk]:
    """Decode a file, of which ``head`` has been read already. No chunk is empty."""
    decoder = codecs.getincrementaldecoder(encoding)()
    line, held, size, started = 1, [""], 0, False
    while True:
        head += read_bytes(file, READ_BYTES - len(head))
        last = len(head) < READ_BYTES
        try:
            text = decoder.decode(head, last)
        except UnicodeError as error:
            raise _undecodable(error, name, line, "".join(held), encoding) from None
        if not started:
            text, started = text.removeprefix("\ufeff"), True
        # A CR at the very end may be half of a CRLF.
        feed = text.rfind("\n") + 1
        cut = len(text) if last else max(feed, text.rfind("\r", feed, -1) + 1)
        if size + len(text) > MAX_RECORD and size + len(split_lines(text + "\n")[0]) > MAX_RECORD:
            raise too_long(name, line, "Save the file with one record a line.")
        if cut or last:
            if whole := "".join([*held, text[:cut]]):
                yield Chunk(line, whole)
            line, held, size = line + count_line_ends(whole), [], 0
        if last:
            return
        held.append(text[cut:])
        size, head = size + len(text) - cut, b""


def _undecodable(error: UnicodeError, name: str, line: int, held: str, encoding: str) -> ReadError:
    what = "the bytes are"
    if isinstance(error, UnicodeDecodeError):
        line += count_line_ends(held + error.object[: error.start].decode(encoding, "replace"))
        what = f"byte 0x{error.object[error.start]:02X} is"
    problem = (
        f"{what} not valid {encoding}. Pass encoding=... with the one that the file was saved in, "
        "such as cp1252, utf-16 or gb18030."
    )
    return error_at(name, line, problem, "encoding")


def read_lines(path: Places, encoding: str = "utf-8") -> Iterator[str]:
    """Each line of some plain text files, without its line end."""
    check_encoding(encoding)
    for source in find_sources(path):
        with opened(source) as file:
            for chunk in read_chunks(file, source.name, encoding):
                yield from split_lines(chunk.text)
