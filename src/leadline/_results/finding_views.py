"""The parts that the views of a comparison and of a label check share: swaps and findings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from leadline._report import Bar, Bars, Block, Grid, percent
from leadline._results.anchor import Anchor
from leadline._results.changes import Finding, Swap
from leadline._results.views import example_grids, prediction_of
from leadline._rules import value_text

MAX_SWAPS, MAX_ALSO = 10, 3
OTHER_TONE, MAIN_TONE, RIGHT_TONE, ALSO_TONE, DOUBTED_TONE = 0, 1, 2, 3, 5


def swaps_grid(swaps: Sequence[Swap], n_rows: int, sides: tuple[str, str]) -> Grid:
    """The rarest swaps share the last line."""
    numbers, judged = swaps[0].direction is not None, swaps[0].before_right is not None
    header = ["shift", "on average"] if numbers else list(sides)
    header += ["rows", "of all rows", *["of that class"] * (not numbers)]
    header += [f"{side} {'nearer' if numbers else 'right'}" for side in sides if judged]

    def line(names: Sequence[str], group: Sequence[Swap], own_rate: str) -> list[str]:
        n_changed = sum(swap.n_changed for swap in group)
        right = sum(swap.before_right or 0 for swap in group), sum(swap.after_right or 0 for swap in group)
        shares = [percent(n_changed / n_rows), *[own_rate] * (not numbers)]
        return [*names, f"{n_changed:,}", *shares, *(f"{count:,}" for count in right if judged)]

    shown = swaps if len(swaps) <= MAX_SWAPS + 1 else swaps[:MAX_SWAPS]
    lines = [line(_names(swap), [swap], percent(swap.rate)) for swap in shown]
    if rest := swaps[len(shown) :]:
        lines.append(line((f"{len(rest):,} other swaps", ""), rest, ""))
    return Grid("", header, lines, n_text_columns=2)


def finding_bars(title: str, finding: Finding, noun: str = "rows") -> Bars:
    tone = MAIN_TONE if finding.doubt is None else DOUBTED_TONE
    others = f"the other {noun}" + ("" if finding.direction else f" of {value_text(finding.before)}")
    rates = [
        (f"on {others}", finding.other_rate, OTHER_TONE),
        (f"on held-out {noun}", finding.held_out_rate, tone),
        ("under change", finding.rate_under_change, tone),
        ("for a baseline model, at most", finding.baseline_rate, OTHER_TONE),
    ]
    bars = [Bar(_change(finding), finding.rate, _counted(finding, noun), tone)]
    bars += [Bar(label, rate, percent(rate), own_tone) for label, rate, own_tone in rates if rate is not None]
    bars += _judged(finding)
    for swap in finding.also[:MAX_ALSO]:
        text = f"{_counted(swap, noun)}; others {percent(swap.other_rate)}"
        bars.append(Bar(f"also {_change(swap)}", swap.rate, text, ALSO_TONE))
    if rest := finding.also[MAX_ALSO:]:
        n_rows = sum(swap.n_changed for swap in rest)
        most = max(swap.rate for swap in rest)
        bars.append(Bar(f"also {len(rest)} more", most, f"up to {percent(most)} ({n_rows:,} {noun})", ALSO_TONE))
    return Bars(f"{title}: {finding.rule}", bars, header=("change", "rate"))


def anchor_grids(finding: Finding, include_rows: bool) -> Iterator[Block]:
    anchors = {"before": finding.before_anchor, "after": finding.after_anchor}
    if not (given := {side: anchor for side, anchor in anchors.items() if anchor}):
        return
    columns = [("IF", "THEN", ""), *map(_anchor_cells, given.values())]
    header = ("", *(f"{side}, for one changed row" for side in given))
    yield Grid("", header, list(zip(*columns, strict=True)), n_text_columns=len(header))
    for side, anchor in given.items() if include_rows else ():
        grids = (grid for grid in example_grids(anchor) if isinstance(grid, Grid))
        yield from (replace(grid, title=f"{grid.title}, {side}") for grid in grids)


def _anchor_cells(anchor: Anchor) -> tuple[str, str, str]:
    verdict = "certified" + ", thin" * anchor.thin if anchor.certified else f"not certified: {anchor.status}"
    rule = str(anchor.rule) if anchor._has_rule else ""
    return rule, prediction_of(anchor), f"{verdict}; covers {percent(anchor.coverage)}"


def _judged(finding: Finding) -> Iterator[Bar]:
    for side, right in {"before": finding.before_right, "after": finding.after_right}.items():
        if right is not None:
            label = f"{side} was {'nearer' if finding.direction else 'right'}"
            yield Bar(label, right / finding.n_changed, f"{right:,} of {finding.n_changed:,} changed", RIGHT_TONE)


def _counted(swap: Swap, noun: str) -> str:
    return f"{percent(swap.rate)} ({swap.n_changed:,} of {swap.n_rows:,} {noun})"


def _change(swap: Swap) -> str:
    return (", on average " if swap.direction else " → ").join(_names(swap))


def _names(swap: Swap) -> tuple[str, str]:
    if swap.direction is None:
        return value_text(swap.before), value_text(swap.after)
    # Enough digits that a small shift of a large number shows.
    digits = next((n for n in range(4, 17) if f"{swap.before:.{n - 1}g}" != f"{swap.after:.{n - 1}g}"), 4)
    return swap.direction, " → ".join(value_text(float(f"{mean:.{digits}g}")) for mean in (swap.before, swap.after))
