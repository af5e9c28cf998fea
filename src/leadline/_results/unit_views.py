"""What the anchors of texts, images, series and users' own kinds show."""

from collections.abc import Sequence

from leadline._report import Block, Facts, Gallery, Grid, Note, View, percent
from leadline._results.anchor import Anchor
from leadline._results.anchors import Anchors
from leadline._results.drawings import drawing_of
from leadline._results.status import perturbation
from leadline._results.value_views import counted
from leadline._results.views import cell_text, first_few, gains, headed, measured, prediction_of, record, rough
from leadline._rules import Picture, Subject, visible

MAX_CARDS = 48
GUIDE = (
    "Precision is how often the model gives the prediction while the parts that the rule names are kept and the "
    "others are hidden at random. It speaks of this perturbation alone. A figure with ~ is an estimate from 20 to "
    "100 samples."
)


def unit_anchor_view(anchor: Anchor, subject: Subject) -> View:
    blocks: list[Block] = [drawing] if (drawing := drawing_of(anchor)) else []
    if anchor._has_rule:
        blocks += [_steps(anchor, subject), _figures(anchor, subject)]
    return headed(anchor, [*blocks, Note(anchor.message)], GUIDE)


def _steps(anchor: Anchor, subject: Subject) -> Grid:
    first = rough(anchor.base_rate) if anchor.steps else percent(anchor.precision)
    lines: list[Sequence[str]] = [("", "", f"no {visible(subject.noun)} kept", first, "")]
    for number, (step, gain) in enumerate(zip(anchor.steps, gains(anchor), strict=True), 1):
        precision = percent(step.precision) if number == len(anchor.steps) else rough(step.precision)
        lines.append(("AND" if number > 1 else "IF", str(number), visible(str(step.condition)), precision, gain))
    lines.append(("THEN", "", prediction_of(anchor), "", ""))
    return Grid("", ("", "", "condition", "precision", "adds"), lines, n_text_columns=3)


def _figures(anchor: Anchor, subject: Subject) -> Facts:
    facts = {"Precision": measured(anchor) if anchor.n_samples else "not measured"}
    if anchor.audit.n_rows:
        facts["On real inputs"] = f"{percent(anchor.observed_precision)} ({anchor.agreeing:,} of {anchor.support:,})"
        facts["Coverage"] = f"{percent(anchor.coverage)} of {anchor.audit.n_rows:,} inputs"
    else:
        facts |= {"Kept": _kept(anchor, subject), "Model asked about": f"{anchor.model_rows:,} inputs"}
    return Facts(facts | {"Decision explained": visible(anchor.audit.decision)})


def _kept(anchor: Anchor, subject: Subject) -> str:
    return f"{len(anchor.rule.conditions):,} of {subject.n_units:,} {visible(subject.noun)}s"


def unit_anchors_view(anchors: Anchors) -> View:
    """Rules are not grouped as for rows: two inputs' units may read the same and still differ."""
    labels, n_certified = list(map(cell_text, anchors.labels)), sum(anchor.certified for anchor in anchors)
    lines = [_line(label, anchor) for label, anchor in zip(labels, anchors, strict=True)]
    header = ("input", "rule", "prediction", "status", "precision", "at least", "model rows")
    blocks: list[Block] = [Grid("", header, lines, n_text_columns=4, n_brief_columns=5), *_perturbations(anchors)]
    cards = [
        (f"Input {label}: {prediction_of(anchor)}" + " (not certified)" * (not anchor.certified), drawing)
        for label, anchor in zip(labels[:MAX_CARDS], anchors, strict=False)
        if (drawing := drawing_of(anchor))
    ]
    if cards:
        blocks.insert(0, Gallery(cards, len(cards) + len(labels[MAX_CARDS:])))
    shared = {name: value for name, value in record(anchors[0].audit).items() if "fingerprint" not in name}
    title, badge = f"Anchors of {counted(len(anchors), 'input')}", f"{n_certified:,} certified"
    return View(title, badge, n_certified == len(anchors), blocks, shared, GUIDE)


def _line(label: str, anchor: Anchor) -> Sequence[str]:
    rule = visible(str(anchor.rule)) if anchor._has_rule else ""
    if anchor.subject and anchor.steps and isinstance(anchor.subject.shown, Picture):
        rule = _kept(anchor, anchor.subject)  # a segment's name says little without its picture
    figures = percent(anchor.precision), percent(anchor.precision_bound if anchor.n_samples else None)
    return label, rule, prediction_of(anchor), anchor.status.value, *figures, f"{anchor.model_rows:,}"


def _perturbations(anchors: Anchors) -> list[Block]:
    """Each input gets the mildest one that moves the model, so they may differ."""
    sharing: dict[str, list[object]] = {}
    for label, anchor in zip(anchors.labels, anchors, strict=True):
        if anchor.subject:
            sharing.setdefault(perturbation(anchor.subject, others=True), []).append(label)
    if len(sharing) == 1:
        return [Note(f"Perturbation: {next(iter(sharing))}.")]
    lines = [(text, first_few(labels), f"{len(labels):,}") for text, labels in sharing.items()]
    return [Grid("", ("perturbation", "which inputs", "inputs"), lines, 2, n_brief_columns=3)] * bool(lines)
