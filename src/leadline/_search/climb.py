"""Improving a rule one condition at a time, with no model call.

Each move replaces one feature's condition by the best one given the others, so it may add, drop, widen or
narrow. Low pressure lets in only the strongest conditions; raising it step by step reaches the allowed error by
the cheapest moves.
"""

import numpy as np

from leadline._search.evidence import Evidence, Layout, kernel, tally
from leadline._search.moves import best_range, best_set
from leadline._search.sketch import Sketch, change, play
from leadline._search.value import Context, Goal, condition_size, excess, risk, total, value
from leadline._tables import Array

MAX_MOVES = 40
LEAST_GAIN = 1e-3
FINE_COUNT = 2048  # matches that put a 4% error rate within half a point
ROUGH_COUNT, FAR = 512, 4.0  # fewer do at an excess this high


@kernel
def climb(
    real: Evidence,
    changed: Evidence,
    wanted: Evidence,
    sketch: Sketch,
    layout: Layout,
    goal: Goal,
    own: Array,
    features: Array,
    bounds: Array,
    pressures: Array,
    rule: Array,
    risks: Array,
) -> tuple[float, float]:
    """Improve `rule` in place by its conditions on `features`, keeping it around the bins `own` and within `bounds`.

    Coverage counts on the `wanted` rows, or on all real ones if there are none.
    Fills `risks` with the rule's odds of a miss in each bin where misses were seen. Returns the rule's value without
    pressure, and its excess.
    """
    starts, sizes, named = layout.starts, np.empty(len(own)), np.empty(len(own), np.int64)
    factors, odds = np.ones(sketch.bins.shape, np.float32), np.ones(sketch.bins.shape[1])
    for feature in range(len(own)):
        sizes[feature] = condition_size(layout, rule, feature)
        change(sketch, layout, rule, feature, factors, odds)
    move, stage, mover = np.empty(len(rule), np.bool_), 0, -1
    for n_moves in range(MAX_MOVES + 1):
        n_named, size, sketch_scale = 0, 0.0, 1.0
        for feature in range(len(own)):
            if sizes[feature]:
                named[n_named], n_named, size = feature, n_named + 1, size + sizes[feature]
                sketch_scale *= _mass(layout, rule, feature)
        enough = ROUGH_COUNT if _miss_odds(odds) > FAR * goal.changed_odds else FINE_COUNT
        table = np.zeros((4, len(rule), 2), np.float32)
        scale = tally(real, starts, rule, named[:n_named], features, enough, table[0])
        tally(changed, starts, rule, named[:n_named], features, enough, table[1])
        if len(wanted.codes):
            scale = tally(wanted, starts, rule, named[:n_named], features, enough, table[3])
        else:
            for bin_ in range(len(rule)):
                table[3, bin_, 0], table[3, bin_, 1] = table[0, bin_, 0], table[0, bin_, 1]
        play(sketch.weights, layout, rule, bounds, features, factors, odds, table[2])
        counts = total(table, rule, starts[features[0]], starts[features[0] + 1])
        over, settled, mover = excess(counts, size, goal), mover, -1
        while mover < 0 and stage < len(pressures) and n_moves < MAX_MOVES:
            best = value(counts, size, Context(goal, scale, sketch_scale, 0.0, pressures[stage])) + LEAST_GAIN
            for feature in features:
                if feature == settled or not (sizes[feature] or n_named < goal.max_conditions):
                    continue
                for bin_ in range(starts[feature], starts[feature + 1]):
                    move[bin_] = rule[bin_]
                context = Context(goal, scale, sketch_scale, size - sizes[feature], pressures[stage])
                if layout.ordered[feature]:
                    worth = best_range(table, layout, feature, own[feature], bounds, move, context)
                else:
                    worth = best_set(table, layout, feature, own[feature], bounds, move, context)
                if worth > best:
                    best, mover = worth, feature
            if mover < 0:
                stage, settled = stage + 1 if over > 1 else len(pressures), -1
        if mover < 0:
            break
        _adopt(layout, bounds, move, mover, rule)
        sizes[mover] = condition_size(layout, rule, mover)
        change(sketch, layout, rule, mover, factors, odds)
    for bin_ in range(len(rule)):
        risks[bin_] = risk(table, bin_) if table[0, bin_, 0] + table[1, bin_, 0] > 1 else 0.0
    return value(counts, size, Context(goal, scale, sketch_scale, 0.0, 0.0)), over


@kernel
def _miss_odds(odds: Array) -> float:
    misses = 0.0
    for row_odds in odds:
        misses += 1 / (1 + row_odds)
    return misses / (len(odds) - misses)


@kernel
def _mass(layout: Layout, rule: Array, feature: int) -> float:
    mass = 0.0
    for bin_ in range(layout.starts[feature], layout.starts[feature + 1]):
        mass += rule[bin_] * layout.mass[bin_]
    return mass


@kernel
def _adopt(layout: Layout, bounds: Array, move: Array, feature: int, rule: Array) -> None:
    """A condition that bars only empty bins is no condition."""
    free = True
    for bin_ in range(layout.starts[feature], layout.starts[feature + 1]):
        free = free and bounds[bin_] and (move[bin_] or layout.mass[bin_] == 0)
    for bin_ in range(layout.starts[feature], layout.starts[feature + 1]):
        rule[bin_] = free or move[bin_]
