"""What every explanation by one explainer shares: the model's answers on the reference rows and on the pool."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from leadline._errors import InputError
from leadline._explain.budget import Budget, check_whole
from leadline._explain.reading import Reading
from leadline._explain.sampler import Sample, Sampler
from leadline._models import Caller, check_repeatable
from leadline._rules import Prediction, Rule
from leadline._spaces import TableSpace
from leadline._tables import Array

POOL_ROWS = 16384
MAX_SEARCHED_ROWS = 131_072  # the search sees a sample of a larger table; every count in a result sees it all
N_REPEATED = 512
N_ROUGH = 100


@dataclass(frozen=True)
class Options:
    min_precision: float
    confidence: float
    max_conditions: int | None
    budget: Budget
    seed: int

    def __post_init__(self) -> None:
        for name, most in (("min_precision", 0.999), ("confidence", 0.999999)):
            share = getattr(self, name)
            if not isinstance(share, float | np.floating) or not 0.5 <= share <= most:
                raise InputError(f"{name} must be a share from 0.5 to {most}, not {share!r}. No sample proves 1.")
        check_whole("seed", self.seed, least=0)
        if self.max_conditions is not None:
            check_whole("max_conditions", self.max_conditions, least=1)
        if not isinstance(self.budget, Budget):
            raise InputError(f"budget must be a Budget, such as Budget(model_rows=2000), not {self.budget!r}.")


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


class Setting:
    def __init__(self, caller: Caller, space: TableSpace, options: Options) -> None:
        self.space, self.options, n_rows = space, options, len(space.table)
        self.sampler = Sampler(space, caller, int(options.seed), options.budget.batch_size)
        rng = self.sampler.rng("pool")
        self.shuffled_rows = rng.permutation(n_rows).astype(np.int32)
        self.searched_rows = self.shuffled_rows[:MAX_SEARCHED_ROWS]
        self.rough_rows = np.resize(self.shuffled_rows, N_ROUGH - N_ROUGH % n_rows or N_ROUGH)
        repeated = np.resize(self.shuffled_rows, N_REPEATED)
        check_repeatable(self.sampler.reference[repeated], self.sampler.ask(space.table.sources(repeated)))
        sources = space.shuffled(POOL_ROWS, rng)
        self.pool = Sample(None, sources, self.sampler.ask(sources), len(sources))
        self.reading = Reading(caller, self.sampler.reference, self.pool.answers)
        self.hits = lru_cache(maxsize=128)(lambda prediction: self.reading.hits(self.sampler.reference, prediction))
        self.hit_bits = lru_cache(maxsize=128)(lambda prediction: _pack(self.hits(prediction)))
        self._bits = lru_cache(maxsize=1024)(lambda condition: _pack(space.meets(condition)))
        self._everything = _pack(np.ones(n_rows, bool))

    def count(self, rule: Rule, prediction: Prediction) -> Counted:
        matched = np.bitwise_and.accumulate([self._everything, *map(self._bits, rule.conditions)])
        counts = np.bitwise_count([matched, matched & self.hit_bits(prediction)]).sum(axis=2, dtype=np.int64)
        return Counted(rule, counts.T.tolist(), matched[-1].copy())


def _pack(flags: Array) -> Array:
    packed = np.packbits(flags, bitorder="little")
    return np.append(packed, np.zeros(-len(packed) % 8, np.uint8)).view(np.uint64)
