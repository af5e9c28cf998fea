"""From a corpus to a few certified word rules that cover most of it."""

import hashlib
from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from leadline._errors import InputError
from leadline._explain.account import Account, OutOfRowsError, Tally
from leadline._explain.batches import OutOfTimeError
from leadline._explain.options import Options
from leadline._explain.reading import read_scores
from leadline._explain.units.conclusion import audit_of
from leadline._explain.units.oracle import Oracle, identity
from leadline._explain.words.candidates import Concordance, Words
from leadline._explain.words.trial import Perturbation, WordTrial
from leadline._models import Caller, Predictor
from leadline._results import Anchor, Audit, ClassCoverage, Row, Status, Step
from leadline._results.word_summary import WordSummary
from leadline._rules import Rule, Subject, Word
from leadline._search import Market, Offer, arrange, count, pack, union
from leadline._search.cover import decided

N_CANDIDATES, MIN_CANDIDATES = 2000, 100  # for all predictions together, and for each
PATIENCE = 50  # failures in a row, after which a prediction is given up
SECOND_WORD = 0.7  # what a pair's texts are worth


class WordSummarizer:
    def __init__(
        self,
        predictor: Predictor,
        caller: Caller,
        texts: list[str],
        perturbation: Perturbation,
        options: Options,
        prediction: Any,
    ) -> None:
        self._texts, self._perturbation, self._options = texts, perturbation, options
        # Predicting the corpus is set-up, which no budget limits.
        self._oracle = Oracle(caller, replace(options.budget, model_rows=None), Account("set-up"))
        places = self._oracle.ask(texts)
        answers = self._oracle.answers[places]
        self._reading = read_scores(predictor, caller, answers)
        self._asked = self._reading.resolve(prediction, "prediction")
        wanted = self._reading.defaults if self._asked is None else (self._asked,)
        hits = {one: self._reading.hits(answers, one) for one in wanted}
        self._predictions = sorted((one for one in wanted if hits[one].any()), key=lambda one: -hits[one].sum())
        self._hits = [hits[one] for one in self._predictions]
        if not self._hits:
            raise InputError(
                f"The model gives {prediction!r} for no text of the corpus, so it has nothing to summarize."
            )
        self._concordance = Concordance(texts, perturbation.pattern)
        self._certified: list[tuple[Words, Offer, Tally]] = []

    def summarize(self, max_rules: int) -> WordSummary:
        oracle, shortfall = self._oracle, None
        oracle.budget, oracle.deadline = self._options.budget, self._options.budget.deadline()
        oracle.account = Account("summary", expected_tests=max_rules)
        try:
            self._gather(max_rules)
        except (OutOfRowsError, OutOfTimeError) as error:
            shortfall = error.status
        order = arrange([offer for _, offer, _ in self._certified], self._options.min_precision)
        kept = [self._certified[number] for number in order]
        offers, audit = [offer for _, offer, _ in kept], self._audit(max_rules)
        parts = count(decided(offers)) if offers else np.zeros((0, 2), int)
        return WordSummary(
            anchors=tuple(self._anchor(*rule, audit) for rule in kept),
            added_texts=tuple(parts.sum(axis=1).tolist()),
            audit=audit,
            classes=tuple(self._coverage(group, offers, parts[:, 0].tolist()) for group in range(len(self._hits))),
            model_rows=oracle.account.spent,
            shortfall=shortfall,
        )

    def _gather(self, max_rules: int) -> None:
        """Tests the candidate that would add most, until there are enough rules."""
        most, floor = max(N_CANDIDATES // len(self._hits), MIN_CANDIDATES), self._options.min_precision
        candidates = [
            (words, self._offer(words, group))
            for group, hits in enumerate(self._hits)
            for words in self._concordance.candidates(hits, floor, most)
            if len(words) <= (self._options.max_conditions or len(words))
        ]
        if not candidates:
            return
        market = Market([offer for _, offer in candidates], room_for_all=len(self._hits) <= max_rules)
        untried, failures = np.ones(len(candidates), bool), Counter[int]()
        while len(self._certified) < max_rules:
            gains = market.gains([offer for _, offer, _ in self._certified]) * untried
            for number in np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)]:
                untried[number], (words, offer) = False, candidates[number]
                if failures[offer.group] < PATIENCE and self._certify(words, offer):
                    failures[offer.group] = 0
                    break
                failures[offer.group] += 1
            else:
                return

    def _offer(self, words: Words, group: int) -> Offer:
        matched, hits = self._concordance.matches(words), self._hits[group]
        return Offer(pack(matched & hits), pack(matched & ~hits), group, SECOND_WORD ** (len(words) - 1))

    def _certify(self, words: Words, offer: Offer) -> bool:
        texts = [self._texts[number] for number in np.flatnonzero(self._concordance.matches(words))]
        hits = partial(self._reading.hits, prediction=self._predictions[offer.group])
        tally = WordTrial(words, texts, hits, self._perturbation, self._oracle, self._options).run()
        if tally is None or not tally.certified:
            return False
        self._certified.append((words, offer, tally))
        return True

    def _anchor(self, words: Words, offer: Offer, tally: Tally, audit: Audit) -> Anchor:
        hits, steps = self._hits[offer.group], []
        for length, word in enumerate(words, 1):
            matched = self._concordance.matches(words[:length])
            shares = float(hits[matched].mean()), float(matched.mean())
            steps.append(Step(Word.of(word), tally.precision if length == len(words) else None, *shares))
        return Anchor(
            rule=Rule(tuple(step.condition for step in steps)),
            prediction=self._predictions[offer.group],
            status=Status.CERTIFIED,
            audit=audit,
            precision=tally.precision,
            precision_bound=tally.bound,
            n_samples=tally.n,
            support=int(count(offer.right | offer.wrong)),
            agreeing=int(count(offer.right)),
            base_rate=float(hits.mean()),
            steps=tuple(steps),
            subject=Subject(
                "word", len(self._concordance.words), self._perturbation.fill.hiding, self._perturbation.hide
            ),
        )

    def _coverage(self, group: int, offers: list[Offer], n_right: list[int]) -> ClassCoverage:
        members = pack(self._hits[group])
        covered = sum(right for offer, right in zip(offers, n_right, strict=True) if offer.group == group)
        uncovered = count(members & ~union(offers, len(members))[1])
        return ClassCoverage(self._predictions[group], int(count(members)), covered, int(uncovered))

    def _audit(self, max_rules: int) -> Audit:
        audit, asked = audit_of(self._options), {} if self._asked is None else {"prediction": repr(self._asked)}
        return replace(
            audit,
            decision=self._reading.decision,
            n_rows=len(self._texts),
            options=Row({**audit.options, "max_rules": repr(max_rules), **asked}.items()),
            data_fingerprint=hashlib.sha256(b"".join(map(identity, self._texts))).hexdigest()[:16],
            answers_fingerprint=hashlib.sha256(np.packbits(self._hits).tobytes()).hexdigest()[:16],
        )
