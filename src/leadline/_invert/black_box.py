"""Inversion of any model: certified regions from the rule search, and answers from the batched search."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from leadline._errors import LeadlineError
from leadline._explain import Explainer
from leadline._explain.batches import OutOfTimeError
from leadline._invert.choosing import representatives
from leadline._invert.climbing import Climb
from leadline._invert.problem import Area, Problem, Proposal
from leadline._results import Row, Summary
from leadline._tables import Array

MAX_REFERENCE_ROWS, FEW_ROWS, N_MADE_UP, MAX_REGIONS = 16_384, 50, 2048, 20
SET_UP_ROWS = 40_000  # about what an explainer asks, beyond its reference rows
NO_ROOM = "The budget left no room to look for regions."


class _LateError(OutOfTimeError, LeadlineError):
    """It stops an explainer's set-up, which has no deadline of its own, and is not taken for the model's fault."""


def by_search(problem: Problem, *, with_regions: bool, hopeless: Callable[[], bool] = lambda: False) -> Proposal:
    """`hopeless` is asked once the search has gone on for a while without an answer, and ends it."""
    climb = Climb(problem, hopeless)
    if problem.origin is not None:
        candidates = climb.near(problem.origin, problem.rows[:0])
    else:
        found = problem.real_hits
        if len(np.unique(found, axis=0)) < problem.n:
            found = np.concatenate([found, climb.anywhere(8 * problem.n)])
        candidates = representatives(problem.inputs, found, problem.n, problem.rng)
    return with_areas(problem, candidates) if with_regions else Proposal(candidates)


def with_areas(problem: Problem, candidates: Array) -> Proposal:
    if not len(candidates):
        return Proposal(candidates)
    if problem.affordable(SET_UP_ROWS) < SET_UP_ROWS:
        return Proposal(candidates, notes=[NO_ROOM])
    reference = _reference(problem, candidates)
    try:
        summary = _summary(problem, reference)
    except _LateError:
        return Proposal(candidates, notes=[NO_ROOM])
    areas = [_as_asked(problem, area) for area in areas_of(problem, summary, reference)]
    if problem.seconds_left <= 0:
        return Proposal(candidates, areas, notes=["The time ran out, so regions may be missing. Raise the budget."])
    return Proposal(candidates, areas, notes=["No rule for the target could be certified."] * (not areas))


def areas_of(problem: Problem, summary: Summary, rows: Array) -> Iterator[Area]:
    native = problem.inputs.native(rows)
    for anchor in summary.anchors:
        inside = rows[anchor.rule.matches(native)]
        yield Area(anchor.rule, representatives(problem.inputs, inside, 4, problem.rng), anchor=anchor)


def _as_asked(problem: Problem, area: Area) -> Area:
    """With the user's budget in its audit record, in place of what happened to be left of it."""
    assert area.anchor
    audit, budget = area.anchor.audit, vars(problem.options.budget)
    options = Row(
        (name, repr(budget[name]) if name in budget else text)
        for name, text in audit.options.items()
        if budget.get(name, True)
    )
    return replace(area, anchor=replace(area.anchor, audit=replace(audit, options=options)))


def _reference(problem: Problem, candidates: Array) -> Array:
    """The rows of the data that meet the limits; where those are few, with others that were moved to meet them."""
    rows = problem.adjusted[problem.rng.permutation(len(problem.adjusted))[:MAX_REFERENCE_ROWS]]
    if len(rows) >= min(FEW_ROWS, len(problem.rows)) and len(problem.real_hits):
        return np.asarray(rows)
    moved = problem.rows[problem.rng.integers(len(problem.rows), size=N_MADE_UP)]
    return np.concatenate([rows, candidates, problem.limits.repaired(moved, problem.rng)])


def _summary(problem: Problem, reference: Array) -> Summary:
    space, options = problem.inputs.space, problem.options
    related = [[space.features[number].name for number in one.features] for one in problem.limits.relations]
    rows_left = options.budget.model_rows and max(int(problem.rows_left) - SET_UP_ROWS - len(reference), 1)
    declared: dict[str, Any] = vars(space.declared) | {"linked": [*space.declared.linked, *related]}
    batch_size = max(min(options.budget.batch_size, problem.rows_in_time), 1)

    def counted(batch: Any) -> Any:
        if problem.seconds_left <= 0:
            raise _LateError
        problem.model_rows += len(batch)
        return problem.predictor.predict(batch)

    explainer = Explainer(
        replace(problem.predictor, predict=counted),
        problem.inputs.native(reference),
        min_precision=options.min_precision,
        confidence=options.confidence,
        seed=options.seed,
        max_conditions=options.max_conditions,
        budget=replace(
            options.budget, model_rows=rows_left, seconds=max(problem.seconds_left, 0.01), batch_size=batch_size
        ),
        progress=False,
        **declared,
    )
    return explainer.summarize(max_rules=min(problem.n, MAX_REGIONS), prediction=problem.target)
