"""What a model's raw answers mean: a class, or a side or band of a number."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from leadline._errors import InputError
from leadline._models import Caller, Predictor, match_class
from leadline._rules import Between, Near, Outputs, Prediction, value_text
from leadline._spaces import cut_between
from leadline._tables import Array, listing, plain

# A function's answers are classes if they are whole and this few; floats are taken for a number sooner.
MAX_CLASSES = {"i": 100, "u": 100, "f": 10}


class Reading:
    """`defaults` are the predictions that need no target: the classes seen, or the two sides of the median."""

    def __init__(
        self, predictor: Predictor, output_names: tuple[Any, ...] | None, reference: Array, changed: Array
    ) -> None:
        self._kind, self._classes = predictor.kind, predictor.classes
        self.outputs = output_names or tuple(range(reference.shape[1] if reference.ndim == 2 else 0))
        answers = np.concatenate([reference, changed])
        self.has_classes = self._holds_classes(answers)
        self.defaults: tuple[Prediction, ...] = ()
        if self.has_classes:
            self.defaults = tuple(map(plain, pd.unique(self.labels(answers))))
            decision = (
                "the largest output, or those that a target names" if answers.ndim == 2 else "the predicted class"
            )
        elif answers.ndim == 1 and (boundary := predictor.boundary) is not None:
            self.defaults = (Between(boundary, None), Between(None, boundary))
            decision = f"a band of the predicted probability (by default, its side of {value_text(boundary)})"
        elif answers.ndim == 1:
            median = _median_cut(reference if np.ptp(reference) else answers)
            self.defaults = (Between(median, None), Between(None, median))
            decision = f"a band of the predicted number (by default, its side of {value_text(median)}, near the median)"
        else:
            decision = "several outputs"
        self.decision = predictor.decision or decision

    def hits(self, answers: Array, prediction: Prediction) -> Array:
        if isinstance(prediction, Outputs):
            parts = [self.hits(answers[:, self.outputs.index(key)], part) for key, part in prediction.pairs]
            return np.asarray(np.all(parts, axis=0))
        if isinstance(prediction, Between | Near):
            return prediction.contains(answers.astype(float, copy=False))
        return np.asarray(self.labels(answers) == prediction)

    def margins(self, answers: Array, prediction: Prediction) -> Array:
        """How far each answer is inside the prediction, or as booleans only whether it is."""
        if isinstance(prediction, Outputs):
            parts = [self.margins(answers[:, self.outputs.index(key)], part) for key, part in prediction.pairs]
            if all(part.dtype != bool for part in parts):
                return np.asarray(np.min([part / (part.std() or 1) for part in parts], axis=0))
        elif isinstance(prediction, Between | Near):
            return prediction.margins(answers.astype(float))
        elif answers.ndim == 2 and len(np.unique(answers[:64])) > 2:
            scores, position = answers.astype(float), self.outputs.index(prediction)
            if are_probabilities(scores):
                # Effects add up in log-odds. A forest's exact zeros must not swamp them.
                scores = np.log(scores + max(scores[scores > 0].min() / 2, 1e-12))
            return np.asarray(scores[:, position] - np.delete(scores, position, axis=1).max(axis=1))
        return self.hits(answers, prediction)

    def predictions(self, answers: Array) -> list[Prediction]:
        if self.has_classes:
            codes, labels = pd.factorize(self.labels(answers)) if len(answers) > 1 else ([0], self.labels(answers))
            classes = [plain(label) for label in labels]
            return [classes[code] for code in codes]
        return [self.defaults[not upper] for upper in self.hits(answers, self.defaults[0]).tolist()]

    def resolve(self, target: Any, option: str) -> Prediction | None:
        """The user's target as a prediction, checked against what the model returns."""
        if isinstance(target, Mapping):
            if not target or not self.outputs:
                raise InputError(
                    f"A dict as {option} names some of several outputs; this model has {len(self.outputs) or 1}."
                )
            parts = {match_class(key, self.outputs, "The output"): part for key, part in target.items()}
            return Outputs(
                tuple((key, part if isinstance(part, Between | Near) else plain(part)) for key, part in parts.items())
            )
        if not self.defaults or (isinstance(target, Between | Near) and len(self.outputs) > 1):
            raise InputError(
                f"The model has the outputs {listing(self.outputs)}. Say which to explain, as in "
                f"{option}={{{self.outputs[-1]!r}: Between(0.5, None)}} or --{option} {self.outputs[-1]}=0.5.., or "
                "pass a function that returns one of them."
            )
        if isinstance(target, Between | Near):
            if self._kind == "class" or any(isinstance(label, str) for label in self.defaults):
                raise InputError(
                    f"{option} is a band, but the model predicts classes. To explain a score, pass a function that "
                    "returns it, or use with_cutoff (--cutoff)."
                )
            return target
        if target is not None and not self.has_classes:
            raise InputError(
                f"The model predicts a number, so {option} must be a band, not {target!r}: Between(low, high) or "
                f"Near(value, tolerance) in Python, --{option} 100..200 or 150+-5 on the command line."
            )
        return (
            None
            if target is None
            else match_class(plain(target), self._classes or self.outputs or self.defaults, option)
        )

    def _holds_classes(self, answers: Array) -> bool:
        if answers.ndim == 2:
            return self._kind is None and (answers.dtype.kind == "f" or bool(np.all((answers != 0).sum(axis=1) == 1)))
        if self._kind is not None or answers.dtype.kind not in MAX_CLASSES:
            return self._kind != "number"
        distinct = np.unique(answers)
        return len(distinct) <= MAX_CLASSES[answers.dtype.kind] and not (distinct % 1).any()

    def labels(self, answers: Array) -> Array:
        return answers if answers.ndim == 1 else np.array(self.outputs)[answers.argmax(axis=1)]


def are_probabilities(scores: Array) -> bool:
    return bool(scores.ndim == 2 and scores.min() >= 0 and np.allclose(scores.sum(axis=1), 1, atol=1e-2))


def _median_cut(answers: Array) -> float:
    """A round number with about half of the answers on each side."""
    distinct, counts = np.unique(answers.astype(float), return_counts=True)
    if len(distinct) == 1:
        return float(distinct[0])
    distance = np.abs(np.cumsum(counts)[:-1] / len(answers) - 0.5)
    near = np.flatnonzero(distance <= distance.min() + 0.02)
    low, high = np.nextafter(distinct[near[0]], np.inf), np.nextafter(distinct[near[-1] + 1], -np.inf)
    margin = (high - low) / 100
    return float(cut_between(low + margin, high - margin).value)


def read_scores(predictor: Predictor, caller: Caller, answers: Array) -> Reading:
    """For a caller that asks for the predictor's `scores` where it has them, in place of its classes."""
    if not predictor.scores:
        return Reading(predictor, caller.output_names, answers, answers[:0])
    scored = replace(predictor, kind=None, decision=predictor.decision or "the predicted class")
    return Reading(scored, predictor.classes, answers, answers[:0])
