"""The verb `compare`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from leadline._compare.changes import Changes
from leadline._compare.doubts import Variation, judge_by_probabilities, shifts
from leadline._compare.finder import Criteria, Finder
from leadline._compare.probing import Probe
from leadline._compare.scale import Scale
from leadline._compare.sides import Side, is_model, read_sides
from leadline._compare.terrain import Terrain
from leadline._explain.account import OutOfRowsError
from leadline._explain.batches import OutOfTimeError
from leadline._explain.budget import Budget
from leadline._explain.options import Options
from leadline._explain.reference import table_audit
from leadline._explain.sampler import seeded
from leadline._report import Progress, percent
from leadline._results import THIN_SUPPORT, Comparison, Finding
from leadline._rules import prediction_text
from leadline._spaces import TableSpace
from leadline._tables import Array

MAX_SHIFTS_NAMED = 3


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
    """Name, as a few rules, where `after` answers differently from `before` on the rows of `data`.

    Each side is a model, an array of labels, or the name of a column. True `labels` show which side was right. A rule
    is suggested by half of the rows and tested on the others, so that with `confidence` no finding is false.

    Retraining alone moves a model's boundary. Pass as `baseline` one or more refits of `before` with other seeds, and
    what lies within their variation is listed under `doubted`. Numbers have changed if they moved by more than
    `tolerance`.

    >>> import pandas as pd
    >>> data = pd.DataFrame({"age": range(20, 70), "city": ["a", "b"] * 25}).sample(400, replace=True, random_state=0)
    >>> (finding,) = compare(lambda rows: rows["age"] >= 40, lambda rows: rows["age"] >= 50, data).findings
    >>> str(finding.rule), finding.before, finding.after, finding.rate
    ('40 <= age < 50', True, False, 1.0)
    """
    options = Options(0.95, confidence, max_conditions, Budget() if budget is None else budget, seed)
    criteria, rng = Criteria(max_findings, min_excess, options.confidence), seeded(options.seed, "compare")
    given = {"before": before, "after": after} | _named(baseline) | ({} if labels is None else {"labels": labels})
    declared = {"categorical": categorical, "ordered": ordered, "cuts": cuts, "linked": linked, "one_hot": one_hot}
    with Progress("Comparing", shown=progress):
        space, sides = read_sides(data, given, declared | {"exclude": exclude}, options.seed, options.budget)
        scale, terrain = Scale(sides, tolerance), Terrain(space, max_conditions, rng)
        truth = None if labels is None else sides.pop().answers
        changes, *baselines = (scale.changes(sides[0].answers, side.answers, truth) for side in sides[1:])
        finder = Finder(terrain, changes, criteria)
        found = finder.find(rng)
        if found and baselines:
            variation = Variation(terrain, baselines, criteria)
            found = [variation.judge(finding, finder) for finding in found]
        elif not baselines:
            found = [judge_by_probabilities(one, _changed(one, space, changes), *sides) for one in found]
        found, unseen, notes = _probed(found, Probe(terrain, scale, sides[:2], options), changes, criteria, anchors)
    findings = tuple(finding for finding in found if not finding.doubt)
    covered = np.any([np.zeros(len(changes), bool), *(space.matches(finding.rule) for finding in findings)], axis=0)
    chosen = {"max_findings": max_findings, "min_excess": min_excess, "baselines": len(baselines)}
    return Comparison(
        findings=findings,
        swaps=tuple(changes.swaps()),
        n_changed=int(changes.changed.sum()),
        n_systematic=int((covered & changes.changed).sum()),
        before_name=sides[0].name,
        after_name=sides[1].name,
        audit=table_audit(
            space,
            options,
            _decision(sides, changes),
            [changes.before, changes.after],
            rng.permutation(len(changes)),
            **chosen,
        ),
        classes=changes.classes,
        tolerance=changes.tolerance,
        doubted=tuple(finding for finding in found if finding.doubt),
        unseen=tuple(unseen),
        notes=(*_general_shifts(changes, covered), *notes),
    )


def _named(baseline: Any) -> dict[str, Any]:
    """A list holds several baselines, unless it is one's labels."""
    several = isinstance(baseline, list | tuple) and all(is_model(one) or np.ndim(one) for one in baseline)
    return {f"baseline {n}": one for n, one in enumerate(baseline if several else [baseline], 1) if one is not None}


def _changed(finding: Finding, space: TableSpace, changes: Changes) -> Array:
    return np.flatnonzero(changes.rows_of(finding)[1] & space.matches(finding.rule))


def _probed(
    found: list[Finding], probe: Probe, changes: Changes, criteria: Criteria, with_anchors: bool
) -> tuple[list[Finding], list[Finding], list[str]]:
    """The findings with what the models add to them, the differences beyond the data, and notes."""
    n_models, found, unseen = sum(bool(side.sampler) for side in probe.sides), list(found), list[Finding]()
    try:
        if n_models == 2:
            for place, finding in enumerate(found):
                found[place] = replace(finding, rate_under_change=probe.rate_under_change(finding))
            unseen += probe.unseen(found, criteria)
        for place, finding in enumerate(found):
            if with_anchors and n_models and not finding.doubt:
                rows = _changed(finding, probe.space, changes)
                moved = shifts(finding, rows, *probe.sides)  # a row far from both boundaries has the shortest reasons
                first, second = probe.anchors(finding, rows[0 if moved is None else moved.argmax()])
                found[place] = replace(finding, before_anchor=first, after_anchor=second)
    except OutOfRowsError, OutOfTimeError:
        return found, unseen, ["The budget ran out, so not all was asked of the models. The findings are complete."]
    return found, unseen, []


def _general_shifts(changes: Changes, covered: Array) -> Iterator[str]:
    """A finding must stand out from the other rows, so a change of nearly all of them has none."""
    for swap in changes.swaps(~covered)[:MAX_SHIFTS_NAMED]:
        if swap.rate > 0.5 and swap.n_changed >= THIN_SUPPORT:
            rows = "rows" if swap.direction else f"rows that were {prediction_text(swap.before)}"
            what = f"moved {swap.direction}" if swap.direction else f"became {prediction_text(swap.after)}"
            where = " outside the findings" * bool(covered.any())
            yield f"{percent(swap.rate)} of all {rows}{where} {what}. No rule sets such a general shift apart."


def _decision(sides: Sequence[Side], changes: Changes) -> str:
    if changes.tolerance is not None:
        return f"a shift of more than {changes.tolerance:g}"
    cutoffs = [
        f"{side.option}: {side.predictor.decision}" for side in sides if side.predictor and side.predictor.decision
    ]
    return "; ".join(cutoffs) or "the class"
