"""The command `invert`. It imports what it needs when it runs, so that --help is quick."""

import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from leadline._cli.options import (
    FileOptions,
    KindOptions,
    ModelOptions,
    Repeated,
    SaveOptions,
    SearchOptions,
    group,
    with_groups,
)
from leadline._cli.terminal import IMPOSSIBLE, NOT_FOUND

_asked = group("Question")


@dataclass(frozen=True)
class Question:
    target: Annotated[
        list[str], _asked("A class, a band (100..200) or 150+-5. For several outputs, repeat OUTPUT=T.", metavar="T")
    ]
    outputs: Annotated[str | None, _asked("Logged outputs, in place of MODEL.", metavar="COL")] = None
    fixed: Annotated[Repeated, _asked("A column's value; with --near, A,B keeps those.", metavar="COL=VALUE")] = None
    where: Annotated[Repeated, _asked("A constraint, such as 'age >= 30' or 'x0 <= x1'.", metavar="TEXT")] = None
    near: Annotated[int | None, _asked("Find the answers nearest to this row; the first is 0.", metavar="ROW")] = None
    n: Annotated[int, _asked("The most answers.", "-n", metavar="N")] = 10
    method: Annotated[
        str | None, _asked("table, tree, constraints, black-box or network. Default: by the model.", metavar="NAME")
    ] = None
    regions: Annotated[
        bool | None, _asked("Look for whole regions. Default: unless --near.", "--regions/--no-regions")
    ] = None


@with_groups
def invert(
    sources: Annotated[list[str], typer.Argument(metavar="[MODEL] DATA", help="A model and a table, as for explain.")],
    *,
    asked: Question,
    shown: SaveOptions,
    loading: ModelOptions,
    search: SearchOptions,
    columns: KindOptions,
    files: FileOptions,
) -> None:
    """Find inputs that give an output. Exits with 5 if none was found, and with 6 if there is none."""
    if len(sources) != (2 if asked.outputs is None else 1):
        raise typer.BadParameter("Pass MODEL and DATA, or DATA with --outputs.")
    from leadline._cli import inverting, output
    from leadline._results import Inversion, Outcome

    model, data = sources[0] if len(sources) == 2 else None, Path(sources[-1])
    output.check(shown, Inversion, model, [data])
    with redirect_stdout(sys.stderr):  # a model may print
        found = inverting.run(model, data, asked, loading, search, columns, files)
    output.deliver(found, shown)
    if found.status is not Outcome.FOUND:
        raise typer.Exit(IMPOSSIBLE if found.status is Outcome.IMPOSSIBLE else NOT_FOUND)
