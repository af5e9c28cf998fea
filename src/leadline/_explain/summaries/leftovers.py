"""Short rules for what a summary leaves out."""

from dataclasses import replace

import numpy as np

from leadline._results import THIN_SUPPORT
from leadline._search import Search, unpack
from leadline._tables import Array

N_RULES, N_CONDITIONS, N_SEEDS, PRESSURE, CHARGE = 3, 3, 8, 1.5, 0.5
LEAST_SHARE, LEAST_LIFT = 0.1, 1.5  # of the rows to describe; over the odds of a hit in all rows


def short_rules(search: Search, wanted: Array, rng: np.random.Generator) -> list[Array]:
    """A few short rules in which hits are common, and which each hold a good share of the `wanted` rows."""
    search = replace(search, goal=search.goal._replace(charge=CHARGE))
    found: list[Array] = []
    hits, least = search.hits, max(LEAST_SHARE * wanted.sum(), 1)
    while len(found) < N_RULES and wanted.sum() >= least:
        narrowed, seeds = search.wanting(np.zeros_like(wanted), wanted), rng.choice(np.flatnonzero(wanted), N_SEEDS)
        tried = [narrowed.short(own, N_CONDITIONS, (least - 1) / len(hits), PRESSURE) for own in search.bins(seeds)]
        best = max(tried, key=lambda candidate: candidate.value - PRESSURE * np.log(candidate.excess))
        matched = unpack(search.matching(best.allowed), len(hits))
        n_hits, n_misses = (matched & hits).sum(), (matched & ~hits).sum()
        lifted = n_hits * (~hits).sum() > LEAST_LIFT * n_misses * hits.sum()
        if not lifted or (matched & wanted).sum() < least or matched.sum() < THIN_SUPPORT:
            break
        found.append(best.allowed)
        wanted = wanted & ~matched
    return found
