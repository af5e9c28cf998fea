"""Binned rows with a bitset for each bin, and the counts that a search reads from them.

A rule is a boolean array over all bins: a row matches where each of its bins is allowed.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, cast

import numba
import numpy as np
from numba.extending import intrinsic

from leadline._tables import Array

LONG_SCAN = 1024  # words after which a quarter of the rows will do


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy", fastmath={"reassoc"})(function)
    with suppress(RuntimeError):  # with nowhere to write, each process compiles anew
        compiled.enable_caching()
    return cast(Function, compiled)


class Layout(NamedTuple):
    """Feature j has the bins `starts[j]` to `starts[j + 1] - 1`.

    Its last bin is for missing values. Where it is not ordered, the one before is for all unnamed categories.
    """

    starts: Array
    ordered: Array
    mass: Array  # by bin: its share of the reference rows

    def named(self, allowed: Array) -> Array:
        """Which features have a condition."""
        return np.asarray(~np.logical_and.reduceat(allowed, self.starts[:-1]))


class Evidence(NamedTuple):
    """Rows in random order."""

    codes: Array  # rows x features, each a bin counted from its feature's first
    up_to: Array  # bins x words: the rows in this bin or an earlier one of its feature
    amounts: Array  # rows x 2: what each row adds to the two counts of its bins


class Rows(NamedTuple):
    """Binned rows with their bitsets, which serve whatever is counted."""

    codes: Array
    up_to: Array
    layout: Layout

    @classmethod
    def of(cls, codes: Array, layout: Layout) -> Rows:
        up_to = np.zeros((layout.starts[-1], -(-len(codes) // 64)), np.uint64)
        _fill_bitsets(codes, layout.starts, up_to)
        return cls(codes, up_to, layout)

    def counting(self, first: Array, second: Array) -> Evidence:
        amounts = np.empty((len(first), 2), np.float32)
        amounts[:, 0], amounts[:, 1] = first, second
        return Evidence(self.codes, self.up_to, amounts)


@intrinsic  # type: ignore[untyped-decorator]
def _lowest_bit(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(numba.boolean, True))

    return numba.uint64(word), emit


@kernel
def _fill_bitsets(codes: Array, starts: Array, up_to: Array) -> None:
    for row in range(len(codes)):
        bit = np.uint64(1) << np.uint64(row & 63)
        for feature in range(codes.shape[1]):
            up_to[starts[feature] + codes[row, feature], row >> 6] |= bit
    for feature in range(codes.shape[1]):
        for bin_ in range(starts[feature] + 1, starts[feature + 1]):
            for word in range(up_to.shape[1]):
                up_to[bin_, word] |= up_to[bin_ - 1, word]


@kernel
def tally(
    evidence: Evidence, starts: Array, rule: Array, named: Array, features: Array, enough: int, counts: Array
) -> float:
    """Sum the amounts in each bin of `features`, among the rows that meet the other features' conditions.

    `named` lists the features that have a condition. The count stops once `enough` rows match. Returns the share
    of the evidence that one row stands for.
    """
    codes, up_to, amounts = evidence
    n_words = up_to.shape[1]
    meets = np.zeros((len(named), n_words), np.uint64)
    for slot in range(len(named)):
        last = starts[named[slot] + 1] - 1
        for bin_ in range(starts[named[slot]], last + 1):
            if rule[bin_] != (bin_ < last and rule[bin_ + 1]):
                for word in range(n_words):
                    meets[slot, word] ^= up_to[bin_, word]
    matched = 0
    for word in range(n_words):
        if matched >= enough or (word >= LONG_SCAN and 4 * matched >= enough):
            return 1 / (64 * word)
        all_met, one_broken = up_to[-1, word], np.uint64(0)
        for slot in range(len(named)):
            one_broken = (one_broken & meets[slot, word]) | (all_met & ~meets[slot, word])
            all_met &= meets[slot, word]
        while all_met:
            row = np.uint64(64 * word) + _lowest_bit(all_met)
            all_met &= all_met - np.uint64(1)
            matched += 1
            first, second = amounts[row, 0], amounts[row, 1]
            for feature in features:
                place = np.uint64(starts[np.uint64(feature)] + codes[row, np.uint64(feature)])
                counts[place, 0] += first
                counts[place, 1] += second
        for slot in range(len(named)):
            feature, breakers = np.uint64(named[slot]), one_broken & ~meets[slot, word]
            while breakers:
                row = np.uint64(64 * word) + _lowest_bit(breakers)
                breakers &= breakers - np.uint64(1)
                place = np.uint64(starts[feature] + codes[row, feature])
                counts[place, 0] += amounts[row, 0]
                counts[place, 1] += amounts[row, 1]
    return 1 / max(len(codes), 1)
