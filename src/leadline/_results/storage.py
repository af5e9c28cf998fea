"""Results as versioned JSON and as CSV. The JSON holds rules as their text, and names no code."""

import json
import os
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd

from leadline._errors import InputError
from leadline._report.soundness import check_blocks
from leadline._results.anchor import Anchor, ShortRule, Step
from leadline._results.anchors import Anchors
from leadline._results.audit import Audit
from leadline._results.changes import Finding, Swap
from leadline._results.codec import Codec, Form, dump_row, dump_value, load_count, load_row, load_share, load_value
from leadline._results.comparison import Comparison
from leadline._results.extrapolation import Extrapolation
from leadline._results.inversion import Inversion
from leadline._results.label_check import LabelCheck
from leadline._results.network_diff import NetworkDiff
from leadline._results.probe import Probe
from leadline._results.report import Report
from leadline._results.result import Result
from leadline._results.row import Row
from leadline._results.scaling_law import ScalingLaw
from leadline._results.solutions import Solutions
from leadline._results.status import Status
from leadline._results.summary import Summary
from leadline._results.unit_storage import dump_subject, dump_unit, load_subject, load_unit
from leadline._results.word_summary import WordSummary
from leadline._rules import Prediction, Rule, Unit

FORMAT_VERSION = 1
MAX_FILE_BYTES = 4 * 2**30
_COUNTS = ("n_samples", "support", "agreeing", "model_rows")
_SHARES = ("precision", "precision_bound", "base_rate")
_PART_SHARES = ("precision", "observed_precision", "coverage")
# What code raises when it is given data of another shape than it expects.
DAMAGE = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)

# A result of these kinds needs no code here: it is stored by its type hints.
_KINDS: dict[str, type[Result]] = {
    "word summary": WordSummary,
    "comparison": Comparison,
    "label check": LabelCheck,
    "inversion": Inversion,
    "solutions": Solutions,
    "report": Report,
    "network diff": NetworkDiff,
    "probe": Probe,
    "extrapolation": Extrapolation,
    "scaling law": ScalingLaw,
}
_DERIVED: dict[type, tuple[str, ...]] = {  # written for other programs
    Anchor: ("certified", "observed_precision", "coverage", "thin", "message"),
    Summary: ("coverage", "observed_precision", "certified"),
    WordSummary: ("coverage", "observed_precision", "certified"),
    Comparison: ("rate",),
    LabelCheck: ("rate", "suspects"),
    Finding: ("rate", "excess"),
    Swap: ("rate",),
    Inversion: ("message",),
    Solutions: ("complete", "n_points"),
    NetworkDiff: ("same", "message"),
    Probe: ("readout", "message"),
    ScalingLaw: ("holds",),
}


def to_json(result: Any, *, include_rows: bool, **beside: Any) -> str:
    """What is given `beside` the result is for other programs, and is not read back."""
    if isinstance(result, Anchor):
        body = {"kind": "anchor", **dump_anchor(result, include_rows), "audit": _dump_audit(result.audit)}
    elif isinstance(result, Summary):
        body = {"kind": "summary", **_summary_codec(result.audit, include_rows).dump(result, Summary)}
    elif isinstance(result, Anchors):
        body = {"kind": "anchors", **_dump_anchors(result, include_rows)}
    else:
        kind = next(name for base in type(result).__mro__ for name, known in _KINDS.items() if known is base)
        body = {"kind": kind, **_codec(getattr(result, "audit", None), include_rows).dump(result, _KINDS[kind])}
    head = {"format": "leadline", "format_version": FORMAT_VERSION}
    return json.dumps({**head, **beside, **body}, allow_nan=False) + "\n"


def to_csv(result: Any) -> str:
    with pd.option_context("mode.string_storage", "python"):  # Arrow refuses half of a surrogate pair
        frame = (Anchors((result,), (0,)) if isinstance(result, Anchor) else result).to_frame()
        frame = frame.reset_index(names=frame.index.name or "row", allow_duplicates=True)
        text: str = frame.map(_inert).rename(columns=_inert).to_csv(index=False, lineterminator="\n")
    return text


def load_result(path: str | os.PathLike[str]) -> Result:
    """Read a result that was saved as .json. It runs no code from the file."""
    try:
        if Path(path).stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"it is larger than the limit of {MAX_FILE_BYTES // 2**30} GiB")
        return _checked(_load_result(json.loads(Path(path).read_bytes())))
    except OSError as error:
        raise InputError(f"Cannot read {os.fspath(path)}: {error.strerror}.") from error
    except DAMAGE as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"Cannot read {os.fspath(path)} as a leadline result: {cause}.") from error


def _checked(result: Result) -> Result:
    """Types do not say that the parts agree. The view reads them all, so a damaged file fails here and not in use."""
    try:
        view = result._view(include_rows=True)
    except DAMAGE as error:
        raise InputError(f"its parts do not fit together ({type(error).__name__}: {str(error)[:80]})") from error
    check_blocks(view.blocks)
    return result


def _load_result(body: Any) -> Result:
    if not isinstance(body, dict) or body.get("format") != "leadline":
        raise InputError("it is some other JSON")
    if body["format_version"] != FORMAT_VERSION:
        raise InputError(f"it has format version {body['format_version']!r}; upgrade leadline to read it")
    parse = cache(Rule.parse)
    audit: Any = _load_audit(body["audit"]) if body.get("audit") else None
    if audit is None and body["kind"] in ("anchor", "summary"):
        raise KeyError("audit")
    if body["kind"] == "anchor":
        return load_anchor(body, audit, parse)
    if body["kind"] == "summary":
        summary: Summary = _summary_codec(audit).load(body, Summary, "result")
        return summary
    if body["kind"] == "anchors":
        anchors = tuple(_load_member(anchor, audit, parse) for anchor in body["anchors"])
        return Anchors(anchors, tuple(load_value(anchor["row"]) for anchor in body["anchors"]))
    if body["kind"] not in _KINDS:
        raise InputError(f"it is of the kind {body['kind']!r}; upgrade leadline to read it")
    result: Result = _codec(audit).load(body, _KINDS[body["kind"]], "result")
    return result


def _codec(audit: Audit | None, include_rows: bool = False) -> Codec:
    def dump(anchor: Anchor) -> Any:
        # The explained row is a reference row here, since the user did not pick it.
        return _dump_member(anchor if include_rows else replace(anchor, values=Row()), audit, include_rows)

    return Codec({Anchor: Form(dump, lambda body: _load_member(body, audit, Rule.parse))}, _DERIVED)


def _summary_codec(audit: Audit, include_rows: bool = False) -> Codec:
    anchor = Form(partial(dump_anchor, include_rows=include_rows), partial(load_anchor, audit=audit, parse=Rule.parse))
    return Codec({Anchor: anchor, Rule: Form(dump_value, partial(load_value, hint=Rule))}, _DERIVED)


def _dump_anchors(anchors: Anchors, include_rows: bool) -> dict[str, Any]:
    bodies = [
        {"row": dump_value(label), **_dump_member(anchor, anchors[0].audit, include_rows)}
        for label, anchor in zip(anchors.labels, anchors, strict=True)
    ]
    return {"audit": _dump_audit(anchors[0].audit) if anchors else None, "anchors": bodies}


def _dump_member(anchor: Anchor, audit: Audit | None, include_rows: bool) -> dict[str, Any]:
    """One audit serves a whole result. An anchor holds only what differs in its own, such as a fingerprint."""
    body = dump_anchor(anchor, include_rows)
    if anchor.audit != audit:
        shared = _dump_audit(audit).items()
        body["audit"] = dict(entry for entry in _dump_audit(anchor.audit).items() if entry not in shared)
    return body


def _load_member(body: dict[str, Any], audit: Audit | None, parse: Any) -> Anchor:
    if audit is None or "audit" in body:
        audit = _load_audit(_dump_audit(audit) | body["audit"])
    return load_anchor(body, audit, parse)


def dump_anchor(anchor: Anchor, include_rows: bool) -> dict[str, Any]:
    subject = anchor.subject
    return {
        "rule": str(anchor.rule),
        "prediction": dump_value(anchor.prediction),
        "status": anchor.status.name.lower(),
        **{name: getattr(anchor, name) for name in (*_SHARES, *_COUNTS, *_DERIVED[Anchor])},
        "values": dump_row(anchor.values),
        **({"outside": anchor.outside} if anchor.outside else {}),
        "steps": [vars(step) | {"condition": str(step.condition)} for step in anchor.steps],
        "alternatives": [vars(short) | {"rule": str(short.rule)} for short in anchor.alternatives],
        **{
            name: list(map(dump_row, getattr(anchor, name))) for name in ("examples", "counterexamples") if include_rows
        },
        **(
            {"units": list(map(dump_unit, anchor.rule.conditions)), "subject": dump_subject(subject)} if subject else {}
        ),
    }


def load_anchor(body: dict[str, Any], audit: Audit, parse: Any) -> Anchor:
    figures: dict[str, Any] = {name: load_count(body[name]) for name in _COUNTS}
    figures |= _shares(body, _SHARES)
    if "subject" in body:
        parse, figures["subject"] = _rules_of(tuple(map(load_unit, body["units"]))), load_subject(body["subject"])
    return Anchor(
        rule=parse(body["rule"]),
        prediction=load_value(body["prediction"], Prediction | None),
        status=Status[body["status"].upper()],
        audit=audit,
        values=load_row(body["values"]),
        outside=tuple(map(str, body.get("outside", ()))),
        steps=tuple(Step(parse(step["condition"]).conditions[0], **_shares(step)) for step in body["steps"]),
        alternatives=tuple(
            ShortRule(parse(short["rule"]), support=load_count(short["support"]), **_shares(short))
            for short in body["alternatives"]
        ),
        examples=tuple(map(load_row, body.get("examples", ()))),
        counterexamples=tuple(map(load_row, body.get("counterexamples", ()))),
        **figures,
    )


def _shares(body: dict[str, Any], names: tuple[str, ...] = _PART_SHARES) -> dict[str, Any]:
    return {name: load_share(body[name]) for name in names}


def _rules_of(units: tuple[Unit, ...]) -> Callable[[str], Rule]:
    """Stands in for the parser: the text of a unit does not say where in its input it lies."""
    rules = {str(rule): rule for rule in (*(Rule((unit,)) for unit in units), Rule(units))}
    return rules.__getitem__


def _dump_audit(audit: Audit | None) -> Any:
    return Codec({}, {}).dump(audit, Audit) or {}


def _load_audit(body: Any) -> Audit:
    audit: Audit = Codec({}, {}).load(body, Audit, "audit")
    return audit


def _inert(cell: Any) -> Any:
    """A spreadsheet runs text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
