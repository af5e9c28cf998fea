"""SequenceNet's defaults beside the same LSTM and recipe in Keras, on sunspots: python benchmarks/nets_lstm.py

Both forecast the held-out end from windows. Only SequenceNet also runs step by step and fits the baselines.
"""

import math
import os
from pathlib import Path

import numpy as np
import pandas as pd
from fresh import KERAS, LEADLINE, timed
from numpy.lib.stride_tricks import sliding_window_view
from report import markdown

UNITS, WINDOW, HELD_OUT, SPREADS = 16, 24, 0.2, 3
EPOCHS, BATCH, RATE = 5, 32, 0.01


def ours(series: np.ndarray, seed: int, epochs: int) -> dict[str, float]:
    from leadline import nets

    errors = nets.SequenceNet(seed=seed).fit(series, epochs=epochs).errors.loc[1]
    return {"error": errors["net"], "last value": errors["last_value"], "low-pass filter": errors["low_pass"]}


def theirs(series: np.ndarray, seed: int, epochs: int, steps_per_execution: int) -> dict[str, float]:
    import keras
    from keras import layers

    keras.utils.set_random_seed(seed)
    split, n_unscored = len(series) - round(HELD_OUT * len(series)), WINDOW // 2
    mean, spread = series[:split].mean(), SPREADS * series[:split].std()
    stretches = sliding_window_view(((series - mean) / spread).astype(np.float32), WINDOW + 1)[..., None]
    training, unseen = stretches[: split - WINDOW], stretches[split - WINDOW :]
    stack = [layers.LSTM(UNITS, return_sequences=True), layers.Cropping1D((n_unscored, 0)), layers.Dense(1)]
    model = keras.Sequential([keras.Input((WINDOW, 1)), *stack])
    rate = keras.optimizers.schedules.CosineDecay(RATE, epochs * math.ceil(len(training) / BATCH))
    model.compile(keras.optimizers.Adam(rate, global_clipnorm=1.0), "mse", steps_per_execution=steps_per_execution)
    model.fit(training[:, :-1], training[:, n_unscored + 1 :], BATCH, epochs, verbose=0)
    forecasts = model.predict(unseen[:, :-1], len(unseen), verbose=0)[:, -1, 0] * spread + mean
    return {"error": float(np.sqrt(np.mean(np.square(forecasts - series[split:]))))}


def measure(seeds: int = 5, epochs: int = EPOCHS) -> pd.DataFrame:
    """Medians over the seeds. An error is the root mean square, one month ahead."""
    series = pd.read_csv(Path(os.environ["LEADLINE_DATA"]) / "monthly_sunspots.csv")["Sunspots"].to_numpy()
    runs = []
    for seed in range(seeds):
        runs.append(("leadline", *timed(ours, series, seed, epochs, imports=LEADLINE)))
        for name, steps in {"Keras": 1, "Keras, steps_per_execution=70": 70}.items():  # a whole epoch
            runs.append((name, *timed(theirs, series, seed, epochs, steps, imports=KERAS)))
    records = pd.DataFrame([{"side": side, "seconds": seconds, **errors} for side, seconds, errors in runs])
    sides = records.groupby("side", sort=False)
    table = sides[["seconds", "error"]].median().join(sides["error"].max().rename("greatest error"))
    baselines = records.loc[0, ["last value", "low-pass filter"]]
    return table.assign(ratio=table["seconds"] / table.loc["leadline", "seconds"], **baselines)


if __name__ == "__main__":
    markdown("The LSTM on monthly sunspots", measure())
