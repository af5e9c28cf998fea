"""What an inversion shows and stores, and its command."""

import re
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier
from support import product
from test_cli_changes import run  # noqa: F401

import leadline as ll
from leadline._cli import inverting
from leadline._report import Chart, Heatmap
from leadline._results import Outcome, Row, TargetRegion

EVIL = "=<script>[red]"
PEOPLE = product(age=range(20, 70), hours=range(10), job=["clerk", "nurse", EVIL])
MODELS = """
import numpy as np
print("loading")
def old(rows): return np.where(rows["age"] >= 40, ">=40", "<40")
def price(rows): return rows["age"] * 10.5
def both(rows): return rows.assign(price=rows["age"] * 10.5, pay=rows["hours"] * 2.5)[["price", "pay"]]
"""


def hired(rows):
    return (rows["age"] >= 40) & (rows["job"] == EVIL)


@pytest.fixture(scope="module")
def found():
    return ll.invert(hired, PEOPLE, True, where="hours <= 5", n=3)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("COLUMNS", "200")
    PEOPLE.to_csv("people.csv", index=False)
    PEOPLE.assign(hired=hired(PEOPLE)).to_csv("logged.csv", index=False)
    Path("inverted.py").write_text(MODELS)


def figure(inversion):
    return next(block for block in inversion._view().blocks if isinstance(block, Chart | Heatmap))


def with_regions(inversion, *rules):
    regions = (TargetRegion(ll.Rule.parse(rule), inversion.answers[0].values, 0.1, exact=True) for rule in rules)
    return replace(inversion, regions=tuple(regions))


def test_the_view_has_answers_regions_and_constraints(found):
    text = repr(found)
    assert all(part in text for part in ("[found]", "hours <= 5", "certified", "Its representative", EVIL))
    assert "<script>" not in found.to_html() + found._repr_html_()


def test_a_printed_answer_has_the_target():
    data = pd.DataFrame({"x": 1e6 + np.random.default_rng(0).random(200) / 1e4, "kept": 7})
    edge = 1e6 + 5.04e-5
    near = ll.invert(lambda rows: rows["x"] > edge, data, True, near=data.iloc[[data["x"].argmin()]], n=1)
    before, after = map(float, re.search(r"x: (\S+) → (\S+)", repr(near)).groups())
    assert (before, after) == (data["x"].min(), near.examples["x"].iloc[0])
    assert after > edge
    assert "kept" not in repr(near)


def test_a_narrow_terminal_cuts_no_value(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    wide = ll.invert(lambda x: x[:, 0] > 0, np.random.default_rng(0).normal(size=(50, 20)), True, n=2, regions=False)
    printed = [float(text) for text in re.findall(r"x\d+=([^,\s]+)", repr(wide))]
    assert printed == wide.examples.ravel().tolist()


def test_each_status_says_what_it_means(found):
    empty = replace(found, answers=(), regions=())
    assert "does not prove" in replace(empty, status=Outcome.NOT_FOUND).message
    impossible = repr(replace(empty, status=Outcome.IMPOSSIBLE))
    assert all(part in impossible for part in ("[proved impossible]", "20 to 69", "hours <= 5"))
    near = replace(found, near=found.answers[0])
    assert "may be nearer" in near.message
    assert "proved nearest" in repr(replace(near, proved_nearest=True))


def test_thousands_of_regions_stay_brief(found):
    many = with_regions(found, *["age >= 40"] * 3000)
    assert "2,990 more" in repr(many)
    assert len(repr(many).splitlines()) < 60
    assert len(many.to_html()) < 150_000


def test_the_plot_shows_the_features_that_regions_name_within_the_constraints(found):
    boxes = figure(with_regions(found, "age >= 40 and hours >= 2"))
    assert (boxes.x_label, boxes.y_label) == ("age", "hours")
    assert [list(part) for part in (boxes.series[0].x, boxes.series[0].low, boxes.series[0].high)] == [
        [40, 69],
        [2, 2],
        [5, 5],
    ]
    bars = figure(with_regions(found, 'age >= 40 and job == "nurse"'))
    assert [bars.x_names[place] for place in bars.series[0].x] == ['"nurse"']


@pytest.mark.parametrize("columns", [["job"], ["age"], ["job", "old"], ["day"], ["gaps", "age"], ["gaps", "job"]])
def test_any_kinds_of_features_are_drawn(columns):
    data = PEOPLE.assign(
        old=PEOPLE["age"] > 50, day=pd.to_datetime(PEOPLE["age"], unit="D"), gaps=PEOPLE["hours"].replace(0, np.nan)
    )[columns]
    first = data[columns[0]]
    logged = ll.invert(first.isna() if first.hasnans else first == first.max(), data, True, n=3)
    assert logged.regions
    assert ("<img" in logged.to_html()) == (columns != ["day"])


def test_saving_keeps_the_answers_and_no_other_rows(found, tmp_path):
    for suffix in found.suffixes:
        found.save(tmp_path / f"i{suffix}")
    loaded = ll.load_result(tmp_path / "i.json")
    assert (loaded.answers, loaded.status, repr(loaded)) == (found.answers, found.status, repr(found))
    assert hired(loaded.examples).all()
    assert not any(region.anchor.examples or region.anchor.values for region in loaded.regions)
    assert pd.read_csv(tmp_path / "i.csv")["job"].tolist() == [f"'{EVIL}"] * 3


def test_no_column_name_is_run_or_overwritten(found, tmp_path):
    answer = replace(found.answers[0], values=Row([("=a", 1), ("output", 2), ("answer", 3)]), output=(4, 5))
    replace(found, answers=(answer,), columns=tuple(answer.values)).save(tmp_path / "i.csv")
    assert (tmp_path / "i.csv").read_text() == "answer,'=a,output,answer,output 0,output 1\n0,1,2,3,4,5\n"


def test_a_stored_inversion_loads():
    stored = ll.load_result(Path(__file__).parent / "stored" / "inversion-1.json")
    assert (stored.status, stored.near.output) == ("found", False)
    assert hired(stored.examples).all()
    assert stored.regions[0].anchor.certified
    assert "<img" in stored.to_html()


def answers(done):
    return pd.DataFrame([answer["values"] for answer in done.body["answers"]])


@pytest.mark.usefixtures("files")
class TestCommand:
    def test_near_a_row(self, run):  # noqa: F811
        done = run("invert inverted.py:old people.csv --target >=40 --near 0 --fixed job --fixed hours=3 -n 1 --json")
        assert done.code == 0
        assert answers(done).to_dict("records") == [{"age": 40, "hours": 3, "job": PEOPLE["job"][0]}]

    def test_a_tolerance_and_a_constraint(self, run):  # noqa: F811
        done = run("invert inverted.py:price people.csv --target 420+-1 --no-regions -o a.csv --where", "hours > 7")
        saved = pd.read_csv("a.csv")
        assert (done.code, set(saved["age"]), set(saved["hours"])) == (0, {40}, {8, 9})

    def test_several_outputs(self, run):  # noqa: F811
        done = run("invert inverted.py:both people.csv --target price=..215 --target pay=5+-0.1 --no-regions --json")
        assert answers(done)[["age", "hours"]].drop_duplicates().to_numpy().tolist() == [[20, 2]]

    def test_logged_outputs(self, run):  # noqa: F811
        done = run("invert logged.csv --outputs hired --target true --json")
        assert hired(answers(done)).all()
        assert (ll.Rule.parse(done.body["regions"][0]["rule"]).matches(PEOPLE) == hired(PEOPLE)).all()

    def test_exit_codes(self, run, monkeypatch):  # noqa: F811
        done = run("invert inverted.py:price people.csv --target 1000.. --seconds 0.3 -o none.json")
        assert (done.code, ll.load_result("none.json").status) == (5, "not found")
        proof = replace(ll.load_result("none.json"), status=Outcome.IMPOSSIBLE)
        monkeypatch.setattr(inverting, "invert", lambda *_, **__: proof)
        assert run("invert inverted.py:price people.csv --target 1000..").code == 6

    @pytest.mark.parametrize("form", [pd.DataFrame.copy, np.array])
    def test_the_methods_get_the_estimator_itself(self, run, monkeypatch, form):  # noqa: F811
        tree = DecisionTreeClassifier(random_state=0).fit(form(PEOPLE[["age", "hours"]]), PEOPLE["age"] >= 40)
        joblib.dump(tree, "tree.joblib")
        monkeypatch.setattr(inverting, "invert", spy := Mock(wraps=ll.invert))
        done = run("invert tree.joblib people.csv --drop job --trust --target true --near 0 -n 1 --json")
        assert answers(done)["age"].tolist() == [40]
        assert isinstance(spy.call_args.args[0], DecisionTreeClassifier)

    @pytest.mark.parametrize(
        ("options", "code", "message"),
        [
            ("--target 1..2 --fixed age", 1, "--near ROW"),
            ("--target 1..2 --fixed size=3", 1, "names 'size'"),
            ("--target 1..2 --fixed age=old", 1, "not a number"),
            ("--target 1..2 --near 9999", 1, "--near is 9999"),
            ("--target 1..2 --target 3..4", 1, "Name each once"),
            ("--target 1..2 --method guess", 1, "must be one of"),
            ("--target 1..2 -o people.csv", 1, "overwrite"),
            ("--target 1..2 --outputs age", 2, "Pass MODEL and DATA"),
            ("", 2, "--target"),
        ],
    )
    def test_bad_input(self, run, options, code, message):  # noqa: F811
        done = run(f"invert inverted.py:price people.csv {options}")
        assert (done.code, message in done.err, done.out) == (code, True, "")


@pytest.mark.parametrize(("column", "value", "n"), [("job", "clerk", 2), ("age", 30, 1)])
def test_no_plot_of_one_near_answer_or_of_near_categories(column, value, n):
    found = ll.invert(lambda rows: rows[column] != value, PEOPLE[[column]], True, near={column: value}, n=n)
    assert len(found.answers) == n
    assert 'class="painted' not in found.to_html()
