"""Runs pysubgroup on each row of disagreements in a .npy file. Runs in the peers' environment."""

import sys
import time
from typing import Any

import numpy as np
import pandas as pd
import planting
import pysubgroup as ps


def first_finding(frame: pd.DataFrame, changed: np.ndarray, search: Any) -> tuple[np.ndarray, float]:
    data, started = frame.assign(changed=changed), time.process_time()
    selectors = ps.create_selectors(data, nbins=10, intervals_only=False, ignore=["changed"])
    target, quality = ps.BinaryTarget("changed", True), ps.StandardQF(0.5)
    task = ps.SubgroupDiscoveryTask(data, target, selectors, quality, result_set_size=5, depth=3)
    found = search.execute(task).to_descriptions()
    rows = found[0][1].covers(data) if found else np.zeros(len(data), bool)
    return np.broadcast_to(rows, len(data)), time.process_time() - started


if __name__ == "__main__":
    table, source, destination = sys.argv[1:]
    frame, runs = planting.ground(table).frame, np.load(source)
    rows, seconds = zip(*(first_finding(frame, changed, ps.BeamSearch()) for changed in runs), strict=True)
    exhaustive = [first_finding(frame, changed, ps.DFS())[1] for changed in runs[:4]] if table == "adult" else []
    np.savez(destination, rows=rows, seconds=seconds, exhaustive=exhaustive)
