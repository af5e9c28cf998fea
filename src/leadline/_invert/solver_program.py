"""The inputs that have the target and meet the limits, as a CP-SAT model."""

import math
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import Any

import numpy as np

from leadline._invert.linear_models import Linear
from leadline._invert.plain_trees import Demand, Forest
from leadline._invert.relations import ROUNDING, Relation
from leadline._invert.solver_axes import Axis
from leadline._invert.solver_leaves import Reachable
from leadline._invert.solver_sums import Sum
from leadline._tables import Array

FEW_STRETCHES = 4


class Rounding(Enum):
    INWARDS = auto()  # every solution has the target
    OUTWARDS = auto()  # every input on the grid that has the target is a solution
    OFF_GRID = auto()  # so is some neighbour of every such input between the grid's values


class Choice:
    """One feature's value: one of its stretches, and a number of steps up or down from its start."""

    def __init__(self, model: Any, axis: Axis) -> None:
        self.model, self.axis = model, axis
        self.chosen = [model.new_bool_var("") for _ in axis.starts]
        model.add_exactly_one(self.chosen)
        self.moves, self._before = dict[int, tuple[Any, float]](), list[Any]()
        for direction in (1, -1):
            if (room := np.maximum(direction * axis.steps, 0)).any():
                steps = model.new_int_var(0, int(room.max()), "")
                model.add(steps <= Sum(self.chosen, room, np.ones(len(room))).whole(room))
                self.moves[direction] = steps, room.max()

    def linear(self, at_starts: Array, slope: float) -> Sum:
        starts = Sum(self.chosen, at_starts, np.ones(len(at_starts)))
        return Sum.of([starts, *(self._moved(way, way * slope * self.axis.grid.step) for way in self.moves)])

    def distance(self) -> Sum:
        """In layers, so that it grows as soon as the near stretches are ruled out, before a far one is chosen."""
        levels = np.unique(self.axis.costs)
        beyond = [self.among(self.axis.costs > level) for level in levels[:-1]]
        layers = Sum(beyond, np.diff(levels), np.ones(len(beyond)), levels[0])
        return Sum.of([layers, *(self._moved(way, self.axis.step_cost) for way in self.moves)])

    def _moved(self, direction: int, weight: float) -> Sum:
        steps, most = self.moves[direction]
        return Sum([steps], np.array([weight]), np.array([most]))

    def among(self, members: Array) -> Any:
        """A literal for a set of stretches. Runs of them are differences of two counts, which keeps sums short."""
        if (~members).sum() < members.sum():
            return ~self.among(~members)
        if len(places := np.flatnonzero(members).tolist()) == 1:
            return self.chosen[places[0]]
        literal, edges = self.model.new_bool_var(""), np.flatnonzero(np.diff(members, prepend=False, append=False))
        if len(places) <= FEW_STRETCHES or self.axis.grid.dimension.is_category:
            self.model.add_exactly_one([~literal, *(self.chosen[place] for place in places)])
        else:
            runs = edges.reshape(-1, 2).tolist()
            self.model.add(literal == sum(self._any_before(stop) - self._any_before(start) for start, stop in runs))
        return literal

    def _any_before(self, place: int) -> Any:
        if place in (0, len(self.chosen)):
            return int(place > 0)
        while len(self._before) < place:
            self._before.append(self.model.new_bool_var(""))
            self.model.add_exactly_one([~self._before[-1], *self._before[-2:-1], self.chosen[len(self._before) - 1]])
        return self._before[place - 1]

    def read(self, solver: Any) -> tuple[int, int]:
        stretch = next(place for place, literal in enumerate(self.chosen) if solver.boolean_value(literal))
        return stretch, sum(direction * solver.value(steps) for direction, (steps, _) in self.moves.items())


class Program:
    def __init__(self, axes: Sequence[Axis], relations: Sequence[Relation], rounding: Rounding) -> None:
        from ortools.sat.python.cp_model import CpModel

        self.model, self.rounding, self._ends = CpModel(), rounding, list[Any]()
        self.choices = [Choice(self.model, axis) for axis in axes]
        self.distance = Sum.of([choice.distance() for choice in self.choices])
        for relation in relations:
            self._relate(relation)

    def add_forest(self, forest: Forest, reachable: Reachable) -> None:
        paths = self._paths(reachable)
        for ends in dict.fromkeys(tuple(ends) for ends, _ in reachable.leaves):
            self.model.add_exactly_one([paths[end] for end in ends])
        self._ends = [paths[end] for end in sorted({end for ends, _ in reachable.leaves for end in ends})]
        for demand in forest.demands:
            best, *losses = reachable.losses(demand.weights)
            total = Sum(paths[1:], np.array(losses), np.ones(len(losses)), forest.base @ demand.weights + best)
            self._demand(total, demand, demand.rounding)

    def add_linear(self, linear: Linear) -> None:
        effects = linear.effects([choice.axis.starts for choice in self.choices])
        for demand in linear.demands:
            slopes = linear.slopes @ demand.weights
            parts = [
                choice.linear(own @ demand.weights, slope)
                for choice, own, slope in zip(self.choices, effects, slopes, strict=True)
            ]
            total = Sum.of(parts, float(linear.base @ demand.weights))
            self._demand(total, demand, demand.rounding + self._play(slopes))

    def minimize_distance(self, reach: float) -> None:
        """It is rounded down, so that the solver's bounds are true."""
        scale = self.distance.scale
        objective = self.distance.whole(np.floor(self.distance.weights * scale))
        self.model.minimize(objective)
        if (room := reach - self.distance.offset) < self.distance.size:
            self.model.add(objective <= math.floor(room * scale))

    def floor(self, solver: Any) -> float:
        return float(self.distance.offset + solver.best_objective_bound / self.distance.scale)

    def read(self, solver: Any) -> Array:
        return np.array([choice.axis.value(*choice.read(solver)) for choice in self.choices])

    def exclude(self, solver: Any, *, whole_leaves: bool) -> None:
        """Cuts off the solution, or with it all that end in the same leaves."""
        if whole_leaves:
            self.model.add_bool_or([~end for end in self._ends if solver.boolean_value(end)])
            return
        changes = []
        for choice in self.choices:
            changes.append(~choice.chosen[choice.read(solver)[0]])
            for steps, _ in choice.moves.values():
                changes.append(self.model.new_bool_var(""))
                self.model.add(steps != solver.value(steps)).only_enforce_if(changes[-1])
        self.model.add_bool_or(changes)

    def _paths(self, reachable: Reachable) -> list[Any]:
        model, paths = self.model, [self.model.new_bool_var("")]
        model.add(paths[0] == 1)
        asked = dict.fromkeys(split for _, split in (*reachable.forks, *reachable.forced))
        lefts = {n: self.choices[reachable.splits[n][0]].among(reachable.splits[n][1]) for n in asked}
        for path, split in reachable.forks:
            if not path:
                paths += [lefts[split], ~lefts[split]]
                continue
            paths += [left := model.new_bool_var(""), right := model.new_bool_var("")]
            model.add_exactly_one([~paths[path], left, right])
            model.add_implication(left, lefts[split])
            model.add_implication(right, ~lefts[split])
        for (path, split), goes_left in reachable.forced.items():
            model.add_implication(paths[path], lefts[split] if goes_left else ~lefts[split])
        return paths

    def _demand(self, total: Sum, demand: Demand, error: float) -> None:
        surely, error = self.rounding is Rounding.INWARDS, error + total.error
        expression, least = total.at_least(demand.bound + (error if surely else -error), surely=surely)
        self.model.add(expression >= least)

    def _relate(self, relation: Relation) -> None:
        parts = [(self.choices[number], relation.weights[number]) for number in relation.features]
        excess = Sum.of([one.linear(weight * one.axis.starts, weight) for one, weight in parts], relation.offset)
        sides = {"<=": [-excess], "<": [-excess], "==": [-excess, excess], "!=": [-excess, excess]}[relation.operator]
        inequalities = list(self._signs(relation, sides))
        if relation.operator == "!=":
            below = self.model.new_bool_var("")
            for (expression, least), literal in zip(inequalities, (below, ~below), strict=True):
                self.model.add(expression >= least).only_enforce_if(literal)
        else:
            for expression, least in inequalities:
                self.model.add(expression >= least)

    def _signs(self, relation: Relation, sides: Sequence[Sum]) -> Iterator[tuple[Any, int]]:
        strict, play = relation.operator in ("<", "!="), self._play(relation.weights)
        axes = [self.choices[number].axis for number in relation.features]
        terms = np.abs(relation.weights[relation.features]) * [axis.largest for axis in axes]
        storage = terms @ [axis.grid.precision for axis in axes]
        error = play + storage + 2 * ROUNDING * (terms.sum() + abs(relation.offset))
        in_decimals = not (play or storage or any(axis.grazes_grid for axis in axes))
        for side in sides:
            exact = side.above_zero(strict=strict) if in_decimals else None
            surely = self.rounding is Rounding.INWARDS and relation.operator != "=="
            yield exact or side.at_least(error if surely else -error, surely=surely)

    def _play(self, slopes: Array) -> float:
        """How far a sum can move between a value of the grid and the next."""
        steps = [choice.axis.grid.step * choice.axis.is_continuous for choice in self.choices]
        return float(np.abs(slopes) @ steps) if self.rounding is Rounding.OFF_GRID else 0.0
