"""Draws plain data in a terminal, a notebook or a page."""

from leadline._report.charts import Chart, Figure, Heatmap, Series, Tiles
from leadline._report.pages import fragment, page
from leadline._report.pictures import Drawing, Excerpt, Gallery, Mark, Photo, Plot, Trace, fitted, spread
from leadline._report.plain_text import markdown
from leadline._report.png import open_png
from leadline._report.progress import Progress
from leadline._report.terminal import renderable, text
from leadline._report.view import (
    Bar,
    Bars,
    Block,
    Cell,
    Curve,
    Facts,
    Grid,
    Heading,
    Matrix,
    MatrixRow,
    Note,
    View,
    percent,
)

__all__ = [
    "Bar",
    "Bars",
    "Block",
    "Cell",
    "Chart",
    "Curve",
    "Drawing",
    "Excerpt",
    "Facts",
    "Figure",
    "Gallery",
    "Grid",
    "Heading",
    "Heatmap",
    "Mark",
    "Matrix",
    "MatrixRow",
    "Note",
    "Photo",
    "Plot",
    "Progress",
    "Series",
    "Tiles",
    "Trace",
    "View",
    "fitted",
    "fragment",
    "markdown",
    "open_png",
    "page",
    "percent",
    "renderable",
    "spread",
    "text",
]
