"""The command that runs a study. It imports what it needs when it runs, so that --help is quick."""

from pathlib import Path
from typing import Annotated

import typer

from leadline._cli.options import SaveOptions
from leadline._errors import InputError
from leadline._studies import STUDIES, find_study


def study(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help=f"One of {', '.join(STUDIES)}.")] = None,
    page: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help=".html, .json or .md. Default: leadline-NAME.html."),
    ] = None,
    seeds: Annotated[int, typer.Option(metavar="N", help="How often each net is trained.")] = 20,
    data: Annotated[
        Path | None, typer.Option(metavar="FOLDER", envvar="LEADLINE_DATA", help="Public data, for sine and digits.")
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on stdout.")] = False,
) -> None:
    """Train small networks whose truth is known, and write a page with plots. Without NAME, list the studies."""
    if name is None:
        print(*(f"{known:<12}{about}" for known, about in STUDIES.items()), sep="\n")
        return
    run = find_study(name)
    from leadline._cli import output
    from leadline._report import Progress
    from leadline._results import Report
    from leadline._studies.spreads import checked_seeds

    if data is not None and not data.is_dir():
        raise InputError(f"{data} is not a folder. --data, or else LEADLINE_DATA, names the folder of public data.")
    shown, seeds = SaveOptions(page or Path(f"leadline-{name}.html"), json), checked_seeds(seeds)
    output.check(shown, Report, None, [])
    with Progress(f"Running the study {name}", shown=None):
        report = run(seeds, data)
    output.deliver(report, shown)
