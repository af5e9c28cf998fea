"""Draws plain data in a terminal, a notebook or a page."""

from leadline._report.pages import fragment, page
from leadline._report.progress import Progress
from leadline._report.terminal import renderable, text
from leadline._report.view import Block, Facts, Grid, Note, View, percent

__all__ = ["Block", "Facts", "Grid", "Note", "Progress", "View", "fragment", "page", "percent", "renderable", "text"]
