"""Inversion by a constraint solver: the nearest answer, or the proof that there is none.

The batched search goes first. Its best answer bounds the distance, which leaves few of a forest's leaves in play.
"""

import math
from dataclasses import replace
from functools import partial
from importlib.util import find_spec

import numpy as np

from leadline._errors import InputError
from leadline._invert.black_box import by_search, with_areas
from leadline._invert.choosing import representatives
from leadline._invert.climbing import Climb
from leadline._invert.forests import read_forest
from leadline._invert.linear_models import Linear, read_linear
from leadline._invert.plain_trees import Forest
from leadline._invert.problem import Problem, Proposal
from leadline._invert.solver_program import Rounding
from leadline._invert.solver_search import FEW_LEAVES, TOLERANCE, Search
from leadline._tables import Array

MORE_DECIMALS = (0, 3, 6)  # tried in turn, where the data's own hold no answer
BRIEF_EFFORT = 0.05
SHARES = (1, 0.7, 0.5, 0.25, 0.1)  # of the best distance known


def can_solve(problem: Problem) -> bool:
    return find_spec("ortools") is not None and _read(problem) is not None


def by_constraints(problem: Problem, *, with_regions: bool, patient: bool = True) -> Proposal:
    """Unless it is `patient`, it gives up early on a proof that would take long."""
    if find_spec("ortools") is None:
        raise InputError('The method "constraints" needs OR-Tools: pip install "leadline[constraints]"')
    if (model := _read(problem)) is None:
        raise InputError(
            f'The method "constraints" cannot read this {problem.predictor.name}. It takes linear models, and trees '
            'from scikit-learn, LightGBM and XGBoost, alone or behind encoders and scalers. Take "black-box".'
        )
    proposal = by_search(problem, with_regions=False, hopeless=partial(_plainly_impossible, problem, model))
    search = Search(problem, model, patient=patient)
    if not len(proposal.candidates):
        proposal = _from_nothing(search)
    if problem.origin is not None and len(proposal.candidates):
        proposal = _nearest(search, problem.origin, proposal)
    regions = with_areas(problem, proposal.candidates if with_regions else proposal.candidates[:0])
    return replace(proposal, areas=regions.areas, notes=[*proposal.notes, *regions.notes])


def _read(problem: Problem) -> Forest | Linear | None:
    return problem.once(read_linear) or problem.once(read_forest)


def _plainly_impossible(problem: Problem, model: Forest | Linear) -> bool:
    """A brief try, with an effort of its own, which spares the batched search its many rounds in vain."""
    search = Search(problem, model, patient=False)
    search.effort = BRIEF_EFFORT
    return search.anywhere(problem.rows[0] if problem.origin is None else problem.origin).floor == math.inf


def _from_nothing(search: Search) -> Proposal:
    problem = search.problem
    starts = problem.rows[problem.rng.permutation(len(problem.rows))[: problem.n]]
    start = starts[0] if problem.origin is None else problem.origin
    for more in MORE_DECIMALS:
        search.more_decimals = more
        finding = search.anywhere(start)
        if finding.floor < math.inf:
            break
        if not search.has_grid or (finding := search.anywhere(start, Rounding.OFF_GRID)).floor == math.inf:
            return Proposal(starts[:0], impossible=True)
        if finding.answer is not None:
            break
    if finding.answer is None:
        return Proposal(starts[:0], notes=[f"{_obstacle(search)}, so it is not proved that there is no answer."])
    if problem.origin is not None:
        found = Climb(problem).near(problem.origin, finding.answer[None])
        return Proposal(found if len(found) else finding.answer[None])
    others = [search.anywhere(start).answer for start in starts[1:] if not search.spent]
    found = np.array([finding.answer, *(answer for answer in others if answer is not None)])
    return Proposal(representatives(problem.inputs, found, problem.n, problem.rng))


def _nearest(search: Search, origin: Array, proposal: Proposal) -> Proposal:
    inputs, candidates = search.problem.inputs, proposal.candidates
    answer, floor = _nearer(search, origin, inputs.distances(candidates, origin).min() * (1 - TOLERANCE))
    candidates = candidates if answer is None else np.concatenate([answer[None], candidates])
    distances = inputs.distances(candidates, origin)
    order = np.argsort(distances, kind="stable")[: search.problem.n]
    proposal = replace(proposal, candidates=candidates[order])
    if search.is_proved(candidates[order[0]], origin, floor):
        return replace(proposal, nearest=True)
    bound = f" None is nearer than {_rounded_down(floor):g}." if floor > 0 else ""
    return replace(
        proposal, notes=[*proposal.notes, f"{_obstacle(search)}, so the first answer is not proved nearest.{bound}"]
    )


def _nearer(search: Search, origin: Array, reach: float) -> tuple[Array | None, float]:
    """The nearest answer within reach, if any, and a distance that none is below.

    Where too many leaves are in reach, it looks closer by: what it finds there is the nearest all the same.
    """
    skipped, answer, floor = list[float](), None, 0.0
    for share in SHARES if reach else ():
        finding = search.within(origin, share * reach, FEW_LEAVES)
        answer, floor = finding.answer, finding.floor
        if not finding.too_large or search.spent:
            break
        skipped.append(share)
    while skipped and answer is None and search.max_leaves > FEW_LEAVES and not search.spent:
        finding = search.within(origin, skipped.pop() * reach, search.max_leaves)
        answer, floor = finding.answer, max(floor, finding.floor)
    return answer, floor


def _obstacle(search: Search) -> str:
    if search.problem.seconds_left <= 0:
        return "Time ran out"
    if search.spent and search.effort > 0:
        return "The budget of model rows ran out"
    if search.effort <= 0 or (search.effort < math.inf and isinstance(search.model, Forest)):
        return 'The solver gave up early (asked for by name, the method "constraints" uses all its time)'
    return "The problem is too large for the solver or hangs on rounding"


def _rounded_down(distance: float) -> float:
    unit = 10.0 ** (math.floor(math.log10(distance)) - 2)
    return math.floor(distance / unit) * unit
