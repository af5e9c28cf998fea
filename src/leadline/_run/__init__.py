"""Maps a function over threads, processes or the ranks of MPI."""

from leadline._run.executor import Executor, Mapper, check_executor
from leadline._run.local import Processes, Threads
from leadline._run.mpi import MPI

__all__ = ["MPI", "Executor", "Mapper", "Processes", "Threads", "check_executor"]
