"""Matplotlib paints the data of a figure on a clear ground. The page sets all text around it.

So text is never read as mathtext, shows in any script, keeps its size on a narrow screen, and follows the theme.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from leadline._report.charts import Chart, Heatmap, Series, Tiles
from leadline._report.png import png_address
from leadline._report.scales import Scale, Tick, bounds, clipped, finite, named_ticks, number
from leadline._tables import Array

TONES = ("#3b82d9", "#e0801f", "#1fa379", "#c2599c", "#8a6fdf", "#a89a12", "#d9534f", "#2aa4b8")  # as in style.css
SIGNED, UNSIGNED = ("#123f78", TONES[0], "#f5f5f5", TONES[1], "#7d3f00"), ("#f5f5f5", TONES[0], "#0b2547")
INCHES, DPI = (5, 3), 180
MAX_POINTS, MAX_KEYS, MAX_CELLS, MAX_TILES, MAX_TILE_SIDE = 4000, 16, 200, 64, 64
MAX_WRITTEN = (12, 8)  # a heatmap of at most so many rows and columns shows its numbers


class Colours(NamedTuple):
    low: float
    high: float
    stops: tuple[str, ...]

    def shares(self, values: Array) -> Array:
        return (values - self.low) / (self.high - self.low)

    def paint(self, values: Array) -> str:
        ramp = LinearSegmentedColormap.from_list("", self.stops, 255)  # an odd count has a colour for the middle
        return png_address(np.asarray(ramp(self.shares(values), bytes=True)))

    def labels(self) -> list[str]:
        return [number(self.low), *["0"] * (self.low == -self.high), number(self.high)]


class Painted(NamedTuple):
    image: str
    x_ticks: list[Tick]
    y_ticks: list[Tick]  # from the top
    keys: Sequence[tuple[str, int, str]] = ()  # label, tone and style
    colours: Colours | None = None
    written: Sequence[tuple[str, bool]] = ()  # each cell's number, and whether its colour is dark
    aside: str = ""


class PaintedTiles(NamedTuple):
    tiles: list[tuple[str, str]]  # name and image
    colours: Colours
    aside: str


def chart(block: Chart) -> Painted:
    """Series with one label share a colour and a key."""
    xs = _joined([series.x for series in block.series])
    ys = _joined([part for series in block.series for part in (series.y, series.low, series.high)])
    names, y_scale = block.x_names, Scale.around(ys, log=block.log_y)
    x_scale = Scale(-0.5, len(names) - 0.5, False) if len(names) else Scale.around(xs, log=block.log_x)
    styles = {series.label: series.style for series in block.series}
    tones = {label: place % len(TONES) for place, label in enumerate(styles)}
    canvas, axes = _clear_canvas()
    for series in _dodged(block) if len(names) else block.series:
        _draw(axes, series, x_scale, y_scale, TONES[tones[series.label]])
    canvas.draw()
    keys = [(label, tones[label], style) for label, style in styles.items() if label]
    return Painted(
        png_address(np.asarray(canvas.buffer_rgba())),
        named_ticks(names, len(names)) if len(names) else x_scale.ticks(xs),
        [Tick(round(100 - place, 2), text) for place, text in y_scale.ticks(ys)],
        keys[:MAX_KEYS],
        aside=f"The key leaves out {len(keys) - MAX_KEYS:,} more." * (len(keys) > MAX_KEYS),
    )


def heatmap(block: Heatmap) -> Painted:
    values = finite(block.values)
    colours, (n_rows, n_columns) = _colours(values, block.signed, block.limits), values.shape
    is_small = n_rows <= MAX_WRITTEN[0] and n_columns <= MAX_WRITTEN[1]
    return Painted(
        colours.paint(_shrunk(values, MAX_CELLS)),
        named_ticks(block.column_names, n_columns),
        named_ticks(block.row_names, n_rows),
        colours=colours,
        written=_written(values.ravel(), colours) if is_small else (),
        aside=_shrinking(values.shape, MAX_CELLS),
    )


def tiles(block: Tiles) -> PaintedTiles:
    images, n_images = finite(block.images[:MAX_TILES]), len(block.images)
    colours, names = _colours(images, block.signed, None), [*map(clipped, block.names[:MAX_TILES]), *[""] * MAX_TILES]
    painted = [(name, colours.paint(_shrunk(image, MAX_TILE_SIDE))) for name, image in zip(names, images, strict=False)]
    first = f"The first {MAX_TILES} of {n_images:,}. " * (n_images > MAX_TILES)
    return PaintedTiles(painted, colours, first + _shrinking(images.shape[1:], MAX_TILE_SIDE))


def _clear_canvas() -> tuple[Any, Any]:
    figure = Figure(INCHES, DPI, frameon=False)
    figure.set_layout_engine("none")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, 1), ylim=(0, 1))
    axes.set_axis_off()
    return FigureCanvasAgg(figure), axes


def _dodged(block: Chart) -> list[Series]:
    """Points at one name stand side by side."""
    labels = list(dict.fromkeys(series.label for series in block.series if series.style == "points"))
    shifts = {label: 0.5 * ((place + 0.5) / len(labels) - 0.5) for place, label in enumerate(labels)}
    return [replace(one, x=finite(one.x) + shifts[one.label]) if one.style == "points" else one for one in block.series]


def _draw(axes: Any, series: Series, x_scale: Scale, y_scale: Scale, colour: str) -> None:
    x, y, dotted = x_scale.places(series.x), y_scale.places(series.y), series.style == "points"
    kept = slice(None) if dotted else _thinned(y)
    x, y = x[kept], y[kept]
    if series.low is not None and series.high is not None:
        low, high = y_scale.places(series.low)[kept], y_scale.places(series.high)[kept]
        low = np.where(y_scale.log & np.isnan(low), 0, low)  # a spread that reaches 0 runs off a log scale
        if dotted or len(x) == 1:
            axes.vlines(x, low, high, color=colour, alpha=0.45, linewidth=3)
        else:
            axes.fill_between(x, low, high, color=colour, alpha=0.22, linewidth=0)
    dashes = {"line": "solid", "dashed": (0, (4, 3)), "points": "none"}[series.style]
    size = np.interp(len(x), (30, 500), (6, 2.5)) if dotted else 4 * (len(x) <= (1 if series.style == "dashed" else 16))
    marker = {"marker": "o", "markersize": size, "markeredgewidth": 0, "markerfacecolor": colour}
    axes.plot(x, y, color=colour, linestyle=dashes, linewidth=1.6 if len(x) < 1000 else 0.8, **marker)


def _thinned(y: Array) -> Array:
    """The places of the least and the greatest of each stretch, so that no peak is lost."""
    if len(y) <= MAX_POINTS:
        return np.arange(len(y))
    length = -(-2 * len(y) // MAX_POINTS)
    stretches = np.pad(y, (0, -len(y) % length), "edge").reshape(-1, length)
    ends = [np.nan_to_num(sign * stretches, nan=np.inf).argmin(axis=1) for sign in (1, -1)]
    return np.unique(np.array(ends) + length * np.arange(len(stretches)))


def _joined(arrays: Sequence[Array | None]) -> Array:
    return np.concatenate([[], *(finite(array) for array in arrays if array is not None)])


def _colours(values: Array, signed: bool, limits: tuple[float, float] | None) -> Colours:
    low, high = limits or bounds(values)
    if signed:
        reach = max(abs(low), abs(high)) or 1
        return Colours(-reach, reach, SIGNED)
    return Colours(low, high if high > low else low + max(abs(low), 1), UNSIGNED)


def _written(values: Array, colours: Colours) -> list[tuple[str, bool]]:
    shares = colours.shares(values)
    depths = np.abs(2 * shares - 1) if colours.stops is SIGNED else shares
    decimals = int(np.clip(3 - np.ceil(np.log10(max(abs(colours.low), abs(colours.high)))), -15, 15))
    texts = ["" if np.isnan(value) else number(round(value, decimals)) for value in values]
    return list(zip(texts, (depths > 0.55).tolist(), strict=True))


def _shrunk(values: Array, most: int) -> Array:
    """Each block of cells as the one that is farthest from 0."""
    if not values.size:
        return np.full((1, 1), np.nan)
    for axis, length in enumerate(values.shape):
        if length > most:
            starts = np.arange(most) * length // most
            low, high = np.fmin.reduceat(values, starts, axis), np.fmax.reduceat(values, starts, axis)
            values = np.where(high >= -low, high, low)
    return values


def _shrinking(shape: tuple[int, ...], most: int) -> str:
    note = f"Shrunk from {shape[0]:,} by {shape[1]:,}: each dot shows the value farthest from 0 among its cells."
    return note * (max(shape) > most)
