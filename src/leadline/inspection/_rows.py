"""The rows that a network is run on, in batches and within a bound on memory."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import issparse

from leadline._checks import check_whole
from leadline._errors import InputError, LeadlineError, ModelError
from leadline._tables import Array, Table
from leadline.inspection._anatomy import Activations, Anatomy

MAX_ROWS, LEAST_ROWS, TRIAL_ROWS = 10_000, 64, 3
MAX_KEPT_CELLS, MAX_BATCH_CELLS = 2**25, 2**24


def each_input(change: Callable[[Any], Any], x: Any) -> Any:
    """A tuple or a dict holds the several inputs of one network."""
    if isinstance(x, Mapping):
        return {name: change(one) for name, one in x.items()}
    return tuple(map(change, x)) if isinstance(x, tuple) else change(x)


def count(x: Any) -> int:
    inputs = x.values() if isinstance(x, Mapping) else x if isinstance(x, tuple) else [x]
    try:
        lengths = {one.shape[0] if issparse(one) else len(one) for one in inputs}
    except TypeError as error:
        raise InputError(
            "The data must be an array, a table or a list of rows, or a tuple or dict of those."
        ) from error
    if len(lengths) != 1 or 0 in lengths:
        raise InputError(f"The data must have rows, and equally many for each input, but has {sorted(lengths)}.")
    return int(lengths.pop())


def take(x: Any, rows: Array) -> Any:
    def of(one: Any) -> Any:
        if hasattr(one, "iloc"):
            return one.iloc[rows]
        if nw.dependencies.is_into_dataframe(one):
            return Table(one).take(rows)
        if issparse(one):
            return one.tocsr()[rows]
        return one[rows] if hasattr(one, "shape") else [one[row] for row in rows.tolist()]

    return each_input(of, x)


def traced(net: Anatomy, x: Any) -> Activations:
    try:
        return net.trace(x)
    except LeadlineError:
        raise
    except Exception as error:  # each library has its own
        reason = " ".join(str(error).split())[:400]
        raise ModelError(f"The {net.name} failed on the data: {type(error).__name__}: {reason}") from error


Keep = Callable[[Activations], Activations]


def sample(nets: Sequence[Anatomy], x: Any, keep: Keep, seed: int, most: int = MAX_ROWS) -> tuple[Array, int]:
    """The same rows for all nets, few enough for what `keep` leaves of their activations; and the size of a batch."""
    n_rows, rng = count(x), np.random.default_rng(check_whole("seed", seed, least=0))
    trials = [traced(net, take(x, np.arange(TRIAL_ROWS) % n_rows)) for net in nets]
    fitting = max(MAX_KEPT_CELLS // max(_cells(keep(trial)) for trial in trials), LEAST_ROWS)
    rows = np.sort(rng.choice(n_rows, min(n_rows, most, fitting), replace=False))
    return rows, max(MAX_BATCH_CELLS // max(map(_cells, trials)), 2)


def gathered(net: Anatomy, x: Any, keep: Keep, rows: Array, batch_size: int) -> Activations:
    batches = [keep(traced(net, take(x, some))) for some in np.array_split(rows, max(len(rows) // batch_size, 1))]
    alike = [name for name in batches[0] if len({name in one and one[name].shape[1:] for one in batches}) == 1]
    whole = {name: np.concatenate([batch[name] for batch in batches]) for name in alike}
    if broken := [name for name, array in whole.items() if not np.isfinite(array).all()]:
        raise InputError(f"{broken[0]} of the {net.name} is not finite on the data. Check for missing values.")
    return whole


def by_place(activation: Array) -> Array:
    """Rows x places x units, where a place is a pixel, a step or a position."""
    return activation.reshape(len(activation), -1, activation.shape[-1] if activation.ndim > 1 else 1)


def spaced(length: int, most: int) -> Array:
    """At most so many positions, evenly spread."""
    return np.linspace(0, length - 1, min(length, most)).round().astype(int)


def _cells(trial: Activations) -> int:
    return max(sum(array[0].size for array in trial.values()), 1)
