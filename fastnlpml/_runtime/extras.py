"""Importing what an optional extra installs."""

from importlib import import_module
from types import ModuleType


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
