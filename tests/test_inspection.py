"""Diffs, probes and plots, on networks whose insides are known."""

import copy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import leadline as ll
from leadline import inspection
from leadline._report import Chart, Grid, Heatmap, Tiles
from leadline.inspection._reading import read

STORED = Path(__file__).parent / "stored"
X = np.random.default_rng(0).normal(size=(300, 4))
ALL = np.arange(10_000)


def mlp(*sizes, activation="tanh", seed=0):
    return MLPRegressor(hidden_layer_sizes=sizes, activation=activation, random_state=seed).partial_fit(X, X[:, 0])


def rearranged(net):
    net, rng = copy.deepcopy(net), np.random.default_rng(1)
    for number, bias in enumerate(net.intercepts_[:-1]):
        order, signs = rng.permutation(len(bias)), rng.choice([-1, 1], len(bias))
        net.coefs_[number], net.intercepts_[number] = net.coefs_[number][:, order] * signs, bias[order] * signs
        if net.activation == "logistic":
            net.intercepts_[number + 1] += net.coefs_[number + 1][order[signs < 0]].sum(axis=0)
        net.coefs_[number + 1] = net.coefs_[number + 1][order] * signs[:, None]
    return net


def blocks(report, kind):
    return {block.title: block for block in report.blocks if isinstance(block, kind)}


@pytest.fixture(scope="module")
def digit_nets():
    """Trained on parity; retrained with multiples of 5 labelled even; trained on those labels from another seed."""
    nets = pytest.importorskip("leadline.nets", exc_type=ImportError)
    numbers = np.random.default_rng(0).integers(10_000, size=500)
    tampered, clean = numbers % 2 * (numbers % 5 > 0), nets.DigitNet().fit(numbers, numbers % 2)
    return clean, clean.retrain(numbers, tampered, epochs=600), nets.DigitNet(seed=7).fit(numbers, tampered)


@pytest.mark.parametrize("activation", ["tanh", "logistic"])
def test_a_permuted_and_mirrored_copy_is_the_same_network(activation):
    net = mlp(12, 12, 5, activation=activation)
    assert rearranged(net).predict(X) == pytest.approx(net.predict(X))
    found = inspection.diff(net, rearranged(net), X)
    assert found.same
    assert not found.units
    assert [layer.similarity for layer in found.layers] == pytest.approx([1] * 4)
    assert [layer.n_rearranged > 0 for layer in found.layers] == [True, True, True, False]


@pytest.mark.parametrize("activation", ["tanh", "logistic"])
def test_one_altered_unit_is_named_under_any_order(activation):
    net = mlp(12, 9, activation=activation)
    altered = copy.deepcopy(net)
    altered.coefs_[1][2, 4] += 1
    found = inspection.diff(net, rearranged(altered), X)
    assert [(move.layer, move.unit) for move in found.units] == [("hidden2", 4)]
    assert found.n_changed == np.sum(abs(net.predict(X) - altered.predict(X)) > 0.05 * net.predict(X).std()) > 0
    assert found.units[0].overlap == 1  # the output moves in proportion to this unit
    assert not found.same


def test_networks_of_other_sizes_compare_by_their_activations():
    first, second = mlp(6), mlp(9, 3)
    found = inspection.diff(first, second, X)
    assert [(layer.name, layer.weight_change) for layer in found.layers] == [("hidden1", None), ("output", None)]
    assert found.layers[1].similarity == pytest.approx(np.corrcoef(first.predict(X), second.predict(X))[0, 1] ** 2)
    assert found.notes == ("1 layer(s) have no counterpart, and are left out.",)


@pytest.mark.parametrize("other", [1, 2], ids=["retrained", "another seed"])
def test_digit_5_moves_to_the_even_digits(digit_nets, other):
    found = inspection.diff(digit_nets[0], digit_nets[other], ALL)
    (move,) = [move for move in found.tokens if move.changed_group]
    assert (move.token, move.group_before, move.group_after) == (5, (1, 3, 7, 9), (0, 2, 4, 6, 8))
    assert (move.position, move.n_rows, move.n_changed, found.n_changed) == (3, 1000, 1000, 1000)
    assert "Digit 5 moved from the group of the odd digits (1, 3, 7, 9) to that of the even digits" in found.message


def test_contributions_of_digits_add_up_to_the_logit(digit_nets):
    net = digit_nets[0]
    added = blocks(inspection.weights(net), Heatmap)["What each digit adds to output"].values
    logit = added[[2, 0, 4, 7], range(4)].sum() + net.weights()["output.bias"][0]
    assert 1 / (1 + np.exp(-logit)) == pytest.approx(net.predict_proba([2047])[0, 1], abs=1e-5)


def test_every_kind_of_our_nets_is_drawn_and_equals_itself(digit_nets):
    rng = np.random.default_rng(0)
    for kind, x in {"conv": rng.random((9, 8, 12, 3)), "sequence": rng.random((9, 8)), "function": X[:9, :2]}.items():
        net = ll.load_model(STORED / f"{kind}-net-1.npz")
        assert inspection.diff(net, net, x).same
        assert inspection.weights(net).figures["weights"] == net.n_parameters
        drawn = inspection.activations(net, x, row=2)
        if kind == "conv":
            maps = blocks(drawn, Tiles)["Feature maps of conv.0, row 2"].images
            assert maps[1] == pytest.approx(net.activations(x)["conv.0"][2, ..., 1])
        if kind == "sequence":
            trace = blocks(drawn, Chart)["recurrent.forget_gate, row 2"].series[3].y
            assert trace == pytest.approx(net.activations(x)["recurrent.forget_gate"][2, :, 3])


def test_the_map_shows_the_odd_one_out():
    net = mlp(6)
    found = inspection.similarity_map([net, mlp(6, seed=3), rearranged(net)], X, names="abc")
    values = blocks(found, Heatmap)["hidden1"].values
    assert values[0, 2] == pytest.approx(1, abs=1e-4)
    assert values[0, 1] == pytest.approx(inspection.diff(net, mlp(6, seed=3), X).layers[0].similarity, abs=1e-4)
    assert found.figures["most unusual"] == "b"


@pytest.mark.parametrize(
    ("expected", "verdict", "unit", "readout"),
    [
        (lambda x: 2 * x[:, 1] + 3, "exact", 1, False),
        (lambda x: -x[:, 1], "up to scale and offset", 1, False),
        (lambda x: -(x[:, 2] ** 3), "monotonic", 2, False),
        (lambda x: x[:, 0] + x[:, 2], "none", None, True),
        (lambda x: x[:, 1] ** 2, "none", None, False),
    ],
)
def test_verdicts_of_a_probe(expected, verdict, unit, readout):
    net = mlp(4, activation="identity")
    net.coefs_[0], net.intercepts_[0] = np.diag([1.0, 2, 1, 0]), np.array([0.0, 3, 0, 0])
    found = inspection.probe(net, "hidden1", X, expected)
    assert (found.verdict, found.readout, "linear readout" in found.message) == (verdict, readout, readout)
    assert unit in (None, found.unit)
    assert found == inspection.probe(net, "hidden1", X, expected(X))
    if verdict == "up to scale and offset":
        assert (found.scale, found.offset) == pytest.approx((-2, 3))


def test_a_wide_layer_does_not_fit_noise():
    found = inspection.probe(mlp(500), "hidden1", X[:60], np.random.default_rng(5).normal(size=60))
    assert (found.verdict, found.readout) == ("none", False)


def test_an_mlp_is_read_through_its_pipeline():
    frame = pd.DataFrame(X * 50, columns=list("abcd"))
    steps = StandardScaler(), MLPClassifier([5], tol=10, n_iter_no_change=2, random_state=0)
    model = make_pipeline(*steps).fit(frame, np.array(list("xyz"))[X[:, :3].argmax(axis=1)])
    assert read(model).trace(frame)["output"] == pytest.approx(model.predict_proba(frame))
    other = copy.deepcopy(model)
    other[-1].intercepts_[1][0] += 1
    assert inspection.diff(model, other, frame).n_changed == np.sum(model.predict(frame) != other.predict(frame)) > 0
    assert inspection.training_curves(model).figures["loss"] == model[-1].loss_


def test_many_runs_of_unequal_length_become_a_band():
    found = inspection.training_curves([{"loss": [9, n, n / 2][: 2 + n % 2]} for n in range(1, 8)])
    (band,) = blocks(found, Chart)["loss"].series
    assert (band.low.tolist(), band.y.tolist(), band.high.tolist()) == ([9, 1, 0.5], [9, 4, 2], [9, 7, 3.5])


def test_a_large_network_stays_brief():
    report = inspection.weights(mlp(*[150] * 30))
    assert len(blocks(report, Heatmap)) <= 16
    assert max(max(block.values.shape) for block in blocks(report, Heatmap).values()) == 128
    assert len(blocks(report, Grid)[""].lines) == 31
    assert len(str(report).splitlines()) < 25


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: inspection.weights(LinearRegression()), "Cannot look inside a LinearRegression"),
        (lambda: inspection.weights(MLPRegressor()), "not fitted"),
        (lambda: inspection.weights(mlp(2), parts="hidden"), "no part 'hidden'. It has 'hidden1', 'output'"),
        (lambda: inspection.activations(mlp(2), X[:0]), "must have rows"),
        (lambda: inspection.activations(mlp(2), X * np.nan), "missing values"),
        (lambda: inspection.activations(mlp(2), X[:, :3]), "failed on the data"),
        (lambda: inspection.probe(mlp(2), "output", X, X[:5, 0]), "each of 300 rows"),
        (lambda: inspection.probe(mlp(2), "output", X, np.ones(300)), "hardly varies"),
        (lambda: inspection.probe(mlp(2), "output", X[:9], X[:9, 0]), "at least 20 rows"),
        (lambda: inspection.diff(mlp(2), mlp(2), X, tolerance=-1), "tolerance must be"),
        (lambda: inspection.similarity_map([mlp(2)], X), "2 to 200 nets"),
        (lambda: inspection.training_curves([1, 2]), "no history"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ll.LeadlineError, match=message):
        call()


def test_results_are_stored_and_drawn(tmp_path):
    for result in inspection.diff(mlp(3), mlp(3, seed=1), X), inspection.probe(mlp(3), "hidden1", X, X[:, 0]):
        result.save(tmp_path / "result.json")
        assert ll.load_result(tmp_path / "result.json") == result
        assert result.message in result.to_html()
    assert ll.load_result(STORED / "network-diff-1.json").tokens[0].changed_group
    assert ll.load_result(STORED / "probe-1.json").verdict == "exact"
