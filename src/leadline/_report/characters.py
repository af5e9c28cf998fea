"""A text, an image or a series drawn in characters. Without colour, the characters alone show the rule."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from rich.cells import set_cell_size
from rich.console import Console, ConsoleOptions
from rich.text import Text

from leadline._report.pictures import Drawing, Excerpt, Photo, Plot, Trace, fitted, spread
from leadline._tables import Array

MARKED = "bold #000000 on #ffc53d"
WIDEST, PLOT_ROWS = 96, 5
_BRAILLE_DOTS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])


@dataclass(frozen=True)
class Characters:
    drawing: Drawing
    small: bool = False

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        colour = console.color_system in ("256", "truecolor") and not console.no_color
        yield from self.lines(min(options.max_width, WIDEST), colour=colour, plain=options.ascii_only)

    def lines(self, width: int, *, colour: bool = False, plain: bool = False) -> Iterator[Text]:
        """`plain` draws with ASCII alone."""
        match self.drawing:
            case Excerpt():
                yield _excerpt(self.drawing, 160 if self.small else 600, colour, plain)
            case Photo():
                yield from _photo(self.drawing, 28 if self.small else 44, min(width, 72), colour, plain)
            case Plot():
                yield from _plot(self.drawing, 2 if self.small else 5, width, plain)


def _excerpt(excerpt: Excerpt, room: int, colour: bool, plain: bool) -> Text:
    line, frame = Text(), "{}" if colour else "[[{}]]" if plain else "⟦{}⟧"
    for piece, step in excerpt.pieces(room):
        words = re.sub(r"\s+", " ", piece)
        line.append(frame.format(words) if step else words, MARKED if step else None)
    return line


def _photo(photo: Photo, height: int, width: int, colour: bool, plain: bool) -> Iterator[Text]:
    """A character is twice as high as wide, so it holds two pixels."""
    shape = photo.pixels.shape
    if zoom := min(height // shape[0], width // shape[1]):  # whole pixels stay even
        height, width = zoom * shape[0], zoom * shape[1]
    height, width = fitted(shape, height, width)
    n_lines = (height + 1) // 2
    coarse = photo.resized(n_lines, width)
    cells = _half_blocks(photo.resized(2 * n_lines, width)) if colour and not plain else _shades(coarse, plain)
    for step, row, column in coarse.centres():
        for at, digit in enumerate(str(step)[:width], max(min(column, width - len(str(step))), 0)):
            cells[row][at] = digit, MARKED
    yield from (Text.assemble(*line, no_wrap=True) for line in cells)


def _half_blocks(photo: Photo) -> list[list[tuple[str, str]]]:
    kept = (photo.steps > 0)[..., None] | ~photo.steps.any()
    veiled = np.where(kept, photo.pixels, 0.3 * photo.pixels.mean(axis=2, keepdims=True) + 60).astype(np.uint8)
    colours = [[f"#{pixel.tobytes().hex()}" for pixel in row] for row in veiled]
    pairs = zip(colours[::2], colours[1::2], strict=True)
    return [[("▀", f"{top} on {bottom}") for top, bottom in zip(*pair, strict=True)] for pair in pairs]


def _shades(photo: Photo, plain: bool) -> list[list[tuple[str, str]]]:
    light = photo.pixels.mean(axis=2)
    levels = (4 * (light - light.min()) / (np.ptp(light) + 1)).astype(int)
    kept = (photo.steps > 0) | ~photo.steps.any()
    shades = " ..:+*#@" if plain else " ··:░▒▓█"
    return [[(shades[level], "") for level in row] for row in (levels + 4 * kept).tolist()]


def _plot(plot: Plot, room: int, width: int, plain: bool) -> Iterator[Text]:
    traces, others = plot.chosen(room)
    margin = max(len(label) for trace in traces for label in trace.bounds())
    width = max(width - margin - 2, 8)
    for trace in traces:
        if len(plot.traces) > 1:
            yield Text(f"{'':{margin}}  {set_cell_size(trace.name, width).rstrip()}", "bold")
        yield from _trace(trace, margin, width, plain)
    last = f"{len(traces[0].values) - 1}"
    yield Text(f"{'':{margin}}  0{last:>{width - 1}}", "dim")
    if others:
        yield Text(others, "dim")


def _trace(trace: Trace, margin: int, width: int, plain: bool) -> Iterator[Text]:
    (low, high), length = trace.bounds(), len(trace.values)
    starts = [mark.start * width // length for mark in trace.marks]
    spans = [
        (at, max(stop * width // length, at + 1), step) for at, (_, stop, step) in zip(starts, trace.marks, strict=True)
    ]
    codes = np.einsum("rdce,de->rc", _dots(trace, 4 * PLOT_ROWS, 2 * width).reshape(-1, 4, width, 2), _BRAILLE_DOTS)
    for label, row in zip([high, *[""] * (PLOT_ROWS - 2), low], codes.tolist(), strict=True):
        line = Text("".join(" " if not code else "*" if plain else chr(0x2800 + code) for code in row))
        for start, stop, _ in spans:
            line.stylize("#ffc53d on #4a3b12", start, stop)
        yield Text.assemble((f"{label:>{margin}} {'|' if plain else '│'}", "dim"), line, no_wrap=True)
    if spans:
        under = [" "] * width
        for start, stop, step in spans:
            under[start:stop] = _bracket(step, stop - start, plain)
        yield Text(f"{'':{margin}}  {''.join(under)}", "bold", no_wrap=True)


def _bracket(step: int, width: int, plain: bool) -> str:
    left, line, right = "[=]" if plain else "└─┘"
    if width >= len(str(step)) + 2:
        return left + str(step).center(width - 2, line) + right
    return str(step).ljust(width, line) if width >= len(str(step)) else line * width


def _dots(trace: Trace, height: int, width: int) -> Array:
    """Where the line passes, top row first."""
    lows, highs = trace.envelope(width)
    if len(lows) < width:
        between = np.interp((np.arange(width) + 0.5) * len(lows) / width - 0.5, np.arange(len(lows)), lows)
        lows = highs = np.where(np.isnan(between), lows[spread(len(lows), width)], between)
    # Each column reaches for the one before it, so that a steep line has no holes.
    before_lows, before_highs = (np.concatenate([ends[:1], ends[:-1]]) for ends in (lows, highs))
    bottoms, tops = np.rint((height - 1) * np.array([np.fmin(lows, before_highs), np.fmax(highs, before_lows)]))
    rows = np.arange(height)[::-1, None]
    return np.asarray((bottoms <= rows) & (rows <= tops) & ~np.isnan(lows))
