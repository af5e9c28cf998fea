"""Inversion by the rows that are there: those with the output, grouped by rules."""

import numpy as np

from leadline._explain import summarize_predictions
from leadline._invert.black_box import MAX_REGIONS, areas_of
from leadline._invert.choosing import representatives
from leadline._invert.problem import Problem, Proposal
from leadline._tables import Array


def by_table(problem: Problem, recorded_hits: Array | None, *, with_regions: bool) -> Proposal:
    allowed = np.flatnonzero(problem.limits.holds(problem.rows))
    if recorded_hits is None:
        rows, hits, _ = problem.explore(problem.rows[allowed])
    else:
        rows, hits = problem.rows[allowed], recorded_hits[allowed]
    if problem.origin is None:
        candidates = representatives(problem.inputs, rows[hits], problem.n, problem.rng)
    else:
        candidates = rows[hits][np.argsort(problem.inputs.distances(rows[hits], problem.origin), kind="stable")]
    if not with_regions or not hits.any():
        return Proposal(candidates)
    declared = {name: value for name, value in vars(problem.inputs.space.declared).items() if name != "linked"}
    summary = summarize_predictions(
        problem.inputs.native(rows),
        hits,
        max_rules=min(problem.n, MAX_REGIONS),
        prediction=True,
        min_precision=problem.options.min_precision,
        seed=problem.options.seed,
        max_conditions=problem.options.max_conditions,
        **declared,
    )
    return Proposal(candidates, list(areas_of(problem, summary, rows[hits])))
