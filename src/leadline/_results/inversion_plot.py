"""The regions and answers of an inversion, seen along the two features that matter most."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from leadline._errors import InputError
from leadline._report import Chart, Figure, Heatmap, Series
from leadline._results.inversion import Inversion, TargetRegion
from leadline._results.row import Row
from leadline._results.value_views import exact_text
from leadline._rules import Among, Condition, Domain, Missing, Range, Rule, name_text

MAX_REGIONS, MAX_LEVELS = 5, 12


@dataclass(frozen=True)
class _Side:
    """One feature, as far as the plot needs it."""

    domain: Domain
    constraints: Sequence[Condition]
    rows: Sequence[Row]  # all that are drawn

    @property
    def label(self) -> str:
        return name_text(self.domain.name)

    @property
    def is_category(self) -> bool:
        return self.domain.kind == "category"

    def value(self, row: Row) -> Any:
        if not self.domain.columns:
            return row[self.domain.name]
        return next(
            (level for level, name in zip(self.domain.levels, self.domain.columns, strict=True) if row[name]), None
        )

    def levels(self) -> list[Any]:
        """Those in use, and as many others as fit."""
        chosen = list(dict.fromkeys([*map(self.value, self.rows), *self.domain.levels]))[:MAX_LEVELS]
        return sorted(chosen, key=lambda level: [*self.domain.levels, *chosen].index(level))

    def places(self, rows: Sequence[Row]) -> Any:
        values, places = map(self.value, rows), {level: place for place, level in enumerate(self.levels())}
        return np.array([places.get(value) if self.is_category else value for value in values], float)

    def allowed(self, region: TargetRegion) -> Any:
        """Which of the levels the region admits."""
        table = pd.DataFrame({self.domain.name: pd.Series(self.levels(), dtype=object)})
        return np.all([np.ones(len(table), bool), *(one.matches(table) for one in self._conditions(region))], axis=0)

    def span(self, region: TargetRegion) -> tuple[float, float]:
        """From the region's least value to its greatest, or NaN if it has only missing ones."""
        reach = np.r_[self.places(self.rows), np.array([self.domain.low, self.domain.high], float)]
        low, high = np.nanmin(reach), np.nanmax(reach)
        for one in self._conditions(region):
            if isinstance(one, Range):
                low, high = np.fmax(low, np.array(one.low, float)), np.fmin(high, np.array(one.high, float))
            elif isinstance(one, Among) and not one.negated:
                low, high = max(low, np.min(np.array(one.values))), min(high, np.max(np.array(one.values)))
            elif isinstance(one, Missing) and not one.negated:
                return np.nan, np.nan
        return (float(low), float(high)) if low <= high else (np.nan, np.nan)

    def _conditions(self, region: TargetRegion) -> list[Condition]:
        return [one for one in (*region.rule.conditions, *self.constraints) if one.feature == self.domain.name]


def plots(found: Inversion) -> Iterator[Figure]:
    regions, groups = found.regions[:MAX_REGIONS], {"answers": [answer.values for answer in found.answers]}
    groups |= {"the given row": [found.near.values]} if found.near else {}
    rows = [*(row for group in groups.values() for row in group), *(region.representative for region in regions)]
    constraints = list(_conditions(found.constraints))
    sides = [_Side(domain, constraints, rows) for domain in _ranked(found)[:2]]
    if not found.answers or not sides or (found.near and len(found.answers) == 1 and not regions):
        return
    sides.sort(key=lambda side: not side.is_category)
    if not sides[-1].is_category:
        yield _chart(sides, regions, groups, _title(found))
    elif regions or not found.near:  # a count of near answers shows only that most keep the row's own categories
        yield _cells(sides, regions, groups["answers"])


def _title(found: Inversion) -> str:
    regions = f"the first {MAX_REGIONS} regions" if len(found.regions) > MAX_REGIONS else "regions"
    return (
        "Answers"
        + f" and {regions}" * bool(found.regions)
        + ", whatever their other features" * (len(found.domains) > 2)
    )


def _ranked(found: Inversion) -> list[Domain]:
    """By how much the first answers change them and the first regions name them; then those that vary at all."""
    weights: Counter[str] = Counter()
    named = [[one.feature for one in region.rule.conditions] for region in found.regions[:MAX_REGIONS]]
    for lists in (named, [answer.changed for answer in found.answers]):
        for rank, names in enumerate(lists):
            weights.update(dict.fromkeys(names, 1000 // (rank + 1)))

    def weight(domain: Domain) -> tuple[int, bool]:
        columns = domain.columns or (domain.name,)
        varies = len({tuple(answer.values[name] for name in columns) for answer in found.answers}) > 1
        return max(weights[name] for name in (domain.name, *columns)), varies

    return sorted(
        (domain for domain in found.domains if domain.kind in ("number", "category")), key=weight, reverse=True
    )


def _conditions(constraints: Sequence[str]) -> Iterator[Condition]:
    for text in constraints:
        with suppress(InputError):  # a relation between features is no rule, and is not drawn
            yield from Rule.parse(text).conditions


def _chart(sides: list[_Side], regions: Sequence[TargetRegion], groups: dict[str, list[Row]], title: str) -> Chart:
    up, across = sides[-1], sides[0] if len(sides) == 2 else None
    series = [
        part for n, region in enumerate(regions, 1) for part in _shape(f"region {n}", across, region, up.span(region))
    ]
    for label, rows in groups.items():
        series.append(
            Series(label, across.places(rows) if across else np.zeros(len(rows)), up.places(rows), style="points")
        )
    names = [""] if across is None else list(map(exact_text, across.levels())) if across.is_category else []
    return Chart(title, across.label if across else "", up.label, series, x_names=names)


def _shape(label: str, across: _Side | None, region: TargetRegion, span: tuple[float, float]) -> Iterator[Series]:
    """A box, or a bar at each category."""
    low, high = span
    if across is None or across.is_category:
        x = np.flatnonzero(across.allowed(region)) if across else np.zeros(1)
        yield Series(label, x, np.full(len(x), np.nan), np.full(len(x), low), np.full(len(x), high), "points")
        return
    ends = np.array(across.span(region))
    yield Series(label, ends, np.full(2, np.nan), np.full(2, low), np.full(2, high))
    yield Series(label, ends[[0, 1, 1, 0, 0]], np.array([low, low, high, high, low]), style="dashed")


def _cells(sides: list[_Side], regions: Sequence[TargetRegion], answers: list[Row]) -> Heatmap:
    cells = np.zeros([len(side.levels()) for side in sides])
    for region in regions:
        cells[np.ix_(*(side.allowed(region) for side in sides))] += 1
    if not regions:
        places = np.array([side.places(answers) for side in sides])
        np.add.at(cells, tuple(places[:, ~np.isnan(places).any(axis=0)].astype(int)), 1)
    title = f"How many of the first {len(regions)} regions admit each" if regions else "How many answers have each"
    title = "Where region 1 lies" if len(regions) == 1 else f"{title} {'pair' if len(sides) == 2 else 'value'}"
    names = [list(map(exact_text, side.levels())) for side in sides]
    down, rows = (sides[1].label, names[1]) if len(sides) == 2 else ("", [""])
    return Heatmap(title, sides[0].label, down, np.atleast_2d(cells.T), names[0], rows, False, (0, float(cells.max())))
