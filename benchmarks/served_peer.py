"""Runs alibi on a served model, over one kept-alive connection. Runs in the peers' environment."""

import json
import logging
import sys
import time
from collections.abc import Iterator
from functools import partial
from http.client import HTTPConnection
from urllib.parse import urlsplit

import cases
import numpy as np
import peers


def ask(connection: HTTPConnection, path: str, rows: np.ndarray) -> np.ndarray:
    tensor = {"name": "rows", "shape": rows.shape, "datatype": "FP64", "data": rows.ravel().tolist()}
    connection.request("POST", path, json.dumps({"inputs": [tensor]}).encode(), {"Content-Type": "application/json"})
    return np.array(json.load(connection.getresponse())["outputs"][0]["data"])


def run(url: str, table: str, n_rows: int) -> Iterator[dict[str, float]]:
    split, parts = cases.load(table), urlsplit(url)
    train, test = split.encode(split.raw_train), split.encode(split.raw_test)
    names = [f"f{position}" for position in range(train.shape[1])]
    levels = {position: [str(code) for code in range(n)] for position, n in split.categorical.items()}
    counted = cases.Counted(partial(ask, HTTPConnection(parts.netloc), f"{parts.path}/infer"))
    started = time.perf_counter()
    explain = peers.alibi(counted, train, names, levels)
    set_up = time.perf_counter() - started
    for row in test[:n_rows]:
        counted.rows, counted.calls, started = 0, 0, time.perf_counter()
        explain(row)
        seconds = time.perf_counter() - started
        yield {"seconds": seconds, "model_rows": counted.rows, "calls": counted.calls, "set_up": set_up}


if __name__ == "__main__":
    logging.getLogger("alibi").setLevel(logging.ERROR)
    print(json.dumps(list(run(sys.argv[1], sys.argv[2], int(sys.argv[3])))))
