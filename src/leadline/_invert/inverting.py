"""The verb `invert`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from leadline._checks import check_whole
from leadline._errors import InputError
from leadline._explain.budget import Budget
from leadline._explain.options import Options
from leadline._invert.conclusion import conclude
from leadline._invert.inputs import Inputs
from leadline._invert.limits import Limits
from leadline._invert.methods import propose
from leadline._invert.problem import Problem
from leadline._invert.recorded import Recorded
from leadline._models import as_predictor
from leadline._report import Progress
from leadline._results.inversion import Inversion
from leadline._rules import Among, Condition, Missing, Rule
from leadline._spaces import Declared, TableSpace
from leadline._tables import Table, aligned, conform, plain

MAX_ANSWERS = 1000


def invert(
    model: Any,
    data: Any,
    target: Any,
    fixed: Mapping[Any, Any] | Sequence[str] | None = None,
    where: str | Rule | Sequence[str | Rule] | None = None,
    near: Any = None,
    n: int = 10,
    *,
    method: Any = None,
    regions: bool | None = None,
    scales: Mapping[str, float] | None = None,
    min_precision: float = 0.95,
    confidence: float = 0.95,
    max_conditions: int | None = None,
    seed: int = 0,
    budget: Budget | None = None,
    categorical: Sequence[str | int] = (),
    ordered: Mapping[Any, Sequence[Any]] | None = None,
    one_hot: Mapping[str, Sequence[str | int]] | None = None,
    progress: bool | None = None,
) -> Inversion:
    """Find up to `n` inputs, and whole regions, for which the model gives `target`.

    `target` is a class, `Between` or `Near`, or a dict of those for several outputs. `fixed` gives some features
    their values, `where` bounds and relates them ("30 <= x0 <= 40", "x0 <= x1"), and with `near` the answers are those
    nearest to that row. Where nothing is said, a feature keeps to its range in `data`. Every answer was put to the
    model.

    In place of a model, the name of a column or an array of outputs finds the rows that have the target.

    >>> import pandas as pd
    >>> data = pd.DataFrame({"income": range(0, 100), "debt": range(99, -1, -1)})
    >>> found = invert(lambda rows: rows["income"] > rows["debt"], data, True, {"debt": 60}, near=data.iloc[30], n=1)
    >>> found.examples.to_dict("records")
    [{'income': 61, 'debt': 60}]
    """
    options = Options(min_precision, confidence, max_conditions, Budget() if budget is None else budget, seed)
    n, table, outputs = check_whole("n", n, least=1, most=MAX_ANSWERS), Table(data), None
    if isinstance(model, str):
        table.require([model], "`model`")
        table, outputs = Table(table.select([name for name in table.names if name != model])), table[model]
    elif not (callable(model) or hasattr(model, "predict")):
        outputs = aligned(model, table, "outputs, given in place of a model,")
    declared = Declared.read(
        table, categorical=categorical, ordered=ordered, one_hot=one_hot, cuts=(), linked=(), exclude=()
    )
    start = None if near is None else conform(near, table)
    if start is not None and len(start) != 1:
        raise InputError(f"near takes one row, but got {len(start):,}.")
    with Progress("Inverting", shown=progress):
        # The row to be near joins the data, so that its own values are always allowed.
        space = TableSpace(table if start is None else Table(table.backend.append(start.native)), declared)
        inputs = Inputs(space, scales)
        limits = Limits(inputs, [Rule(tuple(_fixing(fixed, table, start))), *_listed(where)])
        recorded = None if outputs is None else Recorded(inputs, outputs, target)
        predictor = recorded.predictor if recorded else as_predictor(model)
        problem = Problem(model, predictor, limits, None if start is None else inputs.rows[-1], target, n, options)
        name, proposal = propose(problem, method, recorded, with_regions=near is None if regions is None else regions)
        return conclude(problem, proposal, name, has_model=not recorded)


def _listed(where: Any) -> list[Any]:
    return [] if where is None else list(where) if isinstance(where, list | tuple | set) else [where]


def _fixing(fixed: Any, table: Table, start: Table | None) -> Iterable[Condition]:
    """Names alone keep the values of the row to be near."""
    if not isinstance(fixed, Mapping):
        if fixed is not None and start is None:
            raise InputError('fixed takes a dict such as {"age": 40}, or with `near` a list of the columns to keep.')
        table.require(names := [str(name) for name in _listed(fixed)], "`fixed`")
        fixed = {name: start[name].cell(0) for name in names if start}
    for key, given in fixed.items():
        by_position = isinstance(key, int) and str(key) not in table.positions and 0 <= key < len(table.names)
        name, value = table.names[key] if by_position else str(key), plain(given)
        yield Missing(name) if value is None else Among(name, (value,))
