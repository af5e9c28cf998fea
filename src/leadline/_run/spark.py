"""Work on the executors of Apache Spark."""

import pickle
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

from leadline._errors import InputError, LeadlineError, ModelError
from leadline._run.executor import Executor, Mapper
from leadline._run.local import MAX_WORKERS, packed


class Spark(Executor):
    """Works on the executors of `session`, by default the current one. Spark retries a task that is lost."""

    def __init__(self, session: Any = None) -> None:
        try:
            import pyarrow  # noqa: F401
            from pyspark.sql import SparkSession
        except ImportError as error:
            raise InputError(f'Spark needs PySpark and Arrow: pip install "leadline[spark]" ({error})') from error
        self.session = SparkSession.builder.getOrCreate() if session is None else session
        if not hasattr(self.session, "sparkContext"):
            raise InputError(
                f"Spark takes a classic SparkSession, not {self.session!r}. Spark Connect cannot broadcast a model."
            )

    @property
    def n_workers(self) -> int:
        context = self.session.sparkContext
        return max(int(context.defaultParallelism) // int(context.getConf().get("spark.task.cpus", "1")), 1)

    def send(self, function: Callable[[Any], Any]) -> Parcel:
        return Parcel(uuid.uuid4().hex, self.session.sparkContext.broadcast(packed(function)))

    @contextmanager
    def open(self, function: Callable[[Any], Any]) -> Iterator[Mapper]:
        parcel = self.send(function)
        pool = ThreadPoolExecutor(min(2 * self.n_workers, MAX_WORKERS), "leadline")
        try:
            yield partial(self._map, pool, parcel)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            self.session.sparkContext.cancelJobsWithTag(parcel.key)
            pool.shutdown()
            parcel.broadcast.destroy()

    def _map(self, pool: ThreadPoolExecutor, parcel: Parcel, tasks: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        """A job for each task, since a job's results come only when all of it is done."""
        for done in as_completed(pool.submit(self._run, parcel, tasks, at) for at in range(len(tasks))):
            yield done.result()

    def _run(self, parcel: Parcel, tasks: Sequence[Any], position: int) -> tuple[int, Any]:
        from py4j.protocol import Py4JJavaError  # type: ignore[import-untyped,import-not-found,unused-ignore]
        from pyspark.errors import PySparkException

        context = self.session.sparkContext
        context.addJobTag(parcel.key)
        try:
            (result,) = context.parallelize([tasks[position]], 1).map(partial(_result_or_error, parcel)).collect()
        except (Py4JJavaError, PySparkException) as error:
            raise ModelError(f"Spark gave up on a task: {error}") from error
        if isinstance(result, LeadlineError):
            raise result
        return position, result


@dataclass(frozen=True)
class Parcel:
    """A function that is unpacked once in each Python worker, and keeps to the cores of its task."""

    key: str
    broadcast: Any = field(compare=False)

    def __call__(self, task: Any) -> Any:
        from pyspark import TaskContext

        function, pools = _unpacked(self)
        with pools.limit(limits=min([TaskContext.get().cpus(), *(pool["num_threads"] for pool in pools.info())])):
            return function(task)


@lru_cache(maxsize=2)  # one task may both explain and count
def _unpacked(parcel: Parcel) -> tuple[Any, Any]:
    from threadpoolctl import ThreadpoolController

    return pickle.loads(parcel.broadcast.value), ThreadpoolController()


def _result_or_error(parcel: Parcel, task: Any) -> Any:
    """Spark would turn the error into the text of a Java exception."""
    try:
        return parcel(task)
    except LeadlineError as error:
        return error
