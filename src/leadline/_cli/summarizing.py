"""The three ways into a summary: a model, labels to fit one to, or logged predictions."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from leadline._cli import setup, values
from leadline._cli.options import (
    ColumnOptions,
    FileOptions,
    ModelOptions,
    SearchOptions,
    SummaryOptions,
    TableBeamOptions,
)
from leadline._errors import InputError
from leadline._explain import summarize_predictions
from leadline._models.default import fit_default
from leadline._results import Summary
from leadline._run import Executor


def summarize(
    model: str | None,
    data: Path,
    asked: SummaryOptions,
    loading: ModelOptions,
    search: SearchOptions,
    beam: TableBeamOptions,
    columns: ColumnOptions,
    files: FileOptions,
    executor: Executor | None,
) -> Summary:
    both = model is not None and asked.predictions is not None
    if both or (model, asked.predictions, asked.labels) == (None, None, None):
        raise InputError("Pass one of: a MODEL, --predictions COLUMN, or --labels COLUMN to fit a model to.")
    if model is None and (loading.cutoff is not None or loading.positive is not None):
        raise InputError("--cutoff and --positive need a MODEL. For logged scores, use --prediction 0.12.. instead.")
    if beam != TableBeamOptions() and (asked.predictions or asked.method == "coverage"):
        raise InputError("A summary uses --search only with a model and --method submodular or submodular-values.")
    if executor and asked.predictions:
        raise InputError("--executor shares out a model's calls, and --predictions needs none.")
    targets, sensitive = [name for name in (asked.labels, asked.predictions) if name], values.names(asked.sensitive)
    extra = setup.read_columns(data, [*targets, *sensitive], files)
    if model is not None:
        inputs, note = setup.read_inputs(model, data, None, loading, files, without=targets), ""
        frame = inputs.reference
    else:
        frame = setup.read_features(data, files, without=targets)
    options: dict[str, Any] = {
        "max_rules": asked.max_rules,
        "sensitive": [name if name in frame else extra[name] for name in sensitive],
        "labels": extra[asked.labels] if asked.labels else None,
    }
    if asked.predictions:
        options |= setup.declared(columns, frame) | {"min_precision": search.min_precision, "seed": search.seed}
        del options["linked"]  # no row is changed
        goal = values.one_target(asked.prediction, "--prediction")
        options |= {"prediction": goal, "max_conditions": search.max_conditions}
        return summarize_predictions(frame, extra[asked.predictions], **options)
    if model is None:
        predictor, note = fit_default(frame, options["labels"], search.seed)
        inputs = setup.Inputs(predictor, frame, pd.DataFrame())
    goal = inputs.target(asked.prediction, "--prediction")
    explainer = setup.build_explainer(inputs, search, columns, beam)
    return replace(explainer.summarize(prediction=goal, method=asked.method, executor=executor, **options), note=note)
