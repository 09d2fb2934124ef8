"""Progress bars for long calls, on standard error and only where that is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fastnlpml._threads.pool import Result, check_interrupt, map_blocks


def wants_progress(progress: object) -> bool:
    if getattr(progress, "ndim", 0):
        raise ValueError(f"progress must be True or False; got {progress!r:.60}.")
    return bool(progress)


@contextmanager
def progress_bar(
    wanted: bool, description: str, total: int | None = None
) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances the bar by so many steps. Any thread may call it."""
    if not (wants_progress(wanted) and sys.stderr is not None and sys.stderr.isatty()):
        yield lambda steps: check_interrupt()
        return

    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(description), total=total)

        def advance(steps: int) -> None:
            check_interrupt()
            bar.advance(task, steps)

        yield advance


def map_with_progress(
    task: Callable[[int, int], Result], ranges: list[tuple[int, int]], wanted: bool, title: str
) -> list[Result]:
    """``task(first, last)`` on the pool, for consecutive ranges of rows that a bar counts."""

    def run(rows: tuple[int, int]) -> Result:
        result = task(*rows)
        advance(rows[1] - rows[0])
        return result

    with progress_bar(wanted, title, ranges[-1][1] if ranges else 0) as advance:
        return map_blocks(run, ranges)
