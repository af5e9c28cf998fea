"""The tutorial's code and commands run, and print what it says."""

import io
import re
import shlex
from contextlib import chdir, redirect_stdout
from pathlib import Path

import pytest

import leadline as ll
from leadline._cli import main

TUTORIAL = (Path(__file__).parents[1] / "docs" / "tutorial.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", TUTORIAL, re.M | re.S)


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    """The reader's folder, the names defined, and what the blocks of code printed."""
    folder, names, printed = tmp_path_factory.mktemp("tutorial"), {}, []
    for code in blocks("python"):
        with chdir(folder), redirect_stdout(io.StringIO()) as output:
            exec(code, names)
        printed.append(output.getvalue())
    return folder, names, list(filter(None, printed))


def test_the_code_prints_what_is_shown(followed):
    assert followed[2] == blocks("text")


def test_two_models_of_one_type_are_named_once(followed):
    assert str(followed[1]["comparison"]).startswith("HistGradientBoostingClassifier, before and after")


def test_a_move_to_another_district_is_a_way_too(followed):
    names = followed[1]
    ways = ll.invert(names["model"], names["loans"], "approved", near=names["applicant"])
    assert ("district",) in [tuple(answer.changed) for answer in ways.answers]


def test_the_commands_find_the_same(followed, capsys, monkeypatch):
    folder, names, _ = followed
    monkeypatch.chdir(folder)
    monkeypatch.setenv("COLUMNS", "200")
    expected = {
        "summarize": f"{len(names['summary'].anchors)} rules for the model  [certified]",
        "explain": 'district == "east"',
        "invert": "debt_percent: 39 → 30",
        "compare": str(names["comparison"].findings[0].rule),
    }
    for line in blocks("sh")[0].splitlines():
        arguments = shlex.split(line)[1:]
        with pytest.raises(SystemExit) as stopped:
            main(arguments)
        shown, notes = capsys.readouterr()
        assert not stopped.value.code
        assert expected.pop(arguments[0]) in shown
    assert not expected
    assert "left out 'district', which new.joblib does not take" in notes
