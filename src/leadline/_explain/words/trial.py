"""Whether a rule of words holds when the other words of its texts are hidden."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import regex

from leadline._explain.account import Tally
from leadline._explain.options import Options
from leadline._explain.sampler import seeded
from leadline._explain.units.oracle import Oracle
from leadline._explain.words.candidates import Words
from leadline._rules.words import occurrences, word_spans
from leadline._search import Plan, kl_bounds
from leadline._spaces.text_space import Fill, TextSpace
from leadline._tables import Array

PLAN = Plan(first=8, most=100, hope=1)
N_PILOT, MAX_PILOTS = 40, 4
HOPELESS_LEVEL = 1.5
MOVING_EVIDENCE = 2.0  # standard errors, in a sign test


@dataclass(frozen=True)
class Perturbation:
    pattern: regex.Pattern[str]
    fill: Fill
    hide: float


class WordTrial:
    """`texts` are those that hold the `words`, and `hits` tells which answers are the rule's prediction."""

    def __init__(
        self,
        words: Words,
        texts: Sequence[str],
        hits: Callable[[Array], Array],
        perturbation: Perturbation,
        oracle: Oracle,
        options: Options,
    ) -> None:
        self._words, self._texts, self._hits = words, texts, hits
        self._perturbation, self._oracle, self._options = perturbation, oracle, options
        self._rng = seeded(options.seed, words)
        self._prepared = cache(self._prepare)

    def run(self) -> Tally | None:
        """None for a rule that is dropped before its test, and so spends none of the confidence."""
        if not self._pilot():
            return None
        tally = Tally(risk=self._oracle.account.next_risk(self._options.confidence))
        for size in tally.looks(PLAN, self._options.min_precision):
            tally.hits += int(self._ask(self._draw(size)).sum())
            tally.n += size
        return tally

    def _pilot(self) -> bool:
        """The rule may be precise, and hiding each of its words was seen to take the prediction away."""
        seen, doubted = np.zeros(0, bool), {word: np.zeros(0, int) for word in self._words}
        for _ in range(MAX_PILOTS):
            samples = self._draw(N_PILOT)
            seen = np.append(seen, hits := self._ask(samples))
            if kl_bounds(float(seen.mean()), len(seen), HOPELESS_LEVEL)[1] < self._options.min_precision:
                return False
            for word in list(doubted):
                lost = hits.astype(int) - self._ask([self._without(word, sample) for sample in samples])
                doubted[word] = losses = np.append(doubted[word], lost)
                if losses.any() and losses.sum() >= MOVING_EVIDENCE * np.count_nonzero(losses) ** 0.5:
                    del doubted[word]
            if not doubted:
                return True
        return False

    def _draw(self, size: int) -> list[str]:
        numbers, counts = np.unique(self._rng.integers(len(self._texts), size=size), return_counts=True)
        samples = []
        for number, count in zip(numbers.tolist(), counts.tolist(), strict=True):
            self._oracle.check_time()
            space, free = self._prepared(number)
            samples += space.change((self._rng.random((count, len(space))) < self._perturbation.hide) & free, self._rng)
        return samples

    def _prepare(self, number: int) -> tuple[TextSpace, Array]:
        """A text's space, and the units that overlap none of the rule's words."""
        text = self._texts[number]
        spans = word_spans(text, self._perturbation.pattern)
        held = np.zeros(len(text), bool)
        for word in self._words:
            for start, stop in occurrences(word, text):
                held[start:stop] = True
        before = np.append(0, held.cumsum())[np.array(spans, int).reshape(-1, 2)]
        return TextSpace(text, spans, self._perturbation.fill), before[:, 0] == before[:, 1]

    def _without(self, word: str, text: str) -> str:
        spans = list(occurrences(word, text))
        return TextSpace(text, spans, self._perturbation.fill).change(np.ones((1, len(spans)), bool), self._rng)[0]

    def _ask(self, texts: list[str]) -> Array:
        places = self._oracle.ask(texts)
        return self._hits(self._oracle.answers[places])
