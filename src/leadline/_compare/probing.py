"""What only models can tell: how they differ on rows that are changed or made up, and each one's reasons."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from leadline._compare.changes import Changes
from leadline._compare.finder import Criteria, Finder
from leadline._compare.scale import Scale
from leadline._compare.sides import Side
from leadline._compare.terrain import Terrain
from leadline._explain import Explainer
from leadline._explain.account import OutOfRowsError
from leadline._explain.batches import time_left
from leadline._explain.options import Options
from leadline._explain.sampler import seeded
from leadline._results import THIN_SUPPORT, Anchor, Finding
from leadline._rules import Between
from leadline._spaces import TableSpace
from leadline._tables import Array, Table

N_CHANGED, N_MADE_UP, N_REFERENCE = 2048, 8192, 4096
EVEN_SHARE = 0.1  # of a made-up row's values, drawn so that rare values are as likely as common ones
UNSEEN_EXCESS, SPARSE = 0.5, 0.1


class Probe:
    """Each model is asked about at most the budget's `model_rows`, beyond the data and the anchors' own."""

    def __init__(self, terrain: Terrain, scale: Scale, sides: Sequence[Side], options: Options) -> None:
        self.terrain, self.space, self.scale, self.sides, self.options = terrain, terrain.space, scale, sides, options
        self._deadline, self._rows_left = options.budget.deadline(), options.budget.model_rows or math.inf
        self._explainers: dict[str, Explainer] = {}

    def rate_under_change(self, finding: Finding) -> float | None:
        rng = seeded(self.options.seed, finding.rule.key)
        sources = self.space.changed(self.space.demands(finding.rule), N_CHANGED, rng)
        return self._changes(sources).rate(finding, np.ones(N_CHANGED, bool))

    def unseen(self, known: Sequence[Finding], criteria: Criteria) -> Iterator[Finding]:
        """Where the models differ on most made-up rows, and the data has few rows."""
        rng = seeded(self.options.seed, "unseen")
        sources = self._made_up(rng)
        changes, space = (
            self._changes(sources),
            TableSpace(Table(self.space.table.gather(sources)), self.space.declared),
        )
        criteria = replace(criteria, min_excess=max(criteria.min_excess, UNSEEN_EXCESS))
        taken = np.any([np.zeros(N_MADE_UP, bool), *(space.matches(finding.rule) for finding in known)], axis=0)
        for finding in Finder(Terrain(space, self.terrain.max_conditions, rng), changes, criteria, taken).find(rng):
            support, n_rows = int(self.space.matches(finding.rule).sum()), len(self.space.table)
            sparse = support < THIN_SUPPORT or support / n_rows < SPARSE * finding.support / N_MADE_UP
            if sparse and finding.n_changed >= THIN_SUPPORT:
                yield replace(finding, support=support)

    def anchors(self, finding: Finding, row: int) -> list[Anchor | None]:
        """For a number, why each side lies on its side of the point halfway between them."""
        targets: Sequence[Between | None] = [None, None]
        if finding.direction:
            middle = _short_middle(*sorted(float(side.answers[row]) for side in self.sides))
            targets = [Between(None, middle), Between(middle, None)][:: 1 if finding.direction == "up" else -1]
        time_left(self._deadline)
        explained = self.space.table.take(np.array([row]))
        pairs = zip(self.sides, targets, strict=True)
        return [self._explainer(side).explain(explained, target=one) if side.sampler else None for side, one in pairs]

    def _explainer(self, side: Side) -> Explainer:
        if side.option not in self._explainers:
            options, table = self.options, self.space.table
            rows = np.sort(seeded(options.seed, "reference").permutation(len(table))[:N_REFERENCE])
            self._explainers[side.option] = Explainer(
                side.predictor,
                table.take(rows),
                confidence=options.confidence,
                seed=options.seed,
                budget=options.budget,
                progress=False,
                **vars(self.space.declared),
            )
        return self._explainers[side.option]

    def _made_up(self, rng: np.random.Generator) -> Array:
        space, grid = self.space, self.terrain.grid
        sources, rows = space.shuffled(N_MADE_UP, rng), rng.permutation(len(space.table))[: 16 * N_MADE_UP]
        for group, bins in zip(space.feature_groups, grid.code_rows(rows).T, strict=True):
            weights, chosen = 1 / np.bincount(bins)[bins], np.flatnonzero(rng.random(N_MADE_UP) < EVEN_SHARE)
            donors = rng.choice(rows, len(chosen), p=weights / weights.sum())
            sources[np.ix_(chosen, space.column_groups == group)] = donors[:, None]
        return sources

    def _changes(self, sources: Array) -> Changes:
        if len(sources) > self._rows_left:
            raise OutOfRowsError
        self._rows_left -= len(sources)
        return self.scale.changes(*(side.ask(sources, self._deadline) for side in self.sides))


def _short_middle(low: float, high: float) -> float:
    return round((low + high) / 2, 1 - math.floor(math.log10(high - low)))
