"""A progress line that terminals and notebooks can both draw, and that short work never shows."""

import sys
import threading
import time
from typing import Self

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
        while not self._finished.wait(INTERVAL if line else DELAY):
            line = f"{self.label} {self._bar()}{time.monotonic() - started:.0f} s"
            print(f"\r{line}", end="", file=sys.stderr, flush=True)
        if line:
            print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)

    def _bar(self) -> str:
        if not self.total:
            return ""
        return f"[{'#' * (BAR_WIDTH * self.done // self.total):.<{BAR_WIDTH}}] {self.done:,}/{self.total:,} rows, "


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
