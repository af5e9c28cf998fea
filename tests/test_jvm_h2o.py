import os
import shutil
import socket
import subprocess
import sys
import warnings
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from java_support import QUICK_START, leave_faults_to_java, passengers

import leadline as ll
from leadline._models import as_predictor

os.environ["DO_NOT_TRACK"] = "1"
pytest.importorskip("jpype")
with warnings.catch_warnings(action="ignore"):
    h2o = pytest.importorskip("h2o")
pytestmark = pytest.mark.skipif(not shutil.which("java"), reason="Java is not installed")

JOBS = ["clerk", 'a "boss", really', "née", "NA ok"]
TYPES = {"job": "enum", "owner": "enum", "floor": "enum", "grade": "enum", "band": "enum"}
FEATURES = ["job", "owner", "floor", "âge, years"]


@pytest.fixture(scope="module", autouse=True)
def _faults():
    leave_faults_to_java()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """One node on loopback. With a list of nodes, it looks for no others."""
    folder = tmp_path_factory.mktemp("h2o")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "nodes").write_text(f"127.0.0.1:{port}\n")
    jar = f"{h2o.__path__[0]}/backend/bin/h2o.jar"
    options = f"-ip 127.0.0.1 -web_ip 127.0.0.1 -port {port} -nthreads 2 -flatfile nodes -ice_root . -name t{port}"
    options += " -allow_unsupported_java"  # H2O lists Java 8 to 17, and h2o.init() passes this too
    command = [
        "java",
        *f"{QUICK_START} -Xmx1g -Dsys.ai.h2o.telemetry.disabled=true -jar".split(),
        jar,
        *options.split(),
    ]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            assert any("Cloud of size 1 formed" in line for line in server.stdout)
            drain = subprocess.Popen([sys.executable, "-c", "for _ in open(0, 'rb'): pass"], stdin=server.stdout)
            with warnings.catch_warnings(action="ignore"):
                connection = h2o.connect(url=f"http://127.0.0.1:{port}", verbose=False)
            yield
            connection.close()
        finally:
            server.kill()
    drain.wait()


def people(n_rows, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "job": rng.choice([*JOBS, None], n_rows),
            "owner": rng.random(n_rows) < 0.5,
            "floor": rng.integers(1, 4, n_rows),
            "âge, years": np.where(rng.random(n_rows) < 0.1, np.nan, rng.integers(18, 80, n_rows)),
        }
    )
    frame["pay"] = frame["âge, years"].fillna(70) / 20 + 2 * (frame.job == JOBS[1]) + frame.owner + (frame.floor == 2)
    frame["pay"] += rng.normal(0, 0.7, n_rows)
    return frame.assign(grade=np.where(frame.pay > 5.5, "high", "low"), band=np.digitize(frame.pay, [3, 5]) * 10)


def upload(frame, types=TYPES):
    spelled = frame.copy()
    for name in frame.select_dtypes(bool):
        spelled[name] = np.where(frame[name], "TRUE", "FALSE")
    rows = spelled.astype(object).where(spelled.notna(), None).to_numpy().tolist()
    return h2o.H2OFrame(rows, header=-1, column_names=list(frame), column_types=types, na_strings=[""])


def own_answers(model, frame):
    with warnings.catch_warnings(action="ignore"):
        return model.predict(frame).as_data_frame()


@pytest.fixture(scope="module")
def training(cluster):
    return upload(people(500, 0).assign(weight=1.0))


@pytest.fixture(scope="module")
def unseen(cluster):
    frame = people(200, 1)
    frame.loc[:9, "job"] = "pilot"
    return frame[FEATURES[::-1]], upload(frame.assign(weight=1.0))


def train(training, kind, response, **options):
    model = getattr(h2o.estimators, f"H2O{kind}Estimator")(seed=0, **options)
    with warnings.catch_warnings(action="ignore"):
        model.train(FEATURES, response, training)
    return model


@pytest.fixture(scope="module")
def boosted(training):
    return train(training, "GradientBoosting", "grade", ntrees=10, weights_column="weight")


def check_agrees(predictor, frame, expected):
    assert sorted(predictor.columns) == sorted(FEATURES)
    if predictor.kind == "number":
        np.testing.assert_allclose(predictor(frame), expected.predict, rtol=1e-5)
    else:
        assert predictor(frame).tolist() == expected.predict.tolist()
        np.testing.assert_allclose(predictor.probabilities(frame), expected.iloc[:, 1:], atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "response", "options"),
    [
        ("GradientBoosting", "grade", {"ntrees": 10, "weights_column": "weight"}),
        ("RandomForest", "band", {"ntrees": 5}),
        ("GeneralizedLinear", "pay", {}),
        ("DeepLearning", "grade", {"hidden": [4], "epochs": 5, "reproducible": True}),
    ],
)
def test_live_models_answer_as_h2o_does(training, unseen, kind, response, options):
    model = train(training, kind, response, **options)
    check_agrees(as_predictor(model), unseen[0], own_answers(model, unseen[1]))


def test_a_live_model_leaves_no_frame_and_prints_nothing(boosted, unseen, capfd):
    def frames():
        return {frame["frame_id"]["name"] for frame in h2o.api("GET /3/Frames")["frames"]}

    before, predictor = frames(), as_predictor(boosted)
    capfd.readouterr()
    gaps = pd.DataFrame(dict.fromkeys(FEATURES, (None, None)))
    assert len(predictor(gaps)) == 2
    assert len(predictor(unseen[0][20:21])) == 1
    assert frames() == before
    assert capfd.readouterr() == ("", "")


def test_a_live_model_is_explained_but_does_not_travel(boosted):
    frame = people(300, 2)[FEATURES]
    explainer = ll.Explainer(boosted, frame)
    assert explainer.explain(frame[:1]).certified
    with pytest.raises(ll.InputError, match="its MOJO"):
        explainer.explain_many(frame[:4], executor=ll.Processes(2))


def test_models_that_cannot_be_explained_are_refused(training):
    with pytest.raises(ll.InputError, match="not a trained"):
        as_predictor(h2o.estimators.H2OGradientBoostingEstimator())
    with pytest.raises(ll.InputError, match="Clustering"):
        as_predictor(train(training, "KMeans", None, k=2))
    with pytest.raises(ll.InputError, match="categorical_encoding"):
        as_predictor(train(training, "GradientBoosting", "pay", ntrees=1, categorical_encoding="label_encoder"))


def linear_mojo(folder, **settings):
    """10 if red, else 20, plus 2 x, plus 1."""
    info = {"h2o_version": "3.46.0.1", "mojo_version": "1.00", "algo": "glm", "category": "Regression", "uuid": 1}
    info |= {"algorithm": "Generalized Linear Modeling", "endianness": "LITTLE_ENDIAN", "supervised": "true"}
    info |= {"n_features": 2, "n_classes": 1, "n_columns": 3, "n_domains": 1, "balance_classes": "false"}
    info |= {"default_threshold": 0.5, "use_all_factor_levels": "true", "cats": 1, "cat_offsets": [0, 2], "nums": 1}
    info |= {"mean_imputation": "true", "cat_modes": [1], "num_means": [0.5], "beta": [10.0, 20.0, 2.0, 1.0]}
    info |= {"family": "gaussian", "link": "identity", **settings}
    lines = ["[info]", *(f"{key} = {value}" for key, value in info.items())]
    lines += ["[columns]", "colour", "x", "y", "[domains]", "0: 2 d000.txt"]
    with zipfile.ZipFile(folder / "mojo.zip", "w") as archive:
        archive.writestr("model.ini", "\n".join(lines))
        archive.writestr("domains/d000.txt", "red\nbleuâtre\n")
    return folder / "mojo.zip"


def test_a_regression_mojo(tmp_path, caplog):
    frame = pd.DataFrame({"x": [1, 2, np.nan], "colour": ["red", None, "bleuâtre"]})
    assert ll.load_model(linear_mojo(tmp_path))(frame).tolist() == [13, 25, 22]
    assert not caplog.messages
    with pytest.raises(ll.InputError, match="offset"):
        ll.load_model(linear_mojo(tmp_path, offset_column="x"))


@pytest.fixture
def titanic(data_folder):
    mojo = ll.load_model(data_folder / "titanic_h2o_mojo.zip")
    return mojo, passengers(data_folder, mojo)


def test_a_mojo_of_2019_answers_as_h2o_does(cluster, data_folder, titanic):
    mojo, frame = titanic
    with warnings.catch_warnings(action="ignore"):
        model = h2o.upload_mojo(str(data_folder / "titanic_h2o_mojo.zip"))
    expected = own_answers(model, upload(frame, {"Sex": "enum", "CabinGiven": "enum"}))
    np.testing.assert_allclose(mojo.probabilities(frame), expected.iloc[:, 1:], atol=1e-6)
    assert mojo(frame).tolist() == expected.predict.tolist() == as_predictor(model)(frame).tolist()
    assert (mojo(frame) != mojo.probabilities(frame).argmax(axis=1)).any()  # its threshold is 0.34


def test_a_mojo_is_explained_alike_in_processes(titanic):
    here, there = (ll.Explainer(*titanic).explain_many(titanic[1][:4], executor=e) for e in (None, ll.Processes(2)))
    assert [str(anchor.rule) for anchor in here] == [str(anchor.rule) for anchor in there]


def test_a_mojo_takes_any_table_and_any_spelling_of_a_boolean(titanic):
    mojo, frame = titanic
    texts = frame.assign(CabinGiven=np.where(frame.CabinGiven, "TRUE", "FALSE"), Sex=frame.Sex.astype("category"))
    for batch in (texts, frame.astype({"CabinGiven": int}), pl.from_pandas(frame), frame.to_numpy()):
        np.testing.assert_array_equal(mojo.probabilities(batch), mojo.probabilities(frame))


def test_a_mojo_names_what_is_wrong_with_a_batch(titanic, caplog):
    mojo, frame = titanic
    for _ in range(2):
        np.testing.assert_array_equal(mojo(frame.assign(Sex="Male")), mojo(frame.assign(Sex=None)))
    assert caplog.messages == ["The model does not know 'Male' in 'Sex', and takes it as missing."]
    with pytest.raises(ll.InputError, match="'Fare', which is not in"):
        mojo(frame.drop(columns="Fare"))
    with pytest.raises(ll.InputError, match="numbers in 'Age', not 'old'"):
        mojo(frame.assign(Age="old"))
    with pytest.raises(ll.InputError, match="got 2 columns"):
        mojo(np.zeros((3, 2)))
