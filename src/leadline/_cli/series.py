"""From the files and options of a command to series and their explainer."""

from pathlib import Path
from typing import Any

import numpy as np

from leadline._cli import setup, values
from leadline._cli.arrays import flattened, is_array_file, read_array
from leadline._cli.options import FileOptions
from leadline._cli.terminal import tell
from leadline._cli.unit_options import SeriesOptions
from leadline._errors import InputError
from leadline._explain.units.series import TimeSeriesExplainer
from leadline._models.predictor import Predictor
from leadline._tables import Array


def explainer(predictor: Predictor, references: Array, how: SeriesOptions, **options: Any) -> TimeSeriesExplainer:
    fix = "Pass series of the length that it was fitted on."
    predictor, shape = flattened(predictor, references.shape[1:], how.flatten, fix)
    tell(f"The model gets {references.dtype} arrays of the shape {shape}.")
    given: dict[str, Any] = {"channels": how.channels, "channel_names": values.names(how.channel_names) or None}
    return TimeSeriesExplainer(predictor, references, window=how.window, fill=how.fill, **given, **options)


def read_series(predictor: Predictor, data: Path, reference: Path | None, files: FileOptions) -> tuple[Array, Array]:
    """The series to explain, and the reference series."""
    if reference is not None and is_array_file(reference) != is_array_file(data):
        raise InputError(f"{data} and {reference} must both be tables, or both be .npy files.")
    if not is_array_file(data):
        return _read_tables(predictor, data, reference, files)
    if files != FileOptions():
        raise InputError(f"The model gets {data} as it is. --drop and the other options for files are for tables.")
    series = _read_array(data)
    return series, series if reference is None else _read_array(reference)


def _read_array(file: Path) -> Array:
    series = np.atleast_2d(read_array(file))
    if series.ndim > 3 or not series.size:
        raise InputError(f"{file} has the shape {series.shape}; expected (series, time) or (series, channels, time).")
    return series


def _read_tables(predictor: Predictor, data: Path, reference: Path | None, files: FileOptions) -> tuple[Array, Array]:
    frame, n_reference = setup.read_rows(predictor, data, reference, files)
    for name, column in frame.items():
        if column.dtype.kind not in "biuf" and column.notna().any():
            raise InputError(f"The column {name!r} of {data} is not all numbers. Mend it, or leave it out with --drop.")
    if frame.shape[1] == 1:
        raise InputError(f"{data} has one column. Put one series in each row, with a column for each time step.")
    tell(f"Each series runs from the column {frame.columns[0]!r} to {frame.columns[-1]!r}.")
    series = frame.to_numpy(float, na_value=np.nan)
    return series if reference is None else series[n_reference:], series[:n_reference]
