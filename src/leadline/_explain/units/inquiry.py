"""Samples and tests for one input under one perturbation. A rule is a tuple of positions among the live units."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from leadline._errors import InputError
from leadline._explain.account import Tally
from leadline._explain.options import Options
from leadline._explain.reading import Reading
from leadline._explain.units.oracle import Oracle
from leadline._rules import Prediction
from leadline._search import Thrift
from leadline._spaces import Space
from leadline._tables import Array

Held = tuple[int, ...]
BATCH_BYTES = 32 * 2**20
PATIENCE, FREE_PATIENCE = 22, 250  # further samples that a test may need, in units of the allowed miss rate


@dataclass
class Attempt(Tally):
    rule: Held


@dataclass(frozen=True)
class Samples:
    """The units that each sample keeps, a bit for each, and the places of the model's answers."""

    bits: Array
    places: Array
    n_units: int

    @classmethod
    def of(cls, kept: Array, places: Array) -> Self:
        return cls(np.packbits(kept, axis=1), places, kept.shape[1])

    def kept(self, samples: Array) -> Array:
        return np.unpackbits(self.bits[samples], axis=1, count=self.n_units).view(bool)

    def keeping(self, units: Held) -> Array:
        """A column for each of these units."""
        byte, bit = np.divmod(np.array(units, np.intp), 8)
        return np.asarray(self.bits[:, byte] & (128 >> bit).astype(np.uint8), bool)


class Inquiry:
    reading: Reading  # both are known only after the first samples
    prediction: Prediction

    def __init__(self, space: Space, hide: float, oracle: Oracle, options: Options, rng: np.random.Generator) -> None:
        self.space, self.hide, self.oracle, self.options, self.rng = space, hide, oracle, options, rng
        self.live = np.flatnonzero(~space.inert())
        self.attempts: list[Attempt] = []
        self.bystanders: set[int] = set()  # units of certified rules that proved not to move the model
        self._places: dict[bytes, int] = {}  # by the units kept, where those settle the input
        self._seen: list[Samples] = []
        self._draws: list[tuple[Held, Samples]] = []  # independent samples of a rule's perturbation
        whole = np.ones((1, len(self.live)), bool)
        self.itself = self._change(whole)
        self._keep(whole, [np.packbits(whole).tobytes()], oracle.ask(self.itself, space.deliver))

    def read_as(self, reading: Reading, prediction: Prediction) -> None:
        self.reading, self.prediction = reading, prediction

    def hits(self, places: Array) -> Array:
        return self.reading.hits(self.oracle.answers[places], self.prediction)

    def margins(self, places: Array) -> Array:
        return self.reading.margins(self.oracle.answers[places], self.prediction)

    def has_tested(self, rule: Held) -> bool:
        return any(set(rule) == set(attempt.rule) for attempt in self.attempts)

    def seen(self) -> Samples:
        """Every sample so far, whatever it was taken for."""
        bits, places = [part.bits for part in self._seen], [part.places for part in self._seen]
        return Samples(np.concatenate(bits), np.concatenate(places), len(self.live))

    def masks(self, rule: Held, size: int, hide: float | None = None) -> Array:
        kept = self.rng.random((size, len(self.live)), np.float32) >= (self.hide if hide is None else hide)
        kept[:, rule] = True
        return kept

    def afford(self, size: int) -> int:
        return int(max(min(size, self.oracle.rows_left), 1))

    def draw(self, orders: Sequence[tuple[Held, int]]) -> list[Array]:
        """Fresh samples for each rule, all in one batch. Returns the places of their answers."""
        masks = [self.masks(rule, size) for rule, size in orders]
        parts = np.split(self.ask(np.concatenate(masks)), np.cumsum([size for _, size in orders])[:-1])
        self._draws += zip((rule for rule, _ in orders), map(Samples.of, masks, parts, strict=True), strict=True)
        return parts

    def test(self, rule: Held) -> Attempt:
        floor = self.options.min_precision
        self.attempts.append(attempt := Attempt(rule, risk=self.oracle.account.next_risk(self.options.confidence)))
        # Once a small space is known whole, further samples cost the model nothing.
        small = not self.space.random and len(self.live) - len(rule) <= math.log2(PATIENCE / (1 - floor))
        for size in attempt.looks(Thrift(attempt.risk, FREE_PATIENCE if small else PATIENCE), floor):
            (places,) = self.draw([(rule, self.afford(size))])
            attempt.hits += int(np.count_nonzero(self.hits(places)))
            attempt.n += len(places)
        return attempt

    def counted(self, rule: Held) -> Array:
        """The hits among all earlier samples that are as good as drawn for this rule."""
        draws = [draw for drawn_for, draw in self._draws if set(drawn_for) <= set(rule)]
        places = [draw.places[draw.keeping(rule).all(axis=1)] for draw in draws]
        return self.hits(np.concatenate([np.zeros(0, np.intp), *places]))

    def ask(self, kept: Array) -> Array:
        self.oracle.check_time()
        if self.space.random:
            self._seen.append(Samples.of(kept, places := self._answer(kept)))
            return places
        keys = [row.tobytes() for row in np.packbits(kept, axis=1)]
        if new := {key: position for position, key in enumerate(keys) if key not in self._places}:
            fresh = kept[list(new.values())]
            self._keep(fresh, list(new), self._answer(fresh))
        return np.array([self._places[key] for key in keys], np.intp)

    def _keep(self, kept: Array, keys: list[bytes], places: Array) -> None:
        self._places.update(zip(keys, places.tolist(), strict=True))
        self._seen.append(Samples.of(kept, places))

    def _answer(self, kept: Array) -> Array:
        batches = (self._change(kept[at : at + self._batch_rows]) for at in range(0, len(kept), self._batch_rows))
        return np.concatenate(
            [np.zeros(0, np.intp), *(self.oracle.ask(batch, self.space.deliver) for batch in batches)]
        )

    @cached_property
    def _batch_rows(self) -> int:
        return max(BATCH_BYTES // max(getattr(self.itself, "nbytes", 0), sys.getsizeof(self.itself[0])), 1)

    def _change(self, kept: Array) -> Array | Sequence[object]:
        hidden = np.zeros((len(kept), len(self.space)), bool)
        hidden[:, self.live] = ~kept
        state, name = self.rng.bit_generator.state, type(self.space).__name__
        batch = self.space.change(hidden, self.rng)
        if not isinstance(batch, list | tuple | np.ndarray):
            raise InputError(
                f"{name}.change must return a list or an array, not a {type(batch).__name__}. "
                "Convert that to the model's own type in `deliver`."
            )
        if len(batch) != len(kept):
            raise InputError(f"{name}.change made {len(batch)} inputs for {len(kept)} rows.")
        if not self.space.random and self.rng.bit_generator.state != state:
            raise InputError(f"{name}.change draws from rng, so set `random = True`, or one draw would stand for all.")
        return batch
