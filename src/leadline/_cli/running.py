"""Where a command's work runs."""

from leadline import _run
from leadline._errors import InputError
from leadline._run import Executor


def executor(text: str | None) -> Executor | None:
    match None if text is None else text.lower().split(":"):
        case None:
            return None
        case ["threads" | "processes" as kind, *n] if len(n) <= 1 and all(part.isdecimal() for part in n):
            return (_run.Threads if kind == "threads" else _run.Processes)(*map(int, n))
        case ["spark"]:
            return _run.Spark()
        case ["mpi"]:
            return _run.MPI()
    raise InputError(f"--executor takes threads, processes, threads:N, processes:N, spark or mpi, not {text!r}.")


def leads(workers: Executor | None) -> bool:
    """Of the ranks of MPI, only one prints and saves."""
    return workers is None or workers.leads
