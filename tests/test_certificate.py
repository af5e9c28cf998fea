import numpy as np
import pytest
from scipy.stats import binom
from support import product, true_precision

import leadline as ll
from leadline._search import Thrift, kl_bounds, lower_bound, passes, risk_for


def test_kl_bounds():
    assert kl_bounds(1.0, 100, 3.0) == pytest.approx((0.97045, 1), abs=1e-5)
    assert kl_bounds(0.5, 100, 3.0) == pytest.approx((0.37934, 0.62066), abs=1e-5)


@pytest.mark.parametrize("floor", [0.8, 0.95])
def test_looking_after_every_sample_stays_within_the_risk(floor):
    """The exact chance of ever passing in 1,000 samples, when the precision is just the floor."""
    alive, passed = np.ones(1), 0.0
    for n in range(1, 1001):
        alive = np.convolve(alive, [floor, 1 - floor])
        for misses in range(n):
            if not passes(n - misses, n, floor, 0.05):
                break
            passed, alive[misses] = passed + alive[misses], 0
    assert 0.02 < passed <= 0.05


@pytest.mark.parametrize("precision", [0.5, 0.9, 0.97])
def test_bound_covers_the_truth(precision):
    too_high = [hits for hits in range(301) if lower_bound(hits, 300, 0.05) > precision]
    assert 0 < binom.pmf(too_high, 300, precision).sum() <= 0.05


def test_risks_of_all_attempts_sum_to_the_whole():
    assert 0.0499 < sum(risk_for(attempt, 0.95) for attempt in range(1, 10_000)) <= 0.05


def test_rules_just_under_the_threshold_are_rarely_certified():
    """Every rule `key == k` holds on all its real rows, and on 79% of changed ones."""
    data = product(key=range(12), z=range(100))
    data = data[(data["key"] == 0) | (data["z"] >= 21)]
    data = data.iloc[np.r_[np.arange(len(data)), np.tile(np.arange(21), 11)]]

    def model(rows):
        return rows["z"] >= 21

    rules = [ll.Rule.parse(f"key == {key}") for key in range(1, 12)]
    assert all(true_precision(rule, data, model, True) == pytest.approx(0.79) for rule in rules)
    explainers = [ll.Explainer(model, data, min_precision=0.792, confidence=0.6, seed=seed) for seed in range(12)]
    anchors = [explainer.certify(rule, prediction=True) for explainer in explainers for rule in rules]
    assert all(anchor.observed_precision == 1 for anchor in anchors)
    assert np.mean([anchor.certified for anchor in anchors]) <= 0.2  # the first rule gets half of the risk
    assert ll.Explainer(model, data, min_precision=0.77).certify(rules[0], prediction=True).certified


def test_search_among_many_near_misses_keeps_its_confidence():
    """A lottery gives thousands of rules a precision a little under 90%, and each seed a search to be fooled."""
    data = product(a=range(6), b=range(6), c=range(6), hidden=range(30))
    lottery = np.random.default_rng(0).random((6, 6, 6, 30)) < 0.885

    def model(rows):
        return lottery[rows["a"], rows["b"], rows["c"], rows["hidden"]]

    reference, false = data.sample(250, random_state=0), []
    for seed in range(40):
        explainer = ll.Explainer(model, reference, min_precision=0.9, confidence=0.9, seed=seed, exclude="hidden")
        anchor = explainer.explain(reference[model(reference)].iloc[seed])
        if anchor.certified:
            false.append(true_precision(anchor.rule, reference, model, True) < 0.9)
            assert anchor.observed_precision >= 0.9
            assert anchor.precision_bound >= 0.9 - 1e-6
    assert len(false) >= 10
    assert sum(false) <= 0.1 * 40


def test_precision_is_that_of_the_promised_change():
    """Broken conditions are mended from the column, so a rule that only correlates fails."""
    data = product(x=range(20), noise=range(5)).assign(echo=lambda rows: rows["x"] // 2)

    def model(rows):
        return rows["x"] + rows["noise"] >= 12

    explainer = ll.Explainer(model, data)
    for text in ("echo >= 6", "x >= 10 and noise != 0", "x in {3, 11, 19} and echo < 8"):
        anchor = explainer.certify(text, prediction=True)
        truth = true_precision(anchor.rule, data, model, True)
        assert anchor.precision == pytest.approx(truth, abs=2 / anchor.n_samples**0.5)
        assert anchor.certified == (truth > 0.95)
    assert explainer.certify("echo >= 6").observed_precision == 1


def test_thrift_has_a_next_size_for_every_count():
    sizes = [Thrift(0.025, 22).next_size(n - misses, n, 0.95) for n in range(1, 900) for misses in range(min(n, 50))]
    assert min(sizes) == 0
    assert max(sizes) <= 22 / 0.05
