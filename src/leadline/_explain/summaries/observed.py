"""A summary of logged predictions, where there is no model to ask."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from leadline._errors import InputError
from leadline._explain.budget import Budget
from leadline._explain.findings import Findings
from leadline._explain.options import Options, check_n_rules
from leadline._explain.reading import Reading
from leadline._explain.reference import Reference
from leadline._explain.summaries.assembly import Assembly
from leadline._explain.summaries.covering import Covering, Draft
from leadline._explain.trial import Verdict
from leadline._models import Predictor
from leadline._results import Status, Summary
from leadline._search import Rows, Search
from leadline._spaces import Declared, Grid, TableSpace, tree_boundaries
from leadline._tables import Table, aligned


def summarize_predictions(
    data: Any,
    predictions: Any,
    *,
    max_rules: int = 10,
    prediction: Any = None,
    sensitive: Any = None,
    labels: Any = None,
    min_precision: float = 0.95,
    seed: int = 0,
    max_conditions: int | None = None,
    categorical: Sequence[str | int] = (),
    ordered: Mapping[Any, Sequence[Any]] | None = None,
    cuts: Mapping[Any, Sequence[Any]] | None = None,
    one_hot: Mapping[str, Sequence[str | int]] | None = None,
    exclude: Sequence[str | int] = (),
) -> Summary:
    """Summarize a model from its logged `predictions`, one for each row of `data`. The options are `Explainer`'s.

    No row can be changed and asked about, so the rules are observed and not certified: they may name a column
    that only goes along with the model's reasons.

    >>> import pandas as pd
    >>> log = pd.DataFrame({"age": range(20, 70)})
    >>> [str(anchor.rule) for anchor in summarize_predictions(log, log["age"] >= 40).anchors]
    ['age >= 40', 'age < 40']
    """
    options, table = Options(min_precision, 0.95, max_conditions, Budget(), seed), Table(data)
    n_rules = check_n_rules(max_rules)
    declared = Declared.read(
        table, categorical=categorical, ordered=ordered, cuts=cuts, linked=(), one_hot=one_hot, exclude=exclude
    )
    space, logged = TableSpace(table, declared), aligned(predictions, table, "predictions")
    if logged.missing.any() or (logged.kind == "number" and np.isinf(logged.values).any()):
        raise InputError("The predictions have missing or infinite values. Leave those rows out.")
    answers = logged.values if logged.kind == "number" else np.array(logged.cells(), object)
    reading = Reading(Predictor(len), None, answers, answers[:0])
    reference = Reference(space, options, answers, reading)
    assembly = Assembly(reference, reading.resolve(prediction, "prediction"), sensitive, labels)
    assembly.check_wanted()
    rows, rng = reference.searched_rows, reference.rng("summary")
    hits = {wanted: reference.hits(wanted)[rows] for wanted in assembly.wanted}
    grid = Grid.build(space, tree_boundaries(space, rows, np.argmax([np.zeros(len(rows)), *hits.values()], axis=0)))
    real = Rows.of(grid.code_rows(rows), grid.layout)
    searches = {
        wanted: Search.observing(real, flags, options.goal(len(space.features), flags.mean()), space.nameable, rng)
        for wanted, flags in hits.items()
    }

    def judge(drafts: Sequence[Draft]) -> list[Draft]:
        counts = [reference.count(grid.readable(d.allowed, d.search.effects(d.allowed)), d.prediction) for d in drafts]
        pairs = zip(drafts, counts, strict=True)
        return [
            replace(d, verdict=Verdict(c, status=Status.OBSERVED)) for d, c in pairs if c.holds(options.min_precision)
        ]

    picked = Covering(searches, n_rules, options.min_precision, rng).pick(judge)
    findings = Findings(reference)
    anchors = assembly.arranged([findings.anchor(d.verdict, d.prediction) for d in picked if d.verdict])
    return assembly.summary(anchors, "observed", grid, searches[assembly.wanted[0]], None)
