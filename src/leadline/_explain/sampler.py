"""Changed rows and the model's answers to them, drawn so that every asker of a sample gets the same one."""

import hashlib
import math
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.random.bit_generator import ISeedSequence

from leadline._explain.batches import in_batches
from leadline._explain.budget import Budget
from leadline._explain.memory import Memory
from leadline._models import Caller
from leadline._spaces import TableSpace, needs_asking
from leadline._tables import OWN, Array, Table

CACHE_BYTES = 128 * 2**20
MAX_BATCH_CELLS = 4_000_000
MANY_ROWS = 200  # explained at once, from which remembering answers pays


class Request(NamedTuple):
    key: Any  # all that the random numbers depend on, besides the seed; None if the rows are for one asker alone
    size: int
    draw: Callable[[np.random.Generator], Array]
    row: int | None = None  # the explained row that OWN stands for
    period: int = 0  # if not 0, a row often equals the one this far before it
    start: int = 0  # in its stream

    @property
    def shared_key(self) -> Any:
        """None where it borrows from its row: values that read the same, such as null and NaN, may still differ."""
        return (self.key, self.start, self.size) if self.key and self.row is None else None


class Sample(NamedTuple):
    key: Any
    sources: Array
    answers: Array
    cost: int  # rows that the model had to be asked about

    def split(self, size: int) -> tuple[Sample, Sample | None]:
        if size == len(self.answers):
            return self, None
        cost = int(np.count_nonzero(needs_asking(self.sources[:size])))
        return (
            Sample(None, self.sources[:size], self.answers[:size], cost),
            Sample(None, self.sources[size:], self.answers[size:], self.cost - cost),
        )


class Sampler:
    def __init__(self, space: TableSpace, caller: Caller, seed: int, budget: Budget) -> None:
        self.space, self.caller, self.seed = space, caller, seed
        most_rows = MAX_BATCH_CELLS // (len(space.table.names) * (budget.threads or 1))
        self._budget = replace(budget, batch_size=min(budget.batch_size, most_rows))
        self._cache: OrderedDict[Any, Sample] = OrderedDict()
        self._cached_bytes = 0
        self._memory: Memory | None = None
        self.reference = self.ask_table(space.table)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cache": OrderedDict(), "_cached_bytes": 0, "_memory": None}

    def forget(self) -> None:
        """Frees what was kept for one run."""
        self._memory = None

    def rng(self, key: Any) -> np.random.Generator:
        return seeded(self.seed, key)

    def ask_table(self, table: Table) -> Array:
        # Each batch is a copy, so a model that alters its input cannot harm the user's table.
        return self._in_batches(len(table), lambda start, stop: table.take(np.arange(start, stop)))

    def ask(self, sources: Array, explained: Table | None = None, deadline: float = math.inf) -> Array:
        gather = self.space.table.gather
        return self._in_batches(len(sources), lambda start, stop: gather(sources[start:stop], explained), deadline)

    def server(
        self, explained: Table | None, deadline: float, n_in_all: int = 0
    ) -> Callable[[Sequence[Request]], list[Sample]]:
        """What answers the requests of one call: all that are new, together."""
        ask: Callable[[Array], Array] = partial(self.ask, explained=explained, deadline=deadline)
        if explained is not None and (n_rows := max(len(explained), n_in_all)) >= MANY_ROWS:
            memory = self._memory or Memory(self.space.table, n_rows, self.reference)
            self._memory = memory if n_in_all else self._memory  # the lots of one run share theirs
            ask = partial(memory.recall, ask=ask, first=memory.admit(len(explained)))
        return partial(self._serve, ask=ask)

    def _serve(self, requests: Sequence[Request], ask: Callable[[Array], Array]) -> list[Sample]:
        keys = [request.shared_key or id(request) for request in requests]
        samples = {key: self._cache[key] for key in keys if key in self._cache}
        if new := {key: request for key, request in zip(keys, requests, strict=True) if key not in samples}:
            samples.update(zip(new, self._answer(list(new.values()), ask), strict=True))
        for sample in samples.values():
            self._remember(sample)
        return [samples[key] for key in keys]

    def _answer(self, requests: list[Request], ask: Callable[[Array], Array]) -> list[Sample]:
        drawn, parts = [], []
        for request in requests:
            rows = request.draw(self.rng(request.key))
            drawn.append((rows, needed := needs_asking(rows, request.period)))
            told_apart = rows if request.row is None else np.where(rows == OWN, ~request.row, rows)
            parts.append(told_apart.compress(needed, axis=0))
        sources = np.concatenate(parts)
        asked = ask(sources) if len(sources) else self.reference[:0]
        samples, dtype = [], np.result_type(self.reference, asked)
        for request, (rows, needed), cost in zip(requests, drawn, map(len, parts), strict=True):
            answers = self.reference[rows[:, 0]].astype(dtype, copy=False)
            answers[needed], asked = asked[:cost], asked[cost:]
            if period := request.period:
                for start in range(period, len(rows), period):
                    repeats = start + (~needed[start : start + period]).nonzero()[0]
                    answers[repeats] = answers[repeats - period]
            samples.append(Sample(request.shared_key, rows, answers, cost))
        return samples

    def _remember(self, sample: Sample) -> None:
        if sample.key in self._cache:
            self._cache.move_to_end(sample.key)
        elif sample.key is not None:
            self._cache[sample.key] = sample
            self._cached_bytes += sample.sources.nbytes + sample.answers.nbytes
        while self._cached_bytes > CACHE_BYTES:
            _, oldest = self._cache.popitem(last=False)
            self._cached_bytes -= oldest.sources.nbytes + oldest.answers.nbytes

    def _in_batches(self, n_rows: int, build: Callable[[int, int], Any], deadline: float = math.inf) -> Array:
        return in_batches(self.caller, self._budget, n_rows, build, deadline)


def seeded(seed: int, key: Any) -> np.random.Generator:
    sequence: Any = _Hashed(ascii((seed, key)).encode())  # NumPy's stubs leave out the interface that it documents
    return np.random.Generator(np.random.PCG64(sequence))


@dataclass
class _Hashed(ISeedSequence):
    """A hash needs none of the mixing that makes NumPy's own seeding slow."""

    text: bytes

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Array:
        return np.frombuffer(hashlib.blake2b(self.text).digest(), dtype, n_words)
