"""Time each job in turn with the library as it was at another commit.

A second process runs today's benchmarks on that commit's package. It makes each call only when
asked, so the two never run at once, and a drift in the machine's speed falls on both alike.
"""

import io
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tarfile
import time
from multiprocessing.connection import Connection
from pathlib import Path

ROOT = Path(__file__).parent.parent
SECONDS_PER_JOB, MIN_ROUNDS, SECONDS_PER_ROUND = 3.0, 3, 0.01


def seconds_of(call, repeats=1):
    started = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - started) / repeats


def _checkout(commit):
    """That commit's package beside today's benchmarks. It is kept, for its compiled kernels."""
    name = subprocess.check_output(["git", "rev-parse", "--short", commit], cwd=ROOT, text=True)
    folder = ROOT / "build" / "baselines" / name.strip()
    if not folder.exists():
        archive = subprocess.check_output(["git", "archive", commit, "fastnlpml"], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
    for part in ("benchmarks", "tests"):
        shutil.rmtree(folder / part, ignore_errors=True)
        shutil.copytree(ROOT / part, folder / part)
    shutil.copy(ROOT / "pyproject.toml", folder)
    return folder


class Baseline:
    """The other process, as this one sees it."""

    def __init__(self, commit, files):
        folder = _checkout(commit)
        ours, theirs = socket.socketpair()
        command = [sys.executable, "-m", "pytest", *files, f"--serve={theirs.fileno()}"]
        settings = os.environ | {"PYTHONPATH": str(folder), "FASTNLPML_CACHE_DIR": ""}
        with theirs, (folder / "pytest.log").open("wb") as log:
            self._process = subprocess.Popen(
                command, cwd=folder, env=settings, pass_fds=[theirs.fileno()], stdout=log
            )
        self.commit, self._line, self._title = folder.name, Connection(ours.detach()), None

    def start(self, test):
        """Run a test there, up to its first job. The title is None once it has no more."""
        self._title = self._ask(test)

    def finish(self):
        while self._title is not None:
            self._title = self._ask(0)

    def close(self):
        self._line.close()
        self._process.wait()

    def speed_up(self, title, call, seconds):
        """The median of its time over ours, or None if that commit cannot do this job."""
        if title != self._title:
            return None
        ratios, repeats = [], 1 + int(SECONDS_PER_ROUND / seconds)
        n_rounds = MIN_ROUNDS if seconds < SECONDS_PER_JOB else 1
        deadline = time.perf_counter() + SECONDS_PER_JOB
        while len(ratios) < n_rounds or time.perf_counter() < deadline:
            ratios.append(self._ask(repeats) / seconds_of(call, repeats))
        self._title = self._ask(0)
        return statistics.median(ratios)

    def _ask(self, request):
        self._line.send(request)
        return self._line.recv()


class Server:
    """This process, where it is the other one."""

    def __init__(self, descriptor):
        self._line = Connection(descriptor)

    def run_tests(self, session):
        tests = {item.nodeid: item for item in session.items}
        while True:
            try:
                test = tests.get(self._line.recv())
            except EOFError:
                return
            if test:
                session.config.hook.pytest_runtest_protocol(item=test, nextitem=None)
            self._line.send(None)

    def run_job(self, title, call):
        call()
        self._line.send(title)
        while repeats := self._line.recv():
            self._line.send(seconds_of(call, repeats))
