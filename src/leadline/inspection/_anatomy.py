"""All that inspection sees of a network, whatever library it comes from.

An embedding is (tokens, width), a dense `weight` (inputs, outputs), a `kernel` (height, width, in, out). A recurrent
layer has `input_weight`, `state_weight` and `bias`, with its gates in Keras's order. Activations have the rows first
and the units or channels last.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from leadline._tables import Array

type Activations = dict[str, Array]
Kind = Literal["embedding", "dense", "convolution", "recurrent", "other"]

OUTPUT = "output"
MAX_CALLS = 8  # of one part that are recorded
_MAIN: dict[Kind, tuple[str, int]] = {  # the array that makes each kind, and its number of axes
    "embedding": ("embedding", 2),
    "dense": ("weight", 2),
    "convolution": ("kernel", 4),
    "recurrent": ("input_weight", 2),
}


@dataclass(frozen=True, eq=False)
class Layer:
    name: str
    arrays: Mapping[str, Array]

    @cached_property
    def kind(self) -> Kind:
        found = (kind for kind, (name, axes) in _MAIN.items() if np.ndim(self.arrays.get(name, 0)) == axes)
        return next(found, "other")

    @property
    def main(self) -> Array:
        if self.kind == "other":
            return max(self.arrays.values(), key=np.size)
        return self.arrays[_MAIN[self.kind][0]]

    @property
    def n_units(self) -> int:
        return len(self.arrays["state_weight"]) if self.kind == "recurrent" else int(self.main.shape[-1])

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: array.shape for name, array in self.arrays.items()}

    def part_in(self, activations: Mapping[str, Any]) -> str | None:
        """The name of what it puts out."""
        return next((name for name in (f"{self.name}.state", self.name) if name in activations), None)


@dataclass(frozen=True, eq=False)
class Anatomy:
    name: str
    weights: Mapping[str, Array]
    trace: Callable[[Any], Activations]  # of one batch, in order; the last is OUTPUT
    classifies: bool = False
    classes: Sequence[Any] = ()
    token_word: str = "token"
    notes: list[str] = field(default_factory=list)  # on what a trace had to leave out

    @cached_property
    def layers(self) -> list[Layer]:
        parts: dict[str, dict[str, Array]] = {}
        for path, array in self.weights.items():
            part, _, name = path.rpartition(".")
            if name.endswith("embedding"):
                part, name = part if name == "embedding" and part else path, "embedding"
            if array.size:
                parts.setdefault(part or name, {})[name] = np.atleast_1d(array)
        return [Layer(name, arrays) for name, arrays in parts.items()]

    def layers_as_run(self, activations: Activations) -> list[Layer]:
        """Layers may be defined in any order. One that puts out nothing stays behind the one defined before it."""
        places, place, order = {name: number for number, name in enumerate(activations)}, -1, {}
        for layer in self.layers:
            order[layer.name] = place = places.get(layer.part_in(activations) or "", place)
        return sorted(self.layers, key=lambda layer: order[layer.name])


class Recorder:
    """Collects what parts put out during one call. A part that runs again is NAME#2, and so on."""

    def __init__(self, n_rows: int) -> None:
        self.n_rows = n_rows
        self.seen: Activations = {}

    def add(self, name: str, array: Array) -> None:
        names = (name, *(f"{name}#{call}" for call in range(2, MAX_CALLS + 1)))
        if array.shape[:1] == (self.n_rows,) and (free := next((n for n in names if n not in self.seen), None)):
            self.seen[free] = np.array(array)  # a later part may overwrite it

    def finished(self, output: Array) -> Activations:
        return {name: array for name, array in self.seen.items() if name != OUTPUT} | {OUTPUT: output}
