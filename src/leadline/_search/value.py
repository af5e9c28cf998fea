"""What a rule is worth, from its counts.

The value is the log of the rows that the rule gets right minus a multiple of those that it gets wrong, less a charge
for its size, less `pressure` times the log of how far its errors exceed what is allowed.
"""

import math
from typing import NamedTuple

from leadline._search.evidence import Layout, kernel
from leadline._tables import Array

# Real misses and hits; misses seen and expected among changed rows; the sketch's misses and hits; wanted
# misses and hits. A `table` holds these four pairs for each bin, as an array of shape (4, bins, 2).
type Counts = tuple[float, float, float, float, float, float, float, float]
NOTHING = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)

MARGIN = 0.75  # of the allowed errors under change: a rule closer to the limit takes too long to certify
CHARGE = 0.95  # times the root of the size: a factor of 0.8 for the fourth condition, and of 0.86 for the tenth
MISS_COST = 3.5  # in hits, so that a bound does not creep past a true boundary into rows that are only mostly right
RARE, RARITY = 0.37, 4.5  # rules for a rarer prediction run long, so their charge rises by up to this many times
SECOND_BOUND, OR_MISSING, LISTED_VALUE = 0.3, 0.15, 0.04  # each as a share of a whole condition
LONG_LIST = 10  # values, past which each costs more than the one before
TRUST = 4.0  # expected misses at which the counts weigh as much as the sketch
LUCK = 0.05  # more conditions find more lucky streaks


class Goal(NamedTuple):
    real_odds: float  # the most misses allowed for each hit
    changed_odds: float
    max_conditions: int
    charge: float
    floor: float = 0.005  # added to the coverage, so that among narrow rules the shortest wins
    blend: float = 0.25  # the weight of changed rows in the coverage; they place cuts where real rows are few

    @classmethod
    def of(cls, min_precision: float, max_conditions: int, base_rate: float) -> Goal:
        odds = (1 - min_precision) / min_precision
        return cls(odds, MARGIN * odds, max_conditions, CHARGE * (1 + RARITY * max(1 - base_rate / RARE, 0)))


class Context(NamedTuple):
    """All that the value of one feature's condition depends on, besides its counts and its size."""

    goal: Goal
    wanted_scale: float  # the share of all rows that a count of 1 stands for
    sketch_scale: float
    size_elsewhere: float
    pressure: float


@kernel
def excess(counts: Counts, size: float, goal: Goal) -> float:
    """1 where a cautious estimate of both error rates is within the goal, and more where it is not."""
    real_misses, real_hits, seen, expected, misses, hits, _, _ = counts
    real = (real_misses + math.sqrt(real_misses)) / (real_hits + 1)
    correction = (seen + math.sqrt(seen) + TRUST * (1 + LUCK * size)) / (expected + TRUST)
    return max(real / goal.real_odds, 1.0) + max(correction * misses / hits / goal.changed_odds, 1.0) - 1


@kernel
def value(counts: Counts, size_here: float, context: Context) -> float:
    _, _, _, _, misses, hits, wanted_misses, wanted_hits = counts
    goal, size = context.goal, context.size_elsewhere + size_here
    right = wanted_hits * context.wanted_scale + goal.blend * hits * context.sketch_scale + goal.floor
    wrong = wanted_misses * context.wanted_scale + goal.blend * misses * context.sketch_scale
    over = excess(counts, size, goal)
    # Far from the goal the pressure alone deals with errors, and the difference would turn negative.
    worth = math.log(max(right - MISS_COST * wrong, 0.7 * right, 1e-300)) - goal.charge * math.sqrt(size + 1)
    return worth - context.pressure * math.log(over) if over > 1 else worth


@kernel
def risk(table: Array, bin_: int) -> float:
    """The odds of a miss in one bin: the corrected sketch, worth 40 rows, together with the real rows."""
    odds = table[2, bin_, 0] / table[2, bin_, 1] * (table[1, bin_, 0] + TRUST) / (table[1, bin_, 1] + TRUST)
    return float((table[0, bin_, 0] + 40 * odds / (1 + odds)) / (table[0, bin_, 1] + 40 / (1 + odds)))


@kernel
def add(counts: Counts, table: Array, bin_: int) -> Counts:
    return (
        counts[0] + table[0, bin_, 0],
        counts[1] + table[0, bin_, 1],
        counts[2] + table[1, bin_, 0],
        counts[3] + table[1, bin_, 1],
        counts[4] + table[2, bin_, 0],
        counts[5] + table[2, bin_, 1],
        counts[6] + table[3, bin_, 0],
        counts[7] + table[3, bin_, 1],
    )


@kernel
def total(table: Array, allowed: Array, first: int, stop: int) -> Counts:
    counts: Counts = NOTHING
    for bin_ in range(first, stop):
        if allowed[bin_]:
            counts = add(counts, table, bin_)
    return counts


@kernel
def range_size(cut_below: bool, cut_above: bool, with_missing: bool, has_missing: bool) -> float:
    if cut_below or cut_above:
        return 1 + SECOND_BOUND * (cut_below and cut_above) + OR_MISSING * (with_missing and has_missing)
    return 1.0 if has_missing and not with_missing else 0.0


@kernel
def set_size(n_in: int, n_out: int, others_in: bool, has_others: bool) -> float:
    listed = (n_out if others_in else n_in) if has_others else min(n_in, n_out)
    return 1 + LISTED_VALUE * max(listed - 1, 0) * max(listed / LONG_LIST, 1.0) if n_out else 0.0


@kernel
def condition_size(layout: Layout, rule: Array, feature: int) -> float:
    first, last = layout.starts[feature], layout.starts[feature + 1] - 1
    n_in = n_out = n_barred = 0
    for bin_ in range(first, last + 1):
        n_in += rule[bin_] and layout.mass[bin_] > 0
        n_out += not rule[bin_] and layout.mass[bin_] > 0
        n_barred += not rule[bin_]
    if not n_barred:
        return 0.0
    if not layout.ordered[feature]:
        return max(1.0, set_size(n_in, n_out, rule[last - 1], layout.mass[last - 1] > 0))
    if n_barred == last - first and rule[last]:
        return 1.0
    return max(1.0, range_size(not rule[first], not rule[last - 1], rule[last], layout.mass[last] > 0))
