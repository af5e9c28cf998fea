"""A conjunction of conditions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from leadline._errors import InputError
from leadline._rules.conditions import Condition
from leadline._rules.parser import parse_conditions
from leadline._rules.units import Unit, Word
from leadline._rules.words import as_texts
from leadline._tables import Array, as_table


@dataclass(frozen=True, repr=False)
class Rule:
    """Conditions, one for each feature, that must all hold. A rule matches exactly what its text says.

    A missing value matches only `is missing` and `... or missing`, never `!=` or `not in`.

    >>> import pandas as pd
    >>> rule = Rule.parse('age > 40 and job in {"clerk", "nurse"}')
    >>> rule.matches(pd.DataFrame({"age": [50, 30, None], "job": "nurse"})).tolist()
    [True, False, False]
    """

    conditions: tuple[Condition, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Rule:
        """Read a rule as `str(rule)` writes it."""
        if not isinstance(text, str):
            raise InputError(f"A rule is given as text, not as {type(text).__name__}.")
        return cls(parse_conditions(text))

    def matches(self, table: Any) -> Array:
        """Which rows meet every condition, as a boolean array. A rule of words takes texts."""
        rows = self._rows(table)
        matched = np.ones(len(rows), bool)
        for condition in self.conditions:
            matched &= condition.matches(rows)
        return matched

    def _rows(self, table: Any) -> Any:
        if any(isinstance(condition, Word) for condition in self.conditions):
            return as_texts(table, "texts")
        # The empty rule does not know its kind of data.
        listed = isinstance(table, list | tuple) or len(getattr(table, "shape", ())) == 1
        if self._of_units or (not self.conditions and listed and all(isinstance(item, str) for item in table)):
            return table
        return as_table(table)

    @property
    def _of_units(self) -> bool:
        return any(isinstance(condition, Unit) for condition in self.conditions)

    @cached_property
    def key(self) -> tuple[str, ...]:
        """The same for every order of the conditions."""
        return tuple(sorted(condition.text for condition in self.conditions))

    def __str__(self) -> str:
        texts = [condition.text for condition in self.conditions]
        if len(texts) > 1:
            texts = [f"({text})" if text.endswith(" or missing") else text for text in texts]
        return " and ".join(texts) or "always"

    def __repr__(self) -> str:
        return f"<Rule {self}>" if self._of_units else f"Rule.parse({str(self)!r})"
