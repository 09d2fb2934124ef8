"""The ``job`` fixture, and the table of the jobs that ran."""

import os
from pathlib import Path

import pytest
from numba.core import event

from benchmarks import report
from benchmarks.harness import run_job

_outcomes = []
_compile_timer = event.TimingListener()


@pytest.fixture(scope="session")
def _timing_compilation():
    with event.install_listener("numba:compile", _compile_timer):
        yield


@pytest.fixture
def job(benchmark, _timing_compilation):
    """Call it to time one job beside its peers: see README.md in this folder."""
    if benchmark.disabled:
        pytest.skip("timing is off, as it is under pytest-xdist")

    def run(title, **contenders):
        _outcomes.append(run_job(benchmark, title, **contenders))

    return run


def pytest_configure(config):
    # A job runs on copies of the fixture.
    config.addinivalue_line("filterwarnings", "ignore:Benchmark fixture was not used")


def pytest_terminal_summary(terminalreporter):
    if not _outcomes:
        return
    # `python -m benchmarks` asks for the section as a file, and gives the run an empty cache.
    destination = os.environ.get("FASTNLPML_BENCHMARK_SECTION")
    cold = destination and _compile_timer.done
    section = report.section(_outcomes, _compile_timer.duration if cold else None)
    terminalreporter.write(f"\n{section}")
    if destination:
        Path(destination).write_text(section, encoding="utf-8")
