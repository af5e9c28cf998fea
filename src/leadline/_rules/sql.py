"""Ordered rules as one SQL expression."""

import datetime as dt
import math
import re
from collections.abc import Mapping, Sequence
from fractions import Fraction

from leadline._errors import InputError
from leadline._rules.conditions import Among, Condition, Missing, Range
from leadline._rules.domain import Domain
from leadline._rules.restating import answer, bounds, clauses, operands, type_name
from leadline._rules.rule import Rule
from leadline._rules.targets import Prediction
from leadline._tables import Value

INFINITY = "9e999"  # both engines read this as infinity, and only DuckDB's NaN sorts above it


def to_sql(decisions: Sequence[tuple[Rule, Prediction]], domains: Mapping[str, Domain]) -> str:
    """A `CASE` for DuckDB and SQLite that gives the prediction of the first rule that matches, or else NULL.

    >>> print(to_sql([(Rule.parse("age < 40"), "young")], {"age": Domain("age", "number")}))
    CASE
      WHEN "age" < 40 THEN 'young'
      ELSE NULL
    END
    """
    _check_names(domains)
    answers = [answer(prediction) for _, prediction in decisions]
    if len(set(map(type_name, answers))) > 1:
        raise InputError("A SQL expression has one type, but the predictions are of several. Make them all text.")
    whens = [f"{_rule(rule, domains)} THEN {_literal(answer(prediction))}" for rule, prediction in decisions]
    return "CASE\n" + "".join(f"  WHEN {when}\n" for when in whens or ["1 = 0 THEN NULL"]) + "  ELSE NULL\nEND"


def _check_names(domains: Mapping[str, Domain]) -> None:
    seen: dict[bytes, str] = {}
    for name in (name for feature, domain in domains.items() for name in domain.columns or [feature]):
        other = seen.setdefault(name.encode(errors="surrogatepass").lower(), name)  # the engines fold ASCII only
        if other != name:
            raise InputError(f"SQL cannot tell the columns {other!r} and {name!r} apart. Rename one.")


def _rule(rule: Rule, domains: Mapping[str, Domain]) -> str:
    tests = [
        _any([_condition(option, domains[condition.feature]) for option in clause])
        for condition in rule.conditions
        for clause in clauses(condition, domains[condition.feature])
    ]
    return " AND ".join(tests) or "1 = 1"


def _any(tests: Sequence[str]) -> str:
    return f"({' OR '.join(tests)})" if len(tests) > 1 else tests[0] if tests else "1 = 0"


def _condition(condition: Condition, domain: Domain) -> str:
    if domain.kind == "duration":
        raise InputError(
            f"`{condition}` cannot be written in SQL: {condition.feature!r} is a duration, which each database "
            "stores in its own way. Make it a number of seconds first."
        )
    if not condition.feature:
        raise InputError("SQL cannot refer to a column whose name is empty. Rename it.")
    column = _quote(condition.feature, '"')
    missing = _any([f"{column} IS NULL", *_is_nan(column, condition, domain)])
    if isinstance(condition, Missing):
        return f"NOT {missing}" if condition.negated else missing
    assert isinstance(condition, Range | Among)
    return _any([_comparison(column, condition, domain), *[missing] * condition.or_missing])


def _is_nan(column: str, condition: Condition, domain: Domain) -> list[str]:
    if domain.kind == "number":
        return [f"{column} > {INFINITY}"]
    types = set(map(type_name, (*domain.levels, *operands(condition))))
    if domain.kind == "date" or (types and "number" not in types):
        return []
    return [f"typeof({column}) IN ('FLOAT', 'DOUBLE') AND CAST({column} AS TEXT) LIKE '%nan'"]  # binds to any type


def _comparison(column: str, condition: Range | Among, domain: Domain) -> str:
    values = operands(condition)
    types = set(map(type_name, values))
    if types == {"date"}:
        return _dates(f"replace(CAST({column} AS TEXT), 'T', ' ')", condition)
    if domain.kind == "category" and not domain.columns and "number" in types and not any(map(_is_huge, values)):
        column = f"CAST({column} AS DOUBLE)"  # pandas writes numeric categories to SQLite as text
    if isinstance(condition, Range):
        tests = [f"{column} {sign} {_operand(bound)}" for sign, bound in bounds(condition)]
        admits_nan = condition.high is None
    else:
        tests, admits_nan = [_membership(column, condition)], condition.negated
    if admits_nan and types <= {"number"}:
        tests.append(f"{column} <= {INFINITY}")
    return " AND ".join(tests)


def _is_huge(value: Value) -> bool:
    return isinstance(value, int) and abs(value) >= 2**53


def _membership(column: str, condition: Among) -> str:
    listed = ", ".join(map(_operand, condition.values))
    if len(condition.values) == 1:
        return f"{column} {'<>' if condition.negated else '='} {listed}"
    return f"{column} {'NOT ' * condition.negated}IN ({listed})"


def _dates(text: str, condition: Range | Among) -> str:
    """Compares text, which is all that SQLite has, and which stops DuckDB from cutting a time down to a DATE."""
    if isinstance(condition, Among):
        listed = _any([_dates(text, Range(condition.feature, value, value)) for value in condition.values])
        return f"NOT ({listed})" if condition.negated else listed
    return " AND ".join(f"{text} {_date_bound(sign, bound)}" for sign, bound in bounds(condition))


def _date_bound(sign: str, bound: Value) -> str:
    """Only `>=` and `<` against the shortest spelling treat 2021-03-01 and 2021-03-01 00:00:00.000 alike."""
    assert isinstance(bound, dt.datetime)
    if sign in (">=", "<"):
        return f"{sign} {_literal(bound)}"
    after = "'9999-12-31 24'" if bound == dt.datetime.max else _literal(bound + dt.timedelta(microseconds=1))
    return f"{'>=' if sign == '>' else '<'} {after}"


def _operand(value: Value) -> str:
    """DuckDB reads 0.1 as a DECIMAL, which it converts to the column's type exactly only when it has few digits."""
    text = _literal(value)
    return text.removesuffix("e0") if re.fullmatch(r"-?[\d.]{1,8}e0", text) else text


def _literal(value: Value) -> str:
    if isinstance(value, dt.datetime):
        value = value.isoformat(" ", "microseconds").rstrip("0").removesuffix(".").removesuffix(" 00:00:00")
    if isinstance(value, str):
        return _quote(value, "'")
    return _double(float(value)) if isinstance(value, float) else str(value).upper()


def _double(number: float) -> str:
    if math.isinf(number):
        return "-" * (number < 0) + INFINITY
    text = repr(number)
    # SQLite rounds twice, so it misreads near ties.
    if abs(Fraction(text) - Fraction(number)) > 0.49 * math.ulp(number):
        text = f"{number:.17e}"
    return text if "e" in text else text + "e0"


def _quote(text: str, mark: str) -> str:
    if found := re.search(r"[\x00\ud800-\udfff]", text):
        raise InputError(f"SQL text cannot hold the character {found[0]!r}, which is in {text!r}. Replace it first.")
    return mark + text.replace(mark, mark * 2) + mark
