"""PNG bytes to pixels and back."""

import base64
import io

import numpy as np

from leadline._errors import InputError
from leadline._tables import Array

MAX_SIDE = 4096


def open_png(png: bytes) -> Array:
    """RGB pixels. The size is checked before any are unpacked, and no other format's decoder sees the bytes."""
    from PIL.PngImagePlugin import PngImageFile

    try:
        with PngImageFile(io.BytesIO(png)) as image:
            if max(image.size) > MAX_SIDE:
                raise InputError(f"A picture is {image.width:,} by {image.height:,}; the limit is {MAX_SIDE:,} a side.")
            return np.asarray(image.convert("RGBA"))[..., :3]
    except (OSError, SyntaxError) as error:
        raise InputError(f"A picture is not a whole PNG: {error}.") from error


def png_address(pixels: Array) -> str:
    from PIL import Image

    Image.fromarray(pixels).save(png := io.BytesIO(), "PNG")
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
