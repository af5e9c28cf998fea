"""Where the training outputs lie, in little space: within their range, and near one of some landmarks."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from leadline._tables import Array

MAX_ROWS, MAX_LANDMARKS, ROWS_A_LANDMARK = 20_000, 256, 8
MARGIN, DECIMALS = 1.5, 2


def reach_of(outputs: Array) -> dict[str, Any]:
    """Each landmark is the output farthest from those before it. Rounding keeps the rows themselves out of the file."""
    some = outputs[np.random.default_rng(0).permutation(len(outputs))[:MAX_ROWS]]
    distances, landmarks = np.full(len(some), np.inf), []
    for _ in range(min(len(some) // ROWS_A_LANDMARK + 1, MAX_LANDMARKS)):
        landmarks.append(some[distances.argmax()].round(DECIMALS))
        distances = np.minimum(distances, np.linalg.norm(some - landmarks[-1], axis=1))
    radius = MARGIN * float(distances.max()) + 10.0**-DECIMALS
    ends = {"low": outputs.min(axis=0).tolist(), "high": outputs.max(axis=0).tolist()}
    return ends | {"landmarks": np.unique(landmarks, axis=0).tolist(), "radius": radius}


def is_outside(reach: Mapping[str, Any], targets: Array) -> Array:
    beyond = ((targets < reach["low"]) | (targets > reach["high"])).any(axis=1)
    return np.asarray(beyond | (KDTree(reach["landmarks"]).query(targets)[0] > reach["radius"]))
