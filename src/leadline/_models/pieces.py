"""A batch, cut and padded to the sizes that suit a runtime."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from leadline._errors import ModelError
from leadline._tables import Array

# Input values in one call. A network's activations are many times as large.
CPU_VALUES, GPU_VALUES = 2**22, 2**25
LEAST_PADDED = 8


@dataclass(frozen=True)
class Pieces:
    """Padding repeats the last row, so that the model sees nothing made up."""

    least: int = 1
    most: int | None = None
    compiled: bool = False  # once for each size, so sizes are powers of two
    on_gpu: bool = False

    def run(self, call: Callable[..., Array], inputs: Sequence[Array]) -> Array:
        step, n_rows = self._step(inputs), len(inputs[0])
        if n_rows <= step:
            return self._padded(call, inputs)
        starts = range(0, n_rows, step)
        return np.concatenate([self._padded(call, [one[start : start + step] for one in inputs]) for start in starts])

    def _step(self, inputs: Sequence[Array]) -> int:
        row_values = max(sum(one[:1].size for one in inputs), 1)
        fitting = max((GPU_VALUES if self.on_gpu else CPU_VALUES) // row_values, 1)
        fitting = 1 << (fitting.bit_length() - 1)
        return max(self.least, min(fitting, self.most or fitting))

    def _padded(self, call: Callable[..., Array], inputs: Sequence[Array]) -> Array:
        n_rows = len(inputs[0])
        size = max(n_rows, self.least)
        if self.compiled:
            size = min(1 << (max(size, LEAST_PADDED) - 1).bit_length(), self._step(inputs))
        if size > n_rows:
            inputs = [_lengthened(one, size) for one in inputs]
        answers = call(*inputs)
        if size == 1 and answers.shape[:1] != (1,):  # the network squeezed its batch axis away
            return answers[None]
        if answers.shape[:1] != (size,):
            raise ModelError(
                f"The model returned the shape {answers.shape} for {size:,} rows. "
                "It must return one answer for each row."
            )
        return answers[:n_rows]


def _lengthened(rows: Array, size: int) -> Array:
    padded = np.empty((size, *rows.shape[1:]), rows.dtype)  # row by row, which spares the runtime a copy of a frame
    padded[: len(rows)], padded[len(rows) :] = rows, rows[-1:]
    return padded


def fixed_pieces(size: int | None, on_gpu: bool = False, compiled: bool = False) -> Pieces:
    """For a model whose batch axis has this length, or any if it is None."""
    return Pieces(size or 1, size, compiled, on_gpu)


def one_array(outputs: Any, convert: Callable[[Any], Array] = np.asarray) -> Array:
    """A network's answer: its only output, or its logits among others."""
    if isinstance(outputs, Mapping):
        outputs = outputs["logits"] if "logits" in outputs else list(outputs.values())
    if isinstance(outputs, list | tuple) and outputs and getattr(outputs[0], "ndim", False):
        if len(outputs) > 1:
            raise ModelError(f"The model has {len(outputs)} outputs. Pass a function that returns one of them.")
        outputs = outputs[0]
    answers = convert(outputs)
    if answers.dtype.name == "bfloat16":  # which NumPy does not count among its floats
        answers = answers.astype(np.float32)
    return (
        answers.reshape(len(answers), -1)
        if answers.ndim > 2 and answers.size == len(answers) * max(answers.shape[1:])
        else answers
    )
