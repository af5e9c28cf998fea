"""Many inputs, explained here or by workers, and gathered so that an interruption loses nothing."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from leadline._models import Caller
from leadline._report import Progress
from leadline._results import Anchor
from leadline._results.checkpoint import Checkpoint
from leadline._run import Executor, Mapper, check_executor
from leadline._tables import Array

Explain = Callable[[Any, float], Iterator[tuple[int, Anchor]]]  # some inputs and a deadline; anchors by position
LOTS_A_WORKER, MAX_LOT, MAX_SAVED_LOT, MAX_LOT_HERE = 6, 20_000, 2000, 100_000


@dataclass(frozen=True)
class Job:
    """`take` gives the inputs at some positions, as `explain` takes them."""

    explain: Explain
    take: Callable[[Array], Any]
    n_inputs: int
    caller: Caller
    seconds: float | None
    kinship: Callable[[], Array] | None = None  # inputs with the same number share work, if one worker gets them


def gather(
    job: Job, executor: Executor | None, checkpoint: Checkpoint | None, progress: bool | None
) -> dict[int, Anchor]:
    """The anchors by position. After Ctrl-C, those that are finished."""
    check_executor(executor)
    found = {} if checkpoint is None else executor.agreed(checkpoint.resume) if executor else checkpoint.resume()
    leads = executor is None or executor.leads
    left, journal = np.setdiff1d(np.arange(job.n_inputs), list(found)), checkpoint if leads else None
    threads, workers = (executor, None) if executor and executor.shares_memory else (None, executor)

    def collect() -> None:
        with Progress("Explaining", job.n_inputs, shown=progress if leads else False) as shown:
            for position, anchor in _run(job, left, workers, MAX_SAVED_LOT if checkpoint else MAX_LOT):
                found[position], shown.done = anchor, len(found) + 1
                if journal:
                    journal.add(position, anchor)

    try:
        with_calls_spread(job.caller, threads, collect)
    except KeyboardInterrupt:
        logging.getLogger("leadline").warning(f"Interrupted: {len(found):,} of {job.n_inputs:,} rows are explained.")
    finally:
        if journal:
            journal.flush()
    return found


def with_calls_spread[Value](caller: Caller, executor: Executor | None, work: Callable[[], Value]) -> Value:
    """Do `work` with each batch for the model split over the workers."""
    check_executor(executor)
    if executor is None:
        return work()

    def served(mapper: Mapper) -> Value:
        caller.workers = executor.n_workers, mapper
        try:
            return work()
        finally:
            caller.workers = None

    return executor.lead(Caller(caller.predictor).ask, served)


def _run(job: Job, positions: Array, executor: Executor | None, most: int) -> Iterator[tuple[int, Anchor]]:
    end = time.time() + (job.seconds or math.inf)
    if executor is None:
        for lot in np.array_split(positions, len(positions) // MAX_LOT_HERE + 1):
            yield from ((int(lot[at]), anchor) for at, anchor in job.explain(job.take(lot), _deadline(end)))
    elif len(positions):
        kin = (job.kinship()[positions] if job.kinship else np.arange(len(positions))) % (
            executor.n_workers * LOTS_A_WORKER
        )
        clans = [positions[kin == number] for number in np.unique(kin)]
        lots = [lot for clan in clans for lot in np.array_split(clan, math.ceil(len(clan) / most))]
        with executor.open(Work(job.explain, end)) as mapper:
            for number, anchors in mapper(Lots(job.take, lots)):
                yield from ((int(lots[number][at]), anchor) for at, anchor in anchors)


@dataclass(frozen=True)
class Work:
    explain: Explain
    end: float  # on the wall clock, which other machines share

    def __call__(self, inputs: Any) -> list[tuple[int, Anchor]]:
        return list(self.explain(inputs, _deadline(self.end)))


@dataclass(frozen=True)
class Lots(Sequence[Any]):
    """Each is taken only when a worker is about to need it."""

    take: Callable[[Array], Any]
    positions: Sequence[Array]

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, number: Any) -> Any:
        return self.take(self.positions[number])


def _deadline(end: float) -> float:
    return time.monotonic() + end - time.time()
