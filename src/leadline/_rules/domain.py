"""What a feature holds, for those who read or translate rules without the data at hand."""

from dataclasses import dataclass
from typing import Literal

from leadline._errors import InputError
from leadline._tables import Value


@dataclass(frozen=True)
class Domain:
    name: str
    kind: Literal["number", "date", "duration", "category"]
    low: Value | None = None  # the least and greatest reference value, unless it is a category
    high: Value | None = None
    float_bits: int = 64  # rules compare in the column's own precision
    n_levels: int = 0
    levels: tuple[Value, ...] = ()  # all of a one-hot group's; otherwise only where they are few
    columns: tuple[str, ...] = ()  # of a one-hot group: the 0/1 or boolean column of each of `levels`

    def __post_init__(self) -> None:
        if self.float_bits not in (16, 32, 64, 128):
            raise InputError(f"there are no floats of {self.float_bits} bits")
