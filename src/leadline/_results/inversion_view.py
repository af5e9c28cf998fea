"""What an inversion shows. Values are never rounded, since a rounded answer may miss the target."""

from collections.abc import Iterator
from dataclasses import replace

from leadline._report import Block, Facts, Grid, Note, View, percent
from leadline._results.inversion import Answer, Inversion, Outcome, TargetRegion
from leadline._results.inversion_plot import plots
from leadline._results.value_views import counted, exact_text, values_grid
from leadline._results.views import record
from leadline._rules import Domain, name_text, prediction_text, value_text, visible

MAX_REGIONS, MAX_LIMITS, MAX_LEVELS = 100, 100, 8
GUIDE = (
    "Values are written in full, so they can be typed back in. Distance adds up the changes: a number's in units of "
    "its median deviation in the data, and 1 for another category. A region is meant together with the constraints. "
    "In an exact one every input has the target; a certified one passed the test of an anchor; an observed one was "
    "only counted on the data. Its share is that of the data's rows which lie in it."
)


def inversion_view(found: Inversion) -> View:
    blocks: list[Block] = [Note(found.message), Facts(_facts(found))]
    blocks += [*(Note(visible(note)) for note in found.notes), *plots(found)]
    if found.answers:
        blocks.append(_changes(found, found.near) if found.near else _answers(found))
    blocks += _regions(found)
    if found.status is not Outcome.FOUND and found.method != "table":
        blocks.append(_limits(found))
    badge = found.status.value + ", proved nearest" * found.proved_nearest
    audit = record(found.audit) | {"Rows put to the model": f"{found.model_rows:,}"}
    return View(f"Target: {prediction_text(found.target)}", badge, found.status is Outcome.FOUND, blocks, audit, GUIDE)


def _facts(found: Inversion) -> dict[str, str]:
    facts = {"Method": visible(found.method), "Constraints": visible(" and ".join(found.constraints)) or "none"}
    if found.near and found.near.output is not None:
        facts["The given row's output"] = exact_text(found.near.output)
    return facts


def _answers(found: Inversion) -> Grid:
    rows, outputs = zip(*((answer.values, exact_text(answer.output)) for answer in found.answers), strict=True)
    return values_grid("Answers", rows, found.columns, beside={"output": outputs})


def _changes(found: Inversion, near: Answer) -> Grid:
    def change(answer: Answer, name: str) -> str:
        return f"{name_text(name)}: {exact_text(near.values[name])} → {exact_text(answer.values[name])}"

    lines = [
        (
            str(number),
            "\n".join(change(answer, name) for name in answer.changed) or "nothing",
            exact_text(answer.output),
            f"{answer.distance or 0:.4g}",
        )
        for number, answer in enumerate(found.answers, 1)
    ]
    return Grid("Answers, nearest first", ("", "what changes", "output", "distance"), lines, 3, n_brief_columns=4)


def _regions(found: Inversion) -> Iterator[Grid]:
    if not (shown := found.regions[:MAX_REGIONS]):
        return
    lines = [(str(n), str(region.rule), _holds(region), percent(region.share)) for n, region in enumerate(shown, 1)]
    rules = Grid(counted(len(found.regions), "region"), ("", "rule", "holds", "share"), lines, 2, n_brief_columns=4)
    title = "A representative of each" if len(shown) > 1 else "Its representative"
    representatives = values_grid(title, [region.representative for region in shown], found.columns)
    for grid in (rules, representatives):
        yield replace(grid, n_unlisted=len(found.regions) - len(shown), rest="Save as .json to see them all.")


def _holds(region: TargetRegion) -> str:
    if region.exact or region.anchor is None:
        return "exact" if region.exact else "not certified"
    anchor = region.anchor
    if anchor.certified:
        return f"certified{', thin' * anchor.thin}, ≥ {percent(anchor.precision_bound)}"
    counts = f"on {anchor.agreeing:,} of {anchor.support:,} rows"
    return f"not certified, {counts}" if anchor.n_samples else f"observed {counts}"


def _limits(found: Inversion) -> Grid:
    lines = [(name_text(domain.name), _extent(domain)) for domain in found.domains[:MAX_LIMITS]]
    title, n_unlisted = "Limits, where the constraints set no others", len(found.domains) - len(lines)
    return Grid(title, ("feature", "in the data"), lines, 2, 2, n_unlisted, "Save as .json to see them all.")


def _extent(domain: Domain) -> str:
    if domain.kind != "category":
        return f"{exact_text(domain.low)} to {exact_text(domain.high)}"
    if 0 < len(domain.levels) <= MAX_LEVELS:
        return ", ".join(map(value_text, domain.levels))
    return f"its {counted(domain.n_levels, 'value')}"
