"""A stream of blocks through the pool, with no moment at which every thread waits for one."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from fastnlpml._threads.cores import usable_cores
from fastnlpml._threads.helpers import Helper
from fastnlpml._threads.pool import Item, Result, check_interrupt, thread_count, threads

_AHEAD_PER_THREAD = 4  # blocks


class _Job:
    def __init__(self, task: Callable[[Any], Any], item: Any) -> None:
        self._work: Any = task, item
        self._result: Any = None
        self._error: BaseException | None = None
        self.unfinished = threading.Lock()
        self.unfinished.acquire()

    def run(self, deferred: type[BaseException]) -> None:
        (task, item), self._work = self._work, None
        try:
            with threads(1):
                self._result = task(item)
        except deferred as error:
            self._error = error
        finally:
            self.unfinished.release()

    def result(self) -> Any:
        with self.unfinished:
            if self._error is not None:
                raise self._error
            return self._result


class Pipeline:
    """Maps tasks over streams. One ``map`` may feed another, and they share the threads.

    The caller's thread reads the stream and takes the results while the pool works on later blocks,
    so neither step holds the pool up. When it has to wait for a result, it works too. No helper
    ever waits: a stream that is abandoned leaves no thread behind.

    With ``slow_start``, a map begins one block ahead and gains one with each result. That suits
    tasks that gain from earlier results, and callers that may want only the first.
    """

    def __init__(self, slow_start: bool = False) -> None:
        self._slow_start = slow_start
        # Threads beyond the cores would only read further ahead, and push blocks out of the cache.
        self._n_threads = min(thread_count(), max(usable_cores(), 2))
        self._unclaimed: deque[_Job] = deque()
        self._vacancies = deque(range(self._n_threads - 1))

    def map(self, task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """``map(task, items)``, a few blocks ahead. Calls nested in a task stay on its thread."""
        if self._n_threads == 1:
            for item in items:
                check_interrupt()
                yield task(item)
            return
        pending: deque[_Job] = deque()
        most = _AHEAD_PER_THREAD * self._n_threads
        ahead = 1 if self._slow_start else most
        try:
            for item in items:
                pending.append(job := _Job(task, item))
                self._unclaimed.append(job)
                if len(pending) > 1 and self._vacancies:
                    Helper(partial(self._help, self._vacancies.pop()))
                if len(pending) > ahead:
                    ahead = min(ahead + 1, most)
                    yield self._await(pending.popleft())
            while pending:
                yield self._await(pending.popleft())
        except BaseException:
            self._unclaimed.clear()
            raise

    def _await(self, job: _Job) -> Any:
        check_interrupt()
        while job.unfinished.locked() and self._run_next(Exception):
            pass
        return job.result()

    def _run_next(self, deferred: type[BaseException]) -> bool:
        try:
            job = self._unclaimed.popleft()
        except IndexError:
            return False
        job.run(deferred)
        return True

    def _help(self, vacancy: int) -> None:
        while self._run_next(BaseException):
            pass
        self._vacancies.append(vacancy)
