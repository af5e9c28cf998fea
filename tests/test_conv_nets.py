"""The convolutional classifier, against Keras and on images whose class is known."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.model_selection import train_test_split

import leadline as ll
from leadline._models import as_predictor

pytest.importorskip("jax")
from leadline import nets
from leadline._studies import digits

SMALL = {"filters": (4,), "kernel_size": 3}


def squares(n_images, seed):
    """Noise with a red or a blue square in its top left quarter."""
    rng = np.random.default_rng(seed)
    images, blue = rng.integers(60, size=(n_images, 8, 12, 3), dtype=np.uint8), np.arange(n_images) % 2
    images[np.arange(n_images), 1:3, 1:5, 2 * blue] = 255
    return images, np.array(["red", "blue"])[blue]


(IMAGES, LABELS), UNSEEN = squares(128, 0), squares(40, 1)


@pytest.fixture(scope="module")
def net():
    return nets.ConvNet(**SMALL).fit(IMAGES, LABELS)


@pytest.mark.parametrize(("padding", "kernel_size", "pool_size"), [("valid", 3, 2), ("same", 4, 3)])
def test_layers_and_a_step_of_training_agree_with_keras(monkeypatch, padding, kernel_size, pool_size):
    monkeypatch.setenv("KERAS_BACKEND", "jax")
    keras = pytest.importorskip("keras")
    images, labels = np.random.default_rng(0).normal(size=(12, 15, 19, 2)), np.arange(12) % 3
    images = (images - images.mean(axis=(0, 1, 2))) / images.std(axis=(0, 1, 2))
    shape = {"padding": padding, "kernel_size": kernel_size}
    step = {"epochs": 1, "optimizer": "sgd", "learning_rate": 0.1, "decay": False}
    ours = nets.ConvNet(filters=(3, 4), hidden=(5,), pool_size=pool_size, dropout=0, jitter=0, **shape)
    ours.fit(images, labels, **step)  # so that the biases are not 0
    layers = []
    for filters in ours.filters:
        layers += [keras.layers.Conv2D(filters, activation="relu", **shape), keras.layers.MaxPooling2D(pool_size)]
    layers += [keras.layers.Flatten(), keras.layers.Dense(5, "relu"), keras.layers.Dense(3, "softmax")]
    theirs = keras.Sequential([keras.Input(images.shape[1:]), *layers])
    theirs.set_weights(list(ours.weights().values()))

    found = ours.activations(images)
    assert list(found) == ["conv.0", "pool.0", "conv.1", "pool.1", "dense.0", "output"]
    expected = keras.Model(theirs.inputs[0], [layer.output for layer in layers[:4] + layers[5:]]).predict_on_batch(
        images
    )
    for one, other in zip(found.values(), expected, strict=True):
        np.testing.assert_allclose(one, other, atol=1e-4)
    theirs.compile(keras.optimizers.SGD(0.1), "sparse_categorical_crossentropy")
    theirs.train_on_batch(images, labels)
    for one, other in zip(ours.retrain(images, labels, **step).weights().values(), theirs.get_weights(), strict=True):
        np.testing.assert_allclose(one, other, atol=1e-4)


@pytest.mark.parametrize(
    "convert",
    [
        lambda images: images / 255,
        lambda images: images * [1e-9, 1, 1e9],
        lambda images: images.astype(np.int64) - 10**12,
        lambda images: images.transpose(0, 3, 1, 2),
        lambda images: [Image.fromarray(image) for image in images],
    ],
)
def test_dtype_range_and_layout_change_nothing(net, convert):
    other = nets.ConvNet(**SMALL).fit(convert(IMAGES), LABELS)
    np.testing.assert_allclose(other.predict_proba(convert(UNSEEN[0])), net.predict_proba(UNSEEN[0]), atol=1e-3)
    assert (other.predict(convert(UNSEEN[0])) == UNSEEN[1]).all()


def test_a_constant_channel_is_harmless():
    images = np.where([True, False, True], IMAGES, 0.1)
    assert nets.ConvNet(**SMALL).fit(images, LABELS).score(images + 0.01, LABELS) == 1


def test_without_filters_it_is_a_dense_net_and_grey_images_need_no_channel_axis():
    grey = IMAGES[..., 0] > 100
    dense = nets.ConvNet(filters=(), hidden=(6,)).fit(grey, LABELS == "red")
    assert dense.n_parameters == (96 + 1) * 6 + (6 + 1) * 2
    for shaped in (grey, grey[..., None], grey[:, None]):
        assert (dense.predict(shaped) == (LABELS == "red")).all()
    assert dense.predict_proba(grey[:0]).shape == (0, 2)


def test_only_small_images_are_padded():
    for side, last in [(8, 2), (28, 4)]:
        images = np.zeros((2, side, side))
        assert nets.ConvNet().fit(images, [0, 1], epochs=0).activations(images)["pool.1"].shape == (2, last, last, 32)


def test_jitter_teaches_places_that_the_data_lacks():
    images, labels = np.zeros((128, 9, 9)), np.arange(128) % 2
    images[:, 4, 4] = 2 * labels - 1
    moved = np.concatenate([np.roll(images[:2], (down, right), (1, 2)) for down in (-1, 0, 1) for right in (-1, 0, 1)])
    assert nets.ConvNet(filters=(), jitter=0.12).fit(images, labels, epochs=100).score(moved, labels[:18]) == 1
    assert nets.ConvNet(filters=(), jitter=0).fit(images, labels, epochs=100).score(moved, labels[:18]) < 0.9


def test_a_seed_trains_alike_alone_and_among_others(net):
    first, second = (one.predict_proba(IMAGES) for one in net.fit_many(IMAGES, LABELS, seeds=2))
    np.testing.assert_allclose(first, net.predict_proba(IMAGES), atol=1e-5)
    assert not np.allclose(first, second)


def test_image_anchors_find_the_square_and_are_steered_by_probabilities(net):
    anchor = ll.ImageExplainer(net, (2, 2), fill=[IMAGES[0], IMAGES[2]]).explain(UNSEEN[0][1])
    (condition,) = anchor.rule.conditions
    assert (anchor.certified, anchor.prediction) == (True, "blue")
    assert condition.mask[1:3, 1:5].all()
    assert as_predictor(net).scores == net.predict_proba


def test_saved_and_stored_nets_load(net, tmp_path):
    net.save(tmp_path / "net.npz")
    assert (ll.load_model(tmp_path / "net.npz").predict_proba(IMAGES) == net.predict_proba(IMAGES)).all()
    assert nets.load(Path(__file__).parent / "stored" / "conv-net-1.npz").score(*UNSEEN) == 1


@pytest.mark.parametrize(
    ("settings", "images", "message"),
    [
        ({}, IMAGES.reshape(128, -1), "Reshape rows"),
        ({}, IMAGES[:0], "at least one image"),
        ({}, IMAGES[:5], "equally long"),
        ({}, [IMAGES[0], IMAGES[1, :4]], "ragged"),
        ({}, np.where(LABELS[:, None, None] == "red", IMAGES[..., 0], np.inf), "finite"),
        ({}, np.zeros((2, 3, 8, 3)), "channels="),
        ({}, np.zeros((2, 600, 600)), "limit is 262,144"),
        ({"padding": "valid"}, IMAGES, "Nothing is left"),
        ({"padding": "full"}, IMAGES, "padding"),
        ({"filters": 8}, IMAGES, "a size for each layer"),
        ({"hidden": [0]}, IMAGES, "Each of hidden"),
        ({"hidden": [10**7]}, IMAGES, "limit is 50,000,000"),
        ({"dropout": 1}, IMAGES, "dropout"),
        ({"jitter": 2}, IMAGES, "jitter"),
    ],
)
def test_bad_training_input_is_named(settings, images, message):
    with pytest.raises(ll.InputError, match=message):
        nets.ConvNet(**settings).fit(images, LABELS)


def test_other_bad_input_is_named(net):
    with pytest.raises(ll.InputError, match=r"takes \(images, 8, 12, 3\)"):
        net.predict(IMAGES[0])
    with pytest.raises(ll.InputError, match="at least two classes"):
        nets.ConvNet().fit(IMAGES[::2], LABELS[::2])


def test_the_defaults_get_97_percent_of_unseen_digits_right(data_folder):
    with np.load(data_folder / "mnist_5k.npz") as data:
        split = train_test_split(data["images"], data["labels"], test_size=0.2, stratify=data["labels"], random_state=0)
    assert nets.ConvNet().fit(*split[::2]).score(*split[1::2]) >= 0.97


def test_the_study_moves_digits_each_way_without_wrapping():
    images = np.tile(np.arange(1, 10).reshape(3, 3), (4, 1, 1))
    moved = digits.shifted(images, 1)
    assert moved[:, 1, 1].tolist() == [4, 2, 6, 8]
    assert moved[0].tolist() == [[0, 1, 2], [0, 4, 5], [0, 7, 8]]
    assert (digits.shifted(images, 0) == images).all()


def test_the_study_says_when_it_uses_small_digits(tmp_path):
    report = digits.run(seeds=2)
    assert "scikit-learn's digits" in report.blocks[0].text
    assert report.figures["convolutional accuracy"] > 0.9 > report.figures["dense accuracy, moved by 2"]
    (tmp_path / "mnist_5k.npz").write_text("not an archive")
    with pytest.raises(ll.InputError, match="Cannot read"):
        digits.run(seeds=2, data=tmp_path)
