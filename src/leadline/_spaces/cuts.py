"""Where to cut numbers and dates: where the model's answer changes, and at values that read well."""

import math
from typing import Any, NamedTuple

import numpy as np

from leadline._tables import DATE, Array

FEW_VALUES = 32  # up to this many distinct values, each gets a bin
QUANTILES = np.array([0.01, 0.03, *np.arange(1, 14) / 14, 0.97, 0.99])
N_BOUNDARY_QUANTILES = 12
FEW_THRESHOLDS, MAX_THRESHOLDS, SURELY_REPEATED = 16, 120, 8


class Cut(NamedTuple):
    """The upper side is `x >= value`, or `x > value` if `strict`."""

    value: Any
    strict: bool = False


def cut_between(below: Any, above: Any) -> Cut:
    """The roundest cut with `below` on its lower side and `above` on its upper side."""
    if isinstance(below, np.datetime64):
        floors = (above.astype(f"datetime64[{unit}]").astype(DATE) for unit in ("Y", "M", "D", "h", "m", "s", "us"))
        return Cut(next(floor for floor in floors if floor > below).item())
    low, high = below.item(), above.item()
    whole = isinstance(low, int)
    if low <= 0 <= high:
        return Cut(1 if whole and low == 0 and high == 1 else 0, strict=low == 0 and not (whole and high == 1))
    coarsest = math.floor(math.log10(max(abs(low), abs(high))))
    for exponent in range(coarsest, coarsest - 18, -1):
        middle = round((low + high) // 2 if whole else low / 2 + high / 2, -exponent)
        for value in (middle, round(high, -exponent), round(low, -exponent)):
            if below < value <= above:
                return Cut(value)
        if below == (value := round(low, -exponent)) and not (whole and exponent <= 0):
            return Cut(value, strict=True)
    return Cut(high)


def choose_cuts(distinct: Array, counts: Array, boundaries: Array) -> list[Cut]:
    """`boundaries` are positions in `distinct` at which an answer was seen to change from the value before."""
    if len(distinct) <= FEW_VALUES:
        return [cut_between(distinct[place - 1], distinct[place]) for place in range(1, len(distinct))]
    places, times = np.unique(boundaries, return_counts=True)
    # A threshold of the model shows up again and again; a smooth boundary is seen in a new place each time.
    ranked = np.argsort(-times, kind="stable")[:MAX_THRESHOLDS]
    likely = ((times[ranked] > 1) | (len(places) <= FEW_THRESHOLDS)) & (np.arange(len(ranked)) < FEW_THRESHOLDS)
    exact = places[ranked[likely | (times[ranked] >= SURELY_REPEATED)]]
    heavy = np.flatnonzero(counts >= 0.1 * counts.sum())
    exact = np.union1d(exact, [*heavy, *(heavy + 1)]).astype(np.intp)
    exact = exact[(exact > 0) & (exact < len(distinct))]
    spread = np.sort(boundaries)[:: max(len(boundaries) // N_BOUNDARY_QUANTILES, 1)]
    quantiles = np.searchsorted(np.cumsum(counts), QUANTILES * counts.sum()) + 1
    marks = np.unique([0, *exact, *spread, *quantiles, len(distinct)]).astype(np.intp)
    cuts = []
    for before, place, after in zip(marks, marks[1:], marks[2:], strict=False):
        left, right = (0, 0) if place in exact else ((place - before) // 3, (after - place) // 3)
        cuts.append(cut_between(distinct[place - 1 - left], distinct[place + right]))
    return cuts
