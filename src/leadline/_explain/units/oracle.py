"""The model's answers during one explanation. No input is sent twice."""

import hashlib
import math
import pickle
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from leadline._explain.account import Account, OutOfRowsError
from leadline._explain.batches import in_batches, time_left
from leadline._explain.budget import Budget
from leadline._models import Caller
from leadline._tables import Array


class Oracle:
    """`answers` has a row for each distinct input asked about, in the order of asking."""

    def __init__(self, caller: Caller, budget: Budget, account: Account, deadline: float = math.inf) -> None:
        self.caller, self.budget, self.account, self.deadline = caller, budget, account, deadline
        self.answers: Array = np.empty(0)
        self._places: dict[Hashable, int] = {}

    @property
    def rows_left(self) -> float:
        return (self.budget.model_rows or math.inf) - self.account.spent

    def ask(self, batch: Any, deliver: Callable[[Any], Any] = list) -> Array:
        """For each input of a list or an array, the place of its answer in `answers`."""
        keys = list(map(identity, batch))
        new = {key: position for position, key in enumerate(keys) if key not in self._places}
        if len(new) > self.rows_left:
            raise OutOfRowsError
        if new:
            answers = self._call(batch, list(new.values()), deliver)
            self._places.update((key, place) for place, key in enumerate(new, len(self.answers)))
            self.answers = np.concatenate([self.answers, answers]) if len(self.answers) else answers
        return np.array([self._places[key] for key in keys], np.intp)

    def check_time(self) -> None:
        time_left(self.deadline)

    def _call(self, batch: Any, positions: list[int], deliver: Callable[[Any], Any]) -> Array:
        def build(start: int, stop: int) -> Any:
            self.account.spent += stop - start
            chosen = positions[start:stop]
            return deliver(batch[chosen] if isinstance(batch, np.ndarray) else [batch[at] for at in chosen])

        # The explained input is always answered, which also shows how fast the model is.
        deadline = self.deadline if len(self.answers) else math.inf
        return in_batches(self.caller, self.budget, len(positions), build, deadline)


def identity(item: Any) -> bytes:
    if isinstance(item, str):
        content: Any = item.encode(errors="surrogatepass")
    elif isinstance(item, np.ndarray) and item.dtype != object:
        content = np.ascontiguousarray(item)
    else:
        content = pickle.dumps(item)
    return hashlib.sha256(content).digest()
