"""Recurrent cells, with the weights, the order of gates and the start of Keras's."""

from abc import abstractmethod
from typing import ClassVar, Self

import equinox as eqx
import jax
import jax.numpy as jnp

from leadline.nets._layers import Tensor

Memory = tuple[Tensor, ...]  # each part has the batch first


class Cell(eqx.Module):
    input_weight: Tensor  # channels x (gates * units)
    state_weight: Tensor  # units x (gates * units)
    bias: Tensor

    n_gates: ClassVar[int]
    traces: ClassVar[tuple[str, ...]]
    n_carried: ClassVar[int] = 1  # the last of the traces are the memory

    @classmethod
    def new(cls, n_channels: int, units: int, key: Tensor) -> Self:
        first, second = jax.random.split(key)
        input_weight = jax.nn.initializers.glorot_uniform()(first, (n_channels, cls.n_gates * units))
        state_weight = jax.nn.initializers.orthogonal()(second, (units, cls.n_gates * units))
        return cls(input_weight, state_weight, cls._first_bias(units))

    def blank(self, n_rows: int) -> Memory:
        return (jnp.zeros((n_rows, len(self.state_weight))),) * self.n_carried

    def run(self, inputs: Tensor, memory: Memory) -> tuple[Tensor, ...]:
        """From (batch, time, channels) to each of `traces` as (batch, time, units)."""

        def advance(memory: Memory, values: Tensor) -> tuple[Memory, tuple[Tensor, ...]]:
            traces = self._step(values @ self.input_weight, *memory)
            return traces[-self.n_carried :], traces

        return tuple(trace.swapaxes(0, 1) for trace in jax.lax.scan(advance, memory, inputs.swapaxes(0, 1))[1])

    @classmethod
    def _first_bias(cls, units: int) -> Tensor:
        return jnp.zeros(cls.n_gates * units)

    @abstractmethod
    def _step(self, drive: Tensor, *memory: Tensor) -> tuple[Tensor, ...]: ...


class Plain(Cell):
    n_gates, traces = 1, ("state",)

    def _step(self, drive: Tensor, *memory: Tensor) -> tuple[Tensor, ...]:
        return (jnp.tanh(drive + self.bias + memory[0] @ self.state_weight),)


class LSTM(Cell):
    n_gates, n_carried = 4, 2
    traces = ("input_gate", "forget_gate", "candidate", "output_gate", "cell", "state")

    @classmethod
    def _first_bias(cls, units: int) -> Tensor:
        return jnp.repeat(jnp.array([0.0, 1.0, 0.0, 0.0]), units)  # it starts out remembering

    def _step(self, drive: Tensor, *memory: Tensor) -> tuple[Tensor, ...]:
        cell, state = memory
        admit, keep, candidate, emit = jnp.split(drive + self.bias + state @ self.state_weight, 4, axis=-1)
        (admit, keep, emit), candidate = map(jax.nn.sigmoid, (admit, keep, emit)), jnp.tanh(candidate)
        cell = keep * cell + admit * candidate
        return admit, keep, candidate, emit, cell, emit * jnp.tanh(cell)


class GRU(Cell):
    """The reset gate acts after the product with the state, so the input and the state each have a row of biases."""

    n_gates, traces = 3, ("update_gate", "reset_gate", "candidate", "state")

    @classmethod
    def _first_bias(cls, units: int) -> Tensor:
        return jnp.zeros((2, cls.n_gates * units))

    def _step(self, drive: Tensor, *memory: Tensor) -> tuple[Tensor, ...]:
        new = jnp.split(drive + self.bias[0], 3, axis=-1)
        old = jnp.split(memory[0] @ self.state_weight + self.bias[1], 3, axis=-1)
        update, reset = jax.nn.sigmoid(new[0] + old[0]), jax.nn.sigmoid(new[1] + old[1])
        candidate = jnp.tanh(new[2] + reset * old[2])
        return update, reset, candidate, update * memory[0] + (1 - update) * candidate


CELLS: dict[str, type[Cell]] = {"rnn": Plain, "lstm": LSTM, "gru": GRU}
