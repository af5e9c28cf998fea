"""A view in a terminal."""

import io
import shutil
from collections.abc import Iterator
from dataclasses import dataclass

from rich import box
from rich.console import Console, ConsoleOptions, Group, RenderableType
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

from leadline._report.characters import Characters
from leadline._report.charts import Figure
from leadline._report.matrix import Panels
from leadline._report.pictures import Drawing, Gallery, inert
from leadline._report.view import Bars, Block, Curve, Facts, Grid, Matrix, Note, View

MAX_CARDS = 3


@dataclass(frozen=True)
class _Inert:
    """Rich lets escape codes through, and any text of a result may have come from a file."""

    content: RenderableType

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Segment]:
        return (segment._replace(text=inert(segment.text)) for segment in console.render(self.content, options))


def renderable(view: View) -> RenderableType:
    title = Text.assemble((view.title, "bold"), "  ", (f"[{view.badge}]", "green" if view.good else "yellow"))
    blocks = [block for block in view.blocks if not isinstance(block, Curve | Figure)]  # a table has their figures
    return _Inert(Group(title, *(part for block in blocks for part in (Text(), *_parts(block)))))


def text(view: View) -> str:
    output, width = io.StringIO(), max(shutil.get_terminal_size((110, 24)).columns, 80)
    Console(file=output, width=width, color_system=None, force_jupyter=False).print(renderable(view))
    return "\n".join(line.rstrip() for line in output.getvalue().splitlines())


def _parts(block: Block) -> Iterator[RenderableType]:
    if isinstance(block, Matrix):
        yield Panels(block)
    elif isinstance(block, Drawing):
        yield Characters(block)
    elif isinstance(block, Gallery):
        yield from _gallery(block)
    elif isinstance(block, Bars):
        yield from _parts(block.grid())
    elif isinstance(block, Grid):
        grid, n_left_out = block.brief()
        if grid.title:
            yield Text(grid.title, "bold")
        yield _table(grid)
        if n_left_out:
            forms = ".html, " * (not block.n_unlisted) + ".csv or .json"
            yield Text(f"… and {n_left_out:,} more. {block.rest or f'Save as {forms} to see them all.'}", "dim")
    elif isinstance(block, Facts):
        facts = Table.grid(padding=(0, 2))
        for name, value in block.facts.items():
            facts.add_row(Text(name, "dim"), Text(value))
        facts.columns[0].no_wrap = True
        yield facts
    elif isinstance(block, Note):
        yield Text.assemble((block.title + "\n" * bool(block.title), "bold"), block.text)


def _gallery(gallery: Gallery) -> Iterator[RenderableType]:
    cards, others = gallery.first(MAX_CARDS)
    for number, (caption, drawing) in enumerate(cards):
        yield Text("\n" * bool(number) + caption, "bold")
        yield Characters(drawing, small=True)
    if others:
        yield Text(f"\n{others} Save as .html to see more.", "dim")


def _table(grid: Grid) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True, header_style="dim")
    for number, name in enumerate(grid.header):
        if number < grid.n_text_columns:
            table.add_column(Text(name), overflow="fold", no_wrap=not name)
        else:
            table.add_column(Text("\n".join(name.rsplit(" ", 1))), justify="right", no_wrap=True)
    for line in grid.lines:
        table.add_row(*map(Text, line))
    return table
