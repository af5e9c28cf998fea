"""Ways to cut an image into segments."""

import importlib
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from leadline._checks import check_whole
from leadline._errors import InputError
from leadline._spaces.native import as_numbers
from leadline._spaces.pixels import Pixels, shrunk
from leadline._tables import Array

TINY_SIDE = 64  # up to here, superpixels follow noise or the strokes of a digit, and a grid reads better
WORKING_SIDE = 256
QUICKSHIFT_SPACING = 20  # pixels between segments on its working copy, since its time grows with their square

Segmenter = Callable[[Any, Pixels], Array]  # from an image, as given and as read, to a label for each pixel


class Segmentation:
    """A label map as runs: the pixels `edges[i]` up to `edges[i + 1]`, row by row, lie in segment `owners[i]`."""

    def __init__(self, labels: Array) -> None:
        flat = labels.ravel()
        self.shape = labels.shape
        self.edges = np.concatenate([[0], np.flatnonzero(flat[1:] != flat[:-1]) + 1, [flat.size]])
        self.labels, self.owners = np.unique(flat[self.edges[:-1]], return_inverse=True)

    def __len__(self) -> int:
        return len(self.labels)

    def paint(self, values: Array) -> Array:
        """A plane in which each segment has its value."""
        return np.repeat(values[self.owners], np.diff(self.edges)).reshape(self.shape)

    def reduce(self, operation: np.ufunc, plane: Array, start: Any) -> Array:
        """The operation over each segment's pixels, in the dtype of `start`."""
        totals = np.full(len(self), start)
        operation.at(totals, self.owners, operation.reduceat(plane.ravel(), self.edges[:-1], dtype=totals.dtype))
        return totals

    def means(self, plane: Array) -> Array:
        means = self.reduce(np.add, plane, 0.0) / np.bincount(self.owners, np.diff(self.edges))
        # Rounding must not move a flat segment off its value.
        low, high = self.reduce(np.minimum, plane, plane.max()), self.reduce(np.maximum, plane, plane.min())
        return np.asarray(means.clip(low, high))


def segmenter(segments: Any, n_segments: int) -> Segmenter:
    check_whole("n_segments", n_segments, least=1)
    if segments is None or isinstance(segments, str):
        if segments not in METHODS:
            raise InputError(
                f'segments is {segments!r}. Choose "slic", "felzenszwalb", "quickshift" or "grid", or pass '
                "(rows, columns), an array of labels, or a function from the image to one."
            )
        return partial(_by_method, METHODS[segments], n_segments)
    if callable(segments):
        return partial(_by_function, segments)
    labels = as_numbers(segments, "segments")[0]
    if labels.shape != (2,):
        return partial(_by_labels, labels.copy())
    for count in segments:
        check_whole("Each side of the grid", count, least=1)
    return partial(_by_grid, *labels.tolist())


def _by_method(method: Callable[[Pixels, int], Array], n_segments: int, image: Any, pixels: Pixels) -> Array:
    return method(pixels, min(n_segments, math.prod(pixels.shape)))


def _by_function(function: Callable[[Any], Any], image: Any, pixels: Pixels) -> Array:
    return _by_labels(as_numbers(function(image), "The answer of segments")[0], image, pixels)


def _by_labels(labels: Array, image: Any, pixels: Pixels) -> Array:
    if labels.squeeze().shape != pixels.planes[0].squeeze().shape:
        raise InputError(f"segments has the shape {labels.shape}, but the image has {pixels.shape} pixels.")
    if labels.dtype.kind == "f" and not (np.isfinite(labels) & (labels == np.rint(labels))).all():
        raise InputError("segments must hold a whole number for each pixel: the label of its segment.")
    return labels.reshape(pixels.shape)


def _by_grid(rows: int, columns: int, image: Any, pixels: Pixels) -> Array:
    if rows > pixels.shape[0] or columns > pixels.shape[1]:
        raise InputError(f"A grid of {rows} by {columns} is finer than the image's {pixels.shape} pixels.")
    return _enlarged(np.arange(rows * columns).reshape(rows, columns), pixels)


def _default(pixels: Pixels, n_segments: int) -> Array:
    return (_grid if max(pixels.shape) <= TINY_SIDE else _slic)(pixels, n_segments)


def _grid(pixels: Pixels, n_segments: int) -> Array:
    height, width = pixels.shape
    rows = min(max(round(math.sqrt(n_segments * height / width)), 1), height, n_segments)
    return _by_grid(rows, min(max(round(n_segments / rows), 1), width), None, pixels)


def _slic(pixels: Pixels, n_segments: int) -> Array:
    slic = _library("slic")
    return _enlarged(slic(_reduced(pixels, WORKING_SIDE), n_segments, compactness=20, sigma=1, start_label=0), pixels)


def _felzenszwalb(pixels: Pixels, n_segments: int) -> Array:
    small = _reduced(pixels, WORKING_SIDE)
    smallest = math.ceil(math.prod(small.shape[:2]) / (4 * n_segments))
    return _enlarged(_library("felzenszwalb")(small, scale=50, min_size=smallest), pixels)


def _quickshift(pixels: Pixels, n_segments: int) -> Array:
    side = QUICKSHIFT_SPACING * math.sqrt(n_segments * max(pixels.shape) / min(pixels.shape))
    small = _reduced(pixels, round(side))
    spacing = math.sqrt(math.prod(small.shape[:2]) / n_segments)
    labels = _library("quickshift")(small, ratio=0.3, kernel_size=max(spacing / 8, 1), max_dist=spacing, rng=0)
    return _enlarged(labels, pixels)


METHODS = {None: _default, "grid": _grid, "slic": _slic, "felzenszwalb": _felzenszwalb, "quickshift": _quickshift}


def _library(name: str) -> Any:
    try:
        return getattr(importlib.import_module("skimage.segmentation"), name)
    except ImportError as error:
        raise InputError(
            f'Segments by {name} need scikit-image: pip install "leadline[images]". segments="grid" needs nothing.'
        ) from error


def _reduced(pixels: Pixels, side: int) -> Array:
    return np.array(shrunk(pixels.preview, side))


def _enlarged(labels: Array, pixels: Pixels) -> Array:
    labels = labels.astype(np.min_scalar_type(labels.max()))
    for axis, size in enumerate(pixels.shape):
        labels = labels.take(np.arange(size) * labels.shape[axis] // size, axis)
    return labels
