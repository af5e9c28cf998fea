"""The rule matrix in a terminal. Where its features do not fit side by side, each rule becomes a list."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, JustifyMethod
from rich.table import Table
from rich.text import Text

from leadline._report.view import Cell, Matrix, MatrixRow

WIDEST_COLUMN, GAP = 24, 2
LIST_LEGEND = (
    "The first rule that matches a row decides it. Beside each condition stand about how many points of precision it "
    "added, and the share of all reference rows that meet it."
)


@dataclass(frozen=True)
class _Column:
    header: Text
    cells: Sequence[Text]
    footer: Text
    is_figure: bool

    @property
    def width(self) -> int:
        lines = (line for text in (self.header, *self.cells, self.footer) for line in text.plain.splitlines())
        return min(max(map(cell_len, lines)), WIDEST_COLUMN)


@dataclass(frozen=True)
class Panels:
    matrix: Matrix

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Table | Text]:
        features, figures = self._columns()
        if not _fits(features, options):
            tables, legend = [self._lists(), self._table(figures)], LIST_LEGEND
        else:
            panels = [features + figures] if _fits(features + figures, options) else [features, figures]
            tables, legend = list(map(self._table, panels)), self.matrix.legend
        for table in tables:
            yield from (table, Text())
        yield Text(legend, "dim")

    def _lists(self) -> Table:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True, header_style="bold")
        table.add_column("rule", justify="right", no_wrap=True)
        table.add_column(no_wrap=True)
        table.add_column("feature", overflow="fold")
        table.add_column("condition", overflow="fold")
        table.add_column("adds", justify="right", no_wrap=True, style="cyan")
        table.add_column("rows", justify="right", no_wrap=True)
        for number, row in enumerate(self.matrix.rows, 1):
            for place, line in enumerate(self._lines(row)):
                table.add_row("" if place else str(number), *map(Text, line), style="" if row.good else "yellow")
            table.add_section()
        return table

    def _lines(self, row: MatrixRow) -> Iterator[tuple[str, ...]]:
        used = [(cell, feature) for cell, feature in zip(row.cells, self.matrix.features, strict=True) if cell]
        for place, (cell, feature) in enumerate(sorted(used, key=lambda pair: pair[0].order)):
            yield "AND" if place else "IF", feature.name, cell.text, cell.adds, dict(feature.shares).get(cell.text, "")
        yield "THEN", row.figures[0][0]

    def _columns(self) -> tuple[list[_Column], list[_Column]]:
        rows = self.matrix.rows
        features = [
            _Column(
                Text.assemble((feature.name, "bold"), "\n", (feature.domain, "dim")),
                [_cell(row.cells[number]) for row in rows],
                Text("\n".join(f"{text}: {share}" for text, share in feature.shares)),
                is_figure=False,
            )
            for number, feature in enumerate(self.matrix.features)
        ]
        figures = [
            _Column(
                Text("\n".join(name.rsplit(" ", 1)), "bold"),
                [Text("\n".join(row.figures[number]), "" if row.good else "yellow") for row in rows],
                Text(total),
                is_figure=number > 0,
            )
            for number, (name, total) in enumerate(self.matrix.figures.items())
        ]
        return features, figures

    def _table(self, panel: Sequence[_Column]) -> Table:
        table = Table(box=box.SIMPLE, show_edge=False, pad_edge=False, collapse_padding=True, show_footer=True)
        table.header_style = table.footer_style = ""
        table.add_column(Text("rule", "bold"), Text("all"), justify="right", no_wrap=True)
        for column in panel:
            justify: JustifyMethod = "right" if column.is_figure else "left"
            table.add_column(column.header, column.footer, justify=justify, max_width=WIDEST_COLUMN, overflow="fold")
        for number in range(len(self.matrix.rows)):
            if any(cells := [column.cells[number] for column in panel]):
                table.add_row(str(number + 1), *cells)
        return table


def _fits(columns: Sequence[_Column], options: ConsoleOptions) -> bool:
    return sum(column.width + GAP for column in columns) <= options.max_width - len("rule")


def _cell(cell: Cell | None) -> Text:
    return Text() if cell is None else Text.assemble((f"{cell.order}) ", "dim"), cell.text, (f" {cell.adds}", "cyan"))
