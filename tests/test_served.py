"""Real servers for the protocols, and a scripted one for faults. All listen on loopback."""

import json
import logging
import os
import pickle
import socket
import subprocess
import sys
import threading
import time
import traceback
from contextlib import ExitStack, contextmanager, suppress
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from types import SimpleNamespace

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import leadline as ll
from leadline._cli import main

httpx = pytest.importorskip("httpx")

TOKEN = "s3cret/t0ken+"
GRID = np.array([[x, z] for x in range(100) for z in range(4)], dtype=float)
PEOPLE = pd.DataFrame(
    [{"age": age, "city": city} for age in [*range(20, 70), np.nan] for city in ("Köln", "Oslo", None)]
)
OLD_IN_KOELN = np.where((PEOPLE["age"] >= 50) & (PEOPLE["city"] == "Köln"), "yes", "no")
TEXTS = ["a fine film", "an awful film", "awful", "fine", "an odd plot", "a plot so awful"]
TWO_WIDE = [{"name": "rows", "datatype": "FP32", "shape": [-1, 2]}]
BY_COLUMN = [{"name": "age", "datatype": "FP64", "shape": [-1]}, {"name": "city", "datatype": "BYTES", "shape": [-1]}]


def people_model():
    encode = make_column_transformer((OneHotEncoder(), ["city"]), remainder="passthrough")
    return make_pipeline(encode, DecisionTreeClassifier(random_state=0)).fit(PEOPLE, OLD_IN_KOELN)


def free_ports(n):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(n)]


@contextmanager
def running(command, folder, ready_urls, **environment):
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, env=os.environ | environment)
    try:
        for _ in range(1200):
            with suppress(httpx.TransportError):
                if server.poll() is not None or all(httpx.get(url, trust_env=False).is_success for url in ready_urls):
                    break
            time.sleep(0.1)
        assert server.poll() is None, (folder / "log").read_text()
        yield
    finally:
        server.kill()
        server.wait()


@pytest.fixture(scope="module")
def mlserver(tmp_path_factory):
    if not (program := os.environ.get("LEADLINE_MLSERVER")):
        pytest.skip("LEADLINE_MLSERVER names no mlserver program")
    folder, grid = tmp_path_factory.mktemp("mlserver"), DecisionTreeClassifier().fit(GRID, GRID[:, 0] >= 50)
    words = make_pipeline(CountVectorizer(), DecisionTreeClassifier()).fit(TEXTS, ["awful" in text for text in TEXTS])
    models = {
        "grid": (grid, TWO_WIDE),
        "bare-grid": (grid, []),
        "price": (DecisionTreeRegressor().fit(GRID, GRID[:, 0] * 2), TWO_WIDE),
        "people": (people_model(), BY_COLUMN),
        "bare-people": (people_model(), []),
        "words": (words, []),
        "pixels": (DecisionTreeClassifier().fit(np.eye(16) * 255, np.arange(16) == 0), []),
    }
    for name, (model, inputs) in models.items():
        (folder / name).mkdir()
        joblib.dump(model, folder / name / "model.joblib")
        inputs = [{"name": "image", "datatype": "UINT8", "shape": [-1, 16]}] if name == "pixels" else inputs
        settings = {"name": name, "implementation": "mlserver_sklearn.SKLearnModel", "inputs": inputs}
        (folder / name / "model-settings.json").write_text(json.dumps(settings | {"parameters": {"version": "v1"}}))
    ports = dict(zip(["http_port", "grpc_port", "metrics_port"], free_ports(3), strict=True))
    (folder / "settings.json").write_text(json.dumps({"parallel_workers": 0, "host": "127.0.0.1", **ports}))
    url = f"http://127.0.0.1:{ports['http_port']}/v2/models"
    with running([program, "start", folder], folder, [f"{url}/{name}/ready" for name in models]):
        yield url


SAVE_AND_SERVE = """
import sys, joblib, mlflow, uvicorn
from mlflow.pyfunc import scoring_server
model, rows = joblib.load("people.joblib")
signature = mlflow.models.infer_signature(rows)
mlflow.sklearn.save_model(model, "model", signature=signature, pip_requirements=[], serialization_format="cloudpickle")
uvicorn.run(scoring_server.init(mlflow.pyfunc.load_model("model")), host="127.0.0.1", port=int(sys.argv[1]))
"""


@pytest.fixture(scope="module")
def mlflow_server(tmp_path_factory):
    pytest.importorskip("uvicorn")
    if find_spec("mlflow") is None:  # importing it here would take seconds
        pytest.skip("MLflow is not installed")
    folder, (port,) = tmp_path_factory.mktemp("mlflow"), free_ports(1)
    joblib.dump((people_model(), PEOPLE), folder / "people.joblib")
    url, quiet = f"http://127.0.0.1:{port}", {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}
    with running([sys.executable, "-c", SAVE_AND_SERVE, str(port)], folder, [f"{url}/ping"], **quiet):
        yield f"{url}/invocations"


class Scripted(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_GET(self):
        self.send(*((200, self.server.metadata) if self.server.metadata else (404, {})))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append(SimpleNamespace(path=self.path, headers=self.headers, body=body, peer=self.connection))
        self.send(*(self.server.script.pop(0) if self.server.script else self.server.answer(body)))

    def send(self, status, reply, headers=()):
        data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Length": len(data), **dict(headers)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    """Gives the replies in `script`, and then says whether each row's first value is at least 50."""
    monkeypatch.setattr("leadline._loading.endpoint.FIRST_PAUSE", 0.001)
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.seen, server.script, server.metadata = [], [], None
        server.answer = lambda body: (200, {"predictions": [row[0] >= 50 for row in body["inputs"]]})
        server.origin = f"http://127.0.0.1:{server.server_port}"
        server.url = f"{server.origin}/invocations"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def proxy(server, monkeypatch):
    """The server is also the proxy, so a request for any other host ends there."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("http_proxy", server.origin)
    return server


def failure(model, batch=GRID[:2]):
    with pytest.raises(ll.ModelError) as caught:
        model(batch)
    assert type(caught.value) is ll.ModelError
    assert caught.value.__context__ is None
    return str(caught.value)


@pytest.mark.parametrize("path", ["grid", "grid/infer", "grid/versions/v1", "grid/versions/v1/infer", "bare-grid"])
def test_a_matrix_gets_the_models_own_answers(mlserver, path):
    assert ll.load_model(f"{mlserver}/{path}", batch_size=150)(GRID).tolist() == (GRID[:, 0] >= 50).tolist()


@pytest.mark.parametrize("name", ["people", "bare-people"])
@pytest.mark.parametrize("convert", [pd.DataFrame, pd.DataFrame.convert_dtypes, pl.from_pandas, pa.table])
def test_columns_with_text_and_missing_values(mlserver, name, convert):
    assert ll.load_model(f"{mlserver}/{name}")(convert(PEOPLE)).tolist() == OLD_IN_KOELN.tolist()


def test_metadata_names_the_columns(mlserver):
    model = ll.load_model(f"{mlserver}/people")
    assert model.columns == ("age", "city")
    assert model(PEOPLE[["city", "age"]].assign(other=1)).tolist() == OLD_IN_KOELN.tolist()
    with pytest.raises(ll.InputError, match="takes 'city', but the table has 'age'"):
        model(PEOPLE[["age"]])
    assert ll.load_model(f"{mlserver}/grid")(pd.DataFrame({"a": [49, 50], "b": 0.5})).tolist() == [False, True]


def test_a_column_of_numbers_with_nothing_in_it(mlserver):
    assert ll.load_model(f"{mlserver}/people")(pd.DataFrame({"age": [None], "city": ["Oslo"]})).tolist() == ["no"]


def test_an_output_is_chosen_and_numbers_stay_floats(mlserver):
    scores = ll.load_model(f"{mlserver}/grid", output="predict_proba")
    assert scores(GRID[[0, -1]]).tolist() == [[1, 0], [0, 1]]
    assert ll.with_cutoff(scores, 0.3)(GRID[[0, -1]]).tolist() == [0, 1]
    assert ll.load_model(f"{mlserver}/price")(GRID).dtype == float


def test_mlservers_own_words_reach_the_user(mlserver):
    assert "Model absent not found" in failure(ll.load_model(f"{mlserver}/absent"))
    assert "only supports 'predict'" in failure(ll.load_model(f"{mlserver}/grid", output="odds"))


def test_a_text_and_an_image_are_explained(mlserver):
    anchor = ll.TextExplainer(ll.load_model(f"{mlserver}/words")).explain("a truly awful film")
    assert [condition.span for condition in anchor.rule.conditions] == [(8, 13)]
    quadrants, image = np.kron([[0, 1], [2, 3]], np.ones((2, 2), int)), np.full((4, 4), 255, np.uint8)
    anchor = ll.ImageExplainer(ll.load_model(f"{mlserver}/pixels"), segments=quadrants, fill=0).explain(image)
    assert [condition.mask.tolist() for condition in anchor.rule.conditions] == [(quadrants == 0).tolist()]


def test_worker_processes_give_the_same_rules(mlserver):
    explainer, rows = ll.Explainer(ll.load_model(f"{mlserver}/grid"), GRID), GRID[[0, -1]]
    anchors = explainer.explain_many(rows, executor=ll.Processes(2))
    assert [str(anchor.rule) for anchor in anchors] == ["x0 < 50", "x0 >= 50"]


def test_the_command_line(mlserver, tmp_path, monkeypatch, capsys):
    PEOPLE.assign(note=1).dropna().to_csv(tmp_path / "people.csv", index=False)
    monkeypatch.setenv("MODEL_TOKEN", TOKEN)
    options = ["--model-option", "token_env=MODEL_TOKEN", "--model-option", "timeout=30", "--row", "98"]
    with suppress(SystemExit):
        main(["explain", f"{mlserver}/people", str(tmp_path / "people.csv"), *options])
    shown = capsys.readouterr()
    assert "age >= 50" in shown.out, shown.err
    assert TOKEN not in shown.out + shown.err


def test_a_comparison_names_a_served_model_without_its_secrets(mlserver, tmp_path, capsys):
    PEOPLE.assign(label="no").dropna().to_csv(data := tmp_path / "people.csv", index=False)
    with pytest.raises(SystemExit, match="0"):
        main(["compare", f"{mlserver}/people?key={TOKEN}", "label", str(data), "--json"])
    shown = capsys.readouterr()
    assert f'"{mlserver}/people"' in shown.out
    assert TOKEN not in shown.out + shown.err
    with pytest.raises(SystemExit, match="1"):
        main(
            [
                "compare",
                f"{mlserver}/people",
                f"{mlserver}/people".replace("127.0.0.1", "localhost"),
                str(data),
                "--model-option",
                "token=t",
            ]
        )
    assert "several servers" in capsys.readouterr().err


def test_mlflow_scores_and_is_explained(mlflow_server):
    model = ll.load_model(mlflow_server)
    assert model(PEOPLE).tolist() == model(pl.from_pandas(PEOPLE)).tolist() == OLD_IN_KOELN.tolist()
    anchor = ll.Explainer(model, PEOPLE).explain({"age": 60, "city": "Köln"})
    assert anchor.certified
    assert anchor.rule.matches(PEOPLE).tolist() == (OLD_IN_KOELN == "yes").tolist()


def test_mlflows_cause_reaches_the_user(mlflow_server):
    message = failure(ll.load_model(mlflow_server), PEOPLE.assign(age="old"))
    assert "answered 400" in message
    assert "could not convert string to float: 'old'" in message


def test_requests_overlap_keep_their_order_and_share_connections(server):
    together, usual = threading.Barrier(4), server.answer
    server.answer = lambda body: (together.wait(20), usual(body))[1]
    assert ll.load_model(server.url, batch_size=25, concurrency=4)(GRID).tolist() == (GRID[:, 0] >= 50).tolist()
    assert [len(request.body["inputs"]) for request in server.seen] == [25] * 16
    assert len({request.peer for request in server.seen}) == 4


@pytest.mark.parametrize("status", [429, 500, 502, 503, 504])
def test_retries_are_bounded(server, status):
    server.script = [(status, {})] * 2
    assert ll.load_model(server.url, retries=2)(GRID[-1:]).tolist() == [True]
    server.script = [(status, {})] * 9
    assert f"tried 3 times, answered {status}" in failure(ll.load_model(server.url, retries=2))
    assert len(server.seen) == 6


@pytest.mark.parametrize("status", [307, 400, 401, 404, 413, 422])
def test_a_refusal_is_neither_retried_nor_followed(server, status):
    server.script = [(status, {"error": "no"}, {"Location": f"{server.origin}/elsewhere"})]
    with pytest.raises(ll.ModelError, match=f'answered {status} .*: "no"'):
        ll.Explainer(ll.load_model(server.url), GRID)
    assert len(server.seen) == 1


def test_retry_after_sets_the_pause_up_to_a_limit(server):
    pauses = []
    server.script = [(503, {}, {"Retry-After": "7"}), (503, {}, {"Retry-After": "soon"})]
    ll.load_model(server.url).predict.endpoint.ask("/", {"inputs": []}, stop=SimpleNamespace(wait=pauses.append))
    assert pauses[0] == 7
    assert 0.002 <= pauses[1] <= 0.003
    server.script = [(503, {}, {"Retry-After": formatdate(time.time() + 3600, usegmt=True)})]
    assert "asks for a pause of 3," in failure(ll.load_model(server.url))


def test_a_silent_server_and_a_closed_port(server):
    over = threading.Event()
    server.answer = lambda body: (over.wait(20), (200, {}))[1]
    assert "tried 2 times, gave no answer within 0.05 s" in failure(ll.load_model(server.url, timeout=0.05, retries=1))
    over.set()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        model = ll.load_model(f"http://127.0.0.1:{closed.getsockname()[1]}/invocations", timeout=1)
        assert "tried 4 times" in failure(model)


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (b"<html>", "not answer in JSON: <html>"),
        ({"result": 1}, "does not follow its protocol"),
        ({"predictions": [1]}, "(1,) for 2 rows"),
        ({"predictions": [{"a": 1, "b": 2}] * 2}, "has the outputs ['a', 'b']"),
    ],
)
def test_a_bad_reply_is_named(server, reply, said):
    server.script = [(200, reply)]
    assert said in failure(ll.load_model(server.url))


def test_mlflow_outputs_by_name_and_dates_as_text(server):
    server.script = [(200, {"predictions": [{"a": 1, "b": 2}] * 2}), (200, {"predictions": {"a": [1], "b": [3]}})]
    model = ll.load_model(f"{server.origin}/score", protocol="mlflow", output="b")
    assert model(pd.DataFrame({"day": pd.to_datetime(["2024-03-01", None]), "n": [1, 2]})).tolist() == [2, 2]
    assert model(["a text"]).tolist() == [3]
    assert [request.body for request in server.seen] == [
        {"dataframe_split": {"columns": ["day", "n"], "data": [["2024-03-01T00:00:00", 1], [None, 2]]}},
        {"inputs": ["a text"]},
    ]


@pytest.mark.parametrize(
    ("datatype", "shape", "batch", "said"),
    [
        ("INT64", [-1, 1], [[1.5]], "cannot hold 1.5"),
        ("INT64", [-1, 1], [[np.nan]], "cannot hold nan"),
        ("UINT8", [-1, 1], [[256]], "cannot hold 256"),
        ("FP32", [-1, 1], [["a"]], "would get text"),
        ("FP32", [-1, 1], [[np.inf]], "infinity"),
        ("FP32", [-1, 3, 4, 4], np.zeros((1, 4, 4, 3)), r"shape \(3, 4, 4\) a row"),
        ("FP32", [8, 1], [[1]], "first axis"),
    ],
)
def test_inputs_are_never_altered_to_fit(server, datatype, shape, batch, said):
    server.metadata = {"inputs": [{"name": "x", "datatype": datatype, "shape": shape}]}
    with pytest.raises(ll.InputError, match=said):
        ll.load_model(f"{server.origin}/v2/models/m")(np.array(batch))
    assert not server.seen


def test_the_servers_text_is_short_printable_and_free_of_the_token(server, caplog):
    caplog.set_level(logging.DEBUG)
    server.script = [(401, {"error": f"\x1b[2J\nbad {TOKEN} {'x' * 9000} key=hush-hush, the cause"})]
    model = ll.load_model(f"{server.url}?key=hush-hush", token=TOKEN)
    message = failure(model)
    assert (server.seen[0].path, server.seen[0].headers["Authorization"]) == (
        "/invocations?key=hush-hush",
        f"Bearer {TOKEN}",
    )
    assert message.isprintable()
    assert len(message) < 600
    assert "the cause" in message
    shown = message + caplog.text + repr(model) + repr(model.predict.endpoint.address)
    assert TOKEN not in shown
    assert "hush" not in shown


def test_no_result_or_checkpoint_holds_the_token(server, tmp_path):
    explainer = ll.Explainer(ll.load_model(server.url, token=TOKEN), GRID)
    explainer.explain_many(GRID[:2], checkpoint=tmp_path / "run").save(tmp_path / "anchors.json")
    assert [TOKEN.encode() in file.read_bytes() for file in tmp_path.iterdir()] == [False, False]


def test_a_token_from_the_environment_stays_out_of_pickles(server, monkeypatch):
    with pytest.raises(ll.InputError, match="not set"):
        ll.load_model(server.url, token_env="MODEL_TOKEN")
    monkeypatch.setenv("MODEL_TOKEN", TOKEN)
    packed = pickle.dumps(ll.load_model(server.url, token_env="MODEL_TOKEN"))
    assert TOKEN.encode() not in packed
    pickle.loads(packed)(GRID[:1])
    assert server.seen[0].headers["Authorization"] == f"Bearer {TOKEN}"


def test_a_login_in_the_url_is_sent_and_not_shown(server):
    server.script = [(403, b"not with hush")]
    assert "hush" not in failure(ll.load_model(server.url.replace("//", "//ann:hush@")))
    assert server.seen[0].headers["Authorization"] == "Basic YW5uOmh1c2g="


@pytest.mark.parametrize(
    ("url", "options", "said"),
    [
        ("http://{}/invocations", {"token": "hush\r\nHost: b"}, "line break"),
        ("http://{}/invocations", {"token": "hush\n"}, "line break"),
        ("http://{}/invocations", {"token_env": "hush"}, "not set"),
        ("http://{}/invocations?key=hush", {"tokn": 1}, "no option 'tokn'"),
        ("http://{}/invocations", {"timeout": 0}, "timeout"),
        ("http://{}/invocations", {"concurrency": 1000}, "limit"),
        ("http://ann:hush@{}/invocations", {"token": "hush"}, "only one"),
        ("http://ann:hush@{}/model.onnx?key=hush", {}, "protocol"),
        ("http://ann:hush/@{}/invocations", {}, "not valid"),
        ("http://model.invalid/invocations", {"token": "hush"}, "unencrypted"),
        ("http://ann:hush@model.invalid/invocations", {"allow_http": "no"}, "unencrypted"),
    ],
)
def test_bad_options_are_refused_without_showing_a_secret(proxy, url, options, said):
    with pytest.raises(ll.InputError, match=said) as caught:
        ll.load_model(url.format(proxy.origin.removeprefix("http://")), **options)
    assert "hush" not in "".join(traceback.format_exception(caught.value))


def test_a_proxy_is_for_other_hosts_alone(proxy):
    for url in (proxy.url, proxy.url.replace("127.0.0.1", "localhost"), "http://model.invalid/invocations"):
        ll.load_model(url, token=TOKEN, allow_http=True)(GRID[:1])
    assert [request.path for request in proxy.seen] == ["/invocations"] * 2 + ["http://model.invalid/invocations"]
