"""The best condition on one feature, given the others. Each turns `move` into it, and returns the rule's value."""

import numpy as np

from leadline._search.evidence import Layout, kernel
from leadline._search.value import NOTHING, Context, Counts, add, range_size, risk, set_size, total, value
from leadline._tables import Array


@kernel
def best_range(
    table: Array, layout: Layout, feature: int, own: int, bounds: Array, move: Array, context: Context
) -> float:
    """A range around bin `own`, with or without the missing values, found by moving each end in turn."""
    first, last = layout.starts[feature], layout.starts[feature + 1] - 1
    has_missing, centre, best = layout.mass[last] > 0, own, -np.inf
    if own == last:  # a missing value lies nowhere, so the range grows from the safest bin
        for bin_ in range(first, last):
            if bounds[bin_] and (centre == last or risk(table, bin_) < risk(table, centre)):
                centre = bin_
    for turn in range(4 if centre != last else 0):
        step, edge, far_edge = (1, last - 1, first) if turn % 2 else (-1, first, last - 1)
        for bin_ in range(centre, edge + step, step):
            move[bin_] = False
        if own == last and not turn:
            for bin_ in range(centre + 1, last):
                move[bin_] = bounds[bin_]
        counts, reach, before, best = total(table, move, first, last), centre, best, -np.inf
        cut_behind = far_edge != centre and not move[far_edge]
        for bin_ in range(centre, edge + step, step):
            if not bounds[bin_]:
                break
            counts = add(counts, table, bin_)
            for with_missing in range(int(own == last), 1 + int(has_missing and bounds[last])):
                size = range_size(bin_ != edge, cut_behind, with_missing == 1, has_missing)
                worth = value(add(counts, table, last) if with_missing else counts, size, context)
                if worth > best:
                    best, reach, move[last] = worth, bin_, with_missing == 1
        for bin_ in range(centre, reach + step, step):
            move[bin_] = True
        if turn and best <= before:
            break
    alone = value(add(NOTHING, table, last), 1.0, context) if own == last else -np.inf
    if alone >= best:
        for bin_ in range(first, last):
            move[bin_] = False
    return max(alone, best)


@kernel
def best_set(
    table: Array, layout: Layout, feature: int, own: int, bounds: Array, move: Array, context: Context
) -> float:
    """Bin `own`, then the other bins from the safest on, for as long as that pays."""
    first, last = layout.starts[feature], layout.starts[feature + 1] - 1
    order, risks, n_ranked, n_bins = np.empty(last + 1 - first, np.int64), np.empty(last + 1 - first), 0, 0
    for bin_ in range(first, last + 1):
        move[bin_] = False
        n_bins += layout.mass[bin_] > 0
        if bounds[bin_] and layout.mass[bin_] > 0:
            odds, place = -1.0 if bin_ == own else risk(table, bin_), n_ranked
            while place and risks[place - 1] > odds:  # Numba takes seconds to compile a library sort
                order[place], risks[place] = order[place - 1], risks[place - 1]
                place -= 1
            order[place], risks[place] = bin_, odds
            n_ranked += 1
    counts: Counts = NOTHING
    best, n_best, others_in = -np.inf, 0, False
    for place in range(n_ranked):
        counts, others_in = add(counts, table, order[place]), others_in or order[place] == last - 1
        worth = value(counts, set_size(place + 1, n_bins - place - 1, others_in, layout.mass[last - 1] > 0), context)
        if worth > best:
            best, n_best = worth, place + 1
    for place in range(n_best):
        move[order[place]] = True
    return best
