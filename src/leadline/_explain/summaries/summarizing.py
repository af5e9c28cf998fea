"""Summaries of a model that can be asked: picking one, and testing one again."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from leadline._checks import check_among
from leadline._explain.summaries.assembly import Assembly
from leadline._explain.summaries.covering import Covering
from leadline._explain.summaries.judging import Court
from leadline._explain.summaries.submodular import submodular_order
from leadline._explain.survey import Survey
from leadline._explain.trial import PATIENT, Verdict
from leadline._results import Anchor, Earlier, Status, Summary
from leadline._rules import Prediction
from leadline._search import Task
from leadline._tables import Array

METHODS = ("coverage", "submodular", "submodular-values")
N_EXPLAINED = 300  # the rows whose anchors Submodular Pick chooses among


def summarize(
    survey: Survey, assembly: Assembly, n_rules: int, method: str, explain: Callable[[Array], Iterable[Anchor]]
) -> Summary:
    check_among("method", method, METHODS)
    assembly.check_wanted()
    setting, court = survey.setting, Court(survey.setting, n_rules, "summary")
    verdicts: list[tuple[Verdict, Prediction]] = []
    if method == "coverage":
        searches = {prediction: survey.search(prediction) for prediction in assembly.wanted}
        covering = Covering(searches, n_rules, setting.options.min_precision, setting.rng("summary"))
        picked = covering.pick(partial(court.judge, survey.grid), court.must_stop)
        verdicts = [(draft.verdict, draft.prediction) for draft in picked if draft.verdict]
    else:
        rows = setting.shuffled_rows
        rows = rows if assembly.target is None else rows[setting.hits(assembly.target)[rows]]
        anchors = [anchor for anchor in explain(rows[:N_EXPLAINED]) if anchor.certified]
        # Their own certificates had a say in which are picked, so the picked ones are tested afresh.
        waiting = submodular_order(anchors, by_value=method == "submodular-values")
        while waiting and len(verdicts) < n_rules:
            batch, waiting = waiting[: n_rules - len(verdicts)], waiting[n_rules - len(verdicts) :]
            tested = court.run(court.test(anchor.rule, anchor.prediction) for anchor in batch)
            verdicts += [(v, a.prediction) for v, a in zip(tested, batch, strict=True) if v and v.certified]
    anchors = assembly.arranged(court.anchors(verdicts))
    return assembly.summary(anchors, method, survey.grid, survey.search(assembly.wanted[0]), court)


def retest(survey: Survey, assembly: Assembly, earlier: Summary) -> Summary:
    """The same rules in the same order, each beside its earlier figures."""
    setting, court = survey.setting, Court(survey.setting, max(len(earlier.lines) // 2, 1), "certify")

    def test(anchor: Anchor) -> Task[Anchor]:
        counted, trial = setting.count(anchor.rule, anchor.prediction), court.trial(anchor.prediction)
        if setting.space.lacks_donors(anchor.rule):
            return court.findings.untested(anchor.rule, anchor.prediction, Status.UNTESTABLE)
        verdict = yield from trial.test(counted, PATIENT, with_steps=True)
        return replace(court.findings.anchor(verdict, anchor.prediction), model_rows=verdict.cost)

    anchors = [
        tested or court.findings.untested(old.rule, old.prediction, court.shortfall or Status.OUT_OF_ROWS)
        for tested, old in zip(court.run(map(test, earlier.anchors)), earlier.anchors, strict=True)
    ]
    summary = assembly.summary(anchors, "retested", survey.grid, survey.search(assembly.wanted[0]), court)
    lines = tuple(
        replace(line, earlier=Earlier(old.certified, old.precision, old.observed_precision, old.coverage))
        for line, old in zip(summary.lines, earlier.anchors, strict=True)
    )
    return replace(summary, lines=lines)
