"""An autoregressive mixture: each input in turn, given y and the inputs before it, from a small network of its own.

An input's distribution is a mixture of logistic curves, cut off at its bounds, beside a probability for each of its
atoms. A deterministic problem leaves the last inputs almost no freedom, and narrow curves can follow that, where a flow
would have to squeeze space flat. A sample takes one pass through each network.
"""

import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from leadline._tables import Array
from leadline.nets._density import Density, Plan
from leadline.nets._layers import Dense, Tensor
from leadline.nets._training import Recipe
from leadline.nets._variables import Variable

N_CURVES, WIDTH, DEPTH = 12, 64, 3
LEAST_SCALE, FIRST_SCALE, LEAST_STEP = 1e-4, 0.2, 1e-5  # in deviations
FIRST_MEANS, LEAST_FIRST_SPREAD = np.linspace(-1.5, 1.5, N_CURVES), 0.1
CHANCE = 2  # standard errors
NEVER = -1e9  # a logarithm of 0 that keeps gradients finite


class Support(NamedTuple):
    """In standard units, with a row for each input in the order of drawing."""

    low: Any
    high: Any
    step: Any
    ranged: Any
    atoms: Any  # filled up with NaN
    sees: Any  # whether each feature is known by its turn


class Curves(NamedTuple):
    """The last axis is by curve. `odds` are logarithms, and have the atoms after the curves."""

    odds: Tensor
    means: Tensor
    scales: Tensor


class Mixture(Density):
    """Every weight has a first axis by input, in the order of drawing."""

    hidden: tuple[Dense, ...]
    output: Dense
    slopes: Tensor  # straight from the features to the means, so that a shift with y needs no learning by heart
    inputs: tuple[Variable, ...] = eqx.field(static=True)

    @classmethod
    def new(cls, plan: Plan, key: Tensor) -> Self:
        atoms = [len(one.atoms) for one in plan.inputs]
        n_features = plan.n_outputs + len(atoms) + sum(atoms)
        sizes = (n_features, *[plan.width or WIDTH] * (plan.depth or DEPTH), 3 * N_CURVES + max(atoms))
        *hidden, output = _first_layers(len(atoms), sizes, key)
        return cls(tuple(hidden), output, jnp.zeros((len(atoms), n_features, N_CURVES)), plan.inputs)

    @classmethod
    def recipe(cls, n_examples: int) -> Recipe:
        batch_size = int(np.clip(2 ** round(math.log2(n_examples) / 2), 64, 512))
        n_steps = np.clip(3 * n_examples, 1000, 30_000)
        epochs = math.ceil(n_steps / math.ceil(n_examples / batch_size))
        return Recipe(epochs=epochs, batch_size=batch_size, optimizer="clipped-adam", learning_rate=0.005, decay=True)

    def trace(self, inputs: Tensor) -> dict[str, Tensor]:
        x, y = jnp.split(inputs, [len(self.inputs)], axis=1)
        features = self._features(x[:, self._order], y)
        layers = jax.vmap(lambda own, support: own._layers(features, support))(self, self._support)
        parts = {f"hidden.{number}": layer.swapaxes(0, 1) for number, layer in enumerate(layers)}
        return parts | {"output": self._log_densities(x, y).T[:, np.argsort(self._order)]}

    def loss(self, batch: Any, key: Tensor) -> Tensor:
        return -self._log_densities(*batch).sum(axis=0).mean()

    def draw(self, outputs: Tensor, key: Tensor) -> Tensor:
        def advance(x: Tensor, turn: tuple[Any, ...]) -> tuple[Tensor, None]:
            own, support, place, chances = turn
            return x.at[:, place].set(_drawn(own._curves(self._features(x, outputs), support), support, chances)), None

        n_rows, n_inputs = len(outputs), len(self.inputs)
        chances = jax.random.uniform(key, (n_inputs, 2, n_rows), minval=1e-7)
        turns = self, self._support, jnp.arange(n_inputs), chances
        x, _ = jax.lax.scan(advance, jnp.zeros((n_rows, n_inputs)), turns)
        return x[:, np.argsort(self._order)]

    def primed(self, x: Array, y: Array) -> Self:
        """It starts as a linear regression. On a small table, the networks would overfit before they had found that."""
        ordered, slopes, bias = x[:, self._order], np.array(self.slopes), np.array(self.output.bias)
        features = np.asarray(self._features(ordered, y), np.float64)
        centres, covariance = features.mean(axis=0), np.cov(features.T, bias=True)
        for turn, sees in enumerate(self._support.sees):
            own, known = y.shape[1] + turn, covariance[np.ix_(sees, sees)]
            line = np.linalg.solve(known + np.eye(len(known)) / len(x), covariance[sees, own])
            spread = math.sqrt(max(covariance[own, own] - line @ covariance[sees, own], LEAST_FIRST_SPREAD**2))
            slopes[turn, sees] = line[:, None]
            bias[turn, :N_CURVES] = centres[own] - line @ centres[sees] + (spread - 1) * FIRST_MEANS
            bias[turn, N_CURVES : 2 * N_CURVES] = math.log(spread)
        primed: Self = eqx.tree_at(lambda one: (one.slopes, one.output.bias), self, (slopes, bias))
        return primed

    def best_of(self, earlier: Sequence[Self], held_out: Any) -> Self:
        """Each input's network from when it did best, since some overfit long before others have learned.

        It must beat the last by more than chance: an earlier one still shakes from a higher learning rate.
        """
        candidates = [self, *earlier]
        scores = np.array([_scores(one, *held_out) for one in candidates])
        gains = np.nan_to_num(scores - scores[0], nan=NEVER).astype(float)
        clear = gains.mean(axis=2) > CHANCE * gains.std(axis=2) / math.sqrt(gains.shape[2])
        best = (clear * gains.mean(axis=2)).argmax(axis=0), np.arange(len(self.inputs))
        chosen: Self = jax.tree.map(lambda *leaves: np.stack(leaves)[best], *candidates)
        return chosen

    @property
    def _order(self) -> Array:
        """The freest come last, since the last must take whatever value is left to reach y."""
        return np.lexsort(np.array([(not v.walled, not v.atoms, v.continuous) for v in self.inputs]).T)

    @property
    def _support(self) -> Support:
        inputs = [self.inputs[at] for at in self._order]
        turns, counts = np.arange(len(inputs)), [len(one.atoms) for one in inputs]
        atoms = np.full((len(inputs), max(counts)), np.nan, np.float32)
        for row, one in zip(atoms, inputs, strict=True):
            row[: len(one.atoms)] = one.standard(one.atoms)
        steps = np.array([max(one.step / one.scale, LEAST_STEP) for one in inputs])
        low, high = np.array([one.standard([one.low, one.high]) for one in inputs]).T
        owners = np.concatenate([turns, turns.repeat(counts)])
        owners = np.pad(owners, (self.slopes.shape[-2] - len(owners), 0), constant_values=-1)
        ranged = np.array([one.ranged for one in inputs])
        return Support(low - steps / 2, high + steps / 2, steps, ranged, atoms, owners < turns[:, None])

    def _features(self, ordered: Tensor | Array, y: Tensor | Array) -> Tensor:
        atoms = self._support.atoms
        owners, places = np.nonzero(~np.isnan(atoms))
        return jnp.concatenate([y, ordered, ordered[:, owners] == atoms[owners, places]], axis=1)

    def _log_densities(self, x: Tensor, y: Tensor) -> Tensor:
        """By input and row."""
        ordered = x[:, self._order]
        features = self._features(ordered, y)

        def one(own: Self, support: Support, values: Tensor) -> Tensor:
            return _log_density(own._curves(features, support), support, values)

        return jax.vmap(one)(self, self._support, ordered.T)

    def _layers(self, features: Tensor, support: Support) -> list[Tensor]:
        """This and `_curves` are called on one input's share of the weights."""
        layers = [jax.nn.silu(self.hidden[0](features * support.sees))]
        for layer in self.hidden[1:]:
            layers.append(layers[-1] + jax.nn.silu(layer(layers[-1])))
        return layers

    def _curves(self, features: Tensor, support: Support) -> Curves:
        means, scales, odds = jnp.split(self.output(self._layers(features, support)[-1]), [N_CURVES, 2 * N_CURVES], 1)
        allowed = jnp.concatenate([jnp.full(N_CURVES, support.ranged), ~jnp.isnan(support.atoms)])
        means += (features * support.sees) @ self.slopes + FIRST_MEANS
        return Curves(jnp.where(allowed, odds, NEVER), means, LEAST_SCALE + FIRST_SCALE * jnp.exp(scales.clip(max=6)))


@partial(jax.jit, static_argnums=(0, 1))
def _first_layers(n_inputs: int, sizes: tuple[int, ...], key: Tensor) -> list[Dense]:
    shapes = list(pairwise(sizes))
    cuts = np.cumsum(list(map(math.prod, shapes)))
    draws = jnp.split(jax.random.uniform(key, (n_inputs, cuts[-1]), minval=-1), cuts[:-1], axis=1)
    gains = [1.0] * (len(shapes) - 1) + [0.05]
    return [
        Dense(draw.reshape(-1, *shape) * gain * math.sqrt(3 / shape[0]), jnp.zeros((n_inputs, shape[1])))
        for draw, shape, gain in zip(draws, shapes, gains, strict=True)
    ]


@eqx.filter_jit
def _scores(mixture: Mixture, x: Tensor, y: Tensor) -> Tensor:
    return mixture._log_densities(x, y)


def _log_mass(curves: Curves, start: Tensor, length: Tensor) -> Tensor:
    """Of each curve over an interval, in a form that stays exact for short intervals and far out in the tails."""
    low, span = (start - curves.means) / curves.scales, length / curves.scales
    return jax.nn.log_sigmoid(low + span) + jax.nn.log_sigmoid(-low) + jnp.log(-jnp.expm1(-span))


def _log_density(curves: Curves, support: Support, values: Tensor) -> Tensor:
    """The probability of an atom, or of the step around any other value, over that step's length."""
    is_atom = values[:, None] == support.atoms
    around = _log_mass(curves, values[:, None] - support.step / 2, support.step) - jnp.log(support.step)
    within = _log_mass(curves, support.low, support.high - support.low)
    fits = [jnp.where(is_atom.any(axis=1, keepdims=True), NEVER, around - within), jnp.where(is_atom, 0, NEVER)]
    return jax.nn.logsumexp(jax.nn.log_softmax(curves.odds) + jnp.concatenate(fits, axis=1), axis=1)


def _drawn(curves: Curves, support: Support, chances: Tensor) -> Tensor:
    """The first chance picks a curve or an atom, and the second a quantile of that curve within the bounds."""
    shares = jnp.exp(curves.odds - curves.odds.max(axis=1, keepdims=True))
    running = shares @ np.triu(np.ones((shares.shape[1],) * 2, np.float32))  # far faster than cumsum on a processor
    choice = (running < chances[0, :, None] * running[:, -1:]).sum(axis=1)
    mean, scale = (jnp.take_along_axis(part, choice[:, None], 1, mode="clip")[:, 0] for part in curves[1:])
    ends = (jnp.array([support.low, support.high])[:, None] - mean) / scale
    weights = jnp.log(jnp.stack([1 - chances[1], chances[1]]))
    below, above = (jnp.logaddexp(*(weights + jax.nn.log_sigmoid(side * ends))) for side in (1, -1))
    values = mean + scale * (below - above)
    stepped = support.low + (jnp.floor((values - support.low) / support.step) + 0.5) * support.step
    values = jnp.where(support.step > LEAST_STEP, stepped, values)
    return jnp.where(choice < N_CURVES, values, jnp.append(support.atoms, 0)[choice - N_CURVES])
