"""A cache that its owner can be pickled with."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any


class Memo[Value]:
    """The latest results of a method. A copy starts empty."""

    def __init__(self, method: Callable[..., Value], size: int) -> None:
        self._method, self._size, self._cached = method, size, lru_cache(size)(method)

    def __call__(self, *arguments: Any) -> Value:
        return self._cached(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return Memo, (self._method, self._size)
