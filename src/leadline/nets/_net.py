"""What every net can do: fit, retrain, go back to a snapshot, show itself, and save."""

import copy
import logging
import os
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Self

import equinox as eqx
import jax
import numpy as np
from joblib import cpu_count

from leadline._checks import check_whole
from leadline._errors import InputError
from leadline._report import Block, Facts, Grid, Note, View, text
from leadline._tables import Array
from leadline.nets._layers import Network, Tensor, named_weights
from leadline.nets._training import History, Recipe, Trained, train

MAX_SEED = 2**32 - 1
LEAST_BATCH, BATCH_CELLS = 64, 2**21


@dataclass(frozen=True)
class Fitted:
    facts: Mapping[str, Any]  # what was learned of the data besides weights, as plain JSON data
    network: Network
    history: History = field(default_factory=History)
    snapshots: Mapping[int, Network] = field(default_factory=dict)


@dataclass(kw_only=True, eq=False)
class Net(ABC):
    """An estimator whose fields say how it is built. How it is trained is said to `fit`.

    The options of training are `epochs`, `batch_size`, `optimizer`, `learning_rate`, `decay`, `frozen` (names of
    parts) and `snapshot_every` (epochs). Each kind of net has its own defaults.
    """

    seed: int = 0
    _fitted: Fitted | None = field(default=None, init=False, repr=False)

    default_recipe: ClassVar[Recipe]
    side_by_side: ClassVar[int] = 64  # the most seeds in one compiled loop; it pays only while the arrays are small

    @abstractmethod
    def _study(self, x: Any, y: Any) -> dict[str, Any]:
        """The facts of the training data, such as its columns, classes and scales."""

    @abstractmethod
    def _build(self, facts: Mapping[str, Any], key: Tensor) -> Network: ...

    @abstractmethod
    def _inputs(self, facts: Mapping[str, Any], x: Any) -> Array:
        """The user's inputs, checked, as the network takes them."""

    @abstractmethod
    def _examples(self, facts: Mapping[str, Any], x: Any, y: Any) -> Any:
        """Arrays by example, from which `Network.loss` gets its batches."""

    def _begin(self, facts: Mapping[str, Any], data: tuple[Any, Any], training: Mapping[str, Any]) -> Network:
        """The network that training starts from."""
        return self._build(facts, jax.random.key(self.seed))

    def _recipe(self, training: Mapping[str, Any], n_examples: int) -> Recipe:
        return replace(self.default_recipe, **training)

    def _kept(self, trained: Trained, data: tuple[Any, Any], training: Mapping[str, Any]) -> Trained:
        """What is kept of a training on this data."""
        return trained

    def _assessed(self, x: Any, y: Any) -> Self:
        """The net just trained on this data, with whatever it measures of itself added to its facts."""
        return self

    def _assessment(self) -> list[Block]:
        """What `summary` shows of that."""
        return []

    def fit(self, x: Any, y: Any = None, **training: Any) -> Self:
        """Train from the start."""
        self._fitted = self.fit_many(x, y, seeds=[self.seed], **training)[0]._fitted
        return self

    def fit_many(self, x: Any, y: Any = None, *, seeds: int | Iterable[int], **training: Any) -> list[Self]:
        """A fitted copy for each seed, at a fraction of the cost of fitting them one by one."""
        chosen = list(seeds) if isinstance(seeds, Iterable) else list(range(check_whole("seeds", seeds, least=1)))
        return fit_each([replace(self, seed=seed) for seed in chosen], [(x, y)], **training)

    def retrain(self, x: Any, y: Any = None, **training: Any) -> Self:
        """A copy that has gone on training from these weights, with a new optimizer. This net stays as it is."""
        return retrain_each([self], [(x, y)], **training)[0]

    def restore(self, epoch: int) -> Self:
        """A copy as it was after so many epochs in all, where `snapshot_every` kept that."""
        fitted = self._state
        if epoch not in fitted.snapshots:
            kept = ", ".join(map(str, fitted.snapshots)) or "none: train with snapshot_every"
            raise InputError(f"There is no snapshot of epoch {epoch!r}. The snapshots are {kept}.")
        earlier = {number: network for number, network in fitted.snapshots.items() if number <= epoch}
        return self._with(Fitted(fitted.facts, earlier[epoch], History(fitted.history.losses[:epoch]), earlier))

    @property
    def history(self) -> History:
        return self._state.history

    @property
    def snapshots(self) -> tuple[int, ...]:
        """The epochs that `restore` can go back to."""
        return tuple(self._state.snapshots)

    @property
    def n_parameters(self) -> int:
        return sum(weight.size for weight in self.weights().values())

    @property
    def feature_names_in_(self) -> Array | None:
        columns = self._state.facts.get("columns")
        return None if columns is None else np.array(columns, object)

    def weights(self) -> dict[str, Array]:
        """Copies, by name. A matrix has a row for each input."""
        return {name: np.array(weight) for name, weight in named_weights(self._state.network).items()}

    def activations(self, x: Any) -> dict[str, Array]:
        """What each part puts out, in order, with a row for each input."""
        return dict(self._run(_trace, x))

    def summary(self) -> str:
        lines = [(name, " x ".join(map(str, w.shape)), f"{w.size:,}") for name, w in self.weights().items()]
        losses, message = self.history.losses, self.history.message
        facts = {"Parameters": f"{self.n_parameters:,}", "Epochs": f"{len(losses):,}"}
        facts |= {"Training loss": f"{losses[-1]:.4g}"} if losses else {}
        blocks: list[Block] = [Grid("", ("weight", "shape", "parameters"), lines, 2), Facts(facts)]
        blocks += self._assessment() + [Note(message)] * bool(message)
        return text(View(repr(self), "diverged" if message else "trained", not message, blocks, {}))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Weights, history and snapshots as an .npz file with no pickle, for `load` or `leadline.load_model`."""
        from leadline.nets._files import save

        save(self, path)

    @property
    def _state(self) -> Fitted:
        if self._fitted is None:
            raise InputError(f"The {type(self).__name__} is not fitted. Call its fit method first.")
        return self._fitted

    def _with(self, fitted: Fitted) -> Self:
        twin = copy.copy(self)
        twin._fitted = fitted
        return twin

    def _outputs(self, x: Any) -> Array:
        outputs: Array = self._run(_call, x)
        return outputs

    def _run(self, function: Any, x: Any) -> Any:
        """In batches of a few fixed sizes, since each size is compiled anew."""
        inputs, network = self._inputs(self._state.facts, x), self._state.network
        parts = [_cut(function(network, batch), n_rows) for batch, n_rows in _padded(inputs)]
        return jax.tree.map(lambda *leaves: np.concatenate(leaves), *parts)


def fit_each[Kind: Net](nets: Sequence[Kind], data: Sequence[tuple[Any, Any]], **training: Any) -> list[Kind]:
    """Fitted copies of nets that differ in their seeds. `data` has an (x, y) for each, all of one size, or for all."""
    if not nets:
        raise InputError("There is no net or seed to train.")
    facts = [nets[0]._study(x, y) for x, y in data]
    fresh = []
    for net, own, pair in zip(nets, _for_each(facts, nets), _for_each(data, nets), strict=True):
        check_whole("seed", net.seed, least=0, most=MAX_SEED)
        fresh.append(net._with(Fitted(own, net._begin(own, pair, training))))
    return retrain_each(fresh, data, **training)


def retrain_each[Kind: Net](nets: Sequence[Kind], data: Sequence[tuple[Any, Any]], **training: Any) -> list[Kind]:
    """`Net.retrain` for many nets of one shape at once. `data` is as for `fit_each`."""
    _check_options(training)
    states = [net._state for net in nets]
    shared = len(data) == 1 and all(state.facts == states[0].facts for state in states)
    pairs = zip(nets[:1], data, strict=True) if shared else zip(nets, _for_each(data, nets), strict=True)
    examples = [net._examples(net._state.facts, *own) for net, own in pairs]
    sizes = {len(leaf) for leaf in jax.tree.leaves(examples)}
    if len(sizes) > 1 or 0 in sizes:
        raise InputError(f"Nets that train together need equally many examples, and at least one, not {sorted(sizes)}.")
    recipe = nets[0]._recipe(training, *sizes)
    # A retraining shuffles anew.
    seeds = [(net.seed + 1_000_003 * len(net.history.losses)) % MAX_SEED for net in nets]

    def run(group: Array) -> Any:
        own = examples if shared else [examples[at] for at in group]
        return train([states[at].network for at in group], own, [seeds[at] for at in group], recipe)

    with ThreadPoolExecutor(cpu_count()) as pool:
        groups = _groups(len(nets), nets[0].side_by_side)
        results = [one for some in (pool.map if len(groups) > 1 else map)(run, groups) for one in some]
    return [
        net._with(_continued(net._state, *net._kept(result, own, training)))._assessed(*own)
        for net, result, own in zip(nets, results, _for_each(data, nets), strict=False)
    ]


def _groups(n_nets: int, most: int) -> list[Array]:
    """One for each core, or more; all of one size, so that one compiled loop serves them."""
    n_groups = max(-(-n_nets // most), min(cpu_count(), n_nets // 8) if jax.default_backend() == "cpu" else 1, 1)
    return list(np.minimum(np.arange(-(-n_nets // n_groups) * n_groups), n_nets - 1).reshape(n_groups, -1))


def _continued(earlier: Fitted, network: Network, history: History, snapshots: Mapping[int, Network]) -> Fitted:
    if history.message:
        logging.getLogger("leadline").warning(history.message)
    losses = earlier.history.losses
    kept = {**earlier.snapshots, **{len(losses) + epoch: one for epoch, one in snapshots.items()}}
    return Fitted(earlier.facts, network, History(losses + history.losses, history.message), kept)


def _check_options(training: Mapping[str, Any]) -> None:
    known = [option.name for option in fields(Recipe)]
    if unknown := [name for name in training if name not in known]:
        raise InputError(f"{unknown[0]!r} is no option of training. They are {', '.join(known)}.")


def _for_each(items: Sequence[Any], nets: Sequence[Net]) -> Sequence[Any]:
    if len(items) not in (1, len(nets)):
        raise InputError(f"There are {len(items)} sets of data for {len(nets)} nets. Give one, or one for each.")
    return list(items) * (len(nets) // len(items))


def _padded(inputs: Array) -> Iterator[tuple[Array, int]]:
    most = max(BATCH_CELLS // max(inputs[:1].size, LEAST_BATCH), 1)
    for start in range(0, max(len(inputs), 1), most):
        batch, size = inputs[start : start + most], LEAST_BATCH
        while size < len(batch):
            size *= 4
        yield np.pad(batch, [(0, min(size, most) - len(batch))] + [(0, 0)] * (batch.ndim - 1)), len(batch)


def _cut(tree: Any, n_rows: int) -> Any:
    return jax.tree.map(lambda leaf: np.asarray(leaf)[:n_rows], tree)


@eqx.filter_jit
def _call(network: Network, inputs: Tensor) -> Tensor:
    return network(inputs)


@eqx.filter_jit
def _trace(network: Network, inputs: Tensor) -> Any:
    return OrderedDict(network.trace(inputs))  # a plain dict would come back sorted
