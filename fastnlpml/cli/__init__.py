"""The ``fastnlpml`` command."""

from fastnlpml.cli.app import main

__all__ = ["main"]
