"""Classical statistical NLP on compiled kernels, with error bars on every score."""

import typing as _typing
from importlib import import_module as _import_module

__version__ = "0.1.0"

# Names resolve on first use, so that importing the package loads no dependency.
_PACKAGES = (
    "align",
    "classify",
    "distributed",
    "extract",
    "io",
    "linear",
    "lm",
    "metrics",
    "naive_bayes",
    "parse",
    "plots",
    "retrieve",
    "selection",
    "sequence",
    "stats",
    "text",
    "words",
)
_FUNCTIONS = {"load": "_load", "threads": "_runtime.pool", "warm_up": "_warm_up"}

__all__ = [
    "align",
    "classify",
    "distributed",
    "extract",
    "io",
    "linear",
    "lm",
    "load",
    "metrics",
    "naive_bayes",
    "parse",
    "plots",
    "retrieve",
    "selection",
    "sequence",
    "stats",
    "text",
    "threads",
    "warm_up",
    "words",
]

if _typing.TYPE_CHECKING:
    from fastnlpml import (
        align,
        classify,
        distributed,
        extract,
        io,
        linear,
        lm,
        metrics,
        naive_bayes,
        parse,
        plots,
        retrieve,
        selection,
        sequence,
        stats,
        text,
        words,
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
