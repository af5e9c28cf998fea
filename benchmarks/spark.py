"""Two Spark executors against one on a costly model, and the driver's peak memory as the table grows.

Every case starts a cluster on loopback, in a process of its own. Peak memory is read from Linux's /proc.

    python benchmarks/spark.py speed [--rows 40000] [--model waits|computes]
    python benchmarks/spark.py memory [--rows 100000]
"""

import argparse
import multiprocessing
import os
import re
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import leadline as ll

SECONDS_A_ROW = 0.0005


def start(n_executors):
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.master": f"local-cluster[{n_executors},1,1024]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
    }
    return SparkSession.builder.config(map=settings).getOrCreate()


def table(spark, n_rows):
    return spark.range(n_rows, numPartitions=2).selectExpr(*(f"pmod(hash(id, {n}), 1000) AS x{n}" for n in range(6)))


def decide(rows):
    return ((rows["x0"] >= 500) & (rows["x1"] < 700)) | (rows["x2"] >= 900)


def costly(kind):
    """It is costly on the executors alone, since set-up on the driver is not what is measured."""
    driver = os.getpid()

    def model(rows):
        seconds = SECONDS_A_ROW * len(rows) * (os.getpid() != driver)
        end = time.process_time() + seconds
        if kind == "waits":
            time.sleep(seconds)
        while kind == "computes" and time.process_time() < end:
            pass
        return decide(rows)

    return model


def timed(work):
    started = time.perf_counter()
    return work(), round(time.perf_counter() - started, 1)


def run(explained):
    explained.write.format("noop").mode("overwrite").save()


def speed(n_executors, n_rows, kind):
    spark, session_seconds = timed(lambda: start(n_executors))
    explainer = ll.Explainer(costly(kind), table(spark, 5000).toArrow().to_pandas(), progress=False)
    _, first_seconds = timed(lambda: run(explainer.explain_many(table(spark, 2))))
    _, seconds = timed(lambda: run(explainer.explain_many(table(spark, n_rows))))
    spark.stop()
    return {"executors": n_executors, "start-up s": round(session_seconds + first_seconds, 1), "s": seconds}


def memory(n_rows):
    spark = start(2)
    frame = table(spark, n_rows)
    explainer, set_up = timed(lambda: ll.Explainer(decide, frame, sample_rows=10_000, progress=False))
    _, summarizing = timed(lambda: explainer.summarize(max_rules=4))
    _, explaining = timed(lambda: run(explainer.explain_many(frame)))
    peaks = {"Python MB": peak(os.getpid()), "JVM MB": peak(spark._jvm.ProcessHandle.current().pid())}
    spark.stop()
    return {"rows": n_rows, "set-up s": set_up, "summary s": summarizing, "explain s": explaining, **peaks}


def peak(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) // 1024


def apart(case, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:  # spawned, the model would travel by name
        figures = pool.submit(case, *arguments).result()
    print(figures, f"load {os.getloadavg()[0]:.1f}", flush=True)
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["speed", "memory"])
    parser.add_argument("--rows", type=int)
    parser.add_argument("--model", choices=["waits", "computes"], default="waits")
    options = parser.parse_args()
    if options.measure == "speed":
        one, two = (apart(speed, n, options.rows or 40_000, options.model) for n in (1, 2))
        print(f"Two executors against one, with a model that {options.model}: {one['s'] / two['s']:.2f}x")
    else:
        for factor in (1, 10):
            apart(memory, factor * (options.rows or 100_000))


if __name__ == "__main__":
    main()
