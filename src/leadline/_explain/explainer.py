"""The explainer for tables."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, overload

from leadline._errors import InputError
from leadline._explain.budget import Budget
from leadline._explain.cluster.source import MATCHED_RULES, Counted, Source, explain_in_spark, is_spark_frame
from leadline._explain.concluding import certify_rule
from leadline._explain.findings import Findings
from leadline._explain.options import Options, check_n_rules
from leadline._explain.reference import fingerprint
from leadline._explain.rows import RowRun
from leadline._explain.setting import Setting
from leadline._explain.spreading import MAX_LOT, Job, gather, with_calls_spread
from leadline._explain.summaries.assembly import Assembly
from leadline._explain.summaries.summarizing import retest, summarize
from leadline._explain.survey import Survey
from leadline._memo import Memo
from leadline._models import Caller, as_predictor
from leadline._report import Progress
from leadline._results import Anchor, Anchors, Status, Summary
from leadline._results.checkpoint import Checkpoint
from leadline._rules import Between, Near, Outputs, Prediction, Rule
from leadline._run import Executor, check_executor
from leadline._search import Beam
from leadline._spaces import Declared, Grid, TableSpace, binned
from leadline._tables import Array, Table, conform, plain

MINED_AT_SET_UP = 4  # predictions; of more, each is mined when a row first needs it
MAX_SURVEYS = 8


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
    Of a Spark DataFrame, a seeded sample of `sample_rows` becomes the reference rows.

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
        sample_rows: int | None = None,
        progress: bool | None = None,
    ) -> None:
        budget = Budget() if budget is None else budget
        options = Options(min_precision, confidence, max_conditions, budget, seed, search)
        predictor = as_predictor(model)
        self._source, data = Source.open(data, options.seed, sample_rows)
        caller, table, self._progress = Caller(self._source.typed(predictor)), Table(data), progress
        declared = Declared.read(
            table, categorical=categorical, ordered=ordered, cuts=cuts, linked=linked, one_hot=one_hot, exclude=exclude
        )
        with Progress("Setting up", shown=progress):
            # A copy, so that later edits of the user's table cannot part it from the answers kept for it.
            space = TableSpace(Table(table.copy()), declared)
            self._setting = setting = Setting(caller, space, options)
            setting.audit = self._source.noted(setting.audit)
            self._findings = Findings(setting)
            self._surveys: dict[tuple[Prediction, ...], Survey] = {}  # a copy in a worker keeps them
            self._bins = Memo(self._find_bins, MAX_SURVEYS)
            if defaults := setting.reading.defaults:
                survey = self._survey_for(None)
                for prediction in defaults if search is None and len(defaults) <= MINED_AT_SET_UP else ():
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
            ((_, anchor),) = self._explain(table, target, self._setting.options.budget.deadline())
        return anchor

    def explain_many(
        self,
        rows: Any,
        *,
        target: Any = None,
        executor: Executor | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        keep: Sequence[str] | None = None,
    ) -> Anchors | Any:
        """Each row's anchor, the same as `explain` gives, at a fraction of the cost and on any `executor`.

        Anchors are written to the file `checkpoint` as they come, and the same call resumes from it. After Ctrl-C the
        finished anchors are returned, and the others have the status INTERRUPTED.
        A Spark DataFrame gives another, lazily: its columns, or those to `keep`, and then those of `Anchors.to_frame`.
        """
        setting, audit = self._setting, self._findings.audit
        wanted = setting.reading.resolve(target, "target")
        if is_spark_frame(rows) or keep is not None:
            self._survey_for(wanted)  # made once, and not in each worker
            search = partial(self._explain_lot, wanted, MAX_LOT)
            rules = partial(self.summarize, max_rules=MATCHED_RULES, prediction=wanted)
            return explain_in_spark(rows, setting, wanted, keep, search, rules, executor, checkpoint)
        table = conform(rows, setting.space.table)
        explain = partial(self._explain_lot, wanted, len(table))
        kinship = partial(self._survey_for(wanted).kinship, table)
        job = Job(explain, table.take, len(table), setting.sampler.caller, setting.options.budget.seconds, kinship)
        check_executor(executor)
        run = self._run_of(table, wanted) if executor or checkpoint else {}
        if executor:
            executor.check_same(run | {"versions of leadline": audit.version})
        try:
            found = gather(job, executor, Checkpoint(checkpoint, run, audit) if checkpoint else None, self._progress)
        finally:
            setting.sampler.forget()
            self._survey_for(wanted).settled.clear()
        skipped = Anchor(Rule(), None, Status.INTERRUPTED, audit)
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
        executor: Executor | None = None,
    ) -> Summary:
        """A few certified rules that together cover as many reference rows as they can.

        `prediction` keeps to one class or band. `sensitive` names columns, or brings ones that the model does not
        get, whose groups are compared. With true `labels`, each rule's accuracy is given. The methods "submodular"
        and "submodular-values" cover features and conditions instead of rows, and are there for comparison.
        Only those two pick among rows' anchors, so only they use the explainer's `search`. An `executor` shares out
        the model's calls.
        """
        setting = self._setting
        target = setting.reading.resolve(prediction, "prediction")
        self._source.check_extras(sensitive, labels)
        assembly = Assembly(setting, target, sensitive, labels)

        def explain(rows: Array) -> list[Anchor]:
            found = dict(
                self._explain(Table(setting.space.table.take(rows)), target, setting.options.budget.deadline())
            )
            return [found[position] for position in range(len(rows))]

        def work() -> Summary:
            with Progress("Summarizing", shown=self._progress):
                return summarize(self._survey_for(target), assembly, check_n_rules(max_rules), method, explain)

        return self._source.counted(with_calls_spread(setting.sampler.caller, executor, work), setting)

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
            self._source.check_extras(sensitive, labels)
            assembly = Assembly(self._setting, rule.prediction, sensitive, labels)
            return self._source.counted(retest(self._survey_for(rule.prediction), assembly, rule), self._setting)

    def recount(self, anchors: Counted) -> Counted:
        """Anchors with their figures counted over the whole Spark table, as `summarize` and `certify` give them.

        A rule that falls under `min_precision` there is no longer certified.
        """
        return self._source.recounted(anchors, self._setting)

    def _certify(self, rule: Rule, prediction: Any) -> Anchor:
        return self._source.counted(certify_rule(self._setting, self._findings, rule, prediction), self._setting)

    def _survey_for(self, target: Prediction | None) -> Survey:
        defaults = self._setting.reading.defaults
        predictions = defaults if target is None or target in defaults else (target,)
        known = predictions in self._surveys
        self._surveys[predictions] = self._surveys.pop(predictions) if known else Survey(self._setting, predictions)
        if len(self._surveys) > MAX_SURVEYS:
            del self._surveys[next(iter(self._surveys))]
        return self._surveys[predictions]

    def _run_of(self, table: Table, target: Prediction | None) -> dict[str, str]:
        """All that the anchors of these rows depend on."""
        audit = self._findings.audit
        options = {name: value for name, value in audit.options.items() if name not in ("seconds", "batch_size")}
        return {
            "rows": table.fingerprint(),
            "reference rows": audit.data_fingerprint,
            "answers of the model": audit.answers_fingerprint + fingerprint([self._setting.pool.answers]),
            "options": ascii((audit.min_precision, audit.confidence, audit.seed, options, target)),
        }

    def _explain_lot(self, target: Any, n_in_all: int, rows: Any, deadline: float) -> Iterator[tuple[int, Anchor]]:
        return self._explain(Table(rows), target, deadline, n_in_all)

    def _find_bins(self, beam: Beam, prediction: Prediction) -> Grid:
        return binned(self._setting.space, beam.bins, beam.n_bins, self._setting.hits(prediction))

    def _explain(self, table: Table, target: Any, deadline: float, n_in_all: int = 0) -> Iterator[tuple[int, Anchor]]:
        wanted = self._setting.reading.resolve(target, "target")
        if len(table):
            survey = self._survey_for(wanted)
            yield from RowRun(survey, self._findings, self._bins, table, wanted, deadline, n_in_all).anchors()
