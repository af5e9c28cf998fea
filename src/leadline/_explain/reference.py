"""The reference rows with their predictions, and all that can be counted on them without the model."""

import hashlib
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from leadline._explain.options import Options
from leadline._explain.reading import Reading
from leadline._explain.sampler import seeded
from leadline._memo import Memo
from leadline._results import Audit, Row
from leadline._rules import Condition, Prediction, Rule
from leadline._search import count, pack
from leadline._spaces import TableSpace, find_ties
from leadline._tables import Array
from leadline._version import __version__

MAX_SEARCHED_ROWS = 131_072  # the search sees a sample of a larger table; every count in a result sees it all


class Counted(NamedTuple):
    """A rule's exact counts on the reference rows."""

    rule: Rule
    growth: list[list[int]]  # rows matched and agreeing, before any condition and after each
    matched: Array  # a bitset

    @property
    def support(self) -> int:
        return self.growth[-1][0]

    @property
    def agreeing(self) -> int:
        return self.growth[-1][1]

    def holds(self, min_precision: float) -> bool:
        return not self.support or self.agreeing / self.support >= min_precision


class Reference:
    def __init__(self, space: TableSpace, options: Options, answers: Array, reading: Reading) -> None:
        self.space, self.options, self.answers, self.reading = space, options, answers, reading
        self.shuffled_rows = self.rng("order").permutation(len(answers)).astype(np.int32)
        self.searched_rows = self.shuffled_rows[:MAX_SEARCHED_ROWS]
        self.hits, self.hit_bits = Memo(partial(reading.hits, answers), 128), Memo(self._hit_bits, 128)
        self._bits = Memo(self._condition_bits, 1024)
        self._everything = pack(np.ones(len(answers), bool))
        self.audit = table_audit(space, options, reading.decision, [answers], self.shuffled_rows)

    def rng(self, key: object) -> np.random.Generator:
        return seeded(self.options.seed, key)

    def count(self, rule: Rule, prediction: Prediction) -> Counted:
        matched = np.empty((1 + len(rule.conditions), 2, len(self._everything)), np.uint64)
        matched[0] = self._everything, self.hit_bits(prediction)
        for place, condition in enumerate(rule.conditions):
            np.bitwise_and(matched[place], self._bits(condition), out=matched[place + 1])
        return Counted(rule, count(matched).tolist(), matched[-1, 0].copy())

    def _hit_bits(self, prediction: Prediction) -> Array:
        return pack(self.hits(prediction))

    def _condition_bits(self, condition: Condition) -> Array:
        return pack(self.space.meets(condition))


def table_audit(
    space: TableSpace, options: Options, decision: str, answers: Sequence[Array], rows: Array, **others: object
) -> Audit:
    """Ties between columns are looked for among the first of `rows`."""
    chosen = options.others() | vars(space.declared) | others
    return Audit(
        decision=decision,
        n_rows=len(space.table),
        min_precision=options.min_precision,
        confidence=options.confidence,
        seed=options.seed,
        options=Row((name, repr(value)) for name, value in chosen.items() if value),
        excluded=tuple(space.declared.exclude),
        linked=tuple(group for group in space.groups if len(group) > 1),
        tied=find_ties(space, rows),
        data_fingerprint=space.table.fingerprint(),
        answers_fingerprint=fingerprint(answers),
        version=__version__,
    )


def fingerprint(answers: Sequence[Array]) -> str:
    digest = hashlib.sha256()
    for some in answers:
        digest.update(ascii(some.tolist()).encode() if some.dtype == object else some.tobytes())
    return digest.hexdigest()[:16]
