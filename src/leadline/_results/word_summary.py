"""The words that decide each class of a text model."""

from dataclasses import dataclass
from typing import Any

from leadline._report import Bar, Bars, Block, Facts, Grid, Note, View, percent
from leadline._results.anchor import Anchor
from leadline._results.anchors import Anchors
from leadline._results.audit import Audit
from leadline._results.rule_list import RuleList
from leadline._results.status import Status
from leadline._results.summary import ClassCoverage
from leadline._results.value_views import counted
from leadline._results.views import record, stopped_early
from leadline._rules import Prediction, Word, prediction_text, visible
from leadline._rules.words import as_texts
from leadline._tables import Array

GUIDE = (
    "A rule matches the texts that hold its words. It is certified if the model gives its prediction often enough both "
    "on those texts as they are, and with their other words hidden at random."
)


@dataclass(frozen=True, repr=False)
class WordSummary(RuleList):
    """Certified rules in order: the first whose words a text holds decides it. All figures are on the corpus."""

    anchors: tuple[Anchor, ...]
    added_texts: tuple[int, ...]  # for each rule, the texts that it is the first to match
    audit: Audit
    classes: tuple[ClassCoverage, ...]
    model_rows: int  # beyond the corpus itself
    shortfall: Status | None  # the budget that ran out

    @property
    def support(self) -> int:
        return sum(self.added_texts)

    @property
    def agreeing(self) -> int:
        return sum(part.covered for part in self.classes)

    @property
    def words(self) -> dict[Prediction, tuple[str, ...]]:
        """For each class, the words in its rules. Some may decide only as a pair, which `anchors` shows."""
        found: dict[Prediction, list[str]] = {part.prediction: [] for part in self.classes}
        for anchor in self.anchors:
            found[anchor.prediction] += [unit.word for unit in anchor.rule.conditions if isinstance(unit, Word)]
        return {prediction: tuple(dict.fromkeys(words)) for prediction, words in found.items()}

    def predict(self, texts: Any) -> Array:
        """For each text, the prediction of the first rule that matches it, or None."""
        return self._decide(as_texts(texts, "texts"))

    def to_frame(self) -> Any:
        """A pandas table with one line for each rule."""
        frame = Anchors(self.anchors, tuple(range(len(self.anchors)))).to_frame()
        return frame.drop(columns="model_rows").assign(added_texts=list(self.added_texts))

    def _view(self, *, include_rows: bool = False) -> View:
        blocks: list[Block] = [_figures(self), _rules(self), _classes(self)] if self.anchors else []
        blocks += map(Note, _notes(self))
        title = f"{counted(len(self.anchors), 'word rule')} for the model"
        badge = "certified" if self.certified else "not certified"
        return View(title, badge, self.certified, blocks, record(self.audit), GUIDE)


def _figures(summary: WordSummary) -> Facts:
    facts = {
        "Coverage": f"{percent(summary.coverage)} of {summary.audit.n_rows:,} texts",
        "Precision on covered texts": (
            f"{percent(summary.observed_precision)} ({summary.agreeing:,} of {summary.support:,})"
        ),
        "Decision explained": visible(summary.audit.decision),
    }
    if subject := summary.anchors[0].subject:
        facts["Under change"] = visible(f"each other word is {subject.hiding}, with probability {subject.hide:g}")
    return Facts(facts)


def _rules(summary: WordSummary) -> Grid:
    lines = [
        (
            str(anchor.rule),
            prediction_text(anchor.prediction),
            percent(anchor.precision),
            percent(anchor.observed_precision),
            f"{anchor.support:,}" + " (thin)" * anchor.thin,
            f"{added:,}",
        )
        for anchor, added in zip(summary.anchors, summary.added_texts, strict=True)
    ]
    return Grid("", ("rule", "prediction", "under change", "on real texts", "texts", "new"), lines, n_text_columns=2)


def _classes(summary: WordSummary) -> Bars:
    bars = [
        Bar(prediction_text(part.prediction), part.coverage, f"{percent(part.coverage)} of {part.n_rows:,}", tone)
        for tone, part in enumerate(summary.classes)
    ]
    return Bars("Coverage of each prediction", bars)


def _notes(summary: WordSummary) -> list[str]:
    if summary.shortfall:
        return [stopped_early(summary.shortfall)]
    if not (lacking := [prediction_text(prediction) for prediction, words in summary.words.items() if not words]):
        return []
    return [
        f"No rule for {', '.join(lacking)}. The model may give that for want of other evidence, or on many weak words "
        "together. Try a lower min_precision, a higher max_rules or more texts."
    ]
