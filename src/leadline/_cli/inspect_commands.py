"""The command that looks inside networks. It imports what it needs when it runs, so that --help is quick."""

import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from leadline._cli.options import FileOptions, Repeated, SaveOptions, group, with_groups

_inside = group("Inspection")


@dataclass(frozen=True)
class InspectOptions:
    part: Annotated[Repeated, _inside("Draw only these parts of one network.", metavar="A,B")] = None
    row: Annotated[int, _inside("The row whose feature maps and gates are drawn.", metavar="N")] = 0
    probe: Annotated[str | None, _inside("Does this part compute --expected?", metavar="PART")] = None
    expected: Annotated[str | None, _inside("Right answers: a column of the data, or a .npy file.", metavar="COL")] = (
        None
    )
    training: Annotated[
        Path | None, _inside("Of any model: which rows of --data lie outside this table?", metavar="FILE")
    ] = None
    scaling: Annotated[bool, _inside("Of any model: is f(s x) = s^k f(x) on --data?", "--scaling")] = False
    classes: Annotated[bool, _inside("Of two networks: their outputs are logits of classes.", "--classes")] = False
    tolerance: Annotated[
        float | None, _inside("A probe's allowed error, or the least shift of an output that counts.", metavar="X")
    ] = None
    seed: Annotated[int, _inside("Picks the rows.", metavar="N")] = 0
    trust: Annotated[bool, _inside("Load a model file that can run code, such as PyTorch's.", "--trust")] = False


@with_groups
def inspect(
    models: Annotated[
        list[str],
        typer.Argument(
            metavar="MODEL [OTHER]...", help="A saved net, a .keras, PyTorch or skops file, or module:name."
        ),
    ],
    *,
    data: Annotated[Path | None, typer.Option(metavar="FILE", help="Inputs: a table, or a .npy file.")] = None,
    asked: InspectOptions,
    shown: SaveOptions,
    files: FileOptions,
) -> None:
    """Look inside one network, find what changed between two, or map how alike many are."""
    _check_together(len(models), data, asked)
    from leadline._cli import inspecting, output
    from leadline._results import Report

    for source in models:
        output.check(shown, Report, source, [data, asked.training])
    with redirect_stdout(sys.stderr):  # a model may print
        result = inspecting.run(models, data, asked, files)
    output.deliver(result, shown)


def _check_together(n_models: int, data: Path | None, asked: InspectOptions) -> None:
    probes, places = asked.probe is not None, asked.training is not None
    n_questions = probes + places + asked.scaling
    draws = n_models == 1 and not n_questions
    faults = {
        "--probe and --expected go together.": probes != (asked.expected is not None) and not places,
        "Pass one of --probe, --training and --scaling.": n_questions > 1,
        "--probe, --training and --scaling take one network.": n_questions and n_models > 1,
        "Probes, tests, --row and comparisons need --data.": data is None and (not draws or asked.row),
        "--part and --row are for the plots of one network.": not draws and (asked.part or asked.row),
        "--classes is for two networks.": asked.classes and n_models != 2,
        "--tolerance is for a probe, a scaling law, or two networks.": asked.tolerance is not None
        and not (probes or asked.scaling)
        and n_models != 2,
    }
    for message, holds in faults.items():
        if holds:
            raise typer.BadParameter(message)
