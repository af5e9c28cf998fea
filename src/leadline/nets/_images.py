"""Users' images as the standardised batches of (height, width, channels) that a network takes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image

from leadline._errors import InputError
from leadline._spaces.native import Channels, as_numbers, check_channels
from leadline._spaces.pixels import Pixels, read_image
from leadline._tables import Array
from leadline.nets._data import numbers

MAX_VALUES = 2**18  # in one image; training holds a patch for each of its pixels


def image_facts(x: Any, channels: Channels) -> dict[str, Any]:
    """The images' shape and layout, and each channel's mean and standard deviation."""
    check_channels(channels)
    given = _read(x)
    if given.ndim not in (3, 4) or not given.size:
        raise InputError(
            f"x has the shape {given.shape}; expected (images, height, width), with or without an axis of channels, "
            "and at least one image. Reshape rows of pixels first."
        )
    if given[0].size > MAX_VALUES:
        raise InputError(f"Each image has {given[0].size:,} values; the limit is {MAX_VALUES:,}. Scale them down.")
    pixels = Pixels(x[0] if _is_pillow(x) else given[0], channels)
    facts: dict[str, Any] = {
        "shape": [*pixels.shape, len(pixels.planes)],
        "channels_first": given.ndim == 4 and not pixels.channels_last,
    }
    values = _arranged(facts, given, facts["channels_first"]).reshape(-1, len(pixels.planes))
    spread = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 1)
    return facts | {"mean": values.mean(axis=0).tolist(), "spread": spread.tolist()}


def standardised(facts: Mapping[str, Any], x: Any) -> Array:
    images = _arranged(facts, _read(x), facts["channels_first"] and not _is_pillow(x)) - facts["mean"]
    images /= facts["spread"]
    return numbers(images, "x, once scaled as the training images were,")


def _is_pillow(x: Any) -> bool:
    return isinstance(x, list | tuple) and any(isinstance(one, Image.Image) for one in x[:1])


def _read(x: Any) -> Array:
    return as_numbers([read_image(one, "x")[0] for one in x] if _is_pillow(x) else x, "x")[0]


def _arranged(facts: Mapping[str, Any], given: Array, channels_first: bool) -> Array:
    height, width, depth = facts["shape"]
    expected = (depth, height, width) if channels_first else (height, width, depth)
    grey = [(height, width), (height, width, 1), (1, height, width)]
    if given.shape[1:] not in (grey if depth == 1 else [expected]):
        wanted = ", ".join(map(str, grey[0] if depth == 1 else expected))
        raise InputError(
            f"x has the shape {given.shape}, but the net takes (images, {wanted}). Put one image in a list."
        )
    images = numbers(given, "x", dtype=float).reshape(len(given), *expected)
    return np.moveaxis(images, 1, -1) if channels_first else images
