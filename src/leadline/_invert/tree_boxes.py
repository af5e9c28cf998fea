"""The leaves of a tree as boxes of cells, and their unions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product

from leadline._invert.plain_trees import LEAF, Tree
from leadline._invert.tree_cells import Cells

N_NEIGHBOURS = 32  # of a box, in the order of one feature, with which a union is tried


@dataclass(frozen=True, eq=False)
class Box:
    masks: dict[int, int]  # by feature, in the order of the splits; none for a feature that may be anything
    leaves: tuple[int, ...]


def leaf_boxes(tree: Tree, cells: dict[int, Cells], wanted: set[int]) -> Iterator[Box]:
    """Boxes that share no input, each a rule with some input in the limits, for the paths that end in these leaves."""
    paths: list[tuple[int, dict[int, int]]] = [(0, {})]
    while paths:
        node, masks = paths.pop()
        if (feature := int(tree.feature[node])) != LEAF:
            own, left = cells[feature], cells[feature].going_left(tree, node)
            for child, side in ((tree.right[node], ~left), (tree.left[node], left)):
                if (mask := masks.get(feature, own.all) & side) & own.usable:
                    paths.append((int(child), masks if mask == own.all else masks | {feature: mask}))
        elif node in wanted:
            for pieces in product(*(cells[number].pieces(mask) for number, mask in masks.items())):
                yield Box(dict(zip(masks, pieces, strict=True)), (node,))


def merged(boxes: list[Box], cells: dict[int, Cells], in_time: Callable[[], bool]) -> list[Box]:
    """Two boxes become one where they differ in one feature, and one condition can say their union."""
    count = len(boxes) + 1
    while len(boxes) < count:
        count = len(boxes)
        for feature, own in cells.items():
            boxes = _merged_along(boxes, feature, own) if in_time() else boxes
    return boxes


def _merged_along(boxes: list[Box], feature: int, cells: Cells) -> list[Box]:
    groups: dict[frozenset[tuple[int, int]], list[Box]] = {}
    for box in sorted((box for box in boxes if feature in box.masks), key=lambda box: _lowest(box.masks[feature])):
        group = groups.setdefault(frozenset(pair for pair in box.masks.items() if pair[0] != feature), [])
        for place in reversed(range(max(len(group) - N_NEIGHBOURS, 0), len(group))):
            if cells.can_write(union := group[place].masks[feature] | box.masks[feature]):
                group[place] = Box(box.masks | {feature: union}, group[place].leaves + box.leaves)
                if union == cells.all:  # then no other box of the group is left, as they share no input
                    del group[place].masks[feature]
                break
        else:
            group.append(box)
    return [box for box in boxes if feature not in box.masks] + [box for group in groups.values() for box in group]


def _lowest(mask: int) -> int:
    return (mask & -mask).bit_length()
