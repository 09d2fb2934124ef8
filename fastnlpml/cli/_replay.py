"""A pipe whose beginning can be read again, as a file's can."""

from io import BytesIO
from typing import IO


class Replay:
    """What is read is kept until `commit`, so that another reading can be tried from the top."""

    def __init__(self, pipe: IO[bytes], name: str) -> None:
        self.name, self._pipe, self._kept, self._is_keeping = name, pipe, BytesIO(), True

    def read(self, size: int) -> bytes:
        if kept := self._kept.read(size):
            return kept
        fresh = self._pipe.read(size)
        if self._is_keeping:
            self._kept.write(fresh)
        return fresh

    def seekable(self) -> bool:
        return False

    def rewound(self) -> "Replay":
        self._kept.seek(0)
        return self

    def commit(self) -> None:
        self._is_keeping = False
