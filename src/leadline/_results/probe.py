"""Whether a part of a network computes a given function."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from leadline._report import Block, Chart, Facts, Grid, Note, Series, View
from leadline._results.result import Result
from leadline._results.row import Row

Verdict = Literal["exact", "up to scale and offset", "monotonic", "none"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)

_FINDINGS = {
    "exact": "computes the expected values",
    "up to scale and offset": "computes the expected values up to scale and offset",
    "monotonic": "only rises or falls with the expected values",
    "none": "does not compute the expected values",
}
_GUIDE = (
    "Half of the rows chose the unit and fitted the line and the readout; the errors and the plot are of the other "
    "half. An error is a root mean square, as a share of the standard deviation."
)


@dataclass(frozen=True, repr=False, kw_only=True)
class Probe(Result):
    """The best unit is about `scale * expected + offset`. Errors are shares of the spread, on rows held out."""

    part: str
    verdict: Verdict
    unit: int  # counted through all axes of a row's activations
    n_units: int
    scale: float
    offset: float
    exact_error: float
    scaled_error: float
    order_error: float
    readout_error: float | None  # of a linear combination of all units, where there are several
    tolerance: float
    points: tuple[tuple[float, float], ...]  # some expected values, each with the unit's
    record: Row

    suffixes = (".json", ".html", ".md")

    @property
    def readout(self) -> bool:
        """Whether a linear combination of the units gives the expected values, though no single unit does."""
        reads_out = self.readout_error is not None and self.readout_error <= self.tolerance
        return reads_out and self.verdict in ("monotonic", "none")

    @property
    def message(self) -> str:
        if self.n_units == 1:
            return f"{self.part} {_FINDINGS[self.verdict]}."
        found = f"Unit {self.unit} of {self.part} {_FINDINGS[self.verdict]}."
        if self.verdict == "none":
            found = f"No unit of {self.part} computes the expected values."
        return found + f" Only a linear readout of its {self.n_units:,} units gives them." * self.readout

    def _view(self, *, include_rows: bool = False) -> View:
        errors = dict(zip(VERDICTS, (self.exact_error, self.scaled_error, self.order_error), strict=False))
        tests: dict[str, float | None] = {**errors, "linear readout": self.readout_error}  # type: ignore[dict-item]
        lines = [
            (name, "yes" if e <= self.tolerance else "no", f"{e:.2%}") for name, e in tests.items() if e is not None
        ]
        facts = {"Best unit": f"{self.unit} of {self.n_units:,}, counted from 0"} if self.n_units > 1 else {}
        facts["Best line"] = f"{self.scale:.4g} * expected {'-' if self.offset < 0 else '+'} {abs(self.offset):.4g}"
        facts["Tolerance"] = f"{100 * self.tolerance:g}% of the standard deviation"
        blocks: list[Block] = [Note(self.message), Grid("", ("test", "holds", "error"), lines, 2), Facts(facts)]
        record = {name: str(value) for name, value in self.record.items()}
        good = self.verdict in VERDICTS[:2]
        return View(f"Probe of {self.part}", self.verdict, good, [*blocks, self._chart()], record, _GUIDE)

    def _chart(self) -> Chart:
        expected, found = np.array(self.points).T
        ends = np.array([expected.min(), expected.max()])
        series = [
            Series("held-out rows", expected, found, style="points"),
            Series("best line", ends, self.scale * ends + self.offset, style="dashed"),
        ]
        unit = self.part + f", unit {self.unit}" * (self.n_units > 1)
        return Chart(f"{unit} against the expected values", "expected", unit, series)
