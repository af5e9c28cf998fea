"""Finds the header and the rows among the lines of a text file or a sheet."""

import csv
import io
import re
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, chain, islice
from pathlib import Path

from leadline._errors import InputError
from leadline._tables.file_options import ReadOptions
from leadline._tables.limits import check_size

Record = tuple[int, list[str]]  # the line on which it starts, and its cells
Rows = Sequence[list[str]]

HEAD_ROWS = 100
LOT_ROWS = 128  # checked together; few enough to stay in the processor's cache
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?")
_TOTAL = re.compile(r"\s*((grand )?totals?|sum):?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class TextTable:
    """Rows of equal length, as plain CSV: far smaller than a string for each cell."""

    file: Path
    names: list[str]
    spare: set[str]  # columns with neither a name nor a value
    rows: bytes
    lines: Sequence[int]

    def place(self, name: str, row: int) -> str:
        return f"{self.file}, line {self.lines[row]}, column {name!r}"


def find_table(records: Iterator[Record], file: Path, options: ReadOptions, pad: bool = False) -> TextTable:
    """`pad` is for sheets, which do not store the empty cells at the end of a row."""
    filled = _without_empty(records, file, options)
    header, body = _split_header(filled, file, options)
    check_size(0, len(header), str(file))
    names = [(cell if options.keep_spaces else cell.strip()) or f"Unnamed: {i}" for i, cell in enumerate(header)]
    check_names(names, file)

    spare = {position for position, cell in enumerate(header) if not cell.strip()}
    text, lines, n_totals, label = io.BytesIO(), array("q"), 0, ""
    for own_lines, rows in _equally_long(body, header, file, pad):
        spare = {position for position in spare if not any(cells[position].strip() for cells in rows)}
        firsts = [cells[0] for cells in rows]
        n_totals, label = n_totals + sum(map(firsts.count, filter(_TOTAL.fullmatch, set(firsts)))), firsts[-1]
        text.write(_as_csv(rows).encode())
        lines.extend(own_lines)
        check_size(len(lines), 0, str(file))
    if not lines:
        raise InputError(f"{file} has column names but no rows.")
    if n_totals == 1 and _TOTAL.fullmatch(label):
        raise InputError(
            f"{file}, line {lines[-1]} starts with {label.strip()!r} and looks like totals. Delete that row."
        )
    return TextTable(file, names, {names[position] for position in spare}, text.getvalue(), lines)


def check_names(names: list[str], file: Path) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{file} has {count} columns named {name!r}. Give each its own name.")


def extent(cells: list[str]) -> int:
    """The number of cells up to the last that holds something."""
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1].strip()), 0)


def _without_empty(records: Iterator[Record], file: Path, options: ReadOptions) -> Iterator[Record]:
    n_empty = 0
    for line, cells in records:
        if (cells and cells[0].strip()) or any(map(str.strip, cells)):  # the first test is only faster
            yield line, cells
        elif len(cells) > 1:  # pandas would count it as a row, unlike a blank line
            n_empty += 1
    if n_empty:
        options.note(f"{file}: skipped {n_empty:,} row(s) in which every cell is empty.")


def _split_header(records: Iterator[Record], file: Path, options: ReadOptions) -> tuple[list[str], Iterator[Record]]:
    if options.header_line is not None:
        for line, cells in records:
            if line == options.header_line:
                return cells, records
        raise InputError(f"{file} has nothing on line {options.header_line}, given as --header-line.")
    head = list(islice(records, HEAD_ROWS))
    if not head:
        raise InputError(f"{file} is empty.")
    extents = Counter(extent(cells) for _, cells in head)
    width = max(extents, key=lambda width: (extents[width], width))
    check_size(0, width, str(file))
    n_titles = next(i for i, (_, cells) in enumerate(head) if not _is_title(cells, width))
    line, header = head[n_titles]
    if _looks_like_data(header, below_title=n_titles > 0):
        raise InputError(
            f"{file}, line {line} looks like data, not column names: {header[:5]}. Add a line of names, "
            "or say which line holds them with --header-line."
        )
    if n_titles:
        options.note(f"{file}: the column names are on line {line}; what stands above them is skipped.")
    return header, chain(head[n_titles + 1 :], records)


def _is_title(cells: list[str], width: int) -> bool:
    """A caption, a comment, or a label with its value."""
    few = sum(bool(cell.strip()) for cell in cells) <= 2
    return extent(cells) < width and (few or cells[0].startswith("#"))


def _looks_like_data(header: list[str], below_title: bool) -> bool:
    cells = [cell.strip() for cell in header if cell.strip()]
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    if numbers == [str(position) for position in range(len(numbers))] and len(numbers) != 1:
        return False  # none, or the names that pandas gives to an array's columns
    return below_title or 2 * len(numbers) >= len(cells)


def _equally_long(
    body: Iterator[Record], header: list[str], file: Path, pad: bool
) -> Iterator[tuple[Sequence[int], Rows]]:
    """Lots of rows, each with their lines."""
    width, n_named, usual = len(header), extent(header), 0

    def fitted(line: int, cells: list[str]) -> list[str]:
        ragged = not pad and len(cells) not in (usual, width)
        if ragged or any(map(str.strip, cells[width:])):
            raise InputError(
                f"{file}, line {line} has {len(cells)} cell(s), but there are {n_named} column names. "
                "Mend that line, or pass --separator or --header-line if the layout was misjudged."
            )
        return (cells + [""] * width)[:width]

    for lot in batched(body, LOT_ROWS, strict=False):
        lines, rows = zip(*lot, strict=True)
        # Every row may end in spare separators, but one row alone with more has a separator in a value.
        usual = usual or max(len(rows[0]), n_named)
        yield lines, rows if set(map(len, rows)) == {width} else list(map(fitted, lines, rows, strict=True))


def _as_csv(rows: Rows) -> str:
    """Where no cell needs quotes, joining them gives what the writer would, several times faster."""
    joined = "\r\n".join(map(",".join, rows)) + "\r\n"
    if '"' not in joined and sum(map(joined.count, ",\r\n")) == len(rows) * (len(rows[0]) + 1):
        return joined
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()
