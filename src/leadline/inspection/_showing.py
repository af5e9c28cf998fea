"""What the plots of weights and of activations share: they stay brief, however large the network."""

from collections.abc import Collection, Sequence

from leadline._errors import InputError
from leadline._report import Block, Grid, Heatmap, Note
from leadline._tables import Array, listing
from leadline.inspection._rows import spaced

MAX_DRAWN, MAX_LISTED, MAX_SIDE, MAX_TILES = 16, 300, 128, 32


def chosen(names: Sequence[str], wanted: str | Collection[str] | None) -> list[str]:
    """The wanted parts and all within them, or all; of too many, some from every depth."""
    if wanted is not None:
        within = {
            part: {name for name in names if name == part or name.startswith(f"{part}.")}
            for part in ([wanted] if isinstance(wanted, str) else wanted)
        }
        if unknown := [part for part, found in within.items() if not found]:
            raise InputError(f"The network has no part {unknown[0]!r}. It has {listing(names, most=60)}.")
        names = [name for name in names if any(name in found for found in within.values())]
    return [names[at] for at in spaced(len(names), MAX_DRAWN)]


def overview(header: Sequence[str], lines: Sequence[Sequence[str]], n_text_columns: int, n_drawn: int) -> list[Block]:
    notes = [f"The table has the first {MAX_LISTED} of {len(lines):,}."] * (len(lines) > MAX_LISTED)
    notes += [f"{n_drawn} of {len(lines):,} parts are drawn; name others as parts (--part)."] * (n_drawn < len(lines))
    return [Grid("", header, lines[:MAX_LISTED], n_text_columns, n_brief_columns=len(header)), *map(Note, notes)]


def corner(title: str, x_label: str, y_label: str, values: Array, row_names: Sequence[str] = ()) -> Heatmap:
    shown = values[:MAX_SIDE, :MAX_SIDE].copy()
    cut = f" (the first {shape(shown.shape)} of {shape(values.shape)})" * (shown.shape != values.shape)
    return Heatmap(title + cut, x_label, y_label, shown, row_names=row_names[:MAX_SIDE])


def first_of(n_items: int, most: int) -> str:
    return f" (the first {most} of {n_items:,})" * (n_items > most)


def shape(sizes: Sequence[int]) -> str:
    return " x ".join(map(str, sizes)) or "1"
