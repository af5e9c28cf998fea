"""A mapping that cannot be changed, since results share their rows."""

from collections.abc import Iterable, Iterator, Mapping

from leadline._tables import Value


class Row(Mapping[str, Value | None]):
    """Values by column name, with None for a missing one."""

    __slots__ = ("_cells",)

    def __init__(self, cells: Iterable[tuple[str, Value | None]] = ()) -> None:
        self._cells = dict(cells)

    def __getitem__(self, name: str) -> Value | None:
        return self._cells[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    def __len__(self) -> int:
        return len(self._cells)

    def __hash__(self) -> int:
        return hash(frozenset(self._cells.items()))

    def __repr__(self) -> str:
        return repr(self._cells)
