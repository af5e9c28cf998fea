"""Coverage Pick: search where the other rules leave rows uncovered, judge what is chosen, and repeat."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from leadline._explain.trial import Verdict
from leadline._rules import Prediction
from leadline._search import ONWARD, Offer, Search, choose, pack, union, unpack
from leadline._tables import Array

N_ROUNDS = 5
SEED_ROWS, SEED_LIMITS = 50_000, (5, 20)  # searches are cheap on a small table, so each slot gets more
UNPROVEN = 0.95  # a draft usually shrinks when it is judged
RARE_WEIGHT = 0.15  # a row is worth its prediction's share to the minus this
CHARGE, MARGIN = 0.3, 0.86  # what one rule leaves out costs another rule, so conditions come cheaper than for an anchor


@dataclass(frozen=True)
class Draft:
    prediction: Prediction
    allowed: Array
    own: Array  # the bins of the row that it grew from
    search: Search  # with all that was learned about this rule
    verdict: Verdict | None = None


Judge = Callable[[Sequence[Draft]], list[Draft]]  # returns those that hold, perhaps narrowed, with their verdicts


class Covering:
    def __init__(self, searches: Mapping[Prediction, Search], min_precision: float, rng: np.random.Generator) -> None:
        self.searches = {prediction: _loosened(search) for prediction, search in searches.items()}
        self.min_precision, self.rng = min_precision, rng
        self.hits = {prediction: search.real.amounts[:, 1] > 0 for prediction, search in searches.items()}
        self._hit_bits = {prediction: pack(hits) for prediction, hits in self.hits.items()}
        self._n_rows = len(next(iter(self.hits.values())))

    def pick(self, n_rules: int, judge: Judge) -> list[Draft]:
        judged: list[Draft] = []
        chosen: list[int] = []
        for round_ in range(N_ROUNDS):
            drafts, offers = list(judged), [self._offer(draft) for draft in judged]
            for slot in [*range(n_rules)] * (1 if round_ else 2):
                others = [offers[number] for number in chosen[:slot] + chosen[slot + 1 :]]
                new = self._propose(others, [drafts[number] for number in chosen[slot : slot + 1]])
                drafts, offers = drafts + new, offers + [self._offer(draft) for draft in new]
                chosen = choose(offers, min(len(chosen) + 1, n_rules), self.min_precision, chosen)
            unjudged = [
                replace(
                    drafts[number], search=self._wanting(drafts[number], [offers[n] for n in chosen if n != number])
                )
                for number in chosen
                if drafts[number].verdict is None
            ]
            if not unjudged:
                break
            judged += judge(unjudged)
            chosen = choose([self._offer(draft) for draft in judged], n_rules, self.min_precision)
        return [judged[number] for number in choose([self._offer(d) for d in judged], n_rules, self.min_precision)]

    def _propose(self, others: Sequence[Offer], incumbents: Sequence[Draft]) -> list[Draft]:
        """The incumbent refitted to what the others leave, and new rules around rows that they leave."""
        right = unpack(union(others, -(-self._n_rows // 64))[0], self._n_rows)
        left = {prediction: np.flatnonzero(hits & ~right) for prediction, hits in self.hits.items()}
        drafts, sizes = list(incumbents), np.sqrt([len(rows) for rows in left.values()])
        if not sizes.any():
            return []
        for number in self.rng.choice(
            len(left), np.clip(SEED_ROWS // self._n_rows, *SEED_LIMITS), p=sizes / sizes.sum()
        ):
            prediction, search = list(self.searches.items())[number]
            own = search.real.codes[self.rng.choice(left[prediction])] + search.layout.starts[:-1]
            drafts.append(Draft(prediction, search.bounds, own, search))
        found = [
            self._wanting(draft, others).around(
                draft.own, draft.allowed, *([ONWARD] if number < len(incumbents) else [])
            )
            for number, draft in enumerate(drafts)
        ]
        pairs = zip(drafts, found, strict=True)
        return [replace(draft, allowed=best.allowed, verdict=None) for draft, best in pairs if best.promising]

    def _wanting(self, draft: Draft, others: Sequence[Offer]) -> Search:
        right, covered = (unpack(bits, self._n_rows) for bits in union(others, -(-self._n_rows // 64)))
        hits = self.hits[draft.prediction]
        return draft.search.wanting(~hits & (right | ~covered), hits & ~right)

    def _offer(self, draft: Draft) -> Offer:
        matched, hits = draft.search.matching(draft.allowed), self._hit_bits[draft.prediction]
        weight = self.hits[draft.prediction].mean() ** -RARE_WEIGHT * (1 if draft.verdict else UNPROVEN)
        return Offer(matched & hits, matched & ~hits, list(self.hits).index(draft.prediction), weight)


def _loosened(search: Search) -> Search:
    odds = max(search.goal.changed_odds, MARGIN * search.goal.real_odds)
    return replace(search, goal=search.goal._replace(charge=CHARGE, changed_odds=odds, floor=0.0, blend=0.01))
