"""Testing rules for one anchor, within its budget and its confidence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from leadline._explain.account import Account, OutOfRowsError, Tally
from leadline._explain.reference import Counted
from leadline._explain.sampler import Request, Sample
from leadline._explain.setting import Setting
from leadline._results import Anchor, Status
from leadline._rules import Prediction, Rule
from leadline._search import Plan, Task, relay
from leadline._spaces import Demand, find_movers
from leadline._tables import OWN, Array, Table

PATIENT = Plan(first=50, most=5000, hope=3.5)  # for a given rule, which has no next candidate to move on to
N_PROBES = 24
MOST_AHEAD = 3  # times the samples so far: as many as the next look can take


@dataclass
class Verdict(Tally):
    counted: Counted
    cost: int = 0
    samples: list[Sample] = field(default_factory=list)
    growing: list[float] | None = None  # rough precision after each condition but the last
    anchor: Anchor | None = None  # kept for the next row that gets this verdict


class Trial:
    """Up to `spare_rows` a call are asked about ahead of need. They are charged once used, so no result changes."""

    def __init__(
        self,
        setting: Setting,
        prediction: Prediction,
        account: Account,
        table: Table | None = None,
        row: int = 0,
        spare_rows: int = 0,
    ) -> None:
        self.setting, self.prediction, self.account, self.table, self.row = setting, prediction, account, table, row
        self.verdicts: list[Verdict] = []
        self.borrowed = False  # whether a sample held values of the explained row
        self.spare_rows = spare_rows
        self._foreseen: list[Request] = []

    @property
    def rows_left(self) -> float:
        return (self.setting.options.budget.model_rows or math.inf) - self.account.spent

    def hits(self, sample: Sample) -> Array:
        return self.setting.reading.hits(sample.answers, self.prediction)

    def ask(self, *requests: Request) -> Task[Sequence[Sample]]:
        self.borrowed = self.borrowed or any(request.row is not None for request in requests)
        reserved = sum(request.size for request in requests)
        if reserved > self.rows_left:
            raise OutOfRowsError
        self.account.spent += reserved  # others may draw on the account while this one waits
        foreseen, self._foreseen = self._foreseen, []
        samples = (yield [*requests, *foreseen])[: len(requests)] if requests else ()
        self.account.spent += sum(sample.cost for sample in samples) - reserved
        return samples

    def foresee(self, *rules: Rule) -> None:
        """Have the samples that `grow` would take for these rules come with the next call, if it has room."""
        if 0 < sum(len(rule.conditions) for rule in rules) * len(self.setting.rough_rows) <= self.spare_rows:
            self._foreseen = [request for request in map(self._growing, rules) if request.size and request.shared_key]

    def changed(self, rule: Rule, purpose: str, size: int, start: int = 0) -> Request:
        """Part of a stream of random reference rows, changed to meet the rule."""
        demands = self.setting.space.demands(rule)
        draw = partial(self.setting.space.changed, demands, size, start=start)
        return self.request((purpose, rule.key), size, draw, demands)._replace(start=start)

    def request(self, key: tuple[Any, ...], size: int, draw: Any, demands: Sequence[Demand]) -> Request:
        """Where a demand falls back on the explained row, its values become part of the key."""
        borrowed = [position for demand in demands if demand.donors[0] == OWN for position in demand.positions]
        if not borrowed or self.table is None:
            return Request(key, size, draw)
        values = [self.table[self.table.names[position]].cell(self.row) for position in borrowed]
        return Request((*key, ascii(values)), size, draw, self.row)

    def adopt(self, verdict: Verdict) -> None:
        """Take over a test that another row has run at this same point of its search."""
        self.verdicts.append(verdict)
        self.account.spent += verdict.cost
        self.account.n_tests += 1

    def test(self, counted: Counted, plan: Plan | None = None, *, with_steps: bool = False) -> Task[Verdict]:
        """`with_steps` saves a model call for a rule that is likely to pass."""
        options = self.setting.options
        verdict = Verdict(counted, risk=self.account.next_risk(options.confidence))
        self.verdicts.append(verdict)
        holds_on_real_rows = counted.holds(options.min_precision)
        if not counted.rule.conditions:  # nothing is changed, so the count is the precision
            verdict.hits, verdict.n, verdict.risk = counted.agreeing, counted.support, 0.0
            verdict.status = Status.BASE_RATE if holds_on_real_rows else Status.IMPRECISE
            return verdict
        plan = plan or _plan_for(counted.support / len(self.setting.space.table))
        unused = None
        for size in verdict.looks(plan, options.min_precision):
            unused = yield from self._look(verdict, size, unused, with_steps=with_steps and not verdict.n)
            if not holds_on_real_rows:
                verdict.status = Status.IMPRECISE
        if verdict.certified:
            verdict.samples = verdict.samples[:1]  # enough for counter-examples
        return verdict

    def grow(self, *rules: Rule) -> Task[list[list[float] | None]]:
        """For each rule, a rough precision under change after each condition; None if the budget has no room."""
        requests = [self._growing(rule) for rule in rules]
        if sum(request.size for request in requests) > self.rows_left:
            return [None] * len(rules)
        samples = iter((yield from self.ask(*(request for request in requests if request.size))))
        return [self._stage_precisions(next(samples)) if request.size else [] for request in requests]

    def probe(self, rule: Rule, sample: Sample) -> Task[Array]:
        """How often each feature that may be named parts the explained row from a miss, real or in the sample."""
        space, rng = self.setting.space, self.setting.rng(rule.key)
        real = np.flatnonzero(space.matches(rule) & ~self.setting.hits(self.prediction)).astype(np.int32)
        misses = np.concatenate([sample.sources[~self.hits(sample)][:N_PROBES], space.table.sources(real[:N_PROBES])])

        def answer(step: Any) -> Task[Any]:
            _, sources = step
            (sample,) = yield from self.ask(Request(None, len(sources), lambda _: sources, self.row))
            return self.hits(sample)

        groups, _, _ = yield from relay(find_movers(space, np.full_like(misses, OWN), misses, rng), answer)
        return np.asarray(np.bincount(groups, minlength=len(space.groups))[space.feature_groups] * space.nameable)

    def _look(self, verdict: Verdict, size: int, unused: Sample | None, *, with_steps: bool) -> Task[Sample | None]:
        """Add the stream's next rows to the verdict. Returns those after them that are answered already."""
        rule, size = verdict.counted.rule, int(max(min(size, self.rows_left), 1))
        if unused is None or len(unused.answers) < size:
            seen = verdict.n + size
            ahead = min(self.spare_rows, MOST_AHEAD * seen) * (self.spare_rows >= seen)
            requests = [self.changed(rule, self.account.stream, size + ahead, verdict.n)]
            steps = self._growing(Rule(rule.conditions[:-1])) if with_steps else None
            if steps and 0 < steps.size <= self.rows_left - 2 * size:
                requests.append(steps)
            unused, *growing = yield from self.ask(*requests)
            self.account.spent -= unused.cost
            for stages in growing:
                verdict.growing = self._stage_precisions(stages)
                verdict.cost += stages.cost
        sample, unused = unused.split(size)
        self.account.spent += sample.cost
        verdict.samples.append(sample)
        verdict.hits += int(np.count_nonzero(self.hits(sample)))
        verdict.n += size
        verdict.cost += sample.cost
        return unused

    def _growing(self, rule: Rule) -> Request:
        """The same rows at every stage, so that what a condition adds shows through the noise."""
        space, rows = self.setting.space, self.setting.rough_rows
        demands = space.growing_demands(rule)

        def draw(rng: np.random.Generator) -> Array:
            stages = [space.table.sources(rows)]
            for demand in demands:
                stages.append(stages[-1].copy())
                space.mend(stages[-1], [demand], rng.random((len(rows), 1)))
            return np.concatenate(stages[1:])

        request = self.request(("steps", *map(str, rule.conditions)), len(rows) * len(demands), draw, demands)
        return request._replace(period=len(rows))

    def _stage_precisions(self, sample: Sample) -> list[float]:
        n_rows = len(self.setting.rough_rows)
        return [hits / n_rows for hits in self.hits(sample).reshape(-1, n_rows).sum(axis=1).tolist()]


def _plan_for(coverage: float) -> Plan:
    """A wide rule sits close to the threshold and serves many rows, so it is worth more samples."""
    return Plan(first=min(10 + 150 * coverage, 40), most=min(50 + 750 * coverage, 400), hope=1)
