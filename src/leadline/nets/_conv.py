"""A classifier of images: convolution, pooling, softmax."""

import math
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from leadline._checks import check_among, check_whole
from leadline._errors import InputError
from leadline._spaces.native import Channels
from leadline._tables import Array, listing
from leadline.nets._classifier import Classifier
from leadline.nets._conv_layers import ConvNetwork, Convolution, starting_weights
from leadline.nets._data import classes_of
from leadline.nets._images import image_facts, standardised
from leadline.nets._layers import Dense, Network, Tensor
from leadline.nets._training import Recipe

MAX_PARAMETERS = 50_000_000
LEAST_UNPADDED_SIDE = 3


@dataclass(kw_only=True, eq=False)
class ConvNet(Classifier):
    """A convolution with ReLU and max pooling for each of `filters`, a dense ReLU layer for each of `hidden`, softmax.

    `x` holds grey or colour images of one size, in any dtype and range. Their scale is learned by `fit`, so later
    images must be on the same one. With `filters=()` it is a dense net.

    >>> from sklearn.datasets import load_digits
    >>> digits = load_digits()
    >>> net = ConvNet(filters=[8], kernel_size=3).fit(digits.images[:1500], digits.target[:1500], epochs=4)
    >>> net.predict(digits.images[-3:]).tolist()
    [8, 9, 8]
    """

    filters: Sequence[int] = (16, 32)
    kernel_size: int = 5
    pool_size: int = 2
    padding: str = "auto"  # "valid", "same", or the first unless the images are too small for it
    hidden: Sequence[int] = ()
    dropout: float = 0.25  # before the last layer
    jitter: float = 0.05  # training moves each image at random by up to this share of its shorter side
    channels: Channels = None

    default_recipe = Recipe(epochs=10, batch_size=32, learning_rate=0.004, decay=True)
    side_by_side = 1

    def _study(self, x: Any, y: Any) -> dict[str, Any]:
        facts, classes = image_facts(x, self.channels), classes_of(y)
        if len(classes) < 2:
            raise InputError(f"A ConvNet needs at least two classes, but y has {listing(classes) or 'none'}.")
        return facts | {"classes": classes}

    def _inputs(self, facts: Mapping[str, Any], x: Any) -> Array:
        return standardised(facts, x)

    def _build(self, facts: Mapping[str, Any], key: Tensor) -> Network:
        self._check_settings()
        *sides, depth = facts["shape"]
        padded, depths = self._is_padded(sides), [depth, *self.filters]
        n_features = math.prod(self._last_side(side, padded) for side in sides) * depths[-1]
        kernels = [(self.kernel_size, self.kernel_size, *pair) for pair in pairwise(depths)]
        shapes = (*kernels, *pairwise([n_features, *self.hidden, len(facts["classes"])]))
        _check_size(sum(map(math.prod, shapes)))
        layers = starting_weights(shapes, key)
        conv = [Convolution(kernel, bias, padded) for kernel, bias in layers[: len(kernels)]]
        *dense, output = [Dense(*layer) for layer in layers[len(kernels) :]]
        jitter = int(self.jitter * min(sides))
        return ConvNetwork(tuple(conv), tuple(dense), output, int(self.pool_size), float(self.dropout), jitter)

    def _check_settings(self) -> None:
        check_among("padding", self.padding, ("auto", "valid", "same"))
        for name in ("kernel_size", "pool_size"):
            check_whole(name, getattr(self, name), least=1)
        for name in ("filters", "hidden"):
            if not isinstance(sizes := getattr(self, name), list | tuple):
                raise InputError(f"{name} must list a size for each layer, such as [16, 32] or [], not {sizes!r}.")
            for size in sizes:
                check_whole(f"Each of {name}", size, least=1)
        for name in ("dropout", "jitter"):
            if not (isinstance(share := getattr(self, name), numbers.Real) and 0 <= float(share) < 1):
                raise InputError(f"{name} must be a share from 0 to below 1, not {share!r}.")

    def _is_padded(self, sides: Sequence[int]) -> bool:
        cramped = self._last_side(min(sides), padded=False) < LEAST_UNPADDED_SIDE
        padded = cramped if self.padding == "auto" else self.padding == "same"
        if not self._last_side(min(sides), padded):
            raise InputError(
                f"Nothing is left of images of {sides[0]} x {sides[1]} pixels after {len(self.filters)} convolutions "
                f"with pooling. List fewer filters, or lower {'pool_size' if padded else 'kernel_size or pool_size'}."
            )
        return padded

    def _last_side(self, side: int, padded: bool) -> int:
        for _ in self.filters:
            side = max(side if padded else side - self.kernel_size + 1, 0) // self.pool_size
        return side


def _check_size(size: int) -> None:
    if size > MAX_PARAMETERS:
        raise InputError(
            f"The net would have {size:,} weights; the limit is {MAX_PARAMETERS:,}. Pool more, or use smaller layers."
        )
