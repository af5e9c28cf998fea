"""The way to one input's rule: fit a forecast to all samples so far, test the shortest rule that it trusts, repeat."""

import numpy as np

from leadline._explain.units.inquiry import Held, Inquiry
from leadline._explain.units.pruning import prune
from leadline._search.forecast import Forecast

AIM = 0.55  # of the allowed misses: a rule with more is too costly to certify
TRUST_MARGINS, TRUST_SIDES = 2.0, 0.5  # a forecast's weight in samples, in units of the allowed miss rate
CLEAR_EFFECT = 2.0  # standard errors
N_EXPLORED, MIN_HITS, MAX_FITTED = 40, 6, 2048
MAX_BYSTANDERS = 3
FREE_ROUNDS, MAX_ROUNDS, GROWTH = 6, 30, 1.3
FEW_UNITS = 48


def steer(inquiry: Inquiry) -> None:
    """Leaves its tests in `inquiry.attempts`."""
    longest = min(inquiry.options.max_conditions or len(inquiry.live), len(inquiry.live))
    _find_hits(inquiry)
    rule: Held = ()
    for number in range(MAX_ROUNDS):
        # Units that only act together show no effect one by one, so after a while the rule is made to grow.
        least = int(min(GROWTH ** (number - FREE_ROUNDS), longest))
        rule, promising = _propose(inquiry, rule, least, longest)
        whole = len(rule) == longest and (least == longest or longest == len(inquiry.live))
        if (promising or whole) and not inquiry.has_tested(rule):
            if inquiry.test(rule).certified and (prune(inquiry, rule) or len(inquiry.bystanders) > MAX_BYSTANDERS):
                return
        elif least == longest and number > FREE_ROUNDS:
            return
        else:
            _explore(inquiry, rule)
    if not inquiry.attempts:
        inquiry.test(rule)


def _find_hits(inquiry: Inquiry) -> None:
    """Where nearly every sample misses and there are no scores, hide less until some hit."""
    hide = inquiry.hide / 2
    while hide * len(inquiry.live) >= 0.5:
        margins = inquiry.margins(inquiry.seen().places)
        if margins.dtype != bool or margins.sum() >= MIN_HITS:
            return
        inquiry.ask(inquiry.masks((), inquiry.afford(N_EXPLORED), hide))
        hide /= 2


def _propose(inquiry: Inquiry, near: Held, least: int, longest: int) -> tuple[Held, bool]:
    """The fewest of the strongest units that seem to miss little, or else those whose effect is clear."""
    seen = inquiry.seen()
    chosen = np.arange(len(seen.places))
    if len(chosen) > MAX_FITTED:
        chosen = np.append(chosen[: MAX_FITTED // 4], chosen[-3 * MAX_FITTED // 4 :])
    kept, places = seen.kept(chosen), seen.places[chosen]
    margins, allowed = inquiry.margins(places), 1 - inquiry.options.min_precision
    forecast = Forecast.fit(kept, margins, near, inquiry.bystanders, inquiry.hide, inquiry.rng)
    unclear = np.flatnonzero(np.append(forecast.effects < CLEAR_EFFECT * forecast.errors, True))[0]
    units = forecast.units[: min(max(unclear + 1, least), longest)]
    matching = np.logical_and.accumulate(np.column_stack([np.ones(len(kept), bool), kept[:, units]]), axis=1)
    n, missed = matching.sum(axis=0), matching[~inquiry.hits(places)].sum(axis=0)
    trust = (TRUST_SIDES if margins.dtype == bool else TRUST_MARGINS) / allowed
    expected = (missed + trust * forecast.misses[: len(n)]) / (n + trust)
    # Among many weak units some seem strong by chance, so that short rules would be proposed and fail without end.
    shortest = least if len(inquiry.live) > FEW_UNITS or least == len(inquiry.live) else 0
    for length in np.flatnonzero(expected <= AIM * allowed).tolist():
        if length >= shortest and not inquiry.has_tested(rule := tuple(units[:length].tolist())):
            return rule, True
    return tuple(units.tolist()), False


def _explore(inquiry: Inquiry, rule: Held) -> None:
    """Samples that keep the rule show what it lacks. Half of them hide one of its units, to show what it needs."""
    size = inquiry.afford(max(N_EXPLORED, min(len(inquiry.oracle.answers) // 4, len(inquiry.live))))
    kept = inquiry.masks(rule, size)
    if rule:
        kept[np.arange(size // 2), inquiry.rng.choice(rule, size // 2)] = False
    inquiry.ask(kept)
