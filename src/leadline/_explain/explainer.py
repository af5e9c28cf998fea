"""The explainer for tables."""

import logging
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import compress
from typing import Any, overload

import numpy as np

from leadline._errors import InputError
from leadline._explain.account import Account, OutOfRowsError
from leadline._explain.batches import OutOfTimeError
from leadline._explain.budget import Budget
from leadline._explain.findings import SHORT_RULE, Findings, best_of, wants_alternatives
from leadline._explain.hunt import Hunt, Located
from leadline._explain.options import Options, check_n_rules
from leadline._explain.published import ROWS_UNDER_WAY, BeamHunt
from leadline._explain.setting import Setting
from leadline._explain.summaries.assembly import Assembly
from leadline._explain.summaries.summarizing import retest, summarize
from leadline._explain.survey import Survey
from leadline._explain.trial import PATIENT, Trial
from leadline._models import Caller, as_predictor
from leadline._report import Progress
from leadline._results import THIN_SUPPORT, Anchor, Anchors, Row, Status, Summary
from leadline._rules import Between, Near, Outputs, Prediction, Rule
from leadline._search import Beam, Task, run_together
from leadline._spaces import Declared, Extent, Grid, TableSpace, binned
from leadline._tables import Array, Table, conform, plain

MINED_AT_SET_UP = 4  # predictions; further ones are mined when a row first needs them
CELLS_UNDER_WAY = 8192  # rows being explained at once, times their columns


class Explainer:
    """Explains a model's predictions on table rows with certified anchors (Ribeiro, Singh and Guestrin 2018).

    `model` is a fitted estimator or a function from a batch to predictions. `data` holds the reference rows, as
    the model takes them: a pandas, Polars or Arrow table, or a 2-D array. A certified rule gives its prediction
    on at least `min_precision` of the reference rows that it matches, and, with `confidence`, of all reference
    rows once they are changed to match it.

    Columns are changed one by one, so list those that must stay consistent with each other in `linked`.
    `categorical` marks numbers that are codes; `ordered` gives categories an order; `cuts` gives a column's only
    cut points; `one_hot` names groups of indicator columns; `exclude` keeps features out of rules.
    `search=Beam(...)` finds each row's rule by the published search instead of the default one.

    >>> import pandas as pd
    >>> data = pd.DataFrame({"age": range(20, 70), "city": ["a", "b"] * 25})
    >>> anchor = Explainer(lambda rows: rows["age"] >= 40, data).explain({"age": 52, "city": "a"})
    >>> str(anchor.rule), anchor.certified, anchor.coverage
    ('age >= 40', True, 0.6)
    """

    def __init__(
        self,
        model: Any,
        data: Any,
        *,
        min_precision: float = 0.95,
        confidence: float = 0.95,
        seed: int = 0,
        max_conditions: int | None = None,
        budget: Budget | None = None,
        search: Beam | None = None,
        categorical: Sequence[str | int] = (),
        ordered: Mapping[Any, Sequence[Any]] | None = None,
        cuts: Mapping[Any, Sequence[Any]] | None = None,
        linked: Sequence[Sequence[str | int]] = (),
        one_hot: Mapping[str, Sequence[str | int]] | None = None,
        exclude: Sequence[str | int] = (),
        progress: bool | None = None,
    ) -> None:
        budget = Budget() if budget is None else budget
        options = Options(min_precision, confidence, max_conditions, budget, seed, search)
        caller, table, self._progress = Caller(as_predictor(model)), Table(data), progress
        declared = Declared.read(
            table, categorical=categorical, ordered=ordered, cuts=cuts, linked=linked, one_hot=one_hot, exclude=exclude
        )
        with Progress("Setting up", shown=progress):
            # A copy, so that later edits of the user's table cannot part it from the answers kept for it.
            space = TableSpace(Table(table.copy()), declared)
            self._setting = setting = Setting(caller, space, options)
            self._findings, self._extent = Findings(setting), Extent(space.columns)
            self._survey = lru_cache(maxsize=8)(lambda predictions: Survey(setting, predictions))
            self._bins = lru_cache(maxsize=8)(self._find_bins)
            for prediction in setting.reading.defaults[:MINED_AT_SET_UP]:
                survey = self._survey_for(prediction)
                if search is None:
                    survey.shelf(prediction)

    @property
    def tied(self) -> tuple[tuple[str, str], ...]:
        """Pairs of columns that look tied and are not `linked`."""
        return self._findings.audit.tied

    def explain(self, row: Any, *, target: Any = None) -> Anchor:
        """The anchor of a one-row table, a Series, a dict or a 1-D array.

        `target` is what the rule should conclude: a class, `Between` or `Near` for a number, or a dict of those
        for several outputs. Without it, a number is explained by the side of its median that it falls on.
        """
        table = conform(row, self._setting.space.table)
        if len(table) != 1:
            raise InputError(f"explain takes one row, but got {len(table):,}. Use explain_many for a table.")
        with Progress("Explaining", shown=self._progress):
            ((_, anchor),) = self._explain(table, target)
        return anchor

    def explain_many(self, rows: Any, *, target: Any = None) -> Anchors:
        """Each row's anchor, the same as `explain` gives, at a fraction of the cost.

        After Ctrl-C the finished anchors are returned, and the others have the status INTERRUPTED.
        """
        table, found = conform(rows, self._setting.space.table), {}
        try:
            with Progress("Explaining", len(table), shown=self._progress) as progress:
                for position, anchor in self._explain(table, target):
                    found[position] = anchor
                    progress.done += 1
        except KeyboardInterrupt:
            logging.getLogger("leadline").warning(f"Interrupted: {len(found):,} of {len(table):,} rows are explained.")
        skipped = Anchor(Rule(), None, Status.INTERRUPTED, self._findings.audit)
        labels = tuple(map(plain, rows.index)) if hasattr(rows, "iloc") and rows.ndim == 2 else tuple(range(len(table)))
        return Anchors(tuple(found.get(position, skipped) for position in range(len(table))), labels)

    def summarize(
        self,
        *,
        max_rules: int = 10,
        prediction: Any = None,
        method: str = "coverage",
        sensitive: Any = None,
        labels: Any = None,
    ) -> Summary:
        """A few certified rules that together cover as many reference rows as they can.

        `prediction` keeps to one class or band. `sensitive` names columns, or brings ones that the model does not
        get, whose groups are compared. With true `labels`, each rule's accuracy is given. The methods "submodular"
        and "submodular-values" cover features and conditions instead of rows, and are there for comparison.
        Only those two pick among rows' anchors, so only they use the explainer's `search`.
        """
        setting = self._setting
        target = setting.reading.resolve(prediction, "prediction")
        assembly = Assembly(setting, target, sensitive, labels)

        def explain(rows: Array) -> list[Anchor]:
            found = dict(self._explain(Table(setting.space.table.take(rows)), target))
            return [found[position] for position in range(len(rows))]

        with Progress("Summarizing", shown=self._progress):
            return summarize(self._survey_for(target), assembly, check_n_rules(max_rules), method, explain)

    @overload
    def certify(self, rule: Rule | str | Anchor, *, prediction: Any = None) -> Anchor: ...
    @overload
    def certify(self, rule: Summary, *, sensitive: Any = None, labels: Any = None) -> Summary: ...
    def certify(
        self, rule: Rule | str | Anchor | Summary, *, prediction: Any = None, sensitive: Any = None, labels: Any = None
    ) -> Anchor | Summary:
        """Test a given rule, or every rule of a summary, perhaps one made for another model or period.

        `prediction` defaults to the commonest one on the reference rows that the rule matches. The confidence
        covers this one call: trying many rules until one passes spends more.
        """
        with Progress("Testing", shown=self._progress):
            if isinstance(rule, Anchor):
                return self._certify(rule.rule, rule.prediction if prediction is None else prediction)
            if not isinstance(rule, Summary):
                return self._certify(rule if isinstance(rule, Rule) else Rule.parse(rule), prediction)
            if prediction is not None:
                raise InputError("A summary's rules bring their own predictions, so leave `prediction` out.")
            for anchor in rule.anchors:  # a class that the model no longer gives is drift; a band must still fit it
                if isinstance(anchor.prediction, Between | Near | Outputs):
                    self._setting.reading.resolve(anchor.prediction, "The summary's prediction")
            assembly = Assembly(self._setting, rule.prediction, sensitive, labels)
            return retest(self._survey_for(rule.prediction), assembly, rule)

    def _certify(self, rule: Rule, prediction: Any) -> Anchor:
        setting, matched = self._setting, self._setting.space.matches(rule)
        concluded = setting.reading.resolve(prediction, "prediction")
        if concluded is None:
            if not matched.any():
                raise InputError("No reference row matches the rule, so say which `prediction` it should give.")
            concluded = Counter(setting.reading.predictions(setting.answers[matched])).most_common(1)[0][0]
        if setting.space.lacks_donors(rule):
            return self._findings.untested(rule, concluded, Status.UNTESTABLE)
        trial = Trial(setting, concluded, Account("certify", spent=setting.check_unchanged()))
        testing = trial.test(setting.count(rule, concluded), PATIENT, with_steps=True)
        ((_, anchor),) = run_together(
            [self._conclude(trial, testing)], setting.sampler.server(None, setting.options.budget.deadline())
        )
        return replace(anchor, model_rows=trial.account.spent)

    def _survey_for(self, target: Prediction | None) -> Survey:
        defaults = self._setting.reading.defaults
        return self._survey(defaults if target is None or target in defaults else (target,))

    def _find_bins(self, beam: Beam, prediction: Prediction) -> Grid:
        return binned(self._setting.space, beam.bins, beam.n_bins, self._setting.hits(prediction))

    def _explain(self, table: Table, target: Any) -> Iterator[tuple[int, Anchor]]:
        setting, reading, beam = self._setting, self._setting.reading, self._setting.options.search
        wanted = reading.resolve(target, "target")
        if not len(table):
            return
        columns = [feature.read(table) for feature in setting.space.features]
        survey = self._survey_for(wanted)
        located = Located(columns, *survey.grid.locate(columns))
        deadline, answers = setting.options.budget.deadline(), setting.sampler.ask_table(table)
        predictions = reading.predictions(answers) if wanted is None else [wanted] * len(table)
        on_target = np.ones(len(table), bool) if wanted is None else reading.hits(answers, wanted)

        beyond, feature_names = self._extent.beyond(columns).T > 0, list(setting.space.feature_numbers)

        def anchor(row: int) -> Task[Anchor]:
            if not on_target[row] or time.monotonic() > deadline:
                status = Status.OUT_OF_TIME if on_target[row] else Status.OFF_TARGET
                return Anchor(Rule(), predictions[row], status, self._findings.audit, model_rows=1)
            trial = Trial(setting, predictions[row], Account("anchor", spent=1), table, row)
            if beam is None:
                hunt = Hunt(survey, trial, located)
                found = yield from self._conclude(trial, hunt.run(), hunt)
            else:
                bins = self._bins(beam, trial.prediction)
                found = yield from self._conclude(trial, BeamHunt(beam, trial, bins, columns, survey.usable).run())
            rules = [found.rule, *(short.rule for short in found.alternatives)]
            names = [condition.feature for rule in rules for condition in rule.conditions]
            values = Row((name, columns[setting.space.feature_numbers[name]].cell(row)) for name in names)
            outside = tuple(compress(feature_names, beyond[row].tolist()))
            return replace(found, values=values, outside=outside, model_rows=trial.account.spent)

        # With a slow model few rows are under way, so that finished ones come steadily.
        width = max(int(min(CELLS_UNDER_WAY / len(table.names), setting.sampler.caller.rows_per_second / 200)), 8)
        width = width if beam is None else ROWS_UNDER_WAY
        yield from run_together(map(anchor, range(len(table))), setting.sampler.server(table, deadline), width)

    def _conclude(self, trial: Trial, testing: Task[Any], hunt: Hunt | None = None) -> Task[Anchor]:
        try:
            verdict = (yield from testing) or replace(best_of(trial.verdicts), status=Status.NO_RULE, anchor=None)
        except (OutOfRowsError, OutOfTimeError) as error:
            if not trial.verdicts:
                return self._findings.untested(hunt.guess if hunt else Rule(), trial.prediction, error.status)
            return self._findings.anchor(replace(best_of(trial.verdicts), status=error.status), trial.prediction)
        short = hunt.short_rule(SHORT_RULE, THIN_SUPPORT) if hunt and wants_alternatives(verdict) else None
        try:
            return (yield from self._findings.complete(trial, verdict, short))
        except OutOfTimeError:
            return self._findings.anchor(verdict, trial.prediction)
