"""Terminal output in which text stays text."""

from rich import box
from rich.console import Console
from rich.table import Table


def plain_console(*, stderr: bool = False) -> Console:
    """A console that reads no markup or emoji codes in what it prints, table cells included."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def plain_table(*headers: str) -> Table:
    """A table whose cells wrap and are never cut short."""
    table = Table(box=box.SIMPLE_HEAD)
    for header in headers:
        table.add_column(header, overflow="fold")
    return table
