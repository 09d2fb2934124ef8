"""The ``fastnlpml`` command."""

from fastnlpml.cli._app import main

__all__ = ["main"]
