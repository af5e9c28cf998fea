"""Text and image anchors beside alibi's: python benchmarks/units.py [words|mnist|distilbert|resnet ...] [--jobs N]

Needs LEADLINE_DATA and the extra `test-heavy`. The first run installs the peers into benchmarks/.work.
"""

import argparse
import os
import pickle
import re
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
import report
import unit_cases
from anchors import HERE, WORK, peers_python
from cases import Counted
from scipy.stats import binom
from threadpoolctl import threadpool_limits

import leadline as ll

N_SCORED = {"words": 4000, "mnist": 4000, "distilbert": 400, "resnet": 400}


def run_alibi(case: str, *, reuse: bool) -> dict[str, Any]:
    stored = WORK / f"{case}.pickle"
    if not (reuse and stored.exists()):
        one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        subprocess.run([peers_python(), HERE / "unit_peers.py", case, stored], check=True, env=one_thread)
    return pickle.loads(stored.read_bytes())


def explain(case: str, model: Counted, prepared: dict[str, Any], number: int) -> dict[str, Any]:
    item, started = prepared["inputs"][number], time.process_time()
    if case in unit_cases.TEXT_CASES:
        anchor = ll.TextExplainer(model, fill="mask", words=r"\S+", hide=0.5).explain(item)
    else:
        segments = prepared["segments"][number]
        anchor = ll.ImageExplainer(model, segments, 0 if case == "mnist" else "mean", hide=0.5).explain(item)
    cost = {"seconds": time.process_time() - started, "model rows": model.rows}
    if case in unit_cases.TEXT_CASES:
        spans = [word.span() for word in re.finditer(r"\S+", item)]
        units = [spans.index(condition.span) for condition in anchor.rule.conditions]
    else:
        units = [int(segments[condition.mask][0]) for condition in anchor.rule.conditions]
    return {"input": number, "units": units, "calls": model.calls, "certified": anchor.certified, **cost}


def precision(
    case: str, model: Callable[[Any], np.ndarray], prepared: dict[str, Any], number: int, units: Any
) -> float:
    """From new samples, made by code that leadline does not share."""
    item, is_text = prepared["inputs"][number], case in unit_cases.TEXT_CASES
    segments = None if is_text else prepared["segments"][number]
    kept = np.random.default_rng(1).random((N_SCORED[case], len(item.split()) if is_text else segments.max() + 1)) < 0.5
    kept[:, list(units)] = True
    kept, counts = np.unique(kept, axis=0, return_counts=True)
    if is_text:
        inputs = [item, *map(" ".join, np.where(kept, item.split(), "UNK"))]
    else:
        fill = np.zeros_like(item)
        for segment in np.unique(segments) if case == "resnet" else ():
            fill[segments == segment] = item[segments == segment].mean(axis=0)
        inputs = np.concatenate([item[None], np.where(kept[:, segments, None], item, fill)])
    own, *classes = model(inputs).argmax(axis=1)
    return float(np.average(np.array(classes) == own, weights=counts))


def run_case(case: str, *, reuse: bool) -> pd.DataFrame:
    prepared = run_alibi(case, reuse=reuse)
    probabilities, records = unit_cases.probabilities(case, prepared["fitted"]), prepared["records"]
    models = {"leadline": probabilities}
    if case in ("words", "mnist"):
        models["leadline, classes only"] = lambda batch: probabilities(batch).argmax(axis=1)
    with threadpool_limits(1):
        if case == "mnist":  # loads the kernel, as importing does for alibi
            explain(case, Counted(probabilities), prepared, 0)
        for method, model in models.items():
            numbers = range(len(prepared["inputs"]))
            records += [explain(case, Counted(model), prepared, number) | {"method": method} for number in numbers]
        rules = [(record["input"], frozenset(record["units"])) for record in records]
        scores = {rule: precision(case, probabilities, prepared, *rule) for rule in set(rules)}
    frame = pd.DataFrame(records).assign(case=case, precision=[scores[rule] for rule in rules])
    broken = binom.cdf((frame["precision"] * N_SCORED[case]).round(), N_SCORED[case], 0.95) < 0.05
    return frame.assign(length=frame.pop("units").map(len), broken=broken)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(N_SCORED))
    parser.add_argument("--jobs", type=int, default=1, help="cases run at once, each on one thread")
    parser.add_argument("--reuse-peers", action="store_true", help="for tuning: the ratios are then not from one run")
    arguments = parser.parse_args()
    networks = [f"{name}=={version(name).partition('+')[0]}" for name in ("torch", "timm")]
    subprocess.run([peers_python(), "-m", "pip", "install", "--quiet", "numpy<2", *networks], check=True)
    with ProcessPoolExecutor(arguments.jobs) as pool:
        records = pd.concat(pool.map(partial(run_case, reuse=arguments.reuse_peers), arguments.cases))
    records.to_csv(WORK / "units.csv", index=False)
    figures = ["seconds", "model rows", "calls", "length", "precision", "certified", "broken"]
    means = records.astype(dict.fromkeys(figures, float)).groupby(["case", "method"], sort=False)[figures].mean()
    alibi = means.xs("alibi", level="method")
    means["times faster"] = means["seconds"].rdiv(alibi["seconds"], level="case")
    means["share of rows"] = means["model rows"].div(alibi["model rows"], level="case")
    report.markdown("One explanation", means)


if __name__ == "__main__":
    main()
