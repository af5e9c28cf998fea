"""From the files and options of a command to an image and its explainer."""

import math
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from leadline._cli import values
from leadline._cli.arrays import flattened, is_array_file, read_array
from leadline._cli.terminal import tell
from leadline._cli.unit_options import PixelOptions, SegmentOptions
from leadline._errors import InputError
from leadline._explain.units.image import ImageExplainer
from leadline._models.predictor import Predictor
from leadline._tables import Array

FORMATS = ("PNG", "JPEG", "WEBP", "TIFF", "BMP", "GIF", "PPM")  # none of these starts another program
MAX_PIXELS = 80_000_000


def explainer(
    predictor: Predictor, image: Array, pixels: PixelOptions, how: SegmentOptions, **options: Any
) -> ImageExplainer:
    fix = "Fit the image to it with --size WxH and --colour grey or rgb."
    predictor, shape = flattened(predictor, image.shape, pixels.flatten, fix)
    span = f"; this image's values run from {image.min():g} to {image.max():g}" if image.size else ""
    tell(f"The model gets {image.dtype} arrays of the shape {shape}{span}.")
    channels = pixels.channels or ("last" if image.shape[2:] == (3,) else None)
    fill = _fill(how.fill, pixels)
    return ImageExplainer(
        predictor, _segments(how.segments), fill, n_segments=how.n_segments, channels=channels, **options
    )


def read_image(file: Path, pixels: PixelOptions) -> Array:
    """As the model gets it, but for flattening."""
    if not is_array_file(file):
        return _as_array(_open(file), pixels)
    if (pixels.colour, pixels.size, pixels.scale) != (None, None, None):
        raise InputError(f"The model gets {file} as it is. --colour, --size and --scale are for image files.")
    return read_array(file)


def _open(file: Path) -> Image.Image:
    """Upright, opaque, and 8 bits of grey or RGB."""
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            opened = Image.open(file, formats=FORMATS)
        with opened:
            if opened.width * opened.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if getattr(opened, "is_animated", False):
                tell(f"{file} holds several pictures; the first is taken.")
            return _plain(ImageOps.exif_transpose(opened), file)
    except Image.DecompressionBombError as error:
        raise InputError(f"{file} has more than {MAX_PIXELS:,} pixels, which is the limit. Scale it down.") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{file} is damaged, or not one of {', '.join(FORMATS)} and .npy.") from error
    except InputError:
        raise
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"Cannot read the image {file}: {getattr(error, 'strerror', None) or error}.") from error


def _plain(image: Image.Image, file: Path) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow would cut them off at 255
        raise InputError(f"{file} has more than 8 bits of grey. Save it as .npy, on the scale that the model takes.")
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data and (image := image.convert("RGBA")).getchannel("A").getextrema() != (255, 255):
        tell(f"{file} is partly transparent, and is laid on white.")
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    return image.convert(mode)


def _as_array(image: Image.Image, pixels: PixelOptions) -> Array:
    if pixels.colour:
        image = image.convert("L" if pixels.colour == "grey" else "RGB")
    if pixels.size:
        image = image.resize(_size(pixels.size))
    array = np.asarray(image)
    if pixels.scale is not None:
        if not 0 < pixels.scale < 1e30:
            raise InputError(f"--scale is the value of white, such as 1 or 255, not {pixels.scale:g}.")
        array = array.astype(np.float32) * np.float32(pixels.scale) / np.float32(255)
    if pixels.channels is None:
        return array
    return np.moveaxis(np.atleast_3d(array), 2, 0 if pixels.channels == "first" else 2)


def _size(text: str) -> tuple[int, int]:
    if not (size := _pair(text)) or not 0 < math.prod(size) <= MAX_PIXELS:
        raise InputError(f"--size is a width and a height, as in 28x28, of 1 to {MAX_PIXELS:,} pixels, not {text!r}.")
    return size


def _pair(text: str) -> tuple[int, int] | None:
    found = re.fullmatch(r"(\d{1,9})[xX](\d{1,9})", text)
    return (int(found[1]), int(found[2])) if found else None


def _segments(text: str | None) -> Any:
    if text is None:
        return None
    return read_array(Path(text)) if is_array_file(Path(text)) else _pair(text) or text


def _fill(text: str | None, pixels: PixelOptions) -> Any:
    if text is None or text in ("mean", "blur"):
        return text
    if Path(text).is_file():
        return read_array(Path(text)) if is_array_file(Path(text)) else read_image(Path(text), pixels)
    return values.numbers(text, "--fill", "mean, blur, a number, a colour such as 255,0,0, or a file")
