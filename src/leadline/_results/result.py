"""What every result can do: print, show in a notebook, and save."""

import os
from abc import ABC, abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from leadline import _report
from leadline._errors import InputError
from leadline._files import write_whole


class Result(ABC):
    """The modules that draw and store results know every result type, so they are imported on use."""

    suffixes: ClassVar[tuple[str, ...]] = (".json", ".html", ".md", ".csv")

    def to_json(self, *, include_rows: bool = False) -> str:
        """Versioned JSON that `load_result` reads back. Reference rows are left out unless `include_rows`."""
        from leadline._results.storage import to_json

        return to_json(self, include_rows=include_rows)

    def to_html(self, *, include_rows: bool = False) -> str:
        """A page that needs no other file."""
        return _report.page(self._view(include_rows=include_rows))

    def save(self, path: str | os.PathLike[str], *, include_rows: bool = False) -> None:
        """Write the format that the name's ending says, whole or not at all."""
        check_destination(path, self.suffixes)
        match suffix := Path(path).suffix.lower():
            case ".json":
                write_whole(path, self.to_json(include_rows=include_rows))
            case ".html":
                write_whole(path, self.to_html(include_rows=include_rows))
            case ".md":
                write_whole(path, _report.markdown(self._view(include_rows=include_rows)))
            case _:
                write_whole(path, self._export(suffix))

    def _export(self, suffix: str) -> str:
        from leadline._results.storage import to_csv

        return to_csv(self)

    @abstractmethod
    def _view(self, *, include_rows: bool = False) -> _report.View: ...

    def _screen_view(self) -> _report.View:
        """A cut table points to the CSV and the frame, unless the result has none."""
        view = self._view()
        return view if ".csv" in self.suffixes else replace(view, blocks=list(map(_pointing_to_page, view.blocks)))

    def __rich__(self) -> Any:
        return _report.renderable(self._screen_view())

    def __repr__(self) -> str:
        return _report.text(self._screen_view())

    def _repr_html_(self) -> str:
        return _report.fragment(self._screen_view())


def _pointing_to_page(block: _report.Block) -> _report.Block:
    if not isinstance(block, _report.Grid) or block.rest:
        return block
    return replace(block, rest=f"Save as {'.json' if block.n_unlisted else '.html'} to see them all.")


def check_destination(path: str | os.PathLike[str], suffixes: tuple[str, ...]) -> None:
    target = Path(path)
    if target.suffix.lower() not in suffixes:
        raise InputError(f"Cannot tell what to write to {target}: its name must end in {', '.join(suffixes)}.")
    if target.is_dir() or not target.parent.is_dir():
        raise InputError(
            f"Cannot write {target}: " + ("it is a folder." if target.is_dir() else "its folder does not exist.")
        )
