"""Results as versioned JSON and as CSV. The JSON holds rules as their text, and names no code."""

import datetime as dt
import json
import os
from collections.abc import Callable, Mapping
from dataclasses import asdict, fields
from functools import cache
from pathlib import Path
from typing import Any

from leadline._errors import InputError
from leadline._results.anchor import Anchor, ShortRule, Step
from leadline._results.anchors import Anchors
from leadline._results.audit import Audit
from leadline._results.row import Row
from leadline._results.status import Status
from leadline._results.summary import ClassCoverage, Earlier, Group, Line, Region, Summary
from leadline._results.unit_storage import dump_subject, dump_unit, load_subject, load_unit
from leadline._results.word_storage import dump_word_summary, load_word_summary
from leadline._results.word_summary import WordSummary
from leadline._rules import Between, Domain, Near, Outputs, Rule, Unit

FORMAT_VERSION = 1
MAX_FILE_BYTES = 4 * 2**30
_COUNTS = ("n_samples", "support", "agreeing", "model_rows")
_SHARES = ("precision", "precision_bound", "base_rate")
_SUMMARY_FIELDS = ("method", "prediction", "agreeing", "model_rows", "note")
_SUMMARY_PARTS: dict[str, Any] = {
    "classes": ClassCoverage,
    "domains": Domain,
    "uncovered": Region,
    "tendencies": ShortRule,
    "groups": Group,
}
_DERIVED = ("certified", "observed_precision", "coverage", "thin", "message")  # written for other programs


def to_json(result: Any, *, include_rows: bool) -> str:
    if isinstance(result, Anchor):
        body = {"kind": "anchor", **_dump_anchor(result, include_rows), "audit": _dump_audit(result.audit)}
    elif isinstance(result, Summary):
        body = {"kind": "summary", **_dump_summary(result, include_rows), "audit": _dump_audit(result.audit)}
    elif isinstance(result, WordSummary):
        words = dump_word_summary(result, lambda anchor: _dump_anchor(anchor, include_rows), _dump)
        body = {"kind": "word summary", **words, "audit": _dump_audit(result.audit)}
    else:
        body = {"kind": "anchors", **_dump_anchors(result, include_rows)}
    return json.dumps({"format": "leadline", "format_version": FORMAT_VERSION, **body}, allow_nan=False) + "\n"


def to_csv(result: Any) -> str:
    frame = (Anchors((result,), (0,)) if isinstance(result, Anchor) else result).to_frame().reset_index(names="row")
    text: str = frame.map(_inert).to_csv(index=False, lineterminator="\n")
    return text


def load_result(path: str | os.PathLike[str]) -> Anchor | Anchors | Summary | WordSummary:
    """Read a result that was saved as .json. It runs no code from the file."""
    try:
        if Path(path).stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"it is larger than the limit of {MAX_FILE_BYTES // 2**30} GiB")
        return _load_result(json.loads(Path(path).read_bytes()))
    except OSError as error:
        raise InputError(f"Cannot read {os.fspath(path)}: {error.strerror}.") from error
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"Cannot read {os.fspath(path)} as a leadline result: {cause}.") from error


def _load_result(body: Any) -> Anchor | Anchors | Summary | WordSummary:
    if not isinstance(body, dict) or body.get("format") != "leadline":
        raise InputError("it is some other JSON")
    if body["format_version"] != FORMAT_VERSION:
        raise InputError(f"it has format version {body['format_version']!r}; upgrade leadline to read it")
    parse, audit = cache(Rule.parse), body["audit"] and _load_audit(body["audit"])
    if body["kind"] == "anchor":
        return _load_anchor(body, audit, parse)
    if body["kind"] == "summary":
        return _load_summary(body, audit, parse)
    if body["kind"] == "word summary":
        return load_word_summary(body, audit, lambda anchor: _load_anchor(anchor, audit, parse), _load)
    anchors = [
        _load_anchor(anchor, _load_audit(body["audit"] | anchor["audit"]) if "audit" in anchor else audit, parse)
        for anchor in body["anchors"]
    ]
    return Anchors(tuple(anchors), tuple(_load(anchor["row"]) for anchor in body["anchors"]))


def _dump_anchors(anchors: Anchors, include_rows: bool) -> dict[str, Any]:
    """The first audit serves all. An anchor holds only what differs in its own, such as its input's fingerprint."""
    shared, bodies = _dump_audit(anchors[0].audit) if anchors else {}, []
    for label, anchor in zip(anchors.labels, anchors, strict=True):
        bodies.append({"row": _dump(label), **_dump_anchor(anchor, include_rows)})
        if anchor.audit != anchors[0].audit:
            bodies[-1]["audit"] = {name: own for name, own in _dump_audit(anchor.audit).items() if own != shared[name]}
    return {"audit": shared or None, "anchors": bodies}


def _dump_anchor(anchor: Anchor, include_rows: bool) -> dict[str, Any]:
    subject = anchor.subject
    return {
        "rule": str(anchor.rule),
        "prediction": _dump(anchor.prediction),
        "status": anchor.status.name.lower(),
        **{name: getattr(anchor, name) for name in (*_SHARES, *_COUNTS, *_DERIVED)},
        "values": _dump_row(anchor.values),
        "steps": [vars(step) | {"condition": str(step.condition)} for step in anchor.steps],
        "alternatives": [vars(short) | {"rule": str(short.rule)} for short in anchor.alternatives],
        **{
            name: list(map(_dump_row, getattr(anchor, name)))
            for name in ("examples", "counterexamples")
            if include_rows
        },
        **(
            {"units": list(map(dump_unit, anchor.rule.conditions)), "subject": dump_subject(subject)} if subject else {}
        ),
    }


def _load_anchor(body: dict[str, Any], audit: Audit, parse: Any) -> Anchor:
    figures: dict[str, Any] = {name: int(body[name]) for name in _COUNTS}
    figures |= {name: None if body[name] is None else float(body[name]) for name in _SHARES}
    if "subject" in body:
        parse, figures["subject"] = _rules_of(tuple(map(load_unit, body["units"]))), load_subject(body["subject"])
    return Anchor(
        rule=parse(body["rule"]),
        prediction=_load(body["prediction"]),
        status=Status[body["status"].upper()],
        audit=audit,
        values=_load_row(body["values"]),
        steps=tuple(Step(**step | {"condition": parse(step["condition"]).conditions[0]}) for step in body["steps"]),
        alternatives=tuple(ShortRule(**short | {"rule": parse(short["rule"])}) for short in body["alternatives"]),
        examples=tuple(map(_load_row, body.get("examples", ()))),
        counterexamples=tuple(map(_load_row, body.get("counterexamples", ()))),
        **figures,
    )


def _rules_of(units: tuple[Unit, ...]) -> Callable[[str], Rule]:
    """Stands in for the parser: the text of a unit does not say where in its input it lies."""
    rules = {str(rule): rule for rule in (*(Rule((unit,)) for unit in units), Rule(units))}
    return rules.__getitem__


def _dump_summary(summary: Summary, include_rows: bool) -> dict[str, Any]:
    lines = [
        vars(line) | {"anchor": _dump_anchor(line.anchor, include_rows), "earlier": line.earlier and vars(line.earlier)}
        for line in summary.lines
    ]
    return {
        **{
            name: _dump(getattr(summary, name))
            for name in (*_SUMMARY_FIELDS, "coverage", "observed_precision", "certified")
        },
        "shortfall": summary.shortfall and summary.shortfall.name.lower(),
        "lines": lines,
        **{name: [_dump_row(vars(part)) for part in getattr(summary, name)] for name in _SUMMARY_PARTS},
    }


def _load_summary(body: dict[str, Any], audit: Audit, parse: Any) -> Summary:
    lines = [
        Line(
            _load_anchor(line["anchor"], audit, parse),
            line["added_rows"],
            tuple(line["condition_coverages"]),
            line["accuracy"],
            line["earlier"] and Earlier(**line["earlier"]),
        )
        for line in body["lines"]
    ]
    given = {name: _load(body[name]) for name in _SUMMARY_FIELDS}
    given |= {name: tuple(kind(**_load_row(part)) for part in body[name]) for name, kind in _SUMMARY_PARTS.items()}
    return Summary(tuple(lines), audit, shortfall=body["shortfall"] and Status[body["shortfall"].upper()], **given)


def _dump_audit(audit: Audit) -> dict[str, Any]:
    return vars(audit) | {"options": _dump_row(audit.options)}


def _load_audit(body: dict[str, Any]) -> Audit:
    given = {field.name: body[field.name] for field in fields(Audit)}
    groups: dict[str, Any] = {name: tuple(map(tuple, body[name])) for name in ("linked", "tied")}
    groups |= {"options": _load_row(body["options"]), "excluded": tuple(body["excluded"])}
    return Audit(**given | groups)


def _dump_row(row: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _dump(value) for name, value in row.items()}


def _load_row(body: dict[str, Any]) -> Row:
    return Row((name, _load(value)) for name, value in body.items())


def _dump(value: Any) -> Any:
    """A value, a prediction, a rule, or a tuple of those."""
    if isinstance(value, tuple):
        return list(map(_dump, value))
    if isinstance(value, Rule):
        return {"rule": str(value)}
    if isinstance(value, dt.datetime):
        return {"date": value.isoformat()}
    if isinstance(value, Outputs):
        return {"outputs": [[_dump(key), _dump(part)] for key, part in value.pairs]}
    return {type(value).__name__.lower(): asdict(value)} if isinstance(value, Between | Near) else value


def _load(body: Any) -> Any:
    match body:
        case {"date": text}:
            return dt.datetime.fromisoformat(text)
        case {"outputs": pairs}:
            return Outputs(tuple((_load(key), _load(part)) for key, part in pairs))
        case {"between": bounds}:
            return Between(**bounds)
        case {"near": bounds}:
            return Near(**bounds)
        case {"rule": text}:
            return Rule.parse(text)
        case list():
            return tuple(map(_load, body))
        case dict():
            raise InputError(f"{str(body)[:40]} is not a value")
    return body


def _inert(cell: Any) -> Any:
    """A spreadsheet runs text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
