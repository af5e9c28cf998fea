"""The model's outputs as the y of an inverse network, and values of y that have the target."""

from typing import Any

import numpy as np

from leadline._invert.judging import bounds_of
from leadline._invert.problem import Problem
from leadline._rules import Between, Near, Outputs
from leadline._tables import Array

ENOUGH_HITS, N_NEAREST = 16, 64
DEPTH = 0.2  # in deviations: how far into a band to aim


class Aim:
    """For a user's net, y is all that the model returns. Otherwise it is no more than the target is about.

    That is the outputs it names, or the margin of its class, which shows the way even where no input has the class.
    """

    def __init__(self, problem: Problem, *, whole: bool) -> None:
        self.problem, self.whole = problem, whole
        self._by_margin = not whole and not isinstance(problem.target, Between | Near | Outputs)

    def ask(self, matrix: Array) -> tuple[Array, Array]:
        """Whether each input has the target, and its y."""
        problem = self.problem
        if self._by_margin:
            hits, margins = problem.ask(matrix)
            return hits, margins[:, None]
        answers, hits = problem.confirm(matrix)
        y = answers.reshape(len(matrix), -1)
        named = slice(None) if self.whole or not isinstance(problem.target, Outputs) else self._positions
        return hits, y[:, named]

    def drawn(self, hits: Array, y: Array, size: int) -> Array:
        """The y of inputs with the target. Where those are few, that of the nearest inputs, moved into the target."""
        rng, parts = self.problem.rng, self._parts(y.shape[1])
        if hits.sum() >= ENOUGH_HITS or not parts:
            return np.asarray(y[rng.choice(np.flatnonzero(hits) if hits.any() else len(y), size)])
        if y.shape[1] == 1 and not isinstance(parts[0], Between | Near):
            return np.full((size, 1), parts[0])
        bands = {at: part for at, part in parts.items() if isinstance(part, Between | Near)}
        deviations = {at: float(y[:, at].astype(float).std()) or 1.0 for at in bands}
        gaps = np.zeros(len(y))
        for at, band in bands.items():
            gaps += np.square(band.margins(y[:, at].astype(float)).clip(max=0) / deviations[at])
        aims = y[rng.choice(np.argsort(gaps, kind="stable")[:N_NEAREST], size)]
        aims = aims.astype(float if y.dtype.kind in "biuf" else object)
        for at, part in parts.items():
            depths = DEPTH * deviations.get(at, 0) * rng.random(size)
            aims[:, at] = _within(aims[:, at].astype(float), part, depths) if at in bands else part
        return np.asarray(aims)

    def _parts(self, n_columns: int) -> dict[int, Any]:
        """What the target asks of each column of y. Of the class with the largest output, that cannot be said."""
        target = self.problem.target
        if isinstance(target, Outputs):
            return dict(zip(self._positions if self.whole else range(n_columns), target.values(), strict=True))
        return {0: Between(0, None) if self._by_margin else target} if n_columns == 1 else {}

    @property
    def _positions(self) -> list[int]:
        names, target = self.problem.output_names, self.problem.target
        assert isinstance(target, Outputs)
        return [names.index(key) if names else int(str(key)) for key in target]


def _within(values: Array, band: Between | Near, depths: Array) -> Array:
    """At least so deep in the band, or in its middle, which leaves room for the net's error and for rounding."""
    low, high = bounds_of(band)
    depths = np.minimum(depths, (high - low) / 2)
    return values.clip(low + depths, high - depths)
