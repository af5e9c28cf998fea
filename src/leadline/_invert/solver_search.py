"""Questions to CP-SAT: an answer near a row, or the proof that there is none within some distance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leadline._invert.encoding import UnreadableError
from leadline._invert.linear_models import Linear
from leadline._invert.plain_trees import Forest, all_cuts
from leadline._invert.problem import Problem
from leadline._invert.solver_axes import Axis, Grid, axis_of
from leadline._invert.solver_leaves import Reachable
from leadline._invert.solver_program import Program, Rounding
from leadline._tables import Array

TOLERANCE = 1e-6  # distances that differ by less than this share count as equal
FEW_LEAVES, MAX_LEAVES, MAX_STEPS = 4000, 200_000, 2.0**46
FEW_CUTS, MORE_CUTS, MAX_CUTS = 4, 20, 400
# In CP-SAT's deterministic seconds, which are the same on every machine.
EFFORT, EFFORT_BY_VARIABLE = 1.5, 1e-5


@dataclass(frozen=True)
class Finding:
    answer: Array | None = None  # the real model confirmed it
    floor: float = 0.0  # proved: no answer on the grid is nearer
    too_large: bool = False


class Search:
    """Unless it is `patient`, it takes on small problems only, and gives up after a fixed amount of work."""

    def __init__(self, problem: Problem, model: Forest | Linear, *, patient: bool) -> None:
        self.problem, self.model, self.effort = problem, model, math.inf if patient else EFFORT
        self.max_leaves, self.more_decimals = MAX_LEAVES if patient else FEW_LEAVES, 0
        self._max_cuts = MAX_CUTS if patient else MORE_CUTS
        n_features = len(problem.inputs.dimensions)
        self._related = np.any([np.zeros(n_features), *(one.weights for one in problem.limits.relations)], axis=0)
        self._summed = self._related | (isinstance(model, Linear) and model.slopes.any(axis=1))
        self._cuts = all_cuts(model.trees) if isinstance(model, Forest) else dict(enumerate(model.cuts))

    @property
    def spent(self) -> bool:
        return self.effort <= 0 or self.problem.seconds_left <= 0 or self.problem.rows_left <= self.problem.n + 2

    @property
    def has_grid(self) -> bool:
        """Whether some sum is taken over a grid only, of a feature that may also lie between its values."""
        dimensions, limits = self.problem.inputs.dimensions, self.problem.limits
        ranges = [one.decimals > 0 and own.listed is None for one, own in zip(dimensions, limits.allowed, strict=True)]
        return bool((self._summed & limits.movable & ranges).any())

    def anywhere(self, start: Array, rounding: Rounding = Rounding.OUTWARDS) -> Finding:
        """The first answer found. An infinite floor says that there is none."""
        return self._find(start, math.inf, rounding, self.max_leaves)

    def within(self, origin: Array, reach: float, max_leaves: int) -> Finding:
        return self._find(origin, reach, Rounding.OUTWARDS, max_leaves)

    def is_proved(self, answer: Array, origin: Array, floor: float) -> bool:
        return bool(self.problem.inputs.distances(answer, origin) * (1 - 2 * TOLERANCE) <= floor)

    def _find(self, origin: Array, reach: float, rounding: Rounding, max_leaves: int) -> Finding:
        axes = [self._axis(number, value, reach) for number, value in enumerate(origin.tolist())]
        if not all(len(axis.starts) for axis in axes):
            return Finding(floor=reach)
        if (program := self._program(axes, reach, rounding, max_leaves)) is None:
            return Finding(too_large=True)
        program.minimize_distance(reach)
        if rounding is not Rounding.OUTWARDS:
            return self._solved(program, reach, self._max_cuts)[0]
        finding, borderline = self._solved(program, reach, FEW_CUTS)
        if not borderline:
            return finding
        # Borderline solutions may be countless, so a safe one is secured first.
        safe = self._find(origin, reach, Rounding.INWARDS, max_leaves).answer
        if safe is not None and (reach == math.inf or self.is_proved(safe, origin, finding.floor)):
            return Finding(safe, finding.floor)
        last = self._solved(program, reach, self._max_cuts)[0]
        answers = [answer for answer in (last.answer, safe) if answer is not None]
        nearest = min(answers, key=lambda row: float(self.problem.inputs.distances(row, origin)), default=None)
        return Finding(nearest, max(finding.floor, last.floor))

    def _axis(self, number: int, origin: float, reach: float) -> Axis:
        dimension, allowed = self.problem.inputs.dimensions[number], self.problem.limits.allowed[number]
        summed = bool(self._summed[number])
        grid = Grid(dimension, dimension.decimals + self.more_decimals * (summed and dimension.decimals > 0))
        allowed = replace(allowed, missing=False) if self._related[number] else allowed
        return axis_of(grid, allowed, origin, self._cuts.get(number, np.zeros(0)), reach, summed=summed)

    def _program(self, axes: Sequence[Axis], reach: float, rounding: Rounding, max_leaves: int) -> Program | None:
        for axis in (axis for axis, summed in zip(axes, self._summed, strict=True) if summed):
            if len(axis.starts) > max_leaves or (axis.has_range and not axis.largest < MAX_STEPS * axis.grid.step):
                return None
        if isinstance(self.model, Linear):
            program = Program(axes, self.problem.limits.relations, rounding)
            try:
                program.add_linear(self.model)
            except UnreadableError:  # an encoder refuses some value within the limits
                return None
            return program
        reachable = Reachable(axes, reach)
        for tree in self.model.trees:
            reachable.add(tree)
            if reachable.n_leaves > max_leaves or self.spent:
                return None
        program = Program(axes, self.problem.limits.relations, rounding)
        program.add_forest(self.model, reachable)
        return program

    def _solved(self, program: Program, reach: float, max_cuts: int) -> tuple[Finding, bool]:
        """Cuts off the solutions that owe themselves to rounding. Also tells whether there were too many of those."""
        from ortools.sat.python import cp_model

        floor = 0.0
        for _ in range(max_cuts):
            if self.spent:
                return Finding(floor=floor), False
            solver, status = self._run(program.model, first_only=reach == math.inf)
            if status == cp_model.INFEASIBLE:
                return Finding(floor=reach), False
            floor = max(floor, min(program.floor(solver), reach))
            if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
                return Finding(floor=floor), False
            row = program.read(solver)[None]
            allowed = self.problem.limits.holds(row)[0]
            if allowed and self.problem.confirm(row)[1][0]:
                return Finding(row[0], floor), False
            whole_leaves = allowed and isinstance(self.model, Forest)
            if program.rounding is Rounding.OFF_GRID and not whole_leaves:
                break
            program.exclude(solver, whole_leaves=whole_leaves)
        return Finding(floor=floor), True

    def _run(self, model: Any, *, first_only: bool) -> tuple[Any, Any]:
        from ortools.sat.python.cp_model import CpSolver

        solver = CpSolver()
        options = solver.parameters
        options.num_workers, options.random_seed = 1, self.problem.options.seed % 2**31
        options.max_time_in_seconds, options.max_deterministic_time = max(self.problem.seconds_left, 0), self.effort
        options.stop_after_first_solution, options.relative_gap_limit = first_only, TOLERANCE / 4
        options.catch_sigint_signal, options.cp_model_probing_level, options.symmetry_level = False, 0, 0
        if isinstance(self.model, Forest):
            # On leaves, presolving costs more time than it saves; so does a linear relaxation, but for relations.
            options.cp_model_presolve, options.linearization_level = False, int(self._summed.any())
        status = solver.solve(model)
        self.effort -= solver.response_proto.deterministic_time + EFFORT_BY_VARIABLE * len(model.proto.variables)
        return solver, status
