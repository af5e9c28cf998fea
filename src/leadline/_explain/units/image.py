"""Anchors for images."""

from collections.abc import Iterator
from functools import partial
from typing import Any, Unpack

from leadline._explain.units.explainer import SearchOptions, SpaceExplainer
from leadline._spaces.fills import Filler, fillers
from leadline._spaces.image_space import ImageSpace
from leadline._spaces.native import Channels, check_channels, on_native_batches
from leadline._spaces.pixels import Pixels
from leadline._spaces.segments import Segmentation, Segmenter, segmenter


class ImageExplainer(SpaceExplainer):
    """Finds the segments of an image that hold the model's prediction while the others are hidden at random.

    `segments` is "slic", "felzenszwalb", "quickshift" or "grid", each aiming at `n_segments`; or (rows, columns), an
    array of labels, or a function from the image to one. The default is "slic", and "grid" up to 64 pixels a side.

    `fill` is "mean", "blur", a number, a number for each channel, or background images. The default is each
    segment's mean, and a stronger fill if that does not move the model. The certificate holds for that fill alone.

    The model gets the image's type, dtype and layout with a batch axis in front; for a Pillow image, a list of them.

    >>> import numpy as np
    >>> explainer = ImageExplainer(lambda batch: batch[:, 1, 6] > 100, segments=(2, 2), fill=0)
    >>> print(explainer.explain(np.full((8, 8), 200, np.uint8)).rule)
    segment 1 (rows 0 to 3, columns 4 to 7)
    """

    def __init__(
        self,
        model: Any,
        segments: Any = None,
        fill: Any = None,
        *,
        n_segments: int = 16,
        channels: Channels = None,
        **options: Unpack[SearchOptions],
    ) -> None:
        check_channels(channels)
        spaces = partial(_spaces, segmenter(segments, n_segments), fillers(fill), channels)
        super().__init__(on_native_batches(model), spaces, **options)


def _spaces(cut: Segmenter, fills: tuple[Filler, ...], channels: Channels, image: Any) -> Iterator[ImageSpace]:
    pixels = Pixels(image, channels)
    segments = Segmentation(cut(image, pixels))
    return (ImageSpace(pixels, segments, fill(pixels, segments)) for fill in fills)
