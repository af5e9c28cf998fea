import io
import itertools
import sys
import tracemalloc

import numpy as np
import pytest
from PIL import Image
from sklearn.linear_model import LogisticRegression
from support import Recorded

import leadline as ll

RNG = np.random.default_rng(0)
NOISE = RNG.integers(1, 256, (8, 8, 3), np.uint8)
TILES = np.arange(4).reshape(2, 2).repeat(4, axis=0).repeat(4, axis=1)
QUADRANTS = np.array([0.1, 0.3, 0.7, 0.9])[TILES]
ALL_MASKS = np.array(list(itertools.product([False, True], repeat=4)))


def spaces(image, segments=TILES, fill=None, **options):
    return list(ll.ImageExplainer(len, segments, fill, **options)._spaces(image))


def held(anchor):
    return np.any([condition.mask for condition in anchor.rule.conditions], axis=0)


def keeps_last_value(image):
    return lambda batch: np.reshape(batch, (len(batch), -1))[:, -1] == np.ravel(image)[-1]


@pytest.mark.parametrize("dtype", ["float32", "uint8", "float16", "int64", ">u2"])
@pytest.mark.parametrize("shape", [(8, 8), (8, 8, 1), (1, 8, 8), (8, 8, 3), (3, 8, 8), (8, 8, 4)])
def test_the_model_gets_the_images_dtype_and_layout_and_no_probe(shape, dtype):
    image = np.random.default_rng(0).integers(1, 200, shape).astype(dtype)
    model = Recorded(keeps_last_value(image))
    anchor = ll.ImageExplainer(model, (2, 2), 0).explain(image)
    assert anchor.certified
    assert str(anchor.rule) == "segment 3 (rows 4 to 7, columns 4 to 7)"
    assert (held(anchor) == (TILES == 3)).all()
    assert (model.batches[0][0] == image).all()
    for batch in model.batches:
        assert (type(batch), batch.dtype, batch.shape[1:]) == (np.ndarray, image.dtype, shape)
        assert ((batch == image) | (batch == 0)).all()


@pytest.mark.parametrize("channels", ["first", "last"])
@pytest.mark.parametrize(
    ("fill", "expected"),
    [
        (7, np.full(3, 7)),
        ((1, 2, 3), np.array([1, 2, 3])),
        ("mean", np.rint([NOISE[tile == TILES].mean(axis=0) for tile in range(4)])[TILES]),
    ],
)
def test_exactly_the_hidden_segments_are_filled(fill, expected, channels):
    axis = 0 if channels == "first" else 2
    (space,) = spaces(np.moveaxis(NOISE, 2, axis), fill=fill)
    batch = np.moveaxis(space.change(ALL_MASKS, RNG), axis + 1, 3)
    assert (batch == np.where(ALL_MASKS[:, TILES, None], expected, NOISE)).all()


def test_blur_keeps_the_coarse_picture_and_loses_the_fine_one():
    image = np.kron(QUADRANTS, np.ones((8, 8))) + 0.1 * (np.indices((64, 64)).sum(axis=0) % 2)
    (blurred,) = spaces(image, (1, 1), "blur")[0].change(np.ones((1, 1), bool), RNG)
    assert np.abs(np.diff(blurred)).max() < 0.05
    assert blurred[[8, 8, 56, 56], [8, 56, 8, 56]] == pytest.approx([0.15, 0.35, 0.75, 0.95], abs=0.02)


def test_each_sample_shows_one_background_drawn_evenly():
    (space,) = spaces(np.zeros((8, 8)), fill=[np.full((8, 8), level) for level in (1.0, 2.0, 3.0)])
    batch = space.change(np.tile([True, False, False, True], (3000, 1)), np.random.default_rng(0))
    assert space.random
    assert (batch == batch[:, :1, :1] * np.isin(TILES, [0, 3])).all()
    assert np.bincount(batch[:, 0, 0].astype(int))[1:] == pytest.approx([1000] * 3, abs=100)


@pytest.mark.parametrize("fill", [0, "mean", np.zeros((8, 8, 3)), np.zeros((2, 8, 8, 3))])
def test_a_segment_is_inert_exactly_if_no_value_in_it_can_change(fill):
    image = np.zeros((8, 8, 3))
    image[7, 0, 2] = 1e-12
    assert spaces(image, fill=fill)[0].inert().tolist() == [True, True, False, True]


def test_a_segment_is_live_if_one_background_differs_there():
    backgrounds = np.zeros((5, 8, 8))
    backgrounds[3, 0, 7] = -1
    assert spaces(np.zeros((8, 8)), fill=backgrounds)[0].inert().tolist() == [True, False, True, True]


@pytest.mark.parametrize("image", [QUADRANTS, QUADRANTS.astype(np.float32), (255 * QUADRANTS).astype(np.uint8)])
def test_flat_quadrants_stay_under_their_mean_so_the_default_goes_on(image):
    model = Recorded(keeps_last_value(image))
    anchor = ll.ImageExplainer(model, TILES, "mean").explain(image)
    assert (anchor.status, model.n_rows) == (ll.Status.UNCHANGED, 1)
    assert "changes nothing" in anchor.message
    anchor = ll.ImageExplainer(model, TILES).explain(image)
    assert anchor.certified
    assert (held(anchor) == (TILES == 3)).all()
    assert "image's mean" in anchor.subject.hiding


@pytest.mark.parametrize("segments", [None, "grid", "slic", "felzenszwalb", "quickshift"])
@pytest.mark.parametrize("shape", [(1, 1), (1, 1, 3), (3, 1, 1), (1, 300), (8, 8), (90, 700, 3)])
def test_every_method_parts_any_image(shape, segments):
    pytest.importorskip("skimage")
    space = spaces(np.random.default_rng(0).normal(size=shape), segments)[0]
    units = [space.unit(number) for number in range(len(space))]
    assert (np.sum([unit.mask for unit in units], axis=0) == 1).all()
    assert len(set(map(str, units))) == len(units)


@pytest.mark.parametrize("segments", [None, "slic", "felzenszwalb", "quickshift"])
def test_superpixels_follow_an_object(segments):
    pytest.importorskip("skimage")
    disc = np.hypot(*(np.indices((300, 400)) - 140)) < 60
    image = np.where(disc[..., None], [1.0, 0.1, 0.1], [0.1, 0.3, 0.8])
    anchor = ll.ImageExplainer(lambda batch: batch[:, 140, 140, 0] > 0.5, segments, 0).explain(image)
    assert anchor.certified
    assert disc[held(anchor)].mean() > 0.85


def test_one_pixel():
    explainer = ll.ImageExplainer(lambda batch: batch[:, 0, 0] > 100)
    assert str(explainer.explain(np.array([[200]], np.uint8)).rule) == "segment 0 (row 0, column 0)"
    assert explainer.explain(np.zeros((1, 1), np.uint8)).status is ll.Status.UNCHANGED


def test_own_segments_keep_their_labels_and_need_no_scikit_image(monkeypatch):
    monkeypatch.setitem(sys.modules, "skimage.segmentation", None)
    image = np.ones((100, 100))
    stripes = np.tile([-5, 70], (100, 50))
    for segments in (stripes, lambda given: stripes * given):
        anchor = ll.ImageExplainer(keeps_last_value(image), segments, 0).explain(image)
        assert str(anchor.rule) == "segment 70 (rows 0 to 99, columns 1 to 99)"
        assert (held(anchor) == (stripes == 70)).all()
    assert len(spaces(image, "grid", n_segments=25)[0]) == 25
    with pytest.raises(ll.InputError, match=r"leadline\[images\]"):
        spaces(image, None)


@pytest.mark.parametrize(
    ("mode", "given"), [("RGB", "RGB"), ("L", "L"), ("RGBA", "RGBA"), ("1", "1"), ("F", "F"), ("P", "RGB")]
)
def test_a_pillow_image_reaches_the_model_as_a_list_of_them(mode, given):
    image = Image.new("RGB", (8, 8), "white").convert(mode)
    model = Recorded(lambda batch: [one.convert("L").getpixel((7, 0)) > 0 for one in batch])
    anchor = ll.ImageExplainer(model, (2, 2), [Image.new(given, (8, 8))] * 2).explain(image)
    assert (held(anchor) == (TILES == 1)).all()
    assert {(type(batch), one.mode) for batch in model.batches for one in batch} == {(list, given)}


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_torch_module_gets_tensors(dtype):
    torch = pytest.importorskip("torch")
    network = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Dropout(), torch.nn.Linear(192, 2))
    network[2].weight.data.zero_()[1, -1] = 1
    network[2].bias.data = torch.tensor([0.5, 0])
    image = torch.ones(3, 8, 8, dtype=getattr(torch, dtype), requires_grad=True)
    anchor = ll.ImageExplainer(network.to(image.dtype), (2, 2), [-image, -2 * image]).explain(image)
    assert (anchor.certified, anchor.prediction, anchor.precision) == (True, 1, 1)  # dropout would halve it
    assert network[1].training
    assert (held(anchor) == (TILES == 3)).all()


@pytest.mark.parametrize("image", [NOISE, NOISE / 255, NOISE.transpose(2, 0, 1)])
def test_the_picture_shows_the_image(image):
    assert (np.asarray(Image.open(io.BytesIO(spaces(image)[0].shown().png))) == NOISE).all()


def test_memory_does_not_grow_with_segments_or_samples():
    image = np.full((2000, 3000, 3), 200, np.uint8)
    explainer = ll.ImageExplainer(
        lambda batch: batch[:, 5, 5, 0] > 0, (30, 30), "mean", budget=ll.Budget(model_rows=30), hide=0.5
    )
    image[::2, ::2] = 0
    explainer.explain(image[:30, :30])  # compiles
    tracemalloc.start()
    anchor = explainer.explain(image)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert anchor.model_rows > 20
    assert peak < 8 * image.nbytes
    assert Image.open(io.BytesIO(anchor.subject.shown.png)).size == (512, 341)


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (NOISE[None], {}, "batch axis"),
        (np.zeros((0, 8)), {}, r"shape \(0, 8\)"),
        ("cat.png", {}, "array of real numbers, not str"),
        ([[1, 2], [3]], {}, "ragged"),
        (np.full((8, 8), np.nan), {}, "NaN"),
        (np.broadcast_to(0, (30_000, 30_000)), {}, "the limit is"),
        (np.zeros((8, 8, 8)), {}, 'channels="first"'),
        (np.zeros((3, 8, 3)), {}, 'channels="first"'),
        (NOISE, {"channels": 0}, '"first" or "last"'),
        (NOISE, {"segments": "watershed"}, "quickshift"),
        (NOISE, {"segments": (9, 2)}, "finer"),
        (NOISE, {"segments": (0, 2)}, "at least 1"),
        (NOISE, {"segments": TILES[:4]}, r"\(4, 8\), but the image has \(8, 8\)"),
        (NOISE, {"segments": TILES / 2}, "whole number"),
        (NOISE, {"n_segments": 0}, "n_segments"),
        (NOISE, {"fill": "noise"}, '"blur"'),
        (NOISE, {"fill": 300}, "uint8 cannot hold"),
        (NOISE, {"fill": 0.5}, "uint8 cannot hold"),
        (NOISE, {"fill": np.nan}, "NaN"),
        (NOISE, {"fill": (1, 2)}, "3 channels"),
        (NOISE, {"fill": [NOISE[:4]]}, "each background"),
        (NOISE / 255, {"fill": [NOISE]}, "same way"),
    ],
)
def test_bad_input_is_named(image, options, message):
    with pytest.raises(ll.InputError, match=message):
        ll.ImageExplainer(len, **options).explain(image)


def test_certified_digits_hold_on_every_way_to_hide_the_rest(data_folder):
    with np.load(data_folder / "mnist_5k.npz") as data:
        images, labels = data["images"] / 255, data["labels"]
    fitted = LogisticRegression(alpha=20, max_iter=500).fit(images[::5].reshape(1000, -1), labels[::5])
    tiles = np.arange(9).reshape(3, 3).repeat([10, 8, 10], axis=0).repeat([10, 8, 10], axis=1)
    kept = np.array(list(itertools.product([False, True], repeat=9)))[:, tiles]

    def model(batch):
        return fitted.predict_proba(batch.reshape(len(batch), -1))

    digits = images[1::500]
    anchors = ll.ImageExplainer(model, tiles, 0, hide=0.5).explain_many(digits)
    assert all(anchor.certified for anchor in anchors)
    for digit, anchor in zip(digits, anchors, strict=True):
        assert (model((kept | held(anchor)) * digit).argmax(axis=1) == anchor.prediction).mean() >= 0.95
        assert all(digit[condition.mask].any() for condition in anchor.rule.conditions)
    assert all(anchor.certified for anchor in ll.ImageExplainer(model).explain_many(digits))


def test_resnet_needs_the_middle_of_a_cup_of_coffee():
    timm, photographs = pytest.importorskip("timm"), pytest.importorskip("skimage.data")
    network = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    image = prepare(Image.fromarray(photographs.coffee()))
    anchor = ll.ImageExplainer(network, n_segments=6).explain(image)
    assert (anchor.certified, anchor.prediction) == (True, 967)  # espresso
    assert held(anchor)[80, 112]
    assert len(anchor.rule.conditions) < anchor.subject.n_units
