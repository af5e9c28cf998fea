"""Scores on their way to becoming classes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leadline._errors import ModelError


def as_scores(answer: Any) -> NDArray[Any]:
    """An (n,) or (n, k) array. NaN is refused here, since a comparison would turn it into a class."""
    scores = np.asarray(answer)
    if scores.dtype.kind != "f":
        try:
            scores = scores.astype(float)
        except (TypeError, ValueError) as error:
            raise ModelError(f"A cut-off needs scores or probabilities from the model: {error}.") from error
    if scores.ndim not in (1, 2):
        raise ModelError(f"The model's scores have the shape {scores.shape}; (n,) or (n, k) is needed.")
    missing = np.isnan(scores) if scores.ndim == 1 else np.isnan(scores).any(axis=1)
    if missing.any():
        raise ModelError(f"The model's score is NaN for {missing.sum():,} of {len(scores):,} rows.")
    return scores[:, 0] if scores.shape[1:] == (1,) else scores


def as_probabilities(scores: NDArray[Any]) -> NDArray[Any]:
    """One column for each class. A single score is that of class 1."""
    return np.column_stack([1 - scores, scores]) if scores.ndim == 1 else scores


def chain(first: Callable[[Any], Any], second: Callable[[Any], Any], batch: Any) -> Any:
    """Composition that can be pickled, unlike a closure."""
    return second(first(batch))


def largest(scores: Callable[[Any], Any], classes: tuple[Any, ...], batch: Any) -> NDArray[Any]:
    return np.asarray(np.array(classes)[np.argmax(scores(batch), axis=1)])


def defined_in(model: Any, method: str) -> str:
    """The library and the class that a method comes from, as in "sklearn.Pipeline". Empty if it is not a class's."""
    owner = next((base for base in type(model).__mro__ if method in vars(base)), None)
    if owner is None or method in getattr(model, "__dict__", ()):
        return ""
    return f"{owner.__module__.split('.')[0]}.{owner.__name__}"
