"""From what a method proposes to what users get: nothing that the real model does not confirm."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from leadline._explain.reference import table_audit
from leadline._invert.problem import Area, Problem, Proposal
from leadline._memo import Memo
from leadline._results import Row
from leadline._results.inversion import Answer, Inversion, Outcome, TargetRegion
from leadline._rules import Rule
from leadline._tables import Array, Table, plain

SPARE = 3  # candidates checked for each answer wanted


def conclude(problem: Problem, proposal: Proposal, method: str, *, has_model: bool) -> Inversion:
    space, origin = problem.inputs.space, problem.origin
    regions = list(_regions(problem, proposal.areas))
    candidates = np.array(list({row.tobytes(): row for row in proposal.candidates[: SPARE * problem.n]}.values()))
    candidates = candidates.reshape(-1, problem.rows.shape[1])
    good, outputs = _confirmed(problem, candidates)
    matrix, outputs = candidates[good][: problem.n], outputs[good][: problem.n]
    native = problem.inputs.native(matrix)
    answers = tuple(_answers(problem, matrix, outputs))
    near = None
    if origin is not None:
        own = problem.confirm(problem.inputs.native(origin[None]))[0] if has_model else np.array([None])
        (near,) = _answers(problem, origin[None], own)
    impossible = proposal.impossible and not answers and not regions
    notes = list(proposal.notes)
    if not answers and not impossible and (problem.seconds_left <= 0 or not problem.affordable(1)):
        notes.append("The budget ran out before an answer was found. Raise it.")
    return Inversion(
        status=Outcome.FOUND if answers else Outcome.IMPOSSIBLE if impossible else Outcome.NOT_FOUND,
        target=problem.target,
        method=method,
        answers=answers,
        regions=tuple(regions),
        columns=space.table.names,
        domains=tuple(map(space.domain, space.feature_numbers)),
        constraints=(
            *map(str, problem.limits.conditions),
            *dict.fromkeys(one.text for one in problem.limits.relations),
        ),
        near=near,
        proved_nearest=proposal.nearest and bool(answers) and matrix[0].tobytes() == candidates[0].tobytes(),
        model_rows=problem.model_rows,
        audit=table_audit(space, problem.options, problem.decision, [outputs], np.arange(0), n=problem.n),
        notes=tuple(notes),
    ).holding(native)


def _confirmed(problem: Problem, matrix: Array) -> tuple[Array, Array]:
    """Which inputs pass as the user will hold them, after the cast to their dtypes; and the outputs of all."""
    if not len(matrix):
        return np.zeros(0, bool), np.zeros(0)
    native = problem.inputs.native(matrix)
    within = Rule(tuple(problem.limits.conditions)).matches(native) & problem.limits.holds(
        problem.inputs.read(Table(native))
    )
    outputs, hits = problem.confirm(native)
    return hits & within, outputs


def _answers(problem: Problem, matrix: Array, outputs: Array) -> Iterator[Answer]:
    inputs, origin = problem.inputs, problem.origin
    start = None if origin is None else _rows(problem, origin[None])[0]
    for row, values, output in zip(matrix, _rows(problem, matrix), outputs, strict=True):
        shown: Any = tuple(map(plain, output)) if np.ndim(output) else plain(output)
        if origin is None or start is None:
            yield Answer(values, shown)
        else:
            changed = tuple(name for name in values if values[name] != start[name])
            yield Answer(values, shown, float(inputs.distances(row[None], origin)[0]), changed)


def _regions(problem: Problem, areas: Sequence[Area]) -> Iterator[TargetRegion]:
    if not areas:
        return
    inputs, allowed = problem.inputs, problem.limits.holds(problem.rows)
    matrix = np.concatenate([area.representatives for area in areas])
    owners = np.repeat(np.arange(len(areas)), [len(area.representatives) for area in areas])
    table, good, rows = Table(inputs.native(matrix)), _confirmed(problem, matrix)[0], _rows(problem, matrix)
    meets = Memo(lambda condition: condition.matches(table), 4096)
    for number, area in enumerate(areas):
        for place in np.flatnonzero(good & (owners == number)).tolist():
            if all(meets(condition)[place] for condition in area.rule.conditions):
                share = float((inputs.space.matches(area.rule)[: len(allowed)] & allowed).mean())
                yield TargetRegion(area.rule, rows[place], share, area.exact, area.anchor)
                break


def _rows(problem: Problem, matrix: Array) -> list[Row]:
    table = Table(problem.inputs.native(matrix))
    return [Row((name, table[name].cell(row)) for name in table.names) for row in range(len(table))]
