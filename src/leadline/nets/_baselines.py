"""Forecasts that take no network, and the held-out errors that set a net beside them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from leadline._report import Block, Grid, Note
from leadline._tables import Array, listing
from leadline.nets._split import Split

SMOOTHINGS = np.concatenate([np.linspace(1, 0.1, 46), np.geomspace(0.1, 0.001, 16)[1:]])


def low_pass(target: Array, smoothing: float) -> Array:
    """level += smoothing * (value - level), from the first value on. It holds over a gap; 1 gives the last value."""
    known = ~np.isnan(target)
    first = target[known][0]
    levels = first + lfilter([smoothing], [1, smoothing - 1], target[known] - first)
    return np.asarray(np.concatenate([[np.nan], levels])[np.cumsum(known)])


def best_smoothings(past: Array, distances: Sequence[int]) -> list[float]:
    """For each distance, the constant with the least squared error."""
    errors = []
    for smoothing in SMOOTHINGS:
        levels = low_pass(past, smoothing)
        errors.append([np.nansum(np.square(levels[: len(past) - ahead] - past[ahead:])) for ahead in distances])
    return [float(SMOOTHINGS[best]) for best in np.argmin(errors, axis=0)]


def baselines(split: Split) -> dict[str, list[Any]]:
    smoothings = best_smoothings(split.target[: split.n_training], split.distances)
    return {
        "last_value": split.errors([low_pass(split.target, 1)] * len(smoothings)),
        "low_pass": split.errors(low_pass(split.target, smoothing) for smoothing in smoothings),
        "smoothing": smoothings,
        "n_values": list(map(len, split.held_out_origins)),
    }


def error_blocks(errors: pd.DataFrame, name: str) -> list[Block]:
    header = ("steps ahead", "net", "step by step", "last value", "low-pass filter", "its constant", "values")
    figures = errors[["net", "stepwise", "last_value", "low_pass", "smoothing"]].map("{:.4g}".format)
    lines = [(str(ahead), *figures.loc[ahead], f"{count:,}") for ahead, count in errors["n_values"].items()]
    verdicts = f"From a window, the net {_verdict(errors, 'net')}. Step by step, it {_verdict(errors, 'stepwise')}."
    return [Grid(f"Root mean squared error on the held-out end of {name}", header, lines, 0), Note(verdicts)]


def _verdict(errors: pd.DataFrame, column: str) -> str:
    behind = errors.index[~(errors[column] < errors[["last_value", "low_pass"]].min(axis=1))].tolist()
    return f"does not beat both baselines at {listing(behind)} ahead" if behind else "beats both baselines"
