"""The verb `compare`."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from leadline._compare.finder import Criteria, Finder
from leadline._compare.scale import Scale
from leadline._compare.sides import is_model, read_sides
from leadline._compare.terrain import Terrain
from leadline._errors import InputError
from leadline._explain.budget import Budget
from leadline._explain.options import Options
from leadline._explain.reference import table_audit
from leadline._explain.sampler import seeded
from leadline._report import Progress
from leadline._results import Comparison


def compare(
    before: Any,
    after: Any,
    data: Any,
    *,
    labels: Any = None,
    baseline: Any = None,
    tolerance: float | None = None,
    max_findings: int = 5,
    max_conditions: int = 4,
    min_excess: float = 0.1,
    confidence: float = 0.95,
    anchors: bool = True,
    seed: int = 0,
    budget: Budget | None = None,
    categorical: Sequence[str | int] = (),
    ordered: Mapping[Any, Sequence[Any]] | None = None,
    cuts: Mapping[Any, Sequence[Any]] | None = None,
    linked: Sequence[Sequence[str | int]] = (),
    one_hot: Mapping[str, Sequence[str | int]] | None = None,
    exclude: Sequence[str | int] = (),
    progress: bool | None = None,
) -> Comparison:
    options = Options(0.95, confidence, max_conditions, Budget() if budget is None else budget, seed)
    criteria = Criteria(max_findings, min_excess, options.confidence)
    columns = dict(categorical=categorical, ordered=ordered, cuts=cuts, linked=linked, one_hot=one_hot, exclude=exclude)
    space, sides = read_sides(data, {"before": before, "after": after}, columns, options.seed, options.budget)
    changes = Scale(sides, tolerance).changes(sides[0].answers, sides[1].answers)
    rng = seeded(options.seed, "compare")
    findings = Finder(Terrain(space, max_conditions, rng), changes, criteria).find(rng)
    return Comparison(
        findings=tuple(findings),
        swaps=tuple(changes.swaps()),
        n_changed=int(changes.changed.sum()),
        n_systematic=int(sum((space.matches(f.rule) & changes.changed).sum() for f in findings)),
        before_name=sides[0].name,
        after_name=sides[1].name,
        audit=table_audit(space, options, "", [changes.before, changes.after], space.random_rows(2048, rng)),
        tolerance=changes.tolerance,
    )
