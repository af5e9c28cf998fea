"""Two workers against one, and a million rows: python benchmarks/workers.py [processes] [mpi] [million]

Needs LEADLINE_DATA, and for MPI `mpiexec` beside Python. The costly model is boosting on adult that then keeps its core
busy for 0.1 ms a row.
"""

import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import cases
import numpy as np
import pandas as pd
from report import markdown
from threadpoolctl import threadpool_limits

import leadline as ll

COST, N_ROWS = 1e-4, 1000


class Costly:
    def __init__(self, model: Any) -> None:
        self.model, self.cost = model, 0.0

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        end = time.thread_time() + self.cost * len(rows)
        while time.thread_time() < end:
            pass
        return self.model.predict(rows)


def run(executor: Any) -> tuple[float, float]:
    """The seconds of start-up, which a few other rows pay for, and of the run."""
    split = cases.load("adult")
    model, test = Costly(cases.fit("adult/boosting", split)), split.encode(split.raw_test)
    explainer = ll.Explainer(model, split.encode(split.raw_train), categorical=list(split.categorical))
    started = time.perf_counter()
    explainer.explain_many(test[-4:], executor=executor)
    model.cost, ready = COST, time.perf_counter()
    explainer.explain_many(test[:N_ROWS], executor=executor)
    return ready - started, time.perf_counter() - ready


def ranks() -> tuple[float, ...]:
    command = [Path(sys.executable).parent / "mpiexec", "-iface", "lo", "-n", "2", sys.executable, __file__, "rank"]
    return tuple(map(float, subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()))


def million() -> pd.DataFrame:
    """Adult's unseen rows, each with its age and hours moved at random, so that few are equal."""
    split, rng = cases.load("adult"), np.random.default_rng(0)
    rows = split.encode(split.raw_test)[rng.integers(len(split.raw_test), size=1_000_000)]
    for name in ("age", "hours-per-week"):
        values = rows[:, split.raw_test.columns.get_loc(name)]
        values[:] = (values + rng.integers(-5, 6, len(rows))).clip(values.min(), values.max())
    model, started = cases.Counted(cases.fit("adult/boosting", split)), time.perf_counter()
    anchors = ll.Explainer(model, split.encode(split.raw_train), categorical=list(split.categorical)).explain_many(rows)
    figures = {
        "seconds": time.perf_counter() - started,
        "processor seconds": time.process_time(),
        "in the model": model.seconds,
        "model rows": float(model.rows),
        "peak GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6,
        "certified": np.mean([anchor.certified for anchor in anchors]),
        "distinct rows": float(len(pd.DataFrame(rows).drop_duplicates())),
    }
    return pd.DataFrame([figures], index=["adult, boosting"])


if __name__ == "__main__":
    parts = sys.argv[1:] or ["processes", "mpi", "million"]
    with threadpool_limits(1):
        if parts == ["rank"]:
            times = run(mpi := ll.MPI())
            print(*times if mpi.leads else ())
        if kinds := [kind for kind in parts if kind in ("processes", "mpi")]:
            runs = {"one": run(None)} | {
                kind: run(ll.Processes(2)) if kind == "processes" else ranks() for kind in kinds
            }
            table = pd.DataFrame(runs, index=["start-up", "seconds"]).T
            markdown("Two workers", table.assign(gain=table["seconds"]["one"] / table["seconds"]))
        if "million" in parts:
            markdown("A million rows in one process", million())
