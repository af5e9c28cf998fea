"""The two directions of a fitted coupling network, in the user's units."""

from typing import Any

import equinox as eqx
import jax
import numpy as np

from leadline._checks import check_whole
from leadline._errors import InputError
from leadline._tables import Array
from leadline.nets._coupling import Coupling
from leadline.nets._data import numbers
from leadline.nets._layers import Tensor
from leadline.nets._net import MAX_SEED, Net, _padded
from leadline.nets._variables import Variables


class CouplingMap:
    """The map from x to (y, z) that a fitted `InverseNet(method="coupling")` has learned, and its exact inverse.

    Here y is an array with a column for each number that the net was fitted on, and a score for each category.
    """

    def __init__(self, net: Net) -> None:
        if not isinstance(net, Net) or not isinstance(network := net._state.network, Coupling):
            raise InputError('Only a fitted InverseNet(method="coupling") maps both ways.')
        self._network = network
        self._inputs, outputs = (Variables.revived(net._state.facts[side]) for side in ("inputs", "outputs"))
        units = [[(0, 1)] * len(one.atoms) if one.levels else [(one.centre, one.scale)] for one in outputs.each]
        self._centres, self._scales = np.concatenate(units).T

    def forward(self, x: Any, *, seed: int | None = None) -> tuple[Array, Array]:
        """The predicted y, and z. x is padded with zeros, or given a `seed` with noise as in training.

        Only with the noise is z standard normal in all its columns.
        """
        key = None if seed is None else jax.random.key(check_whole("seed", seed, least=0, most=MAX_SEED))
        standard = jax.device_put(self._inputs.standard(self._inputs.cells(x)).astype(np.float32))
        y, z = np.split(self._run(_forward, np.asarray(self._network.padded(standard, key))), [len(self._scales)], 1)
        return y * self._scales + self._centres, z

    def inverse(self, y: Any, z: Any) -> Any:
        """The x of each row, in the type that was fitted. Discrete inputs take the nearest of their values."""
        y, z = _matrix(y, "y", len(self._scales)), _matrix(z, "z", len(self._inputs.each))
        if len(y) != len(z):
            raise InputError(f"y has {len(y):,} rows and z has {len(z):,}. They must be equally long.")
        rows = np.hstack([(y - self._centres) / self._scales, z]).astype(np.float32)
        inputs, standard = self._inputs, self._run(_inverse, rows)[:, : z.shape[1]]
        unbounded = standard * inputs.array("scale") + inputs.array("centre")
        return inputs.native(np.where(inputs.array("continuous"), unbounded, inputs.snapped(standard)))

    def _run(self, direction: Any, rows: Array) -> Array:
        parts = [np.asarray(direction(self._network, batch))[:n_rows] for batch, n_rows in _padded(rows)]
        return np.concatenate(parts).astype(float)


def _matrix(given: Any, what: str, n_columns: int) -> Array:
    array = numbers(given, what, dtype=float)
    array = array[:, None] if array.ndim == 1 and n_columns == 1 else array
    if array.shape[1:] != (n_columns,):
        raise InputError(f"{what} must have the shape (rows, {n_columns}), not {array.shape}.")
    return array


@eqx.filter_jit
def _forward(network: Coupling, rows: Tensor) -> Tensor:
    return network.forward(rows)


@eqx.filter_jit
def _inverse(network: Coupling, rows: Tensor) -> Tensor:
    return network.inverse(rows)
