"""The published search on a table row. A condition is one side of a cut, a category, or whether a value is missing."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from leadline._explain.reference import Counted
from leadline._explain.sampler import MAX_BATCH_CELLS
from leadline._explain.trial import Trial, Verdict
from leadline._rules import Rule
from leadline._search import Beam, Certify, Numbered, Pull, Task, beam_search, relay
from leadline._spaces import Grid, RowGrid
from leadline._tables import Array, Column

ROWS_UNDER_WAY = 8  # explained at once; each asks for large batches by itself


class BeamHunt:
    def __init__(self, beam: Beam, trial: Trial, bins: Grid, columns: Sequence[Column], movers: Array) -> None:
        """`movers` marks the features that were seen to move the model at set-up."""
        self.beam, self.trial, self.setting, self._movers = beam, trial, trial.setting, movers
        self.grid = RowGrid(bins, columns, trial.row)
        self._unoffered = self.setting.space.nameable & ~self.grid.unknown(self.grid.own)
        self._features: list[int] = []  # of each condition
        self._bins: list[frozenset[int]] = []  # those that each condition rules out
        self._rule, self._n_pulls = cache(self._find_rule), 0

    def run(self) -> Task[Verdict | None]:
        """The verdict on a certified rule, or None where no rule is left to try."""
        found = yield from relay(beam_search(self.beam, self, self.setting.options.min_precision), self._answer)
        return None if found is None else self.trial.verdicts[-1]

    @property
    def rows_left(self) -> float:
        return self.trial.rows_left

    def extensions(self, rule: Numbered) -> Iterator[Numbered]:
        """A cut takes the place of a looser one on the same side."""
        named, ruled_out = {self._features[number] for number in rule}, self._ruled_out(rule)
        full = len(named) == self.setting.options.max_conditions
        for number, (feature, bins) in enumerate(zip(self._features, self._bins, strict=True)):
            if not bins <= ruled_out and (feature in named or not full):
                yield (*(kept for kept in rule if not self._bins[kept] <= bins), number)

    def coverage(self, rule: Numbered) -> float:
        return self._count(rule).support / len(self.setting.space.table)

    def _answer(self, requests: Sequence[Any]) -> Task[Sequence[int]]:
        if not isinstance(requests[0], Certify):
            return (yield from self._pull(requests))
        verdict = yield from self.trial.test(self._count(requests[0].rule))
        if not verdict.certified:
            yield from self._offer_conditions(verdict)
        return [verdict.certified]

    def _pull(self, pulls: Sequence[Pull]) -> Task[list[int]]:
        """Each round has a stream of its own, apart from the certificate's."""
        trial, hits = self.trial, []
        self._n_pulls += 1
        cells = len(self.setting.space.table.names) * max(pull.size for pull in pulls)
        for start in range(0, len(pulls), step := max(MAX_BATCH_CELLS // cells, 1)):
            part, purpose = pulls[start : start + step], f"pull {self._n_pulls}"
            samples = yield from trial.ask(*(trial.changed(self._rule(rule), purpose, size) for rule, size in part))
            hits += [int(np.count_nonzero(trial.hits(sample))) for sample in samples]
        return hits

    def _offer_conditions(self, failed: Verdict) -> Task[None]:
        """On features that move the model, among them those that only this rule's misses show to do so."""
        grid, trial, movers = self.grid, self.trial, self._movers
        if (self._unoffered & ~movers).any():
            rule, sample = failed.counted.rule, failed.samples[-1] if failed.samples else self.setting.pool
            movers = movers | ((yield from trial.probe(rule, sample)) > 0)
        for feature in np.flatnonzero(self._unoffered & movers).tolist():
            for bins in _exclusions(grid, feature):
                self._features.append(feature)
                self._bins.append(frozenset(bins))
        self._unoffered &= ~movers

    def _count(self, rule: Numbered) -> Counted:
        return self.setting.count(self._rule(rule), self.trial.prediction)

    def _ruled_out(self, rule: Numbered) -> frozenset[int]:
        return frozenset().union(*(self._bins[number] for number in rule))

    def _find_rule(self, rule: Numbered) -> Rule:
        """Features stand in the order in which they were added."""
        allowed, earliness = np.ones(len(self.grid.mass), bool), np.zeros(len(self.grid.axes))
        allowed[list(self._ruled_out(rule))] = False
        for place, number in enumerate(reversed(rule)):
            earliness[self._features[number]] = place
        return self.grid.readable(allowed, earliness)


def _exclusions(grid: RowGrid, feature: int) -> list[list[int]]:
    """For each condition on a feature that the row meets, the bins that it rules out."""
    own, (start, stop) = int(grid.own[feature]), grid.starts[feature : feature + 2].tolist()
    missing = stop - 1
    if own == missing or not grid.ordered[feature]:
        options = [[bin_ for bin_ in range(start, stop) if bin_ != own]]
    else:
        sides = [range(start, cut) for cut in range(start, own + 1)]  # the first is empty: `is not missing`
        sides += [range(cut, missing) for cut in range(own + 1, missing)]
        options = [[*side, missing] for side in sides]
    return [bins for bins in options if grid.mass[bins].any()]
