"""Timing in a process of its own, so that nothing is compiled or cached beforehand."""

import importlib
import multiprocessing
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

KERAS, LEADLINE = ("keras",), ("leadline.nets",)


def timed(function: Callable[..., Any], *arguments: Any, imports: Sequence[str]) -> tuple[float, Any]:
    """Wall seconds and the result of a top-level function. The `imports` come before the clock starts."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_run, function, arguments, imports).result()


def _run(function: Callable[..., Any], arguments: Sequence[Any], imports: Sequence[str]) -> tuple[float, Any]:
    os.environ.setdefault("KERAS_BACKEND", "jax")
    for name in imports:
        importlib.import_module(name)
    started = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - started, result
