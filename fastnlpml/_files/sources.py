"""From a path, a glob, a URL or an open file to streams of bytes."""

import errno
import glob
import io
import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import IO, Any, NamedTuple
from urllib.parse import unquote, urlsplit

from fastnlpml._files.compression import MAGIC, SUFFIXES, Joined, decompressed, pieces_of
from fastnlpml._files.errors import error_at

Place = str | os.PathLike[str] | IO[bytes]

RUN_RECORD = ".fastnlpml-done"  # in a folder of outputs: which of them are whole
TABLES = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".tsv", ".tab"), "tsv"),
    ".csv": "csv",
}

# What a glob leaves out: that record, a killed run's draft, and the files of Hadoop and of Finder.
_NO_DATA = re.compile(rf"{re.escape(RUN_RECORD)}|\.([0-9a-f]{{32}}\.tmp|.*\.crc|DS_Store)")
_WEB = re.compile(r"https?://", re.IGNORECASE)
_WEB_PATIENCE = 300  # seconds of silence


class Source(NamedTuple):
    """A file or folder, a web address, or an open ``stream``."""

    name: str  # for messages
    path: str = ""
    system: Any = None  # fsspec's, unless the path is local or on the web
    stream: IO[bytes] | None = None
    pattern: str = ""  # the glob that found it

    @property
    def suffix(self) -> str:
        """The extension in lower case, behind that of any compression."""
        stem, suffix = posixpath.splitext(self._file_name)
        return posixpath.splitext(stem)[1] if suffix in SUFFIXES else suffix

    @property
    def local(self) -> str | None:
        """The path, if it is one on this machine."""
        if self.system is None:
            return None if _WEB.match(self.path) else self.path or None
        return self.path if "file" in self.system.protocol else None

    @property
    def is_pipe(self) -> bool:
        """Whether it can be read only once."""
        if (path := self.local) is None:
            return self.stream is not None
        return not (os.path.isfile(path) or os.path.isdir(path))

    @property
    def _file_name(self) -> str:
        return (self.path if self.system else self.name).lower()

    def is_folder(self) -> bool:
        if self.system is None:
            return os.path.isdir(self.path)
        return "http" not in self.system.protocol and bool(self.system.isdir(self.path))

    def files(self) -> list[str]:
        """The sorted paths of a folder's files, from the folder down."""
        import fsspec

        system = self.system or fsspec.filesystem("file")
        root = self.path if self.system else os.path.abspath(self.path).replace(os.sep, "/")
        paths: list[str] = []
        for path, details in system.find(root, detail=True).items():
            # A search does not follow a link to a folder, but lists it as if it were a file.
            linked = details.get("islink") and system.isdir(path)
            paths += system.find(path + "/") if linked else [path]
        return sorted(path.removeprefix(root.rstrip("/")).lstrip("/") for path in paths)

    def inside(self, relative: str) -> "Source":
        name, path = (f"{base.rstrip('/')}/{relative}" for base in (self.name, self.path))
        return Source(name, path if self.path else relative, self.system)


Places = Place | Source | Sequence[Place | Source]


def find_sources(places: Places) -> list[Source]:
    """Every file or folder that is meant, in the order given; a glob's matches go by name."""
    if not isinstance(places, Sequence) or isinstance(places, str | bytes | Source):
        return _expanded(places)
    if not places:
        raise ValueError("path is an empty list. Pass at least one file.")
    return [source for place in places for source in _expanded(place)]


def find_source(path: Place, content: str) -> Source:
    """The one file that is meant."""
    source, *others = find_sources(path)
    if others:
        raise ValueError(f"{len(others) + 1} files match the path {path}. Name one {content}.")
    return source


def _expanded(place: Any) -> list[Source]:
    if isinstance(place, Source):
        return [place]
    if isinstance(place, io.TextIOBase):
        raise TypeError("path is a file open as text. Open it with 'rb', or pass its .buffer.")
    if not isinstance(place, str | os.PathLike):
        if not hasattr(place, "read"):
            raise TypeError(
                "path must be a path, a glob, a URL, an open binary file or a list of them; "
                f"got {type(place).__name__}."
            )
        name = getattr(place, "name", None)
        return [Source(name if isinstance(name, str) and name else "<stream>", stream=place)]
    name = os.fspath(place)
    # A name that exists is no pattern and no URL, whatever brackets or colons it holds.
    if os.path.exists(local := os.path.expanduser(name)):
        return [Source(name, local)]
    if _WEB.match(name) and "*" not in (url := urlsplit(name)).path:
        # The query and the password are secrets, and no part of the file's name.
        return [Source(f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}", name)]
    if re.match(r"[\w+.-]+://|\w+::.*://|file:", name):
        import fsspec

        system, path = fsspec.url_to_fs(name)
        if system.exists(path):
            return [Source(name, path, system)]
        matches = system.glob(path) if glob.has_magic(path) else []
    else:
        system, path, matches = None, local, glob.glob(local, recursive=True, include_hidden=True)
    if not (matches := [one for one in matches if not _NO_DATA.fullmatch(os.path.basename(one))]):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)
    return [Source(match, match, system, pattern=path) for match in sorted(matches)]


def read_bytes(file: IO[bytes], size: int) -> bytes:
    """Fewer than ``size`` only at the end, though a pipe may hand over less at a time."""
    parts = []
    while size > 0 and (part := file.read(size)):
        parts.append(part)
        size -= len(part)
    return b"".join(parts)


@contextmanager
def opened(source: Source) -> Iterator[IO[bytes]]:
    """The bytes, decompressed as their start or the file's name says. A stream is left open."""
    if source.is_folder():
        raise error_at(source.name, None, "this is a folder. Pass a file, or a glob of files.")
    with ExitStack() as stack:
        file: Any = source.stream
        if source.system is not None:
            file = stack.enter_context(source.system.open(source.path, "rb"))
        elif _WEB.match(source.path):
            file = Joined(_downloaded(source, stack))
        elif file is None:
            file = stack.enter_context(open(source.path, "rb"))
        head = read_bytes(file, 10)
        if source.stream is None and file.seekable():
            file.seek(0)
        else:
            file = Joined(chain([head], pieces_of(file)))
        compression = magic.lastgroup if (magic := MAGIC.match(head)) else None
        if compression is None and source.stream is None:  # gzip.open's stream keeps the name
            compression = SUFFIXES.get(posixpath.splitext(source._file_name)[1])
        if compression and not head:
            raise error_at(source.name, None, "the file is cut short: it has no bytes at all.")
        if compression == "zip":
            file = seekable(file, stack)
        if compression:
            file = Joined(decompressed(file, compression, source.name))
        yield file


def seekable(file: IO[bytes], stack: ExitStack, head: bytes = b"") -> IO[bytes]:
    """The file, of which ``head`` has been read, or a copy: for formats with a closing index."""
    if file.seekable():
        return file
    import tempfile

    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    copy.writelines(chain([head], pieces_of(file)))
    return copy


def _downloaded(source: Source, stack: ExitStack) -> Iterator[bytes]:
    """One plain request, which any server can answer. fsspec asks for ranges, and hides a 403."""
    from base64 import b64encode
    from http.client import HTTPException
    from urllib.error import HTTPError
    from urllib.parse import quote
    from urllib.request import Request, urlopen

    url = urlsplit(source.path)
    login, _, host = url.netloc.rpartition("@")
    path, query = (quote(part, "%/:?=&@!$'()*+,;[]") for part in (url.path, url.query))
    address = url._replace(netloc=host, path=path, query=query).geturl()
    request = Request(address, headers={"User-Agent": "fastnlpml"})
    if login:
        secret = b64encode(unquote(login).encode()).decode()
        request.add_unredirected_header("Authorization", f"Basic {secret}")
    try:
        reply = stack.enter_context(urlopen(request, timeout=_WEB_PATIENCE))
        yield from pieces_of(reply)
    except HTTPError as error:
        code = {401: errno.EACCES, 403: errno.EACCES, 404: errno.ENOENT}.get(error.code, errno.EIO)
        status = f"The server replied {error.code} {error.reason}"
        raise OSError(code, status, source.name) from None
    except (HTTPException, OSError) as error:
        reason = f"The download failed ({getattr(error, 'reason', error)})"
        raise OSError(errno.EIO, reason, source.name) from error
    if reply.length:  # what Content-Length promised and never came
        raise OSError(errno.EIO, f"The download ended {reply.length:,} bytes short", source.name)
