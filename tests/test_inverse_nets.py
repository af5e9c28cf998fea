"""Inverse nets, on problems whose posteriors are known. Tests share their nets, since each new one is compiled."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kstest, norm

import leadline as ll

nets = pytest.importorskip("leadline.nets")

RATES = {"road": 1.0, "rail": 2.0, "air": 4.0}


def normals(n, rng):
    return rng.standard_normal((n, 2))


def radius(x):
    return np.hypot(*x.T)


def orders(n, seed=0):
    rng = np.random.default_rng(seed)
    columns = {
        "mode": pd.Categorical(rng.choice(list(RATES), n), list(RATES), ordered=True),
        "boxes": rng.poisson(20, n).astype(np.int16) * 5,
        "tip": np.maximum(rng.normal(0, 1, n), 0),
        "share": rng.uniform(0, 1, n).astype(np.float32),
        "town": rng.choice(["Ely", "Hay"], n),
        "rush": rng.random(n) < 0.2,
        "tax": 0.19,
    }
    return pd.DataFrame(columns)


def bill(x):
    cost = 4 * x["mode"].astype(str).map(RATES) + x["boxes"] / 100 + x["tip"] / 4 + x["share"]
    return pd.DataFrame({"cost": cost, "late": np.where(x["rush"], "no", "yes")})


@pytest.fixture(scope="module")
def ring():
    """Given the radius, every angle is as likely as any other."""
    return nets.InverseNet().fit_simulator(radius, normals, n=4000, epochs=60)


@pytest.fixture(scope="module")
def shipping():
    return nets.InverseNet(width=16, depth=2).fit(orders(2000), bill(orders(2000)), epochs=40)


def test_samples_cover_a_ring_evenly_and_correction_keeps_them_so(ring):
    raw, exact = ring.sample(1.0, 2000, correct=False), ring.sample(1.0, 2000)
    assert 1e-4 < np.abs(radius(raw) - 1).mean() < 0.03
    assert np.abs(radius(exact) - 1).max() < 1e-5
    assert np.median(np.abs(exact - raw)) < 0.02
    for samples in (raw, exact):
        assert kstest(np.arctan2(*samples.T), "uniform", (-np.pi, 2 * np.pi)).statistic < 0.06


def test_targets_come_one_or_many_and_a_seed_repeats_them(ring):
    many = ring.sample([0.5, 2.0], 7)
    assert radius(many[0]) == pytest.approx([0.5] * 7, abs=1e-5)
    assert radius(many[1]) == pytest.approx([2.0] * 7, abs=1e-5)
    assert ring.sample(2, 1).shape == (1, 2)
    assert np.array_equal(many, ring.sample([0.5, 2.0], 7))
    assert not np.array_equal(many, ring.sample([0.5, 2.0], 7, seed=1))


@pytest.mark.parametrize("n", [1, 300])
@pytest.mark.parametrize(("lift", "reachable"), [(0, True), (5, False)])
def test_correction_of_a_staircase_keeps_to_twenty_calls_a_sample(ring, caplog, n, lift, reachable):
    asked = []

    def stairs(x):
        asked.append(len(x))
        return radius(x).round(3) + lift

    samples = ring.sample(1.0002, n, forward=stairs)
    assert sum(asked) <= 20 * n
    assert (np.abs(stairs(samples) - 1.0002).max() < 0.002) == reachable
    assert ("still miss" in caplog.text) != reachable


def test_a_noisy_simulator_gives_its_posterior_and_never_corrects():
    def noisy(x, rng):
        return x + rng.standard_normal(len(x))

    net = nets.InverseNet().fit_simulator(noisy, lambda n, rng: rng.standard_normal(n), n=3000, epochs=30)
    samples = net.sample(1.0, 2000)
    assert samples.shape == (2000,)
    assert kstest(samples, norm(0.5, 0.5**0.5).cdf).statistic < 0.07
    x, rng = np.random.default_rng(5).standard_normal(500), np.random.default_rng(6)
    assert net.check(x, noisy(x, rng), forward=lambda x: noisy(x, rng)).trusted
    with pytest.raises(ll.InputError, match="noisy function cannot correct"):
        net.sample(1.0, forward=lambda x: noisy(x, np.random.default_rng(0)))

    overconfident = net.check(wide := 3 * x, wide + 3 * rng.standard_normal(500))
    assert "x0: spread" in overconfident.failed
    assert overconfident.coverage["x0"] < 0.7
    assert "Do not trust" in repr(overconfident)


def test_the_check_passes_a_trained_net_alone(ring, caplog):
    x = normals(1000, np.random.default_rng(1))
    found = ring.check(x, radius(x))
    assert found.trusted
    assert 0 < found.resimulation_error < 0.01
    assert ring.calibration.trusted
    assert "can be trusted" in ring.summary()
    assert "too few" in ring.check(x[:20], radius(x[:20])).message
    untrained = nets.InverseNet().fit_simulator(radius, normals, n=4000, epochs=0)
    assert "Do not trust" in caplog.text
    assert "re-simulation" in untrained.check(x, radius(x)).failed


def test_the_check_fails_a_net_that_returns_the_prior_whatever_the_target():
    x, unrelated = np.random.default_rng(0).standard_normal((2, 3000))
    net = nets.InverseNet().fit(x, unrelated, epochs=30)
    assert set(net.check(x, x + unrelated / 2).failed) == {
        "all inputs against y",
        "x0 against y",
        "y from a linear fit",
    }


def test_a_target_beyond_the_outputs_or_in_a_gap_is_flagged(ring, shipping, caplog):
    assert ring.is_outside([-0.1, 1, 9]).tolist() == [True, False, True]
    assert shipping.is_outside({"cost": 13.5, "late": "no"})
    assert not shipping.is_outside({"cost": 9.6, "late": "no"})
    ring.sample(1, 5)
    assert not caplog.text
    ring.sample(9, 5, correct=False)
    assert "outside the outputs" in caplog.text


@pytest.mark.parametrize("forward", [None, bill])
def test_a_frame_comes_back_in_its_own_types_and_ranges(shipping, forward):
    known, samples = orders(2000), shipping.sample({"late": "no", "cost": 9.6}, 1000, forward=forward)
    assert samples.dtypes.equals(known.dtypes)
    assert (samples["mode"] == "rail").mean() > 0.95
    assert samples["rush"].mean() > 0.95
    assert (samples["town"] == "Ely").mean() == pytest.approx(0.5, abs=0.15)
    assert (samples["tip"] == 0).mean() == pytest.approx(0.5, abs=0.15)
    assert not (samples["boxes"] % 5).any()
    assert (samples["tax"] == 0.19).all()
    assert all(samples[name].between(known[name].min(), known[name].max()).all() for name in ("boxes", "tip", "share"))
    assert forward is None or (np.abs(bill(samples)["cost"] - 9.6) < 0.01).mean() > 0.99


def test_frames_of_targets_give_a_frame_for_each(shipping):
    cheap, dear = shipping.sample(pd.DataFrame({"cost": [5.6, 17.6], "late": "yes"}), 200)
    assert (cheap["mode"].mode()[0], dear["mode"].mode()[0], len(dear)) == ("road", "air", 200)


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_other_frames_come_back_as_they_went_in(library):
    module, columns = pytest.importorskip(library), {"a": ["u", "v"] * 10, "b": list(range(20)), "c": [True] * 20}
    x = module.DataFrame(columns) if library == "polars" else module.table(columns)
    x = x.cast({"a": module.Enum(["v", "w", "u"])}) if library == "polars" else x
    assert nets.InverseNet().fit(x, np.arange(20), epochs=0).sample(3, 5).schema == x.schema


def test_a_small_table_does_not_overfit():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((1500, 4))
    y = x[:, 0] + rng.standard_normal(1500)
    net = nets.InverseNet().fit(x[:500], y[:500])
    best = -(4 * norm.entropy() + np.log(0.5) / 2 - np.log(x[:500].std(axis=0)).sum())
    assert net.activations((x[500:], y[500:]))["output"].sum(axis=1).mean() > best - 0.5
    assert net.snapshots == ()


def test_retraining_clips_new_rows_and_drops_the_simulator(ring, caplog):
    x = 3 * normals(4000, np.random.default_rng(2))
    wider = ring.retrain(x, radius(x), epochs=2, snapshot_every=1)
    assert "are clipped" in caplog.text
    assert not np.allclose(radius(wider.sample(1, 50)), 1, atol=1e-4)
    with pytest.raises(ll.InputError, match="is a snapshot"):
        _ = wider.restore(61).calibration


def test_saved_and_stored_nets_load(shipping, tmp_path):
    shipping.save(tmp_path / "net.npz")
    loaded, target = nets.load(tmp_path / "net.npz"), {"cost": 9.6, "late": "no"}
    assert loaded.sample(target, 50).equals(shipping.sample(target, 50))
    assert loaded.calibration == shipping.calibration
    roots = nets.load(Path(__file__).parent / "stored" / "inverse-net-1.npz").sample(2.25, 500)
    assert np.quantile(roots, [0.25, 0.75]) == pytest.approx([-1.5, 1.5], abs=0.05)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda net: nets.InverseNet().sample(1), "not fitted"),
        (lambda net: nets.InverseNet(method="flow").fit([1, 2], [1, 2]), "method must be one of"),
        (lambda net: nets.InverseNet().fit([1, np.nan], [1, 2]), "missing or infinite"),
        (lambda net: nets.InverseNet().fit([1, 2], [1, 2, 3]), "equally long"),
        (lambda net: nets.InverseNet().fit([1, 2]), "y must be a frame"),
        (lambda net: nets.InverseNet().fit(np.arange(300).astype(str), np.arange(300)), "300 categories"),
        (lambda net: nets.InverseNet().fit(np.arange(2).astype("M8[D]"), [1, 2]), "holds times"),
        (lambda net: net.sample({"cost": 9}), "names the column 'late'"),
        (lambda net: net.sample({"cost": 9, "late": "never"}), "the net knows"),
        (lambda net: net.sample([9]), "was fitted on 2"),
        (lambda net: net.sample([9, "no"], 10**9), "the limit is"),
        (lambda net: net.sample([9, "no"], forward=lambda x: bill(x[:1])), "must answer each row"),
    ],
)
def test_bad_input_is_named(shipping, call, message):
    with pytest.raises(ll.InputError, match=message):
        call(shipping)
