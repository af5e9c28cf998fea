"""The conditions that a rule can put on one feature of a table."""

import datetime as dt
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from leadline._errors import InputError
from leadline._rules.text import name_text, value_text
from leadline._tables import Array, Column, Table, Value, as_table

ONE_HOT_SEPARATORS = "_=."


@dataclass(frozen=True, eq=False, repr=False)
class Condition(ABC):
    """A test of one feature. Two conditions are equal when they read the same."""

    feature: str

    def matches(self, table: Any) -> Array:
        """Which rows meet the condition, as a boolean array."""
        return self._matches(as_table(table))

    @abstractmethod
    def _matches(self, table: Table) -> Array: ...

    @abstractmethod
    def _text(self) -> str: ...

    @cached_property
    def text(self) -> str:
        return self._text()

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Condition {self}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Condition) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)


@dataclass(frozen=True, eq=False, repr=False)
class Missing(Condition):
    negated: bool = False

    def _matches(self, table: Table) -> Array:
        return np.asarray(table[self.feature].missing != self.negated)

    def _text(self) -> str:
        return f"{name_text(self.feature)} is {'not ' * self.negated}missing"


@dataclass(frozen=True, eq=False, repr=False)
class Range(Condition):
    low: Value | None = None
    high: Value | None = None
    low_closed: bool = True
    high_closed: bool = True
    or_missing: bool = False

    def _matches(self, table: Table) -> Array:
        column = table[self.feature]
        if column.missing.all():
            return np.full(len(table), self.or_missing)
        if any(isinstance(level, str) for level in column.levels):
            raise InputError(f"`{self}` is a range, but {self.feature!r} holds text. List values with `in {{...}}`.")
        values = np.array(column.levels, object) if column.kind == "category" else column.values
        inside = np.ones(len(values), bool)
        sides = (
            (self.low, np.greater_equal if self.low_closed else np.greater),
            (self.high, np.less_equal if self.high_closed else np.less),
        )
        for bound, compare in sides:
            if bound is not None:
                inside &= compare(values, _fit([bound], self, column)[0])
        return _with_gaps(inside.take(column.values) if column.kind == "category" else inside, column, self.or_missing)

    def _text(self) -> str:
        text = name_text(self.feature)
        if self.low is not None and self.high is None:
            text += f" >{'=' * self.low_closed} {value_text(self.low)}"
        elif self.low is not None:
            text = f"{value_text(self.low)} <{'=' * self.low_closed} {text}"
        if self.high is not None:
            text += f" <{'=' * self.high_closed} {value_text(self.high)}"
        return text + " or missing" * self.or_missing


@dataclass(frozen=True, eq=False, repr=False)
class Among(Condition):
    values: tuple[Value, ...]
    negated: bool = False
    or_missing: bool = False

    def _matches(self, table: Table) -> Array:
        if self.feature not in table.positions:
            return self._matches_one_hot(table)
        column = table[self.feature]
        if column.missing.all():
            return np.full(len(table), self.or_missing)
        wanted = _fit(self.values, self, column)
        if column.kind == "category":
            chosen = set(wanted)
            listed = np.array([level in chosen for level in column.levels]).take(column.values)
        else:
            listed = np.isin(column.values, wanted)
        return _with_gaps(listed != self.negated, column, self.or_missing)

    def _matches_one_hot(self, table: Table) -> Array:
        listed = np.zeros(len(table), bool)
        for level in dict.fromkeys(map(str, self.values)):
            name = one_hot_column(self.feature, level, table)
            listed |= Among(name, (1,)).matches(table)
        return np.asarray(listed != self.negated)

    def _text(self) -> str:
        texts = ", ".join(map(value_text, self.values))
        if len(self.values) == 1:
            test = f"{'!=' if self.negated else '=='} {texts}"
        else:
            test = f"{'not ' * self.negated}in {{{texts}}}"
        return f"{name_text(self.feature)} {test}" + " or missing" * self.or_missing


def one_hot_column(feature: str, level: Value, table: Table) -> str:
    """Level "red" of a feature `colour` that is no column itself is the column `colour_red`, or else `red`."""
    names = [*(f"{feature}{separator}{level}" for separator in ONE_HOT_SEPARATORS), str(level)]
    found = next((name for name in names if name in table.positions and is_indicator(table[name])), feature)
    if found == feature and any(name.startswith(f"{feature}_") and is_indicator(table[name]) for name in table.names):
        found = names[0]  # it is the level that is unknown
    table.require([found], "The rule")
    return found


def is_indicator(column: Column) -> bool:
    if column.kind == "category":
        return column.levels == (False, True) and not column.missing.any()
    return column.kind == "number" and bool((((column.values == 0) | (column.values == 1)) & ~column.missing).all())


def _with_gaps(met: Array, column: Column, or_missing: bool) -> Array:
    return np.asarray(met | column.missing if or_missing else met & ~column.missing)


def _fit(values: Sequence[Value], condition: Condition, column: Column) -> Sequence[Any]:
    """The values in the column's own precision. One of the wrong type would match nothing, so it is refused."""
    held = set(map(family, column.levels)) if column.kind == "category" else {column.kind}
    if column.boxed and isinstance(condition, Among):
        values = [value for value in values if family(value) in held]
    if strange := set(map(family, values)) - held:
        raise InputError(
            f"`{condition}` compares with a {min(strange)} value, but {condition.feature!r} holds "
            f"{' and '.join(sorted(held))} values. Text goes in double quotes; numbers and dates go without."
        )
    with np.errstate(over="ignore"):
        return list(np.array(values, column.values.dtype)) if column.values.dtype.kind in "fM" else values


def family(value: Value) -> str:
    return "text" if isinstance(value, str) else "date" if isinstance(value, dt.datetime) else "number"
