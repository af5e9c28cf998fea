"""The commands for texts, images and series. Each imports what it needs when it runs, so that --help is quick."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from leadline._cli.options import (
    COVER_HELP,
    AllRows,
    BeamOptions,
    FileOptions,
    LayoutOptions,
    Model,
    ModelOptions,
    Repeated,
    Row,
    SaveOptions,
    Target,
    with_groups,
)
from leadline._cli.unit_options import PixelOptions, SegmentOptions, SeriesOptions, TextOptions, UnitSearchOptions

CORPUS_HELP = "A table with a column of texts, or a .txt file with one text a line."
Column = Annotated[str | None, typer.Option(metavar="NAME", help="The corpus's column of texts, if it has several.")]


@with_groups
def explain_text(
    model: Model,
    text: Annotated[str | None, typer.Argument(metavar="[TEXT]", help="The text to explain.")] = None,
    *,
    file: Annotated[Path | None, typer.Option("--file", metavar="FILE", help="Explain this file; - is stdin.")] = None,
    corpus: Annotated[
        Path | None, typer.Option(metavar="FILE", help=f"{CORPUS_HELP} For --row, --all, --fill.")
    ] = None,
    column: Column = None,
    row: Row = None,
    all_rows: AllRows = False,
    target: Target = None,
    shown: SaveOptions,
    loading: ModelOptions,
    how: TextOptions,
    search: UnitSearchOptions,
    beam: BeamOptions,
    layout: LayoutOptions,
) -> None:
    """Find the words behind the model's prediction for a text."""
    of_corpus = all_rows or row is not None
    if sum([text is not None, file is not None, row is not None, all_rows]) != 1:
        raise typer.BadParameter("Pass one of: TEXT, --file FILE, or --corpus FILE with --row N or --all.")
    if corpus is None and (of_corpus or column is not None):
        raise typer.BadParameter("--row, --all and --column need --corpus FILE.")
    from leadline._cli import output, setup, texts, values
    from leadline._results import Anchors

    output.check(shown, Anchors, model, [file, corpus])
    with redirect_stdout(sys.stderr):  # a model may print
        known = None if corpus is None else texts.read_corpus(corpus, column, layout)
        if file is not None:
            text = texts.read_text(file, layout.encoding)
        elif known and row is not None:
            text = known[values.row(row, len(known), corpus)]
        predictor = setup.load(model, loading)
        goal = values.required_target(target, predictor)
        explainer = texts.explainer(predictor, known, how, **_options(search, beam))
        result = explainer.explain_many(known or (), target=goal) if all_rows else explainer.explain(text, target=goal)
    output.deliver(result, shown)


@with_groups
def summarize_text(
    model: Model,
    corpus: Annotated[Path, typer.Argument(metavar="CORPUS", help=CORPUS_HELP)],
    *,
    column: Column = None,
    max_rules: Annotated[int, typer.Option(metavar="N", help="The most rules.")] = 20,
    prediction: Annotated[Repeated, typer.Option(metavar="CLASS|BAND", help=COVER_HELP)] = None,
    shown: SaveOptions,
    loading: ModelOptions,
    how: TextOptions,
    search: UnitSearchOptions,
    layout: LayoutOptions,
) -> None:
    """Find the words that decide each class over many texts."""
    from leadline._cli import output, setup, texts, values
    from leadline._results import WordSummary

    output.check(shown, WordSummary, model, [corpus])
    with redirect_stdout(sys.stderr):
        known, predictor = texts.read_corpus(corpus, column, layout), setup.load(model, loading)
        goal = values.target(prediction, predictor, "--prediction")
        explainer = texts.explainer(predictor, known, how, **_options(search, BeamOptions()))
        summary = explainer.summarize(max_rules=max_rules, prediction=goal)
    output.deliver(summary, shown)


@with_groups
def explain_image(
    model: Model,
    image: Annotated[Path, typer.Argument(metavar="IMAGE", help="A PNG, JPEG, WebP, TIFF, BMP, GIF or .npy file.")],
    *,
    target: Target = None,
    shown: SaveOptions,
    loading: ModelOptions,
    pixels: PixelOptions,
    how: SegmentOptions,
    search: UnitSearchOptions,
    beam: BeamOptions,
) -> None:
    """Find the parts of an image behind the model's prediction."""
    from leadline._cli import images, output, setup, values
    from leadline._results import Anchor

    output.check(shown, Anchor, model, [image])
    with redirect_stdout(sys.stderr):
        array, predictor = images.read_image(image, pixels), setup.load(model, loading)
        goal = values.required_target(target, predictor)
        anchor = images.explainer(predictor, array, pixels, how, **_options(search, beam)).explain(array, target=goal)
    output.deliver(anchor, shown)


@with_groups
def explain_series(
    model: Model,
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="A table with one series a row, or .npy of (series, channels, time).")
    ],
    *,
    row: Row = None,
    all_rows: AllRows = False,
    target: Target = None,
    reference: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The series that hidden windows come from. Default: DATA.")
    ] = None,
    shown: SaveOptions,
    loading: ModelOptions,
    how: SeriesOptions,
    search: UnitSearchOptions,
    beam: BeamOptions,
    files: FileOptions,
) -> None:
    """Find the stretches of time behind the model's prediction for a series, or for every series."""
    if all_rows == (row is not None):
        raise typer.BadParameter("Pass either --row N or --all.")
    from leadline._cli import output, series, setup, values
    from leadline._results import Anchors

    output.check(shown, Anchors, model, [data, reference])
    with redirect_stdout(sys.stderr):
        predictor = setup.load(model, loading)
        rows, references = series.read_series(predictor, data, reference, files)
        goal = values.required_target(target, predictor)
        explainer = series.explainer(predictor, references, how, **_options(search, beam))
        result = (
            explainer.explain_many(rows, target=goal)
            if row is None
            else explainer.explain(rows[values.row(row, len(rows), data)], target=goal)
        )
    output.deliver(result, shown)


def _options(search: UnitSearchOptions, beam: BeamOptions) -> dict[str, Any]:
    from leadline._cli.setup import search_options

    return search_options(search, beam) | {"hide": search.hide}
