import numpy as np
import pandas as pd
import pytest

import leadline as ll

nets = pytest.importorskip("leadline.nets", exc_type=ImportError)

RNG = np.random.default_rng(0)
X = RNG.normal(size=(2000, 2))
LINE = RNG.uniform(-2, 2, 300)
EDGES = {
    "a constant column": (np.column_stack([X[:300], np.full(300, 7.0)]), X[:300, 0] * X[:300, 1]),
    "one dimension": (LINE, LINE**2),
}


@pytest.fixture(scope="module")
def adder():
    return nets.InverseNet(method="coupling", width=16, depth=3).fit(X, X.sum(axis=1), epochs=40, batch_size=128)


def test_samples_follow_the_known_posterior(adder):
    """Given their sum, the difference of two standard normals has mean 0 and variance 2."""
    samples = adder.sample(1.0, 4000)
    assert np.abs(samples.sum(axis=1) - 1).mean() < 0.1
    assert np.diff(samples).mean() == pytest.approx(0, abs=0.2)
    assert np.diff(samples).std() == pytest.approx(2**0.5, rel=0.15)


def test_forward_gives_y_and_a_normal_z_that_is_independent_of_it(adder):
    y, z = nets.CouplingMap(adder).forward(X, seed=0)
    assert np.abs(y[:, 0] - X.sum(axis=1)).mean() < 0.1
    np.testing.assert_allclose(z.mean(axis=0), 0, atol=0.15)
    np.testing.assert_allclose(np.cov(np.hstack([y / 2**0.5, z]).T), np.eye(3), atol=0.25)


@pytest.mark.parametrize("edge", EDGES)
def test_sixteen_blocks_stay_finite_and_go_back_exactly(edge):
    x, y = EDGES[edge]
    untrained = nets.InverseNet(method="coupling", width=8, depth=16).fit(x, y, epochs=0)
    trained = untrained.retrain(x, y, epochs=60, batch_size=60)
    assert trained.history.losses[-1] < trained.history.losses[0] / 4
    for net in (untrained, trained):
        maps = nets.CouplingMap(net)
        assert {weight.dtype for weight in net.weights().values()} == {np.dtype("float32")}
        np.testing.assert_allclose(maps.inverse(*maps.forward(x)), x, rtol=0, atol=1e-4)
        assert np.isfinite(net.sample(1.0, 100)).all()


def test_a_frame_comes_back_with_its_categories_and_whole_numbers():
    x = pd.DataFrame({"kind": pd.Categorical(list("abc") * 40), "count": range(120), "size": X[:120, 0]})
    maps = nets.CouplingMap(nets.InverseNet(method="coupling", depth=1).fit(x, ["low", "high"] * 60, epochs=0))
    y, z = maps.forward(x, seed=1)
    assert (y.shape, z.shape) == ((120, 2), (120, 3))
    pd.testing.assert_frame_equal(maps.inverse(y, z), x, atol=1e-4)


def test_a_saved_net_draws_the_same_samples(adder, tmp_path):
    adder.save(tmp_path / "net.npz")
    np.testing.assert_array_equal(nets.load(tmp_path / "net.npz").sample(0.5, 10), adder.sample(0.5, 10))


def test_the_last_activations_are_y_and_z(adder):
    parts = adder.activations((X, X.sum(axis=1)))
    assert list(parts) == ["blocks.0", "blocks.1", "output"]
    np.testing.assert_allclose(parts["output"][:, 1:], nets.CouplingMap(adder).forward(X)[1], atol=1e-4)


def test_bad_input_to_the_maps_is_named(adder):
    with pytest.raises(ll.InputError, match="not fitted"):
        nets.CouplingMap(nets.InverseNet(method="coupling"))
    with pytest.raises(ll.InputError, match="Only a fitted InverseNet"):
        nets.CouplingMap("net")
    with pytest.raises(ll.InputError, match=r"z must have the shape \(rows, 2\)"):
        nets.CouplingMap(adder).inverse([1.0], [[0.0, 0.0, 0.0]])
    with pytest.raises(ll.InputError, match="equally long"):
        nets.CouplingMap(adder).inverse([1.0, 2.0], [[0.0, 0.0]])
