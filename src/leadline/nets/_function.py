"""Nets that learn functions of numbers, in one piece or composed of modules."""

import logging
import math
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from numbers import Real
from typing import Any, Self

import jax.numpy as jnp
import numpy as np

from leadline._errors import InputError
from leadline._tables import Array, listing
from leadline.nets._data import check_paired, columns_of, numbers
from leadline.nets._graph import Graph
from leadline.nets._layers import Dense, Tensor, is_within
from leadline.nets._layout import OUTPUT, Module, Part, Trained, named_parts
from leadline.nets._net import Fitted, Net
from leadline.nets._starts import fitting_start, glorot_start, moments
from leadline.nets._training import Recipe
from leadline.nets._wiring import Wiring

MARQUARDT, N_STEPS = "levenberg-marquardt", 120
LEAST_RELATIVE_SPREAD = 1e-5


@dataclass(eq=False)
class FunctionNet(Net):
    """A regression net. `layout` is the units of one or more sigmoid layers, or modules that are joined.

    `y` has one column or several. As a dict it gives targets to modules too, by name, beside that of "output".
    Weights and activations are always in the units of the data: nothing is scaled on the way in or out.

    >>> sides = np.random.default_rng(0).uniform(0, 10, (300, 2))
    >>> layout = Module("a2", 8).on(0) + Module("b2", 8).on(1) >> Module("root", 8)
    >>> net = FunctionNet(layout).fit(sides, np.hypot(*sides.T))
    >>> round(float(net.predict([[3, 4]])[0]), 1)
    5.0
    """

    layout: Part | int | Sequence[int] = 64
    _: KW_ONLY
    loss_weights: Mapping[str, float] = field(default_factory=dict)  # by target; 1 where not given

    default_recipe = Recipe(epochs=N_STEPS, batch_size=4096, optimizer=MARQUARDT, learning_rate=1.0)

    def predict(self, x: Any) -> Array:
        """A value for each row, or a row of them if there are several outputs."""
        outputs = self._outputs(x).astype(float)
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs

    def squared_error(self, x: Any, y: Any) -> float:
        """The mean over rows and outputs."""
        target = self._examples(self._state.facts, x, y)[1][OUTPUT]
        return float(np.mean((self._outputs(x).astype(float) - target) ** 2))

    def as_module(self, name: str, *, part: str | None = None, frozen: bool = False) -> Trained:
        """This net with its weights, or its module `part` alone, to be used in another layout."""
        facts, layout, scope = self._state.facts, self._layout, ""
        network: Any = self._state.network
        columns, domain = _columns(facts), facts["domain"]
        layers = dict(network.parts)
        if part is not None:
            modules = {one.name: one for one in named_parts(layout)}
            if part not in modules:
                raise InputError(f"The net has no module {part!r}. Its modules are {listing(modules)}.")
            if part != OUTPUT:
                layout, scope = replace(modules[part], name=OUTPUT), f"{part}."
                layers = {OUTPUT if own == part else own: one for own, one in layers.items() if is_within(own, part)}
                columns = getattr(layout, "columns", (None,) * len(next(iter(layers.values())).weight))
                domain = getattr(layout, "domain", ())
        kept = tuple((own.removeprefix(scope), _tuples(one.weight), _tuples(one.bias)) for own, one in layers.items())
        return Trained(name, layout, frozen=bool(frozen), columns=columns, domain=_tuples(domain), layers=kept)

    def assemble(self, x: Any) -> Self:
        """Make a net of trained modules ready with no training. `x` shows what its inputs are."""
        facts: dict[str, Any] = self._study_inputs(x) | {"widths": {}, "target_columns": None}
        wiring = self._wiring(facts)
        if untrained := [part.name for part in named_parts(self._layout) if isinstance(part, Module)]:
            raise InputError(f"The modules {listing(dict.fromkeys(untrained))} are not trained. Call fit instead.")
        self._fitted = Fitted(facts, self._graph(wiring, glorot_start(wiring, np.random.default_rng(0))))
        return self

    @property
    def _layout(self) -> Part:
        if isinstance(self.layout, Net):
            raise InputError("A layout is made of modules. Of a trained net, take as_module(name).")
        return self.layout if isinstance(self.layout, Part) else Module(OUTPUT, self.layout)

    def _study(self, x: Any, y: Any) -> dict[str, Any]:
        facts, given = self._study_inputs(x), _by_name(y)
        targets = {name: _matrix(target, _title(name)) for name, target in given.items()}
        _warn_of_rounding("y", targets[OUTPUT])
        widths = {name: target.shape[1] for name, target in targets.items()}
        return facts | {"widths": widths, "target_columns": columns_of(given[OUTPUT])}

    def _study_inputs(self, x: Any) -> dict[str, Any]:
        if not len(inputs := _matrix(x, "x")):
            raise InputError("x has no rows. A net needs at least one.")
        _warn_of_rounding("x", inputs)
        return {"columns": columns_of(x), "domain": moments(inputs).tolist()}

    def _wiring(self, facts: Mapping[str, Any]) -> Wiring:
        return Wiring(self._layout, _columns(facts), facts["widths"])

    def _graph(self, wiring: Wiring, layers: Mapping[str, Dense]) -> Graph:
        names = [step.name for step in wiring.steps if step.name]
        for name, weight in self.loss_weights.items():
            if name not in names or not (isinstance(weight, Real) and 0 <= float(weight) < math.inf):
                raise InputError(f"loss_weights takes 0 or more for any of {listing(names)}, not {name!r}: {weight!r}.")
        parts = OrderedDict((name, layers[name]) for name in wiring.shapes)
        return Graph(parts, tuple(wiring.steps), tuple((name, float(w)) for name, w in self.loss_weights.items()))

    def _build(self, facts: Mapping[str, Any], key: Tensor) -> Graph:
        """Only the shapes: `_begin` draws the weights."""
        wiring = self._wiring(facts)
        return self._graph(wiring, {name: Dense(jnp.zeros(s), jnp.zeros(s[1])) for name, s in wiring.shapes.items()})

    def _begin(self, facts: Mapping[str, Any], data: tuple[Any, Any], training: Mapping[str, Any]) -> Graph:
        wiring, rng = self._wiring(facts), np.random.default_rng(self.seed)
        if training.get("optimizer", MARQUARDT) == MARQUARDT:
            return self._graph(wiring, fitting_start(wiring, *self._examples(facts, *data), rng))
        return self._graph(wiring, glorot_start(wiring, rng))

    def _recipe(self, training: Mapping[str, Any], n_examples: int) -> Recipe:
        recipe = replace(self.default_recipe, **training)
        if recipe.optimizer != MARQUARDT:
            recipe = replace(Recipe(epochs=100, batch_size=32), **training)
        elif n_examples > recipe.batch_size:  # as many steps as ever, which shrink to even out the batches' noise
            epochs = math.ceil(N_STEPS / math.ceil(n_examples / recipe.batch_size))
            recipe = replace(recipe, **{"epochs": epochs, "decay": True, **training})
        return replace(recipe, frozen=(*recipe.frozen, *self._wiring(self._state.facts).frozen))

    def _inputs(self, facts: Mapping[str, Any], x: Any) -> Array:
        inputs = _matrix(x, "x", facts["columns"])
        if inputs.shape[1] != (n_inputs := len(facts["domain"])):
            raise InputError(
                f"x must have a row of {n_inputs} number(s) for each example, not the shape {np.shape(x)}."
            )
        return inputs

    def _examples(self, facts: Mapping[str, Any], x: Any, y: Any) -> tuple[Array, dict[str, Array]]:
        inputs, targets = self._inputs(facts, x), {}
        widths = {step.name: step.width for step in self._wiring(facts).steps if step.name}
        for name, given in _by_name(y).items():
            if name not in widths:
                raise InputError(f"y has a target for {name!r}, but the net's parts are {listing(widths)}.")
            target = targets[name] = _matrix(given, _title(name), facts["target_columns"] if name == OUTPUT else None)
            check_paired(inputs, target)
            if target.shape[1] != widths[name]:
                raise InputError(
                    f"{_title(name)} has {target.shape[1]} column(s), but the net puts out {widths[name]}."
                )
        return inputs, targets


def _columns(facts: Mapping[str, Any]) -> tuple[str | None, ...]:
    return tuple(facts["columns"] or [None] * len(facts["domain"]))


def _by_name(y: Any) -> Mapping[str, Any]:
    targets = y if isinstance(y, Mapping) else {OUTPUT: y}
    if targets.get(OUTPUT) is None:
        raise InputError(f"y must hold the values to learn, or be a dict that has them under {OUTPUT!r}.")
    return targets


def _title(name: str) -> str:
    return "y" if name == OUTPUT else f"y[{name!r}]"


def _matrix(values: Any, what: str, columns: Sequence[str] | None = None) -> Array:
    array = numbers(values, what, columns)
    if array.ndim > 2 or 0 in array.shape[1:]:
        raise InputError(
            f"{what} must have a number or a row of numbers for each example, not the shape {array.shape}."
        )
    return array if array.ndim == 2 else array[:, None]


def _warn_of_rounding(what: str, values: Array) -> None:
    means, spreads = moments(values).T if len(values) else np.zeros((2, 0))
    if len(narrow := np.flatnonzero(spreads < LEAST_RELATIVE_SPREAD * abs(means))):
        logging.getLogger("leadline").warning(
            f"Column {narrow[0]} of {what} varies little for its size, and nets keep seven digits. "
            f"Subtract about {means[narrow[0]]:.6g} from it first."
        )


def _tuples(array: Any) -> Any:
    return tuple(tuple(row) if isinstance(row, list) else row for row in np.asarray(array).tolist())
