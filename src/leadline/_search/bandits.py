"""Picking the k arms with the highest means, where a pull gives 0 or 1.

A bandit yields a round of pulls as (arm, times) pairs, and is sent the hits of each pair. Three of the four are
published without a limit on pulls. Here each ends with its budget, and then answers by the means seen so far.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from leadline._search.certificate import kl_bounds
from leadline._search.lockstep import Task
from leadline._tables import Array

STEP = 25  # pulls of an arm at a time, where the paper takes one
N_BATCHES = 20  # into which the batch bandits divide their budget
RATE_FACTOR, RATE_POWER = 405.5, 1.1  # k1 and alpha of KL-LUCB's exploration rate


@dataclass(frozen=True)
class Aim:
    """With probability 1 - `risk`, none of the `k` picked is more than `tolerance` below the k-th best."""

    k: int
    tolerance: float
    risk: float


class Arms:
    """What has been seen of each arm. Of arms with the same mean, the first counts as the better."""

    def __init__(self, n_arms: int, budget: int) -> None:
        self.all, self.left = np.arange(n_arms), budget
        self.hits, self.pulls = np.zeros(n_arms, int), np.zeros(n_arms, int)
        self.batch = max(budget // N_BATCHES, n_arms)

    def __len__(self) -> int:
        return len(self.all)

    @property
    def means(self) -> Array:
        return self.hits / np.maximum(self.pulls, 1)

    def ranked(self, among: Array) -> Array:
        return among[np.lexsort((among, -self.means[among]))]

    def pull(self, among: Array, total: int) -> Task[Array]:
        """Deal `total` pulls, or those left, round robin from the least pulled arm. Returns each arm's new hits."""
        each, extra = divmod(min(total, self.left), len(among))
        times, hits = np.full(len(among), each), np.zeros(len(among), int)
        times[np.argsort(self.pulls[among], kind="stable")[:extra]] += 1
        if (pulled := times > 0).any():
            hits[pulled] = yield list(zip(among[pulled].tolist(), times[pulled].tolist(), strict=True))
        self.hits[among] += hits
        self.pulls[among] += times
        self.left -= int(times.sum())
        return hits


def pick(bandit: str, arms: Arms, aim: Aim) -> Task[list[int]]:
    """The top arms, best first."""
    if len(arms) > aim.k:
        picked = yield from BANDITS[bandit](arms, aim)
    else:  # all are picked, so only their order is open
        picked = arms.all
        yield from arms.pull(picked, STEP * len(arms))
    return list(arms.ranked(picked).tolist())


def kl_lucb(arms: Arms, aim: Aim) -> Task[Array]:
    """Pull the two arms most likely to be on the wrong side (Kaufmann and Kalyanakrishnan 2013)."""
    yield from arms.pull(arms.all, min(STEP * len(arms), max(arms.left // 4, len(arms))))
    for turn in itertools.count(1):
        leaders, others = np.split(arms.ranked(arms.all), [aim.k])
        rate = math.log(RATE_FACTOR * len(arms) * turn**RATE_POWER / aim.risk)
        rate += math.log(rate)
        low, weakest = min((bounds[0], arm) for bounds, arm in _kl_extremes(arms, leaders[::-1], rate))
        high, challenger = max((bounds[1], arm) for bounds, arm in _kl_extremes(arms, others, rate))
        if high - low < aim.tolerance or not arms.left:
            break
        yield from arms.pull(np.array([weakest, challenger]), 2 * STEP)
    return leaders


def _kl_extremes(arms: Arms, ordered: Array, rate: float) -> list[tuple[tuple[float, float], int]]:
    """Among arms with equally many pulls, bounds rise with the mean, so only the first of those needs any."""
    firsts, means = ordered[np.unique(arms.pulls[ordered], return_index=True)[1]], arms.means
    return [(kl_bounds(float(means[arm]), int(arms.pulls[arm]), rate), arm) for arm in firsts.tolist()]


def batch_racing(arms: Arms, aim: Aim) -> Task[Array]:
    """Pull all undecided arms, and accept or reject those whose bounds stand clear (Jun et al. 2016).

    The paper assumes no tie at the k-th place. Narrowing each bound by half the tolerance settles those.
    """
    racing, accepted, omega = arms.all, arms.all[:0], math.sqrt(aim.risk / (6 * len(arms)))
    while 0 < (wanted := aim.k - len(accepted)) < len(racing) and arms.left:
        yield from arms.pull(racing, arms.batch)
        racing = arms.ranked(racing)
        means, pulls = arms.means[racing], np.maximum(arms.pulls[racing], 1)
        reach = np.sqrt(4 * np.log(np.log2(2 * pulls) / omega) / pulls) - aim.tolerance / 2
        lows, highs, leading = means - reach, means + reach, np.arange(len(racing)) < wanted
        accept = leading & (lows > np.sort(highs)[-wanted - 1])
        reject = ~leading & (highs < np.sort(lows)[-wanted])
        accepted, racing = np.append(accepted, racing[accept]), racing[~(accept | reject)]
    return np.append(accepted, racing[: aim.k - len(accepted)])


def batch_sar(arms: Arms, aim: Aim) -> Task[Array]:
    """Spend the budget in stages, each of which accepts or rejects the clearest arm (Jun et al. 2016)."""
    alive, accepted, sizes = arms.all, arms.all[:0], np.arange(3, len(arms) + 1)
    overshoot = np.ceil(arms.batch / sizes).sum() + arms.batch + len(arms)  # from pulling whole batches
    scale = (arms.left - overshoot) / (1 + (1 / sizes).sum())
    while 0 < (wanted := aim.k - len(accepted)) < len(alive):
        lacking = np.maximum(max(math.ceil(scale / len(alive)), 1) - arms.pulls[alive], 0).sum()
        yield from arms.pull(alive, math.ceil(lacking / arms.batch) * arms.batch)
        alive = arms.ranked(alive)
        means = arms.means[alive]
        if means[0] - means[wanted] > means[wanted - 1] - means[-1]:
            accepted, alive = np.append(accepted, alive[0]), alive[1:]
        else:
            alive = alive[:-1]
    return np.append(accepted, alive[: aim.k - len(accepted)])


def median_elimination(arms: Arms, aim: Aim) -> Task[Array]:
    """Drop the worse half, on new and longer samples each time (Even-Dar, Mannor and Mansour 2006).

    It stops at k arms, and shares the risk among them. A small budget shrinks all rounds alike.
    """
    sizes = [len(arms)]
    while sizes[-1] > aim.k:
        sizes.append(max(math.ceil(sizes[-1] / 2), aim.k))
    rounds = np.arange(len(sizes) - 1)
    tolerances, risks = aim.tolerance / 4 * 0.75**rounds, aim.risk / 2 * 0.5**rounds
    lengths = np.ceil(np.log(3 * aim.k / risks) / (tolerances / 2) ** 2)
    lengths = np.maximum(lengths * min(arms.left / (lengths @ sizes[:-1]), 1), 1).astype(int)
    alive = arms.all
    for length, n_kept in zip(lengths.tolist(), sizes[1:], strict=True):
        if (length := min(length, arms.left // len(alive))) == 0:
            break
        hits = yield from arms.pull(alive, length * len(alive))
        alive = alive[np.lexsort((alive, -hits))[:n_kept]]
    return arms.ranked(alive)[: aim.k]


BANDITS: dict[str, Callable[[Arms, Aim], Task[Array]]] = {
    "kl-lucb": kl_lucb,
    "batch-sar": batch_sar,
    "batch-racing": batch_racing,
    "median-elimination": median_elimination,
}
