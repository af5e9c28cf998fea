"""What an answer may be: within the data's range, and as the user fixed, bounded and related its features."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from leadline._errors import InputError
from leadline._invert.inputs import Dimension, Inputs
from leadline._invert.relations import Relation, parse_relations
from leadline._rules import Among, Condition, Missing, Range, Rule
from leadline._tables import Array, listing

N_REPAIRS, FARTHEST = 4, 1e150  # products of larger values would overflow


@dataclass(frozen=True, eq=False)
class Allowed:
    """One feature's values: from `low` to `high` except the `barred`, or only those `listed`; perhaps missing."""

    low: float = -math.inf
    high: float = math.inf
    listed: Array | None = None
    barred: tuple[float, ...] = ()
    missing: bool = True

    def holds(self, numbers: Array) -> Array:
        inside = (numbers >= self.low) & (numbers <= self.high)
        inside &= True if self.listed is None else np.isin(numbers, self.listed)
        return np.asarray(
            (inside & ~np.isin(numbers, self.barred) if self.barred else inside) | (np.isnan(numbers) & self.missing)
        )

    def both(self, other: Allowed) -> Allowed:
        lists = [one.listed for one in (self, other) if one.listed is not None]
        joint = Allowed(
            max(self.low, other.low),
            min(self.high, other.high),
            np.intersect1d(lists[0], lists[-1]) if lists else None,
            self.barred + other.barred,
            self.missing and other.missing,
        )
        return joint if joint.listed is None else replace(joint, listed=joint.listed[joint.holds(joint.listed)])

    @property
    def span(self) -> tuple[float, float] | None:
        """The least and the greatest value, if it has any."""
        if self.listed is not None:
            return (self.listed[0], self.listed[-1]) if len(self.listed) else None
        empty = self.low > self.high or (self.low == self.high and self.low in self.barred)
        return None if empty else (self.low, self.high)


class Limits:
    def __init__(self, inputs: Inputs, where: Sequence[str | Rule]) -> None:
        self.inputs, self.conditions, self.relations = inputs, list[Condition](), list[Relation]()
        for constraint in where:
            self._add(constraint)
        said: list[list[tuple[str, Allowed]]] = [[] for _ in inputs.dimensions]
        numbers = {name: n for n, one in enumerate(inputs.space.features) for name in (one.name, *one.columns)}
        for condition in self.conditions:
            number = numbers[condition.feature]
            said[number].append((f"`{condition}`", self._allowed_by(condition, inputs.dimensions[number])))
        self.texts = [[text for text, _ in own] for own in said]
        self.allowed = [_joint(*pair) for pair in zip(inputs.dimensions, said, strict=True)]
        self.spans = np.array([one.span or (np.nan, np.nan) for one in self.allowed])
        self.movable = self.spans[:, 0] < self.spans[:, 1]

    def holds(self, matrix: Array) -> Array:
        tests = [one.holds(numbers) for one, numbers in zip(self.allowed, matrix.T, strict=True)]
        return np.asarray(np.all([*tests, *(relation.holds(matrix) for relation in self.relations)], axis=0))

    def repaired(self, matrix: Array, rng: np.random.Generator) -> Array:
        """Those rows that meet the limits once they are moved to near values that do."""
        matrix = matrix.copy(order="F")  # it is read by column
        for number in range(matrix.shape[1]):
            matrix[:, number] = self.pulled(number, matrix[:, number], rng)
        for _ in range(N_REPAIRS):
            for relation in self.relations:
                self._mend(matrix, relation, rng)
        return np.ascontiguousarray(matrix[self.holds(matrix)])

    def pulled(self, number: int, numbers: Array, rng: np.random.Generator) -> Array:
        """Each value if it is allowed, or else the nearest that is; for a category or a gap, any."""
        allowed, dimension = self.allowed[number], self.inputs.dimensions[number]
        if not (outside := np.flatnonzero(~allowed.holds(numbers))).size:
            return numbers
        stray, pulled = numbers[outside], numbers.copy()
        lost = np.isnan(stray) | dimension.is_category
        stray = np.where(lost, self.drawn(number, len(stray), rng), stray).clip(*self.spans[number])
        if allowed.listed is not None and len(allowed.listed):
            stray = allowed.listed[np.searchsorted((allowed.listed[1:] + allowed.listed[:-1]) / 2, stray)]
        pulled[outside] = stray
        return pulled

    def drawn(self, number: int, size: int, rng: np.random.Generator) -> Array:
        """Values spread evenly over those allowed, with both ends often among them."""
        allowed, (low, high) = self.allowed[number], self.spans[number]
        if allowed.listed is not None or np.isnan(low):
            return rng.choice(allowed.listed if allowed.span and allowed.listed is not None else [np.nan], size)
        return (
            self.inputs.dimensions[number].snapped(low + (high - low) * rng.uniform(-0.05, 1.05, size)).clip(low, high)
        )

    def _mend(self, matrix: Array, relation: Relation, rng: np.random.Generator) -> None:
        """In each row that breaks it, move one of its features just far enough."""
        broken, movers = np.flatnonzero(~relation.holds(matrix)), relation.features[self.movable[relation.features]]
        chosen = rng.choice(movers, len(broken)) if len(movers) else movers
        for number in np.unique(chosen).tolist():
            rows, dimension, weight = broken[chosen == number], self.inputs.dimensions[number], relation.weights[number]
            wanted = matrix[rows, number] - relation.excess(matrix[rows]) / weight
            matrix[rows, number] = dimension.snapped(wanted)
            short = rows[~relation.holds(matrix[rows])] if relation.operator != "==" else rows[:0]
            matrix[short, number] = dimension.snapped(matrix[short, number] - np.sign(weight) * dimension.step)
            matrix[rows, number] = self.pulled(number, matrix[rows, number], rng)

    def _add(self, constraint: str | Rule) -> None:
        space = self.inputs.space
        if not isinstance(constraint, str | Rule):
            raise InputError(f'where takes text such as "age >= 30" or "x0 <= x1", not {constraint!r}.')
        try:
            rule = constraint if isinstance(constraint, Rule) else Rule.parse(constraint)
            space.demands(rule)
            self.conditions += rule.conditions
        except InputError as as_rule:
            if isinstance(constraint, Rule):
                raise
            try:
                relations = parse_relations(str(constraint), list(space.feature_numbers))
            except InputError as as_relation:
                raise InputError(f"where: {as_rule} As a relation between features, {as_relation}.") from as_rule
            for dimension in (self.inputs.dimensions[n] for relation in relations for n in relation.features):
                if dimension.is_category:
                    raise InputError(f"`{constraint}` does arithmetic on the category {dimension.name!r}.") from None
            self.relations += relations

    def _allowed_by(self, condition: Condition, dimension: Dimension) -> Allowed:
        if not dimension.free:
            met = dimension.values[self.inputs.space.meets(condition)]
            return Allowed(listed=np.unique(met[~np.isnan(met)]), missing=bool(np.isnan(met).any()))
        if isinstance(condition, Missing):
            return Allowed(missing=False) if condition.negated else Allowed(listed=np.zeros(0))
        if isinstance(condition, Among):
            values = dimension.stored(np.unique(np.array(condition.values, float)))
            values = values if dimension.column.values.dtype.kind == "f" else values[values % 1 == 0]
            if condition.negated:
                return Allowed(barred=tuple(values), missing=condition.or_missing)
            return Allowed(listed=values, missing=condition.or_missing)
        assert isinstance(condition, Range)
        low = _first_within(dimension, condition.low, 1, closed=condition.low_closed)
        high = _first_within(dimension, condition.high, -1, closed=condition.high_closed)
        return Allowed(low, high, missing=condition.or_missing)


def _first_within(dimension: Dimension, bound: object, inward: int, *, closed: bool) -> float:
    """The outermost value that the feature can take within a bound."""
    if bound is None:
        return -inward * math.inf
    exact = dimension.stored(np.array([bound], float))
    if closed and dimension.decimals:
        return float(exact[0])
    values = dimension.snapped(exact + inward * dimension.step * np.arange(-1, 2))
    within = values[(inward * values > inward * exact) | (closed & (values == exact))]
    return float(
        within[0] if len(within) else np.nextafter(exact.astype(dimension.column.values.dtype), inward * np.inf)[0]
    )


def _joint(dimension: Dimension, said: Sequence[tuple[str, Allowed]]) -> Allowed:
    """The data's range holds on each side that the user left open."""
    joint = Allowed()
    for _, allowed in said:
        joint = joint.both(allowed)
    gaps = bool(dimension.column.missing.any())
    if not dimension.free:
        joint = joint.both(Allowed(listed=dimension.known, missing=gaps))
    else:
        dtype, (least, most) = dimension.column.values.dtype, (dimension.present.min(), dimension.present.max())
        stated = joint.span or (least, most)
        low = stated[0] if stated[0] > -math.inf else min(least, stated[1])
        high = stated[1] if stated[1] < math.inf else max(most, stated[0])
        held = np.iinfo(dtype) if dtype.kind in "iu" else np.finfo(dtype)
        joint = joint.both(
            Allowed(max(low, float(held.min), -FARTHEST), min(high, float(held.max), FARTHEST), missing=gaps)
        )
    if not joint.span and not joint.missing:
        texts = [text for text, _ in said]
        kind = "whole number" if dimension.free and not dimension.decimals else "value"
        values = listing(dimension.column.levels) if dimension.is_category else ""
        raise InputError(
            f"The constraints contradict each other{' or the data' * (len(texts) == 1)}: no {kind} of "
            f"{dimension.name!r} meets {' and '.join(texts)}." + f" Its values are {values}." * bool(values)
        )
    return joint
