"""The decision that is really taken: a score against a cut-off."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leadline._errors import InputError, ModelError
from leadline._models.predictor import Predictor, as_predictor, match_class
from leadline._models.scores import as_probabilities, as_scores

TINY = 1e-12


def with_cutoff(model: Any, cutoff: float, *, positive: Any = None) -> Predictor:
    """A model that answers `positive` wherever that class's probability is at least `cutoff`.

    A classifier's own `predict` cuts at 0.5, which is rarely where a loan is refused or an alarm is raised.
    Below the cut-off the answer is the likeliest other class. Of two classes, `positive` is by default the
    second.

    A function or a regressor may give (n,) scores, which are those of class 1 unless `positive` gives the
    class a name, or (n, k) probabilities of the classes 0 to k - 1.

    >>> decide = with_cutoff(lambda rows: rows[:, 0], 0.12, positive="bad")
    >>> decide(np.array([[0.05], [0.12]])).tolist()
    ['not bad', 'bad']
    """
    if not isinstance(cutoff, Real | np.floating) or not math.isfinite(cutoff):
        raise InputError(f"cutoff must be a finite number, not {cutoff!r}.")
    base = as_predictor(model)
    if base.kind != "class":
        return _cut_scores(base, float(cutoff), _label(positive))
    if base.probabilities is None or base.classes is None:
        raise InputError(
            "A cut-off needs probabilities, and this classifier gives none. Pass a function that returns "
            "its scores, such as model.decision_function."
        )
    if not 0 <= cutoff <= 1:
        raise InputError(f"cutoff is a probability, so it lies between 0 and 1, not {cutoff}.")
    if positive is None and len(base.classes) != 2:
        raise InputError(f"The model has the classes {list(base.classes)}. Say which one is positive.")
    label = base.classes[1] if positive is None else match_class(positive, base.classes, "positive")
    decide = _ClassCutoff(base.probabilities, float(cutoff), base.classes.index(label), base.classes)
    return replace(base, predict=decide, scores=decide.scores, decision=f"P({label}) >= {cutoff}")


def _cut_scores(base: Predictor, cutoff: float, label: Any) -> Predictor:
    decide = _ScoreCutoff(base.predict, cutoff, label)
    return replace(base, predict=decide, scores=None, kind="class", decision=f"score({label}) >= {cutoff}")


def _label(positive: Any) -> Any:
    if positive is None:
        return 1
    text = str(positive)
    return int(text) if text.isdecimal() else {"true": True, "false": False}.get(text.lower(), text)


@dataclass(frozen=True)
class _ClassCutoff:
    probabilities: Callable[[Any], Any]
    cutoff: float
    position: int
    classes: tuple[Any, ...]

    def __call__(self, batch: Any) -> NDArray[Any]:
        return np.array(self.classes)[_choose(self._ask(batch), self.position, self.cutoff)]

    def scores(self, batch: Any) -> NDArray[Any]:
        """0 for the likeliest other class, and for the positive one its log-odds above the cut-off."""
        probabilities = self._ask(batch)
        scores = probabilities.astype(float)
        scores -= np.delete(scores, self.position, axis=1).max(axis=1, keepdims=True)
        positive = probabilities[:, self.position]
        distance = np.maximum(np.abs(_log_odds(positive) - _log_odds(self.cutoff)), TINY)
        scores[:, self.position] = np.where(positive >= self.cutoff, distance, -distance)
        return scores

    def _ask(self, batch: Any) -> NDArray[Any]:
        probabilities = as_probabilities(as_scores(self.probabilities(batch)))
        if probabilities.shape[1] != len(self.classes):
            raise ModelError(f"The model gave {probabilities.shape[1]} scores for {len(self.classes)} classes.")
        return probabilities


@dataclass(frozen=True)
class _ScoreCutoff:
    """For a model whose classes show only in the shape of its answer."""

    scores: Callable[[Any], Any]
    cutoff: float
    label: int | str

    def __call__(self, batch: Any) -> NDArray[Any]:
        scores = as_scores(self.scores(batch))
        if scores.ndim == 1 and isinstance(self.label, str):
            return np.where(scores >= self.cutoff, self.label, f"not {self.label}")
        if scores.ndim == 1 and self.label == 0 and not ((scores >= 0) & (scores <= 1)).all():
            raise ModelError("positive is 0, but the scores are not probabilities of class 1, in 0 to 1.")
        probabilities = as_probabilities(scores)
        n_classes = probabilities.shape[1]
        if isinstance(self.label, str) or self.label >= n_classes:
            raise ModelError(f"positive is {self.label!r}, but the classes are 0 to {n_classes - 1}.")
        chosen = _choose(probabilities, int(self.label), self.cutoff)
        return chosen.astype(type(self.label)) if n_classes == 2 else chosen


def _choose(probabilities: NDArray[Any], position: int, cutoff: float) -> NDArray[np.intp]:
    others = np.delete(np.arange(probabilities.shape[1]), position)
    likeliest = others[probabilities[:, others].argmax(axis=1)]
    return np.where(probabilities[:, position] >= cutoff, position, likeliest)


def _log_odds(probability: NDArray[Any] | float) -> Any:
    inside = np.clip(np.asarray(probability, float), TINY, 1 - TINY)
    return np.log(inside / (1 - inside))
