"""Plots as plain data. A page draws them; a terminal leaves them out, so a table should give their gist."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from leadline._tables import Array


@dataclass(frozen=True, eq=False)
class Series:
    label: str
    x: Array
    y: Array
    low: Array | None = None  # with `high`, a band of spread
    high: Array | None = None
    style: Literal["line", "dashed", "points"] = "line"


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    log_x: bool = False
    log_y: bool = False
    x_names: Sequence[str] = ()  # for the places 0, 1, 2, ...


@dataclass(frozen=True, eq=False)
class Heatmap:
    title: str
    x_label: str
    y_label: str
    values: Array  # rows x columns
    column_names: Sequence[str] = ()
    row_names: Sequence[str] = ()
    signed: bool = True  # the colours are centred on 0
    limits: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class Tiles:
    """Small images on one scale, such as kernels or feature maps."""

    title: str
    images: Array  # images x height x width
    names: Sequence[str] = ()
    signed: bool = True


Figure = Chart | Heatmap | Tiles
