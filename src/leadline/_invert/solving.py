"""The verb `solve`."""

import inspect
import math
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from leadline._checks import check_whole
from leadline._errors import InputError
from leadline._explain.batches import in_batches
from leadline._explain.budget import Budget
from leadline._invert.domains import read_domains
from leadline._invert.judging import ROUNDED, UNDEFINED, judge, read_outputs, read_target
from leadline._models import Caller, Predictor
from leadline._report import Progress
from leadline._results.grid import Axis, n_points, values_at
from leadline._results.solutions import Course, Solutions
from leadline._rules import Prediction
from leadline._tables import Array
from leadline._version import __version__

DEFAULT_SECONDS, MAX_KEPT = 60.0, 10**8
N_FIRST, N_PLOTTED = 64, 1000


def solve(
    function: Callable[..., Any],
    domains: Mapping[str, Any],
    target: Any,
    *,
    keep: int = 1_000_000,
    budget: Budget | None = None,
    progress: bool | None = None,
) -> Solutions:
    """Find every point of a grid at which `function` has `target`.

    `domains` gives each of the function's keywords a list, a set or a range of values, or an `Interval`. A tuple is
    short for `Interval(low, high, step)`, and never a list of values. The function gets one array for each keyword.
    `target` is a value, `Between` or `Near`, or a dict of those for several outputs.

    All solutions are counted, and the first `keep` are kept. The search stops after a minute unless `budget` gives
    other seconds, and the result is then not `complete`.

    >>> found = solve(lambda x, y: x + y, {"x": (0, 1, 0.1), "y": [0.1, 0.2]}, 0.3)
    >>> found.count, list(found)
    (2, [{'x': 0.1, 'y': 0.2}, {'x': 0.2, 'y': 0.1}])
    """
    axes, goal, keep = read_domains(domains), read_target(target), check_whole("keep", keep, least=0, most=MAX_KEPT)
    _check_keywords(function, axes)
    if not isinstance(budget, Budget | None):
        raise InputError(f"budget takes a Budget, such as Budget(seconds=600), not {budget!r}.")
    trial, kept = _Trial(function, axes, goal), [np.zeros(0, np.int64)]
    count = n_undefined = n_rounded = 0
    with Progress("Solving", n_points(axes), shown=progress) as shown:
        for states in _scan(Caller(Predictor(trial)), n_points(axes), budget or Budget()):
            solved = np.flatnonzero(states >= ROUNDED)
            if count < keep and len(solved):
                kept.append(shown.done + solved[: keep - count])
            count, shown.done = count + len(solved), shown.done + len(states)
            n_undefined += int(np.count_nonzero(states == UNDEFINED))
            n_rounded += int(np.count_nonzero(states == ROUNDED))
    return Solutions(
        count=count,
        target=goal,
        domains=axes,
        points=np.concatenate(kept),
        n_checked=shown.done,
        n_undefined=n_undefined,
        n_rounded=n_rounded,
        version=__version__,
        course=trial.course(),
    )


def _scan(caller: Caller, size: int, budget: Budget) -> Iterator[Array]:
    """The states of one stretch of points after another. The first is short, to learn the function's speed."""
    deadline, end = time.monotonic() + (budget.seconds or DEFAULT_SECONDS), min(size, budget.model_rows or size)
    points, length = range(end), N_FIRST
    while points and length > 0:
        yield _ask(caller, budget, points[:length])
        points, in_time = points[length:], (deadline - time.monotonic()) * caller.rows_per_second
        length = math.ceil(min(budget.batch_size * (budget.threads or 1), in_time))


def _ask(caller: Caller, budget: Budget, points: range) -> Array:
    return in_batches(caller, budget, len(points), lambda start, stop: points[start:stop])


class _Trial:
    """The function as a model that says how each point fares, since a model may not answer NaN."""

    def __init__(self, function: Callable[..., Any], axes: Mapping[str, Axis], target: Prediction) -> None:
        self._function, self._axes, self._target = function, axes, target
        varying = [axis for axis in axes.values() if axis.size > 1]
        self._stride = math.ceil(varying[0].size / N_PLOTTED) if len(varying) == 1 and varying[0].is_numeric else 0
        self._seen: list[tuple[Array, Array, Array]] = []
        self._n_ends = 0

    def __call__(self, points: range) -> Array:
        inputs = values_at(self._axes, np.arange(points.start, points.stop, dtype=np.int64))
        with np.errstate(all="ignore"):
            returned = self._function(**{name: values.copy() for name, values in inputs.items()})
            outputs = read_outputs(returned, self._target, len(points))
            states = np.min([judge(output, part, inputs) for output, part in outputs], axis=0)
        if self._stride and len(outputs) == 1 and outputs[0][0].dtype.kind in "iuf":
            self._remember(points.start, outputs[0][0], states >= ROUNDED)
        return np.asarray(states)

    def course(self) -> Course | None:
        return Course(*map(np.concatenate, zip(*self._seen, strict=True))) if self._seen else None

    def _remember(self, start: int, output: Array, solved: Array) -> None:
        """Evenly spaced points, and the first of each branch, which may lie between those."""
        firsts = np.flatnonzero(solved & ~np.r_[False, solved[:-1]])[: max(N_PLOTTED - self._n_ends, 0)]
        self._n_ends += len(firsts)
        if len(places := np.union1d(np.arange(-start % self._stride, len(output), self._stride), firsts)):
            self._seen.append((start + places, output[places].astype(float), solved[places]))


def _check_keywords(function: Any, axes: Mapping[str, Axis]) -> None:
    if not callable(function):
        raise InputError(f"function must be a function of the domains' keywords, not {type(function).__name__}.")
    try:
        inspect.signature(function).bind(**axes)
    except ValueError:
        return  # a compiled function need not tell its signature
    except TypeError as error:
        example = ", ".join(axes)
        raise InputError(
            f"The function cannot be called with the keywords of domains: {error}. Write it as lambda {example}: ..."
        ) from None
