"""One plain form for the trees of every library, on the columns of the `Inputs` matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from leadline._tables import Array

LEAF = -1


@dataclass(frozen=True, eq=False)
class Tree:
    """Arrays by node, the root first. The model's casts and encoders are already worked into the splits.

    A value goes left if it is at most the node's `threshold`, in float64; an infinity sends all values one way. A node
    in `cuts` has several sorted thresholds instead, as for a set of categories: values up to the first go left, those
    up to the second go right, and so on in turn.
    """

    feature: Array  # LEAF at a leaf
    threshold: Array
    cuts: dict[int, Array]
    missing_left: Array
    left: Array
    right: Array
    value: Array  # by node and score; it counts only at a leaf

    def cuts_of(self, node: int) -> Array:
        return self.cuts[node] if node in self.cuts else self.threshold[node : node + 1]

    def goes_left(self, node: int, numbers: Array) -> Array:
        left = self.cuts_of(node).searchsorted(numbers) % 2 == 0
        return np.asarray(np.where(np.isnan(numbers), self.missing_left[node], left))

    def leaves(self, matrix: Array) -> Array:
        """The leaf that each row ends in."""
        nodes, moving = np.zeros(len(matrix), np.intp), np.arange(len(matrix))
        while (moving := moving[self.feature[nodes[moving]] != LEAF]).size:
            at = nodes[moving]
            numbers = matrix[moving, self.feature[at]]
            left = np.where(np.isnan(numbers), self.missing_left[at], numbers <= self.threshold[at])
            for node in self.cuts.keys() & at.tolist() if self.cuts else ():
                left[at == node] = self.goes_left(node, numbers[at == node])
            nodes[moving] = np.where(left, self.left[at], self.right[at])
        return nodes


@dataclass(frozen=True)
class Demand:
    """`weights @ scores >= bound`, or `>` if it is `strict`.

    The model rounds as it adds up and applies its link, so within `rounding` of the bound only the model can say.
    """

    weights: Array
    bound: float
    strict: bool = False
    rounding: float = 0.0


@dataclass(frozen=True, eq=False)
class Forest:
    """Its scores are `base` plus one leaf's value from each tree. An input has the target if it meets all `demands`."""

    trees: Sequence[Tree]
    base: Array
    demands: Sequence[Demand]

    def scores(self, matrix: Array) -> Array:
        return np.asarray(sum((tree.value[tree.leaves(matrix)] for tree in self.trees), self.base))

    def verdicts(self, scores: Array) -> tuple[Array, Array]:
        return verdicts(self.demands, scores)


def verdicts(demands: Sequence[Demand], scores: Array) -> tuple[Array, Array]:
    """By row of scores: whether it surely has the target, and whether it may."""
    surely, maybe = np.ones((2, len(scores)), bool)
    for demand in demands:
        compare, excess = np.greater if demand.strict else np.greater_equal, scores @ demand.weights - demand.bound
        surely &= compare(excess, demand.rounding)
        maybe &= compare(excess, -demand.rounding)
    return surely, maybe


def cuts_between(tops: Array, go_left: Array) -> Array:
    """The cuts of a split, from the side that each stretch of values takes. The last stretch has no end."""
    cuts = np.append(-np.inf, tops[:-1])[np.diff(go_left, prepend=True)]
    return cuts if len(cuts) else np.array([np.inf])


def all_cuts(trees: Sequence[Tree]) -> dict[int, Array]:
    """By feature that is split on, its distinct finite cuts in order."""
    features, cuts = [], []
    for tree in trees:
        plain = tree.feature != LEAF
        plain[list(tree.cuts)] = False
        sizes = [len(own) for own in tree.cuts.values()]
        features += [tree.feature[plain], np.repeat(tree.feature[list(tree.cuts)], sizes)]
        cuts += [tree.threshold[plain], *tree.cuts.values()]
    feature, cut = np.concatenate(features), np.concatenate(cuts)
    return {number: np.unique(cut[(feature == number) & np.isfinite(cut)]) for number in np.unique(feature).tolist()}


def floor_to(numbers: Array, dtype: Any) -> Array:
    """The greatest values of a float dtype that are no more than these, as float64."""
    with np.errstate(over="ignore"):
        nearest = numbers.astype(dtype)
        return np.where(nearest > numbers, np.nextafter(nearest, -np.inf), nearest).astype(float)
