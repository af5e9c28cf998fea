"""The rule matrix in a terminal, folded into as many panels as its width needs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, JustifyMethod
from rich.table import Table
from rich.text import Text

from leadline._report.view import Cell, Matrix

WIDEST_COLUMN, GAP = 24, 2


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
        panels: list[list[_Column]] = [[]]
        for part in [*([column] for column in features), figures]:  # the figures stay together
            if panels[-1] and sum(column.width + GAP for column in panels[-1] + part) > options.max_width - len("rule"):
                panels.append([])
            panels[-1] += part
        for panel in panels:
            yield self._table(panel)
            yield Text()
        yield Text(self.matrix.legend, "dim")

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


def _cell(cell: Cell | None) -> Text:
    return Text() if cell is None else Text.assemble((f"{cell.order}) ", "dim"), cell.text, (f" {cell.adds}", "cyan"))
