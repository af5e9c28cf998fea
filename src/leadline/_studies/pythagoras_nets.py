"""The nets that the study pythagoras trains, and their data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from leadline._tables import Array
from leadline.nets import FunctionNet, Module, Part, fit_each

GRID = np.mgrid[:100, :100].reshape(2, -1).T / 10
N_TRAINING, N_MODULE_POINTS = 3000, 101
SGD: dict[str, Any] = {"optimizer": "sgd", "learning_rate": 0.001, "batch_size": 5}
FLAT_UNITS, FLAT_EPOCHS, MODULAR_EPOCHS = 145, 300, 400
ROOT = Module("root", 64)
MODULAR = Module("a2", 64).on(0) + Module("b2", 64).on(1) >> ROOT
DESIGNS = {
    "flat": f"one layer of {FLAT_UNITS} units",
    "modular": "a branch for each side, summed, then a third module",
    "transferred": "the same; the branches start from a square module",
    "auxiliary": "the same; the branches have the squares as targets",
    "assembled": "a square and a root module, with no further training",
}
RECIPE = (
    f"{N_TRAINING:,} points of the 0.1 grid on [0, 10)², drawn for each seed; sigmoid units, 64 in a module; SGD at "
    f"0.001, batch 5, {FLAT_EPOCHS} epochs if flat and else {MODULAR_EPOCHS}. The square module on [0, 10] and the "
    f"root module on [0, 200] are trained by Levenberg-Marquardt on {N_MODULE_POINTS} points each."
)


@dataclass(frozen=True)
class Points:
    training: Array
    unseen: Array

    @classmethod
    def draw(cls, seed: int) -> Points:
        return cls(*np.split(np.random.default_rng(seed).permutation(GRID), [N_TRAINING]))


def hypotenuse(sides: Array) -> Array:
    return np.asarray(np.hypot(*sides.T))


def train_all(points: Sequence[Points]) -> dict[str, list[FunctionNet]]:
    """For each design, a net for each seed."""
    plain = [(own.training, hypotenuse(own.training)) for own in points]
    guided = [(x, {"output": y, "a2": x[:, 0] ** 2, "b2": x[:, 1] ** 2}) for x, y in plain]
    squares, roots = _modules(len(points))
    sums = [square.as_module("a2").on(0) + square.as_module("b2").on(1) for square in squares]
    wholes = [both >> root.as_module("root") for both, root in zip(sums, roots, strict=True)]
    return {
        "flat": _fit([FLAT_UNITS] * len(points), plain, FLAT_EPOCHS),
        "modular": _fit([MODULAR] * len(points), plain, MODULAR_EPOCHS),
        "transferred": _fit([both >> ROOT for both in sums], plain, MODULAR_EPOCHS),
        "auxiliary": _fit([MODULAR] * len(points), guided, MODULAR_EPOCHS),
        "assembled": [FunctionNet(whole).assemble(GRID) for whole in wholes],
    }


def _modules(n_seeds: int) -> tuple[list[FunctionNet], list[FunctionNet]]:
    """Squares on [0, 10] and roots on [0, 200]. The root's points crowd near 0, where it is steep."""
    sides, lengths = (np.linspace(0, end, N_MODULE_POINTS) for end in (10, 200**0.5))
    net = FunctionNet(64)
    return net.fit_many(sides, sides**2, seeds=n_seeds), net.fit_many(lengths**2, lengths, seeds=n_seeds)


def _fit(layouts: Sequence[Part | int], data: Sequence[tuple[Any, Any]], epochs: int) -> list[FunctionNet]:
    return fit_each([FunctionNet(layout, seed=seed) for seed, layout in enumerate(layouts)], data, epochs=epochs, **SGD)
