"""The domains that users give to `solve`, as the axes of a grid."""

import datetime as dt
import numbers
from collections.abc import Collection, Mapping, Set
from typing import Any

import numpy as np

from leadline._errors import InputError
from leadline._results.grid import Axis, Interval, Listed, n_points
from leadline._tables import plain

MAX_POINTS, MAX_LISTED = 10**11, 10**6
FORMS = "a list, a set or a range of values, or Interval(low, high, step)"


def read_domains(domains: Any) -> dict[str, Axis]:
    if not isinstance(domains, Mapping) or not domains or not all(isinstance(name, str) for name in domains):
        raise InputError(f"domains takes a dict from each of the function's keywords to {FORMS}.")
    axes = {}
    for name, given in domains.items():
        try:
            axes[name] = _axis(given)
        except InputError as error:
            raise InputError(f"The domain of {name!r} cannot be used. {error}") from None
    if (size := n_points(axes)) > MAX_POINTS:
        shown = f"{size:,}" if size < 10**18 else "over 10^18"
        raise InputError(
            f"The grid has {shown} points; the limit is {MAX_POINTS:,}. Take larger steps or fewer values."
        )
    return axes


def _axis(given: Any) -> Axis:
    if isinstance(given, Interval):
        return given
    if isinstance(given, tuple):
        return _interval(given)
    if isinstance(given, range) and given:
        return Interval(min(given[0], given[-1]), max(given[0], given[-1]), abs(given.step))
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Collection) or getattr(given, "ndim", 1) != 1:
        raise InputError(f"It must be {FORMS}, not {repr(given)[:60]}. Put a single value in a list.")
    if not 1 <= len(given) <= MAX_LISTED:
        raise InputError(
            f"It lists {len(given):,} values, and may list 1 to {MAX_LISTED:,}. An interval may be longer."
        )
    values = list(dict.fromkeys(map(_value, given)))
    if isinstance(given, Set):  # whose own order differs from run to run
        values.sort(key=lambda value: (isinstance(value, str), isinstance(value, dt.datetime), value))
    return Listed(tuple(values))


def _interval(given: tuple[Any, ...]) -> Interval:
    """A tuple that was meant as a list of values is refused wherever that shows."""
    advice = f"A tuple is read as (low, high, step). For these values themselves, write {repr(list(given))[:60]}."
    if len(given) != 3:
        raise InputError(advice)
    try:
        interval = Interval(*given)
    except InputError as error:
        raise InputError(f"{error} {advice}") from None
    if interval.size == 1:
        raise InputError(f"As an interval, it has one value. {advice}")
    return interval


def _value(given: Any) -> Any:
    known = isinstance(given, str | numbers.Real | np.bool_ | dt.date | np.datetime64)
    if not known or (value := plain(given)) is None:
        raise InputError(f"It holds {repr(given)[:60]}, but values must be numbers, text, booleans or dates.")
    return value
