"""The points of a grid at which a function has a target."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from leadline._errors import InputError
from leadline._report import View
from leadline._results.grid import Axis, Interval, n_points, places_at, values_at
from leadline._results.result import Result
from leadline._tables import Array

N_DECODED = 4096  # solutions at a time, while iterating


class Branch(NamedTuple):
    """Solutions that are neighbours along one variable."""

    first: dict[str, Any]
    last: dict[str, Any]
    size: int


class Course(NamedTuple):
    """The function at some points of its one variable, for the plot."""

    points: Array
    outputs: Array
    solved: Array


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Solutions(Result):
    """Iterating gives a dict for each solution that was kept, in the order of the grid. `count` counts them all."""

    count: int  # among the points checked
    target: Any
    domains: Mapping[str, Axis]
    points: Array  # the solutions kept, by their numbers in the grid
    n_checked: int  # the first so many points
    n_undefined: int
    n_rounded: int  # solutions that meet the target only to within rounding
    version: str
    course: Course | None = None

    def __post_init__(self) -> None:
        points, shapes = self.points, {part.shape for part in self.course or ()}
        is_list = points.ndim == 1 and points.dtype.kind == "i" and len(shapes) <= 1
        if not (is_list and self.domains and ((points >= 0) & (points < self.n_points)).all()):
            raise InputError("its solutions do not lie on its grid")
        points.flags.writeable = False

    @property
    def n_points(self) -> int:
        return n_points(self.domains)

    @property
    def complete(self) -> bool:
        """Whether every point was checked. If not, there may be more solutions than `count`."""
        return self.n_checked == self.n_points

    @property
    def branches(self) -> tuple[Branch, ...]:
        """The kept solutions, grouped along the one variable that varies, or else along the one interval.

        Where there is no such variable, each solution is a branch.
        """
        return self._first_branches(len(self))

    def to_frame(self) -> Any:
        """A pandas table with one line for each solution that was kept."""
        return pd.DataFrame(values_at(self.domains, self.points)).rename_axis("solution")

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for start in range(0, len(self), N_DECODED):
            yield from self._decoded(self.points[start : start + N_DECODED])

    def __len__(self) -> int:
        return len(self.points)

    def __bool__(self) -> bool:
        return self.count > 0

    def _decoded(self, points: Array) -> list[dict[str, Any]]:
        columns = [values.tolist() for values in values_at(self.domains, points).values()]
        return [dict(zip(self.domains, cells, strict=True)) for cells in zip(*columns, strict=True)]

    @property
    def _varying(self) -> list[str]:
        return [name for name, axis in self.domains.items() if axis.size > 1]

    @cached_property
    def _along(self) -> str | None:
        names = self._varying
        names = names if len(names) == 1 else [name for name in names if isinstance(self.domains[name], Interval)]
        if len(names) != 1 or not (axis := self.domains[names[0]]).is_numeric:
            return None
        return names[0] if isinstance(axis, Interval) or (np.diff(axis.at(np.arange(axis.size))) > 0).all() else None

    @cached_property
    def _runs(self) -> tuple[Array, Array, Array]:
        """The first point of each branch, its last, and its size."""
        if self._along is None or not len(self):
            return self.points, self.points, np.ones(len(self), int)
        places = places_at(self.domains, self.points)
        along = places.pop(self._along)
        order = np.lexsort([along, *reversed(places.values())])
        apart = np.any([np.diff(along[order]) != 1, *(np.diff(other[order]) != 0 for other in places.values())], axis=0)
        edges = np.flatnonzero(np.r_[True, apart, True])
        return self.points[order[edges[:-1]]], self.points[order[edges[1:] - 1]], np.diff(edges)

    def _first_branches(self, most: int) -> tuple[Branch, ...]:
        firsts, lasts, sizes = (part[:most] for part in self._runs)
        return tuple(map(Branch, self._decoded(firsts), self._decoded(lasts), sizes.tolist(), strict=True))

    def _view(self, *, include_rows: bool = False) -> View:
        from leadline._results.solutions_view import solutions_view

        return solutions_view(self)
