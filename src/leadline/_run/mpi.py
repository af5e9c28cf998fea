"""Work split over the ranks of MPI. Every rank runs the user's program, so nothing is sent but results."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from leadline._errors import InputError, LeadlineError
from leadline._run.executor import Executor, Mapper

TAG = 7411


class MPI(Executor):
    """Every rank must make the same call with the same rows, and each gets the whole result."""

    def __init__(self, communicator: Any = None) -> None:
        try:
            from mpi4py import MPI as LIBRARY
        except (ImportError, RuntimeError) as error:
            raise InputError(f'MPI needs mpi4py and an MPI library: pip install "leadline[mpi]" ({error})') from error
        self._ranks = LIBRARY.COMM_WORLD if communicator is None else communicator
        self._same_machine = LIBRARY.COMM_TYPE_SHARED

    @property
    def n_workers(self) -> int:
        return int(self._ranks.size)

    @property
    def leads(self) -> bool:
        return bool(self._ranks.rank == 0)

    def check_same(self, run: object) -> None:
        if any(other != run for other in self._ranks.allgather(run)):
            raise InputError("The ranks have different work. Each must pass the same model, rows and options.")

    def agreed[Value](self, find: Callable[[], Value]) -> Value:
        found: Value = _raised(self._ranks.bcast(_caught(find) if self.leads else None))
        return found

    @contextmanager
    def open(self, function: Callable[[Any], Any]) -> Iterator[Mapper]:
        from joblib import cpu_count
        from threadpoolctl import threadpool_info, threadpool_limits

        neighbours = self._ranks.Split_type(self._same_machine)
        most = min([max(cpu_count() // neighbours.size, 1), *(pool["num_threads"] for pool in threadpool_info())])
        neighbours.Free()
        with threadpool_limits(most):
            yield partial(self._map, function)

    def lead[Value](self, function: Callable[[Any], Any], work: Callable[[Mapper], Value]) -> Value:
        with self.open(function) as mapper:
            outcome = (
                _caught(lambda: work(lambda tasks: mapper(self._ranks.bcast(list(tasks))))) if self.leads else None
            )
            while (tasks := self._ranks.bcast(None)) is not None:
                _caught(partial(list, mapper(tasks)))  # the leader decides what follows from a failure
        result: Value = self.agreed(partial(_raised, outcome))
        return result

    def _map(self, function: Callable[[Any], Any], tasks: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        """Results are passed on without waiting, so a rank with easy tasks never stands still before the end."""
        ranks, size = self._ranks, self.n_workers
        self.check_same(len(tasks))
        missing, sends, failure = len(tasks), [], None
        own = list(range(ranks.rank, len(tasks), size))[::-1]
        while missing:
            if own and not ranks.iprobe(tag=TAG):
                position = own.pop()
                message = position, failure or _caught(partial(function, tasks[position]))
                sends += [ranks.isend(message, rank, TAG) for rank in range(size) if rank != ranks.rank]
            else:
                message = ranks.recv(tag=TAG)
            missing -= 1
            failure = failure or (message[1] if message[1][0] else None)
            if not failure:
                yield message[0], message[1][1]
        for send in sends:
            send.wait()
        ranks.barrier()
        if failure:
            _raised(failure)


def _caught(call: Callable[[], Any]) -> tuple[bool, Any]:
    """A rank that raised alone would leave the others waiting for ever."""
    try:
        return False, call()
    except Exception as error:
        return True, error if isinstance(error, LeadlineError) else LeadlineError(f"A rank raised {error!r}.")


def _raised(outcome: Any) -> Any:
    if outcome[0]:
        raise outcome[1]
    return outcome[1]
