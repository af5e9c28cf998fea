"""How a search or a test ended, and what to do about it."""

from enum import StrEnum

from leadline._report import percent
from leadline._rules import Subject, visible


class Status(StrEnum):
    """Only the first two are certified."""

    CERTIFIED = "certified"
    BASE_RATE = "base rate meets the threshold"
    OBSERVED = "observed"
    IMPRECISE = "not precise enough"
    UNDECIDED = "too close to call"
    NO_RULE = "no rule within the limits"
    OUT_OF_ROWS = "out of model rows"
    OUT_OF_TIME = "out of time"
    OFF_TARGET = "outside the target"
    UNTESTABLE = "untestable"
    UNCHANGED = "the perturbation changes nothing"
    INTERRUPTED = "interrupted"

    @property
    def certified(self) -> bool:
        return self in (Status.CERTIFIED, Status.BASE_RATE)

    def advice(self, min_precision: float, base_rate: float | None, subject: Subject | None = None) -> str:
        figures = {"floor": f"{100 * min_precision:g}%", "base_rate": percent(base_rate)}
        if subject is None:
            return ADVICE[self].format(**figures)
        change = perturbation(subject, others=self not in (Status.BASE_RATE, Status.UNCHANGED))
        stronger = "a higher hide, " * (subject.hide < 1)
        advice = (ADVICE | UNIT_ADVICE)[self]
        return advice.format(**figures, change=change, noun=visible(subject.noun), stronger=stronger)


def perturbation(subject: Subject, *, others: bool) -> str:
    chance = f" with probability {subject.hide:g}" * (subject.hide < 1)
    return visible(f"{'each' if chance else 'every'} {'other ' * others}{subject.noun} is {subject.hiding}{chance}")


ADVICE = {
    Status.CERTIFIED: "Certified: both precisions are at least {floor}.",
    Status.BASE_RATE: (
        "The base rate already meets the threshold: the model gives this prediction on {base_rate} of all "
        "reference rows, so no condition is needed. Raise min_precision, or explain a row with another prediction."
    ),
    Status.OBSERVED: (
        "Observed, not certified: it holds on the logged rows, but with no model to ask, it may name a column that "
        "only goes along with the model's reasons."
    ),
    Status.IMPRECISE: "Not certified: a precision is under {floor}. The counter-examples show where the rule fails.",
    Status.UNDECIDED: "Not certified: the precision under change is too close to {floor} to tell.",
    Status.NO_RULE: (
        "Not certified: no rule reaches {floor} within the budget of conditions and the features allowed; this is "
        "the best one tried. Loosen max_conditions, exclude or cuts, or lower min_precision."
    ),
    Status.OUT_OF_ROWS: "Not certified: the budget of model rows ran out; this is the best rule so far. Raise it.",
    Status.OUT_OF_TIME: "Not certified: the time budget ran out; this is the best rule so far. Raise it.",
    Status.OFF_TARGET: "The model's prediction for this row is outside the target, so there is nothing to explain.",
    Status.UNTESTABLE: (
        "Not certified: no reference value meets one of the conditions, so no row can be changed to match. "
        "Check its spelling and its units."
    ),
    Status.UNCHANGED: "Not certified: the perturbation changes nothing, so it cannot show what the model needs.",
    Status.INTERRUPTED: "The run was interrupted before this row was finished. Explain it again.",
}

# For texts, images and series, which have one precision and no reference rows.
UNIT_ADVICE = {
    Status.CERTIFIED: "Certified: the prediction holds at least {floor} of the time when {change}.",
    Status.BASE_RATE: (
        "The perturbation is too weak to move the model: the prediction holds {base_rate} of the time when "
        "{change}, so the rule names no {noun}. Try {stronger}another fill or a higher min_precision."
    ),
    Status.IMPRECISE: "Not certified: the prediction holds less than {floor} of the time when {change}.",
    Status.UNDECIDED: "Not certified: when {change}, the precision is too close to {floor} to tell.",
    Status.NO_RULE: (
        "Not certified: no rule within the limits reaches {floor} when {change}; this is the best one tried. "
        "Raise max_conditions, or lower min_precision or hide."
    ),
    **{status: ADVICE[status] + " In its samples, {change}." for status in (Status.OUT_OF_ROWS, Status.OUT_OF_TIME)},
    Status.OFF_TARGET: "The model's prediction for this input is outside the target, so there is nothing to explain.",
    Status.INTERRUPTED: "The run was interrupted before this input was finished. Explain it again.",
}
