"""All features' bins together: the form in which a table meets the search."""

from collections.abc import Callable, Sequence

import numpy as np

from leadline._memo import Memo
from leadline._rules import Condition, Rule
from leadline._search import Layout
from leadline._spaces.axes import Axis, RangeAxis, SetAxis
from leadline._spaces.sources import cells
from leadline._spaces.table_space import TableSpace
from leadline._tables import OWN, Array, Column


class Grid:
    def __init__(self, space: TableSpace, axes: Sequence[Axis], codes: Array, mass: Array) -> None:
        self.space, self.axes, self.mass, self.void = space, axes, mass, mass == 0
        self.starts = np.cumsum([0, *(axis.n_bins for axis in axes)])
        self.ordered = np.array([axis.ordered for axis in axes])
        self.layout, self._codes = Layout(self.starts, self.ordered, mass), codes
        self._condition = Memo(self._find_condition, 8192)

    @classmethod
    def build(cls, space: TableSpace, boundaries: Sequence[Array]) -> Grid:
        """`boundaries` holds, for each feature, reference rows at whose value an answer was seen to change."""

        def chosen(name: str, column: Column) -> Axis:
            return RangeAxis.chosen(name, column, column.values[boundaries[space.feature_numbers[name]]])

        return cls.of(space, chosen)

    @classmethod
    def of(cls, space: TableSpace, cut: Callable[[str, Column], Axis]) -> Grid:
        """`cut` bins each column of numbers or dates for which the user gave no cuts."""
        axes: list[Axis] = []
        codes, counts = np.empty((len(space.table), len(space.features)), np.uint8), []
        for number, (feature, column) in enumerate(zip(space.features, space.columns, strict=True)):
            if feature.name in space.declared.cuts:
                axes.append(RangeAxis.given(feature.name, column, space.declared.cuts[feature.name]))
            elif column.kind == "category":
                axes.append(SetAxis.chosen(feature, column))
            else:
                axes.append(cut(feature.name, column))
            codes[:, number] = bins = axes[-1].code(column)
            counts.append(np.bincount(bins, minlength=axes[-1].n_bins))
        return cls(space, axes, codes, np.concatenate(counts) / len(codes))

    def code_rows(self, rows: Array) -> Array:
        return self._codes[rows]

    def code(self, sources: Array) -> Array:
        return cells(self._codes, sources.take(self.space.feature_positions, axis=1))

    def locate(self, columns: Sequence[Column]) -> tuple[Array, Array]:
        """For rows to explain: the bin of each feature, and whether the value is unlike all reference values."""
        pairs = list(zip(self.axes, columns, strict=True))
        bins = np.array([axis.code(column) for axis, column in pairs]).T + self.starts[:-1]
        return bins, self.void[bins] | np.array([axis.misfits(column) for axis, column in pairs]).T

    def unknown(self, own: Array) -> Array:
        """Where a row has a category or a gap that no reference row has, so that no sample can speak for it."""
        return np.asarray(self.void[own] & (~self.ordered | (own == self.starts[1:] - 1)))

    def unnamed(self, own: Array) -> Array:
        """Where a row's category is one of the many that share a bin."""
        return np.asarray(~self.ordered & (own == self.starts[1:] - 2))

    def readable(self, allowed: Array, effects: Array) -> Rule:
        """The rule as users see it: the feature with the greatest effect first, and nothing said twice."""
        strengths = dict(zip(self.space.feature_numbers, effects.tolist(), strict=True))
        conditions = sorted(self.rule(allowed).conditions, key=lambda condition: -strengths[condition.feature])
        return self.space.without_implied(Rule(tuple(conditions)))

    def rule(self, allowed: Array) -> Rule:
        named = self.layout.named(allowed).nonzero()[0].tolist()
        flags, starts = allowed.tobytes(), self.starts.tolist()
        return Rule(tuple(self._condition(number, flags[starts[number] : starts[number + 1]]) for number in named))

    def _find_condition(self, number: int, flags: bytes) -> Condition:
        void = self.void[self.starts[number] : self.starts[number + 1]]
        return self.axes[number].condition(np.frombuffer(flags, bool), void)


class RowGrid(Grid):
    """A grid cut again around one row, for when the shared bins are too coarse for it."""

    def __init__(self, shared: Grid, columns: Sequence[Column], row: int) -> None:
        axes, parents, mass, own = [], [], [], []
        for number, (axis, column) in enumerate(zip(shared.axes, columns, strict=True)):
            finer, parent = axis.around(column.cell(row))
            axes.append(finer)
            parents.append(parent + shared.starts[number])
            own.append(finer.code(column, [row])[0])
            mass.append(shared.mass[parents[-1]])
            if finer.n_bins > axis.n_bins:
                neighbours = np.flatnonzero(shared._codes[:, number] == parent[own[-1]])
                counts = np.bincount(finer.code(shared.space.columns[number], neighbours), minlength=finer.n_bins)
                mass[-1] = np.where(parent == parent[own[-1]], counts / len(shared._codes), mass[-1])
        super().__init__(shared.space, axes, shared._codes, np.concatenate(mass))
        self.parents, self.own = np.concatenate(parents), np.array(own) + self.starts[:-1]
        self._added = (np.diff(self.starts) - np.diff(shared.starts)).astype(np.uint8)
        self._split = (self.parents[self.own] - shared.starts[:-1]).astype(np.uint8)

    def code_rows(self, rows: Array) -> Array:
        return self._recode(super().code_rows(rows), np.broadcast_to(rows[:, None], (len(rows), len(self.axes))))

    def code(self, sources: Array) -> Array:
        by_feature = sources[:, self.space.feature_positions]
        codes = self._recode(super().code(sources), by_feature)
        return np.where(by_feature == OWN, (self.own - self.starts[:-1]).astype(np.uint8), codes)

    def _recode(self, coarse: Array, sources: Array) -> Array:
        codes: Array = coarse + self._added * (coarse > self._split)
        for number in self._added.nonzero()[0].tolist():
            rows = (coarse[:, number] == self._split[number]).nonzero()[0]
            codes[rows, number] = self.axes[number].code(self.space.columns[number], sources[rows, number])
        return codes
