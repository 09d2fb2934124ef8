"""From a path, a glob, a URL or an open file to streams of bytes."""

import errno
import io
import lzma
import os
import posixpath
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from glob import has_magic
from typing import IO, Any, NamedTuple

import fsspec
from fsspec.compression import compr
from fsspec.implementations.local import LocalFileSystem
from fsspec.utils import infer_compression

from fastnlpml.io._errors import error_at

Place = str | os.PathLike[str] | IO[bytes]
Places = Place | Sequence[Place]


class Source(NamedTuple):
    """A file or folder in a file system, or else an open ``stream``."""

    name: str  # for messages
    system: Any = None
    path: str = ""
    stream: IO[bytes] | None = None

    @property
    def suffix(self) -> str:
        """The extension in lower case, behind that of any compression."""
        name = (self.path or self.name).lower()
        if infer_compression(name):
            name = posixpath.splitext(name)[0]
        return posixpath.splitext(name)[1]

    def is_folder(self) -> bool:
        # To fsspec any web page is a folder of its links.
        if self.stream is not None or "http" in self.system.protocol:
            return False
        return bool(self.system.isdir(self.path))

    def inside(self, relative: str) -> "Source":
        name, path = (f"{base.rstrip('/')}/{relative}" for base in (self.name, self.path))
        return Source(name, self.system, path if self.path else relative)


def find_sources(places: Places) -> list[Source]:
    """Every file or folder that is meant, in the order given; a glob's matches go by name."""
    if not isinstance(places, Sequence) or isinstance(places, str | bytes):
        return _expanded(places)
    if not places:
        raise ValueError("path is an empty list. Pass at least one file.")
    return [source for place in places for source in _expanded(place)]


def _expanded(place: Any) -> list[Source]:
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
    system, path = fsspec.url_to_fs(name)
    # A name that exists is no pattern, whatever brackets it holds.
    if name and system.exists(path):
        return [Source(name, system, path)]
    if matches := sorted(system.glob(path)) if has_magic(path) else []:
        return [Source(match, system, match) for match in matches]
    raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)


@contextmanager
def opened(source: Source) -> Iterator[IO[bytes]]:
    """The decompressed bytes. A stream that came open is taken as it is, and left open."""
    if source.stream is not None:
        yield source.stream
        return
    if source.is_folder():
        raise error_at(source.name, None, "this is a folder. Pass a file, or a glob of files.")
    compression = infer_compression(source.path)
    with ExitStack() as stack:
        # fsspec seeks in a local file as it opens it, which a named pipe does not allow.
        opener = open if isinstance(source.system, LocalFileSystem) else source.system.open
        file = stack.enter_context(opener(source.path, "rb"))
        try:
            if compression == "zip" and len(zipfile.ZipFile(file).namelist()) != 1:
                problem = f"the archive does not hold one file. Pass 'zip://NAME::{source.name}'."
                raise error_at(source.name, None, problem)
            yield stack.enter_context(compr[compression](file, mode="r")) if compression else file
        except (EOFError, OSError, lzma.LZMAError, zlib.error, zipfile.BadZipFile) as error:
            if not compression or getattr(error, "errno", None):
                raise
            problem = f"the file is cut short, damaged or not {compression} ({error})."
            raise error_at(source.name, None, problem) from error
