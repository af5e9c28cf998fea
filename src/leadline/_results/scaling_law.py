"""Whether f(s x) = s^k f(x)."""

from dataclasses import dataclass

import numpy as np

from leadline._report import Block, Chart, Facts, Note, Series, View, percent
from leadline._results.result import Result
from leadline._rules import name_text

GUIDE = (
    "The law is tested on pairs of inputs that both lie within the data's range. The error is the root of the mean "
    "squared difference between f(s x) and s^k f(x), as a share of the standard deviation of f(s x)."
)


@dataclass(frozen=True, repr=False, kw_only=True)
class ScalingLaw(Result):
    exponent: float  # k
    error: float  # on pairs that played no part in choosing it
    tolerance: float
    columns: tuple[str, ...]  # those that were scaled
    n_pairs: int
    examples: tuple[tuple[float, float], ...]  # s^k f(x) and f(s x)

    suffixes = (".json", ".html", ".md")

    @property
    def holds(self) -> bool:
        return self.error <= self.tolerance

    @property
    def message(self) -> str:
        if not self.holds:
            return (
                f"No law f(s x) = s^k f(x) holds: the best, with k = {self.exponent:g}, is off by "
                f"{percent(self.error)} of the output's spread, and the tolerance is {percent(self.tolerance)}."
            )
        supplied = (
            f" With k other than 1, scaling the output back by s^{self.exponent:g} supplies what the model should "
            "have learned."
        )
        law = f"Within the data's range, f(s x) = s^{self.exponent:g} f(x). That it goes on beyond is an assumption."
        return law + supplied * (self.exponent != 1)

    def _view(self, *, include_rows: bool = False) -> View:
        expected, seen = np.array(self.examples).T
        ends = np.array([expected.min(), expected.max()])
        series = [Series("pairs", expected, seen, style="points"), Series("the law", ends, ends, style="dashed")]
        facts = {
            "Exponent": f"{self.exponent:g}",
            "Error": f"{percent(self.error)} on {self.n_pairs:,} pairs",
            "Scaled": ", ".join(map(name_text, self.columns)),
        }
        blocks: list[Block] = [Facts(facts), Note(self.message), Chart("The law", "s^k f(x)", "f(s x)", series)]
        return View("Scaling law", "holds" if self.holds else "does not hold", self.holds, blocks, {}, GUIDE)
