"""The options of `compare` and `check-labels`."""

from dataclasses import dataclass
from typing import Annotated

from leadline._cli.options import group

_findings, _gate = group("Findings"), group("Gate")


@dataclass(frozen=True)
class FindingOptions:
    tolerance: Annotated[float | None, _findings("For numbers: a smaller shift is no change.", metavar="X")] = None
    max_findings: Annotated[int, _findings("The most findings.", metavar="N")] = 5
    min_excess: Annotated[float, _findings("How far a rule's rate must exceed the other rows'.", metavar="P")] = 0.1


@dataclass(frozen=True)
class GateOptions:
    fail_over: Annotated[str | None, _gate("Exit with 4 above this share of all rows: 0.05 or 5%.", metavar="RATE")] = (
        None
    )
    from_class: Annotated[str | None, _gate("Count only changes from this class.", "--from", metavar="CLASS")] = None
    to_class: Annotated[
        str | None, _gate("Count only changes to this class; for numbers, up or down.", "--to", metavar="CLASS")
    ] = None
