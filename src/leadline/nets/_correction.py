"""Moves samples onto their target by the shortest way, with slopes from finite differences."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from leadline._errors import InputError
from leadline._tables import Array
from leadline.nets._variables import Variables

CALLS_A_SAMPLE, MAX_DIRECTIONS, CHUNK_CELLS, N_PROBED = 20, 8, 2**18, 32
# In deviations. The wide difference sees the trend of a staircase, and the narrow one the tread that a sample is on.
WIDE, NARROW, MAX_MOVE, BOUNDARY_LAYER = 0.03, 1e-4, 0.5, 0.1
REACHED, MISSED = 1e-6, 1e-3
N_WIDE_STEPS, DAMPING = 4, 1e-9


@dataclass
class Forward:
    """The user's function between the matrix forms of x and y. It counts the rows that it is asked about."""

    function: Callable[[Any], Any]
    inputs: Variables
    outputs: Variables
    n_calls: int = 0

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError(f"forward must be a function from rows of x to their y, not {self.function!r}.")

    def __call__(self, cells: Array) -> Array:
        self.n_calls += len(cells)
        answers = self.outputs.cells(self.function(self.inputs.native(cells)), strict=False)
        if len(answers) != len(cells):
            raise InputError(f"forward gave {len(answers):,} rows for {len(cells):,}. It must answer each row.")
        return self.outputs.features(answers)

    def repeats(self, cells: Array, answers: Array) -> bool:
        """The rows go in reversed, which also shows noise that is seeded anew at each call."""
        again = self(cells[::-1])[::-1]
        return bool(np.allclose(again, answers, rtol=0, atol=MISSED / 10, equal_nan=True))


def corrected(
    forward: Forward, draw: Callable[[Array], Array], targets: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """A sample for each target, and how far it still misses. Calls that are left over go to new draws for misses."""
    size = max(CHUNK_CELLS // (len(forward.inputs.each) * targets.shape[1]), N_PROBED)
    parts = [_chunk(forward, draw, targets[start : start + size], rng) for start in range(0, len(targets), size)]
    return np.concatenate([cells for cells, _ in parts]), np.concatenate([misses for _, misses in parts])


def _chunk(forward: Forward, draw: Callable[[Array], Array], targets: Array, rng: Any) -> tuple[Array, Array]:
    limit, cells = forward.n_calls + CALLS_A_SAMPLE * len(targets), draw(targets)
    answers = forward(cells)
    if not forward.repeats(cells[:N_PROBED], answers[:N_PROBED]):
        raise InputError("forward answers one row in two ways. A noisy function cannot correct samples: leave it out.")
    misses = Descent(forward, cells, targets, answers, rng).run()
    cost = CALLS_A_SAMPLE - 1 if forward.inputs.array("continuous").any() else 1
    for _ in range(CALLS_A_SAMPLE):
        rows = np.argsort(-misses)[: min((misses > MISSED).sum(), (limit - forward.n_calls) // cost)]
        if not len(rows):
            break
        fresh = draw(targets[rows])
        found = Descent(forward, fresh, targets[rows], forward(fresh), rng).run()
        better = found < misses[rows]
        cells[rows[better]], misses[rows[better]] = fresh[better], found[better]
    return cells, misses


class Descent:
    """Broyden's method on all samples at once. It moves `cells` in place, and only where that brings them nearer."""

    def __init__(self, forward: Forward, cells: Array, targets: Array, answers: Array, rng: Any) -> None:
        self.forward, self.cells, self.targets, self.rng = forward, cells, targets, rng
        self.errors = answers - targets
        self.low, self.high, self.scale = map(forward.inputs.array, ("low", "high", "scale"))
        self.free = np.flatnonzero(forward.inputs.array("continuous"))
        self.n_directions = min(len(self.free), MAX_DIRECTIONS)

    def run(self) -> Array:
        n_spare = CALLS_A_SAMPLE - 2 - self.n_directions
        n_narrow = n_spare - N_WIDE_STEPS - self.n_directions
        if self.n_directions:
            for difference, n_steps in (
                [(WIDE, N_WIDE_STEPS), (NARROW, n_narrow)] if n_narrow > 1 else [(WIDE, n_spare)]
            ):
                self._descend(difference, n_steps)
        return _lengths(self.errors)

    def _descend(self, difference: float, n_steps: int) -> None:
        rows = np.flatnonzero((_lengths(self.errors) > REACHED) & np.isfinite(self.errors).all(axis=1))
        if not len(rows):
            return
        directions = self._directions(self.cells[rows])
        changes = [self._tried(rows, difference * one)[1] - self.errors[rows] for one in directions.swapaxes(0, 1)]
        slopes, reach = _finite(np.stack(changes, axis=2)) / difference, np.full(len(rows), MAX_MOVE)
        for _ in range(n_steps):
            errors = self.errors[rows]
            steps = _shortest(slopes, errors)
            steps *= np.minimum(1, reach / (_lengths(steps) + 1e-300))[:, None]
            cells, found = self._tried(rows, np.einsum("nk,nkd->nd", steps, directions))
            surprise = _finite(found - errors - np.einsum("nok,nk->no", slopes, steps))
            slopes += surprise[:, :, None] * (steps / (_lengths(steps)[:, None] ** 2 + 1e-300))[:, None]
            better = _lengths(found) < _lengths(errors)
            self.cells[rows[better]], self.errors[rows[better]] = cells[better], found[better]
            reach = np.where(better, np.minimum(2 * reach, MAX_MOVE), _lengths(steps) / 2)
            going = _lengths(self.errors[rows]) > REACHED
            if not going.any():
                break
            rows, directions, slopes, reach = rows[going], directions[going], slopes[going], reach[going]

    def _directions(self, cells: Array) -> Array:
        """By row, direction and input. An input moves less near a bound, so that none pile up there; an atom stays."""
        basis = np.eye(len(self.free))
        if len(self.free) > self.n_directions:
            basis = np.linalg.qr(self.rng.normal(size=(len(self.free), self.n_directions)))[0].T
        directions = np.zeros((len(cells), self.n_directions, cells.shape[1]))
        directions[:, :, self.free] = basis
        room = np.minimum(cells - self.low, self.high - cells) / (BOUNDARY_LAYER * self.scale)
        pinned = np.column_stack(
            [np.isin(own, v.atoms) for v, own in zip(self.forward.inputs.each, cells.T, strict=True)]
        )
        return np.asarray(directions * (np.where(pinned, 0, room.clip(0, 1)) * self.scale)[:, None])

    def _tried(self, rows: Array, moves: Array) -> tuple[Array, Array]:
        cells = (self.cells[rows] + moves).clip(self.low, self.high)
        return cells, self.forward(cells) - self.targets[rows]


def _shortest(slopes: Array, errors: Array) -> Array:
    """The shortest step that would undo the errors, or come nearest to it."""
    gram = slopes @ slopes.swapaxes(1, 2)
    gram += (DAMPING * np.trace(gram, axis1=1, axis2=2) + DAMPING**2)[:, None, None] * np.eye(gram.shape[1])
    return np.asarray(-np.einsum("nok,no->nk", slopes, np.linalg.solve(gram, errors[:, :, None])[:, :, 0]))


def _lengths(vectors: Array) -> Array:
    squares = np.einsum("nd,nd->n", vectors, vectors)
    return np.where(np.isnan(squares), np.inf, np.sqrt(squares))


def _finite(numbers: Array) -> Array:
    return np.where(np.isfinite(numbers), numbers, 0)
