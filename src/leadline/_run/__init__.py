"""Maps a function over threads, processes, Spark's executors or the ranks of MPI."""

from leadline._run.executor import Executor, Mapper, check_executor
from leadline._run.local import Processes, Threads
from leadline._run.mpi import MPI
from leadline._run.spark import Spark

__all__ = ["MPI", "Executor", "Mapper", "Processes", "Spark", "Threads", "check_executor"]
