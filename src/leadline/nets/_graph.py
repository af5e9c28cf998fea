"""The arithmetic of a function net."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any

import equinox as eqx
import jax.numpy as jnp

from leadline.nets._layers import Dense, Network, Tensor
from leadline.nets._layout import ACTIVATIONS
from leadline.nets._wiring import Step


class Graph(Network):
    """A batch is the inputs, and a target for each of some named values."""

    parts: OrderedDict[str, Dense]
    steps: tuple[Step, ...] = eqx.field(static=True)
    loss_weights: tuple[tuple[str, float], ...] = eqx.field(static=True)

    def trace(self, inputs: Tensor) -> dict[str, Tensor]:
        return {step.name: value for step, value in zip(self.steps, self._values(inputs), strict=True) if step.name}

    def loss(self, batch: Any, key: Tensor) -> Tensor:
        return reduce(add, (weight * jnp.mean(errors**2) for _, weight, errors in self._errors(batch)))

    def residuals(self, batch: Any, whole: Any) -> Tensor:
        """In units of each target's spread in `whole`, so that outputs of all sizes count alike."""
        errors = self._errors(batch)
        return jnp.hstack(
            [own * (weight / own.shape[1]) ** 0.5 / spread(whole[1][name]) for name, weight, own in errors]
        )

    def destandardizer(self, batch: Any) -> Callable[[Graph], Graph]:
        """Turns a change of weights, made as if all modules had standardized inputs and outputs, into a real one."""
        values, scales = self._values(batch[0]), {}
        for step, value in reversed(list(zip(self.steps, values, strict=True))):
            if step.layer:
                inputs, is_first = values[step.sources[0]], self.steps[step.sources[0]].kind != "hidden"
                scale = spread(value) if step.kind == "linear" else 1.0
                scales[step.layer] = inputs.mean(axis=0), spread(inputs)[:, None] if is_first else 1.0, scale

        def real(change: Dense, centre: Tensor, input_scale: Any, output_scale: Any) -> Dense:
            weight = change.weight * (output_scale / input_scale)
            return Dense(weight, change.bias * output_scale - centre @ weight)

        return lambda change: replace(
            change, parts=OrderedDict((name, real(layer, *scales[name])) for name, layer in change.parts.items())
        )

    def _errors(self, batch: Any) -> list[tuple[str, float, Tensor]]:
        found, weights = self.trace(batch[0]), dict(self.loss_weights)
        return [(name, weights.get(name, 1.0), found[name] - target) for name, target in batch[1].items()]

    def _values(self, inputs: Tensor) -> list[Tensor]:
        return run(self.steps, inputs, lambda number, _: self.parts[self.steps[number].layer])


def run(steps: Sequence[Step], inputs: Any, layer: Callable[[int, Sequence[Any]], Dense]) -> list[Any]:
    """The value of every step. `layer` gives a step's weights, from its number and the values so far."""
    values = [inputs]
    for number, step in enumerate(steps[1:], 1):
        sources = [values[source] for source in step.sources]
        match step.kind:
            case "take":
                values.append(jnp.hstack([sources[0][:, place : place + 1] for place in step.columns]))
            case "add":
                values.append(reduce(add, sources))
            case "join":
                values.append(jnp.hstack(sources))
            case _:
                values.append(ACTIVATIONS[step.activation](layer(number, values)(sources[0])))
    return values


def spread(values: Any) -> Any:
    """Each column's standard deviation. A constant one has its size instead, or 1 if that is more."""
    arrays = values.__array_namespace__()
    constant = values.max(axis=0) == values.min(axis=0)
    return arrays.where(constant, arrays.maximum(abs(values[0]), 1), values.std(axis=0))
