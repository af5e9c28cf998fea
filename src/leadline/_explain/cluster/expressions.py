"""Conditions as Spark expressions. Values go in as literals, and no SQL text is made."""

import datetime as dt
import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

from pyspark.sql import functions as sql
from pyspark.sql import types

from leadline._errors import InputError
from leadline._rules import Among, Between, Condition, Domain, Missing, Near, Prediction, Range, Rule
from leadline._rules.restating import bounds, clauses
from leadline._tables import Value

SIGNS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}


@dataclass(frozen=True)
class Matcher:
    """Its expressions are true or false, and never null."""

    fields: Mapping[str, Any]  # Spark's field for each of the reference's columns
    domain: Callable[[str], Domain]

    def rule(self, rule: Rule) -> Any:
        return all_of(map(self.condition, rule.conditions))

    def condition(self, condition: Condition) -> Any:
        domain = self.domain(condition.feature)
        if domain.kind == "duration":
            raise InputError(f"`{condition}` cannot be matched in Spark. Make the duration a number of seconds first.")
        return all_of(
            reduce(operator.or_, (self._test(option, domain) for option in clause), sql.lit(False))
            for clause in clauses(condition, domain)
        )

    def _test(self, condition: Condition, domain: Domain) -> Any:
        field = self.fields[condition.feature]
        column = _comparable(field)
        # Spark holds NaN to be equal to itself, and greater than any number.
        missing = column.isNull() | (isinstance(field.dataType, types.FractionalType) and sql.isnan(column))
        if isinstance(condition, Missing):
            return ~missing if condition.negated else missing
        assert isinstance(condition, Range | Among)
        narrow = isinstance(field.dataType, types.FloatType) and domain.kind == "category"
        if isinstance(condition, Range):
            met = all_of(SIGNS[sign](column, _literal(bound, narrow)) for sign, bound in bounds(condition))
        else:
            zeros = [-0.0] * (0 in condition.values and isinstance(field.dataType, types.FractionalType))
            met = column.isin([_literal(value, narrow) for value in (*condition.values, *zeros)]) != condition.negated
        return sql.when(missing, condition.or_missing).otherwise(met)


def gives(answer: Any, prediction: Prediction) -> Any:
    """Whether a column of answers has the prediction."""
    if isinstance(prediction, Near):
        prediction = Between(prediction.value - prediction.tolerance, prediction.value + prediction.tolerance)
    if not isinstance(prediction, Between):
        return answer.eqNullSafe(sql.lit(prediction))
    sides = bounds(Range("", prediction.low, prediction.high))
    return all_of([answer.isNotNull(), ~sql.isnan(answer), *(SIGNS[sign](answer, bound) for sign, bound in sides)])


def all_of(tests: Iterable[Any]) -> Any:
    return reduce(operator.and_, tests, sql.lit(True))


def _comparable(field: Any) -> Any:
    """Text loses its collation, under which "a" might equal "A"."""
    casts = {
        types.StringType: "string",
        types.BooleanType: "int",
        types.DecimalType: "double",
        types.FloatType: "double",
        types.DateType: "timestamp_ntz",
        types.TimestampType: "timestamp_ntz",
    }
    return sql.col(field.name).cast(casts.get(type(field.dataType), field.dataType))


def _literal(value: Value, narrow: bool) -> Any:
    if isinstance(value, dt.datetime):
        return sql.lit(value.isoformat(" ")).cast("timestamp_ntz")  # a datetime would pass through the driver's zone
    if isinstance(value, str):
        return sql.lit(value)
    number = sql.lit(int(value) if isinstance(value, int) and abs(value) < 2**63 else float(value))
    return number.cast("float") if narrow else number
