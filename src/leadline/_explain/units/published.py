"""The published search on an input made of units, where a condition keeps one unit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from leadline._errors import InputError
from leadline._explain.units.inquiry import Inquiry
from leadline._search import Beam, Certify, Numbered, beam_search, run_together

MAX_UNITS = 500  # each is a candidate with samples of its own, so a round's memory grows with their square


def run_beam(inquiry: Inquiry, beam: Beam) -> None:
    """Leaves its tests in `inquiry.attempts`."""
    if len(inquiry.live) > MAX_UNITS:
        raise InputError(
            f"A Beam samples each {inquiry.space.noun} apart, so it takes at most {MAX_UNITS}, and this input has "
            f"{len(inquiry.live):,}. Leave `search` out: the default search takes longer inputs."
        )
    units = Units(inquiry)
    next(run_together([beam_search(beam, units, inquiry.options.min_precision)], units.serve))


@dataclass(frozen=True)
class Units:
    inquiry: Inquiry

    @property
    def rows_left(self) -> float:
        return self.inquiry.oracle.rows_left

    def extensions(self, rule: Numbered) -> list[Numbered]:
        if len(rule) == self.inquiry.options.max_conditions:
            return []
        return [(*rule, unit) for unit in range(len(self.inquiry.live)) if unit not in rule]

    def coverage(self, rule: Numbered) -> float:
        return (1 - self.inquiry.hide) ** len(rule)

    def serve(self, requests: Sequence[Any]) -> list[int]:
        if isinstance(requests[0], Certify):
            return [self.inquiry.test(requests[0].rule).certified]
        return [int(self.inquiry.hits(places).sum()) for places in self.inquiry.draw(requests)]
