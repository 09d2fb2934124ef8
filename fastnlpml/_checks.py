"""Checks on arguments and on optional extras. Each returns the value to use, or names the fault."""

import math
from collections.abc import Collection, Iterable, Mapping, Set
from contextlib import suppress
from importlib import import_module
from numbers import Integral, Real
from types import ModuleType
from typing import Any

import numpy as np


def check_integer(value: Any, name: str, low: int = 0, high: int | None = None) -> int:
    """An integer from ``low`` to ``high``, both included."""
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not whole or value < low or (high is not None and value > high):
        wanted = f"of {low} or more" if high is None else f"from {low} to {high}"
        raise ValueError(f"{name} must be an integer {wanted}; got {value!r}.")
    return int(value)


def check_number(
    value: Any, name: str, low: float = -math.inf, high: float = math.inf, *, strict: bool = False
) -> float:
    """A finite number from ``low`` to ``high``; with ``strict``, the bounds are excluded."""
    with suppress(OverflowError):  # an integer beyond the largest float
        if isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value):
            number = float(value)
            if low < number < high or (not strict and low <= number <= high):
                return number
    words = ("above", "below") if strict else ("at least", "at most")
    bounds = [f" {w} {b:g}" for w, b in zip(words, (low, high), strict=True) if math.isfinite(b)]
    raise ValueError(f"{name} must be a finite number{' and'.join(bounds)}; got {value!r}.")


def check_choice(value: Any, name: str, choices: Collection[str | None]) -> Any:
    """One of a few names."""
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
    return value


def check_flag(value: Any, name: str) -> bool:
    """True or False."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def check_same_length(**lengths: int) -> None:
    """Raise unless the named collections are all as long as each other."""
    if len(set(lengths.values())) > 1:
        counts = " and ".join(f"{name} has {length:,}" for name, length in lengths.items())
        raise ValueError(f"The lengths must be equal, but {counts}.")


def as_sequence(values: Any, name: str, entries: str) -> list[Any] | np.ndarray:
    """A column as an array if it offers one, or else as a list. The caller checks any mask."""
    if hasattr(getattr(values, "type", None), "index_type"):
        return values.to_pylist()  # to NumPy, Arrow's chunked categories lose their nulls
    if hasattr(values, "__array__") and (array := np.asarray(values)).ndim:
        return array
    is_one = isinstance(values, str | bytes | Mapping | Set | np.ndarray)
    if is_one or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a sequence with {entries}, not a {type(values).__name__}.")
    return values if isinstance(values, list) else list(values)


def install_command(extra: str) -> str:
    return f"pip install '.[{extra}]'"


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """The module, or an error that says how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{purpose} needs {module.partition('.')[0]}, from the extra fastnlpml[{extra}]. "
            f"In your clone of fastnlpml, run: {install_command(extra)}"
        ) from error
