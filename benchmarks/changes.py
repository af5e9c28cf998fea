"""`compare` on planted faults, beside a tree and pysubgroup: python benchmarks/changes.py [--runs N] [--jobs N]

Needs LEADLINE_DATA. The first run installs the peers into benchmarks/.work.
"""

import argparse
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from typing import Any

import cases
import numpy as np
import pandas as pd
import planting
from anchors import HERE, WORK, peers_python
from report import markdown
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import leadline as ll

RETRAINED = ["forest", "boosting", "mlp"]
METHODS = ["leadline", "tree", "pysubgroup"]


def tree_finding(on: planting.Ground, changed: np.ndarray) -> np.ndarray:
    """The best node of a tree of depth 3, by the measure that pysubgroup gets."""
    inputs = pd.get_dummies(pd.DataFrame(on.coded), columns=on.categorical).to_numpy(float)
    tree = DecisionTreeClassifier(max_depth=3, criterion="entropy", random_state=0).fit(inputs, changed)
    nodes = tree.decision_path(inputs).toarray().T > 0
    return max(nodes, key=lambda rows: rows.sum() ** 0.5 * (changed[rows].mean() - changed.mean()))


def pairs(on: planting.Ground, n_runs: int) -> Iterator[tuple[str, planting.Fault, np.ndarray, np.ndarray]]:
    for seed, (_, setting) in enumerate(product(range(n_runs), planting.SETTINGS), 1000):
        fault = planting.plant(on, *setting, seed)
        yield "labels", fault, on.clean, fault.labels
    clean = {kind: planting.fit(on, kind, on.clean, 0).predict(on.coded) for kind in RETRAINED}
    for seed, (kind, setting) in enumerate(product(RETRAINED, planting.SETTINGS), 2000):
        fault = planting.plant(on, *setting, seed)
        yield "retrained", fault, clean[kind], planting.fit(on, kind, fault.labels, 1).predict(on.coded)


def planted(table: str, on: planting.Ground, n_runs: int) -> list[dict[str, Any]]:
    runs, records = list(pairs(on, n_runs)), []
    source, destination = WORK / f"{table}-changed.npy", WORK / f"{table}-subgroups.npz"
    np.save(source, [before != after for _, _, before, after in runs])
    subprocess.run([peers_python(), HERE / "subgroup_peer.py", table, source, destination], check=True)
    peer = np.load(destination)
    ll.compare(*runs[0][2:], on.frame)  # loads the kernel, as importing does for the peer
    for (kind, fault, before, after), subgroup, seconds in zip(runs, peer["rows"], peer["seconds"], strict=True):
        started, findings = time.process_time(), ll.compare(before, after, on.frame).findings
        times = {"leadline s": time.process_time() - started, "pysubgroup beam s": seconds}
        ours = findings[0].rule.matches(on.frame) if findings else np.zeros(len(before), bool)
        found = dict(zip(METHODS, (ours, tree_finding(on, before != after), subgroup), strict=True))
        overlaps = {name: (rows & fault.planted).sum() / (rows | fault.planted).sum() for name, rows in found.items()}
        exhaustive = {"pysubgroup exhaustive s": peer["exhaustive"].mean()} if len(peer["exhaustive"]) else {}
        records.append({"table": table, "kind": kind, **overlaps, **times, **exhaustive})
    return records


def unplanted(on: planting.Ground, n_runs: int) -> Iterator[dict[str, Any]]:
    for seed in range(4 * n_runs):
        noisy = planting.plant(on, 0, 0.05, seed).labels
        yield {"run": "5% noise in the labels", "any": bool(ll.compare(on.clean, noisy, on.frame).findings)}
    for kind in RETRAINED:
        first, *others = (planting.fit(on, kind, on.clean, seed) for seed in range(6))
        compare = partial(ll.compare, first, data=on.coded, categorical=on.categorical, anchors=False)
        for other in others:
            baseline = [model for model in others if model is not other][:2]
            yield {"run": "another seed", "any": bool(compare(other).findings)}
            yield {"run": "another seed, two baselines", "any": bool(compare(other, baseline=baseline).findings)}


def run_table(table: str, n_runs: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    with threadpool_limits(1):
        on = planting.ground(table)
        return pd.DataFrame(planted(table, on, n_runs)), pd.DataFrame(unplanted(on, n_runs))


def timed(before: Any, after: Any, data: Any, **options: Any) -> dict[str, Any]:
    models, started = [cases.Counted(before), cases.Counted(after)], time.perf_counter()
    first = ll.compare(*models, data, **options).findings[0]
    seconds, in_models = time.perf_counter() - started, sum(model.seconds for model in models)
    return {"seconds": seconds, "outside the models": seconds - in_models, "first finding": f"`{first.rule}`"}


def two_models() -> pd.DataFrame:
    on = planting.ground("adult")
    models = [planting.fit(on, "boosting", labels, 0) for labels in (on.clean, planting.plant(on, 1, 0.05, 0).labels)]
    timed(*models, on.coded, categorical=on.categorical)
    large = pd.DataFrame(np.random.default_rng(0).normal(size=(1_000_000, 30))).add_prefix("x")

    def linear(rows: pd.DataFrame) -> pd.Series:
        return rows["x0"] + rows["x1"] > rows["x2"]

    def tampered(rows: pd.DataFrame) -> pd.Series:
        return linear(rows) ^ ((rows["x3"] > 1) & (rows["x4"] < -0.5) & (rows["x5"] > 0.25))

    runs = {
        "adult": timed(*models, on.coded, categorical=on.categorical),
        "1,000,000 x 30": timed(linear, tampered, large),
    }
    return pd.DataFrame(runs).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10, help="for each table and each of the four settings")
    parser.add_argument("--jobs", type=int, default=1, help="tables run at once, each on one thread")
    arguments = parser.parse_args()
    subprocess.run([peers_python(), "-m", "pip", "install", "--quiet", "numpy<2", "pysubgroup"], check=True)
    with ProcessPoolExecutor(arguments.jobs) as pool:
        faults, clean = map(
            pd.concat, zip(*pool.map(partial(run_table, n_runs=arguments.runs), cases.TABLES), strict=True)
        )
    faults = pd.concat([faults, faults.assign(table="all")])
    for kind, runs in faults.groupby("kind"):
        overlaps = runs.groupby("table", sort=False)[METHODS]
        good = overlaps.agg(lambda overlap: (overlap >= 0.9).mean()).add_suffix(" at 0.9")
        markdown(f"Overlap, {kind}", overlaps.median().join([overlaps.mean().add_suffix(" mean"), good]))
    markdown("Share of runs with a finding, with nothing planted", clean.groupby("run")["any"].agg(["mean", "size"]))
    markdown(
        "Time on labels", faults[faults["kind"] == "labels"].groupby("table").mean(numeric_only=True).filter(like=" s")
    )
    with threadpool_limits(1):
        markdown("Two models, with their anchors", two_models())


if __name__ == "__main__":
    main()
