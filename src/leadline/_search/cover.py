"""Choosing a few rules that together get the most rows right, on bitsets."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from leadline._search.bitsets import count
from leadline._tables import Array

MISS_COSTS = (1.0, 3.0, 10.0, 30.0)  # in hits; raised until the union is precise enough
MAX_PASSES = 4
KEPT = 0.5  # of its new rows; a rule that earlier ones would rob of more moves ahead of them


class Offer(NamedTuple):
    right: Array  # the rows that the rule matches and gets right, as a bitset
    wrong: Array
    group: int  # its prediction
    weight: float  # what each of its rows is worth


def union(offers: Sequence[Offer], n_words: int) -> tuple[Array, Array]:
    """The rows that some rule gets right, and the rows that some rule matches."""
    right, covered = np.zeros((2, n_words), np.uint64)
    for offer in offers:
        right |= offer.right
        covered |= offer.right | offer.wrong
    return right, covered


def decided(offers: Sequence[Offer]) -> Array:
    """For each rule, the rows that it is the first to match: those that it gets right, and those that it does not."""
    parts = np.array([(offer.right, offer.wrong) for offer in offers])
    parts[1:] &= ~np.bitwise_or.accumulate(parts[:-1, 0] | parts[:-1, 1])[:, None]
    return parts


def choose(offers: Sequence[Offer], n_rules: int, min_precision: float, start: Sequence[int] = ()) -> list[int]:
    """Greedy, then by swaps. Where there is room, every prediction gets a rule."""
    chosen: list[int] = []
    for miss_cost in MISS_COSTS if offers else ():
        chosen = _swap(offers, n_rules, miss_cost, list(start))
        right, covered = map(count, union([offers[number] for number in chosen], len(offers[0].right)))
        if covered - right + np.sqrt(covered - right) <= (1 - min_precision) * covered:
            break
    return chosen


def arrange(offers: Sequence[Offer], min_precision: float) -> list[int]:
    """The order in which the rules decide: widest first, but exceptions before the rules that they break.

    Rules that decide nothing, or that keep the whole under `min_precision`, are left out.
    """
    order: list[int] = []
    while len(order) < len(offers):
        taken = union([offers[number] for number in order], len(offers[0].right))[0]
        left = [number for number in range(len(offers)) if number not in order]
        best = max(left, key=lambda number: int(count(offers[number].right & ~taken)))
        order.append(best)
        if count(decided([offers[number] for number in order])[-1, 0]) < KEPT * count(offers[best].right & ~taken):
            places = [[*order[:place], best, *order[place:-1]] for place in reversed(range(len(order)))]
            order = max(places, key=lambda tried: int(count(decided([offers[n] for n in tried])[:, 0]).sum()))
    while order:
        right, wrong = count(decided([offers[number] for number in order])).T
        if right.all() and right.sum() / (right + wrong).sum() >= min_precision:
            break
        order.pop(int(np.argmin((1 - min_precision) * right - min_precision * wrong if right.all() else right)))
    return order


class Market:
    """What each offer would add to a choice of others."""

    def __init__(self, offers: Sequence[Offer], *, room_for_all: bool) -> None:
        self._rights, self._wrongs, self._groups, self._weights = map(np.array, zip(*offers, strict=True))
        self._room_for_all = room_for_all

    def gains(self, others: Sequence[Offer], miss_cost: float = MISS_COSTS[0]) -> Array:
        right, covered = union(others, self._rights.shape[1])
        new, mended = count(self._rights & ~right), count(self._rights & (covered & ~right))
        first = self._room_for_all & (new > 0) & ~np.isin(self._groups, [other.group for other in others])
        gains = self._weights * new + miss_cost * (mended - count(self._wrongs & (right | ~covered)))
        return np.asarray(gains + first * 1e12)


def _swap(offers: Sequence[Offer], n_rules: int, miss_cost: float, chosen: list[int]) -> list[int]:
    market = Market(offers, room_for_all=len({offer.group for offer in offers}) <= n_rules)

    def gains() -> Array:
        return market.gains([offers[number] for number in chosen], miss_cost)

    for _ in range(MAX_PASSES):
        before = list(chosen)
        while len(chosen) < n_rules and (worth := gains()).max() > 0:
            chosen.append(int(worth.argmax()))
        for number in list(chosen):
            chosen.remove(number)
            if (worth := gains()).max() > 0:
                chosen.append(number if worth[number] == worth.max() else int(worth.argmax()))
        if chosen == before:
            break
    return chosen
