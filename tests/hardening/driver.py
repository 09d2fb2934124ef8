"""Make a call with one thing spoiled, and judge what comes of it."""

import contextlib
import dis
import inspect
import io
import re
import signal
import threading
import warnings
from collections.abc import Iterator

import dask
from dask.base import is_dask_collection
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import NumbaError
from sklearn.base import BaseEstimator

from tests.hardening.calls import CALLS
from tests.hardening.registry import File, Later
from tests.hardening.spoiling import path_spoilings, spoilings

# These counts have no ceiling, so a huge one may run until it is interrupted.
ENDLESS = {"max_iter", "n_iter", "n_ibm1_iter", "epochs"}
TICK, TICKS, ENDLESS_TICKS = 0.1, 100, 2  # seconds of CPU time, and how many make a hang

# What Python and NumPy say of a value that is not of the kind needed
PLAIN = re.compile(
    "is not iterable|has no len|unhashable type|could not convert|inhomogeneous shape"
    "|argument must be a|invalid literal for|is not callable|setting an array element with"
    "|expected str, bytes or os.PathLike|argument should be a str|embedded null"
    "|surrogates not allowed|codec can't decode|Cannot cast array data from"
    "|iteration over a 0-d|len\\(\\) of unsized|sparse array length is ambiguous"
)
KERNEL = re.compile("^index is out of bounds$|No matching definition|can't unbox")


class Hang(KeyboardInterrupt):
    pass


@contextlib.contextmanager
def _time_limit(ticks):
    """Interrupt a call after so much CPU time, compiling aside. Windows has no such timer."""
    if (
        not hasattr(signal, "setitimer")
        or threading.current_thread() is not threading.main_thread()
    ):
        yield
        return

    def tick(*_):
        nonlocal ticks
        if global_compiler_lock._lock.acquire(blocking=False):
            global_compiler_lock._lock.release()
            ticks -= not global_compiler_lock.is_locked()
        if ticks == 0:
            ticks = -1
            raise Hang

    before = signal.signal(signal.SIGVTALRM, tick)
    signal.setitimer(signal.ITIMER_VIRTUAL, TICK, TICK)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def places(call):
    """What can be spoiled: (kind, name) and the valid value."""
    found = {("argument", name): value for name, value in call.parameters().items()}
    owner = call.make_owner()
    if isinstance(owner, BaseEstimator):
        found |= {("parameter", name): value for name, value in owner.get_params(False).items()}
        for name in dir(owner):
            held = inspect.getattr_static(owner, name)
            fixed = isinstance(held, property) and held.fset is None
            if (
                name.endswith("_")
                and not name.startswith("_")
                and not fixed
                and hasattr(owner, name)
            ):
                found["attribute", name] = getattr(owner, name)
    return found


def ways_to_spoil(value, folder):
    if isinstance(value, File):
        return path_spoilings(folder)
    return spoilings(value.make() if isinstance(value, Later) else value)


def _real(value, folder):
    if isinstance(value, File):
        (folder / "file").write_bytes(value.content)
        return folder / "file"
    return value.make() if isinstance(value, Later) else value


def _invoke(owner, call, arguments):
    result = getattr(owner, call.attribute)(**arguments)
    if isinstance(result, contextlib.AbstractContextManager):
        with result:
            pass
    elif isinstance(result, Iterator):
        list(result)
    elif is_dask_collection(result):
        result.compute()
    elif hasattr(result, "figure"):
        import matplotlib.pyplot as plt

        plt.close(result.figure)
    elif call.name == "metrics.get" and arguments["name"] is call.values["name"]:
        owner.score(result, call.values["gold"], call.values["predicted"])
    return result


def _arguments(call, folder):
    return {name: _real(value, folder) for name, value in call.parameters().items()}


def run(call, folder, place=None, bad=None):
    """Make the call, with ``bad`` in one place. A model that it fits is then put to use."""
    owner, arguments = call.owner(), _arguments(call, folder)
    if place and place[0] == "argument":
        arguments[place[1]] = bad
    elif place:
        setattr(owner, place[1], bad)
    with (
        warnings.catch_warnings(action="ignore"),
        dask.config.set(scheduler="synchronous"),
        contextlib.redirect_stderr(io.StringIO()),
    ):
        result = _invoke(owner, call, arguments)
        if result is owner and place:
            uses = (
                "predict",
                "transform",
                "search",
                "align",
                "parse",
                "segment",
                "split",
                "perplexity",
            )
            for other in CALLS:
                if other.make_owner is call.make_owner and other.attribute in uses:
                    _invoke(owner, other, _arguments(other, folder))


def _is_clear(error, lenient):
    """Whether a check raised it on purpose, or it is one of the plain messages."""
    last = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    package = last.tb_frame.f_globals["__name__"].partition(".")[0]
    if isinstance(error, NumbaError) or package == "numba":
        return False
    if isinstance(error, MemoryError | SystemError) or KERNEL.search(str(error)):
        return False
    raised = last.tb_frame.f_code.co_code[last.tb_lasti] == dis.opmap["RAISE_VARARGS"]
    if lenient or (raised and package in ("fastnlpml", "sklearn")):
        return True
    usual = isinstance(error, ValueError | TypeError) and PLAIN.search(str(error))
    return bool(usual) or isinstance(error, OSError)


def fault(call, folder, place, bad):
    """The error that a spoiled call should not have raised, or None."""
    endless = place[1] in ENDLESS
    # What is changed on a fitted model must not harm a kernel, but Python may word the error.
    # So too for from_totals, which is plain NumPy on totals that only a metric's own rows give.
    refits = call.attribute.startswith("fit")
    lenient = place[0] == "attribute" or (place[0] == "parameter" and not refits)
    lenient |= call.attribute == "from_totals"
    try:
        with _time_limit(ENDLESS_TICKS if endless else TICKS):
            run(call, folder, place, bad)
    except Hang as error:
        return None if endless else error
    except Exception as error:
        return None if _is_clear(error, lenient) else error
    return None
