"""How a valid call is described and recorded. `calls` fills the registry.

An entry pairs an owner with values by parameter name. Each call takes those that it has a
parameter for, so one entry serves all the methods of a class.
"""

import copy
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

from tests.saving.models import MODELS


@dataclass(frozen=True)
class File:
    """Stands for a path in a temporary folder, with what the file holds."""

    content: bytes = b""


@dataclass(frozen=True)
class Later:
    """Stands for a value that takes a fit or a kernel to make."""

    make: Callable[[], Any]


@dataclass(frozen=True)
class Call:
    name: str  # such as "lm.NgramLM.fit"
    variant: str
    make_owner: Callable[[], Any]  # a package, a class or an instance
    values: dict[str, Any]

    def __str__(self):
        return f"{self.name}-{self.variant}" if self.variant else self.name

    @property
    def attribute(self):
        return self.name.rpartition(".")[2]

    def owner(self):
        owner = self.make_owner()
        return owner if inspect.ismodule(owner) else copy.deepcopy(owner)

    def parameters(self):
        """Each parameter's valid value: the entry's, or else the default."""
        found = {}
        function = getattr(self.make_owner(), self.attribute)
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD:
                found |= self.values.get(name, {})
            elif parameter.kind is not parameter.VAR_POSITIONAL:
                found[name] = self.values.get(name, parameter.default)
        return found


def later(make):
    return Later(cache(make))


def public(name):
    package, _, attribute = f"fastnlpml.{name}".rpartition(".")
    return getattr(import_module(package), attribute)


def methods_of(cls):
    """The public methods that this library gives a class."""
    for name in dir(cls):
        home = next(base for base in cls.__mro__ if name in vars(base))
        wanted = not name.startswith("_") or name in ("__getitem__", "__contains__")
        ours = home.__module__.startswith("fastnlpml") and not name.endswith("_request")
        if wanted and ours and callable(getattr(cls, name, vars(home)[name])):
            yield name


@cache
def fitted(name):
    return MODELS[name][0]()


REGISTERED: list[Call] = []


def function(name, variant="", /, **values):
    package = import_module(f"fastnlpml.{name}".rpartition(".")[0])
    REGISTERED.append(Call(name, variant, lambda: package, values))


def instance(name, make, variant="", /, *, only=None, without=(), special=None, **values):
    """A call of each method. ``special`` holds the values that one method needs for itself."""
    make = cache(make)
    for method in only or methods_of(public(name)):
        if method not in without:
            own = {"path": File(), **values, **(special or {}).get(method, {})}
            REGISTERED.append(Call(f"{name}.{method}", variant, make, own))


def model(name, saved=None, **values):
    key = saved or name.partition(".")[2]
    instance(
        name,
        lambda: fitted(key),
        saved or "",
        other=values.pop("other", later(lambda: fitted(key))),
        **values,
    )


def refitted(name, variant, parameters, fit, **values):
    """Fitting with settings that take another path."""
    make = lambda: public(name)(**parameters).fit(**fit)  # noqa: E731
    instance(name, make, variant, only=["fit"], **fit, **values)
