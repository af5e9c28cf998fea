"""Function nets: their layouts, their arithmetic and Levenberg-Marquardt."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import leadline as ll

pytest.importorskip("jax")
from leadline import nets
from leadline._studies import find_study
from leadline.nets import Concat, FunctionNet, Module, _marquardt

RNG = np.random.default_rng(0)
SIDES, UNSEEN = (pd.DataFrame(RNG.uniform(0.5, 10, (200, 2)), columns=["a", "b"]) for _ in range(2))
LINE = np.linspace(0, 1, 60)
MODULAR = Module("a2", 8).on("a") + Module("b2", 8).on("b") >> Module("root", 8)
SGD = {"optimizer": "sgd", "learning_rate": 0.001}


def length(sides):
    return np.hypot(sides["a"], sides["b"]).to_numpy()


def untrained(layout, y=None):
    return FunctionNet(layout).fit(SIDES, length(SIDES) if y is None else y, epochs=0, **SGD)


def by_hand(weights, name, inputs):
    hidden = 1 / (1 + np.exp(-np.asarray(inputs) @ weights[f"{name}.hidden.weight"] - weights[f"{name}.hidden.bias"]))
    return hidden @ weights[f"{name}.weight"] + weights[f"{name}.bias"]


@pytest.fixture(scope="module")
def guided():
    return FunctionNet(MODULAR).fit(SIDES, {"output": length(SIDES), "a2": SIDES["a"] ** 2, "b2": SIDES["b"] ** 2})


def test_sizes_and_names():
    flat = untrained(145)
    modular = untrained(Module("a2", 64).on(0) + Module("b2", 64).on(1) >> Module("root", 64))
    assert (flat.n_parameters, modular.n_parameters) == (581, 579)
    assert list(flat.weights()) == ["hidden.weight", "hidden.bias", "output.weight", "output.bias"]
    assert list(modular.activations(SIDES)) == ["a2.hidden", "a2", "b2.hidden", "b2", "root.hidden", "root", "output"]
    assert 0.95 < abs(flat.weights()["hidden.weight"]).max() / np.sqrt(6 / 147) <= 1


def test_sharing_and_concatenation_by_hand():
    square = Module("square", 3, outputs=2)
    net = untrained(Concat([square.on("b"), square.on("a")]) >> Module("root", 4))
    weights = net.weights()
    both = [by_hand(weights, "square", SIDES[[side]]) for side in "ba"]
    assert net.n_parameters == 14 + 25
    np.testing.assert_allclose(net.activations(SIDES)["square#2"], both[1], atol=1e-5)
    np.testing.assert_allclose(net.predict(SIDES), by_hand(weights, "root", np.hstack(both))[:, 0], atol=1e-5)


def test_sgd_is_the_arithmetic_of_keras(monkeypatch):
    monkeypatch.setenv("KERAS_BACKEND", "jax")
    keras = pytest.importorskip("keras")
    targets = {"output": length(SIDES), "a2": SIDES["a"].to_numpy() ** 2}
    start = FunctionNet(MODULAR, loss_weights={"a2": 0.1}).fit(SIDES, targets, epochs=0, **SGD)
    layers = [keras.layers.Dense(*how) for _ in range(3) for how in ((8, "sigmoid"), (1,))]
    sides = keras.Input((2,))
    a2, b2 = layers[1](layers[0](sides[:, :1])), layers[3](layers[2](sides[:, 1:]))
    model = keras.Model(sides, [layers[5](layers[4](a2 + b2)), a2])
    model.compile(keras.optimizers.SGD(0.001), ["mse", "mse"], loss_weights=[1.0, 0.1])
    theirs = [weight for layer in layers for weight in layer.weights]
    for weight, ours in zip(theirs, start.weights().values(), strict=True):
        weight.assign(ours)
    losses = [model.train_on_batch(SIDES.to_numpy(), list(targets.values()), return_dict=True) for _ in range(5)]
    net = start.retrain(SIDES, targets, epochs=5, batch_size=200, **SGD)
    assert net.history.losses[0] == pytest.approx(losses[0]["loss"], rel=1e-5)
    for weight, ours in zip(theirs, net.weights().values(), strict=True):
        np.testing.assert_allclose(ours, weight.value, atol=1e-5)


def test_auxiliary_targets_make_branches_compute_them(guided):
    assert guided.squared_error(UNSEEN, length(UNSEEN)) < 1e-3
    np.testing.assert_allclose(guided.activations(UNSEEN)["b2"][:, 0], UNSEEN["b"] ** 2, atol=0.1)


def test_frames_are_read_by_name_and_arrays_by_position(guided):
    for rows in (UNSEEN.assign(c=1)[["c", "b", "a"]], pl.DataFrame(UNSEEN.to_dict("list")), UNSEEN.to_numpy()):
        assert (guided.predict(rows) == guided.predict(UNSEEN)).all()


def test_unscaled_data_with_outputs_of_unlike_sizes():
    x = np.column_stack([1990 + 3 * SIDES["a"], 1e-6 * SIDES["b"], np.full(200, 0.1)])
    y = np.column_stack([1e7 + 1e6 * np.sin(SIDES["a"] / 2), 1e-8 * SIDES["a"] * SIDES["b"]])
    errors = FunctionNet((12, 8)).fit(x[:150], y[:150]).predict(x[150:]) - y[150:]
    assert (np.mean(errors**2, axis=0) < 1e-3 * y.var(axis=0)).all()


def test_exact_data_is_fitted_and_noise_is_not():
    wave, noise = np.sin(9 * LINE), np.random.default_rng(1).normal(0, 0.3, 60)
    exact, noisy = nets.fit_each([FunctionNet()] * 2, [(LINE, wave), (LINE, wave + noise)])
    assert exact.squared_error(LINE, wave) < 1e-5
    assert noisy.squared_error(LINE, wave) < 0.3 * np.mean(noise**2)


@pytest.mark.parametrize(("limit", "size", "units"), [("MAX_EXACT_WEIGHTS", 1, 9), ("MAX_JACOBIAN_CELLS", 200, 10)])
def test_large_nets_and_data_take_other_routes(monkeypatch, limit, size, units):
    monkeypatch.setattr(_marquardt, limit, size)
    net = FunctionNet(units).fit(LINE, np.exp(2 * LINE), batch_size=32)
    assert len(net.history.losses) == 60
    assert net.squared_error(LINE, np.exp(2 * LINE)) < 1e-3


def test_trained_modules_assemble_and_nest(guided):
    square, root = guided.as_module("square", part="a2"), guided.as_module("root", part="root")
    assembled = FunctionNet(square.on("a") + square.on("b") >> root).assemble(SIDES)
    assert assembled.n_parameters == 50
    assert assembled.squared_error(UNSEEN, length(UNSEEN)) < 1e-3
    inner = FunctionNet(assembled.as_module("whole")).assemble(SIDES[["b", "a"]])
    outer = FunctionNet(inner.as_module("again", part="whole")).assemble(SIDES)
    np.testing.assert_allclose(inner.predict(UNSEEN), assembled.predict(UNSEEN), rtol=1e-6)
    np.testing.assert_allclose(outer.activations(UNSEEN)["again.root"][:, 0], assembled.predict(UNSEEN), rtol=1e-6)


def test_a_frozen_net_as_a_layer_stays_and_saves(guided, tmp_path):
    layout = guided.as_module("length", frozen=True) >> Module("log", 6)
    net = FunctionNet(layout).fit(SIDES, np.log(length(SIDES)), epochs=40)
    assert all((net.weights()[f"length.{name}"] == weight).all() for name, weight in guided.weights().items())
    assert net.squared_error(UNSEEN, np.log(length(UNSEEN))) < 1e-3
    net.save(tmp_path / "net.npz")
    loaded = ll.load_model(tmp_path / "net.npz")
    assert loaded.layout == layout
    assert (loaded.predict(UNSEEN) == net.predict(UNSEEN)).all()


def test_transferred_weights_go_on_learning(guided):
    start = untrained(guided.as_module("square", part="a2").on("b"))
    assert (start.weights()["square.weight"] == guided.weights()["a2.weight"]).all()
    net = start.retrain(SIDES, length(SIDES), optimizer="adam", epochs=1, frozen=["square.hidden", "square.weight"])
    assert [name for name, weight in net.weights().items() if (weight != start.weights()[name]).any()] == [
        "square.bias"
    ]


def test_a_net_stored_in_format_1_still_loads():
    net = nets.load(Path(__file__).parent / "stored" / "function-net-1.npz")
    assert net.squared_error(UNSEEN, length(UNSEEN)) < 1e-2


def test_a_column_that_rounding_would_blur_is_named(caplog):
    FunctionNet(2).fit(1.7e9 + 3600 * LINE, LINE, epochs=0, **SGD)
    assert "Subtract about 1.7e+09" in caplog.text


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda net: Module(64), "name is made of"),
        (lambda net: Module("m", 0), "units must be"),
        (lambda net: Module("m", activation="step"), "activation must be"),
        (lambda net: Module("m") >> net, "take as_module"),
        (lambda net: untrained(net), "take as_module"),
        (lambda net: untrained(Module("m").on("c")), "asks for the input 'c'"),
        (lambda net: untrained(Module("m", 2) + Module("m", 3)), "Two different modules"),
        (lambda net: untrained(Module("m").on("a") + Module("m")), "is shared"),
        (lambda net: untrained(Module("m", outputs=2) + Module("n")), "equally many outputs"),
        (lambda net: untrained(Module("m") >> Module("output")), "kept for"),
        (lambda net: untrained(net.as_module("m", part="a2")), "trained on 1 input"),
        (lambda net: untrained((10**5, 10**5)), "the limit is"),
        (lambda net: untrained(3, {"a2": LINE}), "under 'output'"),
        (lambda net: untrained(3, {"output": SIDES, "a2": SIDES}), "target for 'a2'"),
        (lambda net: FunctionNet(loss_weights={"a2": 1}).fit(LINE, LINE), "loss_weights"),
        (lambda net: FunctionNet(MODULAR).assemble(SIDES), "not trained"),
        (lambda net: FunctionNet().fit([], []), "no rows"),
        (lambda net: net.as_module("m", part="c2"), "no module 'c2'"),
        (lambda net: net.retrain(SIDES, SIDES), "has 2 column"),
        (lambda net: net.retrain(SIDES, LINE), "equally long"),
        (lambda net: net.predict([3, 4]), "a row of 2"),
        (lambda net: nets.DigitNet().fit([1, 2], [1, 0], optimizer="levenberg-marquardt"), "only a FunctionNet"),
    ],
)
def test_bad_input_is_named(guided, act, message):
    with pytest.raises(ll.InputError, match=message):
        act(guided)


def test_the_study_tells_free_branches_from_guided_ones():
    figures = find_study("pythagoras")(seeds=1).figures
    assert (figures["modular: exact branches"], figures["auxiliary: exact branches"]) == (0, 1)
    assert (
        figures["assembled: squared error"] < figures["flat: squared error"] < figures["modular: squared error"] < 0.1
    )
    assert [figures[f"assembled: triples right, {how}"] for how in ("as they are", "with_scaling")] == [0, 1]
