"""Choosing the method of inversion from the model."""

from functools import partial
from typing import Any

from leadline._checks import check_among
from leadline._errors import InputError
from leadline._invert.black_box import by_search
from leadline._invert.forests import read_forest
from leadline._invert.network_method import by_network
from leadline._invert.problem import Problem, Proposal
from leadline._invert.recorded import Recorded
from leadline._invert.solver_method import by_constraints, can_solve
from leadline._invert.table_method import by_table
from leadline._invert.tree_method import by_tree

METHODS = ("table", "tree", "constraints", "black-box", "network")


def propose(problem: Problem, method: Any, recorded: Recorded | None, *, with_regions: bool) -> tuple[str, Proposal]:
    """`method` is None, a name or a fitted InverseNet. Returns the name of the one taken, with its proposal."""
    net = method if hasattr(method, "sample") else None
    name = "network" if net else None if method is None else str(method).replace(" ", "-").replace("_", "-")
    if name is not None:
        check_among("method", name, METHODS)
    if recorded and name not in (None, "table"):
        raise InputError(f"The method {name!r} needs a model. Outputs alone can only be looked up in the table.")
    patient = name is not None or problem.options.budget.seconds is not None
    name = name or ("table" if recorded else _suited(problem))
    methods: dict[str, Any] = {
        "table": partial(by_table, problem, recorded.hits if recorded else None),
        "tree": partial(by_tree, problem),
        "constraints": partial(by_constraints, problem, patient=patient),
        "black-box": partial(by_search, problem),
        "network": partial(by_network, problem, net),
    }
    return name, methods[name](with_regions=with_regions)


def _suited(problem: Problem) -> str:
    forest = problem.once(read_forest)
    return "tree" if forest and len(forest.trees) == 1 else "constraints" if can_solve(problem) else "black-box"
