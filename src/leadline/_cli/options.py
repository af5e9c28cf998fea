"""The options that several commands share, in the groups that --help shows."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

import typer


def group(panel: str) -> Callable[..., Any]:
    def option(help: str, *flags: str, **settings: Any) -> Any:
        return typer.Option(*flags, help=help, rich_help_panel=panel, **settings)

    return option


_summary, _model, _search, _column, _file, _output = map(
    group, ["Summary", "Model", "Search", "Columns", "Files", "Output"]
)
Repeated = list[str] | None
Model = Annotated[
    str, typer.Argument(metavar="MODEL", help="A skops file, a booster's own file, module:name, or hf:NAME.")
]
Row = Annotated[int | None, typer.Option(metavar="N", help="Explain this row; the first is 0.")]
AllRows = Annotated[bool, typer.Option("--all", help="Explain every row.")]
OUTPUTS_HELP = "Of several outputs: OUTPUT=BAND, repeated."
COVER_HELP = f"Cover only this class or band. {OUTPUTS_HELP}"
Target = Annotated[
    Repeated, typer.Option(metavar="CLASS|BAND", help=f"A class, or a band: 100..200, 100.., ..200. {OUTPUTS_HELP}")
]


@dataclass(frozen=True)
class ModelOptions:
    trust: Annotated[bool, _model("Load a model file that can run code, such as a pickle.", "--trust")] = False
    cutoff: Annotated[float | None, _model("Explain the decision: probability of --positive >= this.", metavar="P")] = (
        None
    )
    positive: Annotated[
        str | None, _model("The class that --cutoff is for. Default: the second of two.", metavar="CLASS")
    ] = None
    model_option: Annotated[Repeated, _model("An option of the model's format.", metavar="NAME=VALUE")] = None


@dataclass(frozen=True)
class SummaryOptions:
    max_rules: Annotated[int, _summary("The most rules.", metavar="N")] = 10
    prediction: Annotated[Repeated, _summary(COVER_HELP, metavar="CLASS|BAND")] = None
    sensitive: Annotated[Repeated, _summary("Columns whose groups are compared.", metavar="A,B")] = None
    labels: Annotated[str | None, _summary("True labels. Without MODEL, one is fitted to them.", metavar="COL")] = None
    predictions: Annotated[str | None, _summary("Logged predictions, in place of MODEL.", metavar="COL")] = None
    method: Annotated[
        Literal["coverage", "submodular", "submodular-values"], _summary("How rules are picked.", metavar="NAME")
    ] = "coverage"


@dataclass(frozen=True)
class EffortOptions:
    confidence: Annotated[float, _search("How sure the test of a rule must be.", metavar="P")] = 0.95
    seed: Annotated[int, _search("The same seed gives the same rules.", metavar="N")] = 0
    max_conditions: Annotated[int | None, _search("The longest rule.", metavar="N")] = None
    model_rows: Annotated[int | None, _search("The most rows to ask the model about.", metavar="N")] = None
    seconds: Annotated[float | None, _search("The longest time to search.", metavar="S")] = None
    batch_size: Annotated[int | None, _search("The most rows in one call of the model.", metavar="N")] = None
    threads: Annotated[int | None, _search("Calls of the model at once, if it is safe for that.", metavar="N")] = None


@dataclass(frozen=True)
class SearchOptions(EffortOptions):
    min_precision: Annotated[float, _search("How often a rule must hold.", metavar="P")] = 0.95


@dataclass(frozen=True)
class BeamOptions:
    bandit: Annotated[
        Literal["kl-lucb", "batch-sar", "batch-racing", "median-elimination"] | None,
        _search(
            "The published beam: kl-lucb, batch-sar, batch-racing, median-elimination.", "--search", metavar="NAME"
        ),
    ] = None
    width: Annotated[int | None, _search("The rules that --search keeps each round.", "--beam-width", metavar="N")] = (
        None
    )


@dataclass(frozen=True)
class TableBeamOptions(BeamOptions):
    bins: Annotated[
        Literal["quantile", "equal-width", "mdlp"] | None,
        _search("How --search cuts numbers: quantile, equal-width or mdlp.", metavar="NAME"),
    ] = None


@dataclass(frozen=True)
class KindOptions:
    one_hot: Annotated[Repeated, _column("The 0/1 columns of one feature.", metavar="NAME=A,B")] = None
    categorical: Annotated[Repeated, _column("Columns whose numbers are codes.", metavar="A,B")] = None
    ordered: Annotated[Repeated, _column("A column's categories, lowest first.", metavar="COL=X,Y")] = None


@dataclass(frozen=True)
class ColumnOptions(KindOptions):
    exclude: Annotated[Repeated, _column("Columns that rules must not name.", metavar="A,B")] = None
    linked: Annotated[Repeated, _column("Columns that only change together.", metavar="A,B")] = None
    cuts: Annotated[Repeated, _column("Your own cuts: numbers or dates.", metavar="COL=1,2")] = None


@dataclass(frozen=True)
class LayoutOptions:
    encoding: Annotated[str | None, _file("Such as cp1251 or cp932.", metavar="NAME")] = None
    separator: Annotated[str | None, _file("One character, or 'tab'.", metavar="CHAR")] = None
    header_line: Annotated[int | None, _file("The line of column names, from 1.", metavar="N")] = None
    sheet: Annotated[str | None, _file("The sheet of a workbook.", metavar="NAME")] = None


@dataclass(frozen=True)
class FileOptions(LayoutOptions):
    drop: Annotated[Repeated, _file("Columns that the model must not get.", metavar="A,B")] = None
    text: Annotated[Repeated, _file("Columns not to read as numbers or dates.", metavar="A,B")] = None
    decimal: Annotated[Literal[".", ","] | None, _file("The decimal mark.")] = None
    dates: Annotated[Literal["day-first", "month-first"] | None, _file("How to read 01/02/2024.")] = None
    keep_spaces: Annotated[bool, _file("Keep spaces around names and values.", "--keep-spaces")] = False


@dataclass(frozen=True)
class SaveOptions:
    output: Annotated[
        Path | None,
        _output(
            "Save as .json, .html, .md; lists, such as anchors or answers, as .csv; a table's summary as .sql or .dmn.",
            "--output",
            "-o",
            metavar="FILE",
        ),
    ] = None
    json: Annotated[bool, _output("Print JSON, and nothing else, on stdout.", "--json")] = False


@dataclass(frozen=True)
class OutputOptions(SaveOptions):
    include_rows: Annotated[bool, _output("Put example rows of the data in what is saved.", "--include-rows")] = False


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter, and hand the command the filled dataclass."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: given.annotation for name, given in parameters.items() if is_dataclass(given.annotation)
    }
    fields = {name: inspect.signature(kind).parameters for name, kind in groups.items()}

    @wraps(command)
    def run(**values: Any) -> None:
        for name, kind in groups.items():
            values[name] = kind(**{field: values.pop(field) for field in fields[name]})
        command(**values)

    flat = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, given in parameters.items()
        for parameter in (fields[name].values() if name in groups else [given])
    ]
    vars(run)["__signature__"] = inspect.Signature(flat)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run
