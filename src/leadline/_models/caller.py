"""The one place where a model is called, and its answers are checked."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from leadline._errors import LeadlineError, ModelError
from leadline._models.predictor import Predictor
from leadline._tables import Array

QUICK_CALL = 4e-4  # seconds: saving such a call would gain nothing


class ModelRaisedError(ModelError):
    """Unlike a bad answer, it may not happen again."""


class Caller:
    """Calls the model on a batch or several, and returns one answer, or one row of outputs, for each input."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor
        self.output_names: tuple[Any, ...] | None = None
        # How many there are, and how to map `ask` over them.
        self.workers: tuple[int, Callable[[Sequence[Any]], Iterable[tuple[int, Any]]]] | None = None
        self._shape: tuple[int, ...] | None = None
        self._rows, self._seconds = 0, 1e-9
        self._quickest = self._densest = math.inf, 0  # a call's seconds and rows

    @property
    def rows_per_second(self) -> float:
        return self._rows / self._seconds

    def rows_in_a_call(self, handling: float) -> int:
        """How many rows take as long as a call of any size does, if each also takes `handling` seconds."""
        (seconds, rows), (more_seconds, more_rows) = self._quickest, self._densest
        if seconds < QUICK_CALL or more_rows <= 2 * rows:
            return 0
        return max(int(seconds / ((more_seconds - seconds) / (more_rows - rows) + handling)) - rows, 0)

    def __call__(self, *batches: Any) -> Array:
        """Several batches get a worker or a thread each. The speed counted is that of all together."""
        started = time.perf_counter()
        if self.workers:
            replies = [reply for _, reply in sorted(self.workers[1](batches), key=itemgetter(0))]
        elif len(batches) == 1:
            replies = [self.ask(*batches)]
        else:
            with ThreadPoolExecutor(len(batches), "leadline") as pool:
                replies = list(pool.map(self.ask, batches))
        seconds, n_rows = time.perf_counter() - started, sum(len(answers) for answers, _ in replies)
        self._rows, self._seconds = self._rows + n_rows, self._seconds + seconds
        self._quickest = min(self._quickest, (seconds, n_rows))
        self._densest = min(self._densest, (seconds, n_rows), key=lambda call: call[0] / max(call[1], 1))
        for answers, names in replies:
            if self._shape is None:
                self._shape, self.output_names = answers.shape[1:], names
            if answers.shape[1:] != self._shape:
                raise ModelError(f"The model's answers changed shape, from {self._shape} to {answers.shape[1:]} a row.")
        return np.concatenate([answers for answers, _ in replies])

    def ask(self, batch: Any) -> tuple[Array, tuple[Any, ...] | None]:
        """One call: its checked answers, and the names of their columns."""
        n_rows = len(batch)
        try:
            returned = self.predictor.predict(batch)
        except LeadlineError:
            raise
        except Exception as error:
            raise ModelRaisedError(
                f"The model raised {type(error).__name__} on a batch of {n_rows:,} rows: {error}"
            ) from error
        return _as_answers(returned, n_rows), tuple(returned.columns) if hasattr(returned, "columns") else None


def check_repeatable(first: Array, second: Array) -> None:
    if first.dtype.kind == "f" and second.dtype.kind == "f":
        # Sums differ in their last digits with the size of the batch.
        same = np.isclose(first, second, rtol=1e-4, atol=1e-5 * np.abs(first).mean())
    else:
        same = first == second
    if differing := int((~same.reshape(len(first), -1).all(axis=1)).sum()):
        raise ModelError(
            f"The model is not deterministic: asked twice, it answered {differing} of {len(first)} rows in two ways. "
            "Fix its random seed, switch off dropout, and let no answer depend on the other rows of a batch. "
            "If it was fitted again, make a new Explainer."
        )


def _as_answers(returned: Any, n_rows: int) -> Array:
    try:
        answers = np.asarray(returned).copy()  # the model may reuse its buffer
    except (TypeError, ValueError, RuntimeError) as error:
        raise ModelError(f"The model's answers, a {type(returned).__name__}, are not an array: {error}") from error
    n_answers = len(answers) if answers.ndim else 1
    if returned is None or n_answers != n_rows:
        count = "nothing" if returned is None else f"{n_answers:,} answer{'s' * (n_answers != 1)}"
        raise ModelError(f"The model returned {count} for {n_rows:,} rows. It must return one answer for each row.")
    if answers.size == n_rows:
        answers = answers.reshape(n_rows)
    if answers.ndim > 2 or not answers.size:
        raise ModelError(f"The model returned shape {answers.shape}; expected (rows,) or (rows, outputs).")
    if answers.dtype.kind == "O" and not isinstance(answers.flat[0], str):
        answers = np.array(answers.tolist())
    if answers.dtype.kind not in "biuf":
        answers = answers.astype(object, copy=False)
    bad = ~np.isfinite(answers) if answers.dtype.kind == "f" else pd.isna(answers)
    if bad.any():
        raise ModelError(
            f"The model returned NaN, None or infinity for {bad.reshape(n_rows, -1).any(axis=1).sum():,} of "
            f"{n_rows:,} rows. It must answer every changed input; in a table, declare columns that cannot "
            "vary apart with `linked`."
        )
    return answers
