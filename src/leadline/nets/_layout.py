"""How a function net is put together, as plain data."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import jax

from leadline._checks import check_among, check_whole
from leadline._errors import InputError

ACTIVATIONS: dict[str, Any] = {
    "sigmoid": jax.nn.sigmoid,
    "tanh": jax.nn.tanh,
    "relu": jax.nn.relu,
    "softplus": jax.nn.softplus,
    "linear": lambda values: values,
}
OUTPUT = "output"


class Part:
    """`a + b` is a `Sum`, and `a >> b` a `Chain`. The sum binds tighter, so `a + b >> c` feeds it to c."""

    def on(self, *inputs: str | int) -> Branch:
        """This part on some of the columns that reach it, by name or position."""
        return Branch(self, inputs)

    def __add__(self, other: Part) -> Sum:
        return Sum((*self.parts, other) if isinstance(self, Sum) else (self, other))

    def __rshift__(self, other: Part) -> Chain:
        return Chain((*self.parts, other) if isinstance(self, Chain) else (self, other))


@dataclass(frozen=True)
class Module(Part):
    """Hidden layers of so many `units`, then a linear layer. Wherever its name comes again, the weights are shared.

    Without `outputs`, it has as many as its target has columns, or else one.
    """

    name: str
    units: int | Sequence[int] = 64
    _: KW_ONLY
    activation: str = "sigmoid"
    outputs: int | None = None

    def __post_init__(self) -> None:
        _check_name(self.name)
        check_among("activation", self.activation, ACTIVATIONS)
        widths = tuple(check_whole("units", width, least=1) for width in self.widths)
        object.__setattr__(self, "units", widths[0] if len(widths) == 1 else widths)
        if self.outputs is not None:
            object.__setattr__(self, "outputs", check_whole("outputs", self.outputs, least=1))

    def __repr__(self) -> str:
        activation = f", activation={self.activation!r}" * (self.activation != Module.activation)
        return f"Module({self.name!r}, {self.units}{activation}{f', outputs={self.outputs}' * bool(self.outputs)})"

    @property
    def widths(self) -> tuple[Any, ...]:
        return tuple(self.units) if isinstance(self.units, list | tuple) else (self.units,)


@dataclass(frozen=True)
class Trained(Part):
    """A copy of a trained net or of one of its modules, as `FunctionNet.as_module` makes it."""

    name: str
    layout: Part = field(repr=False)
    _: KW_ONLY
    frozen: bool
    columns: tuple[str | None, ...] = field(repr=False)  # one for each input
    domain: tuple[tuple[float, float], ...] = field(repr=False)  # each input's mean and spread in training, if known
    layers: tuple[tuple[str, Any, Any], ...] = field(repr=False)  # name, weight and bias

    def __post_init__(self) -> None:
        _check_name(self.name)


@dataclass(frozen=True, repr=False)
class Branch(Part):
    """A part that sees only some of the columns. `part.on("a")` makes one."""

    part: Part
    inputs: Sequence[str | int]

    def __post_init__(self) -> None:
        _check_parts([self.part])
        inputs = self.inputs if isinstance(self.inputs, list | tuple) else (self.inputs,)
        if not inputs:
            raise InputError("A branch needs at least one input, by name or position.")
        chosen = (one if isinstance(one, str) else check_whole("An input's position", one, least=0) for one in inputs)
        object.__setattr__(self, "inputs", tuple(chosen))

    def __repr__(self) -> str:
        return f"{self.part!r}.on({', '.join(map(repr, self.inputs))})"


@dataclass(frozen=True, repr=False)
class Several(Part):
    parts: Sequence[Part]

    def __post_init__(self) -> None:
        _check_parts(self.parts)
        object.__setattr__(self, "parts", tuple(self.parts))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({list(self.parts)})"


class Chain(Several):
    """Each part takes what the one before puts out."""


class Sum(Several):
    """The parts take the same input, and their outputs are added."""


class Concat(Several):
    """The parts take the same input, and their outputs are set side by side."""


def named_parts(part: Part) -> list[Module | Trained]:
    match part:
        case Module() | Trained():
            return [part]
        case Branch():
            return named_parts(part.part)
    assert isinstance(part, Several)
    return [named for one in part.parts for named in named_parts(one)]


def _check_name(name: object) -> None:
    if not isinstance(name, str) or not name.isidentifier():
        raise InputError(f'A module\'s name is made of letters, digits and _, as in Module("root", 64), not {name!r}.')


def _check_parts(parts: object) -> None:
    if not isinstance(parts, list | tuple) or not parts or not all(isinstance(part, Part) for part in parts):
        raise InputError(f"Give a list of modules to join, not {parts!r}. Of a trained net, take as_module(name).")
