"""A text as its words, and the ways to hide one."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import chain, pairwise

import numpy as np
import regex

from leadline._rules import Passage, Word, value_text
from leadline._rules.words import UNSPACED, Span
from leadline._spaces.space import Space
from leadline._tables import Array

_LETTER = regex.compile(r"\w")


class TextSpace(Space):
    """`marks` says that punctuation is among the spans."""

    noun = "word"

    def __init__(self, text: str, spans: list[Span], fill: Fill, *, marks: bool = False) -> None:
        self.text, self.spans, self._fill = text, spans, fill
        self.hiding, self.random = fill.hiding + ", punctuation too" * marks, fill.random
        pieces = np.array([text[start:stop] for start, stop in pairwise([0, *chain(*spans), len(text)])], object)
        self.gaps, self.words = pieces[::2], pieces[1::2]  # a gap before each word, and one after the last

    def __len__(self) -> int:
        return len(self.spans)

    def unit(self, number: int) -> Word:
        return Word.of(self.words[number], self.spans[number])

    def change(self, hidden: Array, rng: np.random.Generator) -> list[str]:
        return self._fill.apply(self, hidden, rng)

    def inert(self) -> Array:
        return np.asarray(self.words == self._fill.token, bool)

    def shown(self) -> Passage:
        return Passage(self.text)

    @cached_property
    def neighbours(self) -> list[tuple[str, str]]:
        """The characters before and after each word."""
        return [(self.text[start - 1 : start], self.text[stop : stop + 1]) for start, stop in self.spans]

    def replaced(self, hidden: Array, others: Array | str) -> list[str]:
        """The texts with `others` for the hidden words, row by row, and a space where one would join its neighbour."""
        words = np.tile(self.words, (len(hidden), 1))
        words[hidden] = others
        if self._tight is None:
            return join(self.gaps, words)
        states = np.zeros((len(hidden), len(self.gaps)), np.uint8)
        states[:, 1:] += hidden
        states[:, :-1] += np.uint8(2) * hidden
        return join(self._tight[states, np.arange(len(self.gaps))], words)

    @cached_property
    def _tight(self) -> Array | None:
        """Each gap with no word hidden, the one before it, the one after it, and both. None if all four are alike."""
        gaps = np.tile(self.gaps, (4, 1))
        for number, (before, after) in enumerate(self.neighbours):
            if _LETTER.match(before):
                gaps[2:, number] = [gap if gap == " " else gap + " " for gap in gaps[2:, number]]
            if _LETTER.match(after):
                gaps[1::2, number + 1] = " " + gaps[0, number + 1]
            if number and not gaps[3, number]:
                gaps[3, number] = " "
        return None if (gaps == self.gaps).all() else gaps


def join(gaps: Array, words: Array) -> list[str]:
    pieces = np.empty((len(words), 2 * words.shape[1] + 1), object)
    pieces[:, ::2], pieces[:, 1::2] = gaps, words
    return list(map("".join, pieces.tolist()))


class Fill(ABC):
    """What takes the place of a hidden word."""

    hiding: str
    random = False
    token: str | None = None  # if it is always the same

    @abstractmethod
    def apply(self, space: TextSpace, hidden: Array, rng: np.random.Generator) -> list[str]: ...


class Mask(Fill):
    token: str

    def __init__(self, token: str) -> None:
        self.token, self.hiding = token, f"replaced by {value_text(token)}"

    def apply(self, space: TextSpace, hidden: Array, rng: np.random.Generator) -> list[str]:
        return space.replaced(hidden, self.token)


class Deletion(Fill):
    """A word takes one of its two spaces with it, and leaves one where its neighbours would join."""

    hiding = "deleted"

    def apply(self, space: TextSpace, hidden: Array, rng: np.random.Generator) -> list[str]:
        gaps = np.tile(space.gaps, (len(hidden), 1))
        spaced = np.array([not before.strip() for before, _ in space.neighbours], bool)
        trimmed = np.array([gap.removeprefix(" ") for gap in space.gaps[1:]], object)
        np.copyto(gaps[:, 1:], trimmed, where=hidden & spaced)
        traces = np.array([" " * _would_join(*pair) for pair in space.neighbours], object)
        texts = join(gaps, np.where(hidden, traces, space.words))
        return texts if space.text.endswith(" ") else [text.rstrip(" ") for text in texts]


def _would_join(before: str, after: str) -> bool:
    return bool(before.strip() and after.strip()) and not (UNSPACED.match(before) and UNSPACED.match(after))


class CorpusWords(Fill):
    hiding, random = "replaced by a word drawn from the corpus", True

    def __init__(self, words: Iterable[str]) -> None:
        counts = Counter(words)
        self.words, self._ends = np.array(list(counts), object), np.cumsum(list(counts.values()))

    def apply(self, space: TextSpace, hidden: Array, rng: np.random.Generator) -> list[str]:
        places = rng.integers(self._ends[-1], size=np.count_nonzero(hidden))
        return space.replaced(hidden, self.words[np.searchsorted(self._ends, places, side="right")])
