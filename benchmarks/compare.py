"""Compare two pages of results, and exit with status 1 if the second has regressions.

Machines differ and drift, so a job with peers is judged by its speed-ups within each run. A job
without any is judged by its time, and only between runs on the same kind of machine.
"""

import argparse
import re
import sys
from pathlib import Path
from typing import NamedTuple

from benchmarks import report

OURS = "fastnlpml, all threads"
SECONDS = {"s": 1.0, "ms": 1e-3, "µs": 1e-6}
SMALLEST_GROWTH_MB = 10  # below it, the resident set mostly shows the allocator
# Figures of quality that are better when lower. All others are better when higher.
COSTS = re.compile(r"objective|perplexity|error|loss|AER|bytes|\bMB$|\btime\b|\bpeak\b")


class Figure(NamedTuple):
    value: float
    lower_is_better: bool
    is_timed: bool


def figures(section):
    """A section's figures by (job, name), its machine and its data."""
    found = {}
    rows = [re.split(r"(?<!\\)\|", line)[1:-1] for line in section.splitlines() if line[:1] == "|"]
    for title, contender, time, _, speed_up, memory, quality in (
        map(str.strip, row) for row in rows[2:]
    ):
        if contender == OURS:
            job, (amount, unit) = title, time.split()
            found[job, "time"] = Figure(_number(amount) * SECONDS[unit], True, True)
            if memory:
                found[job, "peak memory"] = Figure(_number(memory), True, True)
            for name, value in re.findall(r"(.+?) (-?[\d,]+\.\d+)(?:, |$)", quality):
                found[job, name] = Figure(
                    float(value.replace(",", "")), bool(COSTS.search(name)), False
                )
        elif speed_up and not contender.startswith("NumPy reference"):
            found.pop((job, "time"), None)
            found[job, f"speed-up over {contender}"] = Figure(_number(speed_up), False, True)
    data, machine = re.search(r"^Measured on \S+ with (.*?): (.*), Python", section, re.M).groups()
    return found, machine, data


def changes(old_page, new_page, tolerance, quality_tolerance):
    """Return the regressions, and notes on what could not be compared, as lines."""
    old_sections, new_sections = map(report.sections_of, (old_page, new_page))
    regressions, notes = [], []
    for folder, section in old_sections.items():
        if folder not in new_sections:
            notes.append(f"{folder}: not in the second run")
            continue
        (old, old_machine, old_data), (new, new_machine, new_data) = map(
            figures, (section, new_sections[folder])
        )
        if old_data != new_data:
            notes.append(f"{folder}: one run used {old_data}, the other {new_data}")
            continue
        for (job, name), before in old.items():
            place = f"{folder}: {job}: {name}"
            if (job, name) not in new:
                notes.append(f"{place}: not in the second run")
            elif name == "time" and old_machine != new_machine:
                notes.append(f"{place}: no peer, and another machine")
            else:
                after = new[job, name].value
                harm = after - before.value if before.lower_is_better else before.value - after
                allowed = abs(before.value) * (tolerance if before.is_timed else quality_tolerance)
                if harm > max(allowed, SMALLEST_GROWTH_MB * (name == "peak memory")):
                    regressions.append(f"{place}: {before.value:,g} -> {after:,g}")
    return regressions, notes


def _number(cell):
    return float(re.search(r"[\d,.]+", cell)[0].replace(",", ""))


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m benchmarks.compare", description=__doc__)
    parser.add_argument("old", type=Path, help="a page that `python -m benchmarks` wrote")
    parser.add_argument("new", type=Path)
    parser.add_argument("--tolerance", type=float, default=0.25, help="for speed and memory")
    parser.add_argument("--quality-tolerance", type=float, default=0.005)
    chosen = parser.parse_args(arguments)
    pages = []
    for path in (chosen.old, chosen.new):
        if not path.is_file() or "\nMeasured on " not in (page := path.read_text("utf-8")):
            parser.error(f"{path} is not a page of results. Write one with --output.")
        pages.append(page)
    regressions, notes = changes(*pages, chosen.tolerance, chosen.quality_tolerance)
    for line in notes:
        print("Not compared:", line)
    for line in regressions:
        print("Regression:", line)
    print(f"Regressions: {len(regressions)}")
    return int(bool(regressions))


if __name__ == "__main__":
    sys.exit(main())
