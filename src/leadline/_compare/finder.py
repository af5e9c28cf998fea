"""Rules for systematic change: suggested by half of the rows, confirmed on the other half, then refitted to all."""

import math
import numbers
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from leadline._checks import check_whole
from leadline._compare.changes import Changes, Stratum
from leadline._compare.terrain import Terrain
from leadline._errors import InputError
from leadline._results import Finding, Swap
from leadline._rules import Rule
from leadline._search import Contrast, gains, p_value, risk_for
from leadline._tables import Array

MAX_FINDINGS, SPARE_SUGGESTIONS = 50, 2
CLEAR_GAIN = 3.0  # nats from which a stratum counts as taking part
SAME_REGION = 0.5  # of a confirmed rule's changed rows, which its refit must keep
ALSO_LEVEL, MAX_ALSO = 1e-3, 12


@dataclass(frozen=True)
class Criteria:
    max_findings: int = 5
    min_excess: float = 0.1
    confidence: float = 0.95

    def __post_init__(self) -> None:
        check_whole("max_findings", self.max_findings, least=1, most=MAX_FINDINGS)
        if not (isinstance(self.min_excess, numbers.Real) and 0 <= float(self.min_excess) <= 1):
            raise InputError(f"min_excess is a difference of two rates, from 0 to 1, not {self.min_excess!r}.")


@dataclass(frozen=True)
class Lead:
    allowed: Array
    rule: Rule
    matched: Array
    p_value: float = 1.0
    held_out: Array | None = None  # the rows that confirmed it


class Finder:
    def __init__(self, terrain: Terrain, changes: Changes, criteria: Criteria, known: Array | None = None) -> None:
        """No rule may match one of the `known` rows."""
        self.terrain, self.changes, self.criteria, self.strata = terrain, changes, criteria, changes.strata()
        self.everything = np.ones(len(changes), bool)
        self._known = ~self.everything if known is None else known

    def find(self, rng: np.random.Generator) -> list[Finding]:
        """Greatest excess first. The chance that any is false is at most 1 - confidence."""
        if not self.changes.changed.any() or not self.terrain.space.nameable.any():
            return []
        half = self._half(rng)
        # Few changed rows may fall so that only one half suggests their rule. Each half gets half of the risk.
        leads = self._confirmed(half) or self._confirmed(~half)
        findings, taken = [], self._known
        for lead in leads:
            if (final := self._refitted(lead, taken)) and (finding := self.describe(final)):
                findings.append(finding)
                taken = taken | final.matched
        return sorted(findings, key=lambda finding: -finding.excess)[: self.criteria.max_findings]

    def suggest(self, rows: Array) -> Iterator[Lead]:
        """Rules that these rows suggest, strongest first. None matches a row of an earlier one, and none is tested."""
        taken = self._known
        for _ in range(self.criteria.max_findings + SPARE_SUGGESTIONS):
            if not (lead := self._fit(rows & ~taken, taken)):
                return
            yield lead
            taken = taken | lead.matched

    def strength(self, matched: Array) -> float:
        """The log-likelihood ratio of the rule that matches these rows."""
        return float(self._gains(matched, self.everything).sum())

    def _half(self, rng: np.random.Generator) -> Array:
        """With half of each group's changed rows, which the test takes as given."""
        order = rng.permutation(len(self.changes))
        order = order[np.argsort((2 * self.changes.groups + self.changes.changed)[order], kind="stable")]
        half = ~self.everything
        half[order[::2]] = True
        return half

    def _confirmed(self, half: Array) -> list[Lead]:
        leads, taken = [], self._known
        for number, lead in enumerate(self.suggest(half), 1):
            risk, held_out = risk_for(number, self.criteria.confidence) / 2, ~half & ~taken
            chance = self._chance(lead.matched, self._taking_part(lead.matched, half & ~taken), held_out)
            if chance <= risk:
                leads.append(replace(lead, p_value=chance / risk * (1 - self.criteria.confidence), held_out=~half))
            taken = taken | lead.matched
        return leads

    def _refitted(self, lead: Lead, taken: Array) -> Lead | None:
        """The fit to all rows, if it is the same region and stands even against every rule that might have been."""
        changed = lead.matched & self.changes.changed
        refit = self._fit(~taken, taken, lead.allowed)
        if refit and (refit.matched & changed).sum() >= SAME_REGION * changed.sum():
            chance = self._chance(refit.matched, self._taking_part(refit.matched, ~taken), ~taken)
            rivals = self.terrain.log_rivals(refit.rule) + len(self.strata) * math.log(2)
            if chance <= (1 - self.criteria.confidence) * math.exp(-rivals):
                return replace(refit, p_value=lead.p_value, held_out=lead.held_out)
        return None if (lead.matched & taken).any() else lead

    def _fit(self, rows: Array, taken: Array, start: Array | None = None) -> Lead | None:
        contrast = self.terrain.contrast(self.strata, rows)
        best = contrast.best(start)
        if best.worth > 0 and taken.any() and (self._matches(best.allowed) & taken).any():
            contrast = self.terrain.barring(contrast, taken)
            best = contrast.best(best.allowed)
        if best.worth <= 0:
            return None
        allowed, strata = self._one_way(contrast, best.allowed, rows)
        rule = self.terrain.sharpened(allowed, strata, rows, taken)
        taking_part = self._taking_part(self.terrain.space.matches(rule), rows)
        rule = self.terrain.closed(rule, np.any([~self.everything, *(one.rows for one in taking_part)], axis=0))
        return Lead(allowed, rule, self.terrain.space.matches(rule))

    def _one_way(self, contrast: Contrast, allowed: Array, rows: Array) -> tuple[Array, Sequence[Stratum]]:
        """Neighbouring regions that change in opposite ways are two findings. One that changes both ways is one."""
        together = self._gains(self._matches(allowed), rows)
        main = int(together.argmax())
        if len(self.strata) > 1 and np.delete(together, main).max() > CLEAR_GAIN:
            own = replace(contrast, strata=contrast.strata[main : main + 1]).best(allowed, width=1)
            alone = self._gains(self._matches(own.allowed), rows)
            if own.worth > 0 and np.delete(alone, main).max() < min(CLEAR_GAIN, np.delete(together, main).max() / 10):
                return own.allowed, self.strata[main : main + 1]
        return allowed, self.strata

    def _matches(self, allowed: Array) -> Array:
        return self.terrain.space.matches(self.terrain.grid.rule(allowed))

    def _gains(self, matched: Array, rows: Array) -> Array:
        inside, totals = (
            np.array(
                [[np.count_nonzero(flags & among) for flags in (one.hits, one.rows)] for one in self.strata], float
            )
            for among in (matched & rows, rows)
        )
        return gains(inside[:, :, None], totals)[:, 0]

    def _taking_part(self, matched: Array, rows: Array) -> list[Stratum]:
        """All but those whose rows speak against the rule."""
        pairs = zip(self.strata, self._gains(matched, rows), strict=True)
        return [one for one, gain in pairs if gain > 0 or not (one.rows & matched & rows).any()]

    def _chance(self, matched: Array, strata: Sequence[Stratum], rows: Array) -> float:
        if not strata:
            return 1.0
        population, hits = np.any(strata, axis=0)
        among = rows & population
        return p_value(matched[among], hits[among], self.changes.groups[among])

    def describe(self, lead: Lead) -> Finding | None:
        """None where the rule's rows change too little more than the others."""
        changes, matched = self.changes, lead.matched
        swaps = sorted((swap for swap in changes.swaps(matched) if _excess(swap) > 0), key=_excess, reverse=True)
        if not swaps:
            return None
        main, also = swaps[0], []
        if sum(_excess(swap) for swap in swaps if swap.before == main.before) < self.criteria.min_excess * main.n_rows:
            return None
        for swap in swaps[1 : MAX_ALSO + 1]:
            could, did = changes.rows_of(swap)
            if p_value(matched[could], did[could], changes.groups[could]) < ALSO_LEVEL:
                also.append(swap)
        return Finding(
            **vars(main),
            rule=lead.rule,
            support=int(matched.sum()),
            p_value=lead.p_value,
            held_out_rate=None if lead.held_out is None else changes.rate(main, matched & lead.held_out),
            also=tuple(also),
        )


def _excess(swap: Swap) -> float:
    return swap.n_changed - (swap.other_rate or 0) * swap.n_rows
