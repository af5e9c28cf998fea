"""ConvNet's defaults beside the same net and recipe in Keras, on mnist_5k: python benchmarks/nets_cnn.py

Keras gets its jitter from NumPy, on the clock, so that it pays for no layer that ConvNet lacks. Its
`steps_per_execution` stays at 1: more puts the convolutions in a compiled loop, where a processor runs them far slower.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from fresh import KERAS, LEADLINE, timed
from report import markdown
from sklearn.model_selection import train_test_split

EPOCHS, BATCH, RATE, DROPOUT, JITTER_PIXELS = 10, 32, 0.004, 0.25, 1


def ours(split: list[np.ndarray], seed: int, epochs: int) -> float:
    from leadline import nets

    images, unseen, labels, truth = split
    return nets.ConvNet(seed=seed).fit(images, labels, epochs=epochs).score(unseen, truth)


def theirs(split: list[np.ndarray], seed: int, epochs: int) -> float:
    import keras
    from keras import layers

    keras.utils.set_random_seed(seed)
    images, unseen = (((part - split[0].mean()) / split[0].std()).astype(np.float32) for part in split[:2])
    stack = [keras.Input((*images.shape[1:], 1))]
    for filters in (16, 32):
        stack += [layers.Conv2D(filters, 5, activation="relu"), layers.MaxPooling2D()]
    model = keras.Sequential([*stack, layers.Flatten(), layers.Dropout(DROPOUT), layers.Dense(10, "softmax")])
    rate = keras.optimizers.schedules.CosineDecay(RATE, epochs * len(images) // BATCH)
    model.compile(keras.optimizers.Adam(rate), "sparse_categorical_crossentropy")
    rng = np.random.default_rng(seed)
    rows = np.concatenate([rng.permutation(len(images)) for _ in range(epochs)])
    model.fit(_jittered(images, rows, rng)[..., None], split[2][rows], BATCH, shuffle=False, verbose=0)
    return float(np.mean(model.predict(unseen[..., None], len(unseen), verbose=0).argmax(axis=1) == split[3]))


def _jittered(images: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    padded = np.pad(images, [(0, 0), *[(JITTER_PIXELS, JITTER_PIXELS)] * 2], mode="edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, images.shape[1:], axis=(1, 2))
    return windows[rows, *rng.integers(2 * JITTER_PIXELS + 1, size=(2, len(rows)))]


def measure(seeds: int = 3, epochs: int = EPOCHS) -> pd.DataFrame:
    """Each seed has its own split into 4,000 images to train on and 1,000 to test."""
    with np.load(Path(os.environ["LEADLINE_DATA"]) / "mnist_5k.npz") as data:
        images, labels = data["images"], data["labels"]
    runs = []
    for seed in range(seeds):
        split = train_test_split(images, labels, test_size=0.2, stratify=labels, random_state=seed)
        runs.append(("leadline", *timed(ours, split, seed, epochs, imports=LEADLINE)))
        runs.append(("Keras", *timed(theirs, split, seed, epochs, imports=KERAS)))
    sides = pd.DataFrame(runs, columns=["side", "seconds", "accuracy"]).groupby("side", sort=False)
    table = sides.median().join(sides["accuracy"].min().rename("least accuracy"))
    return table.assign(ratio=table["seconds"] / table.loc["leadline", "seconds"])


if __name__ == "__main__":
    markdown("The convolutional net on mnist_5k", measure())
