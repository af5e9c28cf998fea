"""Submodular Pick (Ribeiro, Singh and Guestrin 2016): cover what matters to the anchors, not the rows."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence

from leadline._results import Anchor


def submodular_order(anchors: Sequence[Anchor], *, by_value: bool) -> list[Anchor]:
    """The distinct rules, each adding the most importance not yet covered; the wider one wins a tie.

    A feature, or with `by_value` a condition, is as important as the root of the precision that it adds in all
    the anchors.
    """

    def items(anchor: Anchor) -> list[Hashable]:
        return [condition if by_value else condition.feature for condition in anchor.rule.conditions]

    added: dict[Hashable, float] = defaultdict(float)
    for anchor in anchors:
        precisions = [anchor.base_rate, *(step.precision for step in anchor.steps)]
        for item, before, after in zip(items(anchor), precisions, precisions[1:], strict=False):
            added[item] += 0 if before is None or after is None else max(after - before, 0)
    left, order = list({(anchor.rule.key, anchor.prediction): anchor for anchor in anchors}.values()), []
    while left:
        worth = [(sum(math.sqrt(added[item]) for item in items(anchor)), anchor.support) for anchor in left]
        order.append(left.pop(worth.index(max(worth))))
        added.update(dict.fromkeys(items(order[-1]), 0.0))
    return order
