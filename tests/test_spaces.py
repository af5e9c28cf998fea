"""The search and the promise on inputs made of units, against precisions known by enumeration."""

import itertools
import time
from pathlib import Path

import numpy as np
import pytest
from support import Recorded

import leadline as ll

SEARCHES = [None, ll.Beam(bandit="kl-lucb"), ll.Beam(bandit="batch-sar"), ll.Beam(bandit="batch-racing")]


class Switches(ll.Space):
    """The input is a number of switches, all on."""

    noun, hiding = "switch", "turned off"

    def __init__(self, n):
        self.n = n

    def __len__(self):
        return self.n

    def unit(self, number):
        return ll.Unit(f"s{number}")

    def change(self, hidden, rng):
        return ~hidden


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
    with pytest.raises(ll.InputError, match="must give a Space"):
        ll.SpaceExplainer(lambda on: on[:, 0], lambda n: [n]).explain(4)


def test_the_manual_s_own_kind_runs():
    page = (Path(__file__).parents[1] / "docs" / "kinds.md").read_text()
    exec(page.split("```python")[1].split("```")[0], names := {})
    assert names["anchor"].certified
