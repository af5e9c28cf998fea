"""Plots of what the parts of a network put out."""

from collections.abc import Collection
from typing import Any

import numpy as np

from leadline._checks import check_whole
from leadline._report import Block, Chart, Note, Series, Tiles
from leadline._results import Report, Row
from leadline._tables import Array
from leadline.inspection._anatomy import Activations
from leadline.inspection._reading import read
from leadline.inspection._record import record
from leadline.inspection._rows import by_place, count, gathered, sample, spaced, take, traced
from leadline.inspection._showing import MAX_SIDE, MAX_TILES, chosen, corner, first_of, overview, shape

MAX_ROWS, MAX_TRACES, MAX_STEPS, MAX_MAP_SIDE = 256, 8, 2000, 64
_OVER_TIME = ("_gate", ".candidate", ".cell", ".state")


def activations(net: Any, x: Any, *, row: int = 0, parts: str | Collection[str] | None = None, seed: int = 0) -> Report:
    """A table of every part's outputs on up to 256 rows, and plots of up to 16 parts, or of those named in `parts`.

    Feature maps and the traces of gates and cells are those of one `row`. The table has the names that `probe` takes.
    """
    anatomy, row = read(net), check_whole("row", row, least=0, most=count(x) - 1)
    rows, batch_size = sample([anatomy], x, _extremes, seed, MAX_ROWS)
    extremes = gathered(anatomy, x, _extremes, rows, batch_size)
    # Three copies: a layer may refuse a batch of one, and a size of 1 does not show which axis has the rows.
    own = {name: array[0] for name, array in traced(anatomy, take(x, np.full(3, row))).items() if name in extremes}
    drawn = chosen(list(own), parts)
    lines = [_line(name, array.shape, extremes[name]) for name, array in own.items()]
    blocks = overview(("part", "shape", "least", "mean", "most", "constant units"), lines, 2, len(drawn))
    blocks += [_plot(name, own[name], row, extremes[name][:, 1], rows) for name in drawn]
    blocks += map(Note, dict.fromkeys(anatomy.notes))
    figures = Row([("parts", len(own)), ("rows", len(rows))])
    guide = "Shapes are those of one row, with the units or channels last. A constant unit never varied on these rows."
    title = f"Activations of the {anatomy.name}"
    return Report(title, f"{len(rows):,} rows", tuple(blocks), figures, record(row=row, seed=seed), guide)


def _extremes(seen: Activations) -> Activations:
    """Rows x (least, mean, most) x units."""
    spread = {name: by_place(array) for name, array in seen.items() if array.size}
    return {name: np.stack([one.min(axis=1), one.mean(axis=1), one.max(axis=1)], 1) for name, one in spread.items()}


def _line(name: str, sizes: tuple[int, ...], extremes: Array) -> tuple[str, ...]:
    figures = extremes.min(), extremes[:, 1].mean(), extremes.max()
    n_constant = np.sum(extremes[:, 0].min(axis=0) == extremes[:, 2].max(axis=0))
    return name, shape(sizes), *(f"{figure:.3g}" for figure in figures), f"{n_constant:,}"


def _plot(name: str, own: Array, row: int, means: Array, rows: Array) -> Block:
    if own.size == 1:
        return Chart(name, "row", "value", [Series(name, rows, means[:, 0], style="points")])
    if own.ndim < 2:
        shown = spaced(len(rows), MAX_SIDE)
        return corner(name, "unit", "row", means[shown], list(map(str, rows[shown])))
    if own.ndim > 2:
        return _feature_maps(f"Feature maps of {name}, row {row}", own[(0,) * (own.ndim - 3)])
    if not name.partition("#")[0].endswith(_OVER_TIME):
        return corner(f"{name}, row {row}", "position", "unit", own.T)
    steps, units = np.arange(min(len(own), MAX_STEPS)), range(min(own.shape[1], MAX_TRACES))
    series = [Series(f"unit {unit}", steps, own[steps, unit]) for unit in units]
    y_label = "value" + first_of(own.shape[1], MAX_TRACES)
    return Chart(f"{name}, row {row}", "step" + first_of(len(own), MAX_STEPS), y_label, series)


def _feature_maps(title: str, maps: Array) -> Tiles:
    stride = -(-max(maps.shape[:2]) // MAX_MAP_SIDE)
    images = np.moveaxis(maps[::stride, ::stride, :MAX_TILES], 2, 0).copy()
    title += first_of(maps.shape[2], MAX_TILES) + f", one pixel in {stride}" * (stride > 1)
    return Tiles(title, images, [f"channel {number}" for number in range(len(images))], bool((images < 0).any()))
