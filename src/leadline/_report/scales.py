"""Where the numbers and names along a plot's edge go."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import LogLocator, MaxNLocator

from leadline._tables import Array

MARGIN, MAX_NAMES, MAX_LENGTH = 0.04, 24, 28
HUGE = 1e150  # beyond it, differences and squares overflow


class Tick(NamedTuple):
    place: float  # in percent of the edge
    text: str


@dataclass(frozen=True)
class Scale:
    """With `log`, `low` and `high` are exponents."""

    low: float
    high: float
    log: bool

    @classmethod
    def around(cls, values: Array, *, log: bool) -> Scale:
        low, high = bounds(_levels(values, log))
        margin = MARGIN * (high - low) if high - low > 1e-12 * abs(high) else max(abs(high) / 10, 0.5)
        return cls(low - margin, high + margin, log)

    def places(self, values: Array) -> Array:
        """From 0 to 1, and NaN for what cannot be shown."""
        return (_levels(values, self.log) - self.low) / (self.high - self.low)

    def ticks(self, values: Array) -> list[Tick]:
        """At the `values` themselves where they are a few well apart, as in a sweep, and else at round numbers."""
        few = np.unique(values[np.isfinite(self.places(values))])
        whole = bool((few % 1 == 0).all())
        if whole and 1 <= len(few) <= 8 and (np.diff(self.places(few)) > 0.1).all():
            return self._ticks_at(few)
        if self.log and len(ticks := self._ticks_at(self._powers())) > 1:
            return ticks
        ends = (10**self.low, 10**self.high) if self.log else (self.low, self.high)
        return self._ticks_at(np.asarray(MaxNLocator(6, steps=[1, 2, 5, 10], integer=whole).tick_values(*ends)))

    def _powers(self) -> Array:
        locator = LogLocator(subs=(1,) if self.high - self.low > 2.4 else (1, 2, 5), numticks=7)
        return np.asarray(locator.tick_values(10**self.low, 10**self.high))

    def _ticks_at(self, values: Array) -> list[Tick]:
        pairs = zip(self.places(values).tolist(), values.tolist(), strict=True)
        return [Tick(round(100 * place, 2), number(value, 12)) for place, value in pairs if 0 <= place <= 1]


def named_ticks(names: Sequence[str], count: int) -> list[Tick]:
    """For `count` cells side by side. Without names, the cells are numbered."""
    step = math.ceil(count / MAX_NAMES) if len(names) else int(np.diff(_round_numbers(count))[0])
    texts = {at: clipped(names[at]) if at < len(names) else f"{at:,}" for at in range(0, count, max(step, 1))}
    return [Tick(round(100 * (at + 0.5) / count, 2), text) for at, text in texts.items()]


def finite(values: Array) -> Array:
    """Floats, with NaN for what cannot be drawn."""
    floats = np.asarray(values, float)
    return np.where(np.abs(floats) < HUGE, floats, np.nan)


def bounds(values: Array) -> tuple[float, float]:
    known = values[~np.isnan(values)]
    return (float(known.min()), float(known.max())) if known.size else (0.0, 0.0)


def number(value: float, digits: int = 3) -> str:
    """
    >>> [number(value) for value in (0.12345, -0.0, 25000, 1e-6, -3e9)]
    ['0.123', '0', '25,000', '1e-6', '-3e9']
    """
    rounded = float(f"{value:.{digits}g}") + 0.0
    if rounded == 0 or 1e-3 <= abs(rounded) < 1e6:
        return f"{rounded:,.12g}"
    return np.format_float_scientific(rounded, trim="-", exp_digits=1).replace("+", "")


def clipped(name: str) -> str:
    return name if len(name := str(name)) <= MAX_LENGTH else f"{name[: MAX_LENGTH - 1]}…"


def _round_numbers(count: int) -> Array:
    return np.asarray(MaxNLocator(10, steps=[1, 2, 5, 10], integer=True).tick_values(0, max(count - 1, 1)))


def _levels(values: Array, log: bool) -> Array:
    values = finite(values)
    return np.log10(np.where(values > 1 / HUGE, values, np.nan)) if log else values
