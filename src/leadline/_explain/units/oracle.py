"""The model's answers during one explanation. No input is sent twice."""

import hashlib
import math
import pickle
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from leadline._errors import InputError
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
        self._room = self.answers  # whose beginning `answers` is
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
            self._append(answers)
        return np.array([self._places[key] for key in keys], np.intp)

    def check_time(self) -> None:
        time_left(self.deadline)

    def _append(self, answers: Array) -> None:
        """Room is doubled, since a bandit asks thousands of times."""
        start, stop = len(self.answers), len(self.answers) + len(answers)
        if not start:
            self._room = answers
        elif stop > len(self._room) or answers.dtype != self._room.dtype:
            self._room = np.concatenate([self.answers, answers, self.answers])
        else:
            self._room[start:stop] = answers
        self.answers = self._room[:stop]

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
        return hashlib.sha256(item.encode(errors="surrogatepass")).digest()
    if type(item) is np.ndarray and not item.dtype.hasobject:  # a subclass may hold more, such as a mask
        digest = hashlib.sha256(f"{item.shape}{item.dtype.str}".encode())
        digest.update(item.ravel().view(np.uint8).data)
        return digest.digest()
    try:
        return hashlib.sha256(pickle.dumps(item)).digest()
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise InputError(
            f"Inputs are told apart by their pickles, but this {type(item).__name__} has none: {error}. "
            "Let `change` make plain data, and build the model's own objects in `deliver`."
        ) from error
