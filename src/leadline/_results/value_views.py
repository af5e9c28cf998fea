"""Inputs written out in full, so that they can be typed back in."""

from collections.abc import Mapping, Sequence
from typing import Any

from leadline._report import Grid
from leadline._rules import name_text, value_text

MAX_TABLE_WIDTH, MAX_COLUMNS = 72, 100  # a terminal would cut the cells of a wider table


def values_grid(
    title: str,
    rows: Sequence[Mapping[str, Any]],
    columns: Sequence[str],
    beside: Mapping[str, Sequence[str]] | None = None,
    n_unlisted: int = 0,
) -> Grid:
    """With a column for each value where that fits, and else with each row as text that can wrap."""
    names, beside = list(map(name_text, columns[:MAX_COLUMNS])), beside or {}
    cells = [[exact_text(row[name]) for name in columns[:MAX_COLUMNS]] for row in rows]
    parts = [*zip(names, *cells, strict=True), *((name, *texts) for name, texts in beside.items())]
    if sum(max(map(len, part)) + 2 for part in parts) > MAX_TABLE_WIDTH:
        more = [f"… and {len(columns) - len(names):,} more in the JSON"] * (len(columns) > len(names))
        cells = [[", ".join([*map("=".join, zip(names, line, strict=True)), *more])] for line in cells]
        names = ["values"]
    lines = [[str(n + 1), *line, *(texts[n] for texts in beside.values())] for n, line in enumerate(cells)]
    header = ["", *names, *beside]
    return Grid(title, header, lines, len(header), len(header), n_unlisted)


def exact_text(value: Any) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(exact_text, value))
    return "missing" if value is None else value_text(value)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
