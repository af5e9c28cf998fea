import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier
from support import product

import leadline as ll
from leadline._cli import main

PEOPLE = product(age=range(20, 70), hours=range(10), kids=range(2))
OLD, OLDER = PEOPLE["age"] >= 40, PEOPLE["age"] >= 50
FORTIES = set(range(40, 50))
GOOD, BAD = "a:b, -> c", "--bad"
MODELS = """
import numpy as np
print("loading")
def old(rows):
    assert "label" not in rows
    return rows["age"] >= 40
def older(rows): return rows["age"] >= 50
def digit(rows): return np.where(rows["age"] >= 40, "1", "0")
def word(rows): return np.where(rows["age"] >= 40, "true", "false")
def price(rows): return rows["age"] * 10.5
def dearer(rows): return rows["age"] * 10.5 + 100 * (rows["hours"] >= 8)
def risk(rows): return rows["age"] / 100
def riskier(rows): return (rows["age"] + 10) / 100
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("COLUMNS", "200")
    PEOPLE.assign(then=np.where(OLD, GOOD, BAD), now=np.where(OLDER, GOOD, BAD)).to_csv("two.csv", index=False)
    PEOPLE.assign(label=OLDER.astype(int)).to_csv("one.csv", index=False)
    Path("m.py").write_text(MODELS)


@pytest.fixture
def run(capsys):
    def run(line, *more):
        with pytest.raises(SystemExit) as stopped:
            main([*line.split(), *more])
        out, err = capsys.readouterr()
        body = json.loads(out) if "--json" in line and out else None
        return SimpleNamespace(code=stopped.value.code, out=out, err=err, body=body)

    return run


def ages(rule):
    return set(PEOPLE["age"][ll.Rule.parse(str(rule)).matches(PEOPLE)])


def found(ran):
    assert ran.code == 0, ran.err
    return [(ages(one["rule"]), one["before"], one["after"]) for one in ran.body["findings"]]


def test_two_columns(run):
    ran = run("compare then now two.csv --json")
    assert found(ran) == [(FORTIES, GOOD, BAD)]
    assert (ran.body["before_name"], ran.body["rate"]) == ("column then", 0.2)
    assert "gate" not in ran.body


def test_two_models_with_labels_and_baselines(run):
    ran = run("compare m.py:old m.py:older one.csv --labels label --baseline m.py:old --baseline m.py:old -o out.json")
    assert "From m.py:old to m.py:older" in ran.out
    assert "loading" not in ran.out
    (finding,) = ll.load_result("out.json").findings
    assert (finding.before_right, finding.after_right, finding.baseline_rate) == (0, 200, 0)
    assert ages(finding.after_anchor.rule) == set(range(20, 50))


def test_models_fitted_on_different_columns(run):
    joblib.dump(DecisionTreeClassifier().fit(PEOPLE[["kids", "age"]], OLD), "a.pkl")
    renamed = PEOPLE[["hours", "age"]].rename(columns=str.upper)
    joblib.dump(DecisionTreeClassifier().fit(renamed, OLD & (PEOPLE["hours"] < 8)), "b.pkl")
    (finding,) = run("compare a.pkl b.pkl one.csv --trust --json").body["findings"]
    assert ll.Rule.parse(finding["rule"]).matches(PEOPLE[OLD]).tolist() == (PEOPLE["hours"] >= 8)[OLD].tolist()
    assert (finding["before"], finding["after"]) == (True, False)


@pytest.mark.parametrize(("model", "classes"), [("digit", ("1", "0")), ("word", ("true", "false"))])
@pytest.mark.parametrize("written", [int, bool, float])
def test_labels_meet_the_classes_that_they_spell(run, model, classes, written):
    PEOPLE.assign(label=OLDER.astype(written)).to_csv("one.csv", index=False)
    assert found(run(f"compare m.py:{model} label one.csv --json")) == [(FORTIES, *classes)]


def test_text_labels_meet_a_fitted_models_numbers(run):
    joblib.dump(DecisionTreeClassifier().fit(PEOPLE, OLD.astype(int)), "a.pkl")
    ran = run("check-labels one.csv --labels label --text label --trusted a.pkl --trust --json")
    assert found(ran) == [(FORTIES, 1, 0)]
    assert sorted(ran.body["suspects"]) == np.flatnonzero(OLD != OLDER).tolist()


def test_cutoff_applies_to_both_models(run):
    ran = run("compare m.py:risk m.py:riskier one.csv --cutoff 0.5 --positive bad --json")
    assert found(ran) == [(FORTIES, "not bad", "bad")]


def test_trusted_sample_with_other_order_and_spelling(run):
    sample = PEOPLE.assign(label=np.where(OLD, "TRUE", "FALSE")).sample(400, random_state=0)
    sample[["label", "kids", "hours", "age"]].to_csv("sample.csv", index=False)
    assert run("check-labels one.csv --labels label --trusted-data sample.csv --text label -o out.csv").code == 0
    assert sorted(pd.read_csv("out.csv")["row"]) == np.flatnonzero(OLD != OLDER).tolist()


def test_nothing_trusted(run):
    flipped = OLDER.copy()
    flipped[[5, 990]] = ~flipped[[5, 990]]
    PEOPLE.assign(label=flipped).to_csv("one.csv", index=False)
    body = run("check-labels one.csv --labels label --json").body
    assert (body["trusted"], sorted(body["suspects"])) == ("nothing", [5, 990])


def test_a_name_that_is_both_is_refused_and_can_be_settled(run):
    joblib.dump(DecisionTreeClassifier().fit(PEOPLE, OLD.astype(int)), "label")
    ran = run("compare label label one.csv --trust")
    assert ran.code == 1
    assert "column=label" in ran.err
    assert "./label" in ran.err
    assert found(run("compare ./label column=label one.csv --trust --json")) == [(FORTIES, 1, 0)]


@pytest.mark.parametrize(
    ("limit", "direction", "rate", "code"),
    [
        ("0.2", [], 0.2, 0),
        ("20%", [], 0.2, 0),
        ("19.9%", [], 0.2, 4),
        ("0.5%", ["--from", GOOD, "--to", BAD], 0.2, 4),
        ("0", ["--to", GOOD], 0, 0),
    ],
)
def test_gate(run, limit, direction, rate, code):
    ran = run(f"compare then now two.csv --json -o out.json --fail-over {limit}", *direction)
    assert (ran.code, ran.body["gate"]["passed"], ran.body["gate"]["rate"]) == (code, not code, rate)
    assert ran.err.splitlines()[-1].startswith("Failed" if code else "Passed")
    Path("printed.json").write_text(ran.out)
    assert ll.load_result("out.json") == ll.load_result("printed.json")


def test_gate_on_numbers_and_suspects(run):
    line = "compare m.py:price m.py:dearer one.csv --tolerance 50 --fail-over 10%"
    assert [run(line, "--to", way).code for way in ("up", "down", "left")] == [4, 0, 1]
    assert run("check-labels one.csv --labels label --trusted m.py:old --fail-over 0.1 --from 1 --to 0").code == 4


def test_gate_passes_where_nothing_changed(run):
    assert run("compare m.py:older label one.csv --fail-over 0 --from true --to false").code == 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        *((f"compare then now two.csv --fail-over {rate}", "such as 5%") for rate in ("5", "1", "-0.1", "nan", "0,5")),
        ("compare then now two.csv --fail-over 5% --from good", "no class 'good'"),
        ("compare then now two.csv --to up", "Pass --fail-over"),
        ("compare then nwo two.csv", "neither a model file"),
        ("compare then now two.csv --labels truth", "no column 'truth'"),
        ("compare then now two.csv --baseline age", "takes a model"),
        ("compare then now two.csv --cutoff 0.5", "apply to models"),
        ("compare then now two.csv --drop age,hours,kids", "no column left"),
        ("compare then now two.csv --drop height", "--drop names"),
        ("compare m.py:old now two.csv", "name their classes differently"),
        ("check-labels one.csv --labels label --trusted-data two.csv", "two.csv has no column 'label'"),
    ],
)
def test_bad_input_names_the_cause_and_writes_nothing(run, line, cause):
    ran = run(f"{line} -o out.json")
    assert (ran.code, ran.out) == (1, "")
    assert cause in ran.err
    assert not Path("out.json").exists()


def test_inputs_are_not_overwritten(run):
    assert "overwrite" in run("check-labels one.csv --labels label --trusted-data two.csv -o two.csv").err
    assert "overwrite" in run("compare then now two.csv -o two.csv").err


@pytest.mark.parametrize("command", ["compare", "check-labels"])
def test_help_imports_nothing_heavy(command):
    line = [sys.executable, "-X", "importtime", "-m", "leadline", command, "--help"]
    ran = subprocess.run(line, capture_output=True, text=True, check=True)
    assert "Gate" in ran.stdout
    assert "numpy" not in ran.stderr
