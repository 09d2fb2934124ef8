"""The public names are kept for good, so ``public_api.txt`` lists them and a change is noticed.

After adding a name, write the listing anew with ``python -m tests.test_public_api``.
"""

import ast
import dataclasses
import inspect
import pkgutil
import textwrap
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path

import typer

import fastnlpml

LISTING = Path(__file__).with_name("public_api.txt")
# The special methods that a user calls, through an operator or a built-in function.
PROTOCOLS = {
    "__add__",
    "__call__",
    "__contains__",
    "__float__",
    "__getitem__",
    "__iter__",
    "__len__",
}


def is_ours(value) -> bool:
    return getattr(value, "__module__", "").partition(".")[0] == "fastnlpml"


def public_modules(module=fastnlpml) -> Iterator:
    yield module
    for found in pkgutil.iter_modules(getattr(module, "__path__", [])):
        if not found.name.startswith("_"):
            yield from public_modules(import_module(f"{module.__name__}.{found.name}"))


def signature(function) -> str:
    """The parameters and their defaults, without annotations, whose text varies with Python."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return str(inspect.Signature(parameters))


def attributes(kind: type) -> set[str]:
    """What the class's own body declares, or its methods assign to ``self``."""
    assigned = {
        node.attr
        for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(kind))))
        if isinstance(node, ast.Attribute)
        and isinstance(node.ctx, ast.Store)
        and ast.unparse(node.value) == "self"
    }
    return assigned | set(inspect.get_annotations(kind))


def class_lines(kind: type) -> Iterator[str]:
    ours = [base for base in kind.__mro__ if is_ours(base)]
    parameters = inspect.signature(kind).parameters if constructor(kind) else {}
    names = {name for base in ours for name in (*vars(base), *attributes(base))}
    for name in sorted(names - set(parameters)):
        if name.startswith("_") and name not in PROTOCOLS:
            continue
        member = inspect.getattr_static(kind, name, None)
        if name.startswith("set_") and name.endswith("_request"):
            continue  # scikit-learn writes these into every subclass
        if isinstance(member, property | cached_property) or not callable(
            getattr(kind, name, None)
        ):
            yield f".{name}"
        else:
            prefix = "classmethod " if isinstance(member, classmethod) else ""
            yield f"{prefix}.{name}{signature(getattr(kind, name))}"


def constructor(kind: type) -> str:
    has_own = is_ours(kind.__init__) or dataclasses.is_dataclass(kind) or hasattr(kind, "_fields")
    return signature(kind) if has_own else ""


def module_lines(module) -> Iterator[str]:
    yield f"\n{module.__name__}"
    for name in sorted(getattr(module, "__all__", ())):
        value = getattr(module, name)
        if inspect.isclass(value):
            yield f"  class {name}{constructor(value)}"
            yield from (f"    {line}" for line in class_lines(value))
        elif not inspect.ismodule(value):
            yield f"  {name}{signature(value)}"


def command_lines() -> Iterator[str]:
    from fastnlpml.cli._app import app

    program = typer.main.get_command(app)
    for name, command in {"": program, **dict(sorted(program.commands.items()))}.items():
        yield f"\n$ fastnlpml {name}".rstrip()
        for parameter in command.params:
            is_option = parameter.param_type_name == "option"
            words = [*parameter.opts, *parameter.secondary_opts] if is_option else []
            line = ", ".join(words) or parameter.name.upper() + "..." * (parameter.nargs == -1)
            if choices := None:
                line += f" {{{','.join(choices)}}}"
            if not parameter.required:
                line += f" = {getattr(parameter.default, 'value', parameter.default)!r}"
            yield f"  {line}"


def listing() -> str:
    lines = [line for module in public_modules() for line in module_lines(module)]
    heading = "Every public name. Written by: python -m tests.test_public_api"
    return "\n".join([heading, *lines, *command_lines(), ""])


def test_the_public_names_are_those_of_the_listing():
    assert listing().splitlines() == LISTING.read_text(encoding="utf-8").splitlines()


def test_a_module_shows_only_what_it_exports():
    for module in public_modules():
        shown = {name for name in dir(module) if not name.startswith("_")}
        assert shown == set(getattr(module, "__all__", ())), module.__name__


def test_each_name_has_one_import_path():
    exported = [getattr(module, name) for module in public_modules() for name in module.__all__]
    assert len({id(value) for value in exported}) == len(exported)


if __name__ == "__main__":
    LISTING.write_text(listing(), encoding="utf-8")
