"""Certifying a summary's rules, all within one confidence and one budget."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from leadline._explain.account import Account, OutOfRowsError
from leadline._explain.batches import OutOfTimeError
from leadline._explain.findings import Findings
from leadline._explain.setting import Setting
from leadline._explain.summaries.covering import Draft
from leadline._explain.trial import Trial, Verdict
from leadline._results import Anchor, Status
from leadline._rules import Prediction, Rule
from leadline._search import ONWARD, Plan, Task, run_together
from leadline._spaces import Grid

N_STEERING, N_ATTEMPTS = 2048, 3
PLAN = Plan(first=60, most=500, hope=1)


class Court:
    def __init__(self, setting: Setting, n_rules: int, stream: str) -> None:
        self.setting, self.findings = setting, Findings(setting)
        self.account = Account(stream, expected_tests=2 * n_rules, spent=setting.check_unchanged())
        self.shortfall: Status | None = None  # the budget that ran out
        self._deadline = setting.options.budget.deadline()
        self._serve = setting.sampler.server(None, self._deadline)
        self._verdicts: dict[tuple[tuple[str, ...], Prediction], Verdict] = {}

    def must_stop(self) -> bool:
        if time.monotonic() > self._deadline:
            self.shortfall = Status.OUT_OF_TIME
        return self.shortfall is not None

    def trial(self, prediction: Prediction) -> Trial:
        return Trial(self.setting, prediction, self.account)

    def run[Result](self, tasks: Iterable[Task[Result]]) -> list[Result | None]:
        """None for a task that the budget cut short."""
        finished = dict(run_together(map(self._guard, tasks), self._serve))
        return [finished[position] for position in range(len(finished))]

    def test(self, rule: Rule, prediction: Prediction) -> Task[Verdict]:
        """No rule is tested twice, since its samples have had a say in what came after."""
        if (key := (rule.key, prediction)) not in self._verdicts:
            counted = self.setting.count(rule, prediction)
            self._verdicts[key] = yield from self.trial(prediction).test(counted, PLAN)
        return self._verdicts[key]

    def judge(self, grid: Grid, drafts: Sequence[Draft]) -> list[Draft]:
        return [draft for draft in self.run(self._harden(grid, draft) for draft in drafts) if draft]

    def anchors(self, verdicts: Sequence[tuple[Verdict, Prediction]]) -> list[Anchor]:
        completed = self.run(
            self.findings.complete(self.trial(prediction), verdict) for verdict, prediction in verdicts
        )
        pairs = zip(completed, verdicts, strict=True)
        return [replace(anchor or self.findings.anchor(*pair), model_rows=pair[0].cost) for anchor, pair in pairs]

    def _harden(self, grid: Grid, draft: Draft) -> Task[Draft | None]:
        """Fit the draft to samples of its own, test it, and narrow it while it fails."""
        trial, allowed, n_real_failures = self.trial(draft.prediction), draft.allowed, 0
        size = int(max(min(N_STEERING, trial.rows_left / (2 * self.account.expected_tests)), 1))
        samples = [*(yield from trial.ask(trial.changed(grid.rule(allowed), "steer", size)))]
        for n_failures in range(N_ATTEMPTS):
            sources = np.concatenate([sample.sources for sample in samples])
            hits = np.concatenate([trial.hits(sample) for sample in samples])
            learned = draft.search.learn(grid.code(sources), hits)
            search = learned.within(allowed, n_failures + 1, n_real_failures) if n_failures else learned
            allowed = search.around(draft.own, allowed, ONWARD).allowed
            verdict = yield from self.test(grid.readable(allowed, search.effects(allowed)), draft.prediction)
            if verdict.certified:
                return replace(draft, allowed=allowed, search=learned, verdict=verdict)
            samples = [*verdict.samples, *samples]
            n_real_failures += not verdict.counted.holds(self.setting.options.min_precision)
        return None

    def _guard[Result](self, task: Task[Result]) -> Task[Result | None]:
        try:
            return (yield from task)
        except (OutOfRowsError, OutOfTimeError) as error:
            self.shortfall = error.status
            return None
