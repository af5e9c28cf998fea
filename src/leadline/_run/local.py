"""Workers on this machine. Each gets its share of the cores for the model's own threads."""

import logging
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from leadline._checks import check_whole
from leadline._errors import InputError, ModelError
from leadline._run.executor import Executor, Mapper

MAX_WORKERS, MAX_LOSSES = 256, 3  # workers lost in a row, with no task finished in between


@dataclass(frozen=True)
class _Local(Executor):
    n: int | None = None

    def __post_init__(self) -> None:
        if self.n is not None:
            check_whole("The number of workers", self.n, least=1, most=MAX_WORKERS)

    @property
    def n_workers(self) -> int:
        return self.n or _n_cores()

    @property
    def _cores_each(self) -> int:
        return max(_n_cores() // self.n_workers, 1)


class Threads(_Local):
    """Calls the model from `n` threads, by default one for each core. For a model that waits, or that frees the GIL."""

    shares_memory = True

    @contextmanager
    def open(self, function: Callable[[Any], Any]) -> Iterator[Mapper]:
        from threadpoolctl import ThreadpoolController

        # BLAS has one limit for the process, and OpenMP one for each thread. A lower limit of the user's stays.
        pools = ThreadpoolController()
        most = {
            api: min([self._cores_each, *(lib["num_threads"] for lib in pools.select(user_api=api).info())])
            for api in ("blas", "openmp")
        }
        limit = partial(pools.limit, limits=most["openmp"], user_api="openmp")
        with pools.limit(limits=most), ThreadPoolExecutor(self.n_workers, "leadline", limit) as pool:
            yield lambda tasks: enumerate(pool.map(function, tasks))


class Processes(_Local):
    """Works in `n` processes, by default one for each core. A lost one is replaced, and its work done again."""

    @contextmanager
    def open(self, function: Callable[[Any], Any]) -> Iterator[Mapper]:
        with tempfile.TemporaryDirectory(prefix="leadline-") as folder:  # only its owner can read it
            (parcel := Path(folder) / "function").write_bytes(pickle.dumps((sys.path, packed(function))))
            yield partial(self._map, parcel)

    def _map(self, parcel: Path, tasks: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        from joblib import Parallel, delayed

        waiting, n_losses = set(range(len(tasks))), 0
        while waiting:
            # joblib limits the threads of each worker. With one worker it would use this process.
            pool = Parallel(
                max(self.n_workers, 2),
                "loky",
                return_as="generator_unordered",
                batch_size=1,
                max_nbytes=None,
                pre_dispatch=self.n_workers if self.n_workers == 1 else "2 * n_jobs",
            )
            try:
                for position, result in pool(delayed(_work)(parcel, at, tasks[at]) for at in sorted(waiting)):
                    waiting.remove(position)
                    n_losses = 0
                    yield position, result
            except BrokenProcessPool as error:
                if (n_losses := n_losses + 1) >= MAX_LOSSES:
                    raise ModelError(
                        f"Workers were lost {n_losses} times in a row, perhaps for memory: {error}"
                    ) from error
                logging.getLogger("leadline").warning("A worker was lost. Its work is done again.")


def packed(function: Callable[[Any], Any]) -> bytes:
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(function))
    except (TypeError, ValueError, AttributeError, RuntimeError, pickle.PicklingError) as error:
        raise InputError(
            f"The model cannot be sent to other processes: {error}. Open it with load_model, or use Threads."
        ) from error


def _work(parcel: Path, position: int, task: Any) -> tuple[int, Any]:
    return position, _unpacked(parcel)(task)


@lru_cache(maxsize=1)
def _unpacked(parcel: Path) -> Any:
    paths, function = pickle.loads(parcel.read_bytes())
    sys.path[:] = paths  # a worker may be older than the import of the model's module
    return pickle.loads(function)


def _n_cores() -> int:
    from joblib import cpu_count

    return int(cpu_count())
