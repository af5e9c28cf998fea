"""Whether blocks from a file can be drawn: the types of their fields do not say that their sizes agree."""

from collections.abc import Iterable

import numpy as np

from leadline._errors import InputError
from leadline._report.charts import Chart, Heatmap, Series, Tiles
from leadline._report.pictures import Gallery, Photo, Plot
from leadline._report.view import Block, Facts, Grid, Matrix


def check_blocks(blocks: Iterable[Block]) -> None:
    for block in blocks:
        if not _is_sound(block):
            raise InputError(f"the parts of its {type(block).__name__.lower()} do not fit together")
        if isinstance(block, Gallery):
            check_blocks(drawing for _, drawing in block.cards)
        elif isinstance(block, Matrix):
            check_blocks(detail for row in block.rows for detail in row.details)


def _is_sound(block: Block) -> bool:
    match block:
        case Chart():
            return all(map(_is_even, block.series))
        case Heatmap():
            return block.values.ndim == 2 and bool(np.isfinite(block.limits or 0).all())
        case Tiles():
            return block.images.ndim == 3
        case Photo(pixels, steps):
            is_rgb = pixels.shape[2:] == (3,) and pixels.dtype == np.uint8
            return is_rgb and steps.ndim == 2 and steps.dtype.kind != "f" and pixels.size * steps.size > 0
        case Plot(traces):
            shapes = [trace.values.shape for trace in traces]
            return len(set(shapes)) == 1 and len(shapes[0]) == 1 and shapes[0][0] > 0
        case Grid():
            return all(len(line) == len(block.header) for line in block.lines)
        case Matrix():
            sizes = (len(block.features), len(block.figures))
            return all((len(row.cells), len(row.figures)) == sizes and all(row.figures) for row in block.rows)
        case Gallery():
            return len(block.cards) > 0
        case Facts():
            return len(block.facts) > 0
    return True


def _is_even(series: Series) -> bool:
    parts = [part for part in (series.x, series.y, series.low, series.high) if part is not None]
    return series.x.ndim == 1 and all(part.shape == series.x.shape for part in parts)
