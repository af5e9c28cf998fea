import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from java_support import jar_folder, leave_faults_to_java

import leadline as ll
from leadline._models import as_predictor
from leadline._models.jvm import _library_on_path, class_path_entries, java, start, to_java

jpype = pytest.importorskip("jpype")

RNG = np.random.default_rng(0)
X = RNG.uniform(1, 9, (300, 3)).round(2)
IS_HIGH = X[:, 1] > 5
COLOURS = np.array(["red", "green", "blue"])
CODES = RNG.integers(0, 3, 300).astype(np.int32)
FRAME = pd.DataFrame({"colour": COLOURS[CODES], "c": X[:, 2], "b": X[:, 1], "a": X[:, 0]})
CAPTURED = {"capture_output": True, "text": True}


@pytest.fixture(scope="module", autouse=True)
def jars():
    class_path = jar_folder() / "*"
    leave_faults_to_java()
    start(())  # so that the jars join a JVM that is running, whatever the order of the tests
    start(class_path_entries(class_path))
    java("java.lang.Thread").currentThread().setContextClassLoader(java("smile.io.Read").class_.getClassLoader())
    java("smile.math.MathEx").setSeed(0)
    return class_path


def saved(model, folder):
    java("smile.io.Write").object(model, folder / "model.ser")
    return folder / "model.ser"


def smile_frame(answers):
    scale = java("smile.data.measure.NominalScale")(*COLOURS.tolist())
    field = java("smile.data.type.StructField")("colour", java("smile.data.type.DataTypes").IntType, scale)
    whole, real = java("smile.data.vector.IntVector"), java("smile.data.vector.DoubleVector")
    response = (whole if answers.dtype.kind == "i" else real)("y", to_java(answers))
    return java("smile.data.DataFrame").of(to_java(X), "a", "b", "c").add(response, whole(field, to_java(CODES)))


def on_formula(kind, formula, answers):
    frame = smile_frame(answers)
    model = java(f"smile.{kind}").fit(java("smile.data.formula.Formula").of(formula), frame)
    interface = "classification.DataFrameClassifier" if "class" in kind else "regression.DataFrameRegression"
    return java(f"smile.{interface}") @ model, frame


@pytest.fixture(scope="module")
def logistic():
    return java("smile.classification.LogisticRegression").fit(to_java(X), to_java(np.int32(3 + 4 * IS_HIGH)))


def test_a_smile_classifier_on_arrays(logistic, jars, tmp_path):
    rows, posterior = to_java(X), to_java(np.zeros(2))
    expected = [(logistic.predict(row, posterior), *posterior) for row in rows]
    for model in (as_predictor(logistic), ll.load_model(saved(logistic, tmp_path), trust=True, class_path=jars)):
        assert model.classes == (3, 7)
        np.testing.assert_array_equal(np.column_stack([model(X), model.probabilities(pd.DataFrame(X))]), expected)


def test_a_smile_regressor_on_arrays():
    kernel = java("smile.math.kernel.GaussianKernel")(3.0)
    options = java("smile.regression.SVM$Options")(0.5, 1.0, 0.01)
    model = java("smile.regression.SVM").fit(to_java(X), to_java(X[:, 0].copy()), kernel, options)
    assert as_predictor(model)(X).tolist() == [model.predict(row) for row in to_java(X)]


@pytest.mark.parametrize("formula", ["y ~ .", "y ~ log(b) + colour + a"])
@pytest.mark.parametrize(
    "kind",
    [
        "classification.RandomForest",
        "classification.DecisionTree",
        "classification.GradientTreeBoost",
        "regression.RandomForest",
        "regression.OLS",
    ],
)
def test_smile_models_on_a_formula(tmp_path, kind, formula):
    answers = np.int32(IS_HIGH + 2 * (CODES == 1)) if "class" in kind else X[:, 1] + 3 * (CODES == 1)
    model, frame = on_formula(kind, formula, answers)
    loaded = ll.load_model(saved(model, tmp_path), trust=True)
    np.testing.assert_allclose(loaded(FRAME), np.array(model.predict(frame)))
    assert ("c" in loaded.columns) == (formula == "y ~ .")
    if loaded.probabilities:
        model.predict(frame.get(0), posterior := to_java(np.zeros(4)))
        np.testing.assert_allclose(loaded.probabilities(FRAME)[0], posterior)


def test_a_smile_model_is_explained_in_threads_and_in_processes(jars, tmp_path):
    tree, _ = on_formula("classification.DecisionTree", "y ~ .", np.int32(CODES == 1))
    model, rows = ll.load_model(saved(tree, tmp_path), trust=True, class_path=jars), FRAME[CODES == 1][:4]
    for executor in (ll.Threads(2), ll.Processes(2)):
        anchors = ll.Explainer(model, FRAME).explain_many(rows, executor=executor)
        assert [anchor.rule.matches(FRAME).tolist() for anchor in anchors] == [(CODES == 1).tolist()] * 4
    with pytest.raises(ll.InputError, match=r"has 'pink'\. The model takes only 'red', 'green', 'blue'"):
        model(FRAME.assign(colour="pink"))


def network(activation, loss, targets, graph=False):
    conf, layers = "org.deeplearning4j.nn.conf", "org.deeplearning4j.nn.conf.layers"
    activations = java("org.nd4j.linalg.activations.Activation")
    losses = java("org.nd4j.linalg.lossfunctions.LossFunctions$LossFunction")
    hidden = java(f"{layers}.DenseLayer$Builder")().nIn(3).nOut(8).activation(activations.TANH).dropOut(0.9).build()
    last = java(f"{layers}.OutputLayer$Builder")(losses.valueOf(loss)).nIn(8).nOut(targets.shape[1])
    last = last.activation(activations.valueOf(activation)).build()
    builder = java(f"{conf}.NeuralNetConfiguration$Builder")().seed(0)
    builder = builder.updater(java("org.nd4j.linalg.learning.config.Adam")(0.05))
    if graph:
        builder = builder.graphBuilder().addInputs("in").addLayer("hidden", hidden, "in")
        builder = builder.addLayer("out", last, "hidden").setOutputs("out")
        net = java("org.deeplearning4j.nn.graph.ComputationGraph")(builder.build())
    else:
        net = java("org.deeplearning4j.nn.multilayer.MultiLayerNetwork")(builder.list(hidden, last).build())
    net.init()
    examples = java("org.nd4j.linalg.dataset.DataSet")(nd(X), nd(targets))
    for _ in range(60):
        net.fit(examples)
    return net, examples


def nd(values):
    return java("org.nd4j.linalg.factory.Nd4j").create(to_java(values.astype(np.float32)))


def archived(net, folder, normalizer=None):
    file = java("java.io.File")(str(folder / "net.zip"))
    serializer = java("org.deeplearning4j.util.ModelSerializer")
    serializer.writeModel(net, file, False)
    if normalizer is not None:
        serializer.addNormalizerToModel(file, normalizer)
    return folder / "net.zip"


@pytest.mark.parametrize("graph", [False, True])
@pytest.mark.parametrize(
    ("activation", "loss", "targets", "classes"),
    [
        ("SOFTMAX", "MCXENT", np.eye(3)[np.digitize(X[:, 1], [3, 6])], (0, 1, 2)),
        ("SIGMOID", "XENT", IS_HIGH[:, None], (0, 1)),
        ("SIGMOID", "MSE", X[:, :1] / 10, None),
        ("IDENTITY", "MSE", X[:, :2], None),
    ],
)
def test_networks_answer_as_java_does(tmp_path, activation, loss, targets, classes, graph):
    net, _ = network(activation, loss, targets, graph)
    outputs = np.array((net.outputSingle(nd(X)) if graph else net.output(nd(X))).toDoubleMatrix())
    for model in (as_predictor(net), ll.load_model(archived(net, tmp_path), trust=True)):
        assert model.classes == classes
        given = model.probabilities(X)[:, -outputs.shape[1] :] if classes else model(X)
        np.testing.assert_allclose(given, outputs, rtol=1e-6)
        if classes:
            assert model(X).tolist() == model.probabilities(X).argmax(axis=1).tolist()


def test_an_archive_applies_its_normalizer(tmp_path):
    net, examples = network("IDENTITY", "MSE", X[:, :1])
    normalizer = java("org.nd4j.linalg.dataset.api.preprocessor.NormalizerStandardize")()
    normalizer.fitLabel(True)
    normalizer.fit(examples)
    expected = np.array(net.output(nd((X - X.mean(0)) / X.std(0))).toDoubleMatrix()) * X[:, 0].std() + X[:, 0].mean()
    np.testing.assert_allclose(ll.load_model(archived(net, tmp_path, normalizer), trust=True)(X), expected, atol=1e-3)


def test_a_network_needs_trust_and_is_explained_alike_in_processes(jars, tmp_path):
    file = archived(network("SOFTMAX", "MCXENT", np.eye(2)[IS_HIGH * 1])[0], tmp_path)
    with pytest.raises(ll.InputError, match="trust=True"):
        ll.load_model(file)
    model = ll.load_model(file, trust=True, class_path=jars)
    here, there = (ll.Explainer(model, X).explain_many(X[:4], executor=e) for e in (ll.Threads(2), ll.Processes(2)))
    assert [str(anchor.rule) for anchor in here] == [str(anchor.rule) for anchor in there]
    assert all(anchor.certified and "x1" in str(anchor.rule) for anchor in here)


def test_bad_sources_are_named(logistic, tmp_path):
    file = saved(logistic, tmp_path)
    with pytest.raises(ll.InputError, match="trust=True"):
        ll.load_model(file)
    with pytest.raises(ll.InputError, match="no such jar or folder"):
        ll.load_model(file, trust=True, class_path=tmp_path / "*")
    file.write_bytes(file.read_bytes().replace(b"LogisticRegression$", b"LogisticRegressiom$"))
    with pytest.raises(ll.InputError, match=r"cannot find the class smile\.classification\.LogisticRegressiom"):
        ll.load_model(file, trust=True)
    with pytest.raises(ll.InputError, match=r"java\.util\.ArrayList, not a model"):
        ll.load_model(saved(java("java.util.ArrayList")(), tmp_path), trust=True)


def command(file, *options, **variables):
    pd.DataFrame(X, columns=list("abc")).to_csv(table := file.with_name("rows.csv"), index=False)
    arguments = [sys.executable, "-m", "leadline", "summarize", file, table, "--trust", *options]
    return subprocess.run(arguments, env=os.environ | {"CLASSPATH": ""} | variables, **CAPTURED)


def test_the_command_line_takes_a_class_path(logistic, jars, tmp_path):
    file = saved(logistic, tmp_path)
    assert "class_path" in command(file).stderr
    assert "[certified]" in command(file, "--model-option", f"class_path={jars}").stdout
    assert command(file, CLASSPATH=str(jars)).returncode == 0


def test_java_warns_of_nothing(jars, tmp_path):
    file = archived(network("SOFTMAX", "MCXENT", np.eye(2)[IS_HIGH * 1])[0], tmp_path)
    script = "import sys, leadline, numpy; leadline.load_model(sys.argv[1], trust=True)(numpy.ones((2, 3)))"
    run = subprocess.run([sys.executable, "-c", script, file], env=os.environ | {"CLASSPATH": str(jars)}, **CAPTURED)
    assert run.returncode == 0
    assert "WARNING" not in run.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="the library has another name")
def test_a_java_that_does_not_start_is_reported(logistic, tmp_path):
    (tmp_path / "libjvm.so").touch()
    assert "Cannot start Java" in command(saved(logistic, tmp_path), JAVA_HOME=str(tmp_path)).stderr


def test_the_java_on_the_path_is_taken_unless_java_home_names_one(tmp_path, monkeypatch):
    program, library = tmp_path / "jdk/bin/java", tmp_path / "jdk/lib/server/libjvm.so"
    for file in (program, library):
        file.parent.mkdir(parents=True)
        file.touch(0o755)
    (tmp_path / "java").symlink_to(program)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    assert _library_on_path() == library
    monkeypatch.setenv("JAVA_HOME", "elsewhere")
    assert _library_on_path() is None
