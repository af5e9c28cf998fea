"""The command that runs studies, and the studies parity and retraining on a few seeds."""

import json
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

import leadline as ll
from leadline._cli import main
from leadline._studies import STUDIES, spreads

needs_jax = pytest.mark.skipif(not all(map(find_spec, ("jax", "equinox", "optax"))), reason="needs the extra nets")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("LEADLINE_DATA", raising=False)

    def study(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(["study", *arguments])
        return stop.value.code, *capsys.readouterr()

    return study


def test_a_band_runs_over_the_seeds():
    series = spreads.band("", [0, 1], [[1, 50], [2, 30], [9, 40]])
    assert np.array([series.low, series.y, series.high]).tolist() == [[1, 30], [2, 40], [9, 50]]


def test_without_a_name_the_studies_are_listed(run):
    code, printed, _ = run()
    assert (code, [line.split()[0] for line in printed.splitlines()]) == (0, list(STUDIES))


def test_a_missing_extra_names_its_install_command(tmp_path):
    code = """import sys
from leadline._cli import main
assert "numpy" not in sys.modules
sys.modules["jax"] = None
main(["study", "parity"])"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 1
    assert done.stderr.startswith("Error: ")
    assert 'pip install "leadline[nets]"' in done.stderr


@needs_jax
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["party"], "one of 'parity', 'retraining'"),
        (["parity", "--seeds", "0"], "at least 1"),
        (["parity", "--seeds", "1001"], "the limit is 1,000"),
        (["parity", "-o", "page.pdf"], "must end in .json, .html, .md"),
        (["parity", "--data", "absent"], "absent is not a folder"),
    ],
)
def test_bad_arguments_are_refused(run, arguments, message):
    code, _, error = run(*arguments)
    assert code == 1
    assert message in error


@needs_jax
def test_parity(run, tmp_path):
    code, printed, _ = run("parity", "--seeds", "2", "--json")
    figures = json.loads(printed)["figures"]
    assert code == 0
    assert 0.1 <= figures.pop("noise tolerated") < 0.4
    assert set(figures.values()) == {1}
    assert "ones == 5: 100% went from odd to even" in (tmp_path / "leadline-parity.html").read_text()


@needs_jax
def test_retraining(run, monkeypatch):
    monkeypatch.setattr("leadline._studies.retraining.SIZES", (48,))  # each size is compiled anew
    code, printed, _ = run("retraining", "--seeds", "2", "-o", "study.json")
    figures = ll.load_result("study.json").figures
    assert code == 0
    assert "in 2 of 2 seeds; 90.0% right" in printed
    assert [figures[f"200 mixed: {name}"] for name in ("flipped", "damage", "right", "rule named")] == [1, 0, 0.9, 1]
    assert figures["48 alone: damage"] > figures["48, stopped early: damage"]
    assert figures["48, stopped early: flipped"] >= 0.9
