"""The one training loop. It is compiled across batches and epochs, and runs many seeds side by side."""

import math
import numbers
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from leadline._checks import check_among, check_whole
from leadline._errors import InputError
from leadline._tables import Array
from leadline.nets._layers import Network, Tensor, is_within, named_weights
from leadline.nets._optimizers import OPTIMIZERS, Problem

MAX_ORDER_CELLS, MAX_CALL_EPOCHS, CALL_SECONDS = 2**22, 256, 1.0  # between calls, Ctrl-C gets through
EXPLODED, GOOD = 1e4, 2.0  # times the first loss (or 1); times the least loss


@dataclass(frozen=True, kw_only=True)
class Recipe:
    epochs: int
    batch_size: int
    optimizer: str = "adam"
    learning_rate: float = 0.001
    decay: bool = False  # the rate falls to 0 along a cosine
    frozen: tuple[str, ...] = ()
    snapshot_every: int | None = None

    def __post_init__(self) -> None:
        check_among("optimizer", self.optimizer, tuple(OPTIMIZERS))
        for name in ("epochs", "batch_size", *["snapshot_every"] * (self.snapshot_every is not None)):
            object.__setattr__(self, name, check_whole(name, getattr(self, name), least=int(name != "epochs")))
        if not (isinstance(self.learning_rate, numbers.Real) and 0 < float(self.learning_rate) < math.inf):
            raise InputError(f"learning_rate must be a positive number, not {self.learning_rate!r}.")
        object.__setattr__(self, "learning_rate", float(self.learning_rate))
        object.__setattr__(self, "frozen", (self.frozen,) if isinstance(self.frozen, str) else tuple(self.frozen))


@dataclass(frozen=True)
class History:
    """`losses` has the mean training loss of each epoch, earlier trainings included."""

    losses: tuple[float, ...] = ()
    message: str = ""  # why training stopped early


class Trained(NamedTuple):
    network: Network
    history: History
    snapshots: dict[int, Network]  # by epochs trained


class Course(NamedTuple):
    """All that one seed carries from epoch to epoch."""

    weights: Tensor
    state: Any
    good: Tensor  # the weights at the start of the last epoch that went well
    good_epoch: Tensor
    least: Tensor
    limit: Tensor
    alive: Tensor


def train(networks: Sequence[Network], examples: Sequence[Any], seeds: Sequence[int], recipe: Recipe) -> list[Trained]:
    """`examples` has, for each network or once for all, arrays whose first axis is by example."""
    free, fixed = eqx.partition(_stacked(networks), _free_weights(networks[0], recipe.frozen))
    shapes = jax.tree.map(lambda leaf: np.zeros(leaf.shape[1:], np.float32), free)
    weights = np.concatenate([leaf.reshape(len(networks), -1) for leaf in jax.tree.leaves(free)], axis=1)

    def network(vector: Any, number: int) -> Any:
        return eqx.combine(_unraveled(vector, shapes), jax.tree.map(lambda leaf: leaf[number], fixed))

    data, n_rows = jax.device_put(_stacked(examples)), len(jax.tree.leaves(examples[0])[0])
    course, losses, snapshots = _start(weights, recipe.optimizer), [np.zeros((len(seeds), 0))], {}
    for first, n_epochs, orders in _stretches(seeds, n_rows, recipe):
        schedule = (
            np.float32(recipe.learning_rate),
            np.float32(recipe.decay / recipe.epochs),
            np.array([first, n_epochs], np.int32),
        )
        course, found = _epochs(
            course, shapes, fixed, data, orders, np.array(seeds, np.uint32), *schedule, recipe.optimizer
        )
        losses.append(np.asarray(found)[:, :n_epochs])
        if recipe.snapshot_every and not (first + n_epochs) % recipe.snapshot_every:
            snapshots[first + n_epochs] = np.asarray(course.weights)
        if not np.any(course.alive):
            break
    course, trained = jax.device_get(course), []
    for number, curve in enumerate(np.concatenate(losses, axis=1).tolist()):
        alive = course.alive[number]
        n_good = len(curve) if alive else int(course.good_epoch[number])
        history = History(tuple(curve[:n_good]), "" if alive else _divergence(n_good, recipe))
        kept = {epoch: network(vectors[number], number) for epoch, vectors in snapshots.items() if epoch <= n_good}
        trained.append(Trained(network((course.weights if alive else course.good)[number], number), history, kept))
    return trained


def _divergence(n_good: int, recipe: Recipe) -> str:
    return (
        f"Training diverged, so it stopped and kept the weights from after epoch {n_good} of {recipe.epochs}. "
        f"Lower learning_rate from {recipe.learning_rate:g}, or scale the data."
    )


def _stacked(trees: Sequence[Any]) -> Any:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


def _unraveled(vector: Any, shapes: Any) -> Any:
    """With NumPy where the vector is NumPy's, since JAX would first compile that."""
    leaves, structure = jax.tree.flatten(shapes)
    split: Any = np.split if isinstance(vector, np.ndarray) else jnp.split
    pieces = zip(split(vector, np.cumsum([leaf.size for leaf in leaves])[:-1]), leaves, strict=True)
    return jax.tree.unflatten(structure, [piece.reshape(leaf.shape) for piece, leaf in pieces])


def _free_weights(network: Network, frozen: Sequence[str]) -> Any:
    names = list(named_weights(network))
    for part in frozen:
        if not any(is_within(name, part) for name in names):
            raise InputError(f"frozen names {part!r}, but the weights are {', '.join(names)}.")
    free = [not any(is_within(name, part) for part in frozen) for name in names]
    if not any(free):
        raise InputError("Every weight is frozen, so there is nothing to train.")
    return jax.tree.unflatten(jax.tree.structure(network), free)


def _stretches(seeds: Sequence[int], n_rows: int, recipe: Recipe) -> Iterator[tuple[int, int, Array]]:
    """The first epoch, the number of epochs and their batches, for each call. The shape is the same for all calls.

    A last batch that would be short is filled up with the epoch's first rows.
    """
    size = min(recipe.batch_size, n_rows)
    places = np.arange(math.ceil(n_rows / size) * size).reshape(-1, size) % n_rows
    room = int(np.clip(MAX_ORDER_CELLS // (len(seeds) * places.size), 1, MAX_CALL_EPOCHS))
    generators, first, wanted = [np.random.default_rng([seed, n_rows]) for seed in seeds], 0, 1
    while first < recipe.epochs:
        period = recipe.snapshot_every or recipe.epochs
        n_epochs = min(room, wanted, recipe.epochs - first, period - first % period)
        orders, rows = np.zeros((len(seeds), room, *places.shape), np.int32), np.tile(np.arange(n_rows), (n_epochs, 1))
        for order, rng in zip(orders, generators, strict=True):
            order[:n_epochs] = rng.permuted(rows, axis=1)[:, places]
        started = time.perf_counter()
        yield first, n_epochs, orders
        first, wanted = first + n_epochs, math.ceil(n_epochs * CALL_SECONDS / (time.perf_counter() - started))


@partial(jax.jit, static_argnums=1)
def _start(weights: Tensor, optimizer: str) -> Course:
    def start(own: Tensor) -> Course:
        endless = jnp.float32(jnp.inf)
        return Course(own, OPTIMIZERS[optimizer].start(own), own, jnp.int32(0), endless, endless, jnp.bool_(True))

    return jax.vmap(start)(weights)


@partial(jax.jit, static_argnums=9)
def _epochs(
    course: Course,
    shapes: Any,
    fixed: Any,
    data: Any,
    orders: Tensor,
    seeds: Tensor,
    rate: Tensor,
    pace: Tensor,
    span: Tensor,
    optimizer: str,
) -> tuple[Course, Tensor]:
    def run(course: Course, fixed: Any, data: Any, orders: Tensor, seed: Tensor) -> tuple[Course, Tensor]:
        def network(weights: Tensor) -> Any:
            return eqx.combine(_unraveled(weights, shapes), fixed)

        def epoch(place: Tensor, carried: tuple[Course, Tensor]) -> tuple[Course, Tensor]:
            (course, losses), number = carried, span[0] + place
            key = jax.random.fold_in(jax.random.key(seed), number)

            def step(moving: tuple[Tensor, Any], batch: tuple[Any, Tensor]) -> tuple[tuple[Tensor, Any], Tensor]:
                rows, position = batch
                examples = jax.tree.map(lambda leaf: leaf.at[rows].get(mode="promise_in_bounds"), data)
                problem = Problem(network, examples, jax.random.fold_in(key, position))
                share = 0.5 + 0.5 * jnp.cos(jnp.pi * pace * (number + position / orders.shape[1]))
                weights, state, loss = OPTIMIZERS[optimizer].step(*moving, problem, rate * share)
                return (weights, state), loss

            batches = orders[place], jnp.arange(orders.shape[1])
            (weights, state), seen = jax.lax.scan(step, (course.weights, course.state), batches)
            return _judged(course, weights, state, seen, number), losses.at[place].set(seen.mean())

        return jax.lax.fori_loop(0, span[1], epoch, (course, jnp.zeros(len(orders))))  # type: ignore[no-any-return]

    if not OPTIMIZERS[optimizer].side_by_side:

        def run_one(number: Tensor) -> tuple[Course, Tensor]:
            return run(*jax.tree.map(lambda leaf: leaf[number % len(leaf)], (course, fixed, data, orders, seeds)))

        return jax.lax.map(run_one, jnp.arange(len(seeds)))  # type: ignore[no-any-return]
    if len(jax.tree.leaves(data)[0]) == 1:
        return jax.vmap(run, (0, 0, None, 0, 0))(course, fixed, jax.tree.map(lambda leaf: leaf[0], data), orders, seeds)
    return jax.vmap(run)(course, fixed, data, orders, seeds)


def _judged(course: Course, weights: Tensor, state: Any, losses: Tensor, epoch: Tensor) -> Course:
    loss = losses.mean()
    limit = jnp.where(epoch == 0, EXPLODED * jnp.maximum(jnp.abs(losses[0]), 1), course.limit)
    alive = course.alive & (loss < limit) & jnp.isfinite(loss) & jnp.isfinite(weights).all()
    good = alive & (loss <= course.least + (GOOD - 1) * jnp.abs(course.least))
    least = jnp.where(good, jnp.minimum(loss, course.least), course.least)
    kept = jnp.where(good, course.weights, course.good), jnp.where(good, epoch, course.good_epoch)
    return Course(weights, state, *kept, least, limit, alive)
