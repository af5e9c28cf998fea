"""Scaling laws, f(s x) = s^k f(x): testing one, and using it to reach beyond the trained range."""

import logging
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from leadline._errors import InputError
from leadline._explain.sampler import seeded
from leadline._models import Caller, Predictor, as_predictor
from leadline._results.scaling_law import ScalingLaw
from leadline._tables import Array, Table

N_PAIRS, MIN_PAIRS, N_EXAMPLES = 2000, 40, 300
LEAST_FACTOR, MOST_FACTOR = 0.25, 0.85  # nearer to 1, every smooth function would pass
EXPONENTS = np.arange(-600, 601) / 100
SIMPLE_EXPONENTS, SIMPLE_LEEWAY = np.arange(-12, 13) / 2, 0.06
ODD_EXPONENT_SHARE = 0.2  # of the tolerance: some fitted exponent comes close for most smooth functions
NEAR_ZERO = 0.02
INSET = 0.8  # a model is worst at the edge of its range, so an input is scaled further in where there is room


def scaling_law(
    model: Any, data: Any, *, columns: Sequence[str] | None = None, tolerance: float = 0.15, seed: int = 0
) -> ScalingLaw:
    """Test within the range of `data` whether scaling the inputs by s scales the output by a power of s.

    `columns` are those that scale; by default all that hold numbers. The law holds if its error is at most `tolerance`
    times the spread of the output, or a fifth of that where the exponent is no half or whole number.

    >>> data = np.random.default_rng(0).uniform(0, 10, size=(500, 2))
    >>> law = scaling_law(lambda x: x[:, 0] * x[:, 1], data)
    >>> law.holds, law.exponent
    (True, 2.0)
    """
    if not (isinstance(tolerance, numbers.Real) and 0 <= float(tolerance) < 1):
        raise InputError(f"tolerance is a share of the output's spread, from 0 to under 1, not {tolerance!r}.")
    table, caller, rng = Table(data), Caller(as_predictor(model)), seeded(seed, "scaling")
    box, rows = Box.of(table, columns), rng.integers(len(table), size=N_PAIRS)
    least = np.maximum(box.factors(table)[0][rows], LEAST_FACTOR)
    rows, least = rows[least < MOST_FACTOR], least[least < MOST_FACTOR]
    if len(rows) < MIN_PAIRS:
        raise InputError(
            "The data's range is too narrow to test a scaling law: almost no row stays within it when it is scaled by "
            f"{MOST_FACTOR}. Name the `columns` that should scale."
        )
    factors, chosen = rng.uniform(least, MOST_FACTOR), Table(table.take(rows))
    before, after = (_numbers(caller, box.scaled(chosen, by)) for by in (np.ones(len(rows)), factors))
    exponent = _exponent(factors[::2], before[::2], after[::2])
    expected, seen = (factors**exponent * before)[1::2], after[1::2]
    misfit = float(np.sqrt(np.mean((expected - seen) ** 2)))
    return ScalingLaw(
        exponent=exponent,
        error=misfit / float(seen.std() or np.abs(seen).max() or 1),
        tolerance=float(tolerance) * (1 if exponent in SIMPLE_EXPONENTS else ODD_EXPONENT_SHARE),
        columns=box.names,
        n_pairs=len(seen),
        examples=tuple(zip(expected[:N_EXAMPLES].tolist(), seen[:N_EXAMPLES].tolist(), strict=True)),
    )


def with_scaling(
    model: Any, data: Any, *, columns: Sequence[str] | None = None, tolerance: float = 0.15, seed: int = 0
) -> Scaled:
    """A model that scales an input into the range of `data`, asks `model`, and scales the answer back.

    It is refused where `scaling_law` finds no law, and so is an input that no factor brings into the range.

    >>> data = np.random.default_rng(0).uniform(0, 10, size=(500, 2))
    >>> with_scaling(lambda x: np.hypot(*x.clip(0, 10).T), data).predict(np.array([[12, 16]])).round(6).tolist()
    [20.0]
    """
    law = scaling_law(model, data, columns=columns, tolerance=tolerance, seed=seed)
    if not law.holds:
        raise InputError(f"{law.message} Scaling would give wrong answers, so it is refused.")
    if law.exponent != 1:
        logging.getLogger("leadline").warning(law.message)
    return Scaled(as_predictor(model), Box.of(Table(data), columns), law)


@dataclass(frozen=True, eq=False)
class Box:
    """The range of the columns that scale."""

    names: tuple[str, ...]
    low: Array
    high: Array

    @classmethod
    def of(cls, table: Table, columns: Sequence[str] | None) -> Box:
        numeric = [name for name in table.names if table[name].kind == "number" and not table[name].duration]
        names = tuple(numeric if columns is None else [columns] if isinstance(columns, str) else columns)
        table.require(names, "`columns`")
        if not names or not len(table) or not set(names) <= set(numeric):
            raise InputError("A scaling law needs rows, and columns of numbers to scale.")
        table.check_finite()
        values = _values(table, names)
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        near_zero = NEAR_ZERO * (high - low)  # a sample from a range that ends at 0 stops just short of it
        low[(low > 0) & (low < near_zero)], high[(high < 0) & (high > -near_zero)] = 0, 0
        return cls(names, low, high)

    def factors(self, table: Table) -> tuple[Array, Array]:
        """By row, the least and the greatest factor that put it within the range. With none, the least is greater."""
        values = _values(table, self.names)
        with np.errstate(divide="ignore", invalid="ignore"):
            ends = np.array([self.low / values, self.high / values])
        least, most = np.where(values == 0, 0, ends.min(axis=0)), np.where(values == 0, np.inf, ends.max(axis=0))
        most = np.where((values == 0) & ((self.low > 0) | (self.high < 0)), 0, most)
        return np.fmax.reduce(least, axis=1, initial=0), np.fmin.reduce(most, axis=1, initial=np.inf)

    def scaled(self, table: Table, factors: Array) -> Any:
        """In the table's own type, with whole numbers turned into floats."""
        values = _values(table, self.names) * factors[:, None]
        if isinstance(table.native, np.ndarray):
            batch = table.native.astype(np.result_type(table.native, np.float32))
            batch[:, [table.positions[name] for name in self.names]] = values
            return batch
        frame = nw.from_native(table.native, eager_only=True)
        labels = [frame.columns[table.positions[name]] for name in self.names]
        kinds = [nw.Float32 if frame.schema[label] == nw.Float32 else nw.Float64 for label in labels]
        new = zip(labels, values.T, kinds, strict=True)
        return frame.with_columns(nw.new_series(*column, backend=frame.implementation) for column in new).to_native()


@dataclass(frozen=True)
class Scaled:
    model: Predictor
    box: Box
    law: ScalingLaw

    def predict(self, rows: Any) -> Array:
        table = Table(rows, "input")
        table.require(self.box.names, "The scaling law")
        least, most = self.box.factors(table)
        if (lost := (least > most) | (most <= 0)).any():
            raise InputError(f"No factor brings row {lost.argmax()} into the range of the data, so it is refused.")
        middle = np.sqrt(least * np.minimum(most, 1e30))
        shrunk, grown = np.maximum(INSET * most, middle), np.minimum(least / INSET, middle)
        factors = np.where(most < 1, shrunk, np.where(least > 1, grown, 1))
        return np.asarray(_numbers(Caller(self.model), self.box.scaled(table, factors)) / factors**self.law.exponent)

    __call__ = predict


def _values(table: Table, names: Sequence[str]) -> Array:
    return np.column_stack([np.where(table[name].missing, np.nan, table[name].values) for name in names]).astype(float)


def _numbers(caller: Caller, batch: Any) -> Array:
    answers = caller(batch)
    if caller.predictor.kind == "class" or answers.ndim > 1 or answers.dtype.kind not in "iuf":
        raise InputError("A scaling law needs a model that predicts one number.")
    return answers.astype(float)


def _exponent(factors: Array, before: Array, after: Array) -> float:
    """The best in hundredths, or a half or whole number next to it that fits nearly as well."""
    errors = ((factors ** EXPONENTS[:, None] * before - after) ** 2).mean(axis=1)
    best = EXPONENTS[errors.argmin()]
    simple = SIMPLE_EXPONENTS[np.abs(SIMPLE_EXPONENTS - best).argmin()]
    as_good = abs(simple - best) <= SIMPLE_LEEWAY and errors[simple == EXPONENTS][0] <= 4 * errors.min()
    return float(simple if as_good else best) + 0.0
