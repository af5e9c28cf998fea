"""Rules restated over stored columns, in their own types: what every export starts from."""

import datetime as dt
from dataclasses import replace

import numpy as np

from leadline._errors import InputError
from leadline._rules.conditions import Among, Condition, Missing, Range, family
from leadline._rules.domain import Domain
from leadline._rules.targets import Between, Near, Outputs, Prediction, prediction_text
from leadline._tables import Value, tidy

type Clause = list[Condition]  # holds if any one of its conditions does


def answer(prediction: Prediction) -> Value:
    return prediction_text(prediction) if isinstance(prediction, Between | Near | Outputs) else prediction


def type_name(value: Value) -> str:
    return "boolean" if isinstance(value, bool) else family(value)


def operands(condition: Condition) -> tuple[Value, ...]:
    if isinstance(condition, Range):
        return tuple(bound for bound in (condition.low, condition.high) if bound is not None)
    return condition.values if isinstance(condition, Among) else ()


def bounds(condition: Range) -> list[tuple[str, Value]]:
    sides = ((">" + "=" * condition.low_closed, condition.low), ("<" + "=" * condition.high_closed, condition.high))
    return [(sign, bound) for sign, bound in sides if bound is not None]


def clauses(condition: Condition, domain: Domain) -> list[Clause]:
    """What must all hold of the stored columns, in their own types and precision, for the condition to hold."""
    if domain.columns:
        return _one_hot(condition, domain)
    _check_types(condition, domain)
    if isinstance(condition, Missing):
        return [[condition]]
    assert isinstance(condition, Range | Among)
    if domain.levels and all(isinstance(level, bool) for level in domain.levels):
        return [_boolean(condition)]
    if isinstance(condition, Among):
        values = dict.fromkeys(form for value in condition.values for form in _forms(value, domain))
        return [[replace(condition, values=tuple(values))]]
    low, high = condition.low, condition.high
    low = None if low is None else _forms(low, domain)[0 if condition.low_closed else -1]
    high = None if high is None else _forms(high, domain)[-1 if condition.high_closed else 0]
    return [[replace(condition, low=low, high=high)]]


def _one_hot(condition: Condition, domain: Domain) -> list[Clause]:
    columns = dict(zip(domain.levels, domain.columns, strict=True))
    if not isinstance(condition, Among) or not set(condition.values) <= set(columns):
        raise InputError(f"`{condition}` cannot be exported: a rule on a one-hot group lists some of its levels.")
    tests: Clause = [Among(columns[value], (int(not condition.negated),)) for value in dict.fromkeys(condition.values)]
    return [[test] for test in tests] if condition.negated else [tests]


def _check_types(condition: Condition, domain: Domain) -> None:
    """Engines convert between text, numbers and dates, each in its own way."""
    held = {"category": set(map(family, domain.levels)), "date": {"date"}}.get(domain.kind, {"number"})
    families = held | set(map(family, operands(condition)))
    if len(families) > 1 and not isinstance(condition, Missing):
        raise InputError(f"`{condition}` cannot be exported: it mixes {' and '.join(sorted(families))} values.")


def _boolean(condition: Range | Among) -> Clause:
    """`member > 0` is `member == true`: other systems neither order booleans nor take them for numbers."""
    matched = replace(condition, feature="x0").matches(np.array([[False], [True]]))
    if values := tuple(value for value in (False, True) if matched[int(value)]):
        return [Among(condition.feature, values, or_missing=condition.or_missing)]
    return [Missing(condition.feature)] if condition.or_missing else []


def _forms(value: Value, domain: Domain) -> list[Value]:
    """How a cell that equals `value` may arrive, least first: a float32 0.1 as 0.1, or widened to 0.10000000149..."""
    if isinstance(value, str | dt.datetime) or domain.kind == "category":
        return [value]
    bits = domain.float_bits
    if bits == 64:
        return [tidy(value + 0)]  # true is 1
    with np.errstate(over="ignore"):
        narrow = np.dtype(f"float{bits}").type(value)
    return [tidy(form) for form in sorted({float(narrow), float(str(narrow))})]
