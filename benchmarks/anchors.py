"""leadline beside alibi and anchor-exp: python benchmarks/anchors.py [CASE ...] [--jobs N]

Needs LEADLINE_DATA. The first run installs the peers into benchmarks/.work, with python3.12 or PEERS_PYTHON.
"""

import argparse
import os
import pickle
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import cases
import numpy as np
import pandas as pd
import report
import scoring
import sklearn
from threadpoolctl import threadpool_limits

import leadline as ll

HERE = Path(__file__).parent
WORK = HERE / ".work"
PEERS = ["alibi==0.9.6", "anchor-exp==0.0.2.0", "click", "numpy<2", f"scikit-learn=={sklearn.__version__}"]


def peers_python() -> Path:
    python, done = WORK / "peers" / "bin" / "python", WORK / "peers" / "installed"
    if not done.exists() or done.read_text() != str(PEERS):
        old_python = os.environ.get("PEERS_PYTHON", "python3.12")  # the last that NumPy 1 has builds for
        subprocess.run([old_python, "-m", "venv", "--clear", WORK / "peers"], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PEERS], check=True)
        done.write_text(str(PEERS))
    return python


def run_peers(case: str, *, reuse: bool) -> dict[str, Any]:
    stored = WORK / f"{case.replace('/', '-')}.pickle"
    if not (reuse and stored.exists()):
        one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        subprocess.run([peers_python(), HERE / "peers.py", case, stored], check=True, env=one_thread)
    return pickle.loads(stored.read_bytes())


def time_rows(model: Any, data: Any, rows: dict[int, Any], **options: Any) -> list[dict[str, Any]]:
    """A new explainer for every row, so that nothing is kept from earlier rows."""
    records = []
    for position, row in rows.items():
        counted, started = cases.Counted(model), time.perf_counter()
        explainer = ll.Explainer(counted, data, **options)
        counted.rows, counted.calls, counted.seconds, ready = 0, 0, 0.0, time.perf_counter()
        anchor = explainer.explain(row)
        cost = {"seconds": time.perf_counter() - ready, "model_rows": counted.rows, "calls": counted.calls}
        records.append(
            {"row": position, "anchor": anchor, "set_up": ready - started, "in_model": counted.seconds, **cost}
        )
    return records


def time_table(model: Any, data: Any, rows: Any, **options: Any) -> dict[str, Any]:
    counted, started = cases.Counted(model), time.perf_counter()
    anchors = ll.Explainer(counted, data, **options).explain_many(rows)
    seconds, certified = time.perf_counter() - started, np.mean([anchor.certified for anchor in anchors])
    return {"seconds": seconds, "n_rows": len(rows), "in_model": counted.seconds, "certified": certified}


def run_case(case: str, *, reuse: bool) -> tuple[pd.DataFrame, list[dict[str, Any]]]:
    peers, split = run_peers(case, reuse=reuse), cases.load(case.split("/")[0])
    model, train, test = peers["model"], split.encode(split.raw_train), split.encode(split.raw_test)
    raw_model, coded = cases.OnFrames(model, split), {"categorical": list(split.categorical)}
    with threadpool_limits(1):
        ll.Explainer(model, train, **coded).explain_many(
            test[:20]
        )  # loads the kernels, as importing does for the peers
        ours = time_rows(model, train, {row: test[row] for row in peers["sample"]}, **coded)
        raw = time_rows(raw_model, split.raw_train, {row: split.raw_test.iloc[[row]] for row in peers["sample"]})
        extra = ll.Explainer(model, train, **coded).explain_many(test[peers["extra"]])
        ours += [{"row": row, "anchor": anchor} for row, anchor in zip(peers["extra"], extra, strict=True)]
        tables = []
        if case.startswith("adult"):
            tables.append({"case": case, "method": "leadline", **time_table(model, train, test, **coded)})
            tables.append(
                {"case": case, "method": "raw frame", **time_table(raw_model, split.raw_train, split.raw_test)}
            )
        scorer, records = scoring.Scorer(model, train, test), [{"method": "raw frame", **record} for record in raw]
        for record in peers["records"]:
            score = scorer.score(scoring.peer_tests(record["rule"]), record["row"])
            records.append(record | score | {"set_up": peers["set_up"][record["method"]]})
        for record in ours:
            anchor = record["anchor"]
            score = scorer.score(scoring.leadline_tests(anchor.rule), record["row"])
            score["coverage"] *= anchor.certified and not score["broken"]
            records.append(record | score | {"method": "leadline", "certified": anchor.certified})
    frame = pd.DataFrame(records).drop(columns=["anchor", "rule"])
    print(f"{case} is done", file=sys.stderr)
    return frame.assign(case=case, table=case.split("/")[0], sampled=frame["row"].isin(peers["sample"])), tables


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[""], help="a table, a model or table/model; all by default")
    parser.add_argument("--jobs", type=int, default=1, help="cases run at once, each on one thread")
    parser.add_argument("--reuse-peers", action="store_true", help="for tuning: the ratios are then not from one run")
    arguments = parser.parse_args()
    chosen = [case for case in cases.CASES if any(part in case for part in arguments.cases)]
    peers_python()
    with ProcessPoolExecutor(arguments.jobs) as pool:
        frames, tables = zip(*pool.map(partial(run_case, reuse=arguments.reuse_peers), chosen), strict=True)
    records = pd.concat(frames, ignore_index=True)
    records.to_csv(WORK / "anchors.csv", index=False)
    report.show(records, pd.DataFrame([table for some in tables for table in some]))


if __name__ == "__main__":
    main()
