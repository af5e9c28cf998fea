"""The leaves that an input within reach of the origin can end in."""

from collections.abc import Sequence

import numpy as np

from leadline._invert.plain_trees import LEAF, Tree
from leadline._invert.solver_axes import Axis
from leadline._tables import Array

ROOT = 0


class Reachable:
    """A *path* is a number for some answers to splits. Trees that ask the same in the same order share their paths.

    A set of one axis's stretches is an integer with a bit for each, the cheapest lowest.
    """

    def __init__(self, axes: Sequence[Axis], reach: float) -> None:
        self.splits: list[tuple[int, Array]] = []  # the feature, and which of its stretches go left
        self.forks: dict[tuple[int, int], int] = {}  # from a path and a split to the left path; the right one is next
        self.forced: dict[tuple[int, int], bool] = {}  # whether it goes left, as the other side is out of reach
        self.leaves: list[tuple[list[int], Array]] = []  # by tree: the paths that end in a leaf, and their values
        self.n_leaves = 0
        self._axes, self._orders = axes, [np.argsort(axis.costs, kind="stable") for axis in axes]
        self._costs = [np.sort(axis.costs).tolist() for axis in axes]
        self._room = reach * (1 + 1e-12) - sum(costs[0] for costs in self._costs)
        self._known: dict[object, tuple[int, int]] = {}
        self._numbers: dict[tuple[int, int], int] = {}

    def add(self, tree: Tree) -> None:
        paths, nodes = [], []
        stack: list[tuple[int, int, float, dict[int, int]]] = [(0, ROOT, 0.0, {})]
        while stack:
            node, path, spent, open_stretches = stack.pop()
            if (feature := tree.feature.item(node)) == LEAF:
                paths.append(path)
                nodes.append(node)
                continue
            split, lefts = self._split(tree, node, feature)
            before = open_stretches.get(feature, (1 << len(self._costs[feature])) - 1)
            spent -= self._least(feature, before)
            sides = [
                (left, own, cost)
                for left, own in ((True, before & lefts), (False, before & ~lefts))
                if own and ((cost := spent + self._least(feature, own)) <= self._room or own & before & -before)
            ]
            if len(sides) == 2:
                path = self.forks.setdefault((path, split), 2 * len(self.forks) + 1)
            elif sides[0][1] != before:
                self.forced[path, split] = sides[0][0]
            for step, (left, own, cost) in enumerate(sides):
                child = (tree.left if left else tree.right).item(node)
                stack.append((child, path + step, cost, open_stretches | {feature: own}))
        self.leaves.append((paths, tree.value[nodes]))
        self.n_leaves += len(paths)

    def losses(self, weights: Array) -> list[float]:
        """By path, what its last turn takes from the most that its trees can add up to; for the root, that most.

        Summed over the paths taken, they give the weighted score, and bound it before any leaf is settled.
        """
        parents, losses = [ROOT, *(path for path, _ in self.forks for _ in range(2))], [0.0] * (2 * len(self.forks) + 1)
        for paths, values in self.leaves:
            best = dict[int, float]()
            for value, path in sorted(zip((values @ weights).tolist(), paths, strict=True), reverse=True):
                while path != ROOT and parents[path] not in best:
                    best[path], path = value, parents[path]
                losses[path] += value - (best[parents[path]] if path != ROOT else 0)
                best[path] = value
        return losses

    def _least(self, feature: int, stretches: int) -> float:
        return float(self._costs[feature][(stretches & -stretches).bit_length() - 1])

    def _split(self, tree: Tree, node: int, feature: int) -> tuple[int, int]:
        """Its number, and the stretches that go left."""
        key = (feature, tree.cuts_of(node).tobytes(), tree.missing_left.item(node))
        if key not in self._known:
            left = tree.goes_left(node, self._axes[feature].starts)
            bits = int.from_bytes(np.packbits(left[self._orders[feature]], bitorder="little").tobytes(), "little")
            self._known[key] = self._numbers.setdefault((feature, bits), len(self.splits)), bits
            if len(self._numbers) > len(self.splits):
                self.splits.append((feature, left))
        return self._known[key]
