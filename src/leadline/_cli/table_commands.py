"""The commands for tables. Each imports what it needs when it runs, so that --help is quick."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from leadline._cli.options import (
    OUTPUTS_HELP,
    AllRows,
    ColumnOptions,
    FileOptions,
    Model,
    ModelOptions,
    OutputOptions,
    Repeated,
    Row,
    SearchOptions,
    SummaryOptions,
    TableBeamOptions,
    Target,
    group,
    with_groups,
)
from leadline._cli.terminal import NOT_CERTIFIED

Data = Annotated[Path, typer.Argument(metavar="DATA", help="A CSV (also compressed), Parquet or xlsx file.")]
_running = group("Running")
ExecutorName = Annotated[str | None, _running("threads[:N], processes[:N], spark or mpi.", metavar="KIND")]


@with_groups
def explain(
    model: Model,
    data: Data,
    *,
    row: Row = None,
    all_rows: AllRows = False,
    target: Target = None,
    reference: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The rows to test rules on. Default: DATA.")
    ] = None,
    executor: ExecutorName = None,
    checkpoint: Annotated[
        Path | None, _running("With --all: write anchors here as they come, and resume from it.", metavar="FILE")
    ] = None,
    shown: OutputOptions,
    loading: ModelOptions,
    search: SearchOptions,
    beam: TableBeamOptions,
    columns: ColumnOptions,
    files: FileOptions,
) -> None:
    """Find the rule behind the model's prediction for a row, or for every row."""
    if all_rows == (row is not None):
        raise typer.BadParameter("Pass either --row N or --all.")
    if row is not None and (executor or checkpoint):
        raise typer.BadParameter(
            "--executor and --checkpoint go with --all. For one row, --threads overlaps the calls."
        )
    from leadline._cli import output, running, setup, values
    from leadline._results import Anchors

    if checkpoint and shown.output and checkpoint.resolve() == shown.output.resolve():
        raise typer.BadParameter("--checkpoint and --output must be two files.")
    output.check(shown, Anchors, model, [data, reference])
    workers = running.executor(executor)
    with redirect_stdout(sys.stderr):  # a model may print
        inputs = setup.read_inputs(model, data, reference, loading, files)
        if row is not None:
            values.row(row, len(inputs.rows), data)
        goal = inputs.target(target, "--target")
        explainer = setup.build_explainer(inputs, search, columns, beam)
        result = (
            explainer.explain_many(inputs.rows, target=goal, executor=workers, checkpoint=checkpoint)
            if row is None
            else explainer.explain(inputs.rows.iloc[[row]], target=goal)
        )
    if running.leads(workers):
        output.deliver(result, shown)


@with_groups
def summarize(
    sources: Annotated[list[str], typer.Argument(metavar="[MODEL] DATA", help="A model and a table, as for explain.")],
    *,
    asked: SummaryOptions,
    executor: ExecutorName = None,
    shown: OutputOptions,
    loading: ModelOptions,
    search: SearchOptions,
    beam: TableBeamOptions,
    columns: ColumnOptions,
    files: FileOptions,
) -> None:
    """Find a few rules that cover most of what the model does. -o report.html writes the report."""
    if len(sources) > 2:
        raise typer.BadParameter("Pass MODEL and DATA, or DATA with --labels or --predictions.")
    from leadline._cli import output, running, summarizing
    from leadline._results import Summary

    model, data = sources[0] if len(sources) == 2 else None, Path(sources[-1])
    output.check(shown, Summary, model, [data])
    workers = running.executor(executor)
    with redirect_stdout(sys.stderr):
        summary = summarizing.summarize(model, data, asked, loading, search, beam, columns, files, workers)
    if running.leads(workers):
        output.deliver(summary, shown)


@with_groups
def certify(
    model: Model,
    data: Data,
    rule: Annotated[
        str, typer.Argument(metavar="RULE", help="""Such as 'age > 40 and job in {"clerk"}', or a saved .json.""")
    ],
    *,
    prediction: Annotated[
        Repeated,
        typer.Option(metavar="CLASS|BAND", help=f"What the rule claims that the model answers. {OUTPUTS_HELP}"),
    ] = None,
    shown: OutputOptions,
    loading: ModelOptions,
    search: SearchOptions,
    columns: ColumnOptions,
    files: FileOptions,
) -> None:
    """Test a rule of your own, or a saved summary, against the model. Exits with 3 if it is not certified."""
    from leadline._cli import output, setup, values
    from leadline._results import Anchor, Summary

    claimed = values.rule_or_summary(rule)
    output.check(
        shown,
        Summary if isinstance(claimed, Summary) else Anchor,
        model,
        [data, Path(rule) if rule.lower().endswith(".json") else None],
    )
    with redirect_stdout(sys.stderr):
        inputs = setup.read_inputs(model, data, None, loading, files)
        claim = inputs.target(prediction, "--prediction")
        result = setup.build_explainer(inputs, search, columns).certify(claimed, prediction=claim)
    output.deliver(result, shown)
    if not result.certified:
        raise typer.Exit(NOT_CERTIFIED)
