"""Seeing what moves the model: bisection between rows that it answers differently."""

from collections.abc import Callable, Generator

import numpy as np

from leadline._spaces.table_space import TableSpace
from leadline._tables import Array, Column

TREE_LEAVES = 48
# Yields which pairs are still open and a row for each; is sent whether each row is answered as its pair's first.
type Bisection[Result] = Generator[tuple[Array, Array], Array, Result]


def find_movers(
    space: TableSpace, first: Array, second: Array, rng: np.random.Generator
) -> Bisection[tuple[Array, Array, Array]]:
    """Walk from each first row to its second, one group of columns at a time, to a step that changes the answer.

    Returns that step's group, and the rows before and after it.
    """
    turns = rng.permuted(np.tile(np.arange(len(space.groups)), (len(first), 1)), axis=1)

    def walked(pairs: Array, n_steps: Array) -> Array:
        return np.where(turns[pairs][:, space.column_groups] < n_steps[:, None], second[pairs], first[pairs])

    pairs = np.arange(len(first))
    before, after = yield from _bisect(np.zeros(len(first), np.intp), np.full(len(first), len(space.groups)), walked)
    return (turns == before[:, None]).argmax(axis=1), walked(pairs, before), walked(pairs, after)


def find_boundaries(space: TableSpace, groups: Array, first: Array, second: Array) -> Bisection[list[Array]]:
    """For pairs that differ in one group, find the neighbouring values between which the answer changes.

    Returns, for each feature, the reference rows that hold the upper of those values.
    """
    ladders, walks, offset = [], [], 0
    for number, column in enumerate(space.columns):
        sources = [rows[:, space.feature_positions[number]] for rows in (first, second)]
        chosen = np.flatnonzero(
            (groups == space.feature_groups[number]) & ~column.missing[sources[0]] & ~column.missing[sources[1]]
        )
        if column.kind != "category" and len(chosen):
            ladders.append(_ladder(column))
            rungs = [offset + column.values[ladders[-1]].searchsorted(column.values[rows[chosen]]) for rows in sources]
            walks.append(np.array([chosen, np.full(len(chosen), number), *rungs])[:, rungs[0] != rungs[1]])
            offset += len(ladders[-1])
    if not ladders:
        return [np.zeros(0, np.intp)] * len(space.columns)
    ladder, (pair, feature, start, end) = np.concatenate(ladders), np.concatenate(walks, axis=1)

    def moved(open_: Array, rungs: Array) -> Array:
        return np.where(space.column_groups == groups[pair[open_], None], ladder[rungs, None], first[pair[open_]])

    bisection = _bisect(start, end, moved, pair)
    upper = ladder[np.maximum(*(yield from bisection))]
    return [upper[feature == number] for number in range(len(space.columns))]


def _ladder(column: Column) -> Array:
    """One reference row for each distinct value, in rising order."""
    present = np.flatnonzero(~column.missing).astype(np.int32)
    if not len(present):
        return present
    order = present[np.argsort(column.values[present])]
    values = column.values[order]
    # The first of equal values, whatever order the sort left them in.
    return np.minimum.reduceat(order, np.flatnonzero(np.append(True, values[1:] != values[:-1])))


def _bisect(
    same: Array, other: Array, build: Callable[[Array, Array], Array], pair: Array | None = None
) -> Bisection[tuple[Array, Array]]:
    while len(open_ := np.flatnonzero(np.abs(same - other) > 1)):
        middle = (same[open_] + other[open_]) // 2
        unchanged = yield open_ if pair is None else pair[open_], build(open_, middle)
        same[open_[unchanged]], other[open_[~unchanged]] = middle[unchanged], middle[~unchanged]
    return same, other


def tree_boundaries(space: TableSpace, rows: Array, outcomes: Array) -> list[Array]:
    """What `find_boundaries` gives, where there is no model to ask: the splits of a tree fitted to `rows`."""
    from sklearn.tree import DecisionTreeClassifier

    ladders = [_ladder(column) for column in space.columns]
    pairs = zip(space.columns, ladders, strict=True)
    rungs = [np.where(c.missing[rows], -1, c.values[ladder].searchsorted(c.values[rows])) for c, ladder in pairs]
    tree = DecisionTreeClassifier(max_leaf_nodes=TREE_LEAVES, random_state=0).fit(np.transpose(rungs), outcomes).tree_
    splits = [tree.threshold[tree.feature == number] for number in range(len(ladders))]
    # Each stands twice, as a threshold of a model would, and so is kept exactly.
    return [ladder[np.floor(cuts).astype(np.intp) + 1].repeat(2) for ladder, cuts in zip(ladders, splits, strict=True)]
