"""What the Java adapters add to the runtime's own batch call: python benchmarks/adapters_jvm.py.

It needs LEADLINE_JARS (see docs/jvm.md) and LEADLINE_DATA. The runtime starts from rows that are in Java already, and
leaves its answers there. With H2O_URL naming a cluster of yours, a live model is measured too, against H2O's own way
from a pandas frame to a pandas frame.
"""

import os
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import leadline as ll
from leadline._models import as_predictor
from leadline._models.jvm import class_path_entries, java, start, to_java
from leadline._models.mojo import score_rows

N_ROWS, SECONDS = 2000, 4
X = np.random.default_rng(0).normal(size=(N_ROWS, 10))
Y = np.int32(X[:, 0] * X[:, 1] + X[:, 2] > 0)
Case = tuple[str, Callable[[], Any], Callable[[], Any]]


def smile() -> Iterator[Case]:
    rows, names = to_java(X), [f"x{place}" for place in range(X.shape[1])]
    for kind in ("LogisticRegression", "KNN"):
        model = java("smile.classification.Classifier") @ java(f"smile.classification.{kind}").fit(rows, to_java(Y))
        yield f"Smile {kind}", partial(model.predict, rows), partial(as_predictor(model), X)
    frame = java("smile.data.DataFrame").of(rows, *names).add(java("smile.data.vector.IntVector")("y", to_java(Y)))
    formula = java("smile.data.formula.Formula").lhs("y")
    settings = java("smile.classification.RandomForest$Options")(100)
    forest = java("smile.classification.RandomForest").fit(formula, frame, settings)
    own = partial((java("smile.classification.DataFrameClassifier") @ forest).predict, frame)
    yield "Smile RandomForest, 100 trees", own, partial(as_predictor(forest), pd.DataFrame(X, columns=names))


def dl4j() -> Iterator[Case]:
    conf = "org.deeplearning4j.nn.conf"
    layers = [java(f"{conf}.layers.DenseLayer$Builder")().nIn(width).nOut(128).build() for width in (10, 128)]
    layers.append(java(f"{conf}.layers.OutputLayer$Builder")().nIn(128).nOut(2).build())
    design = java(f"{conf}.NeuralNetConfiguration$Builder")().seed(0).list(*layers).build()
    network = java("org.deeplearning4j.nn.multilayer.MultiLayerNetwork")(design)
    network.init()
    rows = java("org.nd4j.linalg.factory.Nd4j").create(to_java(X.astype(np.float32)))
    yield "Deeplearning4j, 2 x 128 units", lambda: network.output(rows).close(), partial(as_predictor(network), X)


def h2o_models() -> Iterator[Case]:
    folder = Path(os.environ["LEADLINE_DATA"])
    mojo = ll.load_model(file := folder / "titanic_h2o_mojo.zip")
    people = pd.read_csv(folder / "titanic.csv").sample(N_ROWS, replace=True, random_state=0)
    frame = people.assign(CabinGiven=np.where(people["Cabin"].notna(), "TRUE", "FALSE"), TicketNum=0)
    frame = frame[list(mojo.columns)]
    coded = frame.assign(Sex=frame["Sex"] == "male", CabinGiven=frame["CabinGiven"] == "TRUE")
    rows, answers = to_java(np.ascontiguousarray(coded, float)), to_java(np.zeros((N_ROWS, 3)))
    own = partial(score_rows, java("hex.genmodel.MojoModel").load(str(file)), rows, answers)
    yield "H2O MOJO, Titanic network", own, partial(mojo, frame)
    if url := os.environ.get("H2O_URL"):
        os.environ["DO_NOT_TRACK"] = "1"
        import h2o

        h2o.connect(url=url, verbose=False)
        h2o.no_progress()
        live = h2o.upload_mojo(str(file))
        yield "H2O live", lambda: live.predict(h2o.H2OFrame(frame)).as_data_frame(), partial(as_predictor(live), frame)


def fastest(*calls: Callable[[], Any]) -> list[float]:
    """In milliseconds. The calls take turns, for long enough that Java compiles them."""
    rounds, end = [], time.perf_counter() + SECONDS
    while time.perf_counter() < end or len(rounds) < 6:
        marks = [time.perf_counter()]
        for call in calls:
            call()
            marks.append(time.perf_counter())
        rounds.append(np.diff(marks))
    return list(1000 * np.min(rounds, axis=0))


def measure() -> pd.DataFrame:
    start(class_path_entries(Path(os.environ["LEADLINE_JARS"]) / "*"))
    with warnings.catch_warnings(action="ignore"):
        times = {name: fastest(*calls) for cases in (smile, dl4j, h2o_models) for name, *calls in cases()}
    table = pd.DataFrame.from_dict(times, orient="index", columns=["runtime ms", "adapter ms"])
    return table.assign(**{"added %": 100 * (table["adapter ms"] / table["runtime ms"] - 1)})


if __name__ == "__main__":
    print(measure().round(2).to_string())
