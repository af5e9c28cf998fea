"""What may vary around an image: its segments, each kept or filled."""

from functools import reduce
from typing import Any

import numpy as np

from leadline._rules import Picture, Segment
from leadline._search.evidence import kernel
from leadline._spaces.fills import Fill
from leadline._spaces.pixels import Pixels
from leadline._spaces.segments import Segmentation
from leadline._spaces.space import Space
from leadline._tables import Array


class ImageSpace(Space):
    noun = "segment"

    def __init__(self, pixels: Pixels, segments: Segmentation, fill: Fill) -> None:
        self._pixels, self._segments, self._layers = pixels, segments, fill.layers
        self.hiding, self.random = fill.hiding, len(fill.layers) > 1
        # Copying runs of bytes serves every dtype and layout, and needs no mask the size of the image.
        self._bytes_per_pixel = pixels.array.itemsize * (len(pixels.planes) if pixels.channels_last else 1)

    def __len__(self) -> int:
        return len(self._segments)

    def unit(self, number: int) -> Segment:
        mask = self._segments.paint(np.arange(len(self)) == number)
        place = f"{_extent('row', mask)}, {_extent('column', mask.T)}"
        return Segment.of(f"segment {int(self._segments.labels[number])} ({place})", mask)

    def change(self, hidden: Array, rng: np.random.Generator) -> Array:
        batch = np.repeat(self._pixels.array[None], len(hidden), axis=0)
        drawn = rng.integers(len(self._layers), size=len(hidden))
        edges = self._segments.edges * self._bytes_per_pixel
        _paste(self._as_bytes(batch), self._as_bytes(self._layers), drawn, hidden, self._segments.owners, edges)
        return batch

    def deliver(self, batch: Array) -> Any:
        return self._pixels.restore(batch) if self._pixels.restore else batch

    def inert(self) -> Array:
        image, layers = self._pixels.array, self._layers
        differs = (layers.min(axis=0) != image) | (layers.max(axis=0) != image) if self.random else layers[0] != image
        return ~self._segments.reduce(np.logical_or, reduce(np.logical_or, self._pixels.planes_of(differs)), False)

    def shown(self) -> Picture:
        return self._pixels.picture()

    def _as_bytes(self, images: Array) -> Array:
        n_planes = 1 if self._pixels.channels_last else len(self._pixels.planes)
        return images.view(np.uint8).reshape(len(images), n_planes, self._segments.edges[-1] * self._bytes_per_pixel)


def _extent(noun: str, mask: Array) -> str:
    first, last = np.flatnonzero(mask.any(axis=1))[[0, -1]]
    return f"{noun} {first}" if first == last else f"{noun}s {first} to {last}"


@kernel
def _paste(batch: Array, layers: Array, drawn: Array, hidden: Array, owners: Array, edges: Array) -> None:
    for row in range(len(batch)):
        for plane in range(batch.shape[1]):
            target, source = batch[row, plane], layers[drawn[row], plane]
            for run in range(len(owners)):
                if hidden[row, owners[run]]:
                    # Unsigned positions spare the check for negative ones, so that the loop is vectorized.
                    for at in range(np.uint64(edges[run]), np.uint64(edges[run + 1])):
                        target[at] = source[at]
