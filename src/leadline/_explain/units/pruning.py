"""Taking out of a certified rule the units that it does not need."""

import numpy as np

from leadline._explain.units.inquiry import Held, Inquiry, Samples
from leadline._tables import Array

LOOKS = (0.3, 0.8, 2.0)  # samples that hide a unit alone, in units of the allowed miss rate
DROP_AIM = 0.7  # of the allowed misses
N_WITNESSES = 4
MAX_PRUNED = 48  # units; finding one to drop costs samples for each
KEPT_SHARES = (0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2)  # of a longer rule


def prune(inquiry: Inquiry, rule: Held) -> bool:
    """Drop units while samples allow it, and test what is left.

    False if the rule that remains still has a unit that was not seen to move the model. It joins the bystanders.
    """
    chain = [rule if len(rule) <= MAX_PRUNED else _shortest_certified(inquiry, _beginnings(inquiry, rule))]
    while 0 < len(chain[-1]) <= MAX_PRUNED and (shorter := _without_one(inquiry, chain[-1])) is not None:
        chain.append(shorter)
    rule = _shortest_certified(inquiry, chain)
    bystander = _bystander(inquiry, rule) if rule != chain[-1] else None
    if bystander is not None:
        inquiry.bystanders.add(rule[bystander])
    return bystander is None


def _shortest_certified(inquiry: Inquiry, chain: list[Held]) -> Held:
    """Of ever shorter rules, of which the first is certified. Tests the last; where that fails, one halfway back."""
    certified, failed, position = 0, len(chain), len(chain) - 1
    while position > certified:
        if not inquiry.has_tested(chain[position]) and inquiry.test(chain[position]).certified:
            certified = position
        else:
            failed = position
        position = (certified + failed) // 2
    return chain[certified]


def _beginnings(inquiry: Inquiry, rule: Held) -> list[Held]:
    """A long rule and its beginnings, with those units first whose hiding costs one sample most of its margin."""
    kept = _hiding(inquiry.masks(rule, 1).repeat(len(rule), axis=0), list(rule))
    ranked = np.array(rule)[np.argsort(inquiry.margins(inquiry.ask(kept)), kind="stable")].tolist()
    return [rule, *(tuple(ranked[: int(len(rule) * share)]) for share in KEPT_SHARES)]


def _without_one(inquiry: Inquiry, rule: Held) -> Held | None:
    """The weakest units are looked at first, and a unit is left alone once it has missed too often."""
    allowed = 1 - inquiry.options.min_precision
    for size in LOOKS:
        n, missed = _hidden_alone(inquiry, rule)
        hopeful = np.flatnonzero(inquiry.hide * missed <= DROP_AIM * LOOKS[-1])
        hopeful = hopeful[np.argsort(missed[hopeful], kind="stable")][: len(rule) if size == LOOKS[0] else 2]
        if lacking := [rule[at] for at in hopeful for _ in range(int(size / allowed) - n[at])]:
            inquiry.ask(_hiding(inquiry.masks(rule, len(lacking)), lacking))
    n, missed = _hidden_alone(inquiry, rule)
    seen = inquiry.seen()
    own = 1 - inquiry.hits(seen.places[seen.keeping(rule).all(axis=1)]).mean()
    rates = np.where(n >= int(LOOKS[-1] / allowed) // 2, inquiry.hide * missed / np.maximum(n, 1), 1)
    rates = np.where(missed, rates, 0) + (1 - inquiry.hide) * own
    position = int(rates.argmin()) if rates.min() <= DROP_AIM * allowed else _bystander(inquiry, rule)
    return None if position is None else rule[:position] + rule[position + 1 :]


def _bystander(inquiry: Inquiry, rule: Held) -> int | None:
    """A unit that mends none of the misses that it was hidden in."""
    seen = inquiry.seen()
    missed = _alone(seen, rule).T & ~inquiry.hits(seen.places)
    misses = [seen.kept(np.flatnonzero(flags)[:N_WITNESSES]) for flags in missed]
    restored = np.concatenate(misses)
    restored[:, rule] = True
    mended = np.split(inquiry.hits(inquiry.ask(restored)), np.cumsum(list(map(len, misses)))[:-1])
    return next((position for position, hits in enumerate(mended) if not hits.any()), None)


def _hidden_alone(inquiry: Inquiry, rule: Held) -> tuple[Array, Array]:
    """For each unit, the samples that hide it and keep the rest of the rule, and the misses among them."""
    seen = inquiry.seen()
    alone = _alone(seen, rule)
    return alone.sum(axis=0), alone[~inquiry.hits(seen.places)].sum(axis=0)


def _alone(seen: Samples, rule: Held) -> Array:
    hidden = ~seen.keeping(rule)
    return np.asarray(hidden & (hidden.sum(axis=1) == 1)[:, None])


def _hiding(kept: Array, units: list[int]) -> Array:
    kept[np.arange(len(kept)), units] = False
    return kept
