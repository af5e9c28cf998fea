"""How names and values are written in a rule."""

import datetime as dt
import json
import re

from leadline._tables import Value, tidy

KEYWORDS = frozenset({"always", "and", "false", "in", "is", "missing", "not", "or", "true"})
BARE_NAME = r"[^\W\d]\w*(?:[-.]\w+)*"


def name_text(name: str) -> str:
    if re.fullmatch(BARE_NAME, name) and name.lower() not in KEYWORDS:
        return name
    return "`" + visible(name.replace("\\", "\\\\")).replace("`", "``") + "`"


def value_text(value: Value) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return visible(json.dumps(value, ensure_ascii=False))
    if isinstance(value, dt.datetime):
        return value.isoformat().removesuffix("T00:00:00")
    return repr(tidy(value))


def visible(text: str) -> str:
    """Escapes what a terminal would obey or hide, so that a rule reads as it matches."""
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in text)
