"""What a rule concludes: a class, a band of a number, or one of those for each of several outputs."""

import math
import numbers
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from leadline._errors import InputError
from leadline._rules.text import value_text
from leadline._tables import Array, Value


@dataclass(frozen=True)
class Between:
    """Answers from `low` to `high`, both included. None or an infinity leaves that side open.

    >>> print(Between(100, None))
    at least 100
    """

    low: float | None = None
    high: float | None = None

    def __post_init__(self) -> None:
        for side, open_end in (("low", -math.inf), ("high", math.inf)):
            bound = getattr(self, side)
            object.__setattr__(self, side, None if bound is None or bound == open_end else _finite(side, bound))
        if self.low is None and self.high is None:
            raise InputError("Between needs a low or a high bound.")
        if self.low is not None and self.high is not None and self.low > self.high:
            raise InputError(f"Between needs low <= high, but got {self.low} and {self.high}.")

    def contains(self, answers: Array) -> Array:
        return self.margins(answers) >= 0

    def margins(self, answers: Array) -> Array:
        """The distance to the nearer bound, negative outside."""
        low, high = -math.inf if self.low is None else self.low, math.inf if self.high is None else self.high
        return np.asarray(np.minimum(answers - low, high - answers))

    def __str__(self) -> str:
        if self.low is not None and self.high is not None:
            return f"between {value_text(self.low)} and {value_text(self.high)}"
        return f"at most {value_text(self.high or 0)}" if self.low is None else f"at least {value_text(self.low)}"


@dataclass(frozen=True)
class Near:
    """Answers no further than `tolerance` from `value`.

    >>> print(Near(100, 5))
    within 5 of 100
    """

    value: float
    tolerance: float

    def __post_init__(self) -> None:
        for field in ("value", "tolerance"):
            object.__setattr__(self, field, _finite(field, getattr(self, field)))
        if self.tolerance < 0:
            raise InputError(f"tolerance cannot be negative, but got {self.tolerance}.")

    def contains(self, answers: Array) -> Array:
        return self.margins(answers) >= 0

    def margins(self, answers: Array) -> Array:
        return Between(self.value - self.tolerance, self.value + self.tolerance).margins(answers)

    def __str__(self) -> str:
        return f"within {value_text(self.tolerance)} of {value_text(self.value)}"


@dataclass(frozen=True, eq=False)
class Outputs(Mapping[Value, "Value | Between | Near"]):
    """A target for each of several outputs. It equals the dict that it was made from, and can be hashed."""

    pairs: tuple[tuple[Value, Value | Between | Near], ...]

    def __getitem__(self, output: Value) -> Value | Between | Near:
        return dict(self.pairs)[output]

    def __iter__(self) -> Iterator[Value]:
        return (output for output, _ in self.pairs)

    def __len__(self) -> int:
        return len(self.pairs)

    def __hash__(self) -> int:
        return hash(frozenset(self.pairs))


Prediction = Value | Between | Near | Outputs


def prediction_text(prediction: Prediction) -> str:
    if isinstance(prediction, Outputs):
        return " and ".join(f"output {value_text(key)} is {prediction_text(part)}" for key, part in prediction.pairs)
    return str(prediction) if isinstance(prediction, Between | Near) else value_text(prediction)


def _finite(name: str, number: object) -> float:
    if not isinstance(number, numbers.Real) or not math.isfinite(number):
        raise InputError(f"{name} must be a finite number, not {number!r}.")
    return float(number)
