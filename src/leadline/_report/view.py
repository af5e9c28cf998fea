"""The plain data that a report is drawn from. Every string is text, never markup."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from leadline._report.charts import Figure
from leadline._report.pictures import Drawing, Gallery

BRIEF_LINES = 10


@dataclass(frozen=True)
class Grid:
    title: str
    header: Sequence[str]
    lines: Sequence[Sequence[str]]
    n_text_columns: int  # the others hold figures
    n_brief_columns: int | None = None  # if set, a terminal or notebook shows only these, and the first lines
    n_unlisted: int = 0  # further lines that not even a page shows
    rest: str = ""  # where to find the lines left out, if not in the result's table

    def brief(self) -> tuple[Grid, int]:
        """The part for a small screen, and the number of lines left out."""
        if self.n_brief_columns is None:
            return self, self.n_unlisted
        lines = [line[: self.n_brief_columns] for line in self.lines[:BRIEF_LINES]]
        n_left_out = len(self.lines) - len(lines) + self.n_unlisted
        return replace(self, header=self.header[: self.n_brief_columns], lines=lines), n_left_out


@dataclass(frozen=True)
class Facts:
    facts: Mapping[str, str]


@dataclass(frozen=True)
class Note:
    text: str
    title: str = ""


@dataclass(frozen=True)
class Heading:
    name: str
    domain: str
    shares: Sequence[tuple[str, str]]  # each condition on the feature, with the share of rows that meet it


@dataclass(frozen=True)
class Cell:
    order: int
    text: str
    adds: str
    span: tuple[float, float] | None  # a range's place on its feature's scale, from 0 to 1


@dataclass(frozen=True)
class MatrixRow:
    text: str
    cells: Sequence[Cell | None]
    figures: Sequence[Sequence[str]]  # each a figure and its small print
    tone: int  # one colour for each prediction
    good: bool
    details: Sequence[Block]


@dataclass(frozen=True)
class Matrix:
    features: Sequence[Heading]
    rows: Sequence[MatrixRow]
    figures: Mapping[str, str]  # the columns that end each row, with their values for all rules together
    legend: str


@dataclass(frozen=True)
class Curve:
    title: str
    points: Sequence[tuple[float, str, int]]  # a share, its text and its tone


@dataclass(frozen=True)
class Bar:
    label: str
    share: float
    text: str
    tone: int


@dataclass(frozen=True)
class Bars:
    title: str
    bars: Sequence[Bar]
    header: tuple[str, str] = ("prediction", "covered")  # where they are drawn as a table

    def grid(self) -> Grid:
        return Grid(self.title, self.header, [(bar.label, bar.text) for bar in self.bars], 1)


Block = Grid | Facts | Note | Matrix | Curve | Bars | Drawing | Gallery | Figure


@dataclass(frozen=True)
class View:
    title: str
    badge: str
    good: bool
    blocks: Sequence[Block]
    record: Mapping[str, str]  # for an audit; pages only
    guide: str = ""  # how to read the figures, where they are not those of a table; pages only


def percent(share: float | None) -> str:
    """Rounded down, so that no figure seems to reach a threshold that it misses."""
    if share is None:
        return ""
    if 0 < share < 0.001:
        return f"{100 * share:.{-math.floor(math.log10(100 * share))}f}%"
    return "100%" if share == 1 else f"{math.floor(1000 * share + 1e-9) / 10:.1f}%"
