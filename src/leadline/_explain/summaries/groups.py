"""How decisions and coverage differ between the groups of a sensitive column."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from leadline._explain.reference import Reference
from leadline._explain.sampler import Request
from leadline._explain.summaries.judging import Court
from leadline._results import Group
from leadline._rules import Prediction, Range, value_text
from leadline._search import Task
from leadline._spaces import Cut, TableSpace, cut_between
from leadline._tables import Array, Column, aligned, named_columns

MAX_GROUPS, N_FLIPS = 12, 2000


class Sensitive(NamedTuple):
    name: str
    column: Column
    in_data: bool


def read_sensitive(given: Any, space: TableSpace) -> list[Sensitive]:
    """Names of the data's features, or columns of their own as a Series, a dict or a table, or a list of those."""
    found = []
    for part in given if isinstance(given, list | tuple) else [] if given is None else [given]:
        if isinstance(part, str | int):
            name = str(part)
            space.table.require([] if name in space.feature_numbers else [name], "`sensitive`")
            column = space.columns[space.feature_numbers[name]] if name in space.feature_numbers else space.table[name]
            found.append(Sensitive(name, column, in_data=True))
            continue
        for name, cells in named_columns(part).items():
            column = aligned(cells, space.table, f"sensitive column {name!r}")
            found.append(Sensitive(str(name), column, in_data=str(name) in space.group_of))
    return found


def compare_groups(
    reference: Reference, sensitive: Sensitive, predictions: Sequence[Prediction], covered: Array, court: Court | None
) -> list[Group]:
    parts = [(label, rows) for label, rows in _split(sensitive) if rows.any()]
    flips: list[float | None] = [None] * len(parts)
    if court and sensitive.in_data and len(parts) > 1:
        flips = court.run(_flips(court, sensitive.name, label, rows, predictions) for label, rows in parts)
    return [
        Group(
            column=sensitive.name,
            label=label,
            n_rows=int(rows.sum()),
            rates=tuple(float(reference.hits(prediction)[rows].mean()) for prediction in predictions),
            coverage=float(covered[rows].mean()),
            flips=0.0 if court and not sensitive.in_data else share,
        )
        for (label, rows), share in zip(parts, flips, strict=True)
    ]


def _split(sensitive: Sensitive) -> Iterator[tuple[str, Array]]:
    """By value; many numbers or dates by quartile, and the rarest of many categories together."""
    column, present = sensitive.column, ~sensitive.column.missing
    if column.kind != "category" and len(distinct := np.unique(column.values[present])) > MAX_GROUPS:
        quartiles = np.sort(column.values[present])[present.sum() * np.arange(1, 4) // 4]
        places = np.unique(np.maximum(distinct.searchsorted(quartiles), 1))
        cuts = [cut_between(distinct[place - 1], distinct[place]) for place in places]
        bins = distinct[places].searchsorted(column.values, "right")
        for number, (low, high) in enumerate(zip([Cut(None), *cuts], [*cuts, Cut(None)], strict=True)):
            yield (
                str(Range(sensitive.name, low.value, high.value, not low.strict, high.strict)),
                present & (bins == number),
            )
    else:
        column = column.as_categories()
        sizes = np.bincount(column.values[present], minlength=len(column.levels))
        named = np.argsort(-sizes, kind="stable")[: MAX_GROUPS if len(sizes) <= MAX_GROUPS else MAX_GROUPS - 1]
        yield from ((value_text(column.levels[code]), present & (column.values == code)) for code in named)
        yield "all others", present & ~np.isin(column.values, named)
    yield "missing", ~present


def _flips(court: Court, name: str, label: str, members: Array, predictions: Sequence[Prediction]) -> Task[float]:
    """How often a member's decision changes with a value from another group, all else staying as it is."""
    space, reading, trial = court.setting.space, court.setting.reading, court.trial(predictions[0])
    rows = np.resize(court.setting.shuffled_rows[members[court.setting.shuffled_rows]], N_FLIPS)
    rows = rows[: N_FLIPS - N_FLIPS % int(members.sum()) or N_FLIPS]

    def draw(rng: np.random.Generator) -> Array:
        sources = space.table.sources(rows)
        sources[:, space.column_groups == space.group_of[name]] = rng.choice(np.flatnonzero(~members), (len(rows), 1))
        return sources

    members_digest = hashlib.sha256(members.tobytes()).hexdigest()  # a label may stand for other rows next time
    (sample,) = yield from trial.ask(Request(("flips", name, label, members_digest), len(rows), draw))
    changed = [reading.hits(sample.answers, one) != court.setting.hits(one)[rows] for one in predictions]
    return float(np.any(changed, axis=0).mean())
