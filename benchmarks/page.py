"""The manual's page on performance and its chart, made from the published figures."""

from collections import defaultdict

from benchmarks.report import duration, speed_ups, table, times

GROWN = "fastnlpml, on ten times the input"
PAGE = """\
# Performance

Each row is one job beside its fastest peer, measured in one run. A job counts only if the results
agree. A loss is in bold.

![How many times faster each job is than its fastest peer](performance.svg)

{peers}

## Growth with input

Ten times the input should take about ten times as long.

{growth}

## Threads

The serial share is what Amdahl's law makes of the speed-up on all of the machine's cores, timed in
turn with one thread, so it includes waits for memory and for the GIL. On two cores, 10% more time
adds at least ten points to it, so it is rough. The last column is only an estimate from it.

{threads}

## Method

- A time is the median of several warm calls, conversions included. A peer that takes over a second
  is timed once, and so is a job of ours that takes over four.
  A job that says "whole process" includes starting Python and every import.
- fastnlpml uses all cores. Peers run with their own default threading.
- A ratio to a peer can move by up to twice between machines.
- [performance.json](performance.json) has every peer, the times on one thread, peak memory,
  accuracy, versions and, under `against`, the speed-up over release 0.1.0.
- `python -m benchmarks` writes this page. `benchmarks/README.md` says how to run it.

{conditions}
"""


def fastest_peers(jobs):
    """The name of each job's fastest rival, and how many times faster we are."""
    ratios = {title: speed_ups(job) for title, job in jobs.items()}
    return {title: min(r.items(), key=lambda item: item[1]) for title, r in ratios.items() if r}


def text(jobs):
    def ours(title):
        return jobs[title]["all_threads"]["seconds"]

    peers = [
        [title, duration(ours(title)), name, times(ratio) if ratio >= 1 else f"**{times(ratio)}**"]
        for title, (name, ratio) in fastest_peers(jobs).items()
    ]
    growth = [
        [title.removeprefix("Growth: "), times(job["peers"][GROWN]["seconds"] / ours(title))]
        for title, job in jobs.items()
        if GROWN in job["peers"]
    ]
    threads = [
        [title.removeprefix("Threads: "), f"{share:.1%}", times(16 / (1 + 15 * share))]
        for title, job in jobs.items()
        if job["serial_share"] is not None
        for share in [min(job["serial_share"], 1)]  # above 1, more threads were slower
    ]
    runs = defaultdict(set)
    for job in jobs.values():
        runs[job["date"], job["versions"]["fastnlpml"], job["machine"], job["data"]].add(
            job["folder"]
        )
    conditions = [[*run, ", ".join(sorted(folders))] for run, folders in sorted(runs.items())]
    return PAGE.format(
        peers=table(["Job", "Time:", "Fastest peer", "Times faster:"], peers),
        growth=table(["Job", "Times as long:"], growth),
        threads=table(["Job", "Serial share:", "Speed-up allowed on 16 threads:"], threads),
        conditions=table(["Date", "Version", "Machine", "Data", "Jobs"], conditions),
    )


def draw(jobs, path):
    """A dot for each job, in a row for each folder."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    dots = [(jobs[title]["folder"], ratio) for title, (_, ratio) in fastest_peers(jobs).items()]
    folders, ratios = zip(*dots, strict=True)
    figure = Figure(figsize=(7, 0.9 + 0.25 * len(set(folders))), layout="constrained")
    axes = figure.subplots()
    axes.scatter(ratios, folders, c=["C0" if r >= 1 else "C3" for r in ratios], alpha=0.7, lw=0)
    axes.axvline(1, color="black", lw=0.8)
    axes.set(xscale="log", xlabel="Times faster than the fastest peer; a dot is a job")
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.invert_yaxis()
    axes.grid(alpha=0.25)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "fastnlpml"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def publish(jobs, folder):
    (folder / "performance.md").write_text(text(jobs), "utf-8")
    draw(jobs, folder / "performance.svg")
