"""Rule text into conditions."""

import datetime as dt
import json
import math
import re
from dataclasses import replace
from typing import NamedTuple, NoReturn

from leadline._errors import InputError
from leadline._rules.conditions import Among, Condition, Missing, Range
from leadline._rules.text import BARE_NAME, KEYWORDS
from leadline._tables import Value

MAX_RULE_LENGTH = 1_000_000
_TOKEN = re.compile(
    rf"""\s*+(?:
      (?P<date>\d{{4}}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?)
    | (?P<number>[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d+)?)
    | (?P<string>"(?:[^"\\]|\\.)*+")
    | (?P<quoted>`(?:[^`]|``)*+`)
    | (?P<name>{BARE_NAME})
    | (?P<symbol><=|>=|==|!=|[<>=(){{}},])
    | (?P<other>\S)
    | (?P<end>\Z))""",
    re.VERBOSE | re.DOTALL,
)
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


class _Token(NamedTuple):
    kind: str
    text: str
    start: int


def parse_conditions(text: str) -> tuple[Condition, ...]:
    if len(text) > MAX_RULE_LENGTH:
        raise InputError(f"The rule has {len(text):,} characters; the limit is {MAX_RULE_LENGTH:,}.")
    return _Parser(text).rule()


class _Parser:
    def __init__(self, text: str) -> None:
        self._matches = _TOKEN.finditer(text)
        self._token = _Token("", "", 0)
        self._advance()

    def rule(self) -> tuple[Condition, ...]:
        conditions: dict[str, Condition] = {}
        if not self._accept("always"):
            while not conditions or self._accept("and"):
                condition = self._condition()
                earlier = conditions.get(condition.feature)
                conditions[condition.feature] = condition if earlier is None else _join(earlier, condition)
        if self._token.kind != "end":
            self._fail("`and` or the end of the rule")
        return tuple(conditions.values())

    def _condition(self) -> Condition:
        bracketed = self._accept("(")
        condition = self._between() if self._token.kind in ("number", "date") else self._test(self._name())
        if isinstance(condition, Range | Among) and self._accept("or"):
            self._expect("missing")
            condition = replace(condition, or_missing=True)
        if bracketed:
            self._expect(")")
        return condition

    def _between(self) -> Condition:
        bound, sign = self._bound(), self._expect(*_MIRRORED)
        first = _side(self._name(), _MIRRORED[sign], bound)
        second_sign = self._accept(*_MIRRORED)
        return _join(first, _side(first.feature, second_sign, self._bound())) if second_sign else first

    def _test(self, feature: str) -> Condition:
        sign = self._expect(*_MIRRORED, "==", "=", "!=", "in", "not", "is")
        if sign in _MIRRORED:
            return _side(feature, sign, self._bound())
        if sign in ("in", "not"):
            if sign == "not":
                self._expect("in")
            return Among(feature, self._set(), negated=sign == "not")
        negated = sign == "!=" or (sign == "is" and bool(self._accept("not")))
        if sign == "is" and self._accept("missing"):
            return Missing(feature, negated)
        return Among(feature, (self._value(),), negated)

    def _set(self) -> tuple[Value, ...]:
        self._expect("{")
        values = [self._value()]
        while self._expect(",", "}") == ",":
            values.append(self._value())
        return tuple(values)

    def _name(self) -> str:
        if self._token.kind == "quoted":
            return self._unescape(self._token.text[1:-1].replace("``", "`").replace('"', '\\"'))
        if self._token.kind != "name":
            self._fail("a column's name (odd names go in backticks)")
        return self._advance()

    def _value(self) -> Value:
        if word := self._accept("true", "false"):
            return word == "true"
        if self._token.kind == "string":
            return self._unescape(self._token.text[1:-1])
        return self._bound("a value (text goes in double quotes)")

    def _bound(self, wanted: str = "a number or a date") -> Value:
        kind, text, _ = self._token
        try:
            if kind == "date":
                value: Value = dt.datetime.fromisoformat(text)
            elif kind == "number" and math.isfinite(float(text)):
                value = int(text) if text.lstrip("+-").isdigit() else float(text)
            else:
                raise ValueError(text)
        except ValueError:
            self._fail(wanted)
        self._advance()
        return value

    def _unescape(self, body: str) -> str:
        try:
            text: str = json.loads(f'"{body}"', strict=False)
        except ValueError:
            self._fail("each backslash doubled")
        self._advance()
        # JSON joins two escaped halves of a surrogate pair, so unescaped ones are joined too.
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")

    def _advance(self) -> str:
        passed, match = self._token.text, next(self._matches)
        kind = str(match.lastgroup)
        text = match[kind]
        if kind == "name" and text.lower() in KEYWORDS:
            self._token = _Token("symbol", text.lower(), match.start(kind))
        else:
            self._token = _Token(kind, text, match.start(kind))
        return passed

    def _accept(self, *symbols: str) -> str:
        return self._advance() if self._token.kind == "symbol" and self._token.text in symbols else ""

    def _expect(self, *symbols: str) -> str:
        return self._accept(*symbols) or self._fail(" or ".join(f"`{symbol}`" for symbol in symbols))

    def _fail(self, wanted: str) -> NoReturn:
        found = "its end" if self._token.kind == "end" else repr(self._token.text[:40])
        raise InputError(
            f"Cannot read the rule at character {self._token.start + 1}: expected {wanted}, found {found}."
        )


def _side(feature: str, sign: str, bound: Value) -> Range:
    if sign.startswith(">"):
        return Range(feature, low=bound, low_closed=sign == ">=")
    return Range(feature, high=bound, high_closed=sign == "<=")


def _join(first: Condition, second: Condition) -> Range:
    """A lower and an upper bound on one feature make one range."""
    if isinstance(first, Range) and isinstance(second, Range):
        lower, upper = (first, second) if first.high is None else (second, first)
        if lower.high is None and upper.low is None:
            or_missing = lower.or_missing and upper.or_missing
            return replace(lower, high=upper.high, high_closed=upper.high_closed, or_missing=or_missing)
    raise InputError(f"A rule has one condition for each feature: write `{first}` and `{second}` as one.")
