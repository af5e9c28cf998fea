"""What each result shows, as plain data for the terminal, the notebook and the page alike."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from leadline._report import Block, Facts, Grid, Note, View, percent
from leadline._results.anchor import Anchor
from leadline._results.anchors import Anchors
from leadline._results.audit import Audit
from leadline._results.row import Row
from leadline._rules import name_text, prediction_text, value_text, visible

MAX_ROWS_NAMED = 5


def view(result: Any, *, include_rows: bool) -> View:
    return _anchor_view(result, include_rows) if isinstance(result, Anchor) else _anchors_view(result)


def _anchor_view(anchor: Anchor, include_rows: bool) -> View:
    blocks: list[Block] = [] if anchor.base_rate is None else [_steps(anchor), _figures(anchor)]
    blocks.append(Note(anchor.message))
    if anchor.alternatives:
        lines = [
            (str(short.rule), _rough(short.precision), percent(short.observed_precision), percent(short.coverage))
            for short in anchor.alternatives
        ]
        header = ("rule", "under change", "on real rows", "coverage")
        blocks.append(Grid("Shorter rules, not certified", header, lines, n_text_columns=1))
    if include_rows:
        tables = {"Examples": anchor.examples, "Counter-examples": anchor.counterexamples}
        blocks += [_rows(title, rows) for title, rows in tables.items() if rows]
    badge = "certified" if anchor.certified else "not certified"
    title = f"Prediction: {_prediction(anchor)}"
    return View(
        title, badge + ", thin" * (anchor.certified and anchor.thin), anchor.certified, blocks, _record(anchor.audit)
    )


def _steps(anchor: Anchor) -> Grid:
    before = anchor.base_rate
    lines: list[Sequence[str]] = [("", "any row", "", percent(before), "", percent(before), "100%")]
    for number, step in enumerate(anchor.steps, 1):
        known = step.precision is not None and before is not None
        lines.append((
            "AND" if number > 1 else "IF",
            str(step.condition),
            _value(anchor.values[step.condition.feature]) if anchor.values else "",
            percent(step.precision) if number == len(anchor.steps) else _rough(step.precision),
            f"{round(100 * ((step.precision or 0) - (before or 0))):+}" if known else "",
            percent(step.observed_precision),
            percent(step.coverage),
        ))  # fmt: skip
        before = step.precision
    lines.append(("THEN", _prediction(anchor), *[""] * 5))
    header = ("", "condition", "this row" if anchor.values else "", "under change", "adds", "on real rows", "coverage")
    return Grid("", header, lines, n_text_columns=3)


def _figures(anchor: Anchor) -> Facts:
    audit, changed, real = anchor.audit, "not measured", "no reference row matches"
    if anchor.n_samples and anchor.steps:
        changed = (
            f"{percent(anchor.precision)} of {anchor.n_samples:,} samples; at least "
            f"{percent(anchor.precision_bound)} with {100 * audit.confidence:g}% confidence"
        )
    elif anchor.n_samples:
        changed = f"{percent(anchor.precision)}, as no row needs changing"
    if anchor.support:
        real = f"{percent(anchor.observed_precision)} ({anchor.agreeing:,} of {anchor.support:,})"
    return Facts({
        "Precision under change": changed,
        "Precision on real rows": real,
        "Coverage": f"{percent(anchor.coverage)} of {audit.n_rows:,} reference rows",
        "Decision explained": visible(audit.decision),
    })  # fmt: skip


def _anchors_view(anchors: Anchors) -> View:
    sharing = defaultdict(list)
    for position, anchor in enumerate(anchors):
        sharing[anchor.rule, anchor.prediction, anchor.status].append(position)
    lines = []
    for positions in sorted(sharing.values(), key=len, reverse=True):
        anchor, labels = (anchors[positions[0]], [_value(anchors.labels[row]) for row in positions[:MAX_ROWS_NAMED]])
        lines.append((
            str(anchor.rule) if anchor.base_rate is not None else "",
            _prediction(anchor),
            anchor.status.value + ", thin" * (anchor.certified and anchor.thin),
            f"{len(positions):,}",
            percent(anchor.precision),
            percent(anchor.observed_precision),
            ", ".join(labels) + ", …" * (len(positions) > len(labels)),
        ))  # fmt: skip
    header = ("rule", "prediction", "status", "rows", "under change", "on real rows", "which rows")
    n_certified = sum(anchor.certified for anchor in anchors)
    blocks: list[Block] = [Grid("", header, lines, n_text_columns=3, n_brief_columns=6)]
    if anchors and (notes := anchors[0].audit.notes()):
        blocks.append(Note(notes))
    return View(
        f"Anchors of {len(anchors):,} rows",
        f"{n_certified:,} certified",
        n_certified == len(anchors),
        blocks,
        _record(anchors[0].audit) if anchors else {},
    )


def _rows(title: str, rows: Sequence[Row]) -> Grid:
    lines = [(name_text(name), *(_value(row[name]) for row in rows)) for name in rows[0]]
    return Grid(title, ("column", *map(str, range(1, len(rows) + 1))), lines, n_text_columns=len(rows) + 1)


def _record(audit: Audit) -> dict[str, str]:
    return {
        "Decision explained": visible(audit.decision),
        "Options": ", ".join(
            f"{name}={value}"
            for name, value in {
                "min_precision": audit.min_precision,
                "confidence": audit.confidence,
                "seed": audit.seed,
                **audit.options,
            }.items()
        ),
        "Changed together": "; ".join(", ".join(map(name_text, group)) for group in audit.linked) or "no columns",
        "Data fingerprint": audit.data_fingerprint,
        "Answers fingerprint": audit.answers_fingerprint,
        "Made by": f"leadline {audit.version}",
    }


def _prediction(anchor: Anchor) -> str:
    return "unknown" if anchor.prediction is None else prediction_text(anchor.prediction)


def _rough(share: float | None) -> str:
    return "" if share is None else f"~{share:.0%}"


def _value(value: Any) -> str:
    if isinstance(value, float):
        return value_text(float(f"{value:.10g}"))
    return "missing" if value is None else value_text(value)
