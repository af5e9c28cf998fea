"""Inputs that give an output."""

import copy
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import pandas as pd

from leadline._errors import InputError
from leadline._report import View
from leadline._results.anchor import Anchor
from leadline._results.audit import Audit
from leadline._results.result import Result
from leadline._results.row import Row
from leadline._rules import Domain, Rule


class Outcome(StrEnum):
    FOUND = "found"
    IMPOSSIBLE = "proved impossible"
    NOT_FOUND = "not found"


@dataclass(frozen=True)
class Answer:
    values: Row  # by column
    output: Any  # what the model gave for it; a tuple for several outputs
    distance: float | None = None  # from the row to be near
    changed: tuple[str, ...] = ()  # the columns in which it differs from that row


@dataclass(frozen=True)
class TargetRegion:
    """Its rule is meant together with the constraints."""

    rule: Rule
    representative: Row
    share: float  # of the data's rows: those that it matches and that meet the constraints
    exact: bool = False  # every input in it has the target
    anchor: Anchor | None = None  # for a region that is not exact: how well it holds


@dataclass(frozen=True, repr=False, kw_only=True)
class Inversion(Result):
    """Every answer and every representative was put to the model as it stands here."""

    status: Outcome
    target: Any
    method: str
    answers: tuple[Answer, ...]  # nearest first, or else the most typical
    regions: tuple[TargetRegion, ...]
    columns: tuple[str, ...]
    domains: tuple[Domain, ...]  # of the features, within the data
    constraints: tuple[str, ...]
    near: Answer | None  # the row to be near, with its own output
    proved_nearest: bool
    model_rows: int
    audit: Audit
    notes: tuple[str, ...] = ()
    _native: Any = field(default=None, init=False, compare=False)

    def __post_init__(self) -> None:
        if len({len(answer.output) if isinstance(answer.output, tuple) else 1 for answer in self.answers}) > 1:
            raise InputError("its answers differ in their numbers of outputs")

    @property
    def examples(self) -> Any:
        """The answers as a table of the data's own type, ready for the model. Once loaded, as a pandas table."""
        if self._native is not None:
            return copy.deepcopy(self._native)
        return pd.DataFrame([answer.values for answer in self.answers], columns=list(self.columns))

    @property
    def message(self) -> str:
        """The status in words, with advice."""
        if self.status is Outcome.IMPOSSIBLE:
            return "It is proved that no input within the limits has the target. Beyond them, nothing is claimed."
        if self.status is Outcome.NOT_FOUND and self.method == "table":
            return "No row of the data was found that meets the constraints and has the target. Other inputs may."
        if self.status is Outcome.NOT_FOUND:
            return (
                "The search found no input with the target, which does not prove that there is none. Widen the target "
                "or the constraints, or raise the budget."
            )
        checked = "is a row of the data with the target" if self.method == "table" else "was confirmed by the model"
        nearest = "It is proved that no input within the limits is nearer than the first."
        if not self.proved_nearest:
            nearest = "They are the nearest that were found, and there may be nearer ones."
        return f"Each answer {checked}." + f" {nearest}" * (self.near is not None)

    def to_frame(self) -> Any:
        """A pandas table of the answers, each with its output and any distance. `examples` has the inputs alone."""
        frame = pd.DataFrame([answer.values for answer in self.answers], columns=list(self.columns))
        outputs = pd.DataFrame([a.output if isinstance(a.output, tuple) else (a.output,) for a in self.answers])
        beside = {"output" + f" {place}" * (outputs.shape[1] > 1): column for place, column in outputs.items()}
        beside |= {"distance": [answer.distance for answer in self.answers]} if self.near else {}
        for name, column in beside.items():
            while name in frame:
                name += "_"
            frame[name] = column
        return frame.rename_axis("answer")

    def holding(self, native: Any) -> Inversion:
        twin = copy.copy(self)
        object.__setattr__(twin, "_native", native)
        return twin

    def _view(self, *, include_rows: bool = False) -> View:
        from leadline._results.inversion_view import inversion_view

        return inversion_view(self)
