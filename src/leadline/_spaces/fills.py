"""What a hidden segment of an image shows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from leadline._errors import InputError
from leadline._spaces.native import cast_exactly, rounded
from leadline._spaces.pixels import Pixels, read_image
from leadline._spaces.segments import Segmentation
from leadline._tables import Array

BLUR_CELLS = 8  # along the longer side, at most
MIN_BLUR_CELL = 8  # pixels; finer cells leave a small digit readable


@dataclass(frozen=True)
class Fill:
    hiding: str
    layers: Array  # images like the explained one; each sample shows one of them through its hidden segments


Filler = Callable[[Pixels, Segmentation], Fill]


def fillers(fill: Any) -> tuple[Filler, ...]:
    """The user's choice alone, or else the defaults, mildest first."""
    if fill is None:
        return _segment_means, _image_mean, _darkness
    if isinstance(fill, str):
        if fill not in ("mean", "blur"):
            raise InputError(
                f'fill is {fill!r}. Choose "mean" or "blur", or pass a number, a number for each channel, or '
                "background images."
            )
        return (_segment_means if fill == "mean" else _blur,)
    if isinstance(fill, list | tuple) and fill and isinstance(fill[0], Image.Image):
        fill = [read_image(image, "fill")[0] for image in fill]
    values = read_image(fill, "fill")[0]
    if not values.size or not np.isfinite([values.min(), values.max()]).all():
        raise InputError("fill is empty, or holds NaN or infinity. Pass a number, a colour or background images.")
    return (partial(_colour, values) if values.ndim < 2 else partial(_backgrounds, np.array(values, order="C")),)


def _segment_means(pixels: Pixels, segments: Segmentation) -> Fill:
    planes = (segments.paint(rounded(segments.means(plane), plane.dtype)) for plane in pixels.planes)
    return Fill("filled with the segment's mean colour", _layer(pixels, planes))


def _image_mean(pixels: Pixels, segments: Segmentation) -> Fill:
    colour = (_fitted(plane.mean(dtype=float), plane) for plane in pixels.planes)
    return Fill("filled with the image's mean colour", _layer(pixels, colour))


def _darkness(pixels: Pixels, segments: Segmentation) -> Fill:
    """Zero is black, unless the image is normalized around it."""
    return _colour(np.array(min(pixels.array.min(), 0)), pixels, segments)


def _blur(pixels: Pixels, segments: Segmentation) -> Fill:
    size = pixels.shape[::-1]
    cell = max(max(size) / BLUR_CELLS, MIN_BLUR_CELL)
    width, height = (max(round(side / cell), 1) for side in size)

    def blurred(plane: Array) -> Array:
        coarse = Image.fromarray(plane.astype(np.float32)).resize((width, height), Image.Resampling.BILINEAR)
        return _fitted(np.asarray(coarse.resize(size, Image.Resampling.BICUBIC)), plane)

    return Fill("blurred", _layer(pixels, map(blurred, pixels.planes)))


def _colour(values: Array, pixels: Pixels, segments: Segmentation) -> Fill:
    if values.size not in (1, len(pixels.planes)):
        raise InputError(f"fill has {values.size} values. Give one, or one for each of {len(pixels.planes)} channels.")
    colour = np.broadcast_to(cast_exactly(values, pixels.array.dtype, "fill"), len(pixels.planes))
    text = ", ".join(f"{value:g}" for value in values.ravel().tolist())
    return Fill(f"filled with {text if values.size == 1 else f'the colour ({text})'}", _layer(pixels, colour))


def _backgrounds(images: Array, pixels: Pixels, segments: Segmentation) -> Fill:
    shape, dtype = pixels.array.shape, pixels.array.dtype
    if shape not in (images.shape, images.shape[1:]):
        raise InputError(f"fill has the shape {images.shape}, but each background must have the image's, {shape}.")
    if (images.dtype.kind == "f") != (dtype.kind == "f"):
        raise InputError(f"The backgrounds are {images.dtype}, but the image is {dtype}. Prepare both in the same way.")
    layers = cast_exactly(images, dtype, "fill").reshape(-1, *shape)
    source = f"one of {len(layers):,} background images" if len(layers) > 1 else "the background image"
    return Fill(f"filled from {source}", layers)


def _fitted(values: Any, plane: Array) -> Array:
    """In the plane's dtype and range, which also keeps a flat plane exactly as it is."""
    low, high = np.array([plane.min(), plane.max()], np.result_type(plane, np.float32))
    return rounded(np.clip(values, low, high), plane.dtype)


def _layer(pixels: Pixels, planes: Iterable[Any]) -> Array:
    layer = np.empty_like(pixels.array)
    for place, plane in zip(pixels.planes_of(layer), planes, strict=True):
        place[...] = plane
    return layer[None]
