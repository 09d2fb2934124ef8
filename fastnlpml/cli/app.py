"""The table of commands. Each imports the library only when it runs, so that help is instant."""

from typing import Annotated

import typer

import fastnlpml
from fastnlpml.cli.demo import demo

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(demo)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"fastnlpml {fastnlpml.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Classical statistical NLP on compiled kernels, with error bars on every score."""


def main() -> None:
    """Run the command line. Bad input exits with status 2 and a message."""
    try:
        app(prog_name="fastnlpml")
    except (ValueError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise SystemExit(2) from None
