"""What may vary around a series: windows of time in each channel, each kept or filled."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np

from leadline._rules import Traces, Window
from leadline._spaces.native import rounded
from leadline._spaces.series_layout import Layout
from leadline._spaces.space import Space
from leadline._tables import Array

N_WINDOWS = 12


class SeriesSpace(Space):
    """`values` is (channels, time). Units run through the first channel's windows, then the second's."""

    noun = "window"

    def __init__(self, values: Array, layout: Layout, names: tuple[str, ...], window: int | None) -> None:
        self._values, self._layout, self._names = values, layout, names
        length = values.shape[1]
        self._edges = np.append(np.arange(0, length, window or math.ceil(length / N_WINDOWS)), length)

    @abstractmethod
    def _fill(self, hidden: Array, rng: np.random.Generator) -> Array:
        """Values for the steps of (samples, channels, time) that are hidden."""

    def __len__(self) -> int:
        return len(self._values) * (len(self._edges) - 1)

    def unit(self, number: int) -> Window:
        channel, place = divmod(number, len(self._edges) - 1)
        start, stop = self._edges[place : place + 2].tolist()
        steps = f"step {start}" if stop == start + 1 else f"steps {start} to {stop - 1}"
        return Window(f"{self._names[channel]} at {steps}" if len(self._values) > 1 else steps, channel, (start, stop))

    def change(self, hidden: Array, rng: np.random.Generator) -> Array:
        steps = np.repeat(hidden.reshape(len(hidden), len(self._values), -1), np.diff(self._edges), axis=2)
        return self._layout.outward(np.where(steps, self._fill(steps, rng), self._values))

    def deliver(self, batch: Array) -> Any:
        return self._layout.restore(batch) if self._layout.restore else batch

    def shown(self) -> Traces:
        channels = self._values.astype(float).tolist()
        return Traces(self._names, tuple(tuple(None if math.isnan(x) else x for x in one) for one in channels))


class BorrowingSpace(SeriesSpace):
    """All hidden windows of a sample come from one reference series, so that they fit each other."""

    hiding = "taken from a random reference series"

    def __init__(
        self, values: Array, layout: Layout, names: tuple[str, ...], window: int | None, references: Array
    ) -> None:
        super().__init__(values, layout, names, window)
        self._references, self.random = references, len(references) > 1

    def _fill(self, hidden: Array, rng: np.random.Generator) -> Array:
        return self._references[rng.integers(len(self._references), size=len(hidden))]

    def inert(self) -> Array:
        same = _same(self._references, self._values).all(axis=0)
        return np.logical_and.reduceat(same, self._edges[:-1], axis=1).ravel()


class InterpolatingSpace(SeriesSpace):
    """A line between the known values on either side. It is level at an end, and the channel's mean with none."""

    hiding = "replaced by a straight line"

    def _fill(self, hidden: Array, rng: np.random.Generator) -> Array:
        lines, time = np.empty(hidden.shape), np.arange(hidden.shape[2])
        for channel, values in enumerate(self._values.astype(float)):
            known = ~np.isnan(values)
            # Rounding must not move a flat channel off its value.
            level = values[known].mean().clip(values[known].min(), values[known].max()) if known.any() else np.nan
            for line, kept in zip(lines[:, channel], ~hidden[:, channel] & known, strict=True):
                line[:] = np.interp(time, time[kept], values[kept]) if kept.any() else level
        return rounded(lines, self._values.dtype)

    def inert(self) -> Array:
        # Even a straight window bends once its neighbours are hidden too, so only a flat channel is safe.
        return np.repeat(_same(self._values, self._values[:, :1]).all(axis=1), len(self._edges) - 1)


def _same(first: Array, second: Array) -> Array:
    return np.asarray((first == second) | (np.isnan(first) & np.isnan(second)))
