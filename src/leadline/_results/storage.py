"""Results as versioned JSON and as CSV. The JSON holds rules as their text, and names no code."""

import datetime as dt
import json
import os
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
from leadline._rules import Between, Near, Outputs, Rule

FORMAT_VERSION = 1
MAX_FILE_BYTES = 4 * 2**30
_COUNTS = ("n_samples", "support", "agreeing", "model_rows")
_SHARES = ("precision", "precision_bound", "base_rate")
_DERIVED = ("certified", "observed_precision", "coverage", "thin", "message")  # written for other programs


def to_json(result: Any, *, include_rows: bool) -> str:
    if isinstance(result, Anchor):
        body = {"kind": "anchor", **_dump_anchor(result, include_rows), "audit": _dump_audit(result.audit)}
    else:
        anchors = [
            {"row": _dump(row), **_dump_anchor(a, include_rows)} for row, a in zip(result.labels, result, strict=True)
        ]
        body = {"kind": "anchors", "audit": _dump_audit(result[0].audit) if anchors else None, "anchors": anchors}
    return json.dumps({"format": "leadline", "format_version": FORMAT_VERSION, **body}, allow_nan=False) + "\n"


def to_csv(result: Any) -> str:
    frame = (Anchors((result,), (0,)) if isinstance(result, Anchor) else result).to_frame().reset_index(names="row")
    text: str = frame.map(_inert).to_csv(index=False, lineterminator="\n")
    return text


def load_result(path: str | os.PathLike[str]) -> Anchor | Anchors:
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


def _load_result(body: Any) -> Anchor | Anchors:
    if not isinstance(body, dict) or body.get("format") != "leadline":
        raise InputError("it is some other JSON")
    if body["format_version"] != FORMAT_VERSION:
        raise InputError(f"it has format version {body['format_version']!r}; upgrade leadline to read it")
    parse, audit = cache(Rule.parse), body["audit"] and _load_audit(body["audit"])
    if body["kind"] == "anchor":
        return _load_anchor(body, audit, parse)
    anchors = body["anchors"]
    return Anchors(tuple(_load_anchor(a, audit, parse) for a in anchors), tuple(_load(a["row"]) for a in anchors))


def _dump_anchor(anchor: Anchor, include_rows: bool) -> dict[str, Any]:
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
    }


def _load_anchor(body: dict[str, Any], audit: Audit, parse: Any) -> Anchor:
    figures: dict[str, Any] = {name: int(body[name]) for name in _COUNTS}
    figures |= {name: None if body[name] is None else float(body[name]) for name in _SHARES}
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


def _dump_audit(audit: Audit) -> dict[str, Any]:
    return vars(audit) | {"options": _dump_row(audit.options)}


def _load_audit(body: dict[str, Any]) -> Audit:
    given = {field.name: body[field.name] for field in fields(Audit)}
    groups: dict[str, Any] = {name: tuple(map(tuple, body[name])) for name in ("linked", "tied")}
    groups |= {"options": _load_row(body["options"]), "excluded": tuple(body["excluded"])}
    return Audit(**given | groups)


def _dump_row(row: Row) -> dict[str, Any]:
    return {name: _dump(value) for name, value in row.items()}


def _load_row(body: dict[str, Any]) -> Row:
    return Row((name, _load(value)) for name, value in body.items())


def _dump(value: Any) -> Any:
    """A value or a prediction."""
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
        case dict() | list():
            raise InputError(f"{str(body)[:40]} is not a value")
    return body


def _inert(cell: Any) -> Any:
    """A spreadsheet runs text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
