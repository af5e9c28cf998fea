"""Limits on what an explanation may cost."""

import math
import numbers
import time
from dataclasses import dataclass

from leadline._checks import check_whole
from leadline._errors import InputError

MAX_THREADS = 256


@dataclass(frozen=True, kw_only=True)
class Budget:
    """Limits that apply after set-up. Where one runs out, the best rule so far comes back, not certified.

    `model_rows` is for each anchor or summary. `seconds` is for each call, `explain_many` included; it is the one limit
    that makes results depend on the machine. `batch_size` is the most rows in one model call, set-up included.
    `threads` is how many calls may be under way at once, for a model that waits and is safe to call that way.

    >>> Budget(model_rows=2000, seconds=1).batch_size
    16384
    """

    model_rows: int | None = None
    seconds: float | None = None
    batch_size: int = 16384
    threads: int | None = None

    def __post_init__(self) -> None:
        check_whole("batch_size", self.batch_size, least=1)
        if self.model_rows is not None:
            check_whole("model_rows", self.model_rows, least=1)
        if self.threads is not None:
            check_whole("threads", self.threads, least=1, most=MAX_THREADS)
        if self.seconds is not None and not (isinstance(self.seconds, numbers.Real) and self.seconds > 0):
            raise InputError(f"seconds must be a positive number, not {self.seconds!r}.")

    def deadline(self) -> float:
        """When the time is up, on `time.monotonic`, for a call that starts now."""
        return time.monotonic() + (self.seconds or math.inf)
