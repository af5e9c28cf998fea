"""Any model, seen through one small interface."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from leadline._errors import InputError


@dataclass(frozen=True)
class Predictor:
    """A function from a batch to answers, with whatever the model says about itself."""

    predict: Callable[[Any], Any]
    kind: Literal["class", "number"] | None = None  # None: told from the answers
    classes: tuple[Any, ...] | None = None
    probabilities: Callable[[Any], Any] | None = None  # one column for each of `classes`
    columns: tuple[str, ...] | None = None  # the names that it was fitted on
    n_columns: int | None = None
    decision: str | None = None  # how scores become answers, for the audit record

    def __call__(self, batch: Any) -> Any:
        return self.predict(batch)


def as_predictor(model: Any) -> Predictor:
    if isinstance(model, Predictor):
        return model
    if hasattr(model, "predict"):
        classes = getattr(model, "classes_", None)
        return Predictor(model.predict, kind=None if classes is None else "class")
    if callable(model):
        return Predictor(model)
    raise InputError(
        f"model must be a fitted estimator or a function from a batch to predictions, not {type(model).__name__}."
    )
