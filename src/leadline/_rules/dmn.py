"""Ordered rules as a DMN 1.3 decision table."""

import datetime as dt
import itertools
import math
import re
import xml.etree.ElementTree as ET
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal

from leadline._errors import InputError
from leadline._rules.conditions import Among, Condition, Missing, Range
from leadline._rules.domain import Domain
from leadline._rules.restating import answer, bounds, clauses, operands, type_name
from leadline._rules.rule import Rule
from leadline._rules.targets import Prediction
from leadline._rules.text import visible
from leadline._tables import Value, tidy

MODEL = "https://www.omg.org/spec/DMN/20191111/MODEL/"
OUTPUT = "prediction"
MAX_ROWS_PER_RULE = 10_000
FEEL_TYPES = {"text": "string", "number": "number", "duration": "number", "boolean": "boolean", "date": "date and time"}
RESERVED = re.compile(  # FEEL's keywords, the functions that our cells call, and pyDMNrules' own names
    "and|between|date|duration|else|every|external|false|for|function|if|in|instance|item|not|null|of|or|return|"
    f"satisfies|some|then|time|true|Data|Execute|{OUTPUT}"
)
NOT_IN_NAMES = re.compile(r"(?:\W|[^0-9A-Z_a-z\xc0-\u02ff\u0370-\u1fff\u3001-\ud7ff])+")
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

Row = dict[tuple[str, int], str]  # unary tests by column and repeat, since a row may test a column more than once


def to_dmn(decisions: Sequence[tuple[Rule, Prediction]], domains: Mapping[str, Domain]) -> str:
    """A table with hit policy FIRST, whose decision `prediction` is null where no rule matches.

    >>> "<text>[18..40)</text>" in to_dmn([(Rule.parse("18 <= age < 40"), "young")], {"age": Domain("age", "number")})
    True
    """
    rows = [(rule, row, _literal(answer(prediction))) for rule, prediction in decisions for row in _rows(rule, domains)]
    headers = list(dict.fromkeys(header for _, row, _ in rows for header in row))
    types = _input_types([rule for rule, _ in decisions], domains)
    variables = _variables(list(types))
    root = ET.Element("definitions", xmlns=MODEL, id="leadline", name="leadline", namespace="urn:leadline:rules")
    decision = ET.SubElement(root, "decision", id=OUTPUT, name=OUTPUT)
    output_type = _feel_type([answer(prediction) for _, prediction in decisions])
    ET.SubElement(decision, "variable", name=OUTPUT, typeRef=output_type)
    for number, (column, feel_type) in enumerate(types.items(), 1):
        _add_input_data(root, f"input_{number}", column, variables[column], feel_type)
        ET.SubElement(ET.SubElement(decision, "informationRequirement"), "requiredInput", href=f"#input_{number}")
    table = _add_table(decision, [(variables[column], types[column]) for column, _ in headers])
    for rule, row, output in rows or [(Rule(), {}, "null")]:  # pyDMNrules refuses an empty table
        _add_row(table, rule, [row.get(header, "-") for header in headers], output)
    ET.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ET.tostring(root, "unicode")}\n'


def _add_input_data(root: ET.Element, key: str, column: str, variable: str, feel_type: str) -> None:
    label = NOT_IN_XML.sub(lambda found: visible(found[0]), column)
    data = ET.SubElement(root, "inputData", id=key, name=variable, label=label)
    ET.SubElement(data, "variable", name=variable, typeRef=feel_type)


def _add_table(decision: ET.Element, inputs: Sequence[tuple[str, str]]) -> ET.Element:
    table = ET.SubElement(decision, "decisionTable", id="rules", hitPolicy="FIRST", outputLabel=OUTPUT)
    for variable, feel_type in inputs:
        # Not the column's name: pyDMNrules takes this label for the variable, and for a regular expression too.
        header = ET.SubElement(table, "input", label=variable)
        _add_text(header, "inputExpression", variable).set("typeRef", feel_type)
    _add_text(ET.SubElement(table, "output"), "defaultOutputEntry", "null")
    return table


def _add_row(table: ET.Element, rule: Rule, tests: Sequence[str], output: str) -> None:
    row = ET.SubElement(table, "rule")
    ET.SubElement(row, "description").text = str(rule)
    for test in tests:
        _add_text(row, "inputEntry", test)
    _add_text(row, "outputEntry", output)


def _add_text(parent: ET.Element, tag: str, text: str) -> ET.Element:
    element = ET.SubElement(parent, tag)
    ET.SubElement(element, "text").text = text
    return element


def _input_types(rules: Sequence[Rule], domains: Mapping[str, Domain]) -> dict[str, str]:
    """The FEEL type of each column that is tested, in order of first use."""
    types: dict[str, str] = {}
    for condition in (condition for rule in rules for condition in rule.conditions):
        domain = domains[condition.feature]
        if domain.columns:
            types |= {test.feature: "Any" for clause in clauses(condition, domain) for test in clause}
        elif types.get(condition.feature, "Any") == "Any":
            types[condition.feature] = FEEL_TYPES.get(domain.kind) or _feel_type(domain.levels or operands(condition))
    return types


def _feel_type(values: Sequence[Value]) -> str:
    names = set(map(type_name, values))
    return FEEL_TYPES[names.pop()] if len(names) == 1 else "Any"


def _variables(columns: Sequence[str]) -> dict[str, str]:
    """A distinct FEEL name for each column. One that is safe as it is never gives way to another."""
    variables: dict[str, str] = {}
    for column in sorted(columns, key=lambda column: _safe_name(column) != column):
        name = _safe_name(column)
        choices = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
        variables[column] = next(choice for choice in choices if choice not in variables.values())
    return variables


def _safe_name(column: str) -> str:
    name = NOT_IN_NAMES.sub("_", column)
    return "_" + name if not name or name[0].isdigit() or RESERVED.fullmatch(name) else name


def _rows(rule: Rule, domains: Mapping[str, Domain]) -> Iterator[Row]:
    """A row cannot say `or` across columns, so a rule takes one row for each way in which it can hold."""
    choices = [
        [(option.feature, tests) for option in clause for tests in _ways(option, domains[condition.feature])]
        for condition in rule.conditions
        for clause in clauses(condition, domains[condition.feature])
    ]
    if math.prod(map(len, choices)) > MAX_ROWS_PER_RULE:
        raise InputError(f"`{rule}` would take more than {MAX_ROWS_PER_RULE:,} rows of a DMN table. Export it as SQL.")
    return map(_row, itertools.product(*choices))


def _row(cells: Iterable[tuple[str, Sequence[str]]]) -> Row:
    row: Row = {}
    repeats: Counter[str] = Counter()
    for column, tests in cells:
        for test in tests:
            row[column, repeats[column]] = test
            repeats[column] += 1
    return row


def _ways(condition: Condition, domain: Domain) -> list[list[str]]:
    """The condition holds if all the unary tests of any one way do."""
    if isinstance(condition, Missing):
        return [["not(null)" if condition.negated else "null"]]
    if isinstance(condition, Range):
        return [[_range(condition)], *[["null"]] * condition.or_missing]
    assert isinstance(condition, Among)
    if domain.columns:
        return [["1, true" if condition.values == (1,) else "0, false"]]
    return _membership(condition)


def _membership(condition: Among) -> list[list[str]]:
    listed, lists_null = ", ".join(map(_literal, condition.values)), condition.negated != condition.or_missing
    if all(_is_plain(value, listed) for value in condition.values):
        listed += ", null" * lists_null
        return [[f"not({listed})" if condition.negated else listed]]
    # `[a, b]` means the same as `a, b`, but Drools never finds a null inside the brackets.
    if condition.negated:
        return [[f"not([{listed}])", *["not(null)"] * lists_null]]
    return [[f"[{listed}]"], *[["null"]] * lists_null]


def _is_plain(value: Value, listed: str) -> bool:
    """pyDMNrules splits `a, b` as CSV and then searches it for each piece, which only numbers and words survive."""
    if isinstance(value, str):
        return bool(re.fullmatch(r"\w+(?:[ -]\w+)*", value)) and f"{listed}, null".count(value) == 1
    return not isinstance(value, dt.datetime)


def _range(condition: Range) -> str:
    if condition.low is None or condition.high is None:
        return next((f"{sign} {_literal(bound)}" for sign, bound in bounds(condition)), "not(null)")
    opening, closing = "[" if condition.low_closed else "(", "]" if condition.high_closed else ")"
    return f"{opening}{_literal(condition.low)}..{_literal(condition.high)}{closing}"


def _literal(value: Value) -> str:
    if isinstance(value, str):
        return '"' + "".join(map(_character, value)).replace("//", "/\\u002F") + '"'  # pyDMNrules sees a comment
    if isinstance(value, dt.datetime):
        return f'date and time("{value.isoformat()}")'
    if isinstance(value, bool):
        return str(value).lower()
    if not math.isfinite(value):
        raise InputError(f"DMN has no number for {value}. Export the rules as SQL.")
    return format(Decimal(str(tidy(value))), "f")  # FEEL has no exponents


def _character(char: str) -> str:
    if char.isprintable():
        return {'"': '\\"', "\\": "\\\\"}.get(char, char)
    units = char.encode("utf-16-be", "surrogatepass").hex(" ", 2).upper().split()
    return "".join(f"\\u{unit}" for unit in units)
