"""Exported rules give the answers of `Rule.matches` in real engines."""

import datetime as dt
import random
import sqlite3
import xml.etree.ElementTree as ET
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyDMNrules
import pytest

from leadline._errors import InputError
from leadline._rules import Among, Between, Missing, Near, Outputs, Range, Rule, prediction_text
from leadline._rules.dmn import to_dmn
from leadline._rules.domain import Domain
from leadline._rules.sql import to_sql
from leadline._tables import as_table

DAY = dt.datetime(2021, 3, 1)
TIMES = [DAY + dt.timedelta(seconds=seconds) for seconds in (-1e-6, 0, 1e-6, 0.5, 45_000, 86_400)]
WORDS = [
    "male",
    "female",
    "a,b",
    "it's",
    " a ",
    "",
    "<script>",
    "a and b",
    "日本😀",
    "\x01",
    "http://x",
    "nan",
    "1",
    "11",
]
HARD_WORDS = ['a"b', '"', "a\\", "\\u0041", "a\nb", "a\r\nb", "'; DROP TABLE t; --"]  # beyond pyDMNrules
VALUES = {
    "amt<500": [-2.5, 0, 0.1, 0.1 + 0.2, 0.3, 1 / 3, 500],
    "count": [-1, 0, 1, 2.5, 3],
    "single": [0.1, 0.2, 1 / 3, 0.5, 16_777_217],
    "a and b": WORDS,
    "member": [False, True, 0, 1, 0.5],
    "grade": [1, 2, 10, 2.5],
    "date": TIMES,
    "day": TIMES,
    "colour": ["red", "green", "blue"],
    "size": ["S", "L"],
}
DOMAINS = {
    "amt<500": Domain("amt<500", "number"),
    "count": Domain("count", "number"),
    "single": Domain("single", "number", float_bits=32),
    "a and b": Domain("a and b", "category"),
    "member": Domain("member", "category", levels=(False, True)),
    "grade": Domain("grade", "category", levels=(1, 2, 10)),
    "date": Domain("date", "date"),
    "day": Domain("day", "date"),
    "colour": Domain("colour", "category", levels=("red", "green", "blue"), columns=("colour_red", "green", "blue")),
    "size": Domain("size", "category", levels=("S", "L"), columns=("size=S", "size=L")),
}


def random_table(rng, n_rows):
    def draw(values):
        return rng.choices([*values, None], k=n_rows)

    colour, size = np.array(draw(VALUES["colour"])), np.array(draw(VALUES["size"]))
    return pd.DataFrame(
        {
            "amt<500": np.array(draw(VALUES["amt<500"]), float),
            "count": pd.array(draw([-1, 0, 1, 2, 3]), "Int64"),
            "single": np.array(draw(VALUES["single"]), np.float32),
            "a and b": draw(WORDS),
            "member": pd.array(draw([False, True]), "boolean"),
            "grade": pd.Categorical(draw([1, 2, 10])),
            "date": pd.to_datetime(draw(TIMES)),
            "day": draw([dt.date(2021, 2, 28), dt.date(2021, 3, 1), dt.date(2021, 3, 2)]),
            **{name: colour == name.removeprefix("colour_") for name in DOMAINS["colour"].columns},
            **{name: (size == name[-1]).astype(int) for name in DOMAINS["size"].columns},
        }
    )


def random_condition(rng, feature):
    low, high, *_ = values = rng.sample(VALUES[feature], rng.randint(2, min(3, len(VALUES[feature]))))
    flags = [rng.random() < 0.5 for _ in range(3)]
    options = [Among(feature, tuple(values[rng.randrange(2) :]), *flags[:2])]
    if not DOMAINS[feature].columns and rng.random() < 0.3:
        options.append(Missing(feature, flags[0]))
    if not isinstance(low, str):
        options += [Range(feature, *ends, *flags) for ends in (sorted([low, high]), (low, None), (None, high))]
    return rng.choice(options)


def random_decisions(rng):
    features = [rng.sample(list(VALUES), rng.randint(1, 3)) for _ in range(rng.randint(1, 4))]
    return [(Rule(tuple(random_condition(rng, name) for name in names)), n) for n, names in enumerate(features)]


def first_match(decisions, frame):
    matches = [(rule.matches(frame), prediction) for rule, prediction in decisions]
    return [next((prediction for rows, prediction in matches if rows[row]), None) for row in range(len(frame))]


def in_duckdb(decisions, domains, frame):
    # Arrow keeps a NaN that DuckDB's pandas reader would turn into NULL.
    arrays = [pa.array(cells.to_numpy() if cells.dtype.kind == "f" else cells) for _, cells in frame.items()]
    with duckdb.connect(config={"threads": 1}) as db:
        db.from_arrow(pa.table(arrays, names=list(frame))).create("t")
        return [answer for (answer,) in db.execute(f"SELECT {to_sql(decisions, domains)} FROM t").fetchall()]


def in_sqlite(decisions, domains, frame):
    with closing(sqlite3.connect(":memory:")) as db:
        frame.to_sql("t", db, index=False)
        return [answer for (answer,) in db.execute(f"SELECT {to_sql(decisions, domains)} FROM t")]


def in_dmn(decisions, domains, frame):
    xml, engine, table = to_dmn(decisions, domains), pyDMNrules.DMN(), as_table(frame)
    assert engine.useXML(xml) == {}
    inputs = {data.get("name"): table[data.get("label")] for data in ET.fromstring(xml).findall("{*}inputData")}
    results = [engine.decide({name: cells.cell(row) for name, cells in inputs.items()}) for row in range(len(frame))]
    assert not any(status for status, _ in results)
    return [result["Result"]["prediction"] for _, result in results]


def texts(xml, tag):
    return [entry.findtext("{*}text") for entry in ET.fromstring(xml).iterfind(f".//{{*}}{tag}")]


def check(run, texts, domain, values):
    frame = pd.DataFrame({domain.name: values})
    for text in texts:
        decisions = [(Rule.parse(text), "yes")]
        assert run(decisions, {domain.name: domain}, frame) == first_match(decisions, frame), text


every_engine = pytest.mark.parametrize("run", [in_duckdb, in_sqlite, in_dmn])
sql_engines = pytest.mark.parametrize("run", [in_duckdb, in_sqlite])


@every_engine
def test_random_rules_give_the_answers_of_first_match(run):
    rng = random.Random(0)
    frame = random_table(rng, 40)
    for _ in range(60):
        decisions = random_decisions(rng)
        assert run(decisions, DOMAINS, frame) == first_match(decisions, frame), decisions


@every_engine
def test_no_rules_and_no_conditions(run):
    frame = pd.DataFrame({"x": [1, 2]})
    assert run([], {}, frame) == [None, None]
    assert run([(Rule(), "first"), (Rule(), "second")], {}, frame) == ["first", "first"]


@every_engine
def test_predictions(run):
    frame = pd.DataFrame({"x": [1]})
    for value in (True, False, 0, -3, 0.1, "it's <b>"):
        assert run([(Rule(), value)], {}, frame) == [value]
    for band in (Between(1, 2), Near(100, 5), Outputs(((0, Between(1, None)), (1, 2)))):
        assert run([(Rule(), band)], {}, frame) == [prediction_text(band)]


@every_engine
def test_hostile_names(run):
    names = [
        'a"b',
        "a'b",
        "a,b",
        "a b",
        "a_b",
        "a\\",
        "a\nb",
        "<script>",
        "x(",
        "年齢",
        "null",
        "0",
        "prediction",
        "Data",
    ]
    frame = pd.DataFrame(np.eye(len(names)), columns=names)
    decisions = [(Rule((Range(name, 0.5),)), n) for n, name in enumerate(names)]
    assert run(decisions, {name: Domain(name, "number") for name in names}, frame) == list(range(len(names)))


@every_engine
def test_hostile_values(run):
    words = WORDS if run is in_dmn else WORDS + HARD_WORDS
    decisions = [(Rule((Among("x", (word,)),)), word) for word in words]
    assert run(decisions, {"x": Domain("x", "category")}, pd.DataFrame({"x": words})) == words


@sql_engines
def test_infinity_is_a_number_and_nan_is_missing(run):
    rules = ["x > 0", "x != 1", "x < 0 or missing", "x is missing", "x is not missing", "x >= 1e300", "x > 1e-30"]
    check(run, rules, Domain("x", "number"), [-np.inf, 1e-30, 1, 1e300, np.inf, np.nan])
    check(run, rules, Domain("x", "category"), [-np.inf, 1e-30, 1, 1e300, np.inf, np.nan])


@sql_engines
def test_numbers_keep_every_digit(run):
    for kind in ("number", "category"):
        check(run, [f"x == {2**53 + 1}", f"x > {2**53}"], Domain("x", kind), [2**53, 2**53 + 1])
    rng = random.Random(0)
    numbers = list({round(rng.uniform(-100, 100), rng.randint(1, 17)) for _ in range(500)})
    check(run, [str(Among("x", tuple(numbers)))], Domain("x", "number"), numbers)


@every_engine
def test_float32_cells_may_be_widened_or_short(run):
    narrow = pd.DataFrame({"x": np.float32([0.05, 0.1, 0.7, 0.9])})
    for text in ("x <= 0.1", "x > 0.1", "x >= 0.7", "x < 0.7", "x == 0.1", "x != 0.7"):
        decisions = [(Rule.parse(text), 1)]
        for frame in (narrow.astype(float), narrow.astype(str).astype(float)):
            assert run(decisions, {"x": Domain("x", "number", float_bits=32)}, frame) == first_match(decisions, narrow)


@pytest.mark.parametrize("sign", ["<", "<=", "==", "!=", ">=", ">"])
def test_sqlite_dates_in_any_iso_spelling(sign):
    stored = ["2021-02-28", "2021-03-01", "2021-03-01T00:00:00", "2021-03-01 00:00:00.000", "2021-03-01 00:00:00+09:00"]
    dates = pd.DataFrame({"x": [dt.datetime.fromisoformat(text).replace(tzinfo=None) for text in stored]})
    for bound in (DAY, dt.datetime.max):
        decisions = [(Rule.parse(f"x {sign} {bound.isoformat()}"), 1)]
        answers = in_sqlite(decisions, {"x": Domain("x", "date")}, pd.DataFrame({"x": stored}))
        assert answers == first_match(decisions, dates)


@every_engine
def test_a_rule_may_test_a_column_twice(run):
    frame = random_table(random.Random(0), 20)
    decisions = [(Rule.parse('colour in {"red", "blue"} and blue == false'), 1)]
    domains = DOMAINS | {"blue": Domain("blue", "category", levels=(False, True))}
    assert run(decisions, domains, frame) == first_match(decisions, frame)


def test_dmn_keeps_null_out_of_brackets():
    xml = to_dmn([(Rule.parse('`a and b` != "a,b"'), 1), (Rule.parse('`a and b` == "a,b" or missing'), 2)], DOMAINS)
    assert texts(xml, "inputEntry") == ['not(["a,b"])', "not(null)", '["a,b"]', "-", "null", "-"]


def test_dmn_takes_a_duration_in_seconds():
    check(in_dmn, ["x > 90"], Domain("x", "duration"), pd.to_timedelta([60, 120, None], unit="s"))


def test_dmn_is_a_standard_table():
    rule = Rule.parse('`amt<500` > 1e-7 and `a and b` not in {"x", "y"} and date < 2021-03-01')
    xml = to_dmn([(rule, "yes")], DOMAINS)
    root = ET.fromstring(xml.encode())
    assert root.tag == "{https://www.omg.org/spec/DMN/20191111/MODEL/}definitions"
    assert root.find(".//{*}decisionTable").get("hitPolicy") == "FIRST"
    assert texts(xml, "inputExpression") == ["amt_500", "a_and_b", "_date"]
    assert texts(xml, "inputEntry") == ["> 0.0000001", 'not("x", "y", null)', '< date and time("2021-03-01T00:00:00")']


def test_dmn_escapes_what_xml_or_feel_cannot_hold():
    xml = to_dmn([(Rule((Among("a\x00", ('"\\\n\x00',)),)), "\ud800")], {"a\x00": Domain("a\x00", "category")})
    assert texts(xml.encode(), "inputEntry") == [r'["\"\\\u000A\u0000"]']
    assert texts(xml, "outputEntry") == [r'"\uD800"']
    assert ET.fromstring(xml).find("{*}inputData").get("label") == r"a\u0000"


@pytest.mark.parametrize(
    ("export", "text", "domains", "cause"),
    [
        (to_sql, "x > 1", [Domain("x", "duration")], "duration"),
        (to_sql, r'x == "\u0000"', [Domain("x", "category")], "cannot hold"),
        (to_sql, "x > 1 and X > 1", [Domain("x", "number"), Domain("X", "number")], "apart"),
        (to_sql, 'x == "1"', [Domain("x", "category", levels=(1, "1"))], "mixes number and text"),
        (to_dmn, 'x == "1"', [Domain("x", "number")], "mixes number and text"),
        (to_sql, 'colour == "pink"', [DOMAINS["colour"]], "one-hot"),
        (to_dmn, "colour is missing", [DOMAINS["colour"]], "one-hot"),
        (to_dmn, "x < 1e39", [Domain("x", "number", float_bits=32)], "no number for inf"),
    ],
)
def test_what_cannot_be_written_faithfully_is_refused(export, text, domains, cause):
    with pytest.raises(InputError, match=cause):
        export([(Rule.parse(text), 1)], {domain.name: domain for domain in domains})


def test_sql_refuses_predictions_of_several_types():
    with pytest.raises(InputError, match="one type"):
        to_sql([(Rule(), 1), (Rule(), "a")], {})


def test_dmn_refuses_a_rule_of_too_many_rows():
    levels = tuple(range(30))
    domains = {x: Domain(x, "category", levels=levels, columns=tuple(f"{x}_{n}" for n in levels)) for x in "abc"}
    with pytest.raises(InputError, match="10,000 rows"):
        to_dmn([(Rule(tuple(Among(name, levels) for name in domains)), 1)], domains)
