"""The refusal to load, unasked, a model that can run code."""

from typing import NoReturn

from leadline._errors import InputError


def refuse(risk: str) -> NoReturn:
    raise InputError(f"{risk}. If you trust where it came from, pass --trust (trust=True in Python).")
