"""The units and the subject of an anchor as JSON. Whatever is read is checked, since pictures are drawn from it."""

import base64
import math
from typing import Any

from leadline._errors import InputError
from leadline._report import open_png
from leadline._results.codec import load_count
from leadline._rules import Condition, Passage, Picture, Segment, Shown, Subject, Traces, Unit, Window, Word

MAX_MASK_PIXELS = 2**28


def dump_unit(unit: Condition) -> dict[str, Any]:
    """A user's own subclass is stored as the kind that it extends."""
    match unit:
        case Word():
            return {"kind": "word", "name": unit.feature, "word": unit.word, "span": _numbers(unit.span)}
        case Segment():
            return {"kind": "segment", "name": unit.feature, "shape": _numbers(unit.shape), "runs": _numbers(unit.runs)}
        case Window():
            return {"kind": "window", "name": unit.feature, "channel": int(unit.channel), "span": _numbers(unit.span)}
    return {"kind": "unit", "name": unit.feature}


def load_unit(body: dict[str, Any]) -> Unit:
    name = _typed(body["name"], str)
    match body["kind"]:
        case "word":
            return Word(name, _typed(body["word"], str), None if body["span"] is None else _pair(body["span"]))
        case "segment":
            return _load_segment(name, _pair(body["shape"]), tuple(map(load_count, body["runs"])))
        case "window":
            return Window(name, load_count(body["channel"]), _pair(body["span"]))
        case "unit":
            return Unit(name)
    raise InputError(f"it has a unit of the kind {str(body['kind'])[:40]!r}; upgrade leadline to read it")


def dump_subject(subject: Subject) -> dict[str, Any]:
    return vars(subject) | {"shown": _dump_shown(subject.shown)}


def load_subject(body: dict[str, Any]) -> Subject:
    noun, hiding, note = (_typed(body[name], str) for name in ("noun", "hiding", "note"))
    return Subject(noun, load_count(body["n_units"]), hiding, _finite(body["hide"]), _load_shown(body["shown"]), note)


def _dump_shown(shown: Shown | None) -> dict[str, Any] | None:
    match shown:
        case Passage():
            return {"text": shown.text}
        case Picture():
            return {"png": base64.b64encode(shown.png).decode()}
        case Traces():
            values = [[_level(value) for value in trace] for trace in shown.values]
            return {"channels": shown.channels, "values": values}
    return None


def _load_shown(body: Any) -> Shown | None:
    match body:
        case None:
            return None
        case {"text": str(text)}:
            return Passage(text)
        case {"png": str(encoded)}:
            open_png(png := base64.b64decode(encoded, validate=True))
            return Picture(png)
        case {"channels": list(channels), "values": list(values)}:
            if len(channels) != len(values) or len(set(map(len, values))) > 1:
                raise InputError("its series must have one list of values for each channel, all of one length")
            traces = tuple(tuple(None if value is None else _finite(value) for value in trace) for trace in values)
            return Traces(tuple(_typed(name, str) for name in channels), traces)
    raise InputError("what it shows is not a text, an image or a series")


def _load_segment(name: str, shape: tuple[int, int], runs: tuple[int, ...]) -> Segment:
    if not 0 < math.prod(shape) <= MAX_MASK_PIXELS:
        raise InputError(f"it has a mask of {shape[1]:,} by {shape[0]:,} pixels; the limit is {MAX_MASK_PIXELS:,}")
    if sum(runs) != math.prod(shape):
        raise InputError("the runs of a segment do not add up to its image")
    return Segment(name, shape, runs)


def _level(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def _numbers(numbers: tuple[int, ...] | None) -> list[int] | None:
    return None if numbers is None else list(map(int, numbers))


def _typed[Kind](value: Any, kind: type[Kind]) -> Kind:
    if not isinstance(value, kind):
        raise InputError(f"it has {repr(value)[:40]} in place of a value of the type {kind.__name__}")
    return value


def _pair(values: Any) -> tuple[int, int]:
    first, second = values
    return load_count(first), load_count(second)


def _finite(value: Any) -> float:
    if not math.isfinite(value):
        raise InputError(f"it has {value} in place of a finite number")
    return float(value)
