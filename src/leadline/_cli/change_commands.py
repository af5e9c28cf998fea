"""The commands that look for changes. Each imports what it needs when it runs, so that --help is quick."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from leadline._cli.change_options import FindingOptions, GateOptions
from leadline._cli.options import (
    ColumnOptions,
    EffortOptions,
    FileOptions,
    ModelOptions,
    OutputOptions,
    Repeated,
    SaveOptions,
    with_groups,
)
from leadline._cli.table_commands import Data


@with_groups
def compare(
    before: Annotated[str, typer.Argument(metavar="BEFORE", help="A model, as for explain, or a column of DATA.")],
    after: Annotated[str, typer.Argument(metavar="AFTER", help="Likewise. column=NAME is always a column.")],
    data: Data,
    *,
    labels: Annotated[str | None, typer.Option(metavar="COL", help="True labels, to tell which side is right.")] = None,
    baseline: Annotated[
        Repeated, typer.Option(metavar="MODEL", help="BEFORE refitted with another seed. Can be repeated.")
    ] = None,
    asked: FindingOptions,
    limit: GateOptions,
    shown: OutputOptions,
    loading: ModelOptions,
    search: EffortOptions,
    columns: ColumnOptions,
    files: FileOptions,
) -> None:
    """Find the rules within which two models, or a model and a column of labels, differ."""
    from leadline._cli import changes, output
    from leadline._cli.gate import Gate
    from leadline._results import Comparison

    gate, baselines = Gate.read(limit), baseline or []
    for source in (before, after, *baselines):
        output.check(shown, Comparison, source, [data])
    with redirect_stdout(sys.stderr):  # a model may print
        job = changes.Job(data, asked, loading, search, columns, files)
        comparison = job.compare(before, after, labels, baselines)
    gate.deliver(comparison, shown)


@with_groups
def check_labels(
    data: Data,
    *,
    labels: Annotated[str, typer.Option(metavar="COL", help="The labels to check.")],
    trusted: Annotated[str | None, typer.Option(metavar="MODEL", help="A model that you trust.")] = None,
    trusted_data: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Rows whose labels you trust, with the same columns.")
    ] = None,
    asked: FindingOptions,
    limit: GateOptions,
    shown: SaveOptions,
    loading: ModelOptions,
    search: EffortOptions,
    columns: ColumnOptions,
    files: FileOptions,
) -> None:
    """Find suspect labels, and the rules within which they gather. -o suspects.csv lists them all."""
    if trusted is not None and trusted_data is not None:
        raise typer.BadParameter("Pass either --trusted or --trusted-data.")
    from leadline._cli import changes, output
    from leadline._cli.gate import Gate
    from leadline._results import LabelCheck

    gate = Gate.read(limit)
    output.check(shown, LabelCheck, trusted, [data, trusted_data])
    with redirect_stdout(sys.stderr):
        check = changes.Job(data, asked, loading, search, columns, files).check_labels(labels, trusted, trusted_data)
    gate.deliver(check, shown)
