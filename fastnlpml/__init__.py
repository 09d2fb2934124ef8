"""Classical statistical NLP on compiled kernels, with error bars on every score."""

import typing as _typing
from importlib import import_module as _import_module

__version__ = "0.1.0"

# Names resolve on first use, so that importing the package loads no dependency.
_PACKAGES = (
    "classify",
    "distributed",
    "io",
    "linear",
    "metrics",
    "naive_bayes",
    "plots",
    "selection",
    "sequence",
    "stats",
    "text",
)
_FUNCTIONS = {"load": "_load", "threads": "_runtime.pool", "warm_up": "_warm_up"}

__all__ = [
    "classify",
    "distributed",
    "io",
    "linear",
    "load",
    "metrics",
    "naive_bayes",
    "plots",
    "selection",
    "sequence",
    "stats",
    "text",
    "threads",
    "warm_up",
]

if _typing.TYPE_CHECKING:
    from fastnlpml import (
        classify,
        distributed,
        io,
        linear,
        metrics,
        naive_bayes,
        plots,
        selection,
        sequence,
        stats,
        text,
    )
    from fastnlpml._load import load
    from fastnlpml._runtime.pool import threads
    from fastnlpml._warm_up import warm_up


def __getattr__(name: str) -> object:
    if name in _PACKAGES:
        return _import_module(f"{__name__}.{name}")
    if name in _FUNCTIONS:
        return getattr(_import_module(f"{__name__}.{_FUNCTIONS[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
