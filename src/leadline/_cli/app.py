"""The program. Each command imports what it needs when it runs, so that --help is quick."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from leadline._cli import (
    change_commands,
    inspect_commands,
    invert_command,
    study_commands,
    table_commands,
    unit_commands,
)
from leadline._cli.terminal import BAD_INPUT, tell, tolerate_any_text
from leadline._errors import LeadlineError
from leadline._version import __version__

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def main(arguments: list[str] | None = None) -> None:
    tolerate_any_text()
    try:
        app(arguments, prog_name="leadline")
    except LeadlineError as error:
        tell(f"Error: {error}")
        sys.exit(BAD_INPUT)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"leadline {__version__}")
        raise typer.Exit


@app.callback()
def _leadline(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Find out what a model has really learned, in rules that people can read and check."""


app.command()(table_commands.explain)
app.command()(table_commands.summarize)
app.command()(table_commands.certify)
app.command()(change_commands.compare)
app.command()(change_commands.check_labels)
app.command()(invert_command.invert)
app.command()(unit_commands.explain_text)
app.command()(unit_commands.summarize_text)
app.command()(unit_commands.explain_image)
app.command()(unit_commands.explain_series)
app.command()(inspect_commands.inspect)
app.command()(study_commands.study)


@app.command()
def demo(
    report: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="Where the report goes.")] = Path(
        "leadline-demo.html"
    ),
) -> None:
    """Train a model on data that scikit-learn ships, explain and summarize it. Needs no files and no network."""
    from leadline._cli.terminal import console
    from leadline._studies.demo import run_demo

    for part in run_demo(report):
        console().print(part)
        console().print()
