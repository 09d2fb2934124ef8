"""The pool of threads, streams of blocks, Ctrl-C, fork and progress bars."""

from typing import TYPE_CHECKING

from fastnlpml._lazy import lazy_exports

if TYPE_CHECKING:
    from fastnlpml._threads.cores import usable_cores
    from fastnlpml._threads.interrupts import result_of
    from fastnlpml._threads.pipeline import Pipeline
    from fastnlpml._threads.pool import (
        MAX_THREADS,
        check_interrupt,
        map_blocks,
        map_ranges,
        ranges_by_size,
        thread_count,
        threads,
        threads_are_greenlets,
    )
    from fastnlpml._threads.progress import map_with_progress, progress_bar, wants_progress
else:
    __getattr__, __dir__ = lazy_exports(__name__)
