"""Asking the model about many inputs, in batches that keep to the budget."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np

from leadline._explain.budget import Budget
from leadline._models import Caller, ModelRaisedError
from leadline._results import Status
from leadline._tables import Array

RETRY_PAUSES = (0.0, 0.05, 0.2, 1.0)  # seconds


class OutOfTimeError(Exception):
    status = Status.OUT_OF_TIME


def in_batches(
    caller: Caller, budget: Budget, n_rows: int, build: Callable[[int, int], Any], deadline: float = math.inf
) -> Array:
    """`build` makes the batch from one position up to another. It is called on this thread alone."""
    parts, start, threads = [], 0, caller.workers[0] if caller.workers else budget.threads or 1
    while start < n_rows:
        size = min(budget.batch_size * threads, n_rows - start)
        if deadline < math.inf:
            size = min(size, math.ceil(time_left(deadline) * caller.rows_per_second))
        n_calls = min(threads, size)
        edges = [start + size * call // n_calls for call in range(n_calls + 1)]
        parts.append(_with_retries(caller, build, edges))
        start += size
    return np.concatenate(parts)


def _with_retries(caller: Caller, build: Callable[[int, int], Any], edges: list[int]) -> Array:
    """A model that has never answered is likelier broken than flaky. Batches are built anew, as it may alter them."""
    for pause in RETRY_PAUSES if caller.rows_per_second else RETRY_PAUSES[:1]:
        with suppress(ModelRaisedError):
            return caller(*(build(*span) for span in pairwise(edges)))
        time.sleep(pause)
    return caller(*(build(*span) for span in pairwise(edges)))


def time_left(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise OutOfTimeError
    return left
