"""The conditions that a rule can put on one feature of a table."""

import datetime as dt
import operator
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from leadline._errors import InputError
from leadline._rules.text import name_text, value_text
from leadline._tables import DATE, Array, Column, Table, Value, as_table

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
        return table[self.feature].missing != self.negated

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
        values = column.values
        if column.kind == "category":
            if any(isinstance(level, str) for level in column.levels):
                raise InputError(
                    f"`{self}` is a range, but {self.feature!r} holds text. List values with `in {{...}}`."
                )
            values = np.array([*column.levels, *column.levels[:1]] or [0], object)
        inside = np.ones(len(values), bool)
        with np.errstate(over="ignore"):
            if self.low is not None:
                inside &= (operator.ge if self.low_closed else operator.gt)(values, _fit(self.low, self, column))
            if self.high is not None:
                inside &= (operator.le if self.high_closed else operator.lt)(values, _fit(self.high, self, column))
        return np.where(column.missing, self.or_missing, inside[column.values] if column.kind == "category" else inside)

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
        wanted = [_fit(value, self, column) for value in self.values]
        if column.kind == "category":
            chosen = set(wanted)
            listed = np.array([*(level in chosen for level in column.levels), False])[column.values]
        else:
            listed = np.zeros(len(table), bool)
            with np.errstate(over="ignore"):
                for value in wanted:
                    listed |= column.values == value
        return np.where(column.missing, self.or_missing, listed != self.negated)

    def _matches_one_hot(self, table: Table) -> Array:
        listed = np.zeros(len(table), bool)
        for value in self.values:
            name = one_hot_column(self.feature, value, table)
            listed |= Among(name, (1,)).matches(table)
        return listed != self.negated

    def _text(self) -> str:
        texts = ", ".join(map(value_text, self.values))
        if len(self.values) == 1:
            test = f"{'!=' if self.negated else '=='} {texts}"
        else:
            test = f"{'not ' * self.negated}in {{{texts}}}"
        return f"{name_text(self.feature)} {test}" + " or missing" * self.or_missing


def one_hot_column(feature: str, level: Value, table: Table) -> str:
    """Level "red" of a feature `colour` that is no column itself is the column `colour_red`, or else `red`."""
    for name in [*(f"{feature}{separator}{level}" for separator in ONE_HOT_SEPARATORS), str(level)]:
        if name in table.positions and is_indicator(table[name]):
            return name
    table.require([feature], "The rule")
    raise AssertionError(feature)


def is_indicator(column: Column) -> bool:
    if column.kind == "category":
        return column.levels == (False, True) and not column.missing.any()
    return column.kind == "number" and bool((((column.values == 0) | (column.values == 1)) & ~column.missing).all())


def _fit(value: Value, condition: Condition, column: Column) -> Any:
    """The value, ready to be compared. One of the wrong type would silently match nothing, so it is refused."""
    if column.missing.all():
        return column.values[0] if len(column.values) and column.kind != "category" else 0
    held = {_family(level) for level in column.levels} if column.kind == "category" else {column.kind}
    if _family(value) not in held:
        raise InputError(
            f"`{condition}` compares with a {_family(value)} value, but {condition.feature!r} holds "
            f"{' and '.join(sorted(held))} values. Text goes in double quotes; numbers and dates go without."
        )
    return np.array(value, DATE) if column.kind == "date" else value


def _family(value: Value) -> str:
    return "text" if isinstance(value, str) else "date" if isinstance(value, dt.datetime) else "number"
