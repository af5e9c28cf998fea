"""One feature's allowed values, cut into stretches that no split divides, so that no solver's tolerance touches one."""

from dataclasses import dataclass

import numpy as np

from leadline._invert.inputs import Dimension
from leadline._invert.limits import Allowed
from leadline._invert.plain_trees import floor_to
from leadline._tables import Array

MORE_DECIMALS = 6  # tried on a stretch that lies between two values of the grid


@dataclass(frozen=True)
class Grid:
    """The numbers with so many decimals, as a column stores them. Each is known by its count of steps from 0."""

    dimension: Dimension
    decimals: int

    @property
    def step(self) -> float:
        return 10.0**-self.decimals

    @property
    def precision(self) -> float:
        """By what share a stored value may differ from its decimals, beyond the error of any float64."""
        dtype = self.dimension.column.values.dtype
        return float(np.finfo(dtype).eps) if dtype.kind == "f" and dtype.itemsize < 8 else 0.0

    def values(self, counts: Array) -> Array:
        return self.dimension.stored((counts * self.step).round(self.decimals) + 0.0)

    def first(self, bounds: Array, inward: int) -> Array:
        """The count of the outermost value within each bound."""
        counts = (bounds / self.step).round()
        return np.asarray(counts + inward * (inward * self.values(counts) < inward * bounds))


@dataclass(frozen=True, eq=False)
class Axis:
    """Arrays by stretch, in the order of their values; a missing value comes last.

    A stretch starts at its value nearest the origin, and goes on for `steps` of the grid, downwards if negative.
    """

    grid: Grid
    starts: Array
    steps: Array
    costs: Array  # of the start
    step_cost: float
    has_range: bool  # and not one value or a list of them

    @property
    def is_continuous(self) -> bool:
        return self.has_range and self.grid.decimals > 0

    @property
    def largest(self) -> float:
        """No value is larger in size."""
        steps = np.abs(self.steps) + self.has_range
        return float(np.where(np.isnan(self.starts), 0, np.abs(self.starts) + steps * self.grid.step).max())

    @property
    def grazes_grid(self) -> bool:
        """Whether some start, such as 0.1 + 0.2, could be mistaken for a shorter decimal."""
        shorter = np.array([float(f"{start:.13g}") for start in self.starts.tolist()])
        return bool((np.isclose(self.starts, shorter, rtol=2e-15, atol=0) & (self.starts != shorter)).any())

    def value(self, stretch: int, steps: int) -> float:
        start = self.starts[stretch : stretch + 1]
        return float((self.grid.values((start / self.grid.step).round() + steps) if steps else start)[0])


def axis_of(grid: Grid, allowed: Allowed, origin: float, cuts: Array, reach: float, *, summed: bool) -> Axis:
    """The stretches within `reach`. Unless the feature is `summed`, only the best value between two cuts matters."""
    dimension, has_range = grid.dimension, allowed.listed is None and allowed.span is not None
    if has_range:
        with np.errstate(over="ignore", invalid="ignore"):
            starts, steps, off_grid = _stretches(grid, allowed, origin, cuts)
    else:
        starts = np.zeros(0) if allowed.listed is None else allowed.listed
        steps, off_grid = np.zeros((2, len(starts)))
    step_cost = 0.0 if np.isnan(origin) or not has_range else grid.step / dimension.scale
    # The surcharge lets a value off the grid win only where rounding it would lose the target.
    costs = _costs(dimension, starts, origin) + off_grid * step_cost
    kept = np.flatnonzero(costs <= reach)
    if not summed:
        kept = kept[np.lexsort((off_grid[kept], costs[kept]))]
        kept = kept[np.unique(cuts.searchsorted(starts[kept]), return_index=True)[1]]
    kept = kept[np.argsort(starts[kept], kind="stable")]
    starts, steps, costs = starts[kept], steps[kept] if summed else np.zeros(len(kept)), costs[kept]
    if step_cost:
        most = np.ceil((reach - costs) / step_cost)
        steps = steps.clip(-most, most)
    if allowed.missing and (cost := float(not np.isnan(origin))) <= reach:
        starts, steps, costs = np.append(starts, np.nan), np.append(steps, 0), np.append(costs, cost)
    return Axis(grid, starts, steps, costs, step_cost, has_range and allowed.low < allowed.high)


def _costs(dimension: Dimension, values: Array, origin: float) -> Array:
    if np.isnan(origin) or dimension.is_category:
        return np.asarray(values != origin, float)
    return np.asarray(np.abs(values - origin) / dimension.scale)


def _stretches(grid: Grid, allowed: Allowed, origin: float, cuts: Array) -> tuple[Array, Array, Array]:
    """Starts, steps, and whether each start is off the grid. The origin and the bounds stand alone, as they are."""
    centre = float(np.median(grid.dimension.present)) if np.isnan(origin) else origin
    points = np.unique([allowed.low, allowed.high, origin, *allowed.barred])
    points = points[(points >= allowed.low) & (points <= allowed.high)]
    edges = np.union1d(points, cuts[(cuts > allowed.low) & (cuts < allowed.high)])
    lows = _storable(grid.dimension, np.nextafter(edges[:-1], np.inf), 1)
    highs = np.where(np.isin(edges[1:], points), np.nextafter(edges[1:], -np.inf), edges[1:])
    highs = _storable(grid.dimension, highs, -1)
    lows, highs = lows[lows <= highs], highs[lows <= highs]
    firsts, lasts, downwards = grid.first(lows, 1), grid.first(highs, -1), highs < centre
    starts = grid.values(np.where(downwards, lasts, firsts))
    off_grid = ~((starts >= lows) & (starts <= highs))
    starts[off_grid] = _between(grid, lows[off_grid], highs[off_grid])
    steps = np.where(off_grid, 0, np.where(downwards, firsts - lasts, lasts - firsts))
    kept, points = ~off_grid | (grid.decimals > 0), points[allowed.holds(points)]
    none = np.zeros(len(points))
    return np.append(points, starts[kept]), np.append(none, steps[kept]), np.append(none, off_grid[kept])


def _storable(dimension: Dimension, bounds: Array, inward: int) -> Array:
    """The outermost value within each bound that the column can hold."""
    dtype = dimension.column.values.dtype
    return np.asarray(
        -inward * (floor_to(-inward * bounds, dtype) if dtype.kind == "f" else np.floor(-inward * bounds))
    )


def _between(grid: Grid, lows: Array, highs: Array) -> Array:
    """The middle of each interval, with as few decimals as keep it inside."""
    values = middles = grid.dimension.stored(lows / 2 + highs / 2).clip(lows, highs)
    for more in range(MORE_DECIMALS, 0, -1):
        rounded = grid.dimension.stored(middles.round(grid.decimals + more))
        values = np.where((rounded >= lows) & (rounded <= highs), rounded, values)
    return np.asarray(values)
