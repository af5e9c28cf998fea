"""On real executors: two, in processes of their own, on loopback."""

import datetime as dt
import importlib.util
import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from java_support import QUICK_START, leave_faults_to_java, passengers
from sklearn.ensemble import RandomForestClassifier

import leadline as ll

pyspark = pytest.importorskip("pyspark")
pa = pytest.importorskip("pyarrow")
# PySpark leaves sockets to the garbage collector, and warns of every new major version of pandas.
pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning", "ignore:PySpark does not yet fully"
)


@pytest.fixture(scope="module")
def spark():
    from pyspark.sql import SparkSession

    settings = {
        "spark.master": "local-cluster[2,1,1024]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": QUICK_START,
        "spark.executor.extraJavaOptions": QUICK_START,
        "spark.locality.wait": "0",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "Asia/Tokyo",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
            patch.setenv(name, "2")  # more than a task has
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = SparkSession.builder.config(map=settings).getOrCreate()
        yield session
        session.stop()


@pytest.fixture(scope="module")
def loans():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {"age": rng.integers(20, 70, 400), "pay": rng.integers(0, 100, 400) / 4, "job": rng.choice(["a", "b"], 400)}
    )


@pytest.fixture(scope="module")
def explainer(loans):
    return ll.Explainer(lambda rows: (rows["age"] >= 40) & ((rows["pay"] > 10) | (rows["job"] == "b")), loans)


def in_spark(spark, table):
    return spark.createDataFrame(pa.table(table))


def by_id(frame):
    return frame.toArrow().to_pandas().sort_values("id").set_index("id").rename_axis(None)


def test_local_rows_and_a_summary_are_the_same_as_without_spark(spark, loans, explainer):
    executor = ll.Spark(spark)
    assert explainer.explain_many(loans[:4], executor=executor) == explainer.explain_many(loans[:4])
    assert explainer.summarize(max_rules=1, executor=executor) == explainer.summarize(max_rules=1)


def test_a_table_gets_the_same_anchors_under_any_partitioning(spark, loans, explainer):
    expected = explainer.explain_many(loans).to_frame()
    frame = in_spark(spark, loans.assign(id=range(400), Status="open"))
    whole = by_id(explainer.explain_many(frame.repartition(1)))
    assert list(whole) == [*loans, "Status", *(name.replace("status", "anchor_status") for name in expected)]
    pd.testing.assert_frame_equal(whole.iloc[:, 4:].set_axis(expected.columns, axis=1), expected)
    pd.testing.assert_frame_equal(by_id(explainer.explain_many(frame.repartition(3), keep=["id"])), expected)


def test_a_lost_worker_costs_a_retry_and_nothing_runs_before_it_is_asked_for(spark, loans, tmp_path):
    driver, mark = os.getpid(), tmp_path / "lost"

    def model(rows):
        if os.getpid() != driver and not mark.exists():
            mark.touch()
            os._exit(1)
        return rows["age"] >= 40

    found = ll.Explainer(model, loans).explain_many(in_spark(spark, loans).coalesce(1))
    assert not mark.exists()
    rules = found.toArrow().to_pandas()
    assert mark.exists()
    assert list(rules["prediction"]) == list(rules["age"] >= 40) == list(rules["rule"] == "age >= 40")
    assert len(rules) == 400


def test_a_worker_unpacks_once_keeps_to_its_core_and_passes_errors_on(spark):
    seen = [np.zeros(1)]  # unpacking it loads BLAS

    def work(task):
        from threadpoolctl import threadpool_info

        if task is None:
            raise ll.InputError("No task.")
        seen.append(task)
        return os.getpid(), len(seen), max(pool["num_threads"] for pool in threadpool_info())

    with ll.Spark(spark).open(work) as mapper:
        pids, turns, threads = zip(*dict(mapper(range(8))).values(), strict=True)
        with pytest.raises(ll.InputError, match="No task"):
            list(mapper([None]))
    assert turns.count(2) == len(set(pids)) < 8
    assert set(threads) == {1}


def test_the_model_gets_the_reference_dtypes(spark):
    data = pd.DataFrame(
        {
            "n": pd.array([None, 2**60 + 1, 3, 4] * 10, "Int64"),
            "day": pd.date_range("2024-01-01", periods=40),
            "at": pd.date_range("2024-01-01", periods=40, freq="h", tz="Europe/Paris"),
            "job": pd.Categorical(["a", "b"] * 20),
            "x": np.arange(40, dtype="float32") / 10,
        }
    )

    def model(rows):
        assert rows.dtypes.equals(data.dtypes)
        return rows["n"].isna() | (rows["at"] >= data["at"][30]) | (rows["day"] < data["day"][5])

    explainer = ll.Explainer(model, data)
    frame = in_spark(spark, data.assign(id=range(40), job=data["job"].astype(str), day=data["day"].dt.date))
    found = by_id(explainer.explain_many(frame.coalesce(1), keep=["id"]))
    pd.testing.assert_frame_equal(found, explainer.explain_many(data).to_frame())


def test_the_sample_ignores_partitions_and_a_summary_is_counted_on_all_rows(spark):
    data = pd.DataFrame({"x": np.arange(6000) % 20, "z": pd.array([None, *range(3)] * 1500, "Int64")})
    frame, model = in_spark(spark, data), lambda rows: rows["x"] >= 15
    first, second = (ll.Explainer(model, frame.repartition(n), sample_rows=300) for n in (1, 3))
    anchor = first.explain({"x": 17, "z": None})
    assert anchor == second.explain({"x": 17, "z": None})
    assert anchor.audit.options["sample"] == "'300 of the 6,000 rows of a Spark table'"
    assert 50 < anchor.support < 100  # equal rows are drawn one by one
    summary = first.summarize(max_rules=2)
    assert [(str(a.rule), a.support, a.agreeing, a.certified) for a in summary.anchors] == [
        ("x < 15", 4500, 4500, True),
        ("x >= 15", 1500, 1500, True),
    ]
    assert (summary.coverage, summary.observed_precision, summary.audit.n_rows) == (1, 1, 6000)
    assert [(one.n_rows, one.covered, one.uncovered) for one in summary.classes] == [(4500, 4500, 0), (1500, 1500, 0)]
    assert "6,000 reference rows" in repr(summary)
    with pytest.raises(ll.InputError, match="no order"):
        first.summarize(labels=[True] * 300)

    overreaching = replace(anchor, rule=ll.Rule.parse("x >= 14"), steps=())
    held, failed = first.recount(ll.Anchors((anchor, overreaching), (0, 1)))
    assert (held.certified, held.coverage, held.steps[0].coverage, held.base_rate) == (True, 0.25, 0.25, 0.25)
    assert (failed.status, failed.support, failed.agreeing) == (ll.Status.IMPRECISE, 1800, 1500)


def test_rules_match_in_spark_what_they_match_here(spark):
    nasty = "'); DROP TABLE t; -- \\ ${x}"
    table = pa.table(
        {
            "a.b `c`": pa.array([0.1, 0.2, float("nan"), None, -0.0, 7], pa.float32()),
            "t": [nasty, "a", "A", None, "", "NaN"],
            "T": [2**60, 2**60 + 1, None, 0, 1, 2],
            "ok": [True, False, None, True, True, False],
            "day": [dt.date(2024, 1, day) for day in range(1, 6)] + [None],
            "at": pa.array([dt.datetime(2024, 1, 1, hour) for hour in range(6)], pa.timestamp("us", "UTC")),
        }
    )
    explainer = ll.Explainer(lambda rows: rows["t"] == "a", spark.createDataFrame(table).repartition(2))
    odd = "`a.b ``c```"
    supports = {
        f"{odd} > 0.1": 2,
        f"{odd} <= 0.1": 2,
        f"{odd} == 0": 1,
        f"{odd} != 0.2": 3,
        f"{odd} is missing": 2,
        f"{odd} >= 7 or missing": 3,
        't == "\'); DROP TABLE t; -- \\\\ ${x}"': 1,
        't not in {"a", ""}': 3,
        "t is not missing": 5,
        f"T > {2**60}": 1,
        "ok == true": 3,
        "ok != true or missing": 3,
        "day >= 2024-01-04": 2,
        "at < 2024-01-01T11:00:00": 2,
    }
    some = explainer.explain_many(table.slice(1, 1).drop_columns("at").append_column("at", [[dt.datetime(2024, 1, 1)]]))
    anchors = tuple(replace(some[0], rule=ll.Rule.parse(text), steps=()) for text in supports)
    counted = explainer.recount(ll.Anchors(anchors, tuple(supports)))
    assert counted.to_frame()["support"].to_dict() == supports
    assert [anchor.rule.matches(explainer._setting.space.table).sum() for anchor in anchors] == [*supports.values()]


def test_a_spark_ml_pipeline_is_searched_on_the_driver_and_matched_on_the_cluster(spark):
    from pyspark.ml import Pipeline, classification, feature

    data = pd.DataFrame({"x": np.arange(400) % 10, "job": ["a"] * 200 + ["b"] * 200})
    refused = (data["x"] >= 5) & (data["job"] == "b")
    frame = in_spark(spark, data.assign(label=refused.astype(float), id=range(400)))
    pipeline = Pipeline(
        stages=[
            feature.StringIndexer(inputCol="job", outputCol="code"),
            feature.VectorAssembler(inputCols=["x", "code"], outputCol="features"),
            classification.DecisionTreeClassifier(maxDepth=2),
            feature.IndexToString(inputCol="prediction", outputCol="answer", labels=["granted", "refused"]),
        ]
    )
    with pytest.raises(ll.InputError, match="not fitted"):
        ll.Explainer(pipeline, data)
    explainer = ll.Explainer(pipeline.fit(frame), frame.select("x", "job"), sample_rows=200)
    found = by_id(explainer.explain_many(frame, target="refused"))
    assert list(found["certified"]) == list(refused)
    assert {ll.Rule.parse(text).key for text in found["rule"][refused]} == {ll.Rule.parse('x >= 5 and job == "b"').key}
    assert set(found["support"][refused]) == {100}
    assert set(found["status"][~refused]) == {"outside the target"}
    found = by_id(explainer.explain_many(frame, keep=["id"]))
    assert list(found["prediction"] == "refused") == list(refused)
    assert found["certified"].all()
    assert all(ll.Rule.parse(text).matches(data)[rows].all() for text, rows in found.groupby("rule").indices.items())
    with pytest.raises(ll.InputError, match="only be called from the driver"):
        explainer.explain_many(data, executor=ll.Spark(spark))


def test_an_onnx_model_travels(spark, tmp_path):
    pytest.importorskip("onnxruntime")
    data = np.random.default_rng(0).integers(0, 10, (200, 2)).astype("float32")
    forest = RandomForestClassifier(3, random_state=0).fit(data, (data[:, 0] > 4).astype(int))
    (path := tmp_path / "forest.onnx").write_bytes(
        pytest.importorskip("skl2onnx").to_onnx(forest, data, options={"zipmap": False}).SerializeToString()
    )
    explainer = ll.Explainer(ll.load_model(path), data)
    frame = in_spark(spark, pd.DataFrame(data, columns=["p", "q"]).assign(id=range(200)))
    found = by_id(explainer.explain_many(frame, keep=["id"]))
    pd.testing.assert_frame_equal(found, explainer.explain_many(data).to_frame())


def test_a_mojo_travels(spark, data_folder, tmp_path):
    pytest.importorskip("jpype")
    if not importlib.util.find_spec("h2o"):
        pytest.skip("h2o, which has the classes that score a MOJO, is not installed")
    leave_faults_to_java()
    mojo = ll.load_model(file := Path(shutil.copy(data_folder / "titanic_h2o_mojo.zip", tmp_path)))
    file.unlink()  # an executor on another machine would not have it
    data = passengers(data_folder, mojo)
    explainer = ll.Explainer(mojo, data)
    found = by_id(explainer.explain_many(in_spark(spark, data[:6].assign(id=range(6))).repartition(2), keep=["id"]))
    pd.testing.assert_frame_equal(found, explainer.explain_many(data[:6]).to_frame())
    assert set(found["prediction"]) == {0, 1}


def test_bad_calls_are_refused_at_once(spark, loans, explainer, tmp_path):
    frame = in_spark(spark, loans)
    calls = {
        "lacks these columns: 'pay'": lambda: explainer.explain_many(frame.drop("pay")),
        "lacks these columns: 'id'": lambda: explainer.explain_many(frame, keep=["id"]),
        "duplicate columns": lambda: explainer.explain_many(frame.select("*", "age")),
        "checkpoint is for local rows": lambda: explainer.explain_many(frame, checkpoint=tmp_path),
        "leave `executor` out": lambda: explainer.explain_many(frame, executor=ll.Threads(2)),
        "keep is for a Spark": lambda: explainer.explain_many(loans, keep=["age"]),
        "sample_rows is for a Spark": lambda: ll.Explainer(len, loans, sample_rows=5),
        "recount needs": lambda: explainer.recount(explainer.explain(loans[:1])),
        "do not hold: 'v'": lambda: ll.Explainer(len, frame.selectExpr("array(age) AS v")),
        "has no rows": lambda: ll.Explainer(len, frame.limit(0)),
        "classic SparkSession": lambda: ll.Spark("local"),
    }
    for message, call in calls.items():
        with pytest.raises(ll.InputError, match=message):
            call()
