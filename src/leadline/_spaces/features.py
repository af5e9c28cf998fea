"""A table's features, and the groups of columns that change together."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from leadline._errors import InputError
from leadline._rules import ONE_HOT_SEPARATORS, is_indicator, one_hot_column
from leadline._tables import DATE, Array, Column, Table, Value, from_array, listing, plain

MAX_ORDERED_LEVELS = 200
NONE_SET = "(none set)"  # the level of a one-hot group that `drop_first` leaves without a column


@dataclass(frozen=True)
class Declared:
    """What the user says about the columns, which go by name."""

    categorical: Sequence[str] = ()
    ordered: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    cuts: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    linked: Sequence[Sequence[str]] = ()
    one_hot: Mapping[str, Sequence[str]] = field(default_factory=dict)
    exclude: Sequence[str] = ()

    @classmethod
    def read(cls, table: Table, **options: Any) -> Declared:
        """Also takes a lone name for a list of one, and a position for a column that has no name."""

        def name(column: Any) -> str:
            unnamed = isinstance(column, int | np.integer) and str(column) not in table.positions
            return table.names[column] if unnamed and 0 <= column < len(table.names) else str(column)

        def names(columns: Any) -> tuple[str, ...]:
            return tuple(map(name, columns if pd.api.types.is_list_like(columns) else [columns]))

        def lists(option: str) -> dict[Any, list[Any]]:
            given = options[option] or {}
            if not isinstance(given, Mapping) or not all(map(pd.api.types.is_list_like, given.values())):
                raise InputError(f"`{option}` takes a dict from a name to a list, not {given!r}.")
            return {key: list(values) for key, values in given.items()}

        links = list(options["linked"])
        if not all(map(pd.api.types.is_list_like, links)):
            links = [options["linked"]]
        return cls(
            categorical=names(options["categorical"]),
            ordered={name(column): levels for column, levels in lists("ordered").items()},
            cuts={name(column): cuts for column, cuts in lists("cuts").items()},
            linked=tuple(map(names, links)),
            one_hot={str(feature): names(columns) for feature, columns in lists("one_hot").items()},
            exclude=names(options["exclude"]),
        )


@dataclass(frozen=True)
class Feature:
    """What a condition can name: one column, or the columns of a one-hot group."""

    name: str
    columns: tuple[str, ...]
    kind: str = "category"
    levels: tuple[Value, ...] = ()  # of a one-hot group or an ordered category

    def read(self, table: Table) -> Column:
        """From the reference rows, or from rows to explain, whose objects may show another kind."""
        if len(self.columns) > 1:
            return self._read_one_hot(table)
        column = table[self.name]
        if self.kind == "category":
            return self._put_in_order(column.as_categories()) if self.levels else column.as_categories()
        if column.kind == self.kind:
            return column
        if not column.missing.all():
            value = max(column.cells(), key=lambda cell: (isinstance(cell, str), cell is not None))
            raise InputError(f"The row has {value!r} in column {self.name!r}, where the data has {self.kind}s.")
        return from_array(np.zeros(len(table), DATE if self.kind == "date" else float), column.missing)

    def _read_one_hot(self, table: Table) -> Column:
        flags = _flags(table, self.columns)
        if not all(is_indicator(table[name]) for name in self.columns) or (flags.sum(axis=1) > 1).any():
            raise InputError(
                f"The one-hot columns {listing(self.columns)} must hold 0 or 1, with at most one 1 a row. "
                "If they are no group, list them in `categorical`."
            )
        codes = np.where(flags.any(axis=1), flags.argmax(axis=1), len(self.levels))
        return Column("category", codes, np.zeros(len(table), bool), (*self.levels, NONE_SET))

    def _put_in_order(self, column: Column) -> Column:
        places = {level: place for place, level in enumerate(self.levels)}
        codes = np.array([*(places.get(level, -2) for level in column.levels), -1])[column.values]
        if (stray := np.flatnonzero((codes == -2) & ~column.missing)).size:
            raise InputError(f"The order given for {self.name!r} lacks its value {column.cell(stray[0])!r}.")
        return Column("category", codes, column.missing, self.levels, ordered=True)


def find_features(table: Table, declared: Declared) -> list[Feature]:
    for option in ("categorical", "ordered", "cuts"):
        table.require(getattr(declared, option), f"`{option}`")
    grouped = {name: feature for feature in _one_hot_features(table, declared) for name in feature.columns}
    features = [grouped.get(name) or _single(name, table[name], declared) for name in table.names]
    return list(dict.fromkeys(features))


def find_groups(table: Table, features: Sequence[Feature], declared: Declared) -> list[tuple[str, ...]]:
    """Every column is in one group; overlapping links are merged."""
    columns = {feature.name: feature.columns for feature in features}
    links = [[name for member in link for name in columns.get(member, (member,))] for link in declared.linked]
    table.require((name for link in links for name in link), "`linked`")
    lone = [feature.name for feature in features if len(feature.columns) == 1]
    group_of = {name: {name} for name in table.names}
    for link in [*links, *columns.values(), *_unnamed_one_hot(table, lone)]:
        merged = set().union(*(group_of[name] for name in link))
        group_of.update(dict.fromkeys(merged, merged))
    return list(dict.fromkeys(tuple(sorted(group, key=table.positions.__getitem__)) for group in group_of.values()))


def _single(name: str, column: Column, declared: Declared) -> Feature:
    levels = tuple(map(plain, declared.ordered.get(name, ())))
    if len(set(levels)) < len(levels) or len(levels) > MAX_ORDERED_LEVELS:
        raise InputError(f"The order of {name!r} must list each value once, and at most {MAX_ORDERED_LEVELS} of them.")
    if not levels and column.ordered and len(column.levels) <= MAX_ORDERED_LEVELS:
        levels = column.levels
    return Feature(name, (name,), "category" if levels or name in declared.categorical else column.kind, levels)


def _one_hot_features(table: Table, declared: Declared) -> Iterable[Feature]:
    """The declared groups, then indicators that share a prefix and exclude each other, shortest prefix first."""
    taken = {*declared.ordered, *declared.cuts, *declared.categorical}
    for name, columns in declared.one_hot.items():
        table.require(columns, "`one_hot`")
        if len(columns) < 2 or not (feature := _one_hot(table, name, columns)):
            raise InputError(f"one_hot[{name!r}] needs two or more columns of 0 and 1, and a name that no column has.")
        taken.update(columns)
        yield feature
    by_prefix = defaultdict(list)
    for name in table.names:
        if (
            ends := [match.start() for match in re.finditer(f"(?<=.)[{ONE_HOT_SEPARATORS}](?=.)", name)]
        ) and is_indicator(table[name]):
            for end in ends:
                by_prefix[name[:end]].append(name)
    for prefix in sorted(by_prefix, key=len):
        columns = [name for name in by_prefix[prefix] if name not in taken]
        exclusive = len(columns) > 1 and _flags(table, columns).sum(axis=1).max() == 1
        if exclusive and prefix not in declared.one_hot and (feature := _one_hot(table, prefix, columns)):
            taken.update(columns)
            yield feature


def _one_hot(table: Table, name: str, columns: Sequence[str]) -> Feature | None:
    """None unless a rule's text would lead back to these very columns."""
    if name in table.positions or not all(is_indicator(table[column]) for column in columns):
        return None
    levels = tuple(re.sub(f"^{re.escape(name)}[{ONE_HOT_SEPARATORS}]", "", column) for column in columns)
    found = [one_hot_column(name, level, table) for level in levels]
    return Feature(name, tuple(columns), levels=levels) if found == list(columns) else None


def _unnamed_one_hot(table: Table, names: Sequence[str]) -> Iterable[list[str]]:
    """Neighbouring indicators of which every row sets exactly one, as an encoder writes them into an array."""
    run: list[str] = []
    for name in names:
        run = [*run, name] if is_indicator(table[name]) else []
        while run and (totals := _flags(table, run).sum(axis=1)).max() > 1:
            run = run[1:]
        if len(run) > 1 and totals.min() == 1:
            yield run
            run = []


def _flags(table: Table, columns: Sequence[str]) -> Array:
    return np.array([table[name].values == 1 for name in columns]).T
