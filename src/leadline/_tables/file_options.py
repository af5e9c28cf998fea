"""What a reader of table files can be told, where the file itself leaves it open."""

import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

DecimalMark = Literal[".", ","]
DateOrder = Literal["day-first", "month-first"]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    header_line: int | None = None  # counted from 1
    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
    text: Collection[str] = ()  # columns that are never read as numbers or dates
    keep_spaces: bool = False
    # Picks columns from the header, before a fault in a column that is not needed can stop the reading.
    select: Callable[[list[str]], list[str]] = list
    # Hears of every change and guess that a user might not expect.
    note: Callable[[str], None] = warnings.warn
