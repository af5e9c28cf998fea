"""From the files and options of `leadline inspect` to its result."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from leadline import inspection
from leadline._cli import setup, values
from leadline._cli.arrays import is_array_file, read_array
from leadline._cli.inspect_commands import InspectOptions
from leadline._cli.matching import ColumnChoice
from leadline._cli.options import FileOptions, ModelOptions
from leadline._errors import InputError
from leadline._loading import load_model
from leadline._report import Note
from leadline._results import Report, Result, Row
from leadline.inspection._curves import curves_of
from leadline.inspection._reading import read


def run(sources: Sequence[str], data: Path | None, asked: InspectOptions, files: FileOptions) -> Result:
    options: dict[str, Any] = {"seed": asked.seed} | ({} if asked.tolerance is None else {"tolerance": asked.tolerance})
    if data is not None and (asked.training or asked.scaling):
        truth = None if asked.expected is None else _expected(asked.expected, data, files)
        without = [asked.expected] if asked.expected and not is_array_file(Path(asked.expected)) else []
        given = setup.read_inputs(sources[0], data, asked.training, ModelOptions(trust=asked.trust), files, without)
        if asked.scaling:
            return inspection.scaling_law(given.predictor, given.rows, **options)
        return inspection.extrapolation(given.predictor, given.reference, given.rows, truth, **options)
    nets = [load_model(source, trust=asked.trust) for source in sources]
    if data is None:
        return _joined(list(_plots(nets[0], None, asked)))
    x = _inputs(nets[0], data, asked.expected, files)
    if asked.probe is not None and asked.expected is not None:
        return inspection.probe(nets[0], asked.probe, x, _expected(asked.expected, data, files), **options)
    if len(nets) == 1:
        return _joined(list(_plots(nets[0], x, asked)))
    if len(nets) == 2:
        return inspection.diff(nets[0], nets[1], x, classes=asked.classes or None, **options)
    return _joined([inspection.similarity_map(nets, x, names=sources, seed=asked.seed), *_curves(nets)])


def _inputs(net: Any, data: Path, expected: str | None, files: FileOptions) -> Any:
    if is_array_file(data):
        return read_array(data)
    names = getattr(net, "feature_names_in_", None)
    wanted = None if names is None else tuple(names)
    # A network that names its columns may take the expected one too.
    drop = [*values.names(files.drop), *([expected] if expected and wanted is None else [])]
    choice = ColumnChoice(data, wanted, getattr(net, "n_features_in_", None), drop)
    frame = setup.read_chosen(data, choice, values.names(files.text), files)
    setup.check_names(files, choice.header, data)
    return frame.to_numpy() if wanted is None else frame.set_axis(wanted, axis="columns")


def _expected(source: str, data: Path, files: FileOptions) -> Any:
    if is_array_file(Path(source)):
        return read_array(Path(source))
    if is_array_file(data):
        raise InputError(f"{data} has no columns, so --expected must name a .npy file.")
    return setup.read_columns(data, [source], files)[source]


def _plots(net: Any, x: Any, asked: InspectOptions) -> Iterator[Report]:
    parts = values.names(asked.part) or None
    weighted = parts
    if parts and x is not None:  # a gate or a pooling has activations, but no weights
        weighted = [part for part in parts if any(f"{name}.".startswith(f"{part}.") for name in read(net).weights)]
    if weighted != []:
        yield inspection.weights(net, parts=weighted)
    if x is not None:
        yield inspection.activations(net, x, row=asked.row, parts=parts, seed=asked.seed)
    yield from _curves([net])


def _curves(nets: Sequence[Any]) -> list[Report]:
    return [inspection.training_curves(list(nets))] if all(map(curves_of, nets)) else []


def _joined(reports: Sequence[Report]) -> Report:
    first, *others = reports
    return replace(
        first,
        blocks=(*first.blocks, *(block for one in others for block in (Note(one.badge, one.title), *one.blocks))),
        figures=Row(item for one in reports for item in one.figures.items()),
        record=Row(item for one in reports for item in one.record.items()),
        guide=" ".join(one.guide for one in reports),
    )
