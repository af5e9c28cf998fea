"""A layout as a list of steps, each of which reads the values of earlier ones."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from leadline._errors import InputError
from leadline._tables import Array, listing
from leadline.nets._layout import OUTPUT, Branch, Chain, Concat, Module, Part, Sum, Trained, named_parts

MAX_PARAMETERS = 10_000_000


class Step(NamedTuple):
    kind: Literal["input", "take", "add", "join", "hidden", "linear"]
    sources: tuple[int, ...]
    width: int
    name: str = ""  # among the activations
    layer: str = ""  # among the weights
    activation: str = "linear"
    columns: tuple[int, ...] = ()


class Value(NamedTuple):
    step: int
    columns: Sequence[str | None]


class Scope(NamedTuple):
    """Where names are given. `name` and `layer` differ in a shared module's later uses."""

    name: str = ""
    layer: str = ""

    def inner(self, name: str, layer: str) -> Scope:
        return Scope(within(self.name, name), within(self.layer, layer))


def within(outer: str, name: str) -> str:
    """What is "output" inside a part goes by that part's own name."""
    if outer in ("", OUTPUT):
        return name
    return outer if name == OUTPUT else f"{outer}.{name}"


class Wiring:
    """`widths` has the number of columns of each target."""

    def __init__(self, layout: Part, columns: Sequence[str | None], widths: Mapping[str, int]) -> None:
        self.steps = [Step("input", (), len(columns))]
        self.shapes: dict[str, tuple[int, int]] = {}
        self.given: dict[str, tuple[Array, Array]] = {}  # the weights that trained parts bring
        self.frozen: list[str] = []
        self.domains: dict[int, Array] = {}  # by step, what the trained part that it feeds is used to
        self._widths, self._uses = dict(widths), Counter[str]()
        _check_names(layout)
        last = self._wire(layout, Value(0, columns), Scope(), widths.get(OUTPUT))
        if self.steps[-1].name != OUTPUT:
            self._name(last, OUTPUT)
        if (size := sum((n_in + 1) * n_out for n_in, n_out in self.shapes.values())) > MAX_PARAMETERS:
            raise InputError(f"The net has {size:,} parameters; the limit is {MAX_PARAMETERS:,}. Take fewer units.")

    def _wire(self, part: Part, value: Value, scope: Scope, width: int | None) -> Value:
        match part:
            case Module():
                return self._module(part, value, self._use(part.name, scope), width)
            case Trained():
                return self._trained(part, value, self._use(part.name, scope))
            case Branch():
                return self._wire(part.part, self._take(value, part.inputs), scope, width)
            case Chain():
                for link in part.parts[:-1]:
                    value = self._wire(link, value, scope, None)
                return self._wire(part.parts[-1], value, scope, width)
            case Sum():
                return self._add([self._wire(one, value, scope, width) for one in part.parts])
        assert isinstance(part, Concat)
        values = [self._wire(one, value, scope, None) for one in part.parts]
        return self._put(Step("join", tuple(one.step for one in values), sum(len(one.columns) for one in values)))

    def _use(self, name: str, scope: Scope) -> Scope:
        if name == OUTPUT:
            return scope.inner(name, name)
        self._uses[own := f"{scope.name}/{name}"] += 1
        return scope.inner(name if self._uses[own] == 1 else f"{name}#{self._uses[own]}", name)

    def _module(self, module: Module, value: Value, scope: Scope, width: int | None) -> Value:
        for number, units in enumerate(module.widths, 1):
            name = f"hidden{number}" if len(module.widths) > 1 else "hidden"
            value = self._layer(Step("hidden", (value.step,), units, *scope.inner(name, name), module.activation))
        known = self.shapes[scope.layer][1] if scope.layer in self.shapes else None
        return self._layer(
            Step("linear", (value.step,), module.outputs or known or self._widths.get(scope.name, width) or 1, *scope)
        )

    def _trained(self, part: Trained, value: Value, scope: Scope) -> Value:
        if None not in part.columns and set(part.columns) <= set(value.columns):
            value = self._take(value, list(map(str, part.columns)))
        if len(value.columns) != len(part.columns):
            raise InputError(
                f"{part.name!r} was trained on {len(part.columns)} input(s), but {len(value.columns)} reach it. "
                "Choose them with .on(...)."
            )
        for name, weight, bias in part.layers:
            layer = within(scope.layer, name)
            self.given[layer] = np.array(weight, np.float32), np.array(bias, np.float32)
            self.shapes[layer] = len(weight), len(bias)
            self.frozen += [f"{layer}.weight", f"{layer}.bias"] * part.frozen
        if part.domain:
            self.domains[value.step] = np.array(part.domain)
        last = self._wire(part.layout, Value(value.step, part.columns), scope, None)
        return last if self.steps[-1].name == scope.name else self._name(last, scope.name)

    def _layer(self, step: Step) -> Value:
        shape = self.steps[step.sources[0]].width, step.width
        if (first := self.shapes.setdefault(step.layer, shape)) != shape:
            raise InputError(f"{step.layer!r} is shared, but has {first[0]} input(s) once and {shape[0]} elsewhere.")
        return self._put(step)

    def _take(self, value: Value, inputs: Sequence[str | int]) -> Value:
        places = tuple(_place(one, value.columns) for one in inputs)
        step = self._put(Step("take", (value.step,), len(places), columns=places)).step
        return Value(step, [value.columns[place] for place in places])

    def _add(self, values: Sequence[Value]) -> Value:
        widths = [len(value.columns) for value in values]
        if len(set(widths)) > 1:
            raise InputError(f"The parts of a sum need equally many outputs, not {listing(widths)}. Set their outputs.")
        return self._put(Step("add", tuple(value.step for value in values), widths[0]))

    def _name(self, value: Value, name: str) -> Value:
        return self._put(Step("add", (value.step,), len(value.columns), name))

    def _put(self, step: Step) -> Value:
        self.steps.append(step)
        return Value(len(self.steps) - 1, [None] * step.width)


def _place(wanted: str | int, columns: Sequence[str | None]) -> int:
    if wanted in columns:
        return columns.index(str(wanted))
    if isinstance(wanted, int) and wanted < len(columns):
        return wanted
    offered = f"the positions 0 to {len(columns) - 1}" if None in columns else listing(columns)
    raise InputError(f"A branch asks for the input {wanted!r}, but what reaches it has {offered}.")


def _check_names(layout: Part) -> None:
    seen: dict[str, Part] = {}
    for part in named_parts(layout):
        if seen.setdefault(part.name, part) != part:
            raise InputError(
                f"Two different modules are named {part.name!r}. Rename one, or use one twice to share it."
            )
        if part.name == OUTPUT and part is not layout:
            raise InputError(f"The name {OUTPUT!r} is kept for what the whole net puts out. Rename that module.")
