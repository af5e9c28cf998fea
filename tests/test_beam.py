"""The published search, its bins, and threads."""

import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import Recorded, Switches, bits, features, product, true_precision

import leadline as ll
from leadline._explain.batches import in_batches
from leadline._explain.setting import Setting
from leadline._explain.trial import Trial
from leadline._models import Caller, as_predictor
from leadline._search.bandits import BANDITS
from leadline._search.beam import BINNINGS
from leadline._spaces.binning import equal_width_places, mdlp_places, quantile_places

every_bandit = pytest.mark.parametrize("bandit", BANDITS)
every_binning = pytest.mark.parametrize("bins", BINNINGS)
PEOPLE = product(age=range(20, 70), job=["clerk", "nurse", "chef"], hours=[10, 20, 30, 40])


def hired(rows):
    return (rows["age"] + rows["hours"] >= 75) & (rows["job"] != "chef")


def explain(model, data, row, search=None, **options):
    return ll.Explainer(model, data, search=search or ll.Beam(n_bins=10), **options).explain(row)


@pytest.mark.parametrize(
    "setting",
    [
        {"bandit": "ucb"},
        {"bandit": ["kl-lucb"]},
        {"bins": 4},
        {"width": 0},
        {"width": 101},
        {"n_bins": 1},
        {"n_bins": 201},
        {"samples": 2.5},
        {"tolerance": 0},
        {"risk": float("nan")},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ll.InputError, match=f"^{next(iter(setting))} "):
        ll.Beam(**setting)


def test_a_search_must_be_a_beam():
    with pytest.raises(ll.InputError, match="must be None or a Beam"):
        ll.Explainer(hired, PEOPLE, search="kl-lucb")


class TestTables:
    @every_bandit
    def test_two_bits_are_found(self, bandit):
        search = ll.Beam(bandit, n_bins=10)
        anchor = explain(lambda rows: rows["c0"] & rows["c3"], bits(5), bits(5).iloc[-1], search)
        assert (anchor.rule.key, anchor.certified, anchor.coverage) == (("c0 == 1", "c3 == 1"), True, 0.25)
        assert anchor.audit.options["search"] == repr(search)

    @every_bandit
    def test_both_promises_hold_whatever_the_other_rows(self, bandit):
        rows, search = PEOPLE.sample(10, random_state=0), ll.Beam(bandit, n_bins=10)
        anchors = ll.Explainer(hired, PEOPLE, search=search).explain_many(rows)
        assert sum(anchor.certified for anchor in anchors) >= 8
        alone = ll.Explainer(hired, PEOPLE, search=search)
        for position, anchor in reversed(list(enumerate(anchors))):
            assert anchor == alone.explain(rows.iloc[[position]])
            assert anchor.rule.matches(rows)[position]
            if anchor.certified:
                assert true_precision(anchor.rule, PEOPLE, hired, anchor.prediction) >= 0.95
                assert (hired(PEOPLE[anchor.rule.matches(PEOPLE)]) == anchor.prediction).mean() >= 0.95

    def test_the_certificate_counts_no_sample_that_chose_the_rule(self, monkeypatch):
        requests, changed = [], Trial.changed
        monkeypatch.setattr(Setting, "spare_rows", 0)
        monkeypatch.setattr(Trial, "changed", lambda *given: requests.append(changed(*given)) or requests[-1])
        anchor = explain(hired, PEOPLE, {"age": 65, "job": "nurse", "hours": 40})
        own = [request for request in requests if request.key[1] == anchor.rule.key]
        tests = [request for request in own if request.key[0].startswith("anchor")]
        assert len({(request.key, request.start) for request in own}) == len(own) > len(tests)
        assert anchor.n_samples == sum(request.size for request in tests)

    def test_a_rule_that_fails_on_real_rows_is_not_certified(self):
        data = pd.DataFrame({"a": [1] * 10 + [0] * 990, "b": [1] * 5 + [0] * 995})
        row, model = {"a": 1, "b": 0}, lambda rows: rows["a"] > rows["b"]
        assert explain(model, data, row).rule.key == ("a == 1", "b == 0")
        assert explain(model, data, row, max_conditions=1).status is ll.Status.NO_RULE

    def test_two_sides_are_one_condition(self):
        anchor = explain(lambda rows: rows["x"].between(50, 79), product(x=range(100)), {"x": 65}, max_conditions=1)
        assert (str(anchor.rule), anchor.certified) == ("50 <= x < 80", True)

    def test_a_base_rate_needs_no_search(self):
        anchor = explain(lambda rows: rows["x"] >= 998, product(x=range(1000)), {"x": 5})
        assert (anchor.status, anchor.model_rows) == (ll.Status.BASE_RATE, 1)

    def test_a_reason_too_rare_for_the_set_up_is_found(self):
        rng = np.random.default_rng(0)
        data = pd.DataFrame({"x": rng.random(20_000), "noise": rng.random(20_000), "vip": np.arange(20_000) < 1})
        anchor = explain(lambda rows: (rows["x"] > 0.5) | rows["vip"], data, {"x": 0.1, "noise": 0.5, "vip": True})
        assert (features(anchor), anchor.certified) == ({"vip"}, True)

    @every_bandit
    @pytest.mark.parametrize("model_rows", [1, 30, 2000])
    def test_parity_stops_within_the_budget(self, bandit, model_rows):
        data, model = np.random.default_rng(0).integers(2, size=(500, 20)), Recorded(lambda rows: rows.sum(axis=1) % 2)
        explainer = ll.Explainer(model, data, search=ll.Beam(bandit), budget=ll.Budget(model_rows=model_rows))
        before, anchor = model.n_rows, explainer.explain(data[0])
        assert model.n_rows - before <= anchor.model_rows <= model_rows
        assert anchor.status is ll.Status.OUT_OF_ROWS

    def test_what_is_declared_is_respected(self):
        row = {"age": 65, "job": "nurse", "hours": 40}
        assert "job" not in features(explain(hired, PEOPLE, row, exclude=["job"]))
        assert "age >= 47" in explain(hired, PEOPLE, row, cuts={"age": [47]}).rule.key
        ordered = {"job": ["chef", "clerk", "nurse"]}
        assert explain(lambda rows: rows["job"] != "chef", PEOPLE, row, ordered=ordered).coverage == 2 / 3

    def test_linked_and_one_hot_columns_stay_consistent(self):
        data = pd.get_dummies(product(a=range(9), b=range(9), job=["x", "y", "z"]).query("a <= b"), dtype=int)
        model = Recorded(lambda rows: (rows["a"] >= 4) & (rows["job_y"] == 1))
        anchor = explain(model, data, data.query("a == 6 and job_y == 1").iloc[0], linked=[("a", "b")])
        assert anchor.rule.key == ("a >= 4", 'job == "y"')
        asked = pd.concat(model.batches)
        assert ((asked["a"] <= asked["b"]) & (asked.filter(like="job").sum(axis=1) == 1)).all()

    @every_binning
    def test_missing_values(self, bins):
        data = pd.DataFrame({"income": [*range(1, 81), *[None] * 20], "empty": np.nan})
        explainer = ll.Explainer(lambda rows: rows["income"].isna(), data, search=ll.Beam(bins=bins))
        rules = [str(anchor.rule) for anchor in explainer.explain_many(data.iloc[[99, 3]])]
        assert rules == ["income is missing", "income is not missing"]

    def test_only_submodular_summaries_use_the_beam(self):
        data, model = product(x=range(100)), lambda rows: rows["x"] >= 42
        explainer = ll.Explainer(model, data, search=ll.Beam(n_bins=4))
        assert explainer.summarize().coverage == 1
        picked = explainer.summarize(method="submodular", prediction=True)
        assert [str(anchor.rule) for anchor in picked.anchors] == ["x >= 50"]


def explain_switches(model, n, bandit="kl-lucb", **options):
    return ll.SpaceExplainer(model, Switches, search=ll.Beam(bandit), **options).explain(n)


class TestUnits:
    @every_bandit
    def test_two_units_are_found_and_no_input_is_sent_twice(self, bandit):
        model = Recorded(lambda rows: rows[:, 2] & rows[:, 7])
        anchor = explain_switches(model, 12, bandit)
        assert (anchor.rule.key, anchor.certified) == (ll.Rule((ll.Unit("s2"), ll.Unit("s7"))).key, True)
        assert len(np.unique(np.concatenate(model.batches), axis=0)) == model.n_rows == anchor.model_rows

    @every_bandit
    def test_limits(self, bandit):
        model = Recorded(lambda rows: rows.sum(axis=1) % 2)
        assert explain_switches(model, 20, bandit, budget=ll.Budget(model_rows=500)).status is ll.Status.OUT_OF_ROWS
        assert model.n_rows <= 500
        assert explain_switches(model, 8, bandit, max_conditions=2).status is ll.Status.NO_RULE

    def test_a_long_input_is_refused(self):
        with pytest.raises(ll.InputError, match="at most 500, and this input has 501"):
            explain_switches(lambda rows: rows[:, 0], 501)


class TestBins:
    def test_places(self):
        assert quantile_places(np.ones(100, int), 4).tolist() == [25, 50, 75]
        assert quantile_places(np.array([90, *[1] * 10]), 4).tolist() == [1]
        assert quantile_places(np.array([*[1] * 10, 90]), 4).tolist() == [10]
        assert equal_width_places(np.array([0, 1, 2, 30, 31, 100]), 4).tolist() == [3, 5]
        assert mdlp_places(np.ones(100, int), np.repeat([0, 1, 0], [30, 45, 25])).tolist() == [30, 75]

    def test_mdlp_cuts_only_where_it_pays(self):
        assert not len(mdlp_places(np.ones(1000, int), np.random.default_rng(0).integers(2, size=1000)))
        # Two values of n rows each, 3/4 and 1/4 hits: the gain of 0.189 meets a charge of 0.219, then of 0.195, 0.177.
        assert [len(mdlp_places(np.array([n, n]), np.array([3, 1]) * n // 4)) for n in (20, 24, 28)] == [0, 0, 1]

    def test_only_mdlp_finds_a_boundary_in_the_tail(self):
        data, model = product(x=range(1000)), lambda rows: rows["x"] >= 980
        anchors = {bins: explain(model, data, {"x": 990}, ll.Beam(bins=bins, n_bins=10)) for bins in BINNINGS}
        assert (str(anchors["mdlp"].rule), anchors["mdlp"].certified) == ("x >= 980", True)
        for bins in ("quantile", "equal-width"):
            assert (str(anchors[bins].rule), anchors[bins].status) == ("x >= 900", ll.Status.NO_RULE)

    @every_binning
    @pytest.mark.parametrize(
        "values",
        [
            pd.date_range("2020-01-01", periods=100),
            pd.to_timedelta(range(100), unit="h"),
            np.linspace(0, 1, 100, dtype=np.float32),
            2**60 + np.arange(100),
            np.arange(100, dtype=np.uint8),
        ],
        ids=lambda values: str(values.dtype),
    )
    def test_rules_match_their_rows_in_every_dtype(self, bins, values):
        data = pd.DataFrame({"x": values})
        rows = data.iloc[[0, 49, 50, 99]]
        anchors = ll.Explainer(lambda batch: batch["x"] >= values[50], data, search=ll.Beam(bins=bins)).explain_many(
            rows
        )
        assert all(anchor.rule.matches(rows)[position] for position, anchor in enumerate(anchors))
        assert [(anchor.certified, anchor.coverage) for anchor in anchors] == [(True, 0.5)] * 4


class TestThreads:
    @pytest.mark.parametrize("search", [None, *map(ll.Beam, BANDITS)], ids=["default", *BANDITS])
    def test_results_are_the_same(self, search):
        rows, budget = PEOPLE.iloc[::200], ll.Budget(batch_size=700)
        serial, threaded = (
            list(ll.Explainer(hired, PEOPLE, search=search, budget=given).explain_many(rows))
            for given in (budget, replace(budget, threads=3))
        )
        assert serial == threaded

    @pytest.mark.parametrize("batch_size", [1, 16384])
    def test_all_calls_of_a_batch_are_under_way_at_once(self, batch_size):
        barrier, builders, budget = threading.Barrier(8), set(), ll.Budget(threads=8, batch_size=batch_size)

        def model(rows):
            assert len(rows) <= batch_size
            barrier.wait(timeout=30)
            return rows

        def build(start, stop):
            builders.add(threading.current_thread())
            return np.arange(start, stop)

        assert in_batches(Caller(as_predictor(model)), budget, 24, build).tolist() == list(range(24))
        assert builders == {threading.current_thread()}

    @pytest.mark.parametrize("bandit", ["batch-sar", "batch-racing"])
    def test_batch_bandits_keep_eight_threads_busy(self, bandit, monkeypatch):
        longest, call = [], Caller.__call__
        model, budget = Recorded(lambda rows: rows["c0"] & rows["c3"]), ll.Budget(threads=8)
        explainer = ll.Explainer(model, bits(8), search=ll.Beam(bandit), budget=budget)

        def watched(caller, *batches):
            longest.append(max(map(len, batches)))
            return call(caller, *batches)

        monkeypatch.setattr(Caller, "__call__", watched)
        before = model.n_rows
        assert explainer.explain(bits(8).iloc[-1]).certified
        assert model.n_rows - before > 4 * sum(longest)

    def test_errors(self):
        with pytest.raises(ll.ModelError, match="ZeroDivisionError"):
            ll.Explainer(lambda rows: 1 / 0, PEOPLE, budget=ll.Budget(threads=2))
        for threads in (0, 1.5, 257):
            with pytest.raises(ll.InputError, match="threads"):
                ll.Budget(threads=threads)
