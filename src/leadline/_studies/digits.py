"""A convolutional and a dense net read handwritten digits, also digits that were moved."""

from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from leadline._errors import InputError
from leadline._explain import ImageExplainer
from leadline._report import Block, Chart, Grid, Note, Tiles
from leadline._results import Anchors, Report, Row
from leadline._studies.spreads import GUIDE, Claim, band, checked_seeds, median, outcomes, record, spread, tally
from leadline._tables import Array
from leadline.nets import ConvNet

FILE = "mnist_5k.npz"
CNN, DENSE = "convolutional", "dense"
NETS = {CNN: ConvNet(filters=(8, 16), jitter=0), DENSE: ConvNet(filters=(), hidden=(64,), jitter=0)}
TRAINING = {CNN: {"epochs": 5, "learning_rate": 0.01}, DENSE: {"epochs": 10, "learning_rate": 0.004}}
DIRECTIONS = ((0, 1), (1, 0), (0, -1), (-1, 0))
GRID = (4, 4)


class Digits(NamedTuple):
    source: str
    images: Array
    unseen: Array
    labels: Array
    truth: Array

    @property
    def shifts(self) -> range:
        """In pixels, up to about a seventh of the side."""
        return range(max(self.images.shape[1] // 7, 2) + 1)


def run(seeds: int = 20, data: Path | None = None) -> Report:
    seeds, digits = checked_seeds(seeds), _digits(data)
    fitted = {
        name: net.fit_many(digits.images, digits.labels, seeds=seeds, **TRAINING[name]) for name, net in NETS.items()
    }
    moved = [shifted(digits.unseen, pixels) for pixels in digits.shifts]
    scores = {
        name: np.array([[net.score(images, digits.truth) for images in moved] for net in runs])
        for name, runs in fitted.items()
    }
    samples = digits.unseen[np.unique(digits.truth, return_index=True)[1]]
    anchors = ImageExplainer(fitted[CNN][0], GRID, fill=0).explain_many(samples)
    claims = _claims(scores, anchors, len(digits.shifts) // 2)
    blocks = (
        _setting(digits, fitted),
        outcomes(*claims),
        *_accuracy(scores, digits.shifts),
        _losses(fitted),
        *_insides(fitted[CNN][0], samples[len(samples) // 3]),
        Note(
            f"Seed 0's convolutional net, on the first unseen image of each digit, cut {GRID[0]} x {GRID[1]}.",
            "Anchors",
        ),
        *anchors._view().blocks,
    )
    figures = {"seeds": seeds, "certified anchors": sum(anchor.certified for anchor in anchors)} | {
        f"{name} accuracy" + f", moved by {pixels}" * bool(pixels): median(own[:, pixels])
        for name, own in scores.items()
        for pixels in digits.shifts
    }
    holding = [agrees for *_, agrees in claims]
    made = record("digits", seeds, data=digits.source, **{name: f"{NETS[name]!r}, {TRAINING[name]}" for name in NETS})
    return Report(
        "Study: digits", f"{tally(holding)} as expected", blocks, Row(figures.items()), made, GUIDE, all(holding)
    )


def shifted(images: Array, pixels: int) -> Array:
    """The images moved right, down, left and up in turn, on black."""
    padded, moved = np.pad(images, [(0, 0), (pixels, pixels), (pixels, pixels)]), np.empty_like(images)
    height, width = images.shape[1:]
    for turn, direction in enumerate(DIRECTIONS):
        top, left = (pixels * (1 - step) for step in direction)
        moved[turn :: len(DIRECTIONS)] = padded[turn :: len(DIRECTIONS), top : top + height, left : left + width]
    return moved


def _digits(folder: Path | None) -> Digits:
    if folder and (folder / FILE).is_file():
        source, (images, labels) = FILE, _read(folder / FILE)
    else:
        small = load_digits()
        source, images, labels = "scikit-learn's digits", small.images, small.target
    return Digits(source, *train_test_split(images, labels, test_size=0.2, stratify=labels, random_state=0))


def _read(path: Path) -> tuple[Array, Array]:
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            return arrays["images"].reshape(-1, 28, 28), arrays["labels"]
    except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
        raise InputError(
            f'Cannot read {path}. It must hold "images" of 28 x 28 pixels and "labels": {error}'
        ) from error


def _setting(digits: Digits, fitted: dict[str, list[ConvNet]]) -> Note:
    side, sizes = digits.images.shape[1], {name: runs[0].n_parameters for name, runs in fitted.items()}
    fallback = f"The data folder (LEADLINE_DATA) gave no {FILE}, so smaller images stand in for MNIST. "
    return Note(
        fallback
        * (digits.source != FILE)
        + f"Each net trains on {len(digits.images):,} images of {side} x {side} pixels from {digits.source}, and is "
        f"tested on {len(digits.unseen):,} others. The convolutional net has {sizes[CNN]:,} parameters and gets "
        f"{TRAINING[CNN]['epochs']} epochs: half the filters and epochs of the default ConvNet, to save time. The "
        f"dense net has {sizes[DENSE]:,} and gets {TRAINING[DENSE]['epochs']}. Neither trains with jitter."
    )


def _claims(scores: dict[str, Array], anchors: Anchors, pixels: int) -> list[Claim]:
    lead = 100 * (scores[CNN] - scores[DENSE])
    loss = {name: 100 * (own[:, 0] - own[:, pixels]) for name, own in scores.items()}
    lengths, n_segments = [len(anchor.rule.conditions) for anchor in anchors], GRID[0] * GRID[1]
    certified = [anchor.certified for anchor in anchors]
    return [
        (
            "Convolution reads unseen digits better",
            f"ahead in {tally(lead[:, 0] > 0)} seeds; its lead is {spread(lead[:, 0], '.1f')} points",
            median(lead[:, 0]) > 0,
        ),
        (
            f"It loses less when digits move by {_pixels(pixels)}",
            f"{spread(loss[CNN], '.1f')} points, against {spread(loss[DENSE], '.1f')}",
            median(loss[CNN]) < median(loss[DENSE]),
        ),
        (
            "It is still not blind to position",
            f"{spread(scores[CNN][:, -1], '.1%')} right at {_pixels(lead.shape[1] - 1)}",
            median(scores[CNN][:, -1]) < median(scores[CNN][:, 0]) - 0.05,
        ),
        (
            "An anchor names under half of the segments",
            f"{tally(certified)} anchors are certified, and keep {spread(lengths)} of {n_segments} segments",
            all(certified) and median(lengths) < n_segments / 2,
        ),
    ]


def _pixels(count: int) -> str:
    return f"{count} pixel{'s' * (count != 1)}"


def _accuracy(scores: dict[str, Array], shifts: range) -> list[Block]:
    lines = [(_pixels(pixels), *(spread(own[:, pixels], ".1%") for own in scores.values())) for pixels in shifts]
    series = [band(name, shifts, 100 * own) for name, own in scores.items()]
    return [
        Grid("Unseen digits read right", ("moved by", *scores), lines, 1),
        Chart("Moved right, down, left or up", "pixels", "% right", series, x_names=list(map(str, shifts))),
    ]


def _losses(fitted: dict[str, list[ConvNet]]) -> Chart:
    curves = {name: np.array([net.history.losses for net in runs]) for name, runs in fitted.items()}
    series = [band(name, 1 + np.arange(own.shape[1]), own) for name, own in curves.items()]
    return Chart("Training", "epoch", "cross-entropy", series, log_y=True)


def _insides(net: ConvNet, image: Array) -> list[Block]:
    activations = net.activations(image[None])
    return [
        Tiles("Kernels of the first convolution, seed 0", np.moveaxis(net.weights()["conv.0.kernel"][:, :, 0], -1, 0)),
        Tiles("An unseen digit", image[None], signed=False),
        *(
            Tiles(f"Its feature maps after the {place} convolution", np.moveaxis(maps[0], -1, 0), signed=False)
            for place, maps in (("first", activations["conv.0"]), ("second", activations["conv.1"]))
        ),
    ]
