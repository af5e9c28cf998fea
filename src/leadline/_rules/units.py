"""Conditions on texts, images and series: each holds one part of an input as it is."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from leadline._errors import InputError
from leadline._rules.conditions import Condition
from leadline._rules.text import value_text
from leadline._rules.words import as_texts, occurrences
from leadline._tables import Array, Table


@dataclass(frozen=True, eq=False, repr=False)
class Unit(Condition):
    """A part of the explained input. It reads as its `feature`, which no other part of that input may share."""

    def matches(self, table: Any) -> Array:
        raise InputError(f"{self} is a part of one explained input, so it matches no others.")

    def _matches(self, table: Table) -> Array:
        return self.matches(table)

    def _text(self) -> str:
        return self.feature


@dataclass(frozen=True, eq=False, repr=False)
class Word(Unit):
    """`span` is such that `text[slice(*span)]` is the word. It is None in a summary, where any text may hold it."""

    word: str
    span: tuple[int, int] | None

    @classmethod
    def of(cls, word: str, span: tuple[int, int] | None = None) -> Word:
        return cls(f"{value_text(word)} at {span[0]}" if span else f"contains {value_text(word)}", word, span)

    def matches(self, table: Any) -> Array:
        """Which of several texts hold the word, anywhere and in the same case, as a boolean array.

        >>> Word.of("dull").matches(["so dull!", "duller", "Dull"]).tolist()
        [True, False, False]
        """
        return np.array([any(occurrences(self.word, text)) for text in as_texts(table, "texts")], bool)


@dataclass(frozen=True, eq=False, repr=False)
class Segment(Unit):
    shape: tuple[int, int]
    runs: tuple[int, ...]  # lengths of stretches of pixels, row by row, in turn outside and inside

    @classmethod
    def of(cls, feature: str, mask: Array) -> Segment:
        edges = np.flatnonzero(np.diff(mask.ravel(), prepend=False, append=False))
        return cls(feature, mask.shape, tuple(np.diff(edges, prepend=0, append=mask.size).tolist()))

    @property
    def mask(self) -> Array:
        """Its pixels, as a boolean array of the image's height and width."""
        return np.repeat(np.arange(len(self.runs)) % 2 == 1, self.runs).reshape(self.shape)


@dataclass(frozen=True, eq=False, repr=False)
class Window(Unit):
    """The time steps `range(*span)` of the channel at position `channel`."""

    channel: int
    span: tuple[int, int]
