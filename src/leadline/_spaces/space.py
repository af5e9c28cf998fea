"""What may vary around one input that is not a table row."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from leadline._rules import Shown, Unit
from leadline._tables import Array


class Space(ABC):
    """One input as units, and a way to hide them. That is all that a `SpaceExplainer` knows of a kind of data.

    >>> class Basket(Space):
    ...     noun, hiding = "item", "taken out"
    ...     def __init__(self, items):
    ...         self.items = items
    ...     def __len__(self):
    ...         return len(self.items)
    ...     def unit(self, number):
    ...         return Unit(self.items[number])
    ...     def change(self, hidden, rng):
    ...         return [[item for item, gone in zip(self.items, row) if not gone] for row in hidden]
    >>> Basket(["tea", "milk"]).change(np.array([[False, True]]), None)
    [['tea']]
    """

    noun: str = "unit"
    hiding: str = "hidden"  # completes "each word outside the rule is ..."
    random: bool = False  # whether `change` uses its generator

    @abstractmethod
    def __len__(self) -> int:
        """The number of units."""

    @abstractmethod
    def unit(self, number: int) -> Unit:
        """The condition that keeps this unit as it is."""

    @abstractmethod
    def change(self, hidden: Array, rng: np.random.Generator) -> Array | Sequence[Any]:
        """A batch for the model, as a list or an array: the input once for each row of `hidden`.

        `hidden` has a boolean column for each unit. With none set, the input must come back as it is. Rows must be
        drawn independently of each other, or the certificate is void.
        """

    def deliver(self, batch: Any) -> Any:
        """Rows of what `change` made, in the type that the model takes, such as a tensor or a frame."""
        return batch

    def inert(self) -> Array:
        """The units whose hiding is known to change nothing, as a boolean array. Telling them saves model calls."""
        return np.zeros(len(self), bool)

    def shown(self) -> Shown | None:
        """The input, for pictures of the result."""
        return None
