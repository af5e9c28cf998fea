"""All solutions on a grid, against enumeration."""

import itertools
import time
import tracemalloc
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import leadline as ll

THREE = {1, 2, 3}


def xs(found):
    return [solution["x"] for solution in found]


def grid_of(domain):
    return xs(ll.solve(lambda x: np.ones(len(x), bool), {"x": domain}, True))


def waves(**options):
    return ll.solve(lambda x: np.sin(x), {"x": (0, 10, 0.01)}, ll.Near(0.5, 0.02), **options)


def test_a_sum_has_three_solutions_and_a_square_both_roots():
    found = ll.solve(lambda x1, x2: x1 + x2, {"x1": THREE, "x2": THREE}, 4)
    assert (found.count, found.complete) == (3, True)
    assert found.to_frame().to_numpy().tolist() == [[1, 3], [2, 2], [3, 1]]
    assert xs(ll.solve(lambda x, a: x**2 + a, {"x": ll.Interval(-5, 5, 0.1), "a": [1]}, 2.21)) == [-1.1, 1.1]


def test_a_sine_has_every_branch():
    found, roots = waves(), np.pi / 6 * np.array([1, 5, 13, 17])
    assert len(found.branches) == 4
    assert all(b.first["x"] < root < b.last["x"] for b, root in zip(found.branches, roots, strict=True))
    assert sum(branch.size for branch in found.branches) == found.count
    assert "4 branches" in repr(found)


def test_branches_do_not_join_across_other_variables():
    found = ll.solve(lambda x, side: (x < 2) | (x > 7), {"x": range(10), "side": ["l", "r"]}, True)
    ends = [(b.first["side"], b.first["x"], b.last["x"]) for b in found.branches]
    assert ends == [("l", 0, 1), ("l", 8, 9), ("r", 0, 1), ("r", 8, 9)]


@settings(max_examples=40)
@given(st.integers(-(10**6), 10**6), st.integers(1, 999), st.integers(1, 200), st.integers(-12, 12))
def test_an_interval_holds_the_decimals_that_it_prints(low, step, n_steps, power):
    expected = [float(Decimal(low + k * step).scaleb(power)) for k in range(n_steps + 1)]
    assert grid_of((expected[0], expected[-1], float(Decimal(step).scaleb(power)))) == expected


@pytest.mark.parametrize(
    ("domain", "expected"),
    [
        ((0, 10, 5), [0, 5, 10]),
        ([0, 10, 5, 10], [0, 10, 5]),
        ((0, 1, 0.3), [0, 0.3, 0.6, 0.9]),
        ((0, np.pi, np.pi / 2), [0, np.pi / 2, np.pi]),
        (range(6, 0, -2), [2, 4, 6]),
        ({"b", 2, "a"}, [2, "a", "b"]),
        (np.array([1.5, 2]), [1.5, 2]),
        ((2**60, 2**60 + 1, 1), [2**60, 2**60 + 1]),
    ],
)
def test_domains(domain, expected):
    assert grid_of(domain) == expected


@settings(max_examples=25)
@given(st.integers(-3, 3), st.integers(-3, 3), st.integers(-20, 20), st.integers(1, 50))
def test_decimal_arithmetic_equals_enumeration_in_any_batches(a, b, tenths, batch_size):
    expected = [(x / 10, y / 10) for x, y in itertools.product(range(-9, 10), repeat=2) if a * x + b * y == tenths]
    domains, budget = dict.fromkeys("xy", (-0.9, 0.9, 0.1)), ll.Budget(batch_size=batch_size, threads=1 + tenths % 2)
    found = ll.solve(lambda x, y: a * x + b * y, domains, tenths / 10, budget=budget)
    assert [tuple(solution.values()) for solution in found] == expected
    assert ll.solve(lambda x, y: a * x + b * y - tenths / 10, domains, 0).count == len(expected)


@pytest.mark.parametrize(
    ("function", "domain", "target", "expected"),
    [
        (lambda x: x + 0.2, (0, 1, 0.1), ll.Between(0.25, 0.3), [0.1]),
        (lambda x: x + 0.2, (0, 1, 0.1), ll.Near(0.3, 0), []),
        (lambda x: x * 1e-15, range(9), 3e-15, [3]),
        (lambda x: x + 1e15, range(9), 1e15 + 3, [3]),
        (lambda x: x - 1e6, (1e6, 1e6 + 1, 0.1), 0.1, [1000000.1]),
        (lambda x: np.float32(x) + np.float32(0.2), (0, 1, 0.1), 0.3, [0.1]),
        (lambda x: x + 2**60, range(9), 2**60 + 3, [3]),
        (lambda x: np.where(x > 7, "big", "small"), range(9), "big", [8]),
    ],
)
def test_rounding_loses_no_solution_and_adds_none(function, domain, target, expected):
    assert xs(ll.solve(function, {"x": domain}, target)) == expected


@pytest.mark.parametrize("root", [np.sqrt, np.emath.sqrt, np.ma.sqrt, lambda x: [None if v < 0 else v**0.5 for v in x]])
def test_undefined_points_are_no_solutions(root):
    found = ll.solve(lambda x: root(x), {"x": range(-4, 5)}, ll.Between(None, 1))
    assert (xs(found), found.n_undefined) == ([0, 1], 4)
    assert xs(ll.solve(lambda x: 1 / x, {"x": range(3)}, ll.Between(1, None))) == [1]


@pytest.mark.parametrize(
    ("pack", "keys"),
    [
        (lambda *parts: parts, (0, 1)),
        (lambda *parts: np.column_stack(parts), (0, 1)),
        (lambda a, b: {"sum": a, "product": b}, ("sum", "product")),
        (lambda a, b: pd.DataFrame({"sum": a, "product": b}), ("sum", "product")),
    ],
)
def test_several_outputs(pack, keys):
    target = dict(zip(keys, (7, ll.Near(12, 0.5)), strict=True))
    assert xs(ll.solve(lambda x, y: pack(x + y, x * y), dict.fromkeys("xy", range(9)), target)) == [3, 4]


def test_counting_is_exact_beyond_what_is_kept_and_memory_is_flat():
    tracemalloc.start()
    found = ll.solve(lambda x, y: x < y, dict.fromkeys("xy", range(3000)), True, keep=5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found.count, len(found), found.complete) == (3000 * 2999 // 2, 5, True)
    assert peak < 4e6  # under half a byte a point
    assert "only the first 5 were kept" in repr(found)


def test_a_budget_ends_the_search_and_the_result_says_so():
    def slow(x):
        time.sleep(0.02)
        return x % 2

    for budget in (ll.Budget(seconds=0.01), ll.Budget(model_rows=100)):
        found = ll.solve(slow, {"x": range(10**11)}, 0, budget=budget)
        assert not found.complete
        assert found.count == found.n_checked // 2 > 0
        assert "incomplete" in repr(found)


@pytest.mark.parametrize(
    ("function", "domains", "target", "message"),
    [
        (lambda x: x, {"x": (1, 2, 3)}, 1, r"write \[1, 2, 3\]"),
        (lambda x: x, {"x": (0, 1)}, 1, r"\(low, high, step\)"),
        (lambda x: x, {"x": (0, 1, 0)}, 1, "step above 0"),
        (lambda x: x, {"x": (0, np.inf, 1)}, 1, "finite"),
        (lambda x: x, {"x": (0, 1, 1e-20)}, 1, "larger step"),
        (lambda x: x, {"x": []}, 1, "0 values"),
        (lambda x: x, {"x": "abc"}, 1, "in a list"),
        (lambda x: x, {"x": [np.nan]}, 1, "must be numbers"),
        (lambda x: x, {}, 1, "takes a dict"),
        (lambda x, y: x, dict.fromkeys("xy", range(10**6)), 1, "the limit is 100,000,000,000"),
        (lambda x: x, {"y": [1]}, 1, "lambda y"),
        (lambda x: x, {"x": [1]}, None, "target is a value"),
        (lambda x: x / 2, {"x": [1]}, "a", "returns such as 0.5"),
        (lambda x: (x, x), {"x": [1]}, 1, "as a dict"),
        (lambda x: x, {"x": [1]}, {"a": 1}, "one output"),
        (lambda x: x.sum(), {"x": [1, 2]}, 1, "one value for each point"),
        (lambda x: x.nothing, {"x": [1]}, 1, "raised AttributeError"),
    ],
)
def test_bad_input_names_its_cause(function, domains, target, message):
    with pytest.raises(ll.LeadlineError, match=message):
        ll.solve(function, domains, target)


@pytest.mark.parametrize(
    "domains",
    [
        {"x": (0, 9, 0.5)},
        {"x": ["<b>", "=1"]},
        {"x": range(9), "y": (0, 1, 0.1)},
        {"x": range(9), "y": ["<b>", "=1"]},
        {"x": [True, False], "solution": ["<b>", "=1"]},
    ],
)
def test_solutions_are_drawn_and_saved(domains, tmp_path):
    found = ll.solve(lambda x, **_: np.arange(len(x)) % 2, domains, 1)
    for suffix in found.suffixes:
        found.save(tmp_path / f"s{suffix}")
    loaded, page = ll.load_result(tmp_path / "s.json"), (tmp_path / "s.html").read_text()
    assert (list(loaded), loaded.to_html()) == (list(found), page)
    assert "<img" in page
    assert "<b>" not in page.partition("</style>\n<h2>")[2].partition("<details")[0]
    assert ",=1" not in (tmp_path / "s.csv").read_text()
    assert len(pd.read_csv(tmp_path / "s.csv")) == found.count


def test_stored_solutions_load_unless_they_are_off_their_grid(tmp_path):
    stored = Path(__file__).parent / "stored" / "solutions-1.json"
    assert xs(ll.load_result(stored)) == [-1.5, 1.5]
    (tmp_path / "s.json").write_text(stored.read_text().replace('"high": 2', '"high": 0'))
    with pytest.raises(ll.InputError, match="do not lie on its grid"):
        ll.load_result(tmp_path / "s.json")
