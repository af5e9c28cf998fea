import datetime as dt
import itertools

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import leadline as ll
from leadline._rules import Among, Missing, Range

names = st.text(max_size=6) | st.sampled_from(["and", "Missing", "amt<500", "a and b", "2020-01-01", "e5", "a-1", "\\"])
numbers = st.integers(-(10**20), 10**20) | st.floats(allow_nan=False, allow_infinity=False)
values = st.text(max_size=6) | numbers | st.booleans() | st.datetimes()
flags = st.booleans()


@st.composite
def conditions(draw, name):
    bound = draw(st.sampled_from([numbers, st.datetimes()]))
    low, high = draw(st.sampled_from([(bound, bound), (bound, st.none()), (st.none(), bound)]))
    return draw(
        st.builds(Range, st.just(name), low, high, flags, flags, flags)
        | st.builds(Among, st.just(name), st.lists(values, min_size=1, max_size=3).map(tuple), flags, flags)
        | st.builds(Missing, st.just(name), flags)
    )


@given(st.lists(names, unique=True, max_size=4).flatmap(lambda chosen: st.tuples(*map(conditions, chosen))))
def test_printed_rule_parses_back_to_the_same_fields(drawn):
    rule = ll.Rule(drawn)
    assert str(rule).isprintable()
    for before, after in zip(drawn, ll.Rule.parse(str(rule)).conditions, strict=True):
        assert type(before) is type(after)
        for field in ("feature", "low", "high", "values", "negated", "or_missing"):
            assert getattr(before, field, None) == getattr(after, field, None)
        assert str(before) == str(after)


@given(st.text('abx `"\\<>={}(),.-01e', max_size=30) | st.text(max_size=30))
def test_any_text_is_parsed_or_refused_cleanly(text):
    try:
        rule = ll.Rule.parse(text)
    except ll.InputError:
        return
    assert ll.Rule.parse(str(rule)) == rule


CELLS = {"x": [1.0, 2.0, 3.0, None], "s": ["a", "b", "c", None], "b": [True, False, True, None]}
CELLS["d"] = [dt.datetime(2020, 1, 1), dt.datetime(2021, 1, 1), dt.datetime(2022, 6, 1, 12), None]
MEANINGS = {
    "always": [0, 1, 2, 3],
    "x > 2": [2],
    "x >= 2": [1, 2],
    "2 > x": [0],
    "1 < x <= 3": [1, 2],
    "x > 1 and x < 3": [1],
    "x != 2": [0, 2],
    "x < 2 or missing": [0, 3],
    "x is missing": [3],
    "x is not missing": [0, 1, 2],
    "x in {1, 3}": [0, 2],
    's not in {"a", "z"}': [1, 2],
    's IS "b"': [1],
    '(s = "a" or missing) and b is missing': [3],
    "b == true": [0, 2],
    "b != true": [1],
    "d >= 2021-01-01": [1, 2],
    "d == 2022-06-01T12:00": [2],
}


@pytest.mark.parametrize(
    "build", [pd.DataFrame, lambda cells: pd.DataFrame(cells).convert_dtypes(), pl.DataFrame, pa.table]
)
def test_rule_matches_what_its_text_says(build):
    table = build(CELLS)
    assert {text: np.flatnonzero(ll.Rule.parse(text).matches(table)).tolist() for text in MEANINGS} == MEANINGS


@pytest.mark.parametrize("build", [pd.DataFrame, pl.DataFrame, pa.table])
def test_nan_is_missing_in_every_library(build):
    table = build({"x": [np.nan, 1.0]})
    assert ll.Rule.parse("x is missing").matches(table).tolist() == [True, False]
    assert ll.Rule.parse("x != 5").matches(table).tolist() == [False, True]


def test_comparisons_keep_the_columns_precision():
    table = pd.DataFrame({"f": np.array([0.1, 0.2], "float32"), "n": [2**60, 2**60 + 1]})
    for text in ("f <= 0.1", "f == 0.1", f"n <= {2**60}", f"n == {2**60}"):
        assert ll.Rule.parse(text).matches(table).tolist() == [True, False]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "column's name"),
        ("job == clerk", "double quotes"),
        ("x > 1 or x < 0", "`missing`"),
        ("x > 1 and x > 2", "one condition for each feature"),
        ("x > 1e999", "a number"),
        ("d > 2020-13-01", "a date"),
        ("x in {1, 2", "`}`"),
        ("x > 1 " * 200_000, "limit"),
    ],
    ids=itertools.count(),
)
def test_bad_text_names_the_cause(text, cause):
    with pytest.raises(ll.InputError, match=cause):
        ll.Rule.parse(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("xx > 1", "Did you mean 'x'"), ("s > 1", "holds text"), ('x == "1"', "holds number"), ("d > 5", "holds date")],
)
def test_rule_that_cannot_fit_the_table_is_refused(text, cause):
    with pytest.raises(ll.InputError, match=cause):
        ll.Rule.parse(text).matches(pd.DataFrame(CELLS))
