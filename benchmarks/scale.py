"""Import time, first use, and set-up on 1,000,000 rows x 30 columns: python benchmarks/scale.py"""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc

import numpy as np
import pandas as pd

import leadline as ll

FIRST_USE = "import numpy, leadline; x = numpy.eye(9); leadline.Explainer(lambda r: r[:, 0] > 0, x).explain(x[0])"


def process_seconds(code: str, **environment: str) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, "-c", code], check=True, env=os.environ | environment)
    return time.perf_counter() - started


def large_table(n_rows: int = 1_000_000) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    floats = {f"f{number}": rng.normal(size=n_rows) for number in range(18)}
    integers = {f"i{number}": rng.integers(10**number, size=n_rows) for number in range(1, 7)}
    words = {
        f"s{n}": np.array([f"w{k}" for k in range(n)])[rng.integers(n, size=n_rows)]
        for n in (2, 5, 10, 50, 500, 10_000)
    }
    return pd.DataFrame(floats | integers | words)


def model(rows: pd.DataFrame) -> pd.Series:
    """Nearly free, and moved by every number."""
    return rows.filter(like="f") @ (1 / np.arange(1, 19)) + rows["i2"] / 50 + (rows["s5"] == "w0") > 2


def main() -> None:
    bare = min(process_seconds("pass") for _ in range(5))
    print(f"import leadline: {min(process_seconds('import leadline') for _ in range(5)) - bare:.3f} s")
    with tempfile.TemporaryDirectory() as cache:
        for when in ("after installing, with compilation", "in any later process"):
            print(f"start to first anchor, {when}: {process_seconds(FIRST_USE, NUMBA_CACHE_DIR=cache):.1f} s")
    data = large_table()
    ll.Explainer(model, data[:1000])
    started = time.perf_counter()
    explainer = ll.Explainer(model, data)
    ready = time.perf_counter()
    for row in range(40):
        explainer.explain(data.iloc[[row]])
    print(f"1,000,000 x 30: set-up {ready - started:.1f} s, then {(time.perf_counter() - ready) * 25:.0f} ms a row")
    tracemalloc.start()
    explainer = ll.Explainer(model, data)
    print(f"peak memory of that set-up beyond the data: {tracemalloc.get_traced_memory()[1] / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
