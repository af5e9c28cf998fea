"""Coverage Pick: search where the other rules leave rows uncovered, judge what is chosen, and repeat."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from leadline._explain.trial import Verdict
from leadline._rules import Prediction
from leadline._search import ONWARD, WIDE_FIRST, Market, Offer, Search, choose, pack, union, unpack
from leadline._tables import Array

N_ROUNDS = 5
EMPTY_SLOTS = 10  # that found no rule, after which a pass leaves the rest
SEED_ROWS, SEED_LIMITS = 50_000, (5, 20)  # searches are cheap on a small table, so each slot gets more
USUAL_WIDTH = 64  # features; a table with more counts as that much larger
UNPROVEN = 0.95  # a draft usually shrinks when it is judged
RARE_WEIGHT = 0.15  # a row is worth its prediction's share to the minus this
CHARGE, MARGIN = 0.3, 0.86  # what one rule leaves out costs another rule, so conditions come cheaper than for an anchor


@dataclass(frozen=True, eq=False)
class Draft:
    prediction: Prediction
    allowed: Array
    own: Array  # the bins of the row that it grew from
    search: Search  # with all that was learned about this rule
    verdict: Verdict | None = None


class Cover(NamedTuple):
    right: Array  # by row: some rule gives it the model's prediction
    matched: Array


Judge = Callable[[Sequence[Draft]], list[Draft]]  # returns those that hold, perhaps narrowed, with their verdicts


class Covering:
    def __init__(
        self, searches: Mapping[Prediction, Search], n_rules: int, min_precision: float, rng: np.random.Generator
    ) -> None:
        self.searches = {prediction: _loosened(search) for prediction, search in searches.items()}
        self.n_rules, self.min_precision, self.rng = n_rules, min_precision, rng
        self.hits = {prediction: search.hits for prediction, search in searches.items()}
        self._hit_bits = {prediction: pack(hits) for prediction, hits in self.hits.items()}
        self._n_rows = len(next(iter(self.hits.values())))
        width = max(len(search.usable) for search in searches.values())
        self._n_seeds = int(np.clip(SEED_ROWS // (self._n_rows * max(width / USUAL_WIDTH, 1)), *SEED_LIMITS))
        self._offers: dict[Draft, Offer] = {}
        self._room_for_all = len(searches) <= n_rules
        self._near_misses: dict[Prediction, tuple[float, Draft]] = {}  # this round's, with the least excess

    def pick(self, judge: Judge, must_stop: Callable[[], bool] = lambda: False) -> list[Draft]:
        judged: list[Draft] = []
        for round_ in range(N_ROUNDS):
            chosen, drafts = self._choose(judged), list(judged)
            for _ in range(1 if round_ else 2):  # the first pass only fills the slots
                for slot in range(self.n_rules):
                    if must_stop() or slot >= len(chosen) + EMPTY_SLOTS:
                        break
                    drafts += self._refill(chosen, slot)
                chosen = self._choose(drafts, chosen)
            unjudged = [
                replace(draft, search=self._wanting(draft, self._cover([d for d in chosen if d is not draft])))
                for draft in chosen
                if draft.verdict is None
            ] + self._long_shots(chosen)
            if not unjudged or must_stop():
                break
            judged += judge(unjudged)
        return self._choose(judged)

    def _long_shots(self, chosen: Sequence[Draft]) -> list[Draft]:
        """For each prediction without a rule, its best draft. A rare one's sketch is poor until that is sampled."""
        near_misses, self._near_misses = self._near_misses, {}
        served = {draft.prediction for draft in chosen}
        return [draft for _, draft in near_misses.values() if self._room_for_all and draft.prediction not in served]

    def _choose(self, drafts: Sequence[Draft], start: Sequence[Draft] = ()) -> list[Draft]:
        numbers = choose(
            list(map(self._offer, drafts)), self.n_rules, self.min_precision, list(map(drafts.index, start))
        )
        return [drafts[number] for number in numbers]

    def _refill(self, chosen: list[Draft], slot: int) -> list[Draft]:
        """Put in this slot the best of its rule and of new drafts, and return those."""
        others, incumbent = chosen[:slot] + chosen[slot + 1 :], chosen[slot : slot + 1]
        new = self._propose(self._cover(others), incumbent)
        if new:
            market = Market(list(map(self._offer, incumbent + new)), room_for_all=self._room_for_all)
            gains = market.gains(list(map(self._offer, others)))
            chosen[slot : slot + 1] = [(incumbent + new)[gains.argmax()]] if gains.max() > 0 else incumbent
        return new

    def _propose(self, cover: Cover, incumbent: Sequence[Draft]) -> list[Draft]:
        """The incumbent refitted to what the others leave, and new rules around rows that they leave."""
        left = [np.flatnonzero(hits & ~cover.right) for hits in self.hits.values()]
        if not (sizes := np.sqrt(list(map(len, left)))).any():
            return []
        starts = [(draft, ONWARD) for draft in incumbent]
        for number in self.rng.choice(len(left), self._n_seeds, p=sizes / sizes.sum()):
            prediction, search = list(self.searches.items())[number]
            own = search.bins(self.rng.choice(left[number]))
            starts.append((Draft(prediction, search.bounds, own, search), WIDE_FIRST))
        wanted = {d.prediction: d for d, _ in starts}  # the rows that count are the same for all of one prediction
        evidence = {prediction: self._wanting(draft, cover).wanted for prediction, draft in wanted.items()}
        found = [
            (d, replace(d.search, wanted=evidence[d.prediction]).around(d.own, d.allowed, pressures))
            for d, pressures in starts
        ]
        drafts = [(replace(draft, allowed=best.allowed, verdict=None), best) for draft, best in found]
        for draft, best in drafts:
            if 1 < best.excess < self._near_misses.get(draft.prediction, (np.inf,))[0]:
                self._near_misses[draft.prediction] = best.excess, draft
        return [draft for draft, best in drafts if best.promising]

    def _cover(self, drafts: Sequence[Draft]) -> Cover:
        bitsets = union(list(map(self._offer, drafts)), -(-self._n_rows // 64))
        return Cover(*(unpack(bits, self._n_rows) for bits in bitsets))

    def _wanting(self, draft: Draft, cover: Cover) -> Search:
        hits = self.hits[draft.prediction]
        return draft.search.wanting(~hits & (cover.right | ~cover.matched), hits & ~cover.right)

    def _offer(self, draft: Draft) -> Offer:
        if draft not in self._offers:
            matched, hits = draft.search.matching(draft.allowed), self._hit_bits[draft.prediction]
            weight = self.hits[draft.prediction].mean() ** -RARE_WEIGHT * (1 if draft.verdict else UNPROVEN)
            self._offers[draft] = Offer(
                matched & hits, matched & ~hits, list(self.hits).index(draft.prediction), weight
            )
        return self._offers[draft]


def _loosened(search: Search) -> Search:
    odds = max(search.goal.changed_odds, MARGIN * search.goal.real_odds)
    return replace(search, goal=search.goal._replace(charge=CHARGE, changed_odds=odds, floor=0.0, blend=0.01))
