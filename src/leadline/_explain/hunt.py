"""The way to one row's rule: shared candidates first, then a search steered by fresh samples."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from leadline._explain.account import OutOfRowsError
from leadline._explain.batches import OutOfTimeError
from leadline._explain.findings import SHORT_RULE, wants_alternatives
from leadline._explain.sampler import Sample
from leadline._explain.survey import Shelf, Survey
from leadline._explain.trial import Trial, Verdict
from leadline._results import THIN_SUPPORT
from leadline._rules import Rule
from leadline._search import ONWARD, TIGHT_FIRST, Library, Search, Task
from leadline._spaces import Grid, RowGrid
from leadline._tables import Array, Column

SHELF_DEPTH, NARROWER_SEARCHES = 3, 6
HOPELESS = 10  # an excess at which the row's reason may well be a feature not yet seen to matter
DECISIVE = 0.9  # of a probe's votes
NARROW, N_DROP_SAMPLES = 0.004, 100
N_EXPLORED, KEPT_SHARE, PINNED_SHARE = 640, 0.4, 0.6
LONG_RULES = (8, 10, math.inf)  # a rule longer than this after each look around the row earns another look
MAX_LEARNED, LEARNED_MARGIN = 2048, 0.8  # a sketch bent to few samples promises too much
SHORT_PRESSURE = 6.0


class Located(NamedTuple):
    """Rows to explain, placed on a survey's grid."""

    columns: Sequence[Column]
    bins: Array
    foreign: Array  # unlike every reference value


class Hunt:
    def __init__(self, survey: Survey, trial: Trial, located: Located) -> None:
        self.survey, self.trial, self.setting = survey, trial, survey.setting
        self.located, self.row = located, trial.row
        self.grid: Grid = survey.grid
        self.own, self.foreign = located.bins[self.row], located.foreign[self.row]
        self.shelf = survey.shelf(trial.prediction)
        self.search = self.shelf.search
        self.samples: list[Sample] = []
        self.guess = Rule()  # all there is to show if the budget ends before the first test

    def run(self) -> Task[Verdict | None]:
        """The verdict on a certified rule, or None where no rule is left to try."""
        allowed = yield from self._try_shared()
        if allowed is None:
            allowed = yield from self._try_own()
        while not self.trial.verdicts[-1].certified:
            allowed = yield from self._narrow(allowed)
            if allowed is None:
                return None
            yield from self._test(allowed)
        verdict = self.trial.verdicts[-1]
        with suppress(OutOfRowsError, OutOfTimeError):  # it is certified already
            while shorter := (yield from self._drop_one(allowed, verdict)):
                allowed, verdict = shorter
        return verdict

    @property
    def by_bins_alone(self) -> bool:
        """Whether every row in the same bins would have gone the same way."""
        return self.grid is self.survey.grid and not self.trial.borrowed

    @cached_property
    def short_rule(self) -> Rule:
        search = replace(self.shelf.search, usable=self.survey.usable & ~self.foreign)
        least_coverage = THIN_SUPPORT / len(self.setting.space.table)
        allowed = search.short(self.located.bins[self.row], SHORT_RULE, least_coverage, SHORT_PRESSURE).allowed
        return self.survey.grid.readable(allowed, search.effects(allowed))

    def _try_shared(self) -> Task[Array | None]:
        """Test the best candidate that serves the row and, while that fails, the best that was mined within it."""
        shelf, allowed = self.shelf, None
        for depth in range(1, SHELF_DEPTH + 1):
            number = next((n for n in shelf.mined.serving(self.own) if self._fits(shelf.mined.allowed[n])), None)
            if number is None or (allowed is not None and np.array_equal(allowed, shelf.mined.allowed[number])):
                break
            allowed = shelf.mined.allowed[number]
            if number in shelf.verdicts:
                self.trial.adopt(shelf.verdicts[number])
                self.samples += shelf.verdicts[number].samples
            else:
                shelf.verdicts.setdefault(number, (yield from self._test(allowed, with_steps=True)))
            if shelf.verdicts[number].certified or depth == SHELF_DEPTH:
                break
            if number not in shelf.narrower:
                search = self._within(allowed)
                shelf.narrower[number] = Shelf(search, Library.mine(search, NARROWER_SEARCHES))
            shelf = shelf.narrower[number]
        if allowed is not None and not self.trial.verdicts[-1].certified and self.foreign.any():
            allowed = allowed[self._refine()]
        return allowed

    def _fits(self, allowed: Array) -> bool:
        return not (self.foreign.any() and (self.foreign & self.grid.layout.named(allowed)).any())

    def _try_own(self) -> Task[Array]:
        """Test the best rule on the shared evidence and, if that fails, the best after a look around the row."""
        if self.foreign.any() or (self.grid.unnamed(self.own) & self.search.usable).any():
            self._refine()
        start, candidate = self.search.bounds, self.search.around(self.own, self.search.bounds)
        if candidate.excess > HOPELESS:
            start = yield from self._pin_rare_reason()
            candidate = self.search.around(self.own, start)
        allowed = candidate.allowed
        if candidate.promising and (yield from self._test(allowed)).certified:
            return allowed
        for length in LONG_RULES:
            self.guess = self.grid.rule(allowed)
            yield from self._explore(allowed)
            allowed = self._learned().around(self.own, start, TIGHT_FIRST).allowed
            if self.grid.layout.named(allowed).sum() <= length:
                break
        yield from self._test(allowed)
        return allowed

    def _pin_rare_reason(self) -> Task[Array]:
        """Hold fixed what the shared evidence has missed: a feature not seen to matter, or one that decides alone."""
        usable, votes = self.search.usable, (yield from self._probe(Rule()))
        missed = np.flatnonzero((votes > DECISIVE * votes.sum()) | ((votes > 0) & ~usable))
        if len(missed) and not isinstance(self.grid, RowGrid):
            self._refine()
        start = self.search.bounds
        for feature in missed[np.argsort(-votes[missed], kind="stable")][: self.search.goal.max_conditions]:
            start = self.search.pin(start, feature, self.own)
        return start

    def _drop_one(self, allowed: Array, verdict: Verdict) -> Task[tuple[Array, Verdict] | None]:
        """A narrow rule that never missed may have been padded for want of evidence. Try it with a condition less."""
        trial, setting = self.trial, self.setting
        wide = verdict.counted.support > max(NARROW * len(setting.space.table), THIN_SUPPORT)
        if wide or verdict.hits < verdict.n or len(verdict.counted.rule.conditions) < 2:
            return None
        options = []
        for feature in np.flatnonzero(self.grid.layout.named(allowed)).tolist():
            rule = self.grid.rule(freed := self.search.free(allowed, feature))
            holds = setting.count(rule, trial.prediction).holds(setting.options.min_precision)
            if holds and not self.search.refutes(self.own, freed):
                options.append((freed, trial.changed(rule, "drop", N_DROP_SAMPLES)))
        samples = yield from trial.ask(*(request for _, request in options))
        shares = [trial.hits(sample).mean() for sample in samples]
        if not shares or max(shares) < 1 - (1 - setting.options.min_precision) / 2:
            return None
        freed = options[shares.index(max(shares))][0]
        shorter = yield from self._test(freed)
        return (freed, shorter) if shorter.certified else None

    def _narrow(self, failed: Array) -> Task[Array | None]:
        allowed = self._within(failed).around(self.own, failed, ONWARD).allowed
        if not np.array_equal(allowed, failed):
            return allowed
        if not isinstance(self.grid, RowGrid):
            return (yield from self._narrow(failed[self._refine()]))
        # No one condition helps, as where features only act together. Hold fixed the one that matters most.
        votes = yield from self._probe(self.grid.rule(failed))
        for feature in np.argsort(-votes, kind="stable")[: np.count_nonzero(votes)]:
            allowed = self.search.pin(failed, feature, self.own)
            if (
                not np.array_equal(allowed, failed)
                and self.grid.layout.named(allowed).sum() <= self.search.goal.max_conditions
            ):
                return allowed
        return None

    def _test(self, allowed: Array, *, with_steps: bool = False) -> Task[Verdict]:
        rule = self.grid.readable(allowed, self.search.effects(allowed))
        for earlier in self.trial.verdicts:
            if earlier.counted.rule.key == rule.key:  # its samples have steered the search since
                return earlier
        counted = self.setting.count(rule, self.trial.prediction)
        if self.trial.spare_rows:
            self.trial.foresee(Rule(rule.conditions[:-1]), self.short_rule if wants_alternatives(counted) else Rule())
        verdict = yield from self.trial.test(counted, with_steps=with_steps)
        self.samples += verdict.samples
        return verdict

    def _explore(self, allowed: Array) -> Task[None]:
        """Sample rows that meet some of the rule's conditions, and share some of the explained row's bins."""
        space, pins = self.setting.space, np.repeat(~self.search.usable, np.diff(self.grid.starts))
        pins[self.own] = True
        rules = self.grid.rule(allowed), self.grid.rule(pins)
        (kept, pinned), size = (map(space.demands, rules), int(max(min(N_EXPLORED, self.trial.rows_left / 2), 1)))

        def draw(rng: np.random.Generator) -> Array:
            sources = space.table.sources(space.random_rows(size, rng))
            space.mend(sources, kept, rng.random((size, len(kept))) / KEPT_SHARE)
            space.mend(sources, pinned, rng.random((size, len(pinned))) / PINNED_SHARE)
            return sources

        key = ("explore", *(rule.key for rule in rules))
        self.samples += yield from self.trial.ask(self.trial.request(key, size, draw, kept + pinned))

    def _within(self, failed: Array) -> Search:
        verdicts, floor = self.trial.verdicts, self.setting.options.min_precision
        return self._learned().within(failed, len(verdicts), sum(not v.counted.holds(floor) for v in verdicts))

    def _learned(self) -> Search:
        if not self.samples:
            return self.search
        sources = np.concatenate([sample.sources for sample in reversed(self.samples)])[:MAX_LEARNED]
        hits = np.concatenate([self.trial.hits(sample) for sample in reversed(self.samples)])[:MAX_LEARNED]
        return self.search.learn(self.grid.code(sources), hits, LEARNED_MARGIN)

    def _refine(self) -> Array:
        """Give each of the row's values a bin of its own. Returns the old bin of each new one."""
        self.grid = grid = RowGrid(self.grid, self.located.columns, self.row)
        self.own = grid.own
        search = self.search.regrid(*self.survey.index(grid, with_pool=not self.samples), grid.parents)
        self.search = replace(search, usable=search.usable & ~grid.unknown(self.own))
        return grid.parents

    def _probe(self, rule: Rule) -> Task[Array]:
        """How often each feature parts the row from a miss of the rule. Those that do may be named from now on."""
        votes = yield from self.trial.probe(rule, self.samples[-1] if self.samples else self.setting.pool)
        self.search = replace(self.search, usable=self.search.usable | ((votes > 0) & ~self.grid.unknown(self.own)))
        return votes
