"""The program. Each command imports what it needs when it runs, so that --help is quick."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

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


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


def _with_bare_flags(parameters: list[Any]) -> list[Any]:
    """Typer's help would show <bool> beside a flag, as though it took a value."""
    for parameter in parameters:
        if isinstance(parameter, TyperOption) and parameter.is_bool_flag:
            parameter.metavar = ""
    return parameters


app = typer.Typer(cls=_Group, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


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


COMMANDS: tuple[Callable[..., None], ...] = (
    table_commands.explain,
    table_commands.summarize,
    table_commands.certify,
    change_commands.compare,
    change_commands.check_labels,
    invert_command.invert,
    unit_commands.explain_text,
    unit_commands.summarize_text,
    unit_commands.explain_image,
    unit_commands.explain_series,
    inspect_commands.inspect,
    study_commands.study,
    demo,
)
for command in COMMANDS:
    app.command(cls=_Command)(command)
