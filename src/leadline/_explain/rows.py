"""One call's rows, each on the way to its anchor."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from leadline._explain.account import Account
from leadline._explain.concluding import conclude
from leadline._explain.findings import Findings
from leadline._explain.hunt import Hunt, Located
from leadline._explain.published import ROWS_UNDER_WAY, BeamHunt
from leadline._explain.sampler import Request, Sample
from leadline._explain.survey import Survey
from leadline._explain.trial import Trial
from leadline._results import Anchor, Row, Status
from leadline._rules import Prediction, Rule
from leadline._search import Beam, Task, relay, run_together
from leadline._spaces import Grid
from leadline._tables import OWN, Array, Table

MAX_SETTLED = 500_000
CELLS_UNDER_WAY = 8192  # rows being explained at once, times their columns


class _WrongGuessError(Exception):
    def __init__(self, answers: Array) -> None:
        self.answers = answers


class RowRun:
    """`n_in_all` counts the rows of the run that these are a lot of."""

    def __init__(
        self,
        survey: Survey,
        findings: Findings,
        bins: Callable[[Beam, Prediction], Grid],
        table: Table,
        wanted: Prediction | None,
        deadline: float,
        n_in_all: int,
    ) -> None:
        self.survey, self.findings, self.bins, self.table = survey, findings, bins, table
        self.setting, self.wanted, self.deadline, self.n_in_all = survey.setting, wanted, deadline, n_in_all
        self.columns = [feature.read(table) for feature in self.setting.space.features]
        self.located = Located(self.columns, *survey.grid.locate(self.columns))
        self.places = (2 * self.located.bins + self.located.foreign).astype(np.int32)
        self.beyond = self.setting.extent.beyond(self.columns).T > 0
        self.spare_rows = self.setting.spare_rows // max(len(table), n_in_all)

    def anchors(self) -> Iterator[tuple[int, Anchor]]:
        sampler, beam = self.setting.sampler, self.setting.options.search
        if self.spare_rows and len(self.table) == 1 and beam is None and (guess := self._guess()) is not None:
            tasks = iter([self._on_a_guess(guess)])
        else:
            tasks = self._tasks(sampler.ask_table(self.table))
        # With a slow model few rows are under way, so that finished ones come steadily.
        width = max(int(min(CELLS_UNDER_WAY / len(self.table.names), sampler.caller.rows_per_second / 200)), 8)
        serve = sampler.server(self.table, self.deadline, self.n_in_all)
        return run_together(tasks, serve, width if beam is None else ROWS_UNDER_WAY)

    def _tasks(self, answers: Array) -> Iterator[Task[Anchor]]:
        return (self._anchor(row, *aim) for row, aim in enumerate(self._aims(answers)))

    def _aims(self, answers: Array) -> list[tuple[Prediction, bool]]:
        """What each row's rule is to conclude, and whether the row gets that."""
        if self.wanted is None:
            return [(prediction, True) for prediction in self.setting.reading.predictions(answers)]
        return [(self.wanted, hit) for hit in self.setting.reading.hits(answers, self.wanted).tolist()]

    def _guess(self) -> Prediction | None:
        return self.survey.likeliest(self.located.bins[0]) if self.wanted is None else self.wanted

    def _on_a_guess(self, guess: Prediction) -> Task[Anchor]:
        """The row's own prediction comes with its first samples, which saves a call unless the guess was wrong."""
        unasked = [Request(None, 1, lambda _: self.table.sources(np.array([OWN], np.int32)), row=0)]

        def with_own_row(requests: Sequence[Request]) -> Task[Sequence[Sample]]:
            samples = yield [*requests, *unasked]
            if unasked and self._aims(samples[-1].answers) != [(guess, True)]:
                raise _WrongGuessError(samples[-1].answers)
            unasked.clear()
            return samples[: len(requests)]

        try:
            found = yield from relay(self._anchor(0, guess), with_own_row)
            yield from with_own_row([])
        except _WrongGuessError as wrong:
            found = yield from next(self._tasks(wrong.answers))
        return found

    def _anchor(self, row: int, prediction: Prediction, on_target: bool = True) -> Task[Anchor]:
        if not on_target or time.monotonic() > self.deadline:
            status = Status.OUT_OF_TIME if on_target else Status.OFF_TARGET
            return Anchor(Rule(), prediction, status, self.findings.audit, model_rows=1)
        key = prediction, self.places[row].tobytes()
        found, spent = self.survey.settled.get(key) or (yield from self._search(row, key))
        numbers = self.setting.space.feature_numbers
        rules = [found.rule, *(short.rule for short in found.alternatives)]
        names = [condition.feature for rule in rules for condition in rule.conditions]
        values = Row((name, self.columns[numbers[name]].cell(row)) for name in names)
        outside = tuple(compress(numbers, self.beyond[row].tolist()))
        return replace(found, values=values, outside=outside, model_rows=spent)

    def _search(self, row: int, key: tuple[Prediction, bytes]) -> Task[tuple[Anchor, int]]:
        account, settled = Account("anchor", spent=1), self.survey.settled
        trial = Trial(self.setting, key[0], account, self.table, row, self.spare_rows)
        if beam := self.setting.options.search:
            testing = BeamHunt(beam, trial, self.bins(beam, trial.prediction), self.columns, self.survey.usable).run()
            return (yield from conclude(self.findings, trial, testing)), account.spent
        hunt = Hunt(self.survey, trial, self.located)
        found = yield from conclude(self.findings, trial, hunt.run(), hunt)
        if self.n_in_all and hunt.by_bins_alone and time.monotonic() < self.deadline and len(settled) < MAX_SETTLED:
            settled[key] = found, account.spent
        return found, account.spent
