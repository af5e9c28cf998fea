"""The values that each variable of `solve` takes. A point of the grid is one number, with the last variable fastest."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cached_property

import numpy as np

from leadline._errors import InputError
from leadline._rules import value_text
from leadline._tables import Array, Value

EXACT_WHOLE, EXACT_POWER = 2**53, 22  # a float holds whole numbers and powers of ten exactly up to these
MAX_WHOLE, MAX_NAMED = 2**62, 8


@dataclass(frozen=True)
class Interval:
    """`low`, `low + step` and so on, up to and including `high`. Three integers give integers.

    The values are the decimals that they print as, so the fourth of these is 0.3 and not 0.30000000000000004.

    >>> Interval(0, 0.5, 0.1).at(np.arange(6)).tolist()
    [0.0, 0.1, 0.2, 0.3, 0.4, 0.5]
    """

    low: int | float
    high: int | float
    step: int | float

    def __post_init__(self) -> None:
        for name in ("low", "high", "step"):
            object.__setattr__(self, name, _number(name, getattr(self, name)))
        if self.low > self.high or self.step <= 0:
            raise InputError(f"An interval needs low <= high and a step above 0, but got {self}.")
        if not self._is_whole and self.step < math.ulp(max(abs(self.low), abs(self.high))):
            raise InputError(f"Floats cannot tell the values of {self} apart. Take a larger step.")

    @cached_property
    def size(self) -> int:
        low, high, step = (Fraction(repr(number)) for number in (self.low, self.high, self.step))
        slack = 0 if self._is_whole else Fraction(1, 10**9)  # a step such as pi / 100 is itself rounded
        return math.floor((high - low) / step + slack) + 1

    @property
    def is_numeric(self) -> bool:
        return True

    def at(self, places: Array) -> Array:
        if self._is_whole:
            return self.low + self.step * places
        if self._decimal is None:
            return np.asarray(np.minimum(self.low + float(self.step) * places, self.high))
        low, step, power = self._decimal
        digits = low + step * places
        return np.asarray(digits / float(10**-power) if power < 0 else digits * float(10**power))

    @property
    def _is_whole(self) -> bool:
        return all(isinstance(number, int) for number in (self.low, self.high, self.step))

    @cached_property
    def _decimal(self) -> tuple[int, int, int] | None:
        """`low` and `step` as multiples of a power of ten, where one exact operation then gives each value."""
        decimals = [Decimal(repr(number)).normalize() for number in (self.low, self.step)]
        power = min(int(number.as_tuple().exponent) for number in decimals if number)
        low, step = (int(number.scaleb(-power)) for number in decimals)
        fits = abs(power) <= EXACT_POWER and max(abs(low), step, abs(low + step * self.size)) <= EXACT_WHOLE
        return (low, step, power) if fits else None

    def __str__(self) -> str:
        return f"{value_text(self.low)} to {value_text(self.high)} in steps of {value_text(self.step)}"


@dataclass(frozen=True)
class Listed:
    values: tuple[Value, ...]

    @property
    def size(self) -> int:
        return len(self.values)

    @property
    def is_numeric(self) -> bool:
        return self._array.dtype.kind in "iuf"

    def at(self, places: Array) -> Array:
        return np.asarray(self._array[places])

    @cached_property
    def _array(self) -> Array:
        kinds = set(map(type, self.values))
        return np.array(self.values, None if kinds <= {int, float} or kinds == {bool} else object)

    def __str__(self) -> str:
        return ", ".join(map(value_text, self.values[:MAX_NAMED])) + ", …" * (self.size > MAX_NAMED)


Axis = Interval | Listed


def n_points(axes: Mapping[str, Axis]) -> int:
    return math.prod(axis.size for axis in axes.values())


def places_at(axes: Mapping[str, Axis], points: Array) -> dict[str, Array]:
    """Where each point lies along each axis."""
    places = {}
    for name, axis in reversed(list(axes.items())):
        rest = points // axis.size  # NumPy divides by one number far faster than it takes a remainder
        places[name], points = points - rest * axis.size, rest
    return {name: places[name] for name in axes}


def values_at(axes: Mapping[str, Axis], points: Array) -> dict[str, Array]:
    return {name: axes[name].at(places) for name, places in places_at(axes, points).items()}


def _number(name: str, given: object) -> int | float:
    if isinstance(given, numbers.Integral):
        if abs(int(given)) >= MAX_WHOLE:
            raise InputError(f"An interval's {name} is too large for 64-bit integers. Write it as a float.")
        return int(given)
    if not isinstance(given, numbers.Real | Decimal) or not math.isfinite(given):
        raise InputError(f"An interval's {name} must be a finite number, not {given!r}.")
    return float(str(given)) if isinstance(given, np.floating) else float(given)  # a float32 as it prints
