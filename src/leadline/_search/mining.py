"""Candidates mined once from the reference rows, which spare most explained rows a search."""

from dataclasses import dataclass

import numpy as np

from leadline._search.search import Search
from leadline._tables import Array

MAX_SEEDS = 4096


@dataclass(frozen=True)
class Library:
    """Best first."""

    allowed: Array  # candidates x bins
    serves: Array  # bins x candidates: allowed, and not refuted

    @classmethod
    def mine(cls, search: Search, n_searches: int) -> Library:
        """Search around each hit within the bounds, in the evidence's fixed order, that no candidate serves yet."""
        seeds = search.bins(np.flatnonzero(search.hits)[:MAX_SEEDS])
        seeds, found = seeds[search.bounds[seeds].all(axis=1)], []
        for _ in range(n_searches):
            if not len(seeds):
                break
            candidate, seeds = search.around(seeds[0], search.bounds), seeds[1:]
            if candidate.promising:
                found.append(candidate)
                seeds = seeds[~(candidate.allowed & ~candidate.refuted)[seeds].all(axis=1)]
        found.sort(key=lambda candidate: -candidate.value)
        shape = (len(found), len(search.bounds))
        allowed = np.array([candidate.allowed for candidate in found], bool).reshape(shape)
        refuted = np.array([candidate.refuted for candidate in found], bool).reshape(shape)
        return cls(allowed, np.ascontiguousarray((allowed & ~refuted).T))

    def first_serving(self, own: Array) -> Array:
        """For many rows, the best candidate that serves each, or -1."""
        serves = np.ones((len(own), self.serves.shape[1] + 1), bool)
        for bins in own.T:
            serves[:, :-1] &= self.serves[bins]
        return np.where(serves[:, :-1].any(axis=1), serves.argmax(axis=1), -1)

    def serving(self, own: Array) -> list[int]:
        numbers: list[int] = np.flatnonzero(self.serves[own].all(axis=0)).tolist()
        return numbers
