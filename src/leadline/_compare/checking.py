"""The verb `check_labels`."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from leadline._compare.finder import Criteria
from leadline._compare.sides import is_model, read_sides
from leadline._compare.terrain import Terrain
from leadline._compare.verdicts import Judge, Verdict
from leadline._errors import InputError
from leadline._explain.budget import Budget
from leadline._explain.options import Options
from leadline._explain.reference import table_audit
from leadline._explain.sampler import seeded
from leadline._report import Progress
from leadline._results import LabelCheck
from leadline._results.label_check import Suspect
from leadline._spaces import TableSpace


def check_labels(
    data: Any,
    labels: Any,
    trusted: Any = None,
    *,
    tolerance: float | None = None,
    max_findings: int = 5,
    max_conditions: int = 4,
    min_excess: float = 0.1,
    confidence: float = 0.95,
    seed: int = 0,
    budget: Budget | None = None,
    categorical: Sequence[str | int] = (),
    ordered: Mapping[Any, Sequence[Any]] | None = None,
    cuts: Mapping[Any, Sequence[Any]] | None = None,
    linked: Sequence[Sequence[str | int]] = (),
    one_hot: Mapping[str, Sequence[str | int]] | None = None,
    exclude: Sequence[str | int] = (),
    progress: bool | None = None,
) -> LabelCheck:
    """Rules within which the labels depart from what can be trusted, and the suspect rows, worst first.

    `labels` is an array or the name of a column. `trusted` is a model, or a `(data, labels)` pair of a few hundred
    random rows whose labels are known to be right. With neither there are only suspects, from out-of-fold predictions,
    and a region that was flipped throughout passes for the truth.

    >>> digits = np.arange(1000)[:, None] // [100, 10, 1] % 10
    >>> tampered = np.where(digits[:, 2] == 5, 0, digits[:, 2] % 2)
    >>> check = check_labels(digits, tampered, trusted=lambda rows: rows[:, 2] % 2, categorical=[2])
    >>> str(check.findings[0].rule), check.suspects[:3]
    ('x2 == 5', [5, 15, 25])
    """
    options = Options(0.95, confidence, max_conditions, Budget() if budget is None else budget, seed)
    criteria, kind = Criteria(max_findings, min_excess, options.confidence), _kind(labels, trusted)
    declared = {"categorical": categorical, "ordered": ordered, "cuts": cuts, "linked": linked, "one_hot": one_hot}
    given, rng = {"labels": labels} | ({"trusted": trusted} if kind == "model" else {}), seeded(options.seed, "compare")
    with Progress("Checking labels", shown=progress):
        space, sides = read_sides(data, given, declared | {"exclude": exclude}, options.seed, options.budget)
        judge = Judge(Terrain(space, max_conditions, rng), sides[0], criteria, tolerance, rng)
        if kind == "model":
            verdict = judge.by_model(sides[1])
        else:
            verdict = judge.by_sample(trusted) if kind == "sample" else judge.alone()
        changes, audited = verdict.changes, rng.permutation(len(space.table))
        others = {"max_findings": max_findings, "min_excess": min_excess, "tolerance": tolerance}
        return LabelCheck(
            findings=verdict.findings,
            details=_suspects(verdict, space),
            swaps=tuple(verdict.of_suspects().swaps()),
            trusted=kind,
            audit=table_audit(space, options, "the labels", [changes.before, changes.after], audited, **others),
            tolerance=changes.tolerance,
            notes=verdict.notes,
            classes=changes.classes,
        )


def _kind(labels: Any, trusted: Any) -> Literal["model", "sample", "nothing"]:
    if is_model(labels):
        raise InputError("`labels` must be an array or a column's name, not a model. Pass the model as `trusted`.")
    if trusted is None:
        return "nothing"
    if is_model(trusted):
        return "model"
    if isinstance(trusted, tuple | list) and len(trusted) == 2:
        return "sample"
    raise InputError(
        f"`trusted` must be a model, a (data, labels) pair or None, not {type(trusted).__name__}. To set two columns "
        "of labels against each other, use compare."
    )


def _suspects(verdict: Verdict, space: TableSpace) -> tuple[Suspect, ...]:
    changes, rows = verdict.changes, np.flatnonzero(verdict.suspect)
    findings = np.full(len(changes), None)
    for position, finding in reversed(list(enumerate(verdict.findings))):
        findings[space.matches(finding.rule)] = position
    rows = rows[np.lexsort((-verdict.scores[rows], pd.isna(findings[rows])))]
    labels, expected = (
        side[rows] if changes.tolerance is not None else np.array(changes.classes, object)[side[rows]]
        for side in (changes.after, changes.before)
    )
    fields = (rows, labels, expected, verdict.scores[rows], findings[rows])
    return tuple(map(Suspect, *(field.tolist() for field in fields), strict=True))
