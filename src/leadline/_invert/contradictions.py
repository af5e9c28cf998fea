"""Whether relations and bounds can hold together, and if not, which of them clash."""

from collections.abc import Sequence

import numpy as np

from leadline._errors import InputError
from leadline._invert.limits import Limits
from leadline._invert.relations import Relation
from leadline._tables import Array

SECONDS, INFEASIBLE = 2.0, 2


def feasible_point(limits: Limits) -> Array | None:
    """Values for the related features that meet all relations, NaN for the others. None if none was found in time."""
    relations = list(limits.relations)
    clash, point = _solve(limits, relations)
    if not clash:
        return point
    for relation in list(relations):
        others = [one for one in relations if one is not relation]
        relations = others if _solve(limits, others)[0] else relations
    features = np.unique(np.concatenate([relation.features for relation in relations])).tolist()
    texts = [*(f"`{relation.text}`" for relation in relations), *(text for n in features for text in limits.texts[n])]
    ranges = ", ".join(
        f"{limits.inputs.dimensions[n].name} from {limits.spans[n, 0]:g} to {limits.spans[n, 1]:g}" for n in features
    )
    raise InputError(
        f"The constraints contradict each other or the data's range: {' and '.join(dict.fromkeys(texts))} cannot hold "
        f"with {ranges}."
    )


def _solve(limits: Limits, relations: Sequence[Relation]) -> tuple[bool, Array | None]:
    from scipy.optimize import Bounds, LinearConstraint, milp

    if not (relations := [relation for relation in relations if relation.operator != "!="]):
        return False, None
    dimensions, related = limits.inputs.dimensions, np.any([relation.weights for relation in relations], axis=0)
    if np.isnan(limits.spans[related]).any():
        return True, None
    steps, constraints = np.array([dimension.step for dimension in dimensions]), []
    for relation in relations:
        room = 0.01 * np.abs(relation.weights * steps)[relation.features].min() * (relation.operator == "<")
        low = -relation.offset if relation.operator == "==" else -np.inf
        constraints.append(LinearConstraint(relation.weights[related], low, -relation.offset - room))
    whole = np.array([dimension.free and not dimension.decimals for dimension in dimensions]) & limits.movable
    found = milp(
        np.zeros(related.sum()),
        constraints=constraints,
        integrality=whole[related],
        bounds=Bounds(*limits.spans[related].T),
        options={"time_limit": SECONDS},
    )
    if found.x is None:
        return found.status == INFEASIBLE, None
    point = np.full(len(dimensions), np.nan)
    point[related] = found.x
    return False, point
