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
    # The origin goes along, to spare it a call. Outputs alone tell nothing of it.
    asked = candidates if origin is None or not has_model else np.concatenate([candidates, origin[None]])
    good, outputs, table = _confirmed(problem, asked)
    chosen = np.flatnonzero(good[: len(candidates)])[: problem.n]
    start = None if origin is None else _row(space.table, -1)
    answers = tuple(_answer(problem, asked[at], _row(table, at), outputs[at], start) for at in chosen)
    near = None
    if origin is not None and start is not None:
        near = _answer(problem, origin, start, outputs[-1] if has_model else None, start)
    impossible = proposal.impossible and not answers and not regions
    notes = list(proposal.notes)
    if not answers and not impossible and not problem.affordable(1):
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
        proved_nearest=proposal.nearest and bool(answers) and bool(good[0]),
        model_rows=problem.model_rows,
        audit=table_audit(space, problem.options, problem.decision, [outputs[chosen]], np.arange(0), n=problem.n),
        notes=tuple(notes),
    ).holding(table.take(chosen))


def _confirmed(problem: Problem, matrix: Array) -> tuple[Array, Array, Table]:
    """Which inputs pass as the user will hold them, after the cast to their dtypes, their outputs and table."""
    table = Table(problem.inputs.native(matrix))
    if not len(matrix):
        return np.zeros(0, bool), np.zeros(0), table
    within = Rule(tuple(problem.limits.conditions)).matches(table) & problem.limits.holds(problem.inputs.read(table))
    outputs, hits = problem.confirm(matrix)
    return hits & within, outputs, table


def _answer(problem: Problem, row: Array, values: Row, output: Any, start: Row | None) -> Answer:
    shown = tuple(map(plain, output)) if np.ndim(output) else plain(output)
    if problem.origin is None or start is None:
        return Answer(values, shown)
    changed = tuple(name for name in values if values[name] != start[name])
    return Answer(values, shown, float(problem.inputs.distances(row[None], problem.origin)[0]), changed)


def _regions(problem: Problem, areas: Sequence[Area]) -> Iterator[TargetRegion]:
    if not areas:
        return
    inputs, allowed = problem.inputs, problem.limits.holds(problem.rows)
    matrix = np.concatenate([area.representatives for area in areas])
    owners = np.repeat(np.arange(len(areas)), [len(area.representatives) for area in areas])
    good, _, table = _confirmed(problem, matrix)
    meets = Memo(lambda condition: condition.matches(table), 4096)
    for number, area in enumerate(areas):
        for place in np.flatnonzero(good & (owners == number)).tolist():
            if all(meets(condition)[place] for condition in area.rule.conditions):
                share = float((inputs.space.matches(area.rule)[: len(allowed)] & allowed).mean())
                yield TargetRegion(area.rule, _row(table, place), share, area.exact, area.anchor)
                break


def _row(table: Table, position: int) -> Row:
    return Row((name, table[name].cell(position)) for name in table.names)
