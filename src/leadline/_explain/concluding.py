"""A rule's test, run to its end: an anchor comes back even when a budget runs out."""

from collections import Counter
from dataclasses import replace
from typing import Any

from leadline._errors import InputError
from leadline._explain.account import Account, OutOfRowsError
from leadline._explain.batches import OutOfTimeError
from leadline._explain.findings import Findings, best_of, wants_alternatives
from leadline._explain.hunt import Hunt
from leadline._explain.setting import Setting
from leadline._explain.trial import PATIENT, Trial
from leadline._results import Anchor, Status
from leadline._rules import Rule
from leadline._search import Task, run_together


def certify_rule(setting: Setting, findings: Findings, rule: Rule, prediction: Any) -> Anchor:
    matched = setting.space.matches(rule)
    concluded = setting.reading.resolve(prediction, "prediction")
    if concluded is None:
        if not matched.any():
            raise InputError("No reference row matches the rule, so say which `prediction` it should give.")
        concluded = Counter(setting.reading.predictions(setting.answers[matched])).most_common(1)[0][0]
    if setting.space.lacks_donors(rule):
        return findings.untested(rule, concluded, Status.UNTESTABLE)
    account = Account("certify", spent=setting.check_unchanged())
    trial = Trial(setting, concluded, account, spare_rows=setting.spare_rows)
    testing = trial.test(setting.count(rule, concluded), PATIENT, with_steps=True)
    ((_, anchor),) = run_together(
        [conclude(findings, trial, testing)], setting.sampler.server(None, setting.options.budget.deadline())
    )
    return replace(anchor, model_rows=trial.account.spent)


def conclude(findings: Findings, trial: Trial, testing: Task[Any], hunt: Hunt | None = None) -> Task[Anchor]:
    try:
        verdict = (yield from testing) or replace(best_of(trial.verdicts), status=Status.NO_RULE, anchor=None)
    except (OutOfRowsError, OutOfTimeError) as error:
        if not trial.verdicts:
            return findings.untested(hunt.guess if hunt else Rule(), trial.prediction, error.status)
        return findings.anchor(replace(best_of(trial.verdicts), status=error.status), trial.prediction)
    short = hunt.short_rule if hunt and wants_alternatives(verdict.counted) else None
    try:
        return (yield from findings.complete(trial, verdict, short))
    except OutOfTimeError:
        return findings.anchor(verdict, trial.prediction)
