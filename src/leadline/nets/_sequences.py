"""A net that forecasts a series, and says how it fares against forecasts that take no network."""

import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from leadline._checks import check_among, check_whole
from leadline._errors import InputError
from leadline._report import Block
from leadline._tables import Array, listing
from leadline.nets._baselines import baselines, error_blocks
from leadline.nets._cells import CELLS
from leadline.nets._data import columns_of
from leadline.nets._forecasters import follow, new_forecaster
from leadline.nets._layers import Network, Tensor
from leadline.nets._net import Net
from leadline.nets._series import scaled, scaling_of, series_of, values_of, windows_of
from leadline.nets._split import Split
from leadline.nets._training import Recipe

MAX_UNITS, LEAST_UPDATES = 2048, 350


@dataclass(frozen=True)
class SequenceState:
    """What a sequence net remembers of the steps so far. It can be kept, compared and used again."""

    memory: tuple[float, ...]
    n_steps: int


@dataclass(kw_only=True, eq=False)
class SequenceNet(Net):
    """One layer of `units` and a linear output, which forecast a series `ahead` steps after a `window` of its past.

    `fit` takes one series, as (time,) or (time, channels). The channel `target` is forecast, or else a second series
    `y`. The end of the series is `held_out` (a share, or a number of steps) from training and scaling, for `errors`.

    >>> wave = np.sin(np.arange(600) / 4)
    >>> net = SequenceNet(cell="window", ahead=(1, 6)).fit(wave)
    >>> bool((net.errors["net"] < net.errors["last_value"]).all()), net.predict(net.windows(wave)).shape
    (True, (577, 2))
    """

    cell: Literal["lstm", "gru", "rnn", "window"] = "lstm"
    units: int = 16
    window: int = 24
    ahead: int | Sequence[int] = 1
    target: int | str | None = None  # by default, the first channel
    held_out: float = 0.2

    default_recipe = Recipe(epochs=5, batch_size=32, optimizer="clipped-adam", learning_rate=0.01, decay=True)

    def __post_init__(self) -> None:
        check_among("cell", self.cell, (*CELLS, "window"))
        self.units = check_whole("units", self.units, least=1, most=MAX_UNITS)
        self.window = check_whole("window", self.window, least=1)
        given = self.ahead if isinstance(self.ahead, Iterable) else [self.ahead]
        distances = tuple(check_whole("ahead", ahead, least=1) for ahead in given)
        if not 0 < len(set(distances)) == len(distances):
            raise InputError(f"ahead must be a number of steps, or several that differ, not {self.ahead!r}.")
        self.ahead = distances if isinstance(self.ahead, Iterable) else distances[0]
        if not (isinstance(self.held_out, numbers.Real) and 0 < float(self.held_out) < 1):
            check_whole("held_out, unless it is a share between 0 and 1,", self.held_out, least=1)

    @property
    def errors(self) -> pd.DataFrame:
        """By `ahead`: the root mean squared errors on the held-out end of the series that it was last trained on."""
        own = self._state.facts["errors"][str(len(self.history.losses))]
        return pd.DataFrame(own | self._state.facts["baselines"], index=pd.Index(self._distances, name="ahead"))

    def windows(self, series: Any) -> Array:
        """Every window of a series, oldest first, as a read-only view. With one channel there is no axis for it."""
        values = _series(self._state.facts, series)
        if len(values) < self.window:
            raise InputError(f"The series has {len(values):,} steps, fewer than one window of {self.window:,}.")
        windows = windows_of(values, self.window)
        return windows[..., 0] if values.shape[1] == 1 else windows

    def predict(self, windows: Any) -> Any:
        """A forecast for each window of a batch, or for one window; with several `ahead`, a last axis for them."""
        batch, single = self._batch(self._state.facts, windows)
        forecasts = self._forecasts(self._outputs(batch))
        return forecasts[0] if single else forecasts

    def step(self, value: Any, state: SequenceState | None = None) -> tuple[Any, SequenceState]:
        """The forecast after one more value (or one for each channel), and the state to pass with the next."""
        named = self._state.facts["channels"] and isinstance(value, Mapping | pd.Series)
        steps = pd.DataFrame([dict(value)]) if named else values_of(value, "value").reshape(1, -1)
        forecasts, state = self.follow(steps, state)
        return forecasts[0], state

    def follow(self, series: Any, state: SequenceState | None = None) -> tuple[Array, SequenceState]:
        """`step` for each value of a series in turn: all the forecasts, and the last state."""
        steps = _ready(self._state.facts, _series(self._state.facts, series))
        outputs, memory = follow(self._state.network, steps, self._memory(state))
        n_steps = len(steps) + (state.n_steps if state else 0)
        return self._forecasts(outputs), SequenceState(tuple(np.ravel(memory).tolist()), n_steps)

    @property
    def _distances(self) -> tuple[int, ...]:
        return tuple(self.ahead) if isinstance(self.ahead, Sequence) else (self.ahead,)

    def _study(self, x: Any, y: Any) -> dict[str, Any]:
        channels, n_channels = columns_of(x), series_of(x, "The series").shape[1]
        if y is not None and self.target is not None:
            raise InputError("Name a channel as target, or give a second series as y, but not both.")
        target = None if y is not None else _channel(self.target, channels, n_channels)
        facts = {"channels": channels, "n_channels": n_channels, "target": target}
        split = self._split(facts, x, y)
        scalings = [scaling_of(part[: split.n_training]) for part in (split.values, split.target[:, None])]
        return facts | {"scaling": scalings[0], "target_scaling": scalings[1]}

    def _build(self, facts: Mapping[str, Any], key: Tensor) -> Network:
        return new_forecaster(self.cell, self.window, facts["n_channels"], self.units, len(self._distances), key)

    def _inputs(self, facts: Mapping[str, Any], x: Any) -> Array:
        return _ready(facts, self._batch(facts, x)[0])

    def _examples(self, facts: Mapping[str, Any], x: Any, y: Any) -> tuple[Array, Array]:
        split = self._split(facts, x, y)
        values, target = scaled(split.values, facts["scaling"]), scaled(split.target, facts["target_scaling"])
        return replace(split, values=values, target=target).examples()

    def _recipe(self, training: Mapping[str, Any], n_examples: int) -> Recipe:
        recipe = super()._recipe(training, n_examples)
        enough = math.ceil(LEAST_UPDATES / math.ceil(n_examples / recipe.batch_size))
        return recipe if "epochs" in training else replace(recipe, epochs=max(recipe.epochs, enough))

    def _assessed(self, x: Any, y: Any) -> Self:
        fitted = self._state
        split, errors = self._split(fitted.facts, x, y), {}
        for epoch, network in {**fitted.snapshots, len(fitted.history.losses): fitted.network}.items():
            errors[str(epoch)] = self._with(replace(fitted, network=network))._own_errors(split)
        return self._with(replace(fitted, facts={**fitted.facts, "errors": errors, "baselines": baselines(split)}))

    def _own_errors(self, split: Split) -> dict[str, list[float]]:
        origins = np.unique(np.concatenate(split.held_out_origins))
        at_once, stepwise = np.full((2, len(split.values), len(self._distances)), np.nan)
        at_once[origins] = self.predict(split.windows(origins)).reshape(len(origins), -1)
        for stretch in split.stretches(origins):
            stepwise[stretch] = self.follow(split.values[stretch])[0].reshape(-1, len(self._distances))
        return {"net": split.errors(at_once.T), "stepwise": split.errors(stepwise.T)}

    def _assessment(self) -> list[Block]:
        target, channels = self._state.facts["target"], self._state.facts["channels"]
        if target is None or self._state.facts["n_channels"] == 1:
            return error_blocks(self.errors, "y" if target is None else "the series")
        return error_blocks(self.errors, f"channel {channels[target] if channels else target}")

    def _split(self, facts: Mapping[str, Any], x: Any, y: Any) -> Split:
        values = _series(facts, x)
        if (y is None) == (facts["target"] is None):
            raise InputError(f"The net was fitted {'with' if y is None else 'without'} y. Retrain it in the same way.")
        target = values[:, [facts["target"]]] if y is None else series_of(y, "y")
        if target.shape != (len(values), 1):
            raise InputError(f"y has the shape {target.shape}, but needs one value for each of {len(values):,} steps.")
        n_held_out = round(self.held_out * len(values)) if self.held_out < 1 else int(self.held_out)
        # A cell that is also asked before the window's end cannot rely on its length, and so can run on past it.
        n_scored = 1 if self.cell == "window" else -(-self.window // 2)
        return Split(values, target[:, 0], len(values) - max(n_held_out, 1), self.window, self._distances, n_scored)

    def _batch(self, facts: Mapping[str, Any], x: Any) -> tuple[Array, bool]:
        """As (windows, time, channels), and whether it was one window with no axis for the batch."""
        channels, full = facts["channels"], (self.window, facts["n_channels"])
        by_step = channels and (len(channels) > 1 or channels[0] in (columns_of(x) or ()))
        values = values_of(x, "windows", channels if by_step else None)
        shapes = [full[:1], full] if full[1] == 1 else [full]
        if values.shape[1:] not in shapes and values.shape not in shapes:
            raise InputError(
                f"The net takes windows of the shape {shapes[0]}, one or a batch, not {values.shape}. Cut a series "
                f"with net.windows(series), or take its last {self.window} steps."
            )
        return values.reshape(-1, *full), values.shape[1:] not in shapes

    def _forecasts(self, outputs: Array) -> Array:
        mean, spread = self._state.facts["target_scaling"]
        forecasts: Array = outputs * np.array(spread) + mean
        return forecasts if isinstance(self.ahead, Sequence) else forecasts[:, 0]

    def _memory(self, state: SequenceState | None) -> tuple[Array, ...]:
        network: Any = self._state.network
        shape = network.memory_shape(self._state.facts["n_channels"])
        if state is None:
            return tuple(np.zeros(shape, np.float32))
        if not isinstance(state, SequenceState) or len(state.memory) != np.prod(shape):
            raise InputError("state must be what this net's step or follow gave back, or None to start.")
        return tuple(np.array(state.memory, np.float32).reshape(shape))


def _series(facts: Mapping[str, Any], x: Any) -> Array:
    values = series_of(x, "The series", facts["channels"])
    if values.shape[1] != facts["n_channels"]:
        raise InputError(
            f"The net takes {facts['n_channels']} channels, a value of each a step, not {values.shape[1]}."
        )
    return values


def _ready(facts: Mapping[str, Any], values: Array) -> Array:
    if np.isnan(values).any():
        raise InputError("The net cannot forecast across a gap (NaN). Fill it, or start again after it.")
    return scaled(values, facts["scaling"])


def _channel(target: int | str | None, names: Sequence[str] | None, n_channels: int) -> int:
    if names and target is not None and str(target) in names:
        return names.index(str(target))
    if target is None or (isinstance(target, numbers.Integral) and 0 <= int(target) < n_channels):
        return int(target or 0)
    raise InputError(f"target is {target!r}, but the series' channels are {listing(names or range(n_channels))}.")
