"""Inversion of a single tree: every leaf with the target is a region, exactly."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from leadline._errors import InputError
from leadline._invert.choosing import representatives
from leadline._invert.contradictions import feasible_point
from leadline._invert.forests import read_forest
from leadline._invert.limits import Limits
from leadline._invert.plain_trees import LEAF, Forest, Tree, all_cuts
from leadline._invert.problem import Area, Problem, Proposal
from leadline._invert.tree_boxes import Box, leaf_boxes, merged
from leadline._invert.tree_cells import Cells, unrounded
from leadline._rules import Condition, Rule
from leadline._tables import Array

N_TRIED = 32  # made-up inputs, in a region that relations cut through


@dataclass(frozen=True, eq=False)
class _Region:
    box: Box
    n_real: int
    rows: Array  # its rows of the data; if it has none, those that the fixed values move into it


def by_tree(problem: Problem, *, with_regions: bool) -> Proposal:
    if (forest := problem.once(read_forest)) is None or len(forest.trees) != 1:
        raise InputError(
            f'The method "tree" takes one decision tree, alone or behind encoders, and not this '
            f'{problem.predictor.name}. For many trees, take the method "constraints".'
        )
    walk = _Walk(problem, forest)
    found = [(region, inputs) for region in walk.regions() if len(inputs := walk.answers(region))]
    candidates = np.array([inputs[0] for _, inputs in found]).reshape(-1, problem.rows.shape[1])
    if problem.origin is not None:
        candidates = candidates[np.argsort(problem.inputs.distances(candidates, problem.origin), kind="stable")]
    elif 0 < len(found) < problem.n:
        rows = np.concatenate([region.rows for region, _ in found])
        candidates = np.concatenate([candidates, representatives(problem.inputs, rows, problem.n, problem.rng)])
    areas = [
        Area(walk.rule(region.box), inputs if problem.origin is None else walk.typical(region, inputs), exact=True)
        for region, inputs in (found if with_regions else ())
    ]
    notes = list(_doubts(walk, found=bool(found)))
    return Proposal(
        candidates,
        areas,
        impossible=not found and not notes,
        nearest=problem.origin is not None and not problem.limits.relations and not notes,
        notes=notes,
    )


def _doubts(walk: _Walk, *, found: bool) -> Iterator[str]:
    if walk.cut_short:
        yield "The time ran out, so regions may be missing or unmerged. Raise the budget."
    elif not found and walk.skips_leaves():
        yield "A leaf with the target is reached only by values with more decimals than the data has."
    if walk.n_doubtful:
        yield f"Regions in which no input was found to meet the relations are left out: {walk.n_doubtful:,}."


class _Walk:
    def __init__(self, problem: Problem, forest: Forest) -> None:
        self.problem, self.limits, (self.tree,) = problem, problem.limits, forest.trees
        leaves = np.flatnonzero(self.tree.feature == LEAF)
        verdicts = forest.verdicts(forest.base + self.tree.value[leaves])
        self.sure, self.maybe = (set(leaves[verdict].tolist()) for verdict in verdicts)
        self.cells = {feature: self._cells(feature, cuts) for feature, cuts in all_cuts(forest.trees).items()}
        self.cut_short, self.n_doubtful = False, 0
        start = self._centre(problem.rows) if problem.origin is None else problem.origin
        self.start = np.array([self._pulled(feature, value) for feature, value in enumerate(start.tolist())])

    def regions(self) -> Iterator[_Region]:
        """Those with most of the data first."""
        boxes, problem = merged(self._matching(), self.cells, self._in_time), self.problem
        real = problem.rows[self.limits.holds(problem.rows)]
        own, moved = _Sorted(self.tree, real), _Sorted(self.tree, problem.adjusted)
        shares = np.bincount([leaf for box in boxes for leaf in box.leaves], minlength=1)
        regions = []
        for box in boxes:
            parted = self.cells if shares[list(box.leaves)].max() > 1 else {}
            rows = own.within(box, parted)
            regions.append(_Region(box, len(rows), rows if len(rows) else moved.within(box, parted)))
        yield from takewhile(lambda _: self._in_time(), sorted(regions, key=lambda one: (-one.n_real, -len(one.rows))))

    def rule(self, box: Box) -> Rule:
        return Rule(tuple(self.cells[feature].condition(mask) for feature, mask in box.masks.items()))

    def answers(self, region: _Region) -> Array:
        """Inputs in the region and the limits, the best first."""
        origin = self.problem.origin
        best = self._nearest(region.box, origin) if origin is not None else self._inner(region)
        if not self.limits.relations or self.limits.holds(best[None])[0]:
            return best[None]
        others = region.rows if len(region.rows) and origin is None else self._related(region, best)
        return others[np.argsort(self.problem.inputs.distances(others, best), kind="stable")[:1]]

    def typical(self, region: _Region, answers: Array) -> Array:
        """Its centre, and what to fall back on if that breaks a relation."""
        return np.concatenate([self._inner(region)[None], region.rows[:1], answers])

    def skips_leaves(self) -> bool:
        """Whether keeping to whole numbers, or a step inside an open bound, hides a leaf that may have the target."""
        dimensions, allowed = self.problem.inputs.dimensions, self.limits.allowed
        fine = {
            n: unrounded(dimensions[n], allowed[n], cuts, self._stated(n)) for n, cuts in all_cuts([self.tree]).items()
        }
        reached = {box.leaves[0] for box in leaf_boxes(self.tree, self.cells, self.maybe)}
        return any(leaf_boxes(self.tree, fine, self.maybe - reached))

    def _matching(self) -> list[Box]:
        """Where a leaf's value is within rounding of the target's edge, the model is asked."""
        boxes = list(takewhile(lambda _: self._in_time(), leaf_boxes(self.tree, self.cells, self.maybe)))
        values = {box: self.tree.value[box.leaves[0]].tobytes() for box in boxes if box.leaves[0] not in self.sure}
        if not (samples := {value: box for box, value in values.items()}):
            return boxes
        inputs = np.array([self._middle(box) for box in samples.values()])
        hits = dict(zip(samples, self.problem.confirm(inputs)[1], strict=True))
        return [box for box in boxes if box not in values or hits[values[box]]]

    def _inner(self, region: _Region) -> Array:
        return self._centre(region.rows) if len(region.rows) else self._middle(region.box)

    def _centre(self, rows: Array) -> Array:
        """Medians and majorities, each a value that some row has."""
        ordered, n_present = np.sort(rows, axis=0), (~np.isnan(rows)).sum(axis=0)
        centre = ordered[np.maximum(n_present - 1, 0) // 2, np.arange(rows.shape[1])]
        for feature in np.flatnonzero(self.problem.inputs.is_category & (n_present > 2)):
            centre[feature] = np.bincount(ordered[: n_present[feature], feature].astype(np.intp)).argmax()
        return np.where(2 * n_present < len(rows), np.nan, centre)

    def _middle(self, box: Box) -> Array:
        middle = self.start.copy()
        middle[list(box.masks)] = [self.cells[feature].middle(mask) for feature, mask in box.masks.items()]
        return middle

    def _nearest(self, box: Box, origin: Array) -> Array:
        nearest = self.start.copy()
        for feature, mask in box.masks.items():
            nearest[feature] = self.cells[feature].nearest(mask, origin.item(feature))
        return nearest

    def _related(self, region: _Region, best: Array) -> Array:
        """Inputs of the region that meet the relations: moved from the best one, or else solved for."""
        limits, rng = self._narrowed(region.box), self.problem.rng
        found = np.concatenate([limits.repaired(np.tile(best, (N_TRIED, 1)), rng), region.rows])
        if len(found):
            return found
        try:
            point = feasible_point(limits)
        except InputError:  # proved empty
            return found
        if point is not None:
            found = limits.repaired(np.tile(np.where(np.isnan(point), best, point), (N_TRIED, 1)), rng)
        self.n_doubtful += not len(found)
        return found

    def _narrowed(self, box: Box) -> Limits:
        limits = copy.copy(self.limits)
        limits.allowed = [
            self.cells[feature].narrowed(box.masks[feature]) if feature in box.masks else allowed
            for feature, allowed in enumerate(limits.allowed)
        ]
        limits.spans = np.array([allowed.span or (np.nan, np.nan) for allowed in limits.allowed])
        limits.movable = limits.spans[:, 0] < limits.spans[:, 1]
        return limits

    def _pulled(self, feature: int, value: float) -> float:
        if self.limits.allowed[feature].holds(np.array([value]))[0]:
            return value
        cells = self._cells(feature, np.zeros(0))
        return cells.nearest(cells.all, value)

    def _cells(self, feature: int, cuts: Array) -> Cells:
        dimension = self.problem.inputs.dimensions[feature]
        whole = not (dimension.free and dimension.decimals)
        return Cells(dimension, self.limits.allowed[feature], cuts, self._stated(feature), whole=whole)

    def _stated(self, feature: int) -> list[Condition]:
        name = self.problem.inputs.dimensions[feature].name
        return [condition for condition in self.limits.conditions if condition.feature == name]

    def _in_time(self) -> bool:
        self.cut_short |= self.problem.seconds_left <= 0
        return not self.cut_short


class _Sorted:
    """Rows by the leaf that they end in."""

    def __init__(self, tree: Tree, rows: Array) -> None:
        leaves = tree.leaves(rows)
        self.rows, self.order = rows, np.argsort(leaves, kind="stable")
        self.starts = leaves[self.order].searchsorted(np.arange(len(tree.feature) + 1))

    def within(self, box: Box, cells: dict[int, Cells]) -> Array:
        """`cells` are needed only where the box has but a part of a leaf."""
        rows = self.rows[np.concatenate([self.order[self.starts[n] : self.starts[n + 1]] for n in set(box.leaves)])]
        for feature in cells.keys() & box.masks.keys():
            rows = rows[cells[feature].holds(box.masks[feature], rows[:, feature])]
        return np.asarray(rows)
