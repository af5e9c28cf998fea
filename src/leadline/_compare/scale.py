"""Putting the answers of several sides on one scale: the same classes, or numbers with a tolerance."""

import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from leadline._compare.changes import Changes
from leadline._compare.sides import Side
from leadline._errors import InputError
from leadline._models import spelling
from leadline._tables import Array, listing, plain

DEFAULT_TOLERANCE = 0.25  # standard deviations of the first side
MAX_CLASSES = 10_000


class Scale:
    def __init__(self, sides: Sequence[Side], tolerance: float | None) -> None:
        if tolerance is not None and not (isinstance(tolerance, numbers.Real) and 0 <= tolerance < math.inf):
            raise InputError(f"tolerance must be a number of at least 0, not {tolerance!r}.")
        self._codes: dict[Any, int] = {}
        self.tolerance = _tolerance(sides, tolerance)
        for other in sides[1:] if self.tolerance is None else ():
            _check_same_classes(sides[0], other)

    def changes(self, before: Array, after: Array, truth: Array | None = None) -> Changes:
        first, second, known = self.code(before), self.code(after), None if truth is None else self.code(truth)
        return Changes(first, second, tuple(self._codes), self.tolerance, known)

    def code(self, answers: Array) -> Array:
        if self.tolerance is not None:
            return answers.astype(float)
        places, labels = pd.factorize(answers)
        codes: Array = np.array([self._codes.setdefault(plain(label), len(self._codes)) for label in labels], np.intp)
        return np.asarray(codes[places])


def _tolerance(sides: Sequence[Side], given: float | None) -> float | None:
    """None for classes. Whole numbers are classes beside a classifier, and numbers beside a regressor."""
    numeric = [side for side in sides if _is_number(side)]
    classes = [side for side in sides if side.answers.dtype.kind not in "iuf" or _kind(side) == "class"]
    if classes and given is not None:
        raise InputError(f"tolerance is for numbers, but `{classes[0].option}` gives classes.")
    binary = [side for side in sides if side.reading.has_classes and set(side.reading.defaults) == {0, 1}]
    if numeric and given is None and (other := next(iter(classes or binary), None)):
        raise InputError(
            f"`{numeric[0].option}` gives numbers such as {numeric[0].answers[0]:.6g}, but `{other.option}` gives the "
            f"classes {listing(_classes(other), 4)}. Turn scores into classes with with_cutoff (--cutoff)"
            + ("." if classes else ", or pass `tolerance` to compare them as numbers.")
        )
    if given is not None:
        return float(given)
    if classes or all(side.reading.has_classes for side in sides):
        return None
    spread = sides[0].answers.astype(float).std() or sides[1].answers.astype(float).std()
    return float(f"{DEFAULT_TOLERANCE * spread:.2g}")


def _kind(side: Side) -> str | None:
    return side.predictor.kind if side.predictor else None


def _is_number(side: Side) -> bool:
    return _kind(side) == "number" or (
        side.answers.dtype.kind == "f" and not _kind(side) and bool((side.answers % 1).any())
    )


def _classes(side: Side) -> list[Any]:
    seen = [plain(label) for label in pd.unique(side.answers)[: MAX_CLASSES + 1]]
    if len(seen) > MAX_CLASSES:
        raise InputError(f"`{side.option}` has more than {MAX_CLASSES:,} classes, the limit. Is it an identifier?")
    return list(dict.fromkeys([*seen, *((side.predictor and side.predictor.classes) or ())]))


def _check_same_classes(first: Side, second: Side) -> None:
    """One side may have a class that the other lacks. One that was only renamed would pass for a change."""
    own, others = _classes(first), _classes(second)
    only_first, only_second = set(own) - set(others), set(others) - set(own)
    respelled = {spelling(label) for label in only_second} & set(map(spelling, own))
    respelled |= {spelling(label) for label in only_first} & set(map(spelling, others))
    if not respelled and (not only_first or not only_second or {*own, *others} <= {0, 1}):
        return
    lost, gained = (
        pd.Series(s.answers).isin(only).to_numpy() for s, only in ((first, only_first), (second, only_second))
    )
    if respelled or len(only_first) == len(own) or 2 * (lost & gained).sum() > max(lost.sum(), 1):
        raise InputError(
            f"The two sides name their classes differently: `{first.option}` has {listing(own)}, and "
            f"`{second.option}` has {listing(others)}. Map one side's names to the other's."
        )
