import sys

import numpy as np
import pandas as pd
import pytest

import leadline as ll

nets = pytest.importorskip("leadline.nets", exc_type=ImportError)

AMPLE = ll.Budget(seconds=600)
POINTS = pd.DataFrame(np.random.default_rng(0).uniform(-2, 2, (1000, 2)), columns=["a", "b"])


def radius(rows):
    return np.hypot(rows["a"], rows["b"])


def invert(model, data, target, **options):
    return ll.invert(model, data, target, **{"method": "network", "budget": AMPLE, "regions": False} | options)


@pytest.fixture(scope="module")
def fitted():
    return nets.InverseNet(width=16, depth=2).fit(POINTS, radius(POINTS), epochs=20)


def test_answers_to_a_thin_target_go_all_round_the_circle(caplog):
    found = invert(radius, POINTS, ll.Near(1.5, 1e-4))
    assert (found.method, len(found.examples), caplog.text) == ("network", 10, "")
    np.testing.assert_allclose(radius(found.examples), 1.5, rtol=0, atol=1e-4)
    assert len(np.sign(found.examples).drop_duplicates()) == 4


def test_a_class_within_constraints_on_a_table_of_every_kind():
    data = pd.DataFrame(
        {"job": ["chef", "nurse", "clerk"] * 20, "hours": range(60), "age": 40, "pay": [*range(55), *[np.nan] * 5]}
    )

    def model(rows):
        return np.where((rows["job"] == "nurse") & (rows["hours"] > 30), "yes", "no")

    found = invert(model, data, "yes", fixed={"age": 50}, where="pay <= hours", regions=True)
    examples = found.examples
    assert len(examples) == 10
    assert examples.dtypes.equals(data.dtypes)
    assert ((model(examples) == "yes") & (examples["age"] == 50) & (examples["pay"] <= examples["hours"])).all()
    assert {condition.feature for condition in found.regions[0].rule.conditions} == {"job", "hours"}


def test_a_users_net_keeps_to_an_equation_and_to_the_rows_allowed(fitted):
    asked, budget = [], ll.Budget(seconds=600, model_rows=4000)

    def counted(rows):
        asked.append(len(rows))
        return radius(rows)

    found = invert(counted, POINTS, ll.Near(2**0.5, 1e-4), where="a == b", method=fitted, budget=budget)
    assert {tuple(row) for row in found.examples.round(3).to_numpy()} == {(1, 1), (-1, -1)}
    assert sum(asked) == found.model_rows <= 4000


def test_a_users_net_gives_the_nearest_answer_first(fitted):
    found = invert(radius, POINTS, ll.Between(1.5, None), near={"a": 1.0, "b": 0.0}, method=fitted)
    assert found.examples.iloc[0].tolist() == pytest.approx([1.5, 0], abs=0.01)


def test_a_target_out_of_reach_is_flagged(fitted):
    found = invert(radius, POINTS, ll.Between(10, 30), method=fitted)
    assert not found.answers
    assert "outside the outputs" in found.notes[0]


def test_one_of_several_outputs_by_name():
    def model(rows):
        return pd.DataFrame({"radius": radius(rows), "sum": rows["a"] + rows["b"]})

    found = invert(model, POINTS, {"sum": ll.Near(1, 1e-3)}, n=3)
    assert found.examples.sum(axis=1).tolist() == pytest.approx([1] * 3, abs=1e-3)


def test_too_little_time_to_train_is_said():
    found = invert(radius, POINTS, ll.Between(1, 2), budget=ll.Budget(seconds=1))
    assert "no time to train" in found.notes[0]


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.delitem(sys.modules, "leadline.nets")
    monkeypatch.setitem(sys.modules, "optax", None)
    with pytest.raises(ll.InputError, match=r"pip install .leadline\[nets\]"):
        invert(radius, POINTS, ll.Between(1, 2))
