"""Plots of how training went."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from leadline._errors import InputError
from leadline._report import Block, Chart, Grid, Note, Series
from leadline._results import Report, Row
from leadline._spaces.native import as_numbers
from leadline._tables import Array
from leadline.inspection._record import record
from leadline.inspection._sklearn import final_step

MAX_LINES, MAX_MEASURES = 6, 12


def training_curves(runs: Any) -> Report:
    """The loss and any other measure by epoch, for one run or a list. Over six runs become their median and range.

    A run is one of our nets, a scikit-learn MLP, a Keras History or the model just fitted, or a dict of lists, which
    suits PyTorch. `figures` has the last value of each measure, as the median over the runs.

    >>> training_curves({"loss": [4, 2, 1], "val_loss": [4, 3, 2.5]}).figures
    {'loss': 1.0, 'val_loss': 2.5}
    """
    runs = list(runs) if isinstance(runs, list | tuple) else [runs]
    curves = [curves_of(run) for run in runs]
    if not curves or not all(curves):
        raise InputError(
            "There is no history of training. Give fitted nets or MLPs, the History that Keras's fit returns, "
            'or a dict of lists such as {"loss": [...]}.'
        )
    names = dict.fromkeys(name for run in curves for name in run)
    measures = {name: _stacked([one[name] for one in curves if name in one]) for name in names}
    lasts = {name: float(np.median([one[name][-1] for one in curves if name in one])) for name in measures}
    lines = [_line(name, values, lasts[name]) for name, values in measures.items()]
    blocks: list[Block] = [Grid("", ("measure", "epochs", "first", "last", "least", "most"), lines, 1)]
    for name in list(dict.fromkeys(name.removeprefix("val_") for name in measures))[:MAX_MEASURES]:
        blocks.append(_chart(name, {own: measures[own] for own in (name, f"val_{name}") if own in measures}))
    messages = (getattr(getattr(run, "history", None), "message", "") for run in runs)
    blocks += [Note(f"Run {number}: {message}") for number, message in enumerate(messages) if message][:MAX_LINES]
    figures = Row((name, last if np.isfinite(last) else None) for name, last in lasts.items())
    guide = "The first and last values are medians over the runs. The least and the most are of any run and epoch."
    return Report("Training", f"{len(runs)} run{'s' * (len(runs) > 1)}", tuple(blocks), figures, record(), guide)


def curves_of(run: Any) -> dict[str, Array]:
    """Empty where there is no history."""
    run = final_step(run)
    if hasattr(run, "loss_curve_"):
        run = {"loss": run.loss_curve_, "val_score": getattr(run, "validation_scores_", None) or ()}
    for _ in range(2):  # a Keras model holds a History, which holds the dict
        run = getattr(run, "history", run)
    if hasattr(run, "losses") and hasattr(run, "message"):
        run = {"loss": run.losses}
    named = run.items() if isinstance(run, Mapping) else ()
    curves = {str(name): as_numbers(values, f"The curve {name!r}")[0].astype(float) for name, values in named}
    return {name: curve for name, curve in curves.items() if curve.ndim == 1 and len(curve)}


def _stacked(curves: Sequence[Array]) -> Array:
    """Runs x epochs, with NaN after a run's end and where it is not finite."""
    longest = max(map(len, curves))
    values = np.stack([np.pad(curve, (0, longest - len(curve)), constant_values=np.nan) for curve in curves])
    return np.where(np.isfinite(values), values, np.nan)


def _line(name: str, values: Array, last: float) -> tuple[str, ...]:
    figures = np.median(values[:, 0]), last, np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    return name, f"{values.shape[1]:,}", *(f"{figure:.4g}" for figure in figures)


def _chart(title: str, measures: Mapping[str, Array]) -> Chart:
    series = []
    for name, values in measures.items():
        style: Literal["line", "dashed"] = "line" if name == title else "dashed"
        known = ~np.isnan(values).all(axis=0)
        epochs, values = np.flatnonzero(known) + 1, values[:, known]
        if len(values) > MAX_LINES:
            middle, low, high = (find(values, axis=0) for find in (np.nanmedian, np.nanmin, np.nanmax))
            series.append(Series(f"{name}: median and range", epochs, middle, low, high, style))
        else:
            labels = [name + f", run {number}" * (len(values) > 1) for number in range(len(values))]
            series += [Series(label, epochs, y, style=style) for label, y in zip(labels, values, strict=True)]
    positive = not any((values <= 0).any() for values in measures.values())
    return Chart(title, "epoch", title, series, log_y=positive and title.endswith("loss"))
