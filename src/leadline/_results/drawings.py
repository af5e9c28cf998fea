"""An anchor's units, laid over the input that they belong to."""

from collections.abc import Sequence

import numpy as np

from leadline._report import Drawing, Excerpt, Mark, Photo, Plot, Trace, fitted, open_png, spread
from leadline._results.anchor import Anchor
from leadline._rules import Condition, Passage, Picture, Segment, Traces, Window, Word, visible

SIDE = 420


def drawing_of(anchor: Anchor) -> Drawing | None:
    units = list(enumerate(anchor.rule.conditions, 1))
    match shown := anchor.subject and anchor.subject.shown:
        case Passage() if shown.text:
            return Excerpt(shown.text, [Mark(*u.span, step) for step, u in units if isinstance(u, Word) and u.span])
        case Picture():
            return _photo(shown, units)
        case Traces() if any(shown.values):
            return _plot(shown, units)
    return None


def _photo(picture: Picture, units: Sequence[tuple[int, Condition]]) -> Photo:
    """Read from the runs, since the masks of a large image would not fit in memory together."""
    pixels = open_png(picture.png)
    height, width = fitted(pixels.shape, SIDE, SIDE)
    steps = np.zeros((height, width), np.int32)
    for step, unit in units:
        if isinstance(unit, Segment):
            places = spread(unit.shape[0], height)[:, None] * unit.shape[1] + spread(unit.shape[1], width)
            steps[np.searchsorted(np.cumsum(unit.runs), places, side="right") % 2 == 1] = step
    photo = Photo(pixels, steps)
    return photo.resized(height, width) if max(pixels.shape) > SIDE else photo


def _plot(traces: Traces, units: Sequence[tuple[int, Condition]]) -> Plot:
    values = np.array(traces.values, float)
    values[np.isinf(values)] = np.nan
    marks: list[list[Mark]] = [[] for _ in values]
    for step, unit in units:
        if isinstance(unit, Window) and unit.channel < len(values) and unit.span[0] < unit.span[1] <= values.shape[1]:
            marks[unit.channel].append(Mark(*unit.span, step))
    return Plot(list(map(Trace, map(visible, traces.channels), values, marks, strict=True)))
