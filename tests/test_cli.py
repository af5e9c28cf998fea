import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import leadline as ll
from leadline._cli import main
from leadline._version import __version__

PEOPLE = pd.DataFrame(
    [
        {"age": age, "home city": city, "joined": f"2024-{month:02}-01"}
        for age in range(69, 19, -1)
        for city in ("[red]Köln[/]", "Oslo")
        for month in (9, 6, 3)
    ]
)
OLD = np.where(PEOPLE["age"] >= 50, "yes", "no")
MODELS = """
import numpy as np
print("loading")
def by_age(rows): return np.where(rows["age"] >= 50, "yes", "no")
def by_city(rows): return rows["home city"] == "Oslo"
def by_month(rows): return rows["joined"].dt.month >= 6
def price(rows): return rows["age"] * 10.5
def both(rows): return rows[["age"]].assign(price=price(rows), oslo=by_city(rows) * 1)
def paired(rows): return np.where(rows["age"] >= 50, "age=old", "age=young")
def risk(rows): return rows["age"] / 100
def broken(rows): raise KeyError("[/bold]")
def short(rows): return [1]
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("COLUMNS", "200")
    PEOPLE.assign(old=OLD).to_csv("people.csv", index=False)
    Path("m.py").write_text(MODELS)


@pytest.fixture
def run(capsys):
    def run(line, *more):
        with pytest.raises(SystemExit) as stopped:
            main([*line.split(), *more])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stopped.value.code, out=out, err=err)

    return run


def save_tree(columns, labels):
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), [name for name in columns if name != "age"]), remainder="passthrough"
    )
    joblib.dump(make_pipeline(encode, DecisionTreeClassifier()).fit(PEOPLE[columns], labels), "model.pkl")


def test_help_and_version_import_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "leadline"]
    for arguments, expected in [(["--version"], __version__), (["explain", "--help"], "--cutoff")]:
        done = subprocess.run([*command, *arguments], capture_output=True, encoding="utf-8", check=True)
        assert expected in done.stdout
        assert not {"pandas", "sklearn", "numba"} & set(done.stderr.split())


def test_the_models_columns_are_picked_and_ordered(run):
    save_tree(["home city", "age"], OLD)
    done = run("explain model.pkl people.csv --row 0 --trust")
    assert (done.code, "age >= 50" in done.out) == (0, True)
    assert "left out 'joined', 'old'" in done.err
    assert "model's order" in done.err


def test_a_file_as_people_save_it_gives_the_same_rule(run):
    save_tree(["age", "home city"], OLD)
    saved = PEOPLE.rename(columns=str.upper).to_csv(sep=";", index=False)
    Path("saved.csv").write_text("Members\n\n" + saved, encoding="cp1252")
    assert "AGE >= 50" in run("explain model.pkl saved.csv --row 0 --trust").out


def test_a_model_that_knows_only_how_many_columns_it_takes(run):
    joblib.dump(DecisionTreeClassifier().fit(PEOPLE[["age"]].to_numpy(), OLD), "model.pkl")
    assert "--drop" in run("explain model.pkl people.csv --row 0 --trust").err
    assert "age >= 50" in run("explain model.pkl people.csv --row 0 --trust --drop", "home city,joined,old").out


def test_a_lightgbm_file_with_categories(run):
    frame = PEOPLE[["home city", "age"]].astype({"home city": "category"})
    model = lightgbm.LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1)
    model.fit(frame, frame["home city"] == "Oslo").booster_.save_model("model.txt")
    assert "`home city`" in run("explain model.txt people.csv --row 3").out


@pytest.mark.parametrize("model", ["model.pkl", "m.py:by_month"], ids=["fitted on text", "needs dates"])
def test_rules_have_dates_and_the_model_gets_what_it_knows(run, model):
    save_tree(["joined", "age"], PEOPLE["joined"] >= "2024-06")
    assert "joined >" in run(f"explain {model} people.csv --row 0 --trust").out


def test_text_is_not_markup(run):
    assert "[red]Köln[/]" in run("explain m.py:by_city people.csv --row 0").out


def test_json_is_alone_on_stdout(run):
    done = run("explain m.py:by_age people.csv --row 0 --json -o anchor.json")
    assert json.loads(done.out) == json.loads(Path("anchor.json").read_text(encoding="utf-8"))
    assert "loading" in done.err


def test_all_rows_against_other_reference_rows(run):
    PEOPLE.iloc[[0, -1], ::-1].assign(age=[60.5, 20]).to_csv("new.csv", index=False)
    assert run("explain m.py:by_age new.csv --all --reference people.csv --drop old -o out.csv").code == 0
    assert pd.read_csv("out.csv")["prediction"].tolist() == ["yes", "no"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("m.py:price --target 630..", "age >= 60"),
        ("m.py:risk --cutoff 0.4 --positive bad", "age >= 40"),
        ("m.py:by_age --cuts age=55 --cuts joined=2024-05-01 --seed 3 --batch-size 500", "age >= 55"),
        ("m.py:by_age --linked age,joined --max-conditions 2 --model-rows 100000 --seconds 60", "age >= 50"),
    ],
)
def test_options_reach_the_explainer(run, options, expected):
    assert expected in run(f"explain {options} people.csv --row 0 --drop old").out


def test_reference_and_rows_may_hold_dates_differently(run):
    PEOPLE.astype({"joined": "datetime64[us]"}).to_parquet("dated.parquet")
    PEOPLE.to_csv("text.csv", index=False)
    for data, reference in [("dated.parquet", "text.csv"), ("text.csv", "dated.parquet")]:
        assert "joined >" in run(f"explain m.py:by_month {data} --row 0 --reference {reference}").out
    PEOPLE.assign(age="old").to_csv("text.csv", index=False)
    assert "'age' is text" in run("explain m.py:by_age text.csv --row 0 --reference dated.parquet").err


def test_cutoff_on_a_classifier(run):
    joblib.dump(LogisticRegression().fit(PEOPLE[["age"]], (OLD == "yes") * 1), "model.pkl")
    done = run("explain model.pkl people.csv --row 0 --trust --cutoff 0.12 --positive 1 --json")
    assert "P(1) >= 0.12" in done.out


@pytest.mark.parametrize(("rule", "code"), [("age >= 50", 0), ("age >= 30", 3)])
def test_certify_tells_by_its_exit_code(run, rule, code):
    done = run("certify m.py:by_age people.csv --prediction yes", rule)
    assert (done.code, rule in done.out) == (code, True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("model.pkl people.csv --row 0", "--trust"),
        ("model.pkl people.csv --row 0 --trust --drop age", "lacks columns that the model takes: 'age'"),
        ("model.pkl people.csv --row 0 --trust --target maybe", "['no', 'yes']"),
        ("m.py:by_age absent.csv --row 0", "Cannot read absent.csv"),
        ("m.py:by_age people.csv --row 300", "rows 0 to 299"),
        ("m.py:by_age people.csv --row -1", "rows 0 to 299"),
        ("m.py:by_age people.csv --row 0 --drop agee", "'agee'"),
        ("m.py:by_age people.csv --row 0 --exclude agee", "'agee'"),
        ("m.py:by_age people.csv --row 0 --cuts age=x", "not a number"),
        ("m.py:by_age people.csv --row 0 --ordered age", "name=a,b"),
        ("m.py:by_age people.csv --row 0 --positive yes", "--cutoff"),
        ("m.py:by_age people.csv --row 0 --min-precision 95", "precision"),
        ("m.py:price people.csv --row 0 --target 1..x", "not a number"),
        ("m.py:broken people.csv --all", "[/bold]"),
        ("m.py:short people.csv --all", "1 answer"),
    ],
)
def test_bad_input_gets_one_message_and_no_file(run, line, message):
    save_tree(["age", "home city"], OLD)
    done = run(f"explain {line} --json -o out.json")
    assert (done.code, done.out, done.err.count("Error: ")) == (1, "", 1)
    assert message in done.err
    assert not Path("out.json").exists()


@pytest.mark.parametrize("output", ["out.txt", "absent/out.json", "./people.csv"])
def test_the_output_is_checked_before_the_model_is_loaded(run, output):
    before = Path("people.csv").read_bytes()
    done = run(f"explain m.py:by_age people.csv --all -o {output}")
    assert (done.code, "loading" in done.err) == (1, False)
    assert Path("people.csv").read_bytes() == before


@pytest.mark.parametrize("options", ["", "--row 0 --all"])
def test_one_of_row_and_all_is_needed(run, options):
    assert run(f"explain m.py:by_age people.csv {options}").code == 2


def test_ctrl_c_still_writes_the_result(run):
    Path("stops.py").write_text(
        "import inspect\n"
        "def model(rows):\n"
        "    if {'explain_many', 'run_together'} <= {frame.function for frame in inspect.stack(0)}:\n"
        "        raise KeyboardInterrupt\n"
        "    return rows['age'] >= 50\n"
    )
    done = run("explain stops.py:model people.csv --all -o out.csv")
    assert (done.code, "Interrupted" in done.err) == (130, True)
    assert len(pd.read_csv("out.csv")) == len(PEOPLE)


def test_demo(run):
    done = run("demo")
    assert done.code == 0
    assert "cultivar A" in done.out
    assert "Answers, nearest first" in done.out
    assert "rules for the model" in Path("leadline-demo.html").read_text("utf-8")


@pytest.mark.parametrize("suffix", ["html", "md", "sql", "dmn"])
def test_summarize_writes_each_format(run, suffix):
    done = run(f"summarize m.py:by_age people.csv -o out.{suffix}")
    assert (done.code, "2 rules for the model" in done.out) == (0, True)
    assert "50" in Path(f"out.{suffix}").read_text("utf-8")


def test_summarize_with_labels_and_a_column_that_the_model_does_not_get(run):
    done = run("summarize m.py:by_age people.csv --labels old --drop joined --sensitive joined,age --json")
    saved = json.loads(done.out)
    assert [line["accuracy"] for line in saved["lines"]] == [1, 1]
    assert {(group["column"], group["flips"] > 0) for group in saved["groups"]} == {("joined", False), ("age", True)}


@pytest.mark.parametrize(
    ("option", "said"),
    [("--labels old", "held-out rows its accuracy is 100"), ("--predictions old", "observed, not certified")],
)
def test_summarize_without_a_model(run, option, said):
    done = run(f"summarize people.csv {option} -o out.json")
    assert (done.code, said in done.out) == (0, True)
    assert ll.load_result("out.json").predict(PEOPLE).tolist() == OLD.tolist()


def test_default_model_for_a_number(run):
    PEOPLE.assign(pay=PEOPLE["age"] * 10.5).to_csv("pay.csv", index=False)
    assert "R² is 1.00" in run("summarize pay.csv --labels pay").out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("people.csv", "Pass one of"),
        ("m.py:by_age people.csv --predictions old", "Pass one of"),
        ("people.csv --labels olde", "no column 'olde'"),
        ("people.csv --labels old --cutoff 0.2", "need a MODEL"),
        ("m.py:by_age people.csv -o out.csv", ".dmn"),
    ],
)
def test_summarize_names_what_is_wrong(run, line, cause):
    done = run(f"summarize {line}")
    assert (done.code, cause in done.err) == (1, True)


def test_certify_a_saved_summary(run):
    run("summarize m.py:by_age people.csv -o summary.json")
    assert run("certify m.py:by_age people.csv summary.json").code == 0
    Path("new.py").write_text(MODELS.replace(">= 50", ">= 40"))
    done = run("certify new.py:by_age people.csv summary.json")
    assert (done.code, "no longer certified" in done.out) == (3, True)


def test_advice_on_a_band_can_be_followed_on_the_command_line(run):
    done = run("explain m.py:price people.csv --row 0 --target high")
    assert done.code == 1
    assert "--target 100..200" in done.err


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("explain m.py:both people.csv --row 0 --target price=630..", ["age >= 60"]),
        ("explain m.py:both people.csv --row 3 --target price=630.. --target oslo=1", ["age >= 60", '== "Oslo"']),
        ("summarize m.py:both people.csv --prediction price=630..", ["≥\N{NO-BREAK SPACE}60"]),
        ("certify m.py:both people.csv age>=60 --prediction price=630..", ["[certified]"]),
        ("explain m.py:paired people.csv --row 0 --target age=old", ["age >= 50"]),
        ("summarize people.csv --predictions old --prediction yes", ["≥\N{NO-BREAK SPACE}50"]),
    ],
)
def test_a_target_picks_among_several_outputs(run, line, expected):
    done = run(line)
    assert (done.code, [text for text in expected if text not in done.out]) == (0, [])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("explain m.py:both people.csv --row 0 --target cost=1..", "['age', 'price', 'oslo']"),
        ("explain m.py:both people.csv --row 0 --target 1.. --target 2..", "Name each once"),
        ("summarize people.csv --predictions old --prediction yes --prediction no", "takes one --prediction"),
    ],
)
def test_a_target_that_fits_no_output_is_refused(run, line, message):
    done = run(line)
    assert (done.code, message in done.err) == (1, True)


@pytest.mark.parametrize("command", ["", "explain", "invert", "demo"])
def test_help_shows_no_value_beside_a_flag(run, command):
    out = run(f"{command} --help").out
    assert ("--help" in out, "bool" in out) == (True, False)
