"""Reading the trees out of a model, exactly or not at all."""

import warnings
from collections.abc import Sequence

import numpy as np

from leadline._errors import ModelError
from leadline._invert.demands import Link, agrees, demands_of
from leadline._invert.encoding import Encoding, UnreadableError, read_encoding
from leadline._invert.library_trees import Ensemble, read_ensemble
from leadline._invert.plain_trees import LEAF, Forest, Tree, all_cuts
from leadline._invert.problem import Problem
from leadline._invert.translating import translated
from leadline._tables import Array, Table

N_CHECKED, FEWEST_CHECKED = 256, 16


def read_forest(problem: Problem) -> Forest | None:
    """None if the model is not made of trees that are known, or answers other than its trees say."""
    try:
        encoding = read_encoding(problem)
        return _read(problem, encoding) if encoding else None
    except UnreadableError, ModelError:
        return None


def _read(problem: Problem, encoding: Encoding) -> Forest | None:
    ensemble = read_ensemble(encoding.estimator, encoding.transformed(problem.rows[:1]))
    link = _link(ensemble)
    demands = demands_of(problem, link)
    forest = Forest(translated(ensemble.trees, encoding, problem), ensemble.base, demands)
    with warnings.catch_warnings(action="ignore"):  # encoders warn of the unknown values that they are tried on
        return forest if _agrees(problem, forest, link) else None


def _link(ensemble: Ensemble) -> Link:
    largest = (np.abs(tree.value[tree.feature == LEAF]).max(axis=0) for tree in ensemble.trees)
    reach = float(np.max(sum(largest, np.abs(ensemble.base))))
    n_sums = int(np.max(sum(tree.value.any(axis=0) for tree in ensemble.trees))) + 2
    rounding = n_sums * reach * float(np.finfo(ensemble.dtype).eps)
    return Link(ensemble.link, len(ensemble.base), reach, rounding, ensemble.dtype)


def _agrees(problem: Problem, forest: Forest, link: Link) -> bool:
    size = int(np.clip(problem.rows_left / 8, FEWEST_CHECKED, N_CHECKED))
    matrix = problem.inputs.read(Table(problem.inputs.native(_trial_rows(problem, forest.trees, size))))
    return agrees(problem, matrix, forest.scores(matrix), forest.demands, link)


def _trial_rows(problem: Problem, trees: Sequence[Tree], size: int) -> Array:
    """Rows of the data, with values from other rows and from both sides of the splits mixed in."""
    rng, rows, cuts = problem.rng, problem.rows, all_cuts(trees)
    matrix, shares = rows[rng.integers(len(rows), size=size)], rng.random(size)
    for number, dimension in enumerate(problem.inputs.dimensions):
        others = rng.choice(rows[:, number], size)
        if dimension.free and len(cuts.get(number, ())):
            at = rng.choice(cuts[number], size) if dimension.decimals else np.floor(rng.choice(cuts[number], size))
            edges = np.where(rng.random(size) < 0.5, at, np.nextafter(at, np.inf) if dimension.decimals else at + 1)
            others = np.where(problem.limits.allowed[number].holds(edges) & (rng.random(size) < 0.5), edges, others)
        matrix[:, number] = np.where(rng.random(size) < shares, others, matrix[:, number])
    return np.asarray(matrix)
