"""ONNX, PyTorch, Keras, JAX and MLflow models, against each runtime's own answers."""

import logging
import os
import pickle
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import leadline as ll
from leadline._cli import main
from leadline._models import as_predictor
from leadline._models.pieces import CPU_VALUES, Pieces

os.environ.setdefault("KERAS_BACKEND", "jax")
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"

GRID = pd.DataFrame([(x, z) for x in range(100) for z in range(4)], columns=["x", "z"])
HIGH = GRID.x.to_numpy() >= 50
LOANS = GRID.rename(columns={"x": "net income"}).assign(city=np.array(["a", "b", "c", np.nan], object)[GRID.z])
VERDICTS = np.where(HIGH & (GRID.z % 2 == 1), "good", "bad")


@contextmanager
def quietly():
    """For the tools that write the models."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def finds_high(model, data=GRID, prediction=1, **options):
    [anchor, _] = ll.Explainer(model, data).explain_many(data[300:302], **options)
    assert (anchor.certified, anchor.prediction) == (True, prediction)
    assert (anchor.rule.matches(data) == HIGH).all()


def run(*arguments):
    with pytest.raises(SystemExit) as stopped:
        main(list(map(str, arguments)))
    return stopped.value.code


@pytest.fixture(scope="module")
def loans_model():
    encoder = make_column_transformer((OneHotEncoder(), ["city"]), ("passthrough", ["net income", "z"]))
    return make_pipeline(encoder, DecisionTreeClassifier(random_state=0)).fit(LOANS, VERDICTS)


def test_pieces_are_bounded_and_padded_with_real_rows():
    sizes, rows = [], np.broadcast_to(np.arange(1, 38, dtype=np.uint8)[:, None], (37, CPU_VALUES // 16))

    def first(piece):
        assert piece[:, 0].all()
        sizes.append(len(piece))
        return piece[:, 0]

    for pieces in (Pieces(compiled=True), Pieces(on_gpu=True), Pieces(20, 20)):
        assert pieces.run(first, [rows]).tolist() == list(range(1, 38))
    assert sizes == [16, 16, 8, 37, 20, 20]
    with pytest.raises(ll.ModelError, match="one answer for each row"):
        Pieces(compiled=True).run(np.sum, [rows[:3]])


@pytest.fixture
def to_onnx(tmp_path):
    pytest.importorskip("onnxruntime")

    def convert(model, example, **options):
        with quietly():
            converted = pytest.importorskip("skl2onnx").to_onnx(model, example, **options)
        (tmp_path / "model").write_bytes(converted.SerializeToString())
        return tmp_path / "model"

    return convert


@pytest.mark.parametrize("zipmap", [True, False])
def test_onnx_with_an_input_for_each_column(to_onnx, loans_model, zipmap):
    model = ll.load_model(
        to_onnx(loans_model, LOANS.astype({"net income": "f4", "z": "f4"}), options={"zipmap": zipmap})
    )
    assert (model.kind, model.classes) == ("class", ("bad", "good"))
    for batch in (LOANS, LOANS.iloc[:, ::-1].astype({"city": "category"}), pl.from_pandas(LOANS), LOANS.to_numpy()):
        assert (model(batch) == VERDICTS).all()
    assert model.probabilities(pa.table(LOANS)) == pytest.approx(loans_model.predict_proba(LOANS))
    with pytest.raises(ll.InputError, match="takes a column 'city'"):
        model(LOANS.drop(columns="city"))


@pytest.mark.parametrize("estimator", [LogisticRegression(), MLPClassifier(3, solver="lbfgs", random_state=0)])
def test_onnx_cutoff_on_one_matrix(to_onnx, estimator):
    rows = GRID.to_numpy("f4") / 50
    with quietly():
        estimator.fit(rows, np.where(HIGH, 7, 3))
    model = ll.load_model(to_onnx(estimator, rows, options={"zipmap": False}))
    assert (ll.with_cutoff(model, 0.2)(GRID / 50) == np.where(estimator.predict_proba(rows)[:, 1] >= 0.2, 7, 3)).all()
    with pytest.raises(ll.InputError, match=r"shape \(2,\), but got \(1,\)"):
        model(GRID[["x"]])
    with pytest.raises(ll.InputError, match="'city' has other values"):
        model(LOANS[["z", "city"]])


def test_onnx_margins_are_not_probabilities_and_a_regressor_gives_numbers(to_onnx):
    rows = GRID.to_numpy("f4")
    assert ll.load_model(to_onnx(LinearSVC().fit(rows, HIGH * 1), rows)).probabilities is None
    assert ll.load_model(to_onnx(LinearRegression().fit(rows, HIGH), rows)).kind == "number"


def test_onnx_on_processes_and_as_a_session(to_onnx):
    rows = GRID.to_numpy("f4")
    file = to_onnx(DecisionTreeClassifier().fit(rows, HIGH * 1), rows)
    model, session = ll.load_model(file), sys.modules["onnxruntime"].InferenceSession(file)
    finds_high(session)
    file.unlink()
    finds_high(model, executor=ll.Processes(2))


def test_onnx_on_the_command_line(to_onnx, loans_model, tmp_path, capsys):
    file = to_onnx(loans_model, LOANS.astype({"net income": "f4", "z": "f4"}))
    LOANS.assign(verdict=VERDICTS).to_csv(tmp_path / "loans.csv", index=False)
    command = ["explain", file, tmp_path / "loans.csv", "--row", 301]
    assert run(*command, "--model-option", "output=output_label", "-o", tmp_path / "out.json") == 0
    assert ll.load_result(tmp_path / "out.json").prediction == "good"
    for option, message in {"outpt=1": "output, providers", "output=y": "output_label", "output": "NAME=VALUE"}.items():
        assert run(*command, "--model-option", option) == 1
        assert message in " ".join(capsys.readouterr().err.split())


def test_onnx_images_one_at_a_time(tmp_path):
    pytest.importorskip("onnxruntime")
    graph = """<ir_version: 9, opset_import: ["": 17]> corner (float[1, 3, 8, 8] image) => (float[1, 2] logits)
        <int64[2] at = {0, 191}> { flat = Flatten(image)  logits = Gather<axis = 1>(flat, at) }"""
    (tmp_path / "net").write_bytes(pytest.importorskip("onnx.parser").parse_model(graph).SerializeToString())
    model, image = ll.load_model(tmp_path / "net"), np.ones((3, 8, 8))
    image[2, 7, 7] = 3
    anchor = ll.ImageExplainer(model, (2, 2), 0).explain(image)
    assert (anchor.certified, anchor.prediction) == (True, 1)
    assert [condition.mask[7, 7] for condition in anchor.rule.conditions] == [True]
    with pytest.raises(ll.InputError, match="order of axes"):
        model(image.transpose(1, 2, 0)[None])


def test_onnx_weights_beside_the_file_travel_with_it(tmp_path):
    pytest.importorskip("onnxruntime")
    onnx = pytest.importorskip("onnx")
    graph = '<ir_version: 9, opset_import: ["": 17]> g (double[n, 2] x) => (double[n, 1] y) { y = MatMul(x, w) }'
    saved = pytest.importorskip("onnx.parser").parse_model(graph)
    saved.graph.initializer.append(onnx.numpy_helper.from_array(np.array([[1.0], [2]]), "w"))
    onnx.save(saved, tmp_path / "net.onnx", save_as_external_data=True, location="weights", size_threshold=0)
    sent = pickle.dumps(ll.load_model(tmp_path / "net.onnx"))
    (tmp_path / "weights").unlink()
    assert (pickle.loads(sent)(GRID)[:, 0] == GRID.x + 2 * GRID.z).all()


def test_a_missing_extra_names_its_install_command(tmp_path, monkeypatch):
    (tmp_path / "net").write_bytes(b"\x08\x09\x3a\x00")
    for module, source, extra in (("onnx", tmp_path / "net", "onnx"), ("mlflow.artifacts", "models:/a/1", "mlflow")):
        monkeypatch.setitem(sys.modules, module, None)
        with pytest.raises(ll.InputError, match=rf"leadline\[{extra}\]"):
            ll.load_model(source, trust=True)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def module(torch):
    """Two logits, of which the second is larger from x = 50."""
    network = torch.nn.Sequential(torch.nn.Dropout(), torch.nn.Linear(2, 2))
    network[1].load_state_dict({"weight": torch.tensor([[0.0, 0], [1, 0]]), "bias": torch.tensor([49.5, 0])})
    return network


@pytest.mark.parametrize("dtype", ["float32", "float64", "bfloat16"])
def test_a_module_in_training_mode_is_left_as_it_was(torch, module, dtype):
    module.to(getattr(torch, dtype))[1].eval()
    finds_high(module, pl.from_pandas(GRID))
    assert [layer.training for layer in module.modules()] == [True, True, False]
    assert torch.is_grad_enabled()


def test_a_final_sigmoid_is_cut_at_one_half(torch):
    squash = torch.nn.Sequential(torch.nn.Sigmoid())
    for model in (squash, torch.export.export(squash, (torch.zeros(64, 1),))):
        rows = np.arange(-10.5, 90)[:, None] / 20
        assert ll.Explainer(model, rows).explain(rows[15]).prediction == ll.Between(0.5, None)


def test_a_module_stays_in_eval_mode_until_its_last_call_ends(torch, module):
    entered, first_ended, predictor = threading.Event(), threading.Event(), as_predictor(module)

    def hold(layer, inputs):
        assert not torch.is_grad_enabled()
        if len(inputs[0]) == 1:
            late.append(pool.submit(predictor, GRID))
            assert entered.wait(30)
        else:
            entered.set()
            assert first_ended.wait(30)

    module.register_forward_pre_hook(hold)
    with ThreadPoolExecutor(1) as pool:
        late = []
        predictor(GRID[:1])
        first_ended.set()
    assert (late[0].result()[:, 1] == GRID.x).all()
    assert module[0].training


def test_a_module_gets_tokens_whole_and_cannot_alter_the_data(torch):
    embedding, rows = torch.nn.Embedding(100, 1), np.full((3, 2), -1, "f4")
    assert (as_predictor(embedding)(GRID) == embedding.weight.detach().numpy()[GRID.to_numpy(), 0]).all()
    assert not as_predictor(torch.nn.ReLU(inplace=True))(rows).any()
    assert (rows == -1).all()


@pytest.mark.parametrize("form", ["pickle", "script", "fixed", "bounded"])
def test_pytorch_files(torch, module, tmp_path, form):
    file, example = tmp_path / "model.pt2", (torch.zeros(64, 2),)
    with quietly():
        if form == "pickle":
            torch.save(module, file)
        elif form == "script":
            pytest.importorskip("torch.jit._script").script(module).save(file)
        else:
            shapes = ({0: torch.export.Dim("n", min=4, max=100)},) if form == "bounded" else None
            torch.export.save(torch.export.export(module.eval(), example, dynamic_shapes=shapes), file)
    with pytest.raises(ll.InputError, match="--trust"):
        ll.load_model(file)
    model = ll.load_model(file, trust=True)
    assert as_predictor(pickle.loads(pickle.dumps(model)))(GRID[-1:]).tolist() == [[49.5, 99]]
    finds_high(model, **({"executor": ll.Processes(2)} if form == "fixed" else {}))


def test_a_jitted_function_is_compiled_for_few_sizes():
    jax, sizes = pytest.importorskip("jax"), []

    @jax.jit
    def model(rows):
        sizes.append(len(rows))
        return rows[:, 0] >= 50

    for n_rows in range(190, 250):
        assert (as_predictor(model)(GRID[:n_rows]) == HIGH[:n_rows]).all()
    assert sizes == [256]
    finds_high(model)
    with pytest.raises(ll.InputError, match="int32 cannot hold"):
        as_predictor(model)(GRID + 2**40)


@pytest.fixture
def keras():
    with quietly():
        return pytest.importorskip("keras")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # Keras's, as it saves
def test_keras_is_silent_and_compiled_once(keras, tmp_path, capsys, caplog):
    network = keras.Sequential([keras.Input((2,)), keras.layers.Dropout(0.5), keras.layers.Dense(1, "sigmoid")])
    network.set_weights([np.array([[1.0], [0]]), np.array([-49.5])])
    network.save(tmp_path / "net.keras")
    model = ll.load_model(tmp_path / "net.keras")
    finds_high(ll.with_cutoff(model, 0.5))
    assert ll.Explainer(model, GRID[150:]).explain(GRID[201:202]).prediction == ll.Between(0.5, None)
    predictor = as_predictor(model)
    assert predictor(GRID) == pytest.approx(network.predict(GRID.to_numpy(), verbose=0))
    with pytest.importorskip("jax").log_compiles(), caplog.at_level(logging.WARNING):
        for n_rows in range(300, 310):
            predictor(GRID[:n_rows])
    assert not caplog.records
    assert not capsys.readouterr().out


@pytest.mark.parametrize("layout", [dict, lambda named: list(named.values())])
def test_keras_inputs_are_columns(keras, layout):
    inputs = {name: keras.Input((1,), batch_size=32, name=name) for name in ("z", "x")}
    predictor = as_predictor(keras.Model(layout(inputs), inputs["x"] - inputs["z"]))
    assert (predictor(GRID)[:, 0] == GRID.x - GRID.z).all()


@pytest.fixture
def mlflow(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with quietly():
        return pytest.importorskip("mlflow")


def test_mlflow_gets_the_types_of_its_signature(mlflow, loans_model, tmp_path):
    with quietly():
        signature = mlflow.models.infer_signature(LOANS.astype({"net income": "f4", "z": "i4"}).dropna())
        mlflow.sklearn.save_model(
            loans_model, "saved", signature=signature, pip_requirements=[], serialization_format="cloudpickle"
        )
    with pytest.raises(ll.InputError, match="--trust"):
        ll.load_model("saved")
    model = ll.load_model((tmp_path / "saved").as_uri(), trust=True)
    assert (model.columns, model.classes) == (tuple(LOANS), ("bad", "good"))
    LOANS.to_csv("loans.csv", index=False)
    assert run("compare", "saved", (tmp_path / "saved").as_uri(), "loans.csv", "--trust") == 0
    for batch in (LOANS, LOANS.astype({"z": float, "city": "category"}).set_axis(LOANS.index[::-1])):
        assert (model(batch) == VERDICTS).all()
        assert (ll.with_cutoff(model, 0.3)(batch) == VERDICTS).all()
    with pytest.raises(ll.InputError, match="int32 cannot hold"):
        model(LOANS.assign(z=0.5))


CODE = """import mlflow
class High(mlflow.pyfunc.PythonModel):
    def predict(self, context, model_input, params=None):
        assert model_input.dtype == "float32"
        return model_input[:, 0] >= 50
mlflow.models.set_model(High())
"""


@pytest.mark.filterwarnings("ignore:.*Add type hints")
def test_an_mlflow_model_of_code_takes_tensors_on_processes(mlflow, tmp_path):
    (tmp_path / "high.py").write_text(CODE)
    with quietly():
        signature = mlflow.models.infer_signature(GRID.to_numpy("f4"))
        mlflow.pyfunc.save_model("saved", python_model="high.py", signature=signature, pip_requirements=[])
        finds_high(mlflow.pyfunc.load_model("saved"))
        model = ll.load_model("saved", trust=True)
    finds_high(model, executor=ll.Processes(2))
