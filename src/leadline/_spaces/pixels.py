"""An image in the user's dtype and layout, and a small RGB copy of it."""

import io
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image

from leadline._errors import InputError
from leadline._rules import Picture
from leadline._spaces.native import Channels, Restore, as_numbers
from leadline._tables import Array

MAX_VALUES = 400_000_000
PREVIEW_SIDE = 512
MAX_USUAL_CHANNELS = 4
ARRAY_MODES = ("1", "L", "LA", "RGB", "RGBA", "I", "I;16", "I;16B", "F")  # those that `Image.fromarray` gives back


class Pixels:
    def __init__(self, image: Any, channels: Channels) -> None:
        array, self.restore = read_image(image, "The image")
        _check(array)
        self.array = np.array(array, order="C")
        side = "last" if isinstance(image, Image.Image) else channels
        self.channels_last = array.ndim == 3 and (side or _channel_side(array.shape)) == "last"
        self.planes = self.planes_of(self.array)
        self.shape: tuple[int, int] = self.planes.shape[1:]

    def planes_of(self, array: Array) -> Array:
        """A view as (channels, height, width) of an array that is laid out like this image."""
        return array.transpose(2, 0, 1) if self.channels_last else array.reshape(-1, *array.shape[-2:])

    @cached_property
    def preview(self) -> Image.Image:
        stride = max(max(self.shape) // (2 * PREVIEW_SIDE), 1)
        planes = _as_bytes(self.planes[: 3 if len(self.planes) >= 3 else 1, ::stride, ::stride])
        preview = Image.fromarray(np.dstack(tuple(planes)) if len(planes) == 3 else planes[0]).convert("RGB")
        return shrunk(preview, PREVIEW_SIDE)

    def picture(self) -> Picture:
        self.preview.save(file := io.BytesIO(), "PNG", compress_level=1)
        return Picture(file.getvalue())


def read_image(image: Any, what: str) -> tuple[Array, Restore | None]:
    if not isinstance(image, Image.Image):
        return as_numbers(image, what)
    if image.mode not in ARRAY_MODES:
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return np.asarray(image), lambda batch: [Image.fromarray(one) for one in batch]


def _check(array: Array) -> None:
    if array.ndim not in (2, 3) or not array.size:
        raise InputError(
            f"The image has the shape {array.shape}; expected (height, width), (height, width, channels) or "
            "(channels, height, width). Leave out the batch axis, or use explain_many for several images."
        )
    if array.size > MAX_VALUES:
        raise InputError(f"The image has {array.size:,} values; the limit is {MAX_VALUES:,}. Scale it down.")
    if array.dtype.kind == "f" and not np.isfinite([array.min(), array.max()]).all():
        raise InputError("The image holds NaN or infinity. Replace those pixels, as with np.nan_to_num.")


def _channel_side(shape: tuple[int, ...]) -> str:
    ends = {"first": shape[0], "last": shape[-1]}
    sides = [side for side, size in ends.items() if size <= MAX_USUAL_CHANNELS]
    sides = [side for side in sides if ends[side] == 3] or sides
    if len(sides) != 1 and shape != (1, 1, 1):
        raise InputError(
            f'The shape {shape} does not show which axis holds the channels. Pass channels="first" or channels="last".'
        )
    return sides[0]


def shrunk(image: Image.Image, side: int) -> Image.Image:
    """Pillow's own `thumbnail` may leave a thin image no row at all."""
    share = min(side / max(image.size), 1)
    return image.resize((max(round(share * image.width), 1), max(round(share * image.height), 1)), reducing_gap=2)


def _as_bytes(planes: Array) -> Array:
    """Bytes stay, 0 to 1 becomes black to white, and any other range is stretched to that."""
    if planes.dtype == np.uint8:
        return planes
    low, high = float(planes.min()), float(planes.max())
    if low >= 0 and high <= 1:
        low, high = 0.0, 1.0
    return np.asarray(np.rint((planes.astype(float) - low) * (255 / (high - low or 1))), np.uint8)
