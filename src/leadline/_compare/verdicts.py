"""What each label should have been, by a trusted model, by a trusted sample, or by the other labels alone."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leadline._compare.changes import Changes
from leadline._compare.finder import Criteria, Finder
from leadline._compare.learner import Guess, Learner, Rows, frame_of
from leadline._compare.scale import Scale
from leadline._compare.sides import Side
from leadline._compare.terrain import Terrain
from leadline._compare.trusted_sample import SampleSearch, read_sample, searched_part, spread
from leadline._errors import InputError
from leadline._models.default import MAX_CLASSES, MIN_ROWS, Encoding
from leadline._results import Finding
from leadline._tables import Array

MOST_DOUBT, LEAST_DOUBT, DOUBT_PER_NOISE = 0.87, 0.6, 1.4
ROWS_TO_CONFIRM = 10
OUTLYING = 4.0  # spreads of the learner's errors
NOTHING_TRUSTED = (
    "Nothing was trusted, so the suspects are the labels that a model fitted to the other rows contradicts. A region "
    "whose labels were flipped throughout cannot be told from the truth this way: that takes a trusted model or sample."
)
THROUGHOUT = (
    "The labels depart from the trusted sample all over the table, so they were judged by that sample alone. Check "
    "that both use the same coding and unit."
)


@dataclass(frozen=True)
class Verdict:
    changes: Changes  # from what was expected to the label
    scores: Array
    suspect: Array
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()

    def of_suspects(self) -> Changes:
        """A label that is not suspect is taken to be right."""
        return replace(self.changes, before=np.where(self.suspect, self.changes.before, self.changes.after))


@dataclass(frozen=True)
class Judge:
    terrain: Terrain
    labels: Side
    criteria: Criteria
    tolerance: float | None  # as the user gave it
    rng: np.random.Generator

    def by_model(self, model: Side) -> Verdict:
        changes = Scale([model, self.labels], self.tolerance).changes(model.answers, self.labels.answers)
        scores = _model_doubts(model, changes) if changes.tolerance is None else _sizes(changes)
        findings = Finder(self.terrain, changes, self.criteria).find(self.rng)
        return Verdict(changes, scores, changes.changed, tuple(findings))

    def by_sample(self, pair: tuple[Any, Any]) -> Verdict:
        space = self.terrain.space
        table, side = read_sample(pair, space)
        scale = Scale([side, self.labels], self.tolerance)
        trusted_labels = scale.code(side.answers)
        learner, data, blank = self._prepared(scale, frame := frame_of(space, table))
        trusted = learner.rows(frame, trusted_labels)
        part, rows = searched_part(space, self.rng)
        terrain = Terrain(part, self.terrain.max_conditions, self.rng)
        search = SampleSearch(terrain, data.take(rows), table, trusted, learner, blank, self.criteria)
        leads = [replace(lead, matched=space.matches(lead.rule)) for lead in search.leads(self.rng)]
        throughout = not leads and search.departs_throughout(self.rng)
        usable = ~np.any([np.full(len(space.table), throughout), *(lead.matched for lead in leads)], axis=0)
        verdict = self._verdict(blank, learner.out_of_fold(data, usable, trusted, self.rng), usable)
        described = filter(None, map(Finder(self.terrain, verdict.changes, self.criteria).describe, leads))
        findings = sorted(described, key=lambda finding: -finding.excess)[: self.criteria.max_findings]
        return replace(verdict, findings=tuple(findings), notes=(THROUGHOUT if throughout else _reach(len(table)),))

    def alone(self) -> Verdict:
        if (n_rows := len(self.labels.answers)) < MIN_ROWS:
            raise InputError(f"The data has {n_rows} rows. With nothing trusted, it needs at least {MIN_ROWS}.")
        learner, data, blank = self._prepared(Scale([self.labels] * 2, self.tolerance))
        usable = np.ones(n_rows, bool)
        guess = learner.out_of_fold(data, usable, data.take(np.arange(0)), self.rng)
        return replace(self._verdict(blank, guess, usable), notes=(NOTHING_TRUSTED,))

    def _prepared(self, scale: Scale, sample: Any = ()) -> tuple[Learner, Rows, Changes]:
        blank, space = scale.changes(self.labels.answers, self.labels.answers), self.terrain.space
        if len(blank.classes) > MAX_CLASSES:
            raise InputError(
                f"The labels have {len(blank.classes):,} classes. Without a trusted model the limit is {MAX_CLASSES}."
            )
        frame = frame_of(space, space.table)
        learner = Learner(Encoding(max(frame, sample, key=len)), is_number=blank.tolerance is not None)
        return learner, learner.rows(frame, blank.after), blank

    def _verdict(self, blank: Changes, guess: Guess, usable: Array) -> Verdict:
        """The learner errs too, so outside the findings only a clear departure from it makes a suspect."""
        changes = replace(blank, before=guess.expected)
        if changes.tolerance is None:
            doubts = guess.best / (guess.best + guess.own)
            needed = np.maximum(MOST_DOUBT - DOUBT_PER_NOISE * _noise(changes, guess.best, usable), LEAST_DOUBT)
            return Verdict(changes, doubts, changes.changed & ((doubts >= needed[changes.before]) | ~usable))
        if self.tolerance is None and usable.any():
            outlying = float(f"{OUTLYING * spread((changes.after - changes.before)[usable]):.2g}")
            changes = replace(changes, tolerance=max(changes.tolerance, outlying))
        return Verdict(changes, _sizes(changes), changes.changed)


def _reach(n_trusted: int) -> str:
    return (
        f"Findings are confirmed on {n_trusted:,} trusted rows, which must be a random sample of rows like the data's. "
        f"A fault that covers under about {100 * ROWS_TO_CONFIRM / n_trusted:.2g}% of the rows can go unseen."
    )


def _noise(changes: Changes, sureness: Array, usable: Array) -> Array:
    """By expected class: how often labels depart where the learner is surest, and so hardly ever the one at fault."""
    ranked = np.flatnonzero(usable)[np.argsort(-sureness[usable], kind="stable")]
    classes, changed = changes.before[ranked], changes.changed[ranked]
    surest = (np.array_split(changed[classes == code], 4)[0] for code in range(len(changes.classes)))
    return np.array([flags.sum() / (len(flags) + MIN_ROWS) for flags in surest])


def _sizes(changes: Changes) -> Array:
    """One half for a number that departs by just the tolerance, rising towards 1."""
    distances = np.abs(changes.after - changes.before)
    return np.asarray(distances / (distances + (changes.tolerance or distances.mean() or 1)))


def _model_doubts(model: Side, changes: Changes) -> Array:
    """For a departure, the model's probability that the label is wrong; 1 where the model gives none."""
    doubts, rows = changes.changed.astype(float), np.flatnonzero(changes.changed)
    scores, labels = model.probabilities(rows) or {}, changes.after[rows]
    for code, label in enumerate(changes.classes):
        if label in scores:
            doubts[rows[labels == code]] -= scores[label][labels == code]
    return doubts
