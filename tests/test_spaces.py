"""The search and the promise on inputs made of units, against precisions known by enumeration."""

import itertools
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import Recorded, Switches

import leadline as ll
from leadline._explain.account import Account
from leadline._explain.units import steering
from leadline._explain.units.oracle import Oracle
from leadline._models import Caller, as_predictor

SEARCHES = [None, ll.Beam(bandit="kl-lucb"), ll.Beam(bandit="batch-sar"), ll.Beam(bandit="batch-racing")]


def explain(model, n, target=None, **options):
    return ll.SpaceExplainer(model, Switches, **options).explain(n, target=target)


def named(anchor):
    return sorted(int(str(condition)[1:]) for condition in anchor.rule.conditions)


def exact_precision(model, n, anchor):
    inputs = np.array(list(itertools.product([False, True], repeat=n)))
    answers = model(inputs[inputs[:, named(anchor)].all(axis=1)])
    return np.mean((answers.argmax(axis=1) if answers.ndim == 2 else answers) == anchor.prediction)


def random_network(seed, n):
    rng = np.random.default_rng(seed)
    first, second = rng.normal(size=(n, 6)) * rng.exponential(size=(n, 1)), rng.normal(size=(6, 3))
    return lambda on: np.tanh((on - 0.5) @ first / 2) @ second


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize(("n", "needed"), [(1, [0]), (12, [3]), (12, [2, 7, 11])])
def test_every_search_names_the_needed_units_and_asks_nothing_twice(n, needed, search):
    model = Recorded(lambda on: on[:, needed].all(axis=1))
    anchor = explain(model, n, search=search)
    assert (named(anchor), anchor.certified, anchor.precision) == (needed, True, 1)
    assert anchor.model_rows == model.n_rows == len(np.unique(np.concatenate(model.batches), axis=0))
    assert anchor.coverage is None


@pytest.mark.parametrize(("n", "needed"), [(30, range(0, 30, 3)), (5000, [17, 4000]), (400, [5, 50, 150, 250, 350])])
def test_rare_hits_and_many_units(n, needed):
    anchor = explain(lambda on: on[:, list(needed)].all(axis=1), n)
    assert (named(anchor), anchor.certified) == (list(needed), True)


def weak_evidence(n, seed):
    """A margin that sums many small effects, and holds for half of the samples."""
    effects = np.random.default_rng(seed).laplace(0.1, size=n) * (np.arange(n) % 4 > 0)
    return lambda on: np.column_stack([np.zeros(len(on)), on @ effects - effects.sum() / 2])


@pytest.mark.parametrize("seed", range(3))
def test_evidence_spread_over_many_units_gets_a_rule(seed):
    scores = weak_evidence(1000, seed)
    anchor = explain(lambda on: scores(on).argmax(axis=1), 1000, seed=seed)
    fresh = np.random.default_rng(0).random((4000, 1000)) < 0.5
    fresh[:, named(anchor)] = True
    assert anchor.certified
    assert scores(fresh).argmax(axis=1).mean() >= 0.95


def test_a_long_rule_loses_the_units_that_do_nothing(monkeypatch):
    def scores(on):
        return np.column_stack([np.zeros(len(on)), on[:, ::2].sum(axis=1) - 59.5])

    monkeypatch.setattr(steering, "_propose", lambda *_: (tuple(range(120)), True))
    assert named(explain(scores, 120)) == list(range(0, 120, 2))


def test_a_search_that_ends_with_no_limit_set_says_why():
    anchor = explain(lambda on: on.sum(axis=1) % 2, 500)
    assert anchor.status is ll.Status.NO_RULE
    assert "larger units" in anchor.message


def test_units_that_only_act_together():
    assert named(explain(lambda on: on[:, [1, 4, 6]].sum(axis=1) % 2, 10)) == [1, 4, 6]


def test_one_of_two_sufficient_units_is_enough():
    assert named(explain(lambda on: on[:, 2] | on[:, 5], 10)) in ([2], [5])


@pytest.mark.parametrize("as_classes", [False, True])
def test_the_promise_holds_on_random_networks(as_classes):
    precisions = []
    for seed in range(40):
        scores = random_network(seed, 12)
        model = (lambda on, scores=scores: scores(on).argmax(axis=1)) if as_classes else scores
        anchor = explain(model, 12, hide=0.5, seed=seed)
        assert anchor.certified
        assert anchor.precision_bound >= 0.95
        precisions.append(exact_precision(model, 12, anchor))
    assert np.mean(np.array(precisions) < 0.95) <= 0.05


def test_a_rule_just_under_the_threshold_is_seldom_certified():
    def model(on):  # with unit 0 kept the precision is 15/16
        return on[:, 0] & on[:, 1:5].any(axis=1)

    assert sum(named(explain(model, 14, seed=seed)) == [0] for seed in range(60)) <= 3


def test_a_unit_that_the_model_ignores_is_never_named():
    for seed in range(100):
        anchor = explain(lambda on: on[:, :5].any(axis=1), 30, hide=0.5, seed=seed)
        assert set(named(anchor)) <= set(range(5))


def test_a_weak_perturbation_is_strengthened_or_reported():
    def model(on):
        return on[:, :10].any(axis=1)

    stronger, weak = explain(model, 12), explain(model, 12, hide=0.5)
    assert stronger.status is ll.Status.CERTIFIED
    assert stronger.subject.hide > 0.5
    assert "too weak" in stronger.message
    assert (weak.status, named(weak)) == (ll.Status.BASE_RATE, [])
    assert "too weak" in weak.message
    assert "every switch hidden" in explain(lambda on: np.ones(len(on), int), 12).message


def test_a_number_needs_a_target():
    def model(on):
        return on @ np.array([8.0, 0.1, 0.2, 0.15, 4.0])

    with pytest.raises(ll.InputError, match="target=Between"):
        explain(model, 5)
    assert named(explain(model, 5, ll.Between(7, None))) == [0]
    assert named(explain(model, 5, ll.Near(12, 1))) == [0, 4]
    assert explain(model, 5, ll.Between(None, 3)).status is ll.Status.OFF_TARGET


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("rows", [1, 30, 2000])
def test_parity_stops_within_the_budget(rows, search):
    model = Recorded(lambda on: on.sum(axis=1) % 2)
    anchor = explain(model, 20, max_conditions=10, budget=ll.Budget(model_rows=rows), search=search)
    assert not anchor.certified
    assert model.n_rows <= rows
    assert len(named(anchor)) <= 10
    assert "Not certified" in str(anchor)


def test_limits_of_conditions_and_time():
    assert explain(lambda on: on[:, :4].all(axis=1), 8, max_conditions=2).status is ll.Status.NO_RULE

    def slow(on):
        time.sleep(0.02)
        return on.sum(axis=1) % 2

    assert explain(slow, 40, budget=ll.Budget(seconds=0.05)).status is ll.Status.OUT_OF_TIME


def test_results_depend_on_the_seed_alone():
    model, state = random_network(3, 14), np.random.get_state()[1].copy()  # noqa: NPY002
    alone = explain(model, 14)
    assert ll.SpaceExplainer(model, Switches).explain_many([14, 14])[1] == alone
    assert explain(model, 14, budget=ll.Budget(batch_size=7, threads=3)).rule == alone.rule
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002


@pytest.mark.parametrize("hide", [0, 1.5, "half"])
def test_hide_must_be_a_probability(hide):
    with pytest.raises(ll.InputError, match="hide is the probability"):
        ll.SpaceExplainer(len, Switches, hide=hide)


def test_a_faulty_space_is_named():
    class Short(Switches):
        def change(self, hidden, rng):
            return ~hidden[:1]

    with pytest.raises(ll.InputError, match=r"Short\.change made 1 inputs"):
        ll.SpaceExplainer(lambda on: on[:, 0], Short).explain(4)
    for spaces in (lambda n: [n], lambda n: n, lambda n: []):
        with pytest.raises(ll.InputError, match="must give a Space"):
            ll.SpaceExplainer(lambda on: on[:, 0], spaces).explain(4)


def changed_by(change):
    return type("Own", (Switches,), {"change": staticmethod(change)})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda hidden, rng: np.where(hidden, rng.random(hidden.shape), 1), "random = True"),
        (lambda hidden, rng: pd.DataFrame(~hidden), "a list or an array, not a DataFrame"),
        (lambda hidden, rng: [iter(on for on in row) for row in ~hidden], "plain data"),
    ],
)
def test_a_change_that_the_search_cannot_follow_is_refused(change, message):
    with pytest.raises(ll.InputError, match=message):
        ll.SpaceExplainer(lambda on: on[:, 0] > 0.5, changed_by(change)).explain(4)


@pytest.mark.parametrize(
    ("hidden_as", "tell"),
    [
        (np.zeros((2, 1)), lambda one: one.ndim == 1),
        (np.zeros(2, np.int64), lambda one: one.dtype == float),
        (np.ma.array(np.zeros(2), mask=True), lambda one: not np.ma.is_masked(one)),
    ],
)
def test_arrays_with_the_same_bytes_are_different_inputs(hidden_as, tell):
    space = changed_by(lambda hidden, rng: [hidden_as if row[1] else np.zeros(2) for row in hidden])
    assert named(ll.SpaceExplainer(lambda batch: list(map(tell, batch)), space).explain(4)) == [1]


def test_the_oracle_keeps_every_answer_as_it_was_given():
    values = [1, 2, 3, 4, 5, 5.5, 6, 7, 8, 9, 10, 11, 12]
    oracle = Oracle(Caller(as_predictor(lambda batch: batch)), ll.Budget(), Account("anchor"))
    places = [oracle.ask([value]) for value in values]
    assert oracle.answers[np.concatenate(places)].tolist() == oracle.answers.tolist() == values


def test_many_inputs_keep_their_index_and_a_table_is_refused():
    explainer = ll.TextExplainer(lambda texts: ["luck" in text for text in texts])
    texts = pd.Series(["bad luck", ""], index=[7, 3])
    anchors = explainer.explain_many(texts)
    assert anchors.to_frame()["certified"].to_dict() == {7: True, 3: False}
    assert "are drawn" not in str(anchors)
    with pytest.raises(ll.InputError, match="one column, not a DataFrame"):
        explainer.explain_many(texts.to_frame("text"))


def test_the_manual_s_own_kind_runs():
    page = (Path(__file__).parents[1] / "docs" / "kinds.md").read_text()
    exec(page.split("```python")[1].split("```")[0], names := {})
    assert names["anchor"].certified
