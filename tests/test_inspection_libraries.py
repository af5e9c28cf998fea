"""Inspection of real Keras and PyTorch networks, in Python and from the command line."""

import copy
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import leadline as ll
from leadline import inspection
from leadline._cli import main
from leadline._report import Note
from leadline.inspection._reading import read

os.environ.setdefault("KERAS_BACKEND", "jax")
keras, torch = pytest.importorskip("keras"), pytest.importorskip("torch")
layers, nn = keras.layers, torch.nn

RNG = np.random.default_rng(0)
STEPS, IMAGES, ROWS = RNG.normal(size=(3, 5, 2)), RNG.normal(size=(20, 2, 6, 7)), RNG.normal(size=(40, 2))
TOKENS = RNG.integers(12, size=(400, 3))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def randomized(model):
    rng = np.random.default_rng(0)
    model.set_weights([rng.normal(size=weight.shape) / 2 for weight in model.weights])
    return model


@pytest.mark.filterwarnings("ignore:Layer .r. .* with a mask")  # Keras uses the mask, but passes it on no further
@pytest.mark.parametrize(
    "layer",
    [
        lambda: layers.LSTM(4, name="r", return_sequences=True),
        lambda: layers.GRU(4, name="r", go_backwards=True),
        lambda: layers.GRU(4, name="r", reset_after=False, recurrent_activation="hard_sigmoid"),
        lambda: layers.SimpleRNN(4, name="r", use_bias=False, stateful=True),
    ],
)
def test_keras_gates_give_the_layers_own_output(layer):
    model, x = (
        randomized(keras.Sequential([keras.Input(batch_shape=STEPS.shape), layers.Masking(), layer()])),
        STEPS.copy(),
    )
    x[0, 2] = 0
    seen, rnn = read(model).trace(x), model.layers[-1]
    states = seen["r.state"] if rnn.return_sequences else seen["r.state"][:, 0 if rnn.go_backwards else -1]
    assert states[1:] == pytest.approx(np.asarray(model(x))[1:], abs=1e-5)
    assert (seen["r.state"][0, 2] == seen["r.state"][0, 3 if rnn.go_backwards else 1]).all()
    assert "call" not in vars(rnn)


def test_a_functional_keras_model_with_branches_is_matched():
    def build():
        a, b, shared = keras.Input((2,)), keras.Input((2,)), layers.Dense(3, "tanh")
        inner = keras.Sequential([layers.Dense(4, "tanh")])
        return keras.Model([a, b], layers.Dense(1)(layers.Concatenate()([shared(a), inner(b)])))

    first, second = randomized(build()), build()
    a, a_bias, b, b_bias, out, out_bias = first.get_weights()
    second.set_weights([a[:, ::-1], a_bias[::-1], -b, -b_bias, np.vstack([out[2::-1], -out[3:]]), out_bias])
    assert inspection.diff(first, second, (ROWS[:3], ROWS[3:6])).same


def test_a_keras_file_loads_in_safe_mode_and_a_history_is_drawn(tmp_path):
    model = keras.Sequential([keras.Input((6, 7, 2)), layers.Conv2D(3, 2, name="c"), layers.Flatten(), layers.Dense(1)])
    x = np.moveaxis(IMAGES[:3], 1, 3)
    model.compile(loss="mse")
    history = model.fit(x, np.ones(3), epochs=2, verbose=0)
    assert inspection.training_curves(history).figures["loss"] == history.history["loss"][-1]
    model.save(tmp_path / "a.keras")
    assert inspection.diff(model, ll.load_model(tmp_path / "a.keras"), x).same
    assert (inspection.weights(model, parts="c").blocks[-1].images[3] == model.get_weights()[0][:, :, 1, 1]).all()
    keras.Sequential([keras.Input((2,)), layers.Lambda(lambda x: x + 1)]).save(tmp_path / "code.keras")
    with pytest.raises(ll.InputError, match="Lambda"):
        ll.load_model(tmp_path / "code.keras")


class Reader(nn.Module):
    def __init__(self, rnn, packs=False):
        super().__init__()
        self.head, self.rnn, self.packs = nn.Linear(rnn.hidden_size * (1 + rnn.bidirectional), 1), rnn, packs

    def forward(self, x):
        x = x.transpose(0, 1)
        if self.packs:
            packed = nn.utils.rnn.pack_padded_sequence(x, [2, 5, 4], enforce_sorted=False)
            return self.head(nn.utils.rnn.pad_packed_sequence(self.rnn(packed)[0])[0][0])
        return self.head(self.rnn(x)[0][-1])


@pytest.mark.parametrize("kind", ["LSTM", "GRU", "RNN"])
@pytest.mark.parametrize("packs", [False, True])
def test_torch_gates_give_the_layers_own_output(kind, packs):
    seen = read(Reader(getattr(nn, kind)(2, 4, num_layers=2, bidirectional=True), packs)).trace(STEPS)
    states = np.concatenate([seen["rnn.l1.state"], seen["rnn.l1_reverse.state"]], axis=2)
    assert states[:, :2] == pytest.approx(seen["rnn"][:, :2], abs=1e-5)
    assert ("rnn.l0.forget_gate" in seen, "rnn.l0.reset_gate" in seen) == (kind == "LSTM", kind == "GRU")


def test_gates_that_do_not_give_the_output_are_left_out():
    class Doubled(nn.GRU):
        def forward(self, x):
            return 2 * super().forward(x)[0], None

    notes = [block.text for block in inspection.activations(Reader(Doubled(2, 4)), STEPS).blocks if type(block) is Note]
    assert notes[0].startswith("The gates of rnn are left out")


def test_a_permuted_and_mirrored_lstm_is_the_same():
    first = Reader(nn.LSTM(2, 4))
    second, order, signs = copy.deepcopy(first), torch.tensor([2, 0, 3, 1]), torch.tensor([1.0, -1, -1, 1])
    for weight in second.rnn.parameters():
        gates = weight.data.reshape(4, 4, -1)[:, order]
        gates[2] *= signs[:, None]
        weight.data = gates.reshape(weight.shape)
    for weight in second.rnn.weight_hh_l0, second.head.weight:
        weight.data = weight.data[:, order] * signs
    assert inspection.diff(first, second, STEPS).same


def test_a_torch_cnn_is_matched_and_left_as_it_was():
    parts = nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.ReLU(inplace=True), nn.Dropout(), nn.Flatten(), nn.Linear(80, 3)
    first, order = nn.Sequential(*parts).double(), [3, 0, 1, 2]
    first(torch.tensor(IMAGES))
    first[3].eval()
    second, state = copy.deepcopy(first), copy.deepcopy(first.state_dict())
    for tensor in *second[:2].parameters(), second[1].running_mean, second[1].running_var:
        tensor.data = tensor.data[order]
    second[5].weight.data = second[5].weight.data.reshape(3, 4, 20)[:, order].reshape(3, 80)
    assert inspection.diff(first, second, IMAGES, classes=True).same
    seen = read(first).trace(torch.tensor(IMAGES).float())
    assert (seen["2"].shape, seen["2"].dtype, seen["1"].min() < 0) == ((20, 4, 5, 4), np.float64, True)
    with pytest.raises(ll.ModelError, match="failed on the data"):
        inspection.activations(first, ROWS)
    assert [part.training for part in first] == [True, True, True, False, True, True]
    assert not any(part._forward_hooks for part in first.modules())
    assert all(torch.equal(state[name], tensor) for name, tensor in first.state_dict().items())


def test_one_altered_token_is_named_with_its_rows():
    first = nn.Sequential(nn.Embedding(12, 5), nn.Flatten(), nn.Linear(15, 2))
    second = copy.deepcopy(first)
    second[0].weight.data[7] += 2
    found = inspection.diff(first, second, TOKENS)
    assert [(move.token, move.position) for move in found.tokens] == [(7, None)]
    assert found.tokens[0].n_rows == (TOKENS == 7).any(axis=1).sum()
    assert found.tokens[0].n_changed == found.n_changed > 0


def test_unrelated_embeddings_tell_no_story_of_groups():
    first, second = (nn.Sequential(nn.Embedding(12, 2), nn.Flatten(), nn.Linear(6, 1)) for _ in range(2))
    found = inspection.diff(first, second, TOKENS)
    assert found.tokens[0].distance > 0.5
    assert not any(move.changed_group for move in found.tokens)


def test_a_probe_follows_a_unit_through_time():
    model = nn.RNN(2, 3, batch_first=True)
    x = RNG.normal(size=(30, 5, 2))
    found = inspection.probe(model, "rnn.state", x, model(torch.tensor(x).float())[0][..., 2])
    assert (found.verdict, found.unit, found.n_units) == ("exact", 2, 3)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for name in "abc":
        torch.save(net := nn.Sequential(nn.Linear(2, 3), nn.Tanh(), nn.Linear(3, 1)), f"{name}.pt")
    torch.save(net.state_dict(), "state.pt")
    unit = net[0](torch.tensor(ROWS).float())[:, 1].detach().numpy()
    pd.DataFrame(ROWS, columns=["u", "v"]).assign(unit=unit).to_csv("rows.csv", index=False)
    np.save("rows.npy", ROWS)

    def run(line):
        with pytest.raises(SystemExit) as stopped:
            main(["inspect", *line.split(), "--json"])
        out, err = capsys.readouterr()
        return (stopped.value.code, err) if stopped.value.code else json.loads(out)

    return run


def test_the_command_goes_by_the_number_of_networks(run):
    assert run("a.pt --trust")["figures"] == {"layers": 2, "weights": 13}
    assert run("a.pt --trust --data rows.csv --drop unit --part 0,1 -o a.html")["figures"]["parts"] == 4
    assert "Activations of the PyTorch module" in Path("a.html").read_text(encoding="utf-8")
    assert [run(f"a.pt {other} --trust --data rows.npy")["same"] for other in ("a.pt", "b.pt")] == [True, False]
    assert run("a.pt b.pt a.pt --trust --data rows.npy")["figures"]["most unusual"] == "b.pt"
    found = run("c.pt --trust --data rows.csv --probe 0 --expected unit")
    assert (found["verdict"], found["unit"]) == ("exact", 1)


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("a.pt", 1, "pass --trust"),
        ("state.pt --trust", 1, "not a whole module"),
        ("a.pt b.pt --trust", 2, "need --data"),
        ("a.pt --trust --data rows.npy --probe 0", 2, "go together"),
        ("a.pt --trust --data rows.npy --probe 0 --expected unit", 1, "must name a .npy file"),
    ],
)
def test_the_command_says_what_is_wrong(run, line, code, message):
    found, err = run(line)
    assert (found, message in err) == (code, True)
