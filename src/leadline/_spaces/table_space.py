"""What may vary around a table row: the perturbation of the promise."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leadline._errors import InputError
from leadline._memo import Memo
from leadline._rules import Condition, Domain, Rule
from leadline._spaces.features import Declared, Feature, find_features, find_groups
from leadline._spaces.sources import mend
from leadline._tables import OWN, Array, Table

FEW_LEVELS = 6
CACHE_BYTES = 128 * 2**20


@dataclass(frozen=True)
class Demand:
    """What a rule asks of one group of columns."""

    positions: Array
    met: Array  # by reference row
    donors: Array  # the rows that meet it, or OWN alone if none does


class TableSpace:
    """Changed rows are given as sources: for each cell, the reference row that it is copied from."""

    def __init__(self, table: Table, declared: Declared) -> None:
        if not len(table) or not table.names:
            raise InputError(f"The data is empty: it has {len(table)} rows and {len(table.names)} columns.")
        table.check_finite()
        self.table = table
        self.features = find_features(table, declared)
        self.feature_numbers = {feature.name: number for number, feature in enumerate(self.features)}
        self.columns = [feature.read(table) for feature in self.features]
        self.groups = find_groups(table, self.features, declared)
        self.group_of = {name: number for number, group in enumerate(self.groups) for name in group}
        self.group_of |= {feature.name: self.group_of[feature.columns[0]] for feature in self.features}
        table.require((name for name in declared.exclude if name not in self.group_of), "`exclude`")
        excluded = set(declared.exclude)
        self.nameable = np.array([excluded.isdisjoint({feature.name, *feature.columns}) for feature in self.features])
        self.declared = declared
        self.column_groups = np.array([self.group_of[name] for name in table.names])
        self.feature_groups = np.array([self.group_of[feature.name] for feature in self.features])
        self.feature_positions = np.array([table.positions[feature.columns[0]] for feature in self.features])
        size = min(max(CACHE_BYTES // (6 * len(table)), 16), 8192)
        self.meets, self._demand = Memo(self._meets, size), Memo(self._find_demand, size)

    def domain(self, name: str) -> Domain:
        feature = self.features[self.feature_numbers[name]] if name in self.feature_numbers else Feature(name, (name,))
        if len(feature.columns) > 1:
            return Domain(
                name, "category", n_levels=len(feature.levels), levels=feature.levels, columns=feature.columns
            )
        column = feature.read(self.table)
        present = np.flatnonzero(~column.missing)
        if column.kind == "category" or not len(present):
            levels = [column.levels[code] for code in np.unique(column.values[present])]
            return Domain(name, "category", n_levels=len(levels), levels=tuple(levels) * (len(levels) <= FEW_LEVELS))
        bits = 8 * column.values.itemsize if column.values.dtype.kind == "f" else 64
        low, high = (column.cell(present[pick(column.values[present])]) for pick in (np.argmin, np.argmax))
        return Domain(name, "duration" if column.duration else column.kind, low, high, bits)

    def matches(self, rule: Rule) -> Array:
        matched = np.ones(len(self.table), bool)
        for condition in rule.conditions:
            matched &= self.meets(condition)
        return matched

    def demands(self, rule: Rule) -> list[Demand]:
        """One for each group that the rule names, in an order that does not depend on the rule's."""
        last = {demand.positions[0]: demand for demand in self.growing_demands(rule)}
        return [last[position] for position in sorted(last)]

    def lacks_donors(self, rule: Rule) -> bool:
        return any(demand.donors[0] == OWN for demand in self.demands(rule))

    def growing_demands(self, rule: Rule) -> list[Demand]:
        """One for each condition: what it and the earlier ones ask of its group."""
        asked: dict[int, tuple[Condition, ...]] = {}
        demands = []
        for condition in rule.conditions:
            group = self._group(condition)
            asked[group] = (*asked.get(group, ()), condition)
            demands.append(self._demand(group, asked[group]))
        return demands

    def without_implied(self, rule: Rule) -> Rule:
        """The rule without the conditions that others on the same linked columns already ensure."""
        conditions = list(rule.conditions)
        for condition in reversed(rule.conditions) if len(self.groups) < len(self.features) else ():
            mates = [c for c in conditions if c is not condition and self._group(c) == self._group(condition)]
            if mates and (met := self.matches(Rule(tuple(mates)))).any() and self.meets(condition)[met].all():
                conditions.remove(condition)
        return Rule(tuple(conditions))

    def changed(self, demands: Sequence[Demand], size: int, rng: np.random.Generator, start: int = 0) -> Array:
        """Random reference rows, each broken condition mended with the values of a random row that meets it.

        Each row takes equally many random numbers, so the rows from `start` on do not depend on how they are fetched.
        """
        rng.bit_generator.advance(start * (1 + len(demands)))  # type: ignore[attr-defined]
        chances = rng.random((size, 1 + len(demands)))
        sources = self.table.sources((chances[:, -1] * len(self.table)).astype(np.int32))
        self.mend(sources, demands, chances)
        return sources

    def mend(self, sources: Array, demands: Sequence[Demand], chances: Array) -> None:
        """Mend rows in place. `chances` has a row for each of them, and a column for each demand."""
        for column, demand in enumerate(demands):
            mend(sources, demand.positions, demand.met, demand.donors, chances, column)

    def random_rows(self, n: int | tuple[int, int], rng: np.random.Generator) -> Array:
        return rng.integers(len(self.table), size=n, dtype=np.int32)

    def shuffled(self, n: int, rng: np.random.Generator) -> Array:
        """Reference rows in which a random share of the groups of columns comes from other rows."""
        shape = (n, len(self.groups))
        swapped = rng.random(shape, np.float32) < rng.random((n, 1))
        return np.where(swapped, self.random_rows(shape, rng), self.random_rows((n, 1), rng))[:, self.column_groups]

    def _group(self, condition: Condition) -> int:
        if condition.feature not in self.group_of:
            raise InputError(f"`{condition}` names no feature of the data. Declare one-hot columns with `one_hot`.")
        return self.group_of[condition.feature]

    def _meets(self, condition: Condition) -> Array:
        return condition.matches(self.table)

    def _find_demand(self, group: int, conditions: tuple[Condition, ...]) -> Demand:
        met = self.matches(Rule(conditions)) if len(conditions) > 1 else self.meets(*conditions)
        positions, donors = [self.table.positions[name] for name in self.groups[group]], met.nonzero()[0]
        return Demand(np.array(positions), met, np.array(donors if len(donors) else [OWN], np.int32))
