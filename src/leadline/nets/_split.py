"""A series split by time: which windows train a net, and which test it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leadline._errors import InputError
from leadline._tables import Array
from leadline.nets._series import whole_windows, windows_of

MAX_CELLS = 10**8


@dataclass(frozen=True)
class Split:
    """A window is known by its last step, which is the origin of its forecasts. Those with a gap are left out."""

    values: Array  # time x channels
    target: Array
    n_training: int  # steps
    window: int
    distances: tuple[int, ...]
    n_scored: int  # the steps at the end of a window that have targets in training

    def __post_init__(self) -> None:
        (n_steps, n_channels), least = self.values.shape, self.window + max(self.distances)
        if self.n_training < least:
            raise InputError(
                f"The series is too short: {max(self.n_training, 0):,} of its {n_steps:,} steps are for training, "
                f"and window + ahead needs {least:,}. Give more steps, or lower window, ahead or held_out."
            )
        if (cells := n_steps * (self.window * n_channels + self.n_scored * len(self.distances))) > MAX_CELLS:
            raise InputError(
                f"The windows and their targets would hold {cells:,} numbers; the limit is {MAX_CELLS:,}. "
                "Shorten the series or the window."
            )
        if not len(self.training_origins()):
            raise InputError("Every training window, or a target of it, has a gap. Fill the gaps, or lower window.")
        if not all(map(len, self.held_out_origins)):
            raise InputError("Every held-out value, or its window, has a gap. Fill the gaps, or raise held_out.")

    def training_origins(self) -> Array:
        origins = np.flatnonzero(whole_windows(self.values[: self.n_training - max(self.distances)], self.window))
        known = whole_windows(self.target[:, None], self.n_scored)
        return np.asarray(origins[known[origins[:, None] + self.distances].all(axis=1)])

    @cached_property
    def held_out_origins(self) -> list[Array]:
        """By distance. Each held-out value is forecast from the steps before it, which may be training steps."""
        known = ~np.isnan(self.target)
        usable = whole_windows(self.values, self.window) & (np.cumsum(known) > 0)  # baselines need a past value
        wanted = self.n_training + np.flatnonzero(known[self.n_training :])
        return [wanted[usable[wanted - ahead]] - ahead for ahead in self.distances]

    def errors(self, forecasts: Iterable[Array]) -> list[float]:
        """The root mean squared error on the held-out end, of the forecasts for each distance by their origin."""
        each = zip(forecasts, self.held_out_origins, self.distances, strict=True)
        return [float(np.sqrt(np.mean(np.square(own[at] - self.target[at + ahead])))) for own, at, ahead in each]

    def stretches(self, origins: Array) -> list[slice]:
        """The stretches without a gap that cover the windows of these origins, which are in order."""
        n_gaps = np.cumsum(np.isnan(self.values).any(axis=1))[origins]
        groups = np.split(origins, np.flatnonzero(np.diff(n_gaps)) + 1)
        return [slice(group[0] - self.window + 1, group[-1] + 1) for group in groups]

    def windows(self, origins: Array) -> Array:
        return np.asarray(windows_of(self.values, self.window)[origins - self.window + 1])

    def examples(self) -> tuple[Array, Array]:
        """Windows, and their targets as (windows, scored steps, distances)."""
        origins = self.training_origins()
        firsts: Array = origins[:, None] + self.distances - self.n_scored + 1
        return self.windows(origins), windows_of(self.target[:, None], self.n_scored)[firsts, :, 0].swapaxes(1, 2)
