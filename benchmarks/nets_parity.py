"""Many seeds of the parity net, beside as many Keras fits: python benchmarks/nets_parity.py [--seeds N]"""

import argparse

import numpy as np
import pandas as pd
from fresh import KERAS, LEADLINE, timed
from report import markdown

NUMBERS = np.arange(10_000)
DIGITS, PARITY = NUMBERS[:, None] // [1000, 100, 10, 1] % 10, NUMBERS % 2
TRAINING, UNSEEN = np.split(np.random.default_rng(0).permutation(NUMBERS), [500])
EPOCHS, BATCH_SIZE, TARGET = 200, 50, 30


def ours(seeds: int) -> list[float]:
    from leadline import nets

    fitted = nets.DigitNet().fit_many(
        DIGITS[TRAINING], PARITY[TRAINING], seeds=seeds, epochs=EPOCHS, batch_size=BATCH_SIZE
    )
    return [net.score(DIGITS[UNSEEN], PARITY[UNSEEN]) for net in fitted]


def in_keras(seeds: int) -> list[float]:
    return list(map(_keras_fit, range(seeds)))


def _keras_fit(seed: int) -> float:
    import keras

    keras.utils.set_random_seed(seed)
    output = keras.layers.Dense(1, "sigmoid", kernel_initializer=keras.initializers.Constant(0.5))
    model = keras.Sequential(
        [keras.Input((4,), dtype="int32"), keras.layers.Embedding(10, 6), keras.layers.Flatten(), output]
    )
    model.compile("adam", "binary_crossentropy")
    model.fit(DIGITS[TRAINING], PARITY[TRAINING], epochs=EPOCHS, batch_size=BATCH_SIZE, verbose=0)
    return float(np.mean((np.asarray(model(DIGITS[UNSEEN]))[:, 0] > 0.5) == PARITY[UNSEEN]))


def measure(seeds: int = 100) -> pd.DataFrame:
    """Both sides also score each net on the 9,500 unseen numbers."""
    runs = {"leadline": timed(ours, seeds, imports=LEADLINE), "Keras": timed(in_keras, seeds, imports=KERAS)}
    lines = [
        (side, str(seeds), seconds, runs["Keras"][0] / seconds, np.mean(right), np.min(right))
        for side, (seconds, right) in runs.items()
    ]
    columns = ["side", "seeds", "seconds", "times faster", "mean accuracy", "least accuracy"]
    return pd.DataFrame(lines, columns=columns).set_index("side")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    markdown(f"Parity seeds (target: {TARGET} times faster)", measure(parser.parse_args().seeds))
