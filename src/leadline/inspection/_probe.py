"""Does a part of a network compute a given function?"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from leadline._errors import InputError
from leadline._results.probe import VERDICTS, Probe
from leadline._spaces.native import as_numbers
from leadline._tables import Array, listing
from leadline.inspection._anatomy import Activations
from leadline.inspection._reading import read
from leadline.inspection._record import check_tolerance, record
from leadline.inspection._rows import by_place, count, gathered, sample

LEAST_ROWS, MAX_POINTS, MAX_READOUT_ROWS = 20, 400, 2000


class _Half(NamedTuple):
    units: Array  # values x units
    expected: Array


def probe(net: Any, part: str, x: Any, expected: Any, *, tolerance: float = 0.05, seed: int = 0) -> Probe:
    """Whether a part puts out `expected`: exactly, up to scale and offset, only in the same order, or not at all.

    `expected` is a function of `x`, or its values: one for each row, or one for each step of each row. Half of the rows
    choose the unit and fit the scale, and the other half judge. An error is a root mean square, as a share of the
    standard deviation, and a verdict needs one of at most `tolerance`.

    A linear readout of many units can fit much that the network never uses, so it earns no verdict; see `.readout`.

    >>> from sklearn.neural_network import MLPRegressor
    >>> x = np.linspace(0, 1, 100)[:, None]
    >>> net = MLPRegressor(hidden_layer_sizes=[1], activation="identity", random_state=0).partial_fit(x, x[:, 0])
    >>> probe(net, "hidden1", x, lambda x: 3 * x).verdict, probe(net, "hidden1", x, x**2).verdict
    ('up to scale and offset', 'monotonic')
    """
    anatomy, tolerance, keep = read(net), check_tolerance(tolerance), partial(_only, part)
    rows, batch_size = sample([anatomy], x, keep, seed)
    values = gathered(anatomy, x, keep, rows, batch_size)[part].astype(float)
    wanted = _wanted(expected(x) if callable(expected) else expected, count(x), by_place(values).shape[1])
    fitting, judging = _halves(values, wanted[rows], seed)
    unit = _best_unit(fitting, tolerance)
    own = [_Half(half.units[:, [unit]], half.expected) for half in (fitting, judging)]
    errors, (scale, offset) = _errors(*own)[:, 0], _line(own[0])
    return Probe(
        part=part,
        verdict=VERDICTS[_grades(errors, tolerance)],
        unit=unit,
        n_units=fitting.units.shape[1],
        scale=float(scale[0]),
        offset=float(offset[0]),
        exact_error=float(errors[0]),
        scaled_error=float(errors[1]),
        order_error=float(errors[2]),
        readout_error=_readout_error(fitting, judging) if fitting.units.shape[1] > 1 else None,
        tolerance=tolerance,
        points=tuple(zip(judging.expected[:MAX_POINTS].tolist(), own[1].units[:MAX_POINTS, 0].tolist(), strict=True)),
        record=record(network=anatomy.name, fitted=len(fitting.units), judged=len(judging.units), seed=seed),
    )


def _only(part: str, seen: Activations) -> Activations:
    if not isinstance(part, str) or part not in seen:
        raise InputError(f"The network has no part {part!r}. It has {listing(seen, most=60)}.")
    return {part: seen[part]}


def _wanted(given: Any, n_rows: int, n_places: int) -> Array:
    wanted = np.atleast_1d(as_numbers(given, "expected")[0]).astype(float)
    if len(wanted) != n_rows or wanted[0].size not in (1, n_places):
        steps = f", or {n_places} for each" * (n_places > 1)
        raise InputError(
            f"expected must have a value for each of {n_rows:,} rows{steps}, not the shape {wanted.shape}."
        )
    if not np.isfinite(wanted).all():
        raise InputError("expected must be finite. Drop the rows where it is missing.")
    return wanted.reshape(n_rows, -1)


def _halves(values: Array, wanted: Array, seed: int) -> list[_Half]:
    if len(values) < LEAST_ROWS:
        raise InputError(f"A probe takes at least {LEAST_ROWS} rows, not {len(values)}.")
    rng, halves = np.random.default_rng(seed), []
    for rows in np.array_split(rng.permutation(len(values)), 2):
        order = rng.permutation(wanted[rows].size)  # so that tied values come in no telling order
        halves.append(_Half(values[rows].reshape(len(order), -1)[order], wanted[rows].ravel()[order]))
    if not all(np.ptp(half.expected) for half in halves):
        raise InputError("expected hardly varies over the rows, so nothing can be told. Give rows on which it does.")
    return halves


def _best_unit(fitting: _Half, tolerance: float) -> int:
    errors = _errors(fitting, fitting)
    grades = _grades(errors, tolerance)
    deciding = np.vstack([errors, errors[1:].min(axis=0)])[grades.min()]
    return int(np.lexsort((deciding, grades))[0])


def _grades(errors: Array, tolerance: float) -> Any:
    """The position of the first verdict that holds."""
    return np.cumprod(errors > tolerance, axis=0).sum(axis=0)


def _line(half: _Half) -> tuple[Array, Array]:
    centred = half.expected - half.expected.mean()
    scale = centred @ half.units / (centred @ centred)
    return scale, half.units.mean(axis=0) - scale * half.expected.mean()


def _errors(fitting: _Half, judging: _Half) -> Array:
    """Three for each unit: as it is, after a line, and when the expected values are put in its order."""
    (scale, offset), units, expected = _line(fitting), judging.units, judging.expected[:, None]
    varies = np.ptp(units, axis=0) > 0
    scaled = np.where(varies, _size(units - scale * expected - offset) / np.where(varies, units.std(axis=0), 1), 1)
    in_order = judging.expected[np.argsort(np.where(scale < 0, -units, units), axis=0, kind="stable")]
    exact, order = (_size(miss) / expected.std() for miss in (units - expected, in_order - np.sort(expected, axis=0)))
    return np.stack([exact, scaled, np.where(varies, order, 1)])


def _readout_error(fitting: _Half, judging: _Half) -> float:
    from sklearn.linear_model import RidgeCV

    units, expected = fitting.units[:MAX_READOUT_ROWS], fitting.expected[:MAX_READOUT_ROWS]
    strengths = np.logspace(-10, 0, 11) * (units.var(axis=0).sum() * len(units) or 1)
    readout = RidgeCV(alphas=strengths).fit(units, expected)
    return float(_size(readout.predict(judging.units) - judging.expected) / judging.expected.std())


def _size(misses: Array) -> Array:
    return np.asarray(np.sqrt(np.mean(np.square(misses), axis=0)))
