"""Checks of the settings that users give."""

import numbers
from collections.abc import Collection

from leadline._errors import InputError


def check_whole(name: str, number: object, *, least: int, most: int | None = None) -> int:
    if isinstance(number, bool) or not isinstance(number, numbers.Integral) or int(number) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {number!r}.")
    if most is not None and int(number) > most:
        raise InputError(f"{name} is {number:,}; the limit is {most:,}.")
    return int(number)


def check_among(name: str, choice: object, choices: Collection[str]) -> None:
    if not isinstance(choice, str) or choice not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {choice!r}.")
