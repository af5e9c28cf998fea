"""A net that learns which inputs give an output: the whole distribution of x given y."""

import inspect
import logging
import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, Self, cast

import jax
import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from leadline._checks import check_among, check_whole
from leadline._errors import InputError
from leadline._report import Block, Note
from leadline._tables import Array
from leadline.nets._calibration import LEAST_PAIRS, MAX_PAIRS, N_SAMPLES, Calibration, calibration
from leadline.nets._correction import Forward, corrected
from leadline.nets._coupling import Coupling
from leadline.nets._data import check_paired, columns_of
from leadline.nets._density import Density, Plan, drawn
from leadline.nets._layers import Tensor
from leadline.nets._mixture import Mixture
from leadline.nets._net import Net
from leadline.nets._reach import is_outside, reach_of
from leadline.nets._training import Recipe, Trained
from leadline.nets._variables import Variables

METHODS: dict[str, type[Density]] = {"auto": Mixture, "mixture": Mixture, "coupling": Coupling}
MAX_CELLS, MAX_WIDTH, MAX_DEPTH, N_CANDIDATES = 2**28, 1024, 64, 32
NOTABLE_MISS, FARTHEST = 0.01, 1e6  # in deviations
N_REPEATED, MAX_PRIMING_ROWS, NOTABLE_SHARE = 1000, 20_000, 0.02

Function = Callable[..., Any]
log = logging.getLogger("leadline")


@dataclass(kw_only=True, eq=False)
class InverseNet(Net):
    """Learns from pairs (x, y), then draws inputs for any target y, each as often as it gives that target.

    The answers follow the training inputs: those are the prior. `width` and `depth` default to the method's own.

    >>> x = np.random.default_rng(0).uniform(-2, 2, 1000)
    >>> roots = InverseNet().fit(x, x**2).sample(2.25, 100, forward=np.square)
    >>> np.unique(roots.round(3)).tolist()
    [-1.5, 1.5]
    """

    method: str = "auto"
    width: int | None = None
    depth: int | None = None
    _simulator: Function | None = field(default=None, init=False, repr=False)  # if it is deterministic

    side_by_side = 1

    def fit(self, x: Any, y: Any = None, **training: Any) -> Self:
        super().fit(x, y, **training)
        self._simulator = None
        return self

    def fit_simulator(self, simulator: Function, prior: Function, *, n: int = 100_000, **training: Any) -> Self:
        """Train on x = prior(n, rng) and y = simulator(x), which is also given `rng` if it has such a parameter.

        A simulator that proves deterministic is kept, though not saved, and corrects the samples.
        """
        if not (callable(simulator) and callable(prior)):
            raise InputError("simulator and prior must be functions: y = simulator(x), and x = prior(n, rng).")
        rng = np.random.default_rng(check_whole("seed", self.seed, least=0))
        simulator = partial(simulator, rng=rng) if _takes_rng(simulator) else simulator
        x = prior(check_whole("n", n, least=1, most=MAX_CELLS), rng)
        y = simulator(x.copy() if hasattr(x, "copy") else x)
        self.fit(x, y, **training)
        inputs, outputs = _variables(self._state.facts)
        probed, answers = inputs.cells(x)[:N_REPEATED], outputs.features(outputs.cells(y)[:N_REPEATED])
        self._simulator = simulator if Forward(simulator, inputs, outputs).repeats(probed, answers) else None
        return self

    def sample(
        self, y: Any, n: int = 1000, *, forward: Function | None = None, correct: bool = True, seed: int = 0
    ) -> Any:
        """`n` inputs for the target, in the type that was fitted. For many targets, `[i]` has those of the i-th.

        `forward`, a deterministic function from rows of x to their y, moves them onto the target.
        """
        inputs, (targets, many) = _variables(self._state.facts)[0], self._targets(y)
        n = check_whole("n", n, least=1, most=MAX_CELLS // (len(targets) * max(len(inputs.each), targets.shape[1])))
        rng = np.random.default_rng(check_whole("seed", seed, least=0))
        if n_outside := is_outside(self._state.facts["reach"], targets).sum():
            subject = f"{n_outside:,} of {len(targets):,} targets lie" if many else "The target lies"
            log.warning(f"{subject} outside the outputs that the net was trained on. Such samples are guesses.")
        if correct and (function := self._forward(forward)):
            cells, misses = corrected(function, partial(self._draw, n=1, rng=rng), targets.repeat(n, axis=0), rng)
            if n_missed := (misses > NOTABLE_MISS).sum():
                log.warning(f"{n_missed:,} of {len(misses):,} samples still miss their target after correction.")
        else:
            cells = self._draw(targets, n, rng)
        if many and inputs.is_frame:
            return [inputs.native(own) for own in np.split(cells, len(targets))]
        samples = inputs.native(cells)
        return samples.reshape(len(targets), n, *samples.shape[1:]) if many else samples

    def is_outside(self, y: Any) -> Any:
        """Whether the target, or each of many, lies beyond the training outputs or in a gap among them."""
        targets, many = self._targets(y)
        outside = is_outside(self._state.facts["reach"], targets)
        return outside if many else bool(outside[0])

    def check(self, x: Any, y: Any, *, forward: Function | None = None, seed: int = 0) -> Calibration:
        """Test the uncorrected samples on pairs that the net was not trained on. Here `forward` may be noisy."""
        cells, targets = _pairs(self._state.facts, x, y)
        rng = np.random.default_rng(check_whole("seed", seed, least=0))
        rows = rng.permutation(len(cells))[:MAX_PAIRS]
        return self._calibration(cells[rows], targets[rows], self._forward(forward), rng)

    @property
    def calibration(self) -> Calibration:
        """The check on the rows that training held out."""
        if "calibration" not in self._state.facts:
            raise InputError("The net is a snapshot, or had too few rows to hold some out. Call check(x, y) instead.")
        return Calibration(**self._state.facts["calibration"])

    def restore(self, epoch: int) -> Self:
        earlier = super().restore(epoch)._state
        return self._with(replace(earlier, facts=_unassessed(earlier.facts)))

    @property
    def _density(self) -> Density:
        return cast(Density, self._state.network)

    def _draw(self, targets: Array, n: int, rng: np.random.Generator) -> Array:
        standard = drawn(self._density, targets, n, rng)
        if not np.isfinite(standard).all():
            raise InputError("The net has no samples for this target. See whether it is_outside the training outputs.")
        return _variables(self._state.facts)[0].snapped(standard)

    def _forward(self, function: Function | None) -> Forward | None:
        function = self._simulator if function is None else function
        return None if function is None else Forward(function, *_variables(self._state.facts))

    def _targets(self, y: Any) -> tuple[Array, bool]:
        """As the network takes them, and whether they were given as many."""
        outputs = _variables(self._state.facts)[1]
        if isinstance(y, Mapping) or (isinstance(y, pd.Series) and outputs.is_frame and outputs.names[0] in y.index):
            y, many = pd.DataFrame([dict(y)]), False
        elif not (many := nw.dependencies.is_into_dataframe(y)):
            y = y if isinstance(y, np.ndarray) else np.array(y, object)
            is_row = y.ndim == 1 and outputs.container != "vector" and (len(outputs.each) > 1 or len(y) == 1)
            many = bool(y.ndim) and not is_row
            y = y if many else y.reshape(1, -1)
        if not len(cells := outputs.cells(y)):
            raise InputError("y holds no target.")
        return outputs.features(cells).clip(-FARTHEST, FARTHEST), many

    def _calibration(self, cells: Array, targets: Array, forward: Forward | None, rng: Any) -> Calibration:
        samples = self._draw(targets, N_SAMPLES, rng).reshape(len(cells), N_SAMPLES, -1)
        together = np.concatenate([cells[:, None], samples], axis=1)
        return calibration(_variables(self._state.facts)[0], together, targets, forward, rng)

    def _study(self, x: Any, y: Any) -> dict[str, Any]:
        inputs, outputs = Variables.of(x, "x"), Variables.of(y, "y")
        facts = {"columns": columns_of(x), "inputs": inputs.facts(), "outputs": outputs.facts()}
        targets = _pairs(facts, x, y)[1]
        return facts | {"n_examples": len(targets), "reach": reach_of(targets)}

    def _build(self, facts: Mapping[str, Any], key: Tensor) -> Density:
        check_among("method", self.method, tuple(METHODS))
        width = None if self.width is None else check_whole("width", self.width, least=1, most=MAX_WIDTH)
        depth = None if self.depth is None else check_whole("depth", self.depth, least=1, most=MAX_DEPTH)
        inputs, outputs = _variables(facts)
        return METHODS[self.method].new(Plan(inputs.each, outputs.n_features, facts["n_examples"], width, depth), key)

    def _begin(self, facts: Mapping[str, Any], data: tuple[Any, Any], training: Mapping[str, Any]) -> Density:
        density = self._build(facts, jax.random.key(self.seed))
        if training.get("epochs") == 0:
            return density
        return density.primed(*(side[:MAX_PRIMING_ROWS] for side in self._examples(facts, *data)))

    def _inputs(self, facts: Mapping[str, Any], x: Any) -> Array:
        if not (isinstance(x, tuple) and len(x) == 2):
            raise InputError("The activations of an InverseNet depend on both sides. Give the pair (x, y).")
        return np.hstack(_batch(facts, *_pairs(facts, *x)))

    def _examples(self, facts: Mapping[str, Any], x: Any, y: Any) -> tuple[Array, Array]:
        (cells, targets), inputs = _split(facts, x, y)[0], _variables(facts)[0]
        known = inputs.snapped(inputs.standard(cells))
        if (moved := (np.abs(known - cells) > NOTABLE_MISS * inputs.array("scale")).any(axis=1).mean()) > NOTABLE_SHARE:
            log.warning(f"{moved:.0%} of the rows have inputs beyond those first fitted, and are clipped. Fit anew.")
        return _batch(facts, known, targets)

    def _recipe(self, training: Mapping[str, Any], n_examples: int) -> Recipe:
        recipe = replace(self._density.recipe(n_examples), **training)
        return replace(recipe, snapshot_every=recipe.snapshot_every or math.ceil(recipe.epochs / N_CANDIDATES) or 1)

    def _kept(self, trained: Trained, data: tuple[Any, Any], training: Mapping[str, Any]) -> Trained:
        held_out, network = _batch(self._state.facts, *_split(self._state.facts, *data)[1]), trained.network
        if len(held_out[0]):
            network = cast(Density, network).best_of(cast(Any, list(trained.snapshots.values())), held_out)
        return Trained(network, trained.history, trained.snapshots if training.get("snapshot_every") else {})

    def _assessed(self, x: Any, y: Any) -> Self:
        facts = _unassessed(self._state.facts)
        cells, targets = _split(facts, x, y)[1]
        if len(cells):
            found = self._calibration(cells, targets, None, np.random.default_rng(self.seed))
            facts["calibration"] = asdict(found)
            if found.failed:
                log.warning(found.message)
        assessed = self._with(replace(self._state, facts=facts))
        assessed._simulator = None  # these pairs may come from another
        return assessed

    def _assessment(self) -> list[Block]:
        return [Note(self.calibration.message)] if "calibration" in self._state.facts else []


def _variables(facts: Mapping[str, Any]) -> tuple[Variables, Variables]:
    return Variables.revived(facts["inputs"]), Variables.revived(facts["outputs"])


def _unassessed(facts: Mapping[str, Any]) -> dict[str, Any]:
    return {name: fact for name, fact in facts.items() if name != "calibration"}


def _pairs(facts: Mapping[str, Any], x: Any, y: Any) -> tuple[Array, Array]:
    inputs, outputs = _variables(facts)
    cells, targets = inputs.cells(x), outputs.features(outputs.cells(y))
    check_paired(cells, targets)
    if not len(cells):
        raise InputError("x and y have no rows.")
    return cells, targets


def _split(facts: Mapping[str, Any], x: Any, y: Any) -> list[tuple[Array, Array]]:
    """The pairs to train on, and those held out. They are the same for every seed."""
    cells, targets = _pairs(facts, x, y)
    n_held = min(len(cells) // 5, max(len(cells) // 20, LEAST_PAIRS), MAX_PAIRS)
    held, kept = np.split(np.random.default_rng(0).permutation(len(cells)), [n_held])
    return [(cells[rows], targets[rows]) for rows in (kept, held)]


def _batch(facts: Mapping[str, Any], cells: Array, targets: Array) -> tuple[Array, Array]:
    return _variables(facts)[0].standard(cells).astype(np.float32), targets.astype(np.float32)


def _takes_rng(function: Function) -> bool:
    try:
        return "rng" in inspect.signature(function).parameters
    except ValueError:  # compiled functions may have no signature
        return False
