"""A model that cannot be pickled, sent to workers as what it is opened from."""

import threading
import uuid
from collections.abc import Callable
from functools import partial
from typing import Any

from leadline._models import Predictor

_KEPT = 4  # a worker outlives a run, and must not hold every model that it was ever sent
_arrived: dict[str, Travelling[Any]] = {}
_arriving = threading.Lock()


class Travelling[T]:
    """`get()` gives `opener(*arguments)`, made on first use and once in each process, however often this is sent.

    `opener` is a module-level function. The arguments are a file's bytes and options, since a worker may lack the file.

    >>> import pickle
    >>> pickle.loads(pickle.dumps(Travelling(bytes.decode, b"model"))).get()
    'model'
    """

    def __init__(self, opener: Callable[..., T], *arguments: Any) -> None:
        self._opener, self._arguments, self._key = opener, arguments, uuid.uuid4().hex
        self._opened: list[T] = []
        self._lock = threading.Lock()

    def get(self) -> T:
        with self._lock:
            if not self._opened:
                self._opened.append(self._opener(*self._arguments))
            return self._opened[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (self._key, self._opener, self._arguments)


def travelling(opener: Callable[..., Predictor], *arguments: Any) -> Predictor:
    """The predictor that `opener(*arguments)` gives, with calls that can be pickled."""
    model = Travelling(opener, *arguments)
    return model.get().wrapped(lambda name, _: partial(_call, model, name))


def _call(model: Travelling[Predictor], name: str, batch: Any) -> Any:
    return getattr(model.get(), name)(batch)


def _arrive[T](key: str, opener: Callable[..., T], arguments: tuple[Any, ...]) -> Travelling[T]:
    with _arriving:
        model = _arrived[key] = _arrived.pop(key) if key in _arrived else Travelling(opener, *arguments)
        model._key = key
        if len(_arrived) > _KEPT:
            del _arrived[next(iter(_arrived))]
        return model
