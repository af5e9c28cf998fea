"""How a search or a test ended, and what to do about it."""

from enum import StrEnum

from leadline._report import percent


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

    def advice(self, min_precision: float, base_rate: float | None) -> str:
        return ADVICE[self].format(floor=f"{100 * min_precision:g}%", base_rate=percent(base_rate))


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
