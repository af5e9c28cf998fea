"""Sequence nets. Tests share their shapes where they can, since each new one is compiled."""

import dataclasses
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import leadline as ll

pytest.importorskip("jax")
from leadline import nets

RNG = np.random.default_rng(0)
WAVE = 50 + 10 * np.sin(np.arange(300) / 3) + RNG.normal(0, 0.5, 300)
CAUSE = RNG.normal(size=302)
FRAME = pd.DataFrame({"cause": CAUSE[2:], "effect": 100 + 5 * CAUSE[:-2]})  # it follows two steps later


def small(cell="window", **settings):
    return nets.SequenceNet(**{"cell": cell, "units": 4, "window": 8, "ahead": (1, 5)} | settings)


@pytest.fixture(scope="module", params=["lstm", "gru", "rnn", "window"])
def net(request):
    return small(request.param).fit(WAVE, snapshot_every=20)


@pytest.fixture(scope="module")
def effect():
    return small(ahead=2, target="effect").fit(FRAME)


def rmse(misses):
    return np.sqrt(np.mean(np.square(misses)))


def test_every_cell_beats_the_baselines_on_a_wave(net):
    errors = net.errors
    assert (errors[["net", "stepwise"]].max(axis=1) < errors[["last_value", "low_pass"]].min(axis=1)).all()
    assert "the net beats both baselines" in net.summary()
    assert f"{errors.loc[5, 'low_pass']:.4g}" in net.summary()


def test_errors_are_those_of_the_held_out_end(net):
    forecasts, stepwise = net.predict(net.windows(WAVE)), net.follow(WAVE[228:])[0]
    for column, ahead in enumerate((1, 5)):
        origins = np.arange(240, 300) - ahead
        expected = {
            "net": rmse(forecasts[origins - 7, column] - WAVE[240:]),
            "stepwise": rmse(stepwise[origins - 228, column] - WAVE[240:]),
            "last_value": rmse(WAVE[origins] - WAVE[240:]),
            "n_values": 60,
        }
        assert net.errors.loc[ahead, list(expected)].to_dict() == pytest.approx(expected, rel=1e-4)


def test_the_filter_is_the_best_on_the_training_part():
    walk = pd.Series(np.cumsum(CAUSE[:300]) + np.random.default_rng(1).normal(0, 3, 300))
    errors = small().fit(walk, epochs=0).errors.loc[5]

    def misses(smoothing):
        return walk.ewm(alpha=smoothing, adjust=False).mean().shift(5) - walk

    assert errors["low_pass"] == pytest.approx(rmse(misses(errors["smoothing"])[240:]))
    assert errors["smoothing"] == pytest.approx(
        min(np.arange(1, 101) / 100, key=lambda s: rmse(misses(s)[:240])), abs=0.02
    )


def test_the_held_out_end_plays_no_part_in_training(net):
    other = small(net.cell).fit(np.concatenate([WAVE[:240], np.full(60, 1e6)]))
    np.testing.assert_array_equal(other.predict(net.windows(WAVE)), net.predict(net.windows(WAVE)))
    assert other.errors["smoothing"].equals(net.errors["smoothing"])
    assert "does not beat both baselines at 1, 5 ahead" in " ".join(other.summary().split())


def test_steps_agree_with_a_window_and_with_a_whole_series(net):
    state, forecasts = None, []
    for value in WAVE[:270]:
        forecast, state = net.step(value, state)
        forecasts.append(forecast)
    np.testing.assert_allclose(forecasts[7], net.predict(WAVE[:8]), rtol=1e-5)
    followed, last = net.follow(WAVE[:270])
    np.testing.assert_allclose(followed, forecasts, rtol=1e-5)
    np.testing.assert_allclose(last.memory, state.memory, atol=1e-5)
    assert (state.n_steps, len(state.memory)) == (270, {"lstm": 8, "window": 8}.get(net.cell, 4))
    assert len({net.step(50, state)[1], net.step(50, state)[1]}) == 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        state.n_steps = 0


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # Keras's own, under NumPy 2
def test_cells_agree_with_keras(net):
    os.environ.setdefault("KERAS_BACKEND", "jax")
    layers = pytest.importorskip("keras").layers
    kinds = {"lstm": layers.LSTM, "gru": layers.GRU, "rnn": layers.SimpleRNN}
    inputs = ((net.windows(WAVE) - WAVE[:240].mean()) / (3 * WAVE[:240].std()))[..., None]
    weights, traces = list(net.weights().values()), net.activations(net.windows(WAVE))

    def applied(layer, own, values):
        layer.build(values.shape)
        layer.set_weights(own)
        return layer(values)

    if net.cell == "window":
        state = applied(layers.Dense(4, "tanh"), weights[:2], inputs[..., 0])
    else:
        states, state, *cell = applied(
            kinds[net.cell](4, return_sequences=True, return_state=True), weights[:3], inputs
        )
        np.testing.assert_allclose(traces["recurrent.state"], states, atol=1e-5)
        if cell:
            np.testing.assert_allclose(traces["recurrent.cell"][:, -1], cell[0], atol=1e-5)
    np.testing.assert_allclose(traces["output"], applied(layers.Dense(2), weights[-2:], state), atol=1e-5)


@pytest.mark.parametrize("net", ["lstm", "gru"], indirect=True)
def test_gates_are_named_for_what_they_do(net):
    traces = {name.removeprefix("recurrent."): one for name, one in net.activations(net.windows(WAVE)).items()}
    now, before = ({name: one[:, steps] for name, one in traces.items()} for steps in (slice(1, None), slice(-1)))
    if net.cell == "lstm":
        made, expected = now["forget_gate"] * before["cell"] + now["input_gate"] * now["candidate"], now["cell"]
    else:
        made, expected = (
            now["update_gate"] * before["state"] + (1 - now["update_gate"]) * now["candidate"],
            now["state"],
        )
    np.testing.assert_allclose(made, expected, atol=1e-5)


def test_snapshots_retraining_and_files_keep_their_own_errors(net, tmp_path):
    net.save(tmp_path / "net.npz")
    loaded = ll.load_model(tmp_path / "net.npz")
    assert loaded.summary() == net.summary()
    early = loaded.restore(20)
    assert early.errors.loc[1, "net"] == pytest.approx(
        rmse(early.predict(net.windows(WAVE)[232:-1])[:, 0] - WAVE[240:])
    )
    assert len({one.errors.loc[1, "net"] for one in (net, early, early.retrain(WAVE, epochs=1))}) == 3


def test_a_net_stored_in_format_1_still_loads():
    stored = nets.load(Path(__file__).parent / "stored" / "sequence-net-1.npz")
    assert stored.predict(np.sin(np.arange(8) / 3)) == pytest.approx(np.sin(np.array([8, 12]) / 3), abs=0.2)
    assert stored.errors.index.tolist() == [1, 5]


def test_another_variable_is_forecast_by_name_or_as_y(effect):
    assert effect.errors.loc[2, "net"] < 0.1 * effect.errors.loc[2, "low_pass"]
    assert "channel effect" in effect.summary()
    expected = pytest.approx(100 + 5 * FRAME["cause"].iloc[-1], abs=1)
    assert effect.predict(FRAME[["effect", "cause"]].tail(8)) == expected
    assert effect.step(FRAME.iloc[-1][::-1], effect.follow(FRAME[:-1])[1])[0] == expected
    as_y = small(ahead=2).fit(FRAME.to_numpy().tolist(), FRAME["effect"])
    pd.testing.assert_frame_equal(as_y.errors, effect.errors)


def test_the_series_explainer_finds_the_step_that_a_forecast_rests_on(effect):
    windows = effect.windows(FRAME)
    # So small a net also heeds other steps a little: that one alone holds about 97% of the time.
    explainer = ll.TimeSeriesExplainer(
        effect, windows, window=1, channels="last", channel_names=list(FRAME), min_precision=0.85
    )
    anchor = explainer.explain(windows[windows[:, -1, 0].argmax()], target=ll.Between(105, None))
    assert anchor.certified
    assert [(condition.channel, condition.span) for condition in anchor.rule.conditions] == [(0, (7, 8))]


@pytest.mark.parametrize("net", ["lstm"], indirect=True)
def test_the_series_explainer_takes_one_of_several_distances(net):
    windows = net.windows(WAVE)
    peak = windows[net.predict(windows)[:, 0].argmax()]
    anchor = ll.TimeSeriesExplainer(net, windows, window=2).explain(peak, target={0: ll.Between(55, None)})
    assert anchor.certified
    assert (6, 8) in [condition.span for condition in anchor.rule.conditions]


def test_windows_with_a_gap_are_left_out():
    gappy = pd.Series(WAVE, dtype="Float64").mask(np.isin(np.arange(300), [0, 100, 270]))
    errors = small().fit(gappy.to_frame("level")).errors
    assert errors["n_values"].tolist() == [51, 51]  # the missing value, and the 8 whose window holds it
    assert (errors[["net", "stepwise"]].max(axis=1) < errors["low_pass"]).all()


def test_a_constant_series_and_a_far_offset():
    assert small().fit([0.1] * 300).predict([0.1] * 8).tolist() == [0.1, 0.1]
    pd.testing.assert_frame_equal(small().fit(WAVE + 1e10).errors, small().fit(WAVE).errors, rtol=1e-3)


def test_the_defaults_beat_both_baselines_on_sunspots(data_folder):
    errors = nets.SequenceNet().fit(pd.read_csv(data_folder / "monthly_sunspots.csv", index_col="Month")).errors
    assert errors.loc[1, "net"] < errors.loc[1, "low_pass"] < errors.loc[1, "last_value"]


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda net: small("lstn"), "one of 'rnn'"),
        (lambda net: small(ahead=0), "ahead must be"),
        (lambda net: small(ahead=[]), "ahead must be"),
        (lambda net: small(held_out=1.5), "share between 0 and 1"),
        (lambda net: small().errors, "not fitted"),
        (lambda net: small().fit([]), "expected one series"),
        (lambda net: small().fit(FRAME[[]]), "expected one series"),
        (lambda net: small().fit(WAVE[:15]), "12 of its 15 steps .* needs 13"),
        (lambda net: small().fit([1, None] * 50), "Every training window"),
        (lambda net: small().fit([*WAVE[:80], *[None] * 20]), "Every held-out value"),
        (lambda net: small().fit([*WAVE, np.inf]), "infinity"),
        (lambda net: small().fit(FRAME.assign(day="Monday")), "'day' holds no numbers"),
        (lambda net: small().fit(pd.Series(WAVE, pd.date_range("2000", periods=300)[::-1])), "out of order"),
        (lambda net: small().fit(WAVE, WAVE[1:]), "each of 300 steps"),
        (lambda net: small(target="efect").fit(FRAME), "channels are 'cause', 'effect'"),
        (lambda net: small(target=0).fit(WAVE, WAVE), "not both"),
        (lambda net: small(window=10_000).fit(np.zeros(20_000)), "the limit is"),
        (lambda net: net.retrain(FRAME, WAVE), "without y"),
        (lambda net: net.predict(FRAME), r"net.windows\(series\)"),
        (lambda net: net.predict(np.full((8, 2), np.nan)), "gap"),
        (lambda net: net.windows(FRAME[:3]), "fewer than one window"),
        (lambda net: net.follow(FRAME[["cause"]]), "'effect'"),
        (lambda net: net.step(1.0), "2 channels"),
        (lambda net: net.step([1, 2], nets.SequenceState((0.0,), 1)), "state must be"),
    ],
)
def test_bad_input_is_named(effect, act, message):
    with pytest.raises(ll.InputError, match=message):
        act(effect)


def test_the_study_reports_its_nets_and_says_that_sunspots_are_missing(monkeypatch, tmp_path):
    from leadline._studies import sine

    # Nets of one cheap shape stand in for the seven, each of which would be compiled.
    stand_in = dataclasses.replace(sine.NETS["window net of 8"], units=4)
    monkeypatch.setattr(sine, "NETS", dict.fromkeys(sine.NETS, stand_in))
    report = sine.run(1, tmp_path)
    assert report.figures["sine, last value, 6 ahead"] == pytest.approx(2**0.5 * np.sin(3 / 4), rel=0.01)
    assert report.figures["sine, LSTM of 8, 6 ahead"] < 0.1
    assert "departs" in str(report)  # the same net is no better with more cells
    report.save(tmp_path / "sine.html")
    assert "sunspots are left out" in (tmp_path / "sine.html").read_text()
