"""A word summary as JSON. `storage` lends its own ways with an anchor and with a value."""

from collections.abc import Callable
from typing import Any

from leadline._results.anchor import Anchor
from leadline._results.audit import Audit
from leadline._results.status import Status
from leadline._results.summary import ClassCoverage
from leadline._results.word_summary import WordSummary

_FIGURES = ("model_rows", "coverage", "observed_precision", "certified")


def dump_word_summary(
    summary: WordSummary, dump_anchor: Callable[[Anchor], Any], dump: Callable[[Any], Any]
) -> dict[str, Any]:
    return {
        **{name: getattr(summary, name) for name in _FIGURES},
        "shortfall": summary.shortfall and summary.shortfall.name.lower(),
        "anchors": list(map(dump_anchor, summary.anchors)),
        "added_texts": summary.added_texts,
        "classes": [vars(part) | {"prediction": dump(part.prediction)} for part in summary.classes],
    }


def load_word_summary(
    body: dict[str, Any], audit: Audit, load_anchor: Callable[[Any], Anchor], load: Callable[[Any], Any]
) -> WordSummary:
    rules = list(zip(body["anchors"], body["added_texts"], strict=True))
    return WordSummary(
        anchors=tuple(load_anchor(anchor) for anchor, _ in rules),
        added_texts=tuple(int(added) for _, added in rules),
        audit=audit,
        classes=tuple(ClassCoverage(**part | {"prediction": load(part["prediction"])}) for part in body["classes"]),
        model_rows=int(body["model_rows"]),
        shortfall=body["shortfall"] and Status[body["shortfall"].upper()],
    )
