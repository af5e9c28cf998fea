"""Inversion by a network that has learned which inputs give which output."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from leadline._errors import InputError
from leadline._invert.aiming import Aim
from leadline._invert.black_box import with_areas
from leadline._invert.choosing import representatives
from leadline._invert.climbing import Climb
from leadline._invert.problem import Problem, Proposal
from leadline._tables import Array, conform

N_TRAINING, LEAST_TRAINING, N_AIMS, N_SAMPLES, N_CORRECTED = 8192, 64, 32, 1024, 256
CHOICE = 8  # samples with the target for each answer wanted
BATCH_SIZE, FIRST_PASSES, GROWTH, N_ROUNDS = 128, 16, 4, 4  # a pass is an epoch on one feature
LEAST_SECONDS = 3.0  # compiling takes about so long, and cannot be cut short
CORRECTION_ROWS, PROBE_ROWS = 20, 32  # what InverseNet asks for each sample, and once
MORE_TIME = "The network had to stop training early. More seconds in the budget may find more answers."


def by_network(problem: Problem, net: Any = None, *, with_regions: bool) -> Proposal:
    """`net` is an InverseNet that was fitted on the data's columns and on what the model returns for them."""
    try:
        from leadline.nets import InverseNet
    except ImportError as error:
        raise InputError(f"Cannot invert by a network: {error}") from error
    if net is not None and not isinstance(net, InverseNet):
        raise InputError(f"The network must be a fitted InverseNet, not a {type(net).__name__}.")
    if net is None and problem.seconds_left < LEAST_SECONDS:
        return Proposal(problem.rows[:0], notes=["The budget left no time to train a network. Give it 10 seconds."])
    with _quiet():
        found, notes = _found(problem, net or InverseNet(seed=int(problem.rng.integers(2**31))), is_given=bool(net))
    candidates = _chosen(problem, found) if len(found) else found
    proposal = with_areas(problem, candidates) if with_regions else Proposal(candidates)
    return replace(proposal, notes=[*notes, *proposal.notes])


def _found(problem: Problem, net: Any, *, is_given: bool) -> tuple[Array, list[str]]:
    """Samples that have the target, and advice."""
    rows = _made_up(problem, min(N_SAMPLES if is_given else N_TRAINING, _room(problem, 2 * N_TRAINING) // 2))
    if len(rows) < LEAST_TRAINING:
        return rows[:0], ["The network got too few inputs within the constraints and the budget. Try another method."]
    if not problem.limits.movable.any():
        return rows[problem.ask(rows)[0]], []
    sampler = Sampler(problem, Aim(problem, whole=is_given), rows)
    found, notes = (sampler.hits_of(net), []) if is_given else _trained(problem, sampler, net)
    if len(found) < problem.n and sampler.outside:
        return found, ["The target lies outside the outputs that the network was trained on."]
    return found, notes


def _trained(problem: Problem, sampler: Sampler, net: Any) -> tuple[Array, list[str]]:
    """Ever longer rounds, until there are answers to choose from. Time decides only whether another begins."""
    x, found = sampler.shown(sampler.rows), sampler.rows[:0]
    epochs = max(FIRST_PASSES // x.shape[1], 1)
    for number in range(N_ROUNDS):
        started = time.monotonic()
        train = net.retrain if number else net.fit
        net = train(x, sampler.y, epochs=epochs * GROWTH**number, batch_size=BATCH_SIZE)
        seconds = (time.monotonic() - started) * (GROWTH if number else 0.5)  # the first is mostly compilation
        found = np.unique(np.concatenate([found, sampler.hits_of(net)]), axis=0)
        if len(found) >= CHOICE * problem.n or problem.rows_left < 4 * problem.n + LEAST_TRAINING:
            break
        if number + 1 < N_ROUNDS and problem.seconds_left < 2 * seconds:
            return found, [MORE_TIME] * (len(found) < problem.n)
    return found, []


class Sampler:
    """Between a net and the problem. A user's net knows the whole table, and ours the features that can move."""

    def __init__(self, problem: Problem, aim: Aim, rows: Array) -> None:
        self.problem, self.aim, self.limits, self.outside = problem, aim, problem.limits, False
        self.rows, (self.hits, self.y) = rows, aim.ask(rows)
        self._movers = np.flatnonzero(self.limits.movable)

    def hits_of(self, net: Any) -> Array:
        """Correction costs many model rows, so it is only for a target that plain samples seldom meet."""
        problem, wanted = self.problem, CHOICE * self.problem.n
        found = self._sampled(net, _room(problem, max(N_SAMPLES, 2 * wanted)), correct=False)
        if len(found) >= wanted or self.y.dtype.kind != "f":
            return found
        room = _room(problem, (CORRECTION_ROWS + 1) * max(N_CORRECTED, wanted) + PROBE_ROWS) - PROBE_ROWS
        return np.concatenate([found, self._sampled(net, room // (CORRECTION_ROWS + 1), forward=self._forward)])

    def shown(self, matrix: Array) -> pd.DataFrame:
        dimensions = {self.problem.inputs.dimensions[at]: matrix[:, at] for at in self._movers}
        return pd.DataFrame({d.name: pd.Categorical(own) if d.is_category else own for d, own in dimensions.items()})

    def _read(self, samples: Any) -> Array:
        inputs = self.problem.inputs
        if self.aim.whole:
            return inputs.read(conform(samples[:, None] if np.ndim(samples) == 1 else samples, inputs.space.table))
        matrix = np.repeat(self.rows[:1], len(samples), axis=0)
        matrix[:, self._movers] = samples.to_numpy(float)
        return matrix

    def _sampled(self, net: Any, size: int, **correction: Any) -> Array:
        if size <= 0:
            return self.rows[:0]
        problem, aims = self.problem, self.aim.drawn(self.hits, self.y, min(size, N_AIMS))
        self.outside = bool(net.is_outside(aims).all())
        samples = net.sample(aims, size // len(aims), seed=int(problem.rng.integers(2**31)), **correction)
        matrix = self._pressed(np.concatenate(list(map(self._read, samples))))
        matrix = np.unique(_allowed(problem, matrix), axis=0)
        return matrix[problem.ask(matrix)[0]]

    def _forward(self, samples: Any) -> Array:
        return self.aim.ask(self._pressed(self._read(samples)))[1]

    def _pressed(self, matrix: Array) -> Array:
        """Onto the equations and within the bounds, smoothly, so that correction finds slopes that keep to them."""
        limits, (low, high) = self.limits, self.limits.spans.T
        sliding = limits.movable & [one.free and bool(one.decimals) for one in self.problem.inputs.dimensions]
        for relation in limits.relations:
            if relation.operator == "==" and (weights := relation.weights * sliding).any():
                matrix = matrix - relation.excess(matrix.clip(low, high))[:, None] * weights / (weights @ weights)
        return matrix.clip(low, high)


def _room(problem: Problem, n_rows: int) -> int:
    """Training and correction cannot stop halfway, so for a slow model their rows are cut to a forecast."""
    return min(problem.affordable(n_rows), problem.rows_in_time)


def _made_up(problem: Problem, size: int) -> Array:
    """The data's rows within the limits. Where those are few, also copies with some values shaken or drawn anew."""
    limits, rng = problem.limits, problem.rng
    real = problem.adjusted[rng.permutation(len(problem.adjusted))[:size]]
    copies = problem.rows[rng.integers(len(problem.rows), size=size - len(real))]
    rows = np.concatenate([real, copies])
    is_copy, shares = np.arange(len(rows)) >= len(real), rng.uniform(-0.5, 1, len(rows))
    for number in np.flatnonzero(limits.movable).tolist():
        dimension, values = problem.inputs.dimensions[number], rows[:, number]
        if not dimension.is_category:
            values += is_copy * rng.normal(0, dimension.scale / 4, len(rows))
        # A network takes no missing values, and strays would otherwise pile up at the bounds.
        anew = np.isnan(values) | ~limits.allowed[number].holds(dimension.snapped(values))
        anew |= is_copy & (rng.random(len(rows)) < shares)
        values[anew] = limits.drawn(number, int(anew.sum()), rng)
    return _allowed(problem, np.where(limits.movable, rows, limits.spans[:, 0]))


def _allowed(problem: Problem, matrix: Array) -> Array:
    """With the data's decimals, and within the limits. Rows that cannot be brought there are left out."""
    columns = [one.snapped(values) for one, values in zip(problem.inputs.dimensions, matrix.T, strict=True)]
    return problem.limits.repaired(np.column_stack(columns), problem.rng)


def _chosen(problem: Problem, found: Array) -> Array:
    """Samples take no heed of the row to be near, so the nearest are then led towards it."""
    inputs, origin = problem.inputs, problem.origin
    if origin is None:
        return representatives(inputs, found, problem.n, problem.rng)
    nearest = found[np.argsort(inputs.distances(found, origin), kind="stable")[:N_CORRECTED]]
    both = np.concatenate([Climb(problem).near(origin, nearest), nearest])
    return np.asarray(both[np.argsort(inputs.distances(both, origin), kind="stable")])


@contextmanager
def _quiet() -> Iterator[None]:
    """The net warns of samples that may miss. Here each is put to the model, so the user need not hear of it."""

    def is_heard(record: logging.LogRecord) -> bool:
        return record.module != "_inverse"

    (log := logging.getLogger("leadline")).addFilter(is_heard)
    try:
        yield
    finally:
        log.removeFilter(is_heard)
