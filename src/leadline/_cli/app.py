"""The commands. Each imports what it needs when it runs, so that --help is quick."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from leadline._cli.options import (
    ColumnOptions,
    FileOptions,
    ModelOptions,
    OutputOptions,
    SearchOptions,
    SummaryOptions,
    with_groups,
)
from leadline._cli.terminal import tell, tolerate_any_text
from leadline._errors import InputError, LeadlineError
from leadline._version import __version__

BAD_INPUT, NOT_CERTIFIED, INTERRUPTED = 1, 3, 130

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

Model = Annotated[str, typer.Argument(metavar="MODEL", help="A skops file, a booster's own file, or module:name.")]
Data = Annotated[Path, typer.Argument(metavar="DATA", help="A CSV (also compressed), Parquet or xlsx file.")]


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


@app.command()
@with_groups
def explain(
    model: Model,
    data: Data,
    *,
    row: Annotated[int | None, typer.Option(metavar="N", help="Explain this row; the first is 0.")] = None,
    all_rows: Annotated[bool, typer.Option("--all", help="Explain every row.")] = False,
    target: Annotated[
        str | None, typer.Option(metavar="CLASS|BAND", help="A class, or a band: 100..200, 100.., ..200.")
    ] = None,
    reference: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The rows to test rules on. Default: DATA.")
    ] = None,
    shown: OutputOptions,
    loading: ModelOptions,
    search: SearchOptions,
    columns: ColumnOptions,
    files: FileOptions,
) -> None:
    """Find the rule behind the model's prediction for a row, or for every row."""
    if all_rows == (row is not None):
        raise typer.BadParameter("Pass either --row N or --all.")
    from leadline._cli import output, setup, values
    from leadline._results import Anchors

    output.check(shown, Anchors, model, [data, reference])
    with redirect_stdout(sys.stderr):  # a model may print
        inputs = setup.read_inputs(model, data, reference, loading, files)
        if row is not None and not 0 <= row < len(inputs.rows):
            raise InputError(f"--row is {row}, but {data} has the rows 0 to {len(inputs.rows) - 1}.")
        goal = values.target(target, inputs.predictor.classes, "--target")
        explainer = setup.build_explainer(inputs, search, columns)
        result = (
            explainer.explain_many(inputs.rows, target=goal)
            if row is None
            else explainer.explain(inputs.rows.iloc[[row]], target=goal)
        )
    output.deliver(result, shown)
    if getattr(result, "interrupted", False):
        tell("Interrupted. The finished rows are kept, and the others are marked.")
        raise typer.Exit(INTERRUPTED)


@app.command()
@with_groups
def summarize(
    sources: Annotated[list[str], typer.Argument(metavar="[MODEL] DATA", help="A model and a table, as for explain.")],
    *,
    asked: SummaryOptions,
    shown: OutputOptions,
    loading: ModelOptions,
    search: SearchOptions,
    columns: ColumnOptions,
    files: FileOptions,
) -> None:
    """Find a few rules that cover most of what the model does. -o report.html writes the report."""
    if len(sources) > 2:
        raise typer.BadParameter("Pass MODEL and DATA, or DATA with --labels or --predictions.")
    from leadline._cli import output, summarizing
    from leadline._results import Summary

    model, data = sources[0] if len(sources) == 2 else None, Path(sources[-1])
    output.check(shown, Summary, model, [data])
    with redirect_stdout(sys.stderr):
        summary = summarizing.summarize(model, data, asked, loading, search, columns, files)
    output.deliver(summary, shown)


@app.command()
@with_groups
def certify(
    model: Model,
    data: Data,
    rule: Annotated[
        str, typer.Argument(metavar="RULE", help="""Such as 'age > 40 and job in {"clerk"}', or a saved .json.""")
    ],
    *,
    prediction: Annotated[
        str | None, typer.Option(metavar="CLASS|BAND", help="What the rule claims that the model answers.")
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
        claim = values.target(prediction, inputs.predictor.classes, "--prediction")
        result = setup.build_explainer(inputs, search, columns).certify(claimed, prediction=claim)
    output.deliver(result, shown)
    if not result.certified:
        raise typer.Exit(NOT_CERTIFIED)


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
