"""What anchors show, as plain data for the terminal, the notebook and the page alike."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from leadline._report import Block, Facts, Grid, Note, View, percent
from leadline._results.anchor import Anchor, ShortRule
from leadline._results.anchors import Anchors
from leadline._results.audit import Audit
from leadline._results.row import Row
from leadline._results.status import Status
from leadline._results.value_views import counted
from leadline._rules import name_text, prediction_text, value_text, visible

MAX_ROWS_NAMED = 5


def anchor_view(anchor: Anchor, include_rows: bool) -> View:
    blocks: list[Block] = [] if anchor.base_rate is None else [_steps(anchor), _figures(anchor)]
    blocks.append(Note(anchor.message))
    if anchor.alternatives:
        blocks.append(short_rules_grid("Shorter rules, not certified", anchor.alternatives))
    if include_rows:
        blocks += example_grids(anchor)
    return headed(anchor, blocks)


def headed(anchor: Anchor, blocks: Sequence[Block], guide: str = "") -> View:
    badge = "certified" + ", thin" * anchor.thin if anchor.certified else "not certified"
    return View(f"Prediction: {prediction_of(anchor)}", badge, anchor.certified, blocks, record(anchor.audit), guide)


def short_rules_grid(title: str, rules: Sequence[ShortRule]) -> Grid:
    lines = [(str(s.rule), rough(s.precision), percent(s.observed_precision), percent(s.coverage)) for s in rules]
    return Grid(title, ("rule", "under change", "on real rows", "coverage"), lines, n_text_columns=1)


def example_grids(anchor: Anchor) -> list[Block]:
    misses = "Counter-examples" + " (changed rows)" * (anchor.agreeing == anchor.support)
    tables = {"Examples": anchor.examples, misses: anchor.counterexamples}
    return [_rows(title, rows) for title, rows in tables.items() if rows]


def gains(anchor: Anchor) -> list[str]:
    """The points of precision that each condition adds: under change, unless the rule was only observed."""
    observed = anchor.status is Status.OBSERVED
    shares = [anchor.base_rate, *(step.observed_precision if observed else step.precision for step in anchor.steps)]
    return ["" if old is None or new is None else f"{round(100 * (new - old)):+}" for old, new in pairwise(shares)]


def _steps(anchor: Anchor) -> Grid:
    base_rate = percent(anchor.base_rate)
    lines: list[Sequence[str]] = [("", "any row", "", base_rate, "", base_rate, "100%")]
    for number, (step, gain) in enumerate(zip(anchor.steps, gains(anchor), strict=True), 1):
        value = cell_text(anchor.values[step.condition.feature]) if step.condition.feature in anchor.values else ""
        precision = percent(step.precision) if number == len(anchor.steps) else rough(step.precision)
        real = percent(step.observed_precision), percent(step.coverage)
        lines.append(("AND" if number > 1 else "IF", str(step.condition), value, precision, gain, *real))
    lines.append(("THEN", prediction_of(anchor), *[""] * 5))
    header = ("", "condition", "this row" if anchor.values else "", "under change", "adds", "on real rows", "coverage")
    return Grid("", header, lines, n_text_columns=3)


def _figures(anchor: Anchor) -> Facts:
    audit, changed, real = anchor.audit, "not measured", "no reference row matches"
    if anchor.n_samples and anchor.steps:
        changed = measured(anchor)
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


def measured(anchor: Anchor) -> str:
    return (
        f"{percent(anchor.precision)} of {anchor.n_samples:,} samples; at least "
        f"{percent(anchor.precision_bound)} with {100 * anchor.audit.confidence:g}% confidence"
    )


def stopped_early(shortfall: Status) -> str:
    return f"The search stopped early: it ran {shortfall}. With a larger budget it may find more."


def first_few(labels: Sequence[Any]) -> str:
    return ", ".join(map(cell_text, labels[:MAX_ROWS_NAMED])) + ", …" * (len(labels) > MAX_ROWS_NAMED)


def anchors_view(anchors: Anchors) -> View:
    sharing = defaultdict(list)
    for position, anchor in enumerate(anchors):
        sharing[anchor.rule, anchor.prediction, anchor.status].append(position)
    lines = []
    for positions in sorted(sharing.values(), key=len, reverse=True):
        anchor = anchors[positions[0]]
        lines.append((
            str(anchor.rule) if anchor.base_rate is not None else "",
            prediction_of(anchor),
            anchor.status.value + ", thin" * (anchor.certified and anchor.thin),
            f"{len(positions):,}",
            percent(anchor.precision),
            percent(anchor.observed_precision),
            first_few([anchors.labels[row] for row in positions]),
        ))  # fmt: skip
    header = ("rule", "prediction", "status", "rows", "under change", "on real rows", "which rows")
    n_certified = sum(anchor.certified for anchor in anchors)
    blocks: list[Block] = [Grid("", header, lines, n_text_columns=3, n_brief_columns=6)]
    if anchors and (notes := anchors[0].audit.notes()):
        blocks.append(Note(notes))
    return View(
        f"Anchors of {counted(len(anchors), 'row')}",
        f"{n_certified:,} certified",
        n_certified == len(anchors),
        blocks,
        record(anchors[0].audit) if anchors else {},
    )


def _rows(title: str, rows: Sequence[Row]) -> Grid:
    lines = [[cell_text(value) for value in row.values()] for row in rows]
    return Grid(title, list(map(visible, rows[0])), lines, n_text_columns=0)


def record(audit: Audit) -> dict[str, str]:
    together = "; ".join(", ".join(map(name_text, group)) for group in audit.linked) or "no columns"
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
        **({"Changed together": together} if audit.n_rows else {}),
        "Data fingerprint": audit.data_fingerprint,
        "Answers fingerprint": audit.answers_fingerprint,
        "Made by": f"leadline {audit.version}",
    }


def prediction_of(anchor: Anchor) -> str:
    return "unknown" if anchor.prediction is None else prediction_text(anchor.prediction)


def rough(share: float | None) -> str:
    return "" if share is None else f"~{share:.0%}"


def cell_text(value: Any) -> str:
    if isinstance(value, float):
        return value_text(float(f"{value:.10g}"))
    return "missing" if value is None else value_text(value)
