"""From splits on encoded columns to splits on the features that those come from."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from leadline._invert.encoding import Encoding, UnreadableError
from leadline._invert.plain_trees import LEAF, Tree, all_cuts, cuts_between
from leadline._invert.problem import Problem
from leadline._tables import Array

MAX_CELLS = 2**25  # encoded at once
MARGIN = 1000  # ranges of a feature, on each side, within which a scaled threshold is sought
N_PARTS = 8
SIGN = np.int64(2**63 - 1)


def translated(trees: Sequence[Tree], encoding: Encoding, problem: Problem) -> list[Tree]:
    cuts, strands = all_cuts(trees), encoding.strands
    stepped = {column for column in cuts if strands[column].steps is not None}
    scaled = {column: own for column, own in cuts.items() if strands[column].scaled and column not in stepped}
    tables = _tables(encoding, problem, sorted(stepped))
    found = _unscaled(encoding, problem, scaled)
    moves = {column: _lookup(scaled[column], found[column]) for column in scaled}
    blanks, sources = _blanks(encoding), encoding.sources
    return [_translated(tree, sources, blanks, tables, moves) for tree in trees]


def _translated(
    tree: Tree,
    sources: Array,
    blanks: Array,
    tables: dict[int, tuple[Array, Array]],
    moves: dict[int, Callable[[Array], Array]],
) -> Tree:
    filled = blanks[tree.feature]
    missing_left = np.where(np.isnan(filled), tree.missing_left, filled <= tree.threshold)
    threshold, cuts = tree.threshold.copy(), dict(tree.cuts)
    for column in moves.keys() & tree.feature.tolist():
        threshold[tree.feature == column] = moves[column](threshold[tree.feature == column])
    for node in tree.cuts:
        missing_left[node] = tree.goes_left(node, filled[node : node + 1])[0]
        cuts[node] = moves[tree.feature[node]](cuts[node]) if tree.feature[node] in moves else cuts[node]
    known: dict[tuple[Any, ...], Array] = {}
    for node in np.flatnonzero(np.isin(tree.feature, list(tables))).tolist():
        tops, encoded = tables[tree.feature[node]]
        if (split := (tree.feature[node], tree.missing_left[node], tree.cuts_of(node).tobytes())) not in known:
            known[split] = cuts_between(tops, tree.goes_left(node, encoded))
        cuts[node] = known[split]
    for node in [node for node, own in cuts.items() if len(own) == 1]:
        threshold[node] = cuts.pop(node)[0]
    feature = np.where(tree.feature == LEAF, LEAF, sources[tree.feature])
    return replace(tree, feature=feature, threshold=threshold, cuts=cuts, missing_left=missing_left)


def _blanks(encoding: Encoding) -> Array:
    """By column, what a missing value becomes."""
    gaps = np.array([dimension.column.missing.any() for dimension in encoding.inputs.dimensions])
    return np.where(gaps[encoding.sources], encoding(np.where(gaps, np.nan, encoding.inputs.rows[:1]))[0], np.nan)


def _tables(encoding: Encoding, problem: Problem, columns: Sequence[int]) -> dict[int, tuple[Array, Array]]:
    """By column: the upper ends of the stretches of its feature in which it is constant, and its value in each."""
    shared: dict[tuple[int, int], list[int]] = {}
    for column in columns:
        shared.setdefault((encoding.strands[column].feature, id(encoding.strands[column].steps)), []).append(column)
    strands: list[Any] = [encoding.strands[own[0]] for own in shared.values()]
    if any(len(strand.steps) * len(encoding.strands) > MAX_CELLS for strand in strands):
        raise UnreadableError
    tables: dict[int, Any] = {}
    tried = [(one.feature, one.steps if len(one.steps) else problem.inputs.rows[:1, one.feature]) for one in strands]
    for strand, own, along in zip(strands, shared.values(), encoding.along(tried), strict=True):
        tops, encoded = _stretches(encoding, problem, strand.feature, strand.steps, along.toarray())
        tables |= {column: (tops, encoded[:, column].copy()) for column in own}
    return tables


def _stretches(encoding: Encoding, problem: Problem, feature: int, steps: Array, encoded: Array) -> tuple[Array, Array]:
    dimension, allowed = problem.inputs.dimensions[feature], problem.limits.allowed[feature]
    if not len(steps):
        return np.array([np.inf]), encoded
    if not dimension.free:
        return steps, encoded
    try:
        (unknown,) = encoding.along([(feature, np.setdiff1d(np.arange(len(steps) + 1.0), steps)[:1])])
    except UnreadableError:  # the encoder refuses other values, so the limits must have none
        if allowed.listed is not None and np.isin(allowed.listed, steps).all():
            return steps, encoded
        if not dimension.decimals and allowed.holds(steps).sum() > allowed.high - allowed.low:
            return steps, encoded
        raise
    tops = np.append(np.column_stack([np.nextafter(steps, -np.inf), steps]), np.inf)
    values = np.repeat(unknown.toarray(), len(tops), axis=0)
    values[1::2] = encoded
    return tops, values


def _lookup(cuts: Array, found: Array) -> Callable[[Array], Array]:
    """Infinities stay as they are."""
    keys, values = np.r_[-np.inf, cuts, np.inf], np.r_[-np.inf, found, np.inf]
    return lambda thresholds: values[keys.searchsorted(thresholds).clip(max=len(keys) - 1)]


def _unscaled(encoding: Encoding, problem: Problem, cuts: dict[int, Array]) -> dict[int, Array]:
    """For each cut, the greatest value of the feature that is encoded as no more. Features share the rows tried."""
    sources, used, places = encoding.sources, np.zeros(len(problem.inputs.dimensions), np.intp), {}
    for column, own in cuts.items():
        places[column] = used[sources[column]] + np.arange(len(own))
        used[sources[column]] += len(own)
    columns, wanted = np.zeros((used.max(), len(used)), np.intp), np.full((used.max(), len(used)), np.nan)
    for column, rows in places.items():
        columns[rows, sources[column]], wanted[rows, sources[column]] = column, cuts[column]
    size = max(MAX_CELLS // 8 // N_PARTS // len(sources), 1)
    for start in range(0, len(wanted), size):
        part = slice(start, start + size)
        wanted[part] = _bisected(encoding, problem, columns[part], wanted[part])
    return {column: wanted[rows, sources[column]] for column, rows in places.items()}


def _bisected(encoding: Encoding, problem: Problem, columns: Array, cuts: Array) -> Array:
    """By the ranks of the values that a column can hold, and in several places at once, since each call is costly."""
    whole = np.array([one.free and one.column.values.dtype.kind in "iu" for one in problem.inputs.dimensions])

    def value(ranks: Array) -> Array:
        return np.where(whole, ranks, _ranks(ranks).view(float))

    def within(ranks: Array) -> Array:
        if problem.seconds_left <= 0:
            raise UnreadableError
        # A feature that is also coded by category may be refused here, and the model is then not read.
        numbers = np.where(np.isnan(cuts), problem.inputs.rows[0], value(ranks))
        encoded = encoding(numbers.reshape(-1, cuts.shape[1])).reshape(len(ranks), len(cuts), -1)
        return np.asarray(np.take_along_axis(encoded, columns[None], axis=2) <= cuts)

    ends = np.array([_ends(problem, feature) for feature in range(cuts.shape[1])]).T.copy()
    ends = np.where(whole, np.where(whole, ends, 0).astype(np.int64), _ranks(ends.view(np.int64)))
    low, high = both = np.broadcast_to(ends[:, None], (2, *cuts.shape))
    places = np.arange(1, N_PARTS)[:, None, None]
    while ((high - 1 > low) & ~np.isnan(cuts)).any():
        tried = np.minimum(low + places * np.maximum(high // N_PARTS - low // N_PARTS, 1), high)
        inside = within(tried)
        low, high = np.where(inside, tried, low).max(axis=0), np.where(inside, high, tried).min(axis=0)
    at_least, at_most = within(both)
    return np.where(at_most, np.inf, np.where(at_least, value(low), -np.inf))


def _ranks(bits: Array) -> Array:
    """The bits of floats as integers in the same order, and back."""
    return np.where(bits < 0, bits ^ SIGN, bits)


def _ends(problem: Problem, feature: int) -> tuple[float, float]:
    dimension = problem.inputs.dimensions[feature]
    if not dimension.free:
        return 0.0, 0.0
    values = [dimension.present.min(), dimension.present.max(), *problem.limits.spans[feature]]
    low, high, dtype = np.nanmin(values), np.nanmax(values), dimension.column.values.dtype
    held, margin = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype), MARGIN * (high - low or abs(low) or 1)
    largest = np.nextafter(float(held.max), 0) if dtype.itemsize == 8 else float(held.max)
    return max(low - margin, float(held.min)), min(high + margin, largest)
