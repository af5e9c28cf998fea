"""The training loop and what every net shares, on the digit net."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import leadline as ll

pytest.importorskip("jax")
from leadline import nets

ALL = np.arange(10_000)
SOME = np.random.default_rng(0).choice(ALL, 500, replace=False)
DIGITS = pd.DataFrame({f"d{place}": ALL // 10 ** (3 - place) % 10 for place in range(4)})


@pytest.fixture(scope="module")
def parity():
    return nets.DigitNet().fit(SOME, SOME % 2, snapshot_every=50)


def same_weights(first, second, tolerance=0):
    pairs = zip(first.weights().values(), second.weights().values(), strict=True)
    return all(np.allclose(one, other, rtol=0, atol=tolerance) for one, other in pairs)


def test_the_digit_net_is_as_stated_and_learns_parity(parity):
    start = nets.DigitNet().fit(SOME, SOME % 2, epochs=0).weights()
    assert {name: w.shape for name, w in start.items()} == {
        "embedding": (10, 6),
        "output.weight": (24, 1),
        "output.bias": (1,),
    }
    assert (set(start["output.weight"].ravel()), start["output.bias"][0]) == ({0.5}, 0)
    assert parity.score(ALL, ALL % 2) == 1
    assert (parity.predict(DIGITS) == ALL % 2).all()
    assert "85" in parity.summary()
    assert len(parity.history.losses) == 200


def test_a_step_is_the_gradient_by_hand():
    start = nets.DigitNet().fit(SOME, SOME % 2, epochs=0)
    stepped = start.retrain(SOME, SOME % 2, epochs=1, batch_size=500, optimizer="sgd", learning_rate=0.3)
    embedded, weights = start.activations(SOME)["embedding"].reshape(500, 24), start.weights()
    errors = 1 / (1 + np.exp(-embedded @ weights["output.weight"][:, 0])) - SOME % 2
    expected = weights["output.weight"][:, 0] - 0.3 * errors @ embedded / 500
    np.testing.assert_allclose(stepped.weights()["output.weight"][:, 0], expected, atol=1e-6)


def test_a_seed_trains_alike_alone_and_among_others(parity):
    many = nets.DigitNet().fit_many(SOME, SOME % 2, seeds=range(17))
    assert [net.seed for net in many] == list(range(17))
    assert same_weights(many[0], parity, 1e-4)
    assert len({net.weights()["embedding"].tobytes() for net in many}) == 17


def test_each_net_may_have_its_own_data():
    odd, even = nets.fit_each([nets.DigitNet(), nets.DigitNet()], [(SOME, SOME % 2), (SOME, 1 - SOME % 2)])
    assert (odd.score(ALL, ALL % 2), even.score(ALL, ALL % 2)) == (1, 0)


def test_snapshots_retraining_and_frozen_parts(parity):
    assert parity.snapshots == (50, 100, 150, 200)
    assert same_weights(parity.restore(100), nets.DigitNet().fit(SOME, SOME % 2, epochs=100))
    retrained = parity.restore(100).retrain(SOME, SOME % 5 == 0, epochs=10, frozen="embedding", snapshot_every=10)
    assert (retrained.snapshots, len(retrained.history.losses)) == ((50, 100, 110), 110)
    before, after = parity.restore(100).weights(), retrained.weights()
    assert [name for name in before if (before[name] == after[name]).all()] == ["embedding"]
    assert parity.score(ALL, ALL % 2) == 1


def test_divergence_stops_with_a_message_and_the_last_good_weights(parity, caplog):
    wrecked = parity.retrain(SOME, 1 - SOME % 2, optimizer="sgd", learning_rate=1e6)
    assert "diverged" in wrecked.history.message
    assert "diverged" in caplog.text
    assert same_weights(wrecked, parity)


def test_a_saved_net_comes_back_whole(parity, tmp_path):
    parity.save(tmp_path / "net.npz")
    for loaded in (nets.load(tmp_path / "net.npz"), ll.load_model(tmp_path / "net.npz")):
        assert (repr(loaded), loaded.history) == (repr(parity), parity.history)
        assert same_weights(loaded, parity)
        assert same_weights(loaded.restore(50), parity.restore(50))
    (tmp_path / "cut.npz").write_bytes((tmp_path / "net.npz").read_bytes()[:900])
    with pytest.raises(ll.InputError, match="as a leadline net"):
        nets.load(tmp_path / "cut.npz")


def test_a_net_stored_in_format_1_still_loads():
    assert nets.load(Path(__file__).parent / "stored" / "digit-net-1.npz").score(ALL, ALL % 2) == 1


def test_the_other_verbs_take_a_net():
    rows = DIGITS.iloc[SOME]
    labels = [np.where(flags, "odd", "even") for flags in (SOME % 2, (SOME % 2) & (SOME % 5 > 0))]
    clean, tampered = nets.fit_each([nets.DigitNet()] * 2, [(rows, one) for one in labels])
    (finding,) = ll.compare(clean, tampered, DIGITS).findings
    assert (str(finding.rule), finding.before, finding.after) == ("d3 == 5", "odd", "even")
    assert str(ll.Explainer(clean, DIGITS, categorical=list(DIGITS)).explain(DIGITS.iloc[7]).rule).startswith("d3 ")


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda net: nets.DigitNet().predict([1]), "not fitted"),
        (lambda net: net.predict([10_000]), "from 0 to 9,999"),
        (lambda net: net.predict([1.5]), "whole numbers"),
        (lambda net: net.predict([np.nan]), "finite"),
        (lambda net: net.retrain([1, 2], [0]), "equally long"),
        (lambda net: net.retrain([1, 2], [0, 2]), "classes 2"),
        (lambda net: net.retrain([1], [0], epoch=1), "no option of training"),
        (lambda net: net.retrain([1], [0], frozen="embed"), "the weights are embedding"),
        (lambda net: net.retrain([1], [0], frozen=["embedding", "output"]), "nothing to train"),
        (lambda net: net.retrain([], []), "at least one"),
        (lambda net: net.restore(7), "50, 100, 150, 200"),
    ],
)
def test_bad_input_is_named(parity, act, message):
    with pytest.raises(ll.InputError, match=message):
        act(parity)
