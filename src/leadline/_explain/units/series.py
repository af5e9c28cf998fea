"""Anchors for time series."""

from collections.abc import Sequence
from typing import Any, Literal, Unpack

import numpy as np

from leadline._checks import check_whole
from leadline._errors import InputError, ModelError
from leadline._explain.units.explainer import SearchOptions, SpaceExplainer
from leadline._results import Anchor
from leadline._spaces import series_layout
from leadline._spaces.native import Channels, check_channels, on_native_batches
from leadline._spaces.series_space import BorrowingSpace, InterpolatingSpace, SeriesSpace


class TimeSeriesExplainer(SpaceExplainer):
    """Finds the windows of a series that hold the model's prediction while the others are hidden at random.

    `data` holds reference series as the model takes them: (series, time), (series, channels, time), or a frame with
    one series a row. Say `channels="last"` for (series, time, channels). `window` is a number of steps; by default
    there are about twelve windows. A hidden window is taken from a reference series, or with `fill="interpolate"`
    replaced by a line, which needs no `data`. For a forecaster, give `explain` a band as its `target`.

    >>> data = np.random.default_rng(0).normal(size=(200, 40))
    >>> explainer = TimeSeriesExplainer(lambda batch: batch[:, 25] > 1, data, window=10)
    >>> print(explainer.explain(np.full(40, 2.0)).rule)
    steps 20 to 29
    """

    def __init__(
        self,
        model: Any,
        data: Any = None,
        *,
        window: int | None = None,
        fill: Literal["reference", "interpolate"] | None = None,
        channels: Channels = None,
        channel_names: Sequence[str] | None = None,
        **options: Unpack[SearchOptions],
    ) -> None:
        check_channels(channels)
        if window is not None:
            check_whole("window", window, least=1)
        if not (fill is None or (isinstance(fill, str) and fill in ("reference", "interpolate"))):
            raise InputError(f'fill must be "reference" or "interpolate", not {fill!r}.')
        if data is None and fill != "interpolate":
            raise InputError('Pass reference series as data, or fill="interpolate", which needs none.')
        self._layout: series_layout.Layout | None
        references, self._layout = (None, None) if data is None else series_layout.read_references(data, channels)
        self._references = None if fill == "interpolate" else references
        self._window, self._channels, self._names = window, channels, channel_names
        super().__init__(on_native_batches(model), self._space, **options)

    def _one_by_one(self, items: Any) -> list[Any]:
        return super()._one_by_one(series_layout.one_by_one(items))

    def _explain(self, item: Any, target: Any, deadline: float) -> Anchor:
        try:
            return super()._explain(item, target, deadline)
        except ModelError as error:
            own = series_layout.read_series(item, self._layout, self._channels)[0]
            if not any(values is not None and np.isnan(values).any() for values in (own, self._references)):
                raise
            place = "The series has" if np.isnan(own).any() else "The reference series have"
            raise ModelError(
                f"{place} gaps (NaN), which the model gets as they are. If it cannot take them, fill them first. "
                f"{error}"
            ) from error

    def _space(self, series: Any) -> SeriesSpace:
        values, layout, own_names = series_layout.read_series(series, self._layout, self._channels)
        values, names = series_layout.named(values, own_names, self._names)
        if self._references is None:
            return InterpolatingSpace(values, layout, names, self._window)
        return BorrowingSpace(values, layout, names, self._window, self._references)
