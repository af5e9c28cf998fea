"""What a summary shows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby
from typing import Any

from leadline._report import Bar, Bars, Block, Cell, Curve, Facts, Grid, Heading, Matrix, MatrixRow, Note, View, percent
from leadline._results.status import Status
from leadline._results.summary import Line, Summary
from leadline._results.value_views import counted
from leadline._results.views import example_grids, gains, record, short_rules_grid, stopped_early
from leadline._rules import Among, Condition, Domain, Range, name_text, prediction_text, value_text, visible

LEGEND = (
    "The first rule that matches a row decides it. A cell shows the order in which its condition was added, the "
    "condition, and about how many points of precision that added. The last row has the share of all reference rows "
    "that meet each condition, and the figures of all rules together."
)
ROWS_LEFT_OUT = (
    "Real rows are left out of this report. To see examples and counter-examples, save it with include_rows=True "
    "(--include-rows)."
)


def summary_view(summary: Summary, include_rows: bool) -> View:
    subject = "the logged predictions" if summary.method == "observed" else "the model"
    if summary.prediction is not None:
        subject = f"the prediction {prediction_text(summary.prediction)}"
    blocks: list[Block] = [_headline(summary), *map(Note, _notes(summary))]
    if summary.lines:
        blocks += [_matrix(summary, include_rows), *_drift(summary), _curve(summary)]
    blocks += [_classes(summary), *_leftovers(summary), *_groups(summary)]
    title = f"{counted(len(summary.lines), 'rule')} for {subject}"
    return View(
        title, _badge(summary), summary.certified, blocks, record(summary.audit) | {"Rules picked by": summary.method}
    )


def _badge(summary: Summary) -> str:
    if summary.method == "observed":
        return "observed, not certified"
    if summary.method == "retested" and (n_failed := sum(not anchor.certified for anchor in summary.anchors)):
        return f"{n_failed} no longer certified"
    return "certified" if summary.certified else "not certified"


def _headline(summary: Summary) -> Facts:
    real = f"{percent(summary.observed_precision)} ({summary.agreeing:,} of {summary.support:,})"
    facts = {
        "Coverage": f"{percent(summary.coverage)} of {summary.audit.n_rows:,} reference rows",
        "Precision on covered rows": real if summary.support else "no row is covered",
        "Decision explained": visible(summary.audit.decision),
    }
    return Facts(facts)


def _notes(summary: Summary) -> Iterator[str]:
    if summary.method == "observed":
        yield (
            "These rules are observed, not certified: with no model to ask, a rule may name a column that only goes "
            "along with the model's reasons."
        )
    if summary.shortfall:
        yield stopped_early(summary.shortfall)
    yield from filter(None, [visible(summary.note), summary.audit.notes({domain.name for domain in summary.domains})])


def _matrix(summary: Summary, include_rows: bool) -> Matrix:
    shares: dict[str, dict[str, str]] = {domain.name: {} for domain in summary.domains}
    for line in summary.lines:
        for condition, share in zip(line.anchor.rule.conditions, line.condition_coverages, strict=True):
            shares[condition.feature][_test_text(condition)] = percent(share)
    uses = [condition.feature for anchor in summary.anchors for condition in anchor.rule.conditions]
    domains = sorted(summary.domains, key=lambda domain: -uses.count(domain.name))
    headings = [Heading(visible(d.name), _domain_text(d), tuple(shares[d.name].items())) for d in domains]
    totals = {"prediction": "", "under change": "", "on real rows": percent(summary.observed_precision)}
    totals |= {"coverage": percent(summary.coverage), "coverage added": "", "label accuracy": ""}
    if summary.method == "observed":
        del totals["under change"]
    if all(line.accuracy is None for line in summary.lines):
        del totals["label accuracy"]
    rows = [_row(summary, line, domains, totals, include_rows) for line in summary.lines]
    return Matrix(headings, rows, totals, LEGEND)


def _row(
    summary: Summary, line: Line, domains: Sequence[Domain], names: Iterable[str], include_rows: bool
) -> MatrixRow:
    anchor, figures, by_name = line.anchor, _figures(summary, line), {domain.name: domain for domain in domains}
    cells = {
        condition.feature: Cell(order, _test_text(condition), gain, _span(condition, by_name[condition.feature]))
        for order, (condition, gain) in enumerate(zip(anchor.rule.conditions, gains(anchor), strict=True), 1)
    }
    advice = Note(anchor.status.advice(summary.audit.min_precision, anchor.base_rate))
    return MatrixRow(
        text=str(anchor.rule),
        cells=list(map(cells.get, by_name)),
        figures=[figures[name] for name in names],
        tone=_tone(summary, anchor.prediction),
        good=anchor.certified or anchor.status is Status.OBSERVED,
        details=[advice, *(example_grids(anchor) if include_rows else [Note(ROWS_LEFT_OUT)])],
    )


def _figures(summary: Summary, line: Line) -> dict[str, tuple[str, ...]]:
    anchor = line.anchor
    failed = not anchor.certified and anchor.status is not Status.OBSERVED
    return {
        "prediction": (_plain(anchor.prediction), *["not certified"] * failed, *["thin"] * anchor.thin),
        "under change": (percent(anchor.precision), f"≥ {percent(anchor.precision_bound)}")
        if anchor.n_samples
        else ("",),
        "on real rows": (percent(anchor.observed_precision), f"of {anchor.support:,}"),
        "coverage": (percent(anchor.coverage),),
        "coverage added": ("+" + percent(line.added_rows / summary.audit.n_rows),),
        "label accuracy": (percent(line.accuracy),),
    }


def _drift(summary: Summary) -> Iterator[Grid]:
    names = ("precision", "observed_precision", "coverage")
    lines = [
        (
            str(number),
            line.anchor.status.value,
            *(
                f"{percent(getattr(line.earlier, name)) or '-'} → {percent(getattr(line.anchor, name)) or '-'}"
                for name in names
            ),
        )
        for number, line in enumerate(summary.lines, 1)
        if line.earlier
    ]
    if lines:
        yield Grid("Then and now", ("rule", "now", "under change", "on real rows", "coverage"), lines, n_text_columns=2)


def _curve(summary: Summary) -> Curve:
    shares = [rows / summary.audit.n_rows for rows in accumulate(line.added_rows for line in summary.lines)]
    tones = [_tone(summary, anchor.prediction) for anchor in summary.anchors]
    return Curve("Coverage by number of rules", list(zip(shares, map(percent, shares), tones, strict=True)))


def _classes(summary: Summary) -> Bars:
    bars = [
        Bar(
            _plain(one.prediction),
            one.coverage,
            f"{percent(one.coverage)} ({one.covered:,} of {one.n_rows:,})",
            _tone(summary, one.prediction),
        )
        for one in summary.classes
        if summary.prediction in (None, one.prediction)
    ]
    return Bars("Coverage of each prediction", bars)


def _leftovers(summary: Summary) -> Iterator[Block]:
    if summary.tendencies:
        yield short_rules_grid("Tendencies among the rows left out, not certified", summary.tendencies)
    if summary.prediction is not None or not (n_uncovered := summary.audit.n_rows - summary.support):
        return
    mix = ", ".join(f"{prediction_text(c.prediction)} ({c.uncovered:,})" for c in summary.classes if c.uncovered)
    scattered = "" if summary.uncovered else " No short rule describes them."
    yield Note(
        f"{n_uncovered:,} of the rows match no rule. Their predictions: {mix}.{scattered}", "What is not covered"
    )
    if summary.uncovered:
        lines = [
            (str(r.rule), percent(r.uncovered / n_uncovered), percent(r.uncovered / r.n_rows))
            for r in summary.uncovered
        ]
        yield Grid("", ("they gather where", "share of them", "uncovered there"), lines, n_text_columns=1)


def _groups(summary: Summary) -> Iterator[Block]:
    header = ("group", "rows", *(f"predicted {_plain(one.prediction)}" for one in summary.classes), "coverage", "flips")
    for column, groups in groupby(summary.groups, lambda group: group.column):
        lines = [(g.label, f"{g.n_rows:,}", *map(percent, (*g.rates, g.coverage, g.flips))) for g in groups]
        yield Grid(f"By {name_text(column)}", header, lines, n_text_columns=1)
    if summary.groups:
        yield Note(
            "Flips: how often the decision changes when only that column gets another group's value. It is 0 for a "
            "column that the model does not get, though other columns may still stand in for it."
        )


def _test_text(condition: Condition) -> str:
    """The condition without its feature's name."""
    if isinstance(condition, Range):
        signs = (
            ("≥" if condition.low_closed else ">", condition.low),
            ("≤" if condition.high_closed else "<", condition.high),
        )
        text = ", ".join(f"{sign}\N{NO-BREAK SPACE}{value_text(bound)}" for sign, bound in signs if bound is not None)
    elif isinstance(condition, Among):
        text = "not: " * condition.negated + ", ".join(map(_plain, condition.values))
    else:
        return str(condition).removeprefix(name_text(condition.feature) + " ")
    return text + " or missing" * condition.or_missing


def _domain_text(domain: Domain) -> str:
    if domain.low is not None and domain.high is not None:
        low, high = (
            value_text(float(f"{end:.6g}") if isinstance(end, float) else end) for end in (domain.low, domain.high)
        )
        return f"{low} to {high}" + " s" * (domain.kind == "duration")
    listed = ", ".join(map(_plain, domain.levels))
    return listed if 0 < len(listed) <= 60 else f"{domain.n_levels:,} categories"


def _span(condition: Condition, domain: Domain) -> tuple[float, float] | None:
    """Where a range lies between the feature's least and greatest value, from 0 to 1."""
    if not isinstance(condition, Range) or domain.low == domain.high:
        return None
    least: Any = domain.low

    def place(bound: Any, otherwise: float) -> float:
        return otherwise if bound is None else min(max((bound - least) / (domain.high - least), 0.0), 1.0)

    return place(condition.low, 0.0), place(condition.high, 1.0)


def _plain(value: Any) -> str:
    """Without quotes where that leaves no doubt."""
    simple = isinstance(value, str) and re.fullmatch(r'[^\s,:"](?:[^,:"]*[^\s,:"])?', value) and "missing" not in value
    return visible(value) if simple else prediction_text(value)


def _tone(summary: Summary, prediction: Any) -> int:
    return next((n for n, one in enumerate(summary.classes) if one.prediction == prediction), len(summary.classes))
