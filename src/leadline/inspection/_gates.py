"""The gates of a recurrent layer. Libraries keep them to themselves, so they are worked out from the weights."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from leadline._tables import Array
from leadline.inspection._anatomy import Activations

GATES = {
    1: ("candidate",),
    3: ("update_gate", "reset_gate", "candidate"),
    4: ("input_gate", "forget_gate", "candidate", "output_gate"),
}
TOLERANCE = 0.02  # leaves room for layers that compute in 16 bits


@dataclass(frozen=True, eq=False)
class Cell:
    """A GRU with two rows of `bias` applies its reset gate after the state's weights, and one with one row before."""

    arrays: Mapping[str, Array]
    squash: Callable[[Array], Array] = np.tanh
    gate: Callable[[Array], Array] = expit

    def run(self, inputs: Array, start: list[Array], live: Array | None = None) -> Activations:
        """`start` has the state and the cell, if they are not 0. Where `live` is false, a step changes neither."""
        state_weight, bias = self.arrays["state_weight"], np.atleast_2d(self.arrays["bias"])
        step = {1: self._plain, 3: self._gru, 4: self._lstm}[state_weight.shape[1] // len(state_weight)]
        zeros = np.zeros((len(inputs), len(state_weight)), np.float32)
        carried, steps = dict(zip(("state", "cell"), [*start, zeros, zeros], strict=False)), []
        for time, drive in enumerate(np.moveaxis(inputs @ self.arrays["input_weight"] + bias[0], 1, 0)):
            steps.append(now := step(drive, carried["state"], carried["cell"]))
            for name in carried.keys() & now.keys():
                if live is not None:
                    now[name] = np.where(live[:, time, None], now[name], carried[name])
                carried[name] = now[name]
        return {name: np.stack([now[name] for now in steps], axis=1) for name in steps[0]}

    def _plain(self, drive: Array, state: Array, cell: Array) -> Activations:
        return {"state": self.squash(drive + state @ self.arrays["state_weight"])}

    def _lstm(self, drive: Array, state: Array, cell: Array) -> Activations:
        sums = zip(GATES[4], np.split(drive + state @ self.arrays["state_weight"], 4, axis=1), strict=True)
        now = {name: (self.squash if name == "candidate" else self.gate)(total) for name, total in sums}
        cell = now["forget_gate"] * cell + now["input_gate"] * now["candidate"]
        return now | {"cell": cell, "state": now["output_gate"] * self.squash(cell)}

    def _gru(self, drive: Array, state: Array, cell: Array) -> Activations:
        weight, bias = self.arrays["state_weight"], self.arrays["bias"]
        outer, inner = np.split(drive, 3, axis=1), np.split(state @ weight + (bias[1] if bias.ndim == 2 else 0), 3, 1)
        update, reset = self.gate(outer[0] + inner[0]), self.gate(outer[1] + inner[1])
        recalled = reset * inner[2] if bias.ndim == 2 else (reset * state) @ np.split(weight, 3, axis=1)[2]
        candidate = self.squash(outer[2] + recalled)
        state = update * state + (1 - update) * candidate
        return {"update_gate": update, "reset_gate": reset, "candidate": candidate, "state": state}


def agree(worked_out: Array, own: Array) -> bool:
    return worked_out.shape == own.shape and np.allclose(worked_out, own, rtol=TOLERANCE, atol=TOLERANCE)


def left_out(name: str) -> str:
    return f"The gates of {name} are left out: worked out from its weights, they do not give its own output by row."
