"""Counting the changes that go one way."""

from collections.abc import Sequence
from typing import Any

from leadline._errors import InputError
from leadline._models import spelled
from leadline._results.changes import Swap
from leadline._tables import listing


def count_swapped(
    swaps: Sequence[Swap], classes: Sequence[Any], tolerance: float | None, before: Any, after: Any
) -> int:
    if tolerance is not None:
        way = _direction(before, after)
        return sum(swap.n_changed for swap in swaps if way in (None, swap.direction))
    known = list(dict.fromkeys([*classes, *(label for swap in swaps for label in (swap.before, swap.after))]))
    old, new = _class(before, known), _class(after, known)
    if old is not None and old == new:
        raise InputError(f"From {old!r} to {new!r} is no change. Name two classes, or only one.")
    return sum(swap.n_changed for swap in swaps if old in (None, swap.before) and new in (None, swap.after))


def _direction(before: Any, after: Any) -> Any:
    given = [way for way in (before, after) if way is not None]
    if given not in ([], ["up"], ["down"]):
        raise InputError(f"The sides are numbers, so a direction is 'up' or 'down', not {listing(given)}.")
    return given[0] if given else None


def _class(wanted: Any, classes: Sequence[Any]) -> Any:
    if wanted is None:
        return None
    if len(found := spelled(wanted, classes)) != 1:
        raise InputError(f"There is no class {wanted!r}. The classes are {listing(classes)}.")
    return found[0]
