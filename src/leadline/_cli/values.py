"""The text of an option as the value that the library takes."""

import csv
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from leadline._errors import InputError
from leadline._models.predictor import Predictor, match_class, spelling
from leadline._results import Anchor, Anchors, Comparison, Inversion, LabelCheck, Solutions, Summary, load_result
from leadline._rules import Between, Near, Rule

_NUMBER = r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*"
_NEAR = re.compile(rf"{_NUMBER}(?:\+/?-|±){_NUMBER}")
_NAMED = re.compile(r"([^=<>!]*)=(.*)", re.DOTALL)  # "<=50K" is a class


def target(texts: list[str] | None, predictor: Predictor | None, option: str) -> Any:
    """A class or a band, or from texts such as price=100..200 a dict with one for each output."""
    if not texts:
        return None
    classes = predictor.classes if predictor else None
    named = [None if classes else _NAMED.fullmatch(text) for text in texts]
    parts = {found[1].strip(): found[2] for found in named if found}
    if len(texts) == 1 and not any(parts):
        return _class_or_band(parts.get("", texts[0]), classes, option)
    if len(parts) < len(texts) or "" in parts:
        raise InputError(
            f"Several {option} are for a model with several outputs. Name each once, as in price=100..200."
        )
    return {name: as_answer(_class_or_band(text, None, option), predictor, option) for name, text in parts.items()}


def one_target(texts: list[str] | None, option: str) -> Any:
    """Of a column, which is one output."""
    if texts and len(texts) > 1:
        raise InputError(f"A column of predictions takes one {option}, not {len(texts)}.")
    return _class_or_band(texts[0], None, option) if texts else None


def required_target(texts: list[str] | None, predictor: Predictor) -> Any:
    """With no reference rows to take a median from, a number has no default band."""
    if not texts and predictor.kind == "number":
        raise InputError("The model predicts a number. Say which band the rule should keep it in: --target 100..200.")
    return target(texts, predictor, "--target")


def as_answer(wanted: Any, predictor: Predictor | None, option: str) -> Any:
    """A function does not list its classes, and the one that is sought may be too rare to be seen."""
    if not isinstance(wanted, str) or (predictor and predictor.classes):
        return wanted
    if predictor and predictor.kind == "number":
        raise InputError(f"The model predicts a number, so {option} takes 100..200 or 150+-5, not {wanted!r}.")
    if isinstance(number := spelling(wanted), str) or not math.isfinite(number):
        return wanted
    return bool(number) if wanted.strip().isalpha() else int(number) if number.is_integer() else number


def _class_or_band(text: str, classes: tuple[Any, ...] | None, option: str) -> Any:
    if (near := _NEAR.fullmatch(text)) and text not in (classes or ()):
        return Near(float(near[1]), float(near[2]))
    low, dots, high = text.partition("..")
    if not dots or text in (classes or ()):
        return match_class(text, classes, option) if classes else text
    return Between(*(_convert(float, side, option, "a number") if side.strip() else None for side in (low, high)))


def row(number: int, n_rows: int, data: Path | None, option: str = "--row") -> int:
    if not 0 <= number < n_rows:
        raise InputError(f"{option} is {number}, but {data} has the rows 0 to {n_rows - 1}.")
    return number


def numbers(text: str, option: str, expected: str) -> list[float]:
    return [_convert(float, item, option, expected) for item in items(text)]


def rule_or_summary(text: str) -> Any:
    if not text.lower().endswith(".json"):  # no rule ends so
        return Rule.parse(text)
    saved = load_result(text)
    if isinstance(saved, Anchors):
        raise InputError(f"{text} holds the anchors of many rows. Pass a saved summary, a saved anchor, or a rule.")
    if isinstance(saved, Comparison | LabelCheck):
        raise InputError(f"{text} holds findings, which claim no prediction. Pass one's rule, with --prediction.")
    if isinstance(saved, Inversion | Solutions):
        raise InputError(f"{text} holds inputs that give an output. Pass a region's rule, with --prediction.")
    if not isinstance(saved, Anchor | Summary) or getattr(saved, "subject", None):
        raise InputError(f"{text} holds no anchor or summary of a table. Only rules on a table can be certified again.")
    return saved


def items(text: str) -> list[str]:
    """Split at commas. An item that holds one goes in double quotes."""
    return next(csv.reader([text.replace("\n", " ").replace("\r", " ")], skipinitialspace=True), [])


def names(texts: list[str] | None) -> list[str]:
    return [name for text in texts or () for name in items(text)]


def named_lists(texts: list[str] | None, option: str) -> dict[str, list[str]]:
    lists: dict[str, list[str]] = {}
    for text in texts or ():
        name, _, listed = text.partition("=")
        if not name or not listed:
            raise InputError(f"{option} takes a name and a list, as in name=a,b, not {text!r}.")
        lists.setdefault(name, []).extend(items(listed))
    return lists


def column_values(texts: list[str] | None, frame: pd.DataFrame, option: str) -> dict[str, list[Any]]:
    """Lists of values by column, each of its column's type. The explainer reports unknown columns."""
    return {
        name: [as_value(text, frame[name], f"{option} {name}") for text in listed] if name in frame else listed
        for name, listed in named_lists(texts, option).items()
    }


def as_value(text: str, column: pd.Series, option: str) -> Any:
    dtype = column.cat.categories.dtype if column.dtype.name == "category" else column.dtype
    if dtype.kind == "M":
        return _convert(pd.Timestamp.fromisoformat, text, option, "a date such as 2024-01-31")
    if dtype.kind == "b":
        return match_class(text, (False, True), option)
    if dtype.kind in "iuf":
        return _convert(int if text.lstrip("-").isdecimal() else float, text, option, "a number")
    return text


def _convert(read: Callable[[str], Any], text: str, option: str, expected: str) -> Any:
    try:
        return read(text)
    except ValueError as error:
        raise InputError(f"{option} has {text!r}, which is not {expected}.") from error
