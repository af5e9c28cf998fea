"""One row on a served model, beside alibi on the same server: python benchmarks/served.py [CASE] [--rows N]

Needs LEADLINE_DATA, and in LEADLINE_MLSERVER an mlserver program whose environment has mlserver-sklearn and this
version of scikit-learn. The server waits 20 ms before each answer.
"""

import argparse
import json
import os
import pickle
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import anchors
import cases
import httpx
import pandas as pd
from threadpoolctl import threadpool_limits

import leadline as ll

RUNTIME = """
import asyncio
from mlserver_sklearn import SKLearnModel

class Distant(SKLearnModel):
    async def predict(self, payload):
        await asyncio.sleep({latency})
        return await super().predict(payload)
"""


@contextmanager
def serving(model: Any, latency: float, folder: Path) -> Iterator[str]:
    with ExitStack() as stack:
        ports = [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(3)]
    settings = dict(zip(["http_port", "grpc_port", "metrics_port"], ports, strict=True))
    settings |= {"parallel_workers": 0, "host": "127.0.0.1", "debug": False}
    (folder / "settings.json").write_text(json.dumps(settings))
    (folder / "model-settings.json").write_text(json.dumps({"name": "model", "implementation": "distant.Distant"}))
    (folder / "distant.py").write_text(RUNTIME.format(latency=latency))
    (folder / "model.pickle").write_bytes(pickle.dumps(model))
    server = subprocess.Popen([os.environ["LEADLINE_MLSERVER"], "start", folder], cwd=folder, stdout=subprocess.DEVNULL)
    try:
        url = f"http://127.0.0.1:{ports[0]}/v2/models/model"
        while not is_ready(url):
            if server.poll() is not None:
                raise SystemExit("MLServer did not start.")
            time.sleep(0.2)
        yield url
    finally:
        server.kill()
        server.wait()


def is_ready(url: str) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/ready", trust_env=False).is_success
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", nargs="?", default="adult/forest", help="table/model")
    parser.add_argument("--rows", type=int, default=20)
    parser.add_argument("--latency", type=float, default=0.02, help="seconds")
    arguments = parser.parse_args()
    table = arguments.case.split("/")[0]
    split = cases.load(table)
    model, train, test = cases.fit(arguments.case, split), split.encode(split.raw_train), split.encode(split.raw_test)
    coded, rows = {"categorical": list(split.categorical)}, dict(enumerate(test[: arguments.rows]))
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    with tempfile.TemporaryDirectory() as folder, serving(model, arguments.latency, Path(folder)) as url:
        peer = [anchors.peers_python(), anchors.HERE / "served_peer.py", url, table, str(arguments.rows)]
        theirs = json.loads(subprocess.run(peer, check=True, stdout=subprocess.PIPE).stdout)
        with threadpool_limits(1):
            ll.Explainer(model, train, **coded).explain_many(test[:20])  # loads the kernels
            ours = anchors.time_rows(ll.load_model(url), train, rows, **coded)
    show({"alibi": pd.DataFrame(theirs), "leadline": pd.DataFrame(ours)})
    print(f"certified: {sum(record['anchor'].certified for record in ours)} of {len(ours)}")


def show(runs: dict[str, pd.DataFrame]) -> None:
    for average in ("median", "mean"):
        costs = {name: run[["seconds", "calls", "model_rows", "set_up"]].agg(average) for name, run in runs.items()}
        print(pd.DataFrame(costs).T.round(3).rename_axis(f"{average} of a row").to_string())
        theirs, ours = costs["alibi"], costs["leadline"]
        with_set_up = (theirs.seconds + theirs.set_up) / (ours.seconds + ours.set_up)
        print(f"{theirs.seconds / ours.seconds:.1f}x faster; with set-up, {with_set_up:.1f}x\n")


if __name__ == "__main__":
    main()
