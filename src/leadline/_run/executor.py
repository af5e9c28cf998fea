"""Where work runs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

from leadline._errors import InputError

type Mapper = Callable[[Sequence[Any]], Iterator[tuple[int, Any]]]  # yields each task's position and result


class Executor(ABC):
    shares_memory = False  # if so, only the model's calls are spread, since Python runs one thread at a time

    @property
    @abstractmethod
    def n_workers(self) -> int: ...

    @abstractmethod
    def open(self, function: Callable[[Any], Any]) -> AbstractContextManager[Mapper]:
        """Send `function` to each worker once, for any number of maps."""

    def lead[Value](self, function: Callable[[Any], Any], work: Callable[[Mapper], Value]) -> Value:
        """Do `work` in one process, with the workers at its service."""
        with self.open(function) as mapper:
            return work(mapper)

    @property
    def leads(self) -> bool:
        """Whether this process is the one that writes files."""
        return True

    def check_same(self, run: object) -> None:  # noqa: B027
        """Raises unless every process that runs the user's program passes an equal `run`."""

    def agreed[Value](self, find: Callable[[], Value]) -> Value:
        """What the leader finds, for every process that runs the user's program."""
        return find()


def check_executor(executor: Any) -> None:
    if not isinstance(executor, Executor | None):
        raise InputError(f"executor must be Threads(n), Processes(n), Spark(session) or MPI(), not {executor!r}.")
