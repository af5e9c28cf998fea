"""Asking the model about many inputs, in batches that keep to the budget."""

import math
import time
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from leadline._explain.budget import Budget
from leadline._models import Caller
from leadline._results import Status
from leadline._tables import Array


class OutOfTimeError(Exception):
    status = Status.OUT_OF_TIME


def in_batches(
    caller: Caller, budget: Budget, n_rows: int, build: Callable[[int, int], Any], deadline: float = math.inf
) -> Array:
    """`build` makes the batch from one position up to another. It is called on this thread alone."""
    parts, start, threads = [], 0, budget.threads or 1
    while start < n_rows:
        size = min(budget.batch_size * threads, n_rows - start)
        if deadline < math.inf:
            size = min(size, math.ceil(time_left(deadline) * caller.rows_per_second))
        n_calls = min(threads, size)
        edges = [start + size * call // n_calls for call in range(n_calls + 1)]
        parts.append(caller(*(build(*span) for span in pairwise(edges))))
        start += size
    return np.concatenate(parts)


def time_left(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise OutOfTimeError
    return left
