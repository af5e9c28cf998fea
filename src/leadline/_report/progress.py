"""A progress line that terminals and notebooks can both draw, and that short work never shows."""

import sys
import threading
import time
from typing import Any, Self

DELAY, INTERVAL, BAR_WIDTH = 1.0, 0.2, 24


class Progress:
    def __init__(self, label: str, total: int | None = None, *, shown: bool | None = None) -> None:
        self.label, self.total, self.done = label, total, 0
        self._shown = _is_watched() if shown is None else shown

    def __enter__(self) -> Self:
        if self._shown:
            self._finished = threading.Event()
            self._drawer = threading.Thread(target=self._draw, daemon=True)
            self._drawer.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._shown:
            self._finished.set()
            self._drawer.join()

    def _draw(self) -> None:
        started, line = time.monotonic(), ""
        show = _NotebookLine() if _in_notebook() else _TerminalLine()
        while not self._finished.wait(INTERVAL if line else DELAY):
            line = f"{self.label} {self._bar()}{time.monotonic() - started:.0f} s"
            show(line)
        if line:
            show("")

    def _bar(self) -> str:
        if not self.total:
            return ""
        return f"[{'#' * (BAR_WIDTH * self.done // self.total):.<{BAR_WIDTH}}] {self.done:,}/{self.total:,} rows, "


class _TerminalLine:
    _width = 0

    def __call__(self, line: str) -> None:
        print(f"\r{line:{self._width}}" + "\r" * (not line), end="", file=sys.stderr, flush=True)
        self._width = len(line)


class _NotebookLine:
    """A notebook shows stderr as a red box, which stays. A display can be emptied."""

    _display: Any = None

    def __call__(self, line: str) -> None:
        content = {"text/plain": line} if line else {"text/html": ""}
        if self._display is None:
            self._display = sys.modules["IPython.display"].display(content, raw=True, display_id=True)
        else:
            self._display.update(content, raw=True)


def _in_notebook() -> bool:
    return "ipykernel" in sys.modules and getattr(sys.modules["IPython"].get_ipython(), "kernel", None) is not None


def _is_watched() -> bool:
    return _in_notebook() or bool(sys.stderr and sys.stderr.isatty())
