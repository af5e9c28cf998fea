"""Telling a change from the wobble of retraining, which is systematic too: it lies along the model's boundary."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from leadline._compare.changes import Changes
from leadline._compare.finder import Criteria, Finder
from leadline._compare.sides import Side
from leadline._compare.terrain import Terrain
from leadline._results import Doubt, Finding
from leadline._tables import Array

LEEWAY = 2.0  # a few baselines show only part of the variation
FIRM_SHIFT, MOST_ROWS, FEW_ROWS = 0.5, 0.5, 20
N_SCORED = 512


class Variation:
    """How far models that differ from the first in their seed alone depart from it."""

    def __init__(self, terrain: Terrain, baselines: Sequence[Changes], criteria: Criteria) -> None:
        self._terrain, self._baselines = terrain, baselines
        # Each seed errs in places of its own, so what counts is how strong a finding it can make anywhere.
        finders = [Finder(terrain, one, replace(criteria, min_excess=0)) for one in baselines if one.changed.any()]
        leads = [(finder, next(finder.suggest(finder.everything), None)) for finder in finders]
        self._strongest = max((finder.strength(lead.matched) for finder, lead in leads if lead), default=0.0)

    def judge(self, finding: Finding, finder: Finder) -> Finding:
        matched = self._terrain.space.matches(finding.rule)
        rate = max(one.rate(finding, matched) or 0.0 for one in self._baselines)
        within = finder.strength(matched) <= LEEWAY * self._strongest or finding.rate <= LEEWAY * rate
        return replace(finding, baseline_rate=rate, doubt=Doubt.BASELINE if within else None)


def judge_by_probabilities(finding: Finding, rows: Array, before: Side, after: Side) -> Finding:
    """With no baseline: a change of a few rows, or of a minority, on which neither model was sure."""
    if (finding.rate < MOST_ROWS or finding.n_changed < FEW_ROWS) and before.name == after.name:
        moved = shifts(finding, rows, before, after)
        if moved is not None and np.median(moved) < FIRM_SHIFT:
            return replace(finding, doubt=Doubt.CLOSE_CALLS)
    return finding


def shifts(finding: Finding, rows: Array, before: Side, after: Side) -> Array | None:
    """For the first of these changed rows, how far the probability moved from the old class to the new."""
    leanings = []
    for side in (before, after):
        follows_them = side.predictor and side.predictor.probabilities and not side.predictor.decision
        scores = side.probabilities(rows[:N_SCORED]) if follows_them else None
        if scores is None or not {finding.before, finding.after} <= scores.keys():
            return None
        leanings.append(scores[finding.after] - scores[finding.before])
    return np.asarray(np.abs(leanings[1] - leanings[0]) / 2)
