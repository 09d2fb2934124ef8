import io
import json
import sys
from typing import NamedTuple

import pytest

from fastnlpml.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def lines(self):
        assert self.status == 0, self.err
        return self.out.split("\n")[:-1]

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=lambda name: pytest.fail(f"{name} in JSON"))

    @property
    def error(self):
        assert (self.status, self.out) == (2, "")
        return self.err


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """The program, in this process and in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=""):
        monkeypatch.setattr(sys, "argv", ["fastnlpml", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        with pytest.raises(SystemExit) as stopped:
            main()
        return Result(stopped.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def write(tmp_path):
    """Write a file from its text, or from its lines, of which a dict becomes JSON."""

    def write(name, content, encoding="utf-8"):
        if not isinstance(content, str):
            content = "".join(f"{json.dumps(x) if isinstance(x, dict) else x}\n" for x in content)
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode(encoding))
        return name

    return write
