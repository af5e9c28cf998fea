"""What every method of inversion is given, and what it gives back."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from leadline._errors import InputError
from leadline._explain.batches import in_batches
from leadline._explain.options import Options
from leadline._explain.reading import Reading, read_scores
from leadline._explain.sampler import seeded
from leadline._invert.contradictions import feasible_point
from leadline._invert.inputs import Inputs
from leadline._invert.limits import Limits
from leadline._models import Caller, Predictor
from leadline._results import Anchor
from leadline._rules import Prediction, Rule
from leadline._tables import Array, Value, plain

DEFAULT_SECONDS = 10.0
N_FIRST, MAX_REAL_ROWS = 256, 32_768


@dataclass(frozen=True)
class Area:
    """A region, before its representative is checked. Its rule holds together with the user's constraints."""

    rule: Rule
    representatives: Array  # the first that the model confirms is taken
    exact: bool = False  # every input in it has the target
    anchor: Anchor | None = None


@dataclass(frozen=True)
class Proposal:
    candidates: Array  # best first; each is still put to the real model
    areas: Sequence[Area] = ()
    impossible: bool = False  # proved: no input within the limits has the target
    nearest: bool = False  # proved: none is nearer than the first candidate
    notes: Sequence[str] = field(default_factory=list)


class Problem:
    """`rows` are the data's. `origin` is the row that answers should be near, if there is one."""

    def __init__(
        self,
        model: Any,
        predictor: Predictor,
        limits: Limits,
        origin: Array | None,
        target: Any,
        n: int,
        options: Options,
    ) -> None:
        self.model, self.predictor, self.limits, self.origin, self.n, self.options = (
            model,
            predictor,
            limits,
            origin,
            n,
            options,
        )
        self.inputs: Inputs = limits.inputs
        self.rows = self.inputs.rows[: len(self.inputs.rows) - (origin is not None)]
        self.deadline = time.monotonic() + (options.budget.seconds or DEFAULT_SECONDS)
        self.rng, self.model_rows = seeded(options.seed, "invert"), 0
        self.feasible_point = feasible_point(limits)
        self._read: dict[object, Any] = {}
        self._deciding = Caller(predictor)
        self._steering = Caller(Predictor(predictor.scores)) if predictor.scores else self._deciding
        first = self._ask(self._steering, self.rows[self.rng.permutation(len(self.rows))[:N_FIRST]])
        self._scores = read_scores(predictor, self._steering, first)
        self.target = _resolved(self._scores, predictor, target)

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    @property
    def rows_left(self) -> float:
        return (self.options.budget.model_rows or math.inf) - self.model_rows

    @property
    def decision(self) -> str:
        return self._scores.decision if self._scores.has_classes else self.predictor.decision or "the model's output"

    def once[Read](self, read: Callable[[Problem], Read]) -> Read:
        """What `read` makes of the model, which is needed both to choose a method and to run it."""
        if read not in self._read:
            self._read[read] = read(self)
        found: Read = self._read[read]
        return found

    def affordable(self, n_rows: int) -> int:
        """How many of so many rows the budget has room for, with some left for the last check."""
        in_time = self.seconds_left * self._steering.rows_per_second
        return int(max(min(n_rows, self.rows_left - 4 * self.n, in_time), 0))

    def ask(self, matrix: Array) -> tuple[Array, Array]:
        """Whether each input has the target, and how far it is inside. Where the model gives no scores, 0 or 1."""
        if not len(matrix):
            return np.zeros(0, bool), np.zeros(0)
        answers = self._ask(self._steering, matrix)
        return self._scores.hits(answers, self.target), self._scores.margins(answers, self.target).astype(float)

    def confirm(self, table: Any) -> tuple[Array, Array]:
        """The model's own answers on a native table, and whether they are the target."""
        self.model_rows += len(table)
        answers = self._deciding(table)
        reading = Reading(self.predictor, self._deciding.output_names, answers, answers[:0])
        return answers, reading.hits(answers, self.target)

    @cached_property
    def real_hits(self) -> Array:
        """Rows of the data, with the fixed values put in, that meet the limits and have the target."""
        rows = self.adjusted[self.rng.permutation(len(self.adjusted))[: self.affordable(MAX_REAL_ROWS)]]
        return np.asarray(rows[self.ask(rows)[0]])

    @cached_property
    def adjusted(self) -> Array:
        limits = self.limits
        fixed = ~limits.movable & ~np.array([one.missing and one.span is not None for one in limits.allowed])
        rows = np.where(fixed, limits.spans[:, 0], self.rows)
        return np.asarray(rows[limits.holds(rows)])

    def _ask(self, caller: Caller, matrix: Array) -> Array:
        self.model_rows += len(matrix)
        return in_batches(caller, self.options.budget, len(matrix), lambda a, b: self.inputs.native(matrix[a:b]))


def _resolved(reading: Reading, predictor: Predictor, target: Any) -> Prediction:
    """A function's classes are known only as far as they were seen, and a rare one is just what may be sought."""
    if target is None:
        raise InputError("target is a class, Between(low, high), Near(value, tolerance) or a dict of those, not None.")
    try:
        resolved = reading.resolve(target, "target")
    except InputError:
        unseen = (
            reading.has_classes and not predictor.classes and not reading.outputs and isinstance(plain(target), Value)
        )
        if not (unseen and np.isscalar(target) and isinstance(target, str) == isinstance(reading.defaults[0], str)):
            raise
        resolved = plain(target)
    assert resolved is not None
    return resolved
