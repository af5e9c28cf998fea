"""The weights that a function net starts from."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from leadline._tables import Array
from leadline.nets._graph import run, spread
from leadline.nets._layers import Dense
from leadline.nets._wiring import Wiring

MAX_ROWS, MAX_CELLS = 1024, 2**24
STEEPNESS = {"sigmoid": 2.0, "softplus": 2.0}  # of a hidden unit, for inputs of spread 1


def glorot_start(wiring: Wiring, rng: np.random.Generator) -> dict[str, Dense]:
    """As in Keras, blind to the data."""
    layers = {name: _dense(*given) for name, given in wiring.given.items()}
    for name, shape in wiring.shapes.items():
        if name not in layers:
            layers[name] = _dense(rng.uniform(-1, 1, shape) * np.sqrt(6 / sum(shape)), np.zeros(shape[1]))
    return layers


def fitting_start(wiring: Wiring, inputs: Array, targets: Mapping[str, Array], rng: Any) -> dict[str, Dense]:
    """Hidden units that turn within the data, and outputs of the size that is wanted of them, whatever the units."""
    steps, layers = wiring.steps, {name: _dense(*given) for name, given in wiring.given.items()}
    rows = rng.permutation(len(inputs))[: np.clip(MAX_CELLS // sum(step.width for step in steps), 2, MAX_ROWS)]
    goals = _goals(wiring, {name: target[rows] for name, target in targets.items()})

    def layer(number: int, values: Sequence[Any]) -> Dense:
        step = steps[number]
        if step.layer not in layers:
            entry = step.sources[0]
            while steps[entry].kind == "hidden":
                entry = steps[entry].sources[0]
            reaching, entering = (np.asarray(values[place], float) for place in (step.sources[0], entry))
            if step.kind == "hidden":
                layers[step.layer] = _hidden(reaching, step.width, STEEPNESS.get(step.activation, 1.0), rng)
            else:
                layers[step.layer] = _linear(reaching, _course(entering, step.width, goals.get(number), rng))
        return layers[step.layer]

    run(steps, inputs[rows], layer)
    return layers


def _goals(wiring: Wiring, targets: Mapping[str, Array]) -> dict[int, Array]:
    """The mean and spread wanted of each column of a step, handed back through sums and concatenations."""
    goals = dict(wiring.domains)
    for number, step in reversed(list(enumerate(wiring.steps))):
        if step.name in targets:
            goals[number] = moments(targets[step.name])
        if number in goals and step.kind == "add":
            goals |= dict.fromkeys(step.sources, goals[number] / len(step.sources))
        if number in goals and step.kind == "join":
            ends = np.cumsum([wiring.steps[source].width for source in step.sources])
            goals |= zip(step.sources, np.split(goals[number], ends[:-1]), strict=True)
    return goals


def moments(values: Array) -> Array:
    values = values.astype(float)
    return np.column_stack([values.mean(axis=0), spread(values)])


def _hidden(inputs: Array, width: int, steepness: float, rng: np.random.Generator) -> Dense:
    weight = rng.normal(size=(inputs.shape[1], width)) * steepness / np.sqrt(inputs.shape[1]) / spread(inputs)[:, None]
    # Along one input, the data can show fine detail.
    weight *= rng.lognormal(sigma=1 / inputs.shape[1] ** 2, size=width)
    return _dense(weight, -np.sum(inputs[rng.integers(len(inputs), size=width)].T * weight, axis=0))


def _course(inputs: Array, width: int, goal: Array | None, rng: np.random.Generator) -> Array:
    """A straight line for each output to follow. A module that starts folded loses inputs that later ones need."""
    slopes = rng.normal(size=(inputs.shape[1], width))
    lines = _standard(_standard(inputs) @ (slopes * np.sign(slopes[0])))
    return lines if goal is None else goal[:, 0] + goal[:, 1] * lines


def _linear(inputs: Array, course: Array) -> Dense:
    weight = (_standard(inputs) / spread(inputs)).T @ _standard(course) * np.minimum(spread(inputs), 1)[:, None] ** 2
    weight *= spread(course) / spread(inputs @ weight)
    return _dense(weight, course.mean(axis=0) - inputs.mean(axis=0) @ weight)


def _standard(values: Array) -> Array:
    return np.asarray((values - values.mean(axis=0)) / spread(values))


def _dense(weight: Any, bias: Any) -> Dense:
    return Dense(weight.astype(np.float32), bias.astype(np.float32))
