"""Dataclasses as JSON and back, by their type hints. The hints say what to build, so the JSON names no code."""

import datetime as dt
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, asdict, dataclass, fields, is_dataclass
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

import numpy as np

from leadline._errors import InputError
from leadline._results.array_storage import NOT_FINITE, dump_array, dump_float, load_array
from leadline._results.row import Row
from leadline._rules import Between, Near, Outputs, Prediction, Rule
from leadline._tables import Array, Value, plain

_SCALARS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


class Form(NamedTuple):
    """How a type is stored, where that is not field by field."""

    dump: Callable[[Any], Any]
    load: Callable[[Any], Any]


@dataclass(frozen=True)
class Codec:
    """Knows scalars, arrays, sequences, mappings by text, optionals, enums, literals, rules, rows, named tuples,
    dataclasses and unions of those last two. Any other hint is a value's.
    """

    forms: Mapping[type, Form]
    derived: Mapping[type, tuple[str, ...]]  # properties that are written for other programs, and never read

    def dump(self, value: Any, hint: Any) -> Any:
        hint, _ = _required(hint)
        if value is None:
            return None
        if hint in _SCALARS:
            return dump_float(float(value)) if hint is float else hint(value)
        if form := self.forms.get(hint):
            return form.dump(value)
        if hint is Rule:
            return str(value)
        if hint is Row:
            return dump_row(value)
        if hint == Array:
            return dump_array(value)
        if get_origin(hint) in (tuple, Sequence):
            return list(map(self.dump, value, _item_hints(hint, len(value)), strict=True))
        if get_origin(hint) is Mapping:
            return {str(key): self.dump(item, get_args(hint)[1]) for key, item in value.items()}
        if _is_record(hint):
            return self._dump_fields(value, hint)
        if variants := _variants(hint):
            tag = next(tag for tag, kind in variants.items() if isinstance(value, kind))
            return {tag: self.dump(value, variants[tag])}
        return value.name.lower() if _is_enum(hint) else dump_value(value)

    def load(self, body: Any, hint: Any, name: str) -> Any:
        """`name` is for the message if `body` is not what the hint says."""
        hint, optional = _required(hint)
        if body is None and optional:
            return None
        if hint in _SCALARS:
            fits = type(body) is hint or (hint is float and (type(body) is int or body in NOT_FINITE))
            _expect(fits, name, body, _SCALARS[hint])
            return hint(body)
        if form := self.forms.get(hint):
            return form.load(body)
        if hint is Rule:
            return Rule.parse(self.load(body, str, name))
        if hint == Array:
            return load_array(body, name)
        if get_origin(hint) in (tuple, Sequence):
            _expect(isinstance(body, list), name, body, "a list")
            hints = _item_hints(hint, len(body))
            _expect(len(body) == len(hints), name, body, f"a list of {len(hints)}")
            return tuple(self.load(item, own, name) for item, own in zip(body, hints, strict=True))
        if hint is Row or get_origin(hint) is Mapping or _is_record(hint) or _variants(hint):
            _expect(isinstance(body, dict), name, body, "an object")
            return self._load_object(body, hint, name)
        if choices := _choices(hint):
            _expect(isinstance(body, str) and body in choices, name, body, f"one of {', '.join(choices)}")
            return choices[body]
        return load_value(body, hint)

    def _load_object(self, body: dict[str, Any], hint: Any, name: str) -> Any:
        if hint is Row:
            return load_row(body)
        if get_origin(hint) is Mapping:
            return {key: self.load(item, get_args(hint)[1], key) for key, item in body.items()}
        if variants := _variants(hint):
            _expect(len(body) == 1 and body.keys() <= variants.keys(), name, body, f"one of {', '.join(variants)}")
            ((tag, inner),) = body.items()
            return self.load(inner, variants[tag], tag)
        return self._load_fields(body, hint)

    def _dump_fields(self, value: Any, kind: Any) -> dict[str, Any]:
        stored = {name: self.dump(getattr(value, name), own) for name, own, _ in _fields(kind)}
        return {name: dump_value(getattr(value, name)) for name in self.derived.get(kind, ())} | stored

    def _load_fields(self, body: dict[str, Any], kind: Any) -> Any:
        """A field with a default may be absent, so that files from before it was added still load."""
        present = (field for field in _fields(kind) if field.required or field.name in body)
        value = kind(**{name: self.load(body[name], hint, name) for name, hint, _ in present})
        for name in self.derived.get(kind, ()):
            getattr(value, name)  # fails here, and not when it is saved again, if the fields contradict each other
        return value


class _Field(NamedTuple):
    name: str
    hint: Any
    required: bool


@cache
def _fields(kind: Any) -> tuple[_Field, ...]:
    hints = get_type_hints(kind)
    if not is_dataclass(kind):
        return tuple(_Field(name, hints[name], name not in kind._field_defaults) for name in kind._fields)
    stored = (f for f in fields(kind) if f.init)
    return tuple(_Field(f.name, hints[f.name], f.default is MISSING and f.default_factory is MISSING) for f in stored)


@cache
def _required(hint: Any) -> tuple[Any, bool]:
    """The hint without its `| None`, and whether it had one."""
    others = [member for member in _members(hint) if member is not NoneType]
    return others[0] if len(others) == 1 else hint, len(others) < len(_members(hint))


@cache
def _variants(hint: Any) -> dict[str, type]:
    """The members of a union of records, by the names that they are stored under."""
    kinds = [member for member in _members(hint) if member is not NoneType]
    return {kind.__name__.lower(): kind for kind in kinds} if len(kinds) > 1 and all(map(_is_record, kinds)) else {}


def _members(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def _is_record(hint: Any) -> bool:
    return is_dataclass(hint) or (isinstance(hint, type) and hasattr(hint, "_fields"))


def _item_hints(hint: Any, length: int) -> tuple[Any, ...]:
    hints = get_args(hint)
    return hints[:1] * length if hints[-1] is ... or get_origin(hint) is Sequence else hints


def _is_enum(hint: Any) -> bool:
    return isinstance(hint, type) and issubclass(hint, Enum)


def _choices(hint: Any) -> dict[str, Any]:
    if _is_enum(hint):
        return {member.name.lower(): member for member in hint}
    return {choice: choice for choice in get_args(hint)} if get_origin(hint) is Literal else {}


def _expect(holds: bool, name: str, body: Any, expected: str) -> None:
    if not holds:
        raise InputError(f"its {name!r} is {repr(body)[:40]}, which is not {expected}")


def load_count(body: Any) -> int:
    if type(body) is not int or not 0 <= body < 2**53:
        raise InputError(f"it has {repr(body)[:40]} in place of a position or a count")
    return body


def load_share(body: Any) -> float | None:
    if body is not None and (type(body) not in (int, float) or not 0 <= round(body, 9) <= 1):
        raise InputError(f"it has {repr(body)[:40]} in place of a share from 0 to 1")
    return None if body is None else float(body)


def dump_row(row: Mapping[str, Any]) -> dict[str, Any]:
    return {name: dump_value(value) for name, value in row.items()}


def load_row(body: dict[str, Any]) -> Row:
    return Row((name, load_value(value)) for name, value in body.items())


def dump_value(value: Any) -> Any:
    """A value, a prediction, a rule, or a tuple of those."""
    if isinstance(value, tuple | list):
        return list(map(dump_value, value))
    if isinstance(value, np.generic):
        return dump_value(plain(value))
    if isinstance(value, float) and not math.isfinite(value):
        return {"number": dump_float(value)}
    if isinstance(value, Rule):
        return {"rule": str(value)}
    if isinstance(value, dt.datetime):
        return {"date": value.isoformat()}
    if isinstance(value, Outputs):
        return {"outputs": [[dump_value(key), dump_value(part)] for key, part in value.pairs]}
    return {type(value).__name__.lower(): asdict(value)} if isinstance(value, Between | Near) else value


def load_value(body: Any, hint: Any = Any) -> Any:
    value = _load_any(body)
    if hint is not Any and not isinstance(value, hint):
        raise InputError(f"it has {repr(body)[:40]} in place of a value of another type")
    return value


def _load_any(body: Any) -> Any:
    match body:
        case {"date": text}:
            return dt.datetime.fromisoformat(text)
        case {"number": text} if text in NOT_FINITE:
            return float(text)
        case {"outputs": pairs}:
            return Outputs(tuple((load_value(key, Value), load_value(part, Prediction)) for key, part in pairs))
        case {"between": bounds}:
            return Between(**bounds)
        case {"near": bounds}:
            return Near(**bounds)
        case {"rule": text}:
            return Rule.parse(text)
        case list():
            return tuple(map(_load_any, body))
        case dict():
            raise InputError(f"{str(body)[:40]} is not a value")
    return body
