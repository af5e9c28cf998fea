"""The networks of a sequence net. They take (batch, time, channels), and have an output for each distance ahead."""

from abc import abstractmethod
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from leadline._tables import Array
from leadline.nets._cells import CELLS, Cell, Memory
from leadline.nets._layers import Dense, Network, Tensor

STRETCH = 256  # steps in one call of `follow`; each length would be compiled anew


class Forecaster(Network):
    @abstractmethod
    def memory_shape(self, n_channels: int) -> tuple[int, ...]:
        """The number of its parts, then the shape of each."""

    @abstractmethod
    def advance(self, steps: Tensor, memory: Memory, n_real: Tensor) -> tuple[Tensor, Memory]:
        """The outputs after each of (time, channels), and the memory after the first `n_real`."""


class Recurrent(Forecaster):
    recurrent: Cell
    output: Dense

    def trace(self, inputs: Tensor) -> dict[str, Tensor]:
        traces = self.recurrent.run(inputs, self.recurrent.blank(len(inputs)))
        named = {f"recurrent.{name}": trace for name, trace in zip(self.recurrent.traces, traces, strict=True)}
        return named | {"output": self.output(traces[-1][:, -1])}

    def loss(self, batch: Any, key: Tensor) -> Tensor:
        windows, targets = batch  # those of the window's last few steps
        states = self.recurrent.run(windows, self.recurrent.blank(len(windows)))[-1]
        return jnp.mean(jnp.square(self.output(states[:, -targets.shape[1] :]) - targets))

    def memory_shape(self, n_channels: int) -> tuple[int, ...]:
        return self.recurrent.n_carried, 1, len(self.recurrent.state_weight)

    def advance(self, steps: Tensor, memory: Memory, n_real: Tensor) -> tuple[Tensor, Memory]:
        traces = self.recurrent.run(steps[None], memory)
        return self.output(traces[-1][0]), tuple(trace[:, n_real - 1] for trace in traces[-len(memory) :])


class Windowed(Forecaster):
    hidden: Dense  # its rows run through the oldest step's channels, then the next step's
    output: Dense

    def trace(self, inputs: Tensor) -> dict[str, Tensor]:
        hidden = jnp.tanh(self.hidden(inputs.reshape(len(inputs), -1)))
        return {"hidden": hidden, "output": self.output(hidden)}

    def loss(self, batch: Any, key: Tensor) -> Tensor:
        windows, targets = batch
        return jnp.mean(jnp.square(self(windows) - targets[:, -1]))

    def memory_shape(self, n_channels: int) -> tuple[int, ...]:
        return 1, len(self.hidden.weight) // n_channels, n_channels

    def advance(self, steps: Tensor, memory: Memory, n_real: Tensor) -> tuple[Tensor, Memory]:
        places = jnp.arange(1, len(steps) + 1)[:, None] + jnp.arange(len(memory[0]))
        windows = jnp.concatenate([memory[0], steps])[places]
        return self(windows), (windows[n_real - 1],)


@eqx.filter_jit
def new_forecaster(cell: str, window: int, n_channels: int, units: int, n_outputs: int, key: Tensor) -> Forecaster:
    first, second = jax.random.split(key)
    output = Dense.new(units, n_outputs, second)
    if cell == "window":
        return Windowed(Dense.new(window * n_channels, units, first), output)
    return Recurrent(CELLS[cell].new(n_channels, units, first), output)


def follow(network: Any, steps: Array, memory: Any) -> tuple[Array, Memory]:
    """The outputs after each of at least one step, and the memory after the last."""
    size, outputs = STRETCH if len(steps) > 1 else 1, []
    for stretch in np.split(steps, range(size, len(steps), size)):
        found, memory = _advance(network, np.pad(stretch, [(0, size - len(stretch)), (0, 0)]), memory, len(stretch))
        outputs.append(np.asarray(found)[: len(stretch)])
    return np.concatenate(outputs), memory


@jax.jit
def _advance(network: Forecaster, steps: Tensor, memory: Memory, n_real: Tensor) -> tuple[Tensor, Memory]:
    return network.advance(steps, memory, n_real)
