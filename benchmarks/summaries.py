"""Summaries on unseen rows: python benchmarks/summaries.py, after benchmarks/anchors.py on the same machine."""

import tempfile
import time
from pathlib import Path
from typing import Any

import anchors
import cases
import numpy as np
import pandas as pd
import report
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

import leadline as ll

SEEDS = range(3)


def balanced(table: str) -> cases.Split:
    """The protocol of Ribeiro, Singh and Guestrin (2018): equal classes, then 80% to fit and 10% to test."""
    split = cases.load(table)
    frame = pd.concat([split.raw_train, split.raw_test])
    labels = pd.Series(np.concatenate([split.labels, split.test_labels]), frame.index)
    kept = labels.groupby(labels).sample(labels.value_counts().min(), random_state=0)
    train, rest = train_test_split(kept, test_size=0.2, random_state=0)
    test = rest[: len(rest) // 2]
    parts = frame.loc[train.index], frame.loc[test.index], train.to_numpy(), test.to_numpy()
    return cases.Split(*parts, split.categories, split.fill)


def measure(model: Any, split: cases.Split, **options: Any) -> dict[str, float]:
    """Means over seeds. The time includes set-up and the report."""
    train, test, records = split.encode(split.raw_train), split.encode(split.raw_test), []
    truth = model.predict(test)
    rare = np.bincount(truth).argmin()
    for seed in SEEDS:
        started = time.perf_counter()
        summary = ll.Explainer(model, train, categorical=list(split.categorical), seed=seed).summarize(**options)
        with tempfile.TemporaryDirectory() as folder:
            summary.save(Path(folder) / "report.html")
        seconds, predicted = time.perf_counter() - started, summary.predict(test)
        covered = ~pd.isna(predicted)
        records.append(
            {
                "coverage": covered.mean(),
                "precision": (predicted == truth)[covered].mean(),
                "rare class": (predicted == truth)[truth == rare].mean(),
                "conditions": np.mean([len(anchor.rule.conditions) for anchor in summary.anchors]),
                "seconds": seconds,
                "model rows": summary.model_rows,
            }
        )
    return pd.DataFrame(records).mean().to_dict()


def main() -> None:
    results, adult, equal = {}, cases.load("adult"), balanced("adult")
    for kind in ("logistic", "boosting", "mlp"):
        results[f"adult balanced, {kind}, 10 rules"] = measure(cases.fit(f"adult/{kind}", equal), equal)
    for kind in cases.MODELS:
        peers = anchors.run_peers(f"adult/{kind}", reuse=True)
        records = pd.DataFrame(peers["records"])
        timed = records[records["row"].isin(peers["sample"])].groupby("method")["seconds"].mean()
        figures = results[f"adult, {kind}, 10 rules"] = measure(peers["model"], adult)
        figures["ratio to 1,000 peer anchors"] = 1000 * timed.min() / figures["seconds"]
    for method in ("submodular", "submodular-values"):
        results[f"adult, boosting, {method}"] = measure(cases.fit("adult/boosting", adult), adult, method=method)
    titanic = cases.load("titanic")
    results["titanic, mlp, 7 rules"] = measure(cases.fit("titanic/mlp", titanic), titanic, max_rules=7)
    report.markdown("Summaries", pd.DataFrame(results).T.rename_axis("case"))


if __name__ == "__main__":
    with threadpool_limits(1):
        ll.Explainer(lambda rows: rows[:, 0] > 0, np.eye(9)).summarize().to_html()  # loads the kernels
        main()
