"""What a comparison and a label check show."""

from collections.abc import Iterator
from dataclasses import replace

from leadline._report import Block, Facts, Grid, Note, View, percent
from leadline._results.audit import Audit
from leadline._results.changes import Doubt
from leadline._results.comparison import Comparison
from leadline._results.finding_views import anchor_grids, finding_bars, swaps_grid
from leadline._results.label_check import LabelCheck
from leadline._results.value_views import counted
from leadline._results.views import cell_text, record
from leadline._rules import value_text, visible

MAX_SUSPECTS = 200  # in a page
FINDINGS_GUIDE = (
    "A finding is a rule within which a change is commoner than among the other rows. For classes, its rates are "
    "among the rows that had the class before the arrow. Held-out rows played no part in suggesting the rule."
)
COMPARISON_GUIDE = (
    f"{FINDINGS_GUIDE} Under change is the rate once any row is changed to meet the rule: if it is far lower, the "
    "rule's columns may only go along with the cause. IF and THEN give each model's anchor for one changed row."
)
LABELS_GUIDE = (
    f"{FINDINGS_GUIDE} An arrow leads from what was expected to the label. Rows are counted from 0. The higher a "
    "suspect's score, the likelier that its label is wrong."
)
REASONS = {
    Doubt.BASELINE: "A baseline model changes these rows about as often, so refitting alone may explain it.",
    Doubt.CLOSE_CALLS: "Only close calls changed here, which any refitting may tip.",
}
TRUSTED = {"model": "a model", "sample": "a sample", "nothing": "nothing; each label is judged by the other rows"}


def comparison_view(comparison: Comparison, include_rows: bool) -> View:
    n_rows = comparison.audit.n_rows
    blocks: list[Block] = []
    if comparison.swaps:
        blocks.append(swaps_grid(comparison.swaps, n_rows, ("before", "after")))
        blocks.append(_shares("Changed", comparison.n_changed, comparison.n_systematic, comparison))
    if not comparison.findings:
        blocks.append(Note(_nothing_found(comparison)))
    for number, finding in enumerate(comparison.findings, 1):
        blocks += [finding_bars(f"Finding {number}", finding), *anchor_grids(finding, include_rows)]
    blocks += [*_doubted(comparison), *_unseen(comparison), *_notes(comparison)]
    before, after = comparison.before_name, comparison.after_name
    title = visible(f"From {before} to {after}" if before != after else f"{before}, before and after")
    badge = _n_findings(comparison) + f", {len(comparison.doubted)} doubted" * bool(comparison.doubted)
    badge += f", {len(comparison.unseen)} where data is scarce" * bool(comparison.unseen)
    good = not comparison.findings and not comparison.unseen
    return View(title, badge, good, blocks, _record(comparison.audit), COMPARISON_GUIDE)


def label_check_view(check: LabelCheck) -> View:
    blocks: list[Block] = []
    if check.swaps:
        blocks.append(swaps_grid(check.swaps, check.audit.n_rows, ("expected", "label")))
    n_systematic = sum(suspect.finding is not None for suspect in check.details)
    shares = _shares("Suspect", len(check.details), n_systematic, check)
    blocks.append(Facts({**shares.facts, "Trusted": TRUSTED[check.trusted]}))
    if not check.findings:
        blocks.append(Note(_nothing_departs(check)))
    blocks += [finding_bars(f"Finding {number}", finding) for number, finding in enumerate(check.findings, 1)]
    blocks += [*_notes(check), *_suspects(check)]  # a long list must not bury what it cannot show
    badge = f"{_n_findings(check)}, {counted(len(check.details), 'suspect')}"
    good = not check.findings and not check.details
    return View(f"Labels of {check.audit.n_rows:,} rows", badge, good, blocks, _record(check.audit), LABELS_GUIDE)


def _n_findings(result: Comparison | LabelCheck) -> str:
    return counted(len(result.findings), "finding") if result.findings else "no findings"


def _shares(name: str, n_changed: int, n_systematic: int, result: Comparison | LabelCheck) -> Facts:
    facts = {name: f"{percent(result.rate)} ({n_changed:,} of {result.audit.n_rows:,} rows){_beyond(result)}"}
    parts = ("Systematic", n_systematic, "within"), ("Scattered", n_changed - n_systematic, "outside")
    for part, count, where in parts if n_changed else ():
        facts[part] = f"{percent(count / n_changed)} of those ({count:,}), {where} the findings"
    return Facts(facts)


def _beyond(result: Comparison | LabelCheck) -> str:
    return "" if result.tolerance is None else f" by more than {value_text(result.tolerance)}"


def _nothing_found(comparison: Comparison) -> str:
    if not comparison.n_changed:
        return f"No findings: none of the {comparison.audit.n_rows:,} rows changed{_beyond(comparison)}."
    if comparison.doubted:
        return "No findings but doubted ones, which may be no more than the usual variation between fits."
    return "No findings: the changes are scattered. No rule was confirmed within which they gather."


def _nothing_departs(check: LabelCheck) -> str:
    if check.trusted == "nothing":
        return "No findings: those need a trusted model or sample." + " No label is suspect." * (not check.details)
    if not check.details:
        return "No findings, and no label is suspect."
    return "No findings: no rule was confirmed within which the suspects gather."


def _doubted(comparison: Comparison) -> Iterator[Block]:
    for finding in comparison.doubted:
        yield finding_bars(f"Doubted ({finding.doubt})", finding)
        yield from [Note(REASONS[finding.doubt])] if finding.doubt else []


def _unseen(comparison: Comparison) -> Iterator[Block]:
    for finding in comparison.unseen:
        yield finding_bars("Where data is scarce", finding, "made-up rows")
        yield Note(f"Counted on made-up rows: the rule matches {finding.support or 'none'} of the real ones.")


def _suspects(check: LabelCheck) -> Iterator[Grid]:
    lines = [
        (
            str(suspect.row),
            cell_text(suspect.label),
            cell_text(float(f"{suspect.expected:.6g}") if isinstance(suspect.expected, float) else suspect.expected),
            f"{suspect.score:.2f}",
            "" if suspect.finding is None else str(suspect.finding + 1),
        )
        for suspect in check.details[:MAX_SUSPECTS]
    ]
    if lines:
        header, n_unlisted = ("row", "label", "expected", "score", "finding"), len(check.details) - len(lines)
        yield Grid("Suspects, worst first", header, lines, 3, n_brief_columns=5, n_unlisted=n_unlisted)


def _notes(result: Comparison | LabelCheck) -> Iterator[Note]:
    named = {condition.feature for finding in result.findings for condition in finding.rule.conditions}
    # Ties between columns matter only where rows were changed.
    changed = any(finding.rate_under_change is not None for finding in result.findings)
    audit = result.audit if changed else replace(result.audit, tied=())
    notes = filter(None, [*map(visible, result.notes), audit.notes(named)])
    yield from (Note(note, "" if number else "Notes") for number, note in enumerate(notes))


def _record(audit: Audit) -> dict[str, str]:
    entries = record(audit) | ({} if audit.linked else {"Changed together": ""})
    entries["Options"] = entries["Options"].removeprefix(f"min_precision={audit.min_precision}, ")
    return {name.replace("explained", "compared"): value for name, value in entries.items() if value}
