"""A target as linear demands on a model's scores, before its link."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy import special

from leadline._invert.encoding import UnreadableError
from leadline._invert.judging import bounds_of
from leadline._invert.plain_trees import Demand, verdicts
from leadline._invert.problem import Problem
from leadline._models import Caller, Predictor
from leadline._models.cutoff import _ClassCutoff, _ScoreCutoff
from leadline._models.scores import as_scores
from leadline._rules import Between, Near, Outputs
from leadline._tables import Array

LINK_ROUNDINGS = 8
TOLERANCE = 1e-6  # of the check, beyond the rounding of the sum


@dataclass(frozen=True)
class Link:
    """From scores to a number, or to probabilities. Under "logit" a classifier has one score, its second class's."""

    name: Literal["identity", "log", "logit", "softmax"]
    n_scores: int
    reach: float  # no score is further from 0
    rounding: float  # the most by which the model's own score differs from the true sum
    dtype: type[np.floating[Any]] = np.float64  # in which the model applies the link

    def __call__(self, scores: Array) -> Array:
        if self.name == "softmax":
            return np.asarray(special.softmax(scores, axis=1))
        return np.asarray(
            special.expit(scores) if self.name == "logit" else np.exp(scores) if self.name == "log" else scores
        )

    def beyond(self, score: int, output: float, side: int, *, strict: bool = False) -> Demand:
        """That an output is at least (side 1) or at most (side -1) this much."""
        held = np.finfo(self.dtype)
        doubt = LINK_ROUNDINGS * float(held.eps) * (1 if self.name == "logit" else abs(output)) + float(held.tiny)
        low, high = self._scores(np.array([output - doubt, output + doubt])).clip(-self.reach - 1, self.reach + 1)
        weights = side * (np.arange(self.n_scores) == score).astype(float)
        return Demand(weights, float(side * (low + high) / 2), strict, float(self.rounding + (high - low) / 2))

    def ahead(self, score: int, rival: int) -> Demand:
        """Of equal scores the first wins."""
        weights = np.zeros(self.n_scores)
        weights[[score, rival]] = 1, -1
        return Demand(weights, 0.0, rival < score, 2 * self.rounding + LINK_ROUNDINGS * float(np.finfo(self.dtype).eps))

    def _scores(self, outputs: Array) -> Array:
        with np.errstate(divide="ignore"):
            if self.name == "log":
                return np.asarray(np.log(outputs.clip(min=0)))
            return np.asarray(special.logit(outputs.clip(0, 1))) if self.name == "logit" else outputs


def demands_of(problem: Problem, link: Link) -> list[Demand]:
    """Raises UnreadableError where the target is no intersection of half-spaces."""
    predictor, target = problem.predictor, problem.target
    cutoff = predictor.predict if isinstance(problem.model, Predictor) else None
    if isinstance(cutoff, _ScoreCutoff):
        return [_score_cut(link, cutoff, target)]
    if predictor.classes:
        position = predictor.classes.index(target)
        if isinstance(cutoff, _ClassCutoff):
            return [_class_cut(link, cutoff, position)]
        if link.name == "logit":
            return [link.beyond(0, 0.5, 1 if position else -1, strict=bool(position))]
        return [link.ahead(position, rival) for rival in range(link.n_scores) if rival != position]
    if link.name == "softmax" or predictor.kind != "number":
        raise UnreadableError
    parts: Any = target.pairs if isinstance(target, Outputs) else [(0, target)]
    return [demand for score, part in parts for demand in _band(link, score, part)]


def agrees(problem: Problem, matrix: Array, scores: Array, demands: Sequence[Demand], link: Link | None) -> bool:
    """Whether the real model answers as these scores say: in its verdicts and, given a link, in its numbers."""
    (outputs, hits), (surely, maybe) = problem.confirm(matrix), verdicts(demands, scores)
    if link and not _has_numbers(problem, matrix, outputs, link(scores), TOLERANCE + 2 * link.rounding):
        return False
    return bool(hits[surely].all() and maybe[hits].all())


def _has_numbers(problem: Problem, matrix: Array, outputs: Array, expected: Array, tolerance: float) -> bool:
    if (predictor := problem.predictor).kind == "class":
        if (numbers := predictor.probabilities or getattr(predictor.predict, "scores", None)) is None:
            return False
        outputs = as_scores(problem.put(Caller(Predictor(numbers)), matrix))
    real = outputs.reshape(len(matrix), -1)[:, -expected.shape[1] :]
    return real.shape == expected.shape and np.allclose(real, expected, rtol=tolerance, atol=tolerance)


def _band(link: Link, score: int, part: Any) -> list[Demand]:
    if not isinstance(part, Between | Near) or not isinstance(score, int):
        raise UnreadableError
    sides = zip(bounds_of(part), (1, -1), strict=True)
    return [link.beyond(score, bound, side) for bound, side in sides if math.isfinite(bound)]


def _score_cut(link: Link, cut: _ScoreCutoff, target: Any) -> Demand:
    other = f"not {cut.label}" if isinstance(cut.label, str) else 0
    if link.n_scores > 1 or cut.label == 0 or target not in (cut.label, other):
        raise UnreadableError
    return link.beyond(0, cut.cutoff, -1 if target == other else 1, strict=target == other)


def _class_cut(link: Link, cut: _ClassCutoff, position: int) -> Demand:
    positive = position == cut.position
    if link.name == "softmax" or (len(cut.classes) > 2 and not positive):
        raise UnreadableError
    side = 1 if positive else -1
    if link.name == "logit" and cut.position == 0:
        return link.beyond(0, 1 - cut.cutoff, -side, strict=not positive)
    return link.beyond(0 if link.name == "logit" else cut.position, cut.cutoff, side, strict=not positive)
