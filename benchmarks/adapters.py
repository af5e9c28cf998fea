"""What each adapter costs over its runtime's own call on one batch of 2,000 rows.

    python benchmarks/adapters.py [REPEATS]

The runtime gets its input ready-made, and the adapter gets a pandas frame. With LEADLINE_JARS set, the lines of
`adapters_jvm.py` are added.
"""

import importlib
import os
import sys
import tempfile
import time
import warnings
from functools import partial
from itertools import chain, pairwise

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import leadline as ll
from leadline._models import as_predictor

os.environ.setdefault("KERAS_BACKEND", "jax")
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"

RNG = np.random.default_rng(0)
NUMBERS = pd.DataFrame(RNG.normal(size=(2000, 20))).add_prefix("x")
MATRIX = np.ascontiguousarray(NUMBERS, "f4")
MIXED = NUMBERS.assign(city=RNG.choice(list("abcde"), 2000), job=RNG.choice(list("fghij"), 2000))
TYPED = MIXED.astype(dict.fromkeys(NUMBERS, "f4"))
LABELS = (NUMBERS.x0 * NUMBERS.x1 > 0).astype(int)
WIDTHS = (20, 256, 256, 2)


def pipeline():
    encoder = make_column_transformer((OneHotEncoder(), ["city", "job"]), remainder="passthrough")
    return make_pipeline(encoder, RandomForestClassifier(random_state=0)).fit(TYPED, LABELS)


def adapted(model, frame=NUMBERS):
    return partial(as_predictor(model), frame)


def onnx_cases():
    import onnxruntime
    from skl2onnx import to_onnx

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    columns = {name: TYPED[[name]].to_numpy() for name in TYPED}
    for name, model, example, feed, frame in (
        ("forest", RandomForestClassifier(random_state=0).fit(MATRIX, LABELS), MATRIX, {"X": MATRIX}, NUMBERS),
        ("forest, 22 inputs", pipeline(), TYPED, columns, MIXED),
        ("logistic regression", LogisticRegression().fit(MATRIX, LABELS), MATRIX, {"X": MATRIX}, NUMBERS),
    ):
        data = to_onnx(model, example, options={"zipmap": False}).SerializeToString()
        session = onnxruntime.InferenceSession(data, settings, providers=["CPUExecutionProvider"])
        yield f"ONNX {name}", partial(session.run, ["label"], feed), adapted(session, frame)


def torch_cases():
    import torch

    layers = [layer for sizes in pairwise(WIDTHS) for layer in (torch.nn.Linear(*sizes), torch.nn.ReLU())]
    module, tensor = torch.nn.Sequential(*layers[:-1]).eval(), torch.from_numpy(MATRIX)
    yield "PyTorch module", partial(torch.no_grad()(module), tensor), adapted(module)
    program = torch.export.export(module, (tensor,), dynamic_shapes=({0: torch.export.Dim("n")},))
    yield "PyTorch program", partial(torch.no_grad()(program.module()), tensor), adapted(program)


def jax_cases():
    import jax
    import keras

    model = keras.Sequential([keras.Input(WIDTHS[:1]), *(keras.layers.Dense(width, "relu") for width in WIDTHS[1:])])
    yield "Keras", partial(model.predict_on_batch, MATRIX), adapted(model)
    weights = [RNG.normal(size=sizes).astype("f4") for sizes in pairwise(WIDTHS)]

    @jax.jit
    def network(rows):
        for weight in weights:
            rows = jax.nn.relu(rows @ weight)
        return rows

    yield "JAX", lambda: np.asarray(network(MATRIX)), adapted(network)


def mlflow_cases():
    import mlflow

    with tempfile.TemporaryDirectory() as scratch:
        folder, signature = f"{scratch}/model", mlflow.models.infer_signature(TYPED)
        mlflow.sklearn.save_model(
            pipeline(), folder, signature=signature, pip_requirements=[], serialization_format="cloudpickle"
        )
        own = partial(mlflow.pyfunc.load_model(folder).predict, TYPED)
        yield "MLflow forest", own, adapted(ll.load_model(folder, trust=True), MIXED)


def fastest(calls, repeats):
    """In turns, so that a busy spell hits both alike."""
    seconds = np.empty((repeats, len(calls)))
    for repeat, position in np.ndindex(seconds.shape):
        started = time.perf_counter()
        calls[position]()
        seconds[repeat, position] = time.perf_counter() - started
    return seconds.min(axis=0)


def measure(repeats=100):
    cases = chain(onnx_cases(), torch_cases(), jax_cases(), mlflow_cases())
    with warnings.catch_warnings(action="ignore"):
        times = {name: 1000 * fastest(calls, repeats) for name, *calls in cases}
    table = pd.DataFrame.from_dict(times, orient="index", columns=["runtime ms", "adapter ms"])
    return table.assign(**{"added %": 100 * (table["adapter ms"] / table["runtime ms"] - 1)})


if __name__ == "__main__":
    tables = [measure(*map(int, sys.argv[1:]))]
    if "LEADLINE_JARS" in os.environ:
        tables.append(importlib.import_module("adapters_jvm").measure())
    print(pd.concat(tables).round(2).to_string())
