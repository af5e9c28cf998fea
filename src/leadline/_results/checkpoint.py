"""The anchors of a long run, written as they come: a line of JSON that says which run it is, then one for each lot."""

import json
import os
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from leadline._errors import InputError
from leadline._results.anchor import Anchor
from leadline._results.audit import Audit
from leadline._results.codec import dump_row, load_count, load_row
from leadline._results.row import Row
from leadline._results.status import Status
from leadline._results.storage import DAMAGE, dump_anchor, load_anchor
from leadline._rules import Rule

FORMAT, FORMAT_VERSION = "leadline-checkpoint", 1
LOT_SECONDS = 2.0


class Checkpoint:
    """`run` names all that the anchors depend on. A kill loses no more than the lot that was being gathered."""

    def __init__(self, path: str | os.PathLike[str], run: dict[str, str], audit: Audit) -> None:
        self._path, self._audit = Path(path), audit
        self._head = {"format": FORMAT, "format_version": FORMAT_VERSION, "run": run}
        self._lot: dict[int, Anchor] = {}
        self._written = time.monotonic()

    def resume(self) -> dict[int, Anchor]:
        """What is finished, by row. A last line that a kill cut short is removed."""
        try:
            # It holds example rows of the data, so only its owner may read it.
            with open(self._path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                return self._resume(file)
        except OSError as error:
            raise InputError(f"Cannot use the checkpoint {self._path}: {error.strerror}.") from error
        except DAMAGE as error:
            cause = error if isinstance(error, InputError) else "it is damaged, or some other file"
            raise InputError(f"Cannot resume from {self._path}: {cause}. Remove it, or name another.") from error

    def add(self, position: int, anchor: Anchor) -> None:
        if anchor.status is not Status.OUT_OF_TIME:  # a later run should try again
            self._lot[position] = anchor
        if time.monotonic() > self._written + LOT_SECONDS:
            self.flush()

    def flush(self) -> None:
        if self._lot:
            with self._path.open("ab") as file:
                file.write(_line(_dump_lot(self._lot)))
                file.flush()
                os.fsync(file.fileno())
        self._lot, self._written = {}, time.monotonic()

    def _resume(self, file: Any) -> dict[int, Anchor]:
        file.seek(0)
        first, found = file.readline(2**16), dict[int, Anchor]()
        if len(first) < len(head := _line(self._head)) and head.startswith(first):
            file.truncate(0)
            file.write(head)
            return found
        self._check(json.loads(first))
        end = file.tell()
        for line in file:
            if line.endswith(b"\n"):
                found.update(self._load_lot(json.loads(line)))
                end += len(line)
        file.truncate(end)
        return found

    def _check(self, head: Any) -> None:
        if head["format"] != FORMAT:
            raise InputError("it is no checkpoint")
        if head["format_version"] != FORMAT_VERSION:
            raise InputError(f"it has format version {head['format_version']!r}, which needs a later leadline")
        run: Any = self._head["run"]
        if differing := [name for name, value in run.items() if head["run"][name] != value]:
            raise InputError(f"it is of a run with other {' and '.join(differing)}")

    def _load_lot(self, lot: Any) -> Iterator[tuple[int, Anchor]]:
        shared = [load_anchor(body, self._audit, Rule.parse) for body in lot["shared"]]
        for position, number, model_rows, values, outside in lot["rows"]:
            own: dict[str, Any] = {"values": load_row(values), "outside": tuple(map(str, outside))}
            yield load_count(position), replace(shared[load_count(number)], model_rows=load_count(model_rows), **own)


def _dump_lot(lot: dict[int, Anchor]) -> dict[str, Any]:
    """Rows that share a rule share its parts, which are written once."""
    numbers: dict[Any, int] = {}
    shared, rows = list[Any](), list[Any]()
    for position, anchor in lot.items():
        key = anchor.status, anchor.prediction, *map(id, (anchor.steps, anchor.alternatives, anchor.examples))
        if key not in numbers:
            numbers[key] = len(shared)
            shared.append(dump_anchor(replace(anchor, values=Row(), outside=()), include_rows=True))
        rows.append([position, numbers[key], anchor.model_rows, dump_row(anchor.values), anchor.outside])
    return {"shared": shared, "rows": rows}


def _line(body: Any) -> bytes:
    return json.dumps(body, allow_nan=False).encode() + b"\n"
