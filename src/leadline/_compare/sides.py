"""The sides of a comparison: each a model, an array of labels, or the name of a column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from leadline._errors import InputError
from leadline._explain.batches import in_batches
from leadline._explain.budget import Budget
from leadline._explain.reading import Reading, are_probabilities
from leadline._explain.sampler import Sampler
from leadline._models import Caller, Predictor, as_predictor, check_repeatable
from leadline._rules import name_text
from leadline._spaces import Declared, TableSpace
from leadline._tables import Array, Column, Table, aligned

N_REPEATED = 256
DECLARATIONS = ("categorical", "ordered", "cuts", "linked", "one_hot", "exclude")


@dataclass(frozen=True)
class Side:
    option: str  # such as "before", for messages
    name: str
    answers: Array  # a class or a number for each row
    reading: Reading
    sampler: Sampler | None = None  # for a model
    budget: Budget = field(default_factory=Budget)

    @property
    def predictor(self) -> Predictor | None:
        return self.sampler.caller.predictor if self.sampler else None

    def ask(self, sources: Array, deadline: float) -> Array:
        assert self.sampler
        return self.reading.labels(self.sampler.ask(sources, deadline=deadline))

    def probabilities(self, rows: Array) -> dict[Any, Array] | None:
        """By class: those of a fitted classifier, or the model's own answers where they are probabilities."""
        if not (self.sampler and len(rows)):
            return None
        caller, table = self.sampler.caller, self.sampler.space.table
        outputs = self.sampler.reference[rows]
        classes = caller.output_names or range(outputs.shape[-1])
        if caller.predictor.probabilities and caller.predictor.classes:
            scoring, classes = Caller(Predictor(caller.predictor.probabilities)), caller.predictor.classes
            outputs = in_batches(scoring, self.budget, len(rows), lambda a, b: table.take(rows[a:b]))
        if are_probabilities(outputs):
            return dict(zip(classes, outputs.T, strict=False))
        return None


def is_model(side: Any) -> bool:
    return callable(side) or hasattr(side, "predict")


def read_sides(
    data: Any, given: Mapping[str, Any], declarations: Mapping[str, Any], seed: int, budget: Budget
) -> tuple[TableSpace, list[Side]]:
    """The features, and each of the `given` sides. A column of labels is no feature, and no model gets it unasked."""
    whole = Table(data)
    predictors = {option: as_predictor(side) for option, side in given.items() if is_model(side)}
    columns = [side for side in given.values() if isinstance(side, str)]
    for option, side in given.items():
        whole.require([side] if isinstance(side, str) else [], f"`{option}`")
    needed = {name for predictor in predictors.values() for name in predictor.columns or ()}
    kept = [name for name in whole.names if name not in columns or name in needed]
    table = whole if len(kept) == len(whole.names) else Table(whole.select(kept))
    declared = Declared.read(table, **{name: declarations.get(name) or () for name in DECLARATIONS})
    space = TableSpace(table, replace(declared, exclude=(*declared.exclude, *(n for n in columns if n in needed))))
    sides = []
    for option, side in given.items():
        if option in predictors:
            name = getattr(side, "__name__", None) or predictors[option].name
            predictor = _on_own_columns(predictors[option], table, columns)
            sides.append(_model_side(option, name, Sampler(space, Caller(predictor), seed, budget), budget))
        elif isinstance(side, str):
            sides.append(label_side(option, f"column {name_text(side)}", whole[side]))
        else:
            sides.append(label_side(option, "labels", aligned(side, whole, f"labels in `{option}`")))
    return space, sides


def label_side(option: str, name: str, column: Column) -> Side:
    bad = column.missing | np.isinf(column.values) if column.kind == "number" else column.missing
    if bad.any():
        raise InputError(
            f"`{option}` has missing or infinite labels in {bad.sum():,} of {len(bad):,} rows, the first at position "
            f"{bad.argmax()}. Leave those rows out, or give them a class of their own."
        )
    if column.kind == "number":
        answers = column.values
    else:
        column = column.as_categories()
        answers = pd.Series(column.levels, dtype=object).to_numpy()[column.values]
    return Side(option, name, answers, Reading(Predictor(len), None, answers, answers[:0]))


def _model_side(option: str, name: str, sampler: Sampler, budget: Budget) -> Side:
    answers, caller = sampler.reference, sampler.caller
    repeated = sampler.space.random_rows(N_REPEATED, sampler.rng("repeated"))
    check_repeatable(answers[repeated], sampler.ask(sampler.space.table.sources(repeated)))
    reading = Reading(caller.predictor, caller.output_names, answers, answers[:0])
    if not reading.defaults:
        raise InputError(f"`{option}` has several outputs. Pass a function that returns the one to compare.")
    return Side(option, name, reading.labels(answers), reading, sampler, budget)


def _on_own_columns(predictor: Predictor, table: Table, label_columns: Sequence[str]) -> Predictor:
    """Retraining may have added or dropped a column, so each model gets those that it was fitted on."""
    known = predictor.columns and set(predictor.columns) <= set(table.names)
    names = tuple(predictor.columns or ()) if known else tuple(n for n in table.names if n not in label_columns)
    return predictor if names == table.names else predictor.fed_by(partial(_selected, names))


def _selected(names: Sequence[str], batch: Any) -> Any:
    return Table(batch).select(names)
