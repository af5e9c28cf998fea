"""How far rows lie from the training data, and what a model does out there."""

from dataclasses import dataclass

import numpy as np

from leadline._report import Block, Chart, Facts, Grid, Note, Series, View, percent
from leadline._results.result import Result
from leadline._results.row import Row
from leadline._rules import name_text

MAX_POINTS, MAX_LISTED = 2000, 10
GUIDE = (
    "A distance is to the nearest training row, with each number scaled to its training range and each other category "
    "one step away. A row is outside if a value lies beyond that range or is new, or if it is further from the "
    "training rows than any of them is from its neighbour."
)


@dataclass(frozen=True)
class Band:
    """Rows at a like distance. `error` is their mean absolute error, or for classes the share that is wrong."""

    outside: bool
    n_rows: int
    nearest: float
    farthest: float
    error: float | None


@dataclass(frozen=True, repr=False, kw_only=True)
class Extrapolation(Result):
    distances: tuple[float, ...]  # by row
    outside_rows: tuple[int, ...]  # positions, farthest first
    beyond: Row  # for each feature, the rows that lie beyond its training values
    bands: tuple[Band, ...]  # the rows inside, then those outside by distance
    errors: tuple[float, ...] | None  # by row, where the truth was given
    has_classes: bool

    suffixes = (".json", ".html", ".md")

    @property
    def outside(self) -> list[int]:
        """Row positions, farthest first."""
        return list(self.outside_rows)

    def _view(self, *, include_rows: bool = False) -> View:
        n_outside, measure = len(self.outside_rows), "share wrong" if self.has_classes else "mean error"
        lines = [
            (
                "outside" if band.outside else "inside",
                f"{band.nearest:.3g} to {band.farthest:.3g}",
                f"{band.n_rows:,}",
                "" if band.error is None else percent(band.error) if self.has_classes else f"{band.error:.3g}",
            )
            for band in self.bands
        ]
        blocks: list[Block] = [Grid("", ("", "distance", "rows", measure * bool(self.errors)), lines, 2)]
        if n_outside:
            features = ", ".join(f"{name_text(name)} ({n:,})" for name, n in list(self.beyond.items())[:MAX_LISTED])
            farthest = ", ".join(map(str, self.outside_rows[:MAX_LISTED]))
            blocks.append(Facts({"Beyond the range of": features or "no one feature", "Farthest rows": farthest}))
        blocks.append(
            self._chart(measure) if self.errors else Note("Give the true answers to see how the error grows.")
        )
        title = f"{n_outside:,} of {len(self.distances):,} rows lie outside the training data"
        return View(title, "extrapolating" if n_outside else "inside", not n_outside, blocks, {}, GUIDE)

    def _chart(self, measure: str) -> Chart:
        step = len(self.distances) // MAX_POINTS + 1
        rows = Series("rows", np.array(self.distances[::step]), np.array((self.errors or ())[::step]), style="points")
        middles = np.array([(band.nearest + band.farthest) / 2 for band in self.bands])
        means = Series(measure, middles, np.array([band.error for band in self.bands]))
        series = [means] if self.has_classes else [rows, means]
        return Chart("Error by distance", "distance from the training rows", "error", series)
