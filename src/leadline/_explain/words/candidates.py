"""Words, and pairs of words, whose texts in a corpus nearly all get one prediction."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import regex
from scipy import sparse

from leadline._rules.words import WORD, WORD_OR_MARK, occurrences, word_spans
from leadline._tables import Array

Words = tuple[str, ...]
MIN_TEXTS = 2
N_LEANING, N_COMMON = 200, 1000  # a pair is of one word that leans to the prediction, and one that leans or is common
PAIR_EVIDENCE = 3.0  # standard errors by which each word of a pair must improve on the other alone


class Concordance:
    """Which texts hold each of the corpus's `words`, just as `Word.matches` tells it."""

    def __init__(self, texts: Sequence[str], pattern: regex.Pattern[str]) -> None:
        holders = _holders(texts, WORD_OR_MARK)
        if pattern is not WORD:
            holders = {unit: _holders_of(unit, holders, texts) for unit in _holders(texts, pattern) if unit.strip()}
        self.holders = {word: found for word, found in holders.items() if len(found) >= MIN_TEXTS}
        self.words, self.n_texts = list(self.holders), len(texts)
        self._counts = np.array(list(map(len, self.holders.values())), int)
        columns = np.fromiter(chain(*self.holders.values()), np.intp)
        self._matrix = sparse.csr_array(
            (np.ones(len(columns), np.int32), columns, np.append(0, self._counts.cumsum())),
            shape=(len(self.words), len(texts)),
        )

    def matches(self, words: Words) -> Array:
        held = np.bincount(np.concatenate([self.holders[word] for word in words]), minlength=self.n_texts)
        return np.asarray(held == len(words))

    def candidates(self, hits: Array, floor: float, most: int) -> list[Words]:
        """The widest words, and the widest pairs, for which at least `floor` of the texts are among the `hits`."""
        right = self._matrix @ hits.astype(np.int32)
        precise = right / self._counts >= floor
        singles = [(self.words[number],) for number in _best(np.where(precise, right, 0), most)]
        return [*singles, *dict.fromkeys(self._pairs(hits, right, floor, most // 2))]

    def _pairs(self, hits: Array, right: Array, floor: float, most: int) -> Iterator[Words]:
        leaning = _best(_evidence(right, self._counts, hits.sum(), len(hits)), N_LEANING)
        partners = np.union1d(leaning, _best(self._counts, N_COMMON))
        first, second = self._matrix[leaning], self._matrix[partners]
        both, agreeing = (first @ second.T).toarray(), (first[:, hits] @ second[:, hits].T).toarray()
        needed = np.minimum(
            _evidence(agreeing, both, right[leaning, None], self._counts[leaning, None]),
            _evidence(agreeing, both, right[partners], self._counts[partners]),
        )
        good = (needed >= PAIR_EVIDENCE) & (both >= MIN_TEXTS) & (agreeing / np.maximum(both, 1) >= floor)
        for row, column in zip(*np.unravel_index(_best((agreeing * good).ravel(), most), good.shape), strict=True):
            yield tuple(sorted((self.words[leaning[row]], self.words[partners[column]])))


def _best(merits: Array, most: int) -> Array:
    order = np.argsort(-merits, kind="stable")[:most]
    return order[merits[order] > 0]


def _evidence(right: Array, n: Array, right_of_all: Array, n_all: Array | int) -> Array:
    """By how many standard errors `right` of `n` texts beats a part of that size drawn from all."""
    rate = right_of_all / n_all
    return np.asarray((right - n * rate) / np.sqrt(n * rate * (1 - rate) * (1 - n / n_all) + 1e-9))


def _holders(texts: Sequence[str], pattern: regex.Pattern[str]) -> dict[str, list[int]]:
    holders = defaultdict(list)
    for number, text in enumerate(texts):
        for word in dict.fromkeys(text[start:stop] for start, stop in word_spans(text, pattern)):
            holders[word].append(number)
    return holders


def _holders_of(unit: str, holders: dict[str, list[int]], texts: Sequence[str]) -> list[int]:
    """A unit of the user's own can stand only where its rarest word does."""
    parts = [unit[start:stop] for start, stop in word_spans(unit, WORD_OR_MARK)]
    possible = min((holders.get(part, []) for part in parts), key=len)
    return possible if parts == [unit] else [number for number in possible if any(occurrences(unit, texts[number]))]
