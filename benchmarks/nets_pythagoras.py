"""The modular Pythagoras net beside Keras, and our default optimizer: python benchmarks/nets_pythagoras.py"""

import argparse
from typing import Any

import numpy as np
import pandas as pd
from fresh import KERAS, LEADLINE, timed
from report import markdown

GRID = np.random.default_rng(0).permutation(np.mgrid[:100, :100].reshape(2, -1).T / 10)
SIDES, UNSEEN = np.split(GRID, [3000])
LENGTHS, UNSEEN_LENGTHS = np.hypot(*SIDES.T), np.hypot(*UNSEEN.T)
RATE, BATCH_SIZE, EPOCHS = 0.001, 5, 400
STEPS_PER_EXECUTION = (20, 100, 600)  # an epoch has 600
TARGETS = "SGD 30 times faster than Keras's default and 2 times its best; Levenberg-Marquardt under 1e-4 in 10 s"


def ours(modular: bool, training: dict[str, Any]) -> tuple[int, float]:
    from leadline.nets import FunctionNet, Module

    layout = Module("a2", 64).on(0) + Module("b2", 64).on(1) >> Module("root", 64) if modular else 145
    net = FunctionNet(layout).fit(SIDES, LENGTHS, **training)
    return net.n_parameters, net.squared_error(UNSEEN, UNSEEN_LENGTHS)


def in_keras(epochs: int, steps_per_execution: int) -> tuple[int, float]:
    import keras

    def module(inputs: Any) -> Any:
        return keras.layers.Dense(1)(keras.layers.Dense(64, "sigmoid")(inputs))

    keras.utils.set_random_seed(0)
    sides = keras.Input((2,))
    model = keras.Model(sides, module(module(sides[:, :1]) + module(sides[:, 1:])))
    model.compile(keras.optimizers.SGD(RATE), "mse", steps_per_execution=steps_per_execution)
    model.fit(SIDES, LENGTHS, epochs=epochs, batch_size=BATCH_SIZE, verbose=0)
    return model.count_params(), float(np.mean((np.asarray(model(UNSEEN))[:, 0] - UNSEEN_LENGTHS) ** 2))


def measure(epochs: int = EPOCHS) -> pd.DataFrame:
    """Both sides also predict the 7,000 unseen points."""
    sgd = {"optimizer": "sgd", "learning_rate": RATE, "batch_size": BATCH_SIZE, "epochs": epochs}
    runs = {"leadline, SGD": timed(ours, True, sgd, imports=LEADLINE)}
    for steps in (1, *STEPS_PER_EXECUTION):
        name = "Keras, default" if steps == 1 else f"Keras, steps_per_execution={steps}"
        runs[name] = timed(in_keras, epochs, steps, imports=KERAS)
    runs["leadline, Levenberg-Marquardt"] = timed(ours, True, {}, imports=LEADLINE)
    runs["leadline, Levenberg-Marquardt, flat"] = timed(ours, False, {}, imports=LEADLINE)
    lines = [(name, seconds, seconds / runs["leadline, SGD"][0], *found) for name, (seconds, found) in runs.items()]
    columns = ["side", "seconds", "times our SGD's", "parameters", "squared error"]
    return pd.DataFrame(lines, columns=columns).set_index("side")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=EPOCHS, help="of SGD")
    markdown(f"Pythagoras (targets: {TARGETS})", measure(parser.parse_args().epochs))
