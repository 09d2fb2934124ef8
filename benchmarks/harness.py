"""Run one job's contenders under pytest-benchmark and check that they agree."""

import copy
import importlib.metadata
import os
import statistics
from dataclasses import dataclass, field

import fastnlpml
from benchmarks.baseline import seconds_of
from benchmarks.memory import PeakGrowth
from benchmarks.references import NoTwinError, kernels_replaced_by_references

SECONDS_PER_CONTENDER = 1.0
SECONDS_PER_ROUND = 0.01  # a shorter call is repeated within its round
MAX_ROUNDS = 15
MIN_ROUNDS_OURS, MOST_SECONDS_OURS = 3, 4.0  # fewer rounds, if those would take longer


@dataclass
class Measurement:
    seconds: float
    peak_bytes: int | None
    quality: dict[str, float] = field(default_factory=dict)


@dataclass
class Outcome:
    one_thread: Measurement | None
    all_threads: Measurement
    peers: dict[str, Measurement]
    versions: dict[str, str]
    reference_ratio: float | None = None
    serial_share: float | None = None
    against: dict[str, float] = field(default_factory=dict)  # other commits' times over ours


def usable_cores():
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


def serial_share(speed_up, n_threads):
    """The share of serial work that would give this speed-up (Karp and Flatt, 1990)."""
    return max((n_threads / speed_up - 1) / (n_threads - 1), 0.0)


def _speed_up_in_turn(call):
    """Of all cores over one. They take turns, so a drift in the machine's speed falls on both."""

    def seconds_on(n_threads):
        with fastnlpml.threads(n_threads):
            return seconds_of(call)

    return statistics.median(seconds_on(1) / seconds_on(usable_cores()) for _ in range(5))


def run_job(
    benchmark, title, *, ours, check, peers=None, reference=None, quality=None, scaling=False
):
    """Time and check a job. benchmarks/README.md describes the arguments."""
    peers, quality = peers or {}, quality or {}
    packages = [name.split()[0].rstrip(",") for name in peers]
    versions = {package: importlib.metadata.version(package) for package in packages}
    contest = _Contest(benchmark, title)

    def verify(name, result, other):
        # A check may assert, or return a verdict.
        verdict = check and check(result, other)
        assert verdict is None or verdict, f"{title}: fastnlpml and {name} disagree"

    def graded(result, measurement):
        measurement.quality = {name: float(grade(result)) for name, grade in quality.items()}
        return measurement

    with fastnlpml.threads(usable_cores()):
        result, measurement = contest.run_ours("fastnlpml, all threads", ours)
        all_threads = graded(result, measurement)
    with fastnlpml.threads(1):
        serial_result, measurement = contest.run("fastnlpml, one thread", ours, MIN_ROUNDS_OURS)
        one_thread = graded(serial_result, measurement)
    outcome = Outcome(one_thread, all_threads, {}, versions)
    if scaling and usable_cores() > 1:
        outcome.serial_share = serial_share(_speed_up_in_turn(ours), usable_cores())

    for name, call in peers.items():
        other, measurement = contest.run(name, call)
        verify(name, result, other)
        outcome.peers[name] = graded(other, measurement)

    if reference:
        call, compiled = ours, one_thread
        with fastnlpml.threads(1):
            if callable(reference):
                call = reference
                result, compiled = contest.run_ours("fastnlpml, slice", call)
            try:
                with kernels_replaced_by_references():
                    other, measurement = contest.run("NumPy reference", call)
            except NoTwinError:
                return outcome
        verify("its NumPy reference", result, other)
        outcome.reference_ratio = measurement.seconds / compiled.seconds
    return outcome


class _Contest:
    """Several contenders in one test, each on a copy of the single-use ``benchmark`` fixture."""

    def __init__(self, benchmark, title):
        self._benchmark, self._title = benchmark, title

    def run_ours(self, name, call):
        call()  # loads its kernels
        return self.run(name, call, min_rounds=MIN_ROUNDS_OURS)

    def run(self, name, call, min_rounds=0):
        """The first call gives the result and the peak memory; for a slow call, also the time."""
        first = self._timer(f"{name} (first call)")
        with PeakGrowth() as peak:
            result = first.pedantic(call)
        seconds = first.stats["median"]
        min_rounds = min(min_rounds, int(MOST_SECONDS_OURS / seconds))
        rounds = max(min_rounds, min(MAX_ROUNDS, int(SECONDS_PER_CONTENDER / seconds)))
        if rounds:
            timer = self._timer(name)
            timer.pedantic(call, rounds=rounds, iterations=1 + int(SECONDS_PER_ROUND / seconds))
            seconds = timer.stats["median"]
        return result, Measurement(seconds, peak.bytes)

    def _timer(self, name):
        timer = copy.copy(self._benchmark)
        timer.group, timer.name, timer.fullname = self._title, name, f"{timer.fullname}::{name}"
        return timer
