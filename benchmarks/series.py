"""Anchors for time series, at their defaults: LEADLINE_DATA=folder python benchmarks/series.py [--runs 100]

A planted stretch is 4 to 20 of 120 steps of noise, anywhere in one channel, raised by 3 deviations. It is *found* if
the rule is certified and its windows are exactly those that overlap the stretch, in its channel. The planted model
needs every step of the stretch. The forest only learns from such series and may not need them all, so for it the
figure to read is *inside*: certified, not empty, and with no window that misses the stretch.

A certified rule is *broken* if 4,000 new samples, drawn here, put it under 0.95 by a one-sided binomial test at 5%.
"""

import argparse
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from cases import Counted
from report import markdown
from scipy.stats import binom
from scoring import N_SAMPLES, THRESHOLD
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression

import leadline as ll

LENGTH, N_REFERENCES, HEIGHT = 120, 200, 3
N_MONTHS, TOLERANCE = 24, 20


@dataclass(frozen=True)
class Run:
    model: Callable[[np.ndarray], np.ndarray]
    data: np.ndarray
    series: np.ndarray
    target: ll.Near | None = None
    planted: np.ndarray | None = None  # its steps, shaped like the series


def planted(n_runs: int, n_channels: int, learned: bool) -> Iterator[Run]:
    for rng in map(np.random.default_rng, range(n_runs)):
        size, steps = rng.integers(4, 21), np.zeros((n_channels, LENGTH), bool)
        start = rng.integers(LENGTH - size + 1)
        steps[rng.integers(n_channels), start : start + size] = True
        noise, labels = rng.normal(size=(N_REFERENCES, *steps.shape)), np.arange(N_REFERENCES) % 2
        data = noise + labels[:, None, None] * steps * HEIGHT
        model = _forest(data, labels) if learned else lambda batch, steps=steps: batch[:, steps].min(axis=1) > 0.5
        yield Run(model, data, np.where(steps, HEIGHT, rng.normal(size=steps.shape)), planted=steps)


def gunpoint(n_runs: int, forest: bool) -> Iterator[Run]:
    table = _read("gunpoint.csv")
    labels, train = table.pop("label").to_numpy(), (table.pop("split").str.lower() == "train").to_numpy()
    data, unseen = table.to_numpy()[train], table.to_numpy()[~train]
    fit = _forest if forest else lambda *given: LogisticRegression(max_iter=1000).fit(*given).predict
    model = fit(data, labels[train])
    return (Run(model, data, series) for series in unseen[:n_runs])


def sunspots(n_runs: int) -> Iterator[Run]:
    stretches = np.lib.stride_tricks.sliding_window_view(_read("monthly_sunspots.csv")["Sunspots"], N_MONTHS + 1)
    train, unseen = np.split(stretches, [int(0.7 * len(stretches))])
    model = LinearRegression().fit(train[:, :-1], train[:, -1]).predict
    for series in np.random.default_rng(0).permutation(unseen)[:n_runs, :-1]:
        yield Run(model, train[:, :-1], series, ll.Near(float(model(series[None])[0]), TOLERANCE))


def measure(run: Run, seed: int) -> dict[str, Any]:
    model, started = Counted(run.model), time.perf_counter()
    anchor = ll.TimeSeriesExplainer(model, run.data, seed=seed, progress=False).explain(run.series, target=run.target)
    seconds = time.perf_counter() - started
    # The default windows, worked out anew: the number of each step's window.
    n_steps = run.series.shape[-1]
    channel, step = np.indices(np.atleast_2d(run.series).shape)
    windows = channel * n_steps + step // -(-n_steps // 12)
    held = {windows[one.channel, at] for one in anchor.rule.conditions for at in range(*one.span)}
    assert len(held) == len(anchor.rule.conditions), "the default windows have changed"
    record = {
        "certified": anchor.certified,
        "broken": anchor.certified and _broken(run, anchor, windows, held, np.random.default_rng([1, seed])),
        "conditions": len(held),
        "model rows": model.rows,
        "ms": 1000 * seconds,
    }
    if run.planted is None:
        return record
    true = set(windows[run.planted])
    return {"found": anchor.certified and held == true, "inside": anchor.certified and set() < held <= true} | record


def _broken(run: Run, anchor: ll.Anchor, windows: np.ndarray, held: set[int], rng: np.random.Generator) -> bool:
    hidden = rng.random((N_SAMPLES, windows.max() + 1)) < anchor.subject.hide
    hidden[:, list(held)] = False
    donors = run.data[rng.integers(len(run.data), size=N_SAMPLES)]
    answers = run.model(np.where(hidden[:, windows].reshape(donors.shape), donors, run.series))
    own = run.model(run.series[None])[0]
    hits = answers == own if run.target is None else np.abs(answers - own) <= TOLERANCE
    return bool(binom.cdf(hits.sum(), N_SAMPLES, THRESHOLD) < 0.05)


def _forest(data: np.ndarray, labels: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    forest = RandomForestClassifier(50, random_state=0).fit(data.reshape(len(data), -1), labels)
    return lambda batch: forest.predict(batch.reshape(len(batch), -1))


def _read(name: str) -> pd.DataFrame:
    return pd.read_csv(Path(os.environ["LEADLINE_DATA"]) / name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=100, help="explanations for each case")
    n_runs = parser.parse_args().runs
    cases = {
        "planted, 1 channel": planted(n_runs, 1, learned=False),
        "planted, 3 channels": planted(n_runs, 3, learned=False),
        "planted, 3 channels, forest": planted(n_runs, 3, learned=True),
        "GunPoint, logistic": gunpoint(n_runs, forest=False),
        "GunPoint, forest": gunpoint(n_runs, forest=True),
        f"sunspots, linear, within {TOLERANCE}": sunspots(n_runs),
    }
    measure(next(planted(1, 1, learned=False)), 0)  # imports and compiling are not timed
    records = [{"case": name} | measure(run, seed) for name, runs in cases.items() for seed, run in enumerate(runs)]
    groups = pd.DataFrame(records).set_index("case").astype(float).groupby("case", sort=False)
    markdown("Series, means over the runs", groups.mean().assign(runs=groups.size()).astype(object).fillna(""))


if __name__ == "__main__":
    main()
