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
        self.model, self.predictor, self.limits = model, predictor, limits
        self.origin, self.n, self.options = origin, n, options
        self.inputs: Inputs = limits.inputs
        self.rows = self.inputs.rows[: len(self.inputs.rows) - (origin is not None)]
        self.deadline = time.monotonic() + (options.budget.seconds or DEFAULT_SECONDS)
        self.rng, self.model_rows = seeded(options.seed, "invert"), 0
        self.feasible_point = feasible_point(limits)
        self._read: dict[object, Any] = {}
        self._deciding = Caller(predictor)
        self._steering = Caller(Predictor(predictor.scores)) if predictor.scores else self._deciding
        first = self.put(self._steering, self.rows[self.rng.permutation(len(self.rows))[:N_FIRST]])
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

    @property
    def rows_in_time(self) -> int:
        """A forecast, which varies with the machine's load. It may size a batch, but not say how much is asked."""
        return max(math.ceil(self.seconds_left * self._steering.rows_per_second), 0)

    @property
    def output_names(self) -> tuple[Any, ...] | None:
        return self._deciding.output_names

    def affordable(self, n_rows: int) -> int:
        """How many of so many rows the budget has room for, with some left for the last check."""
        return int(max(min(n_rows, self.rows_left - 4 * self.n), 0)) if self.seconds_left > 0 else 0

    def explore(self, matrix: Array) -> tuple[Array, Array, Array]:
        """The first inputs, as many as are answered before the budget runs out, and what `ask` says of them."""
        parts, start, end = [self.ask(matrix[:0])], 0, self.affordable(len(matrix))
        while size := min(end - start, self.rows_in_time):
            parts.append(self.ask(matrix[start : start + size]))
            start += size
        hits, margins = map(np.concatenate, zip(*parts, strict=True))
        return matrix[:start], hits, margins

    def ask(self, matrix: Array) -> tuple[Array, Array]:
        """Whether each input has the target, and how far it is inside. Where the model gives no scores, 0 or 1."""
        if not len(matrix):
            return np.zeros(0, bool), np.zeros(0)
        answers = self.put(self._steering, matrix)
        return self._scores.hits(answers, self.target), self._scores.margins(answers, self.target).astype(float)

    def confirm(self, matrix: Array) -> tuple[Array, Array]:
        """The model's own answers, and whether they are the target."""
        answers = self.put(self._deciding, matrix)
        reading = Reading(self.predictor, self.output_names, answers, answers[:0])
        return answers, reading.hits(answers, self.target)

    @cached_property
    def real_hits(self) -> Array:
        """Rows of the data, with the fixed values put in, that meet the limits and have the target."""
        rows, hits, _ = self.explore(self.adjusted[self.rng.permutation(len(self.adjusted))[:MAX_REAL_ROWS]])
        return np.asarray(rows[hits])

    @cached_property
    def adjusted(self) -> Array:
        limits = self.limits
        fixed = ~limits.movable & ~np.array([one.missing and one.span is not None for one in limits.allowed])
        rows = np.where(fixed, limits.spans[:, 0], self.rows)
        return np.asarray(rows[limits.holds(rows)])

    def put(self, caller: Caller, matrix: Array) -> Array:
        """Counted, and in batches that keep to the budget."""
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
