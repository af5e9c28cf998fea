"""One contract for all bandits, on arms with known means."""

import numpy as np
import pytest

from leadline._search import run_together
from leadline._search.bandits import BANDITS, Aim, Arms, pick

every_bandit = pytest.mark.parametrize("bandit", BANDITS)


def play(bandit, means, k, budget, seed=0, tolerance=0.1):
    """The picks, each arm's pulls, and the number of rounds."""
    rng, pulls, rounds = np.random.default_rng(seed), np.zeros(len(means), int), []

    def serve(orders):
        rounds.append(orders)
        for arm, times in orders:
            assert times > 0
            pulls[arm] += times
        return [rng.binomial(times, means[arm]) for arm, times in orders]

    ((_, picked),) = run_together([pick(bandit, Arms(len(means), budget), Aim(k, tolerance, 0.1))], serve)
    assert len(set(picked)) == len(picked) == min(k, len(means))
    assert pulls.sum() <= budget
    return picked, pulls, len(rounds)


@every_bandit
@pytest.mark.parametrize("k", [1, 2, 5, 11])
def test_the_top_arms_are_picked(bandit, k):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        means = rng.permutation([*rng.uniform(0.7, 0.9, k), *rng.uniform(0.1, 0.5, 12 - k)])
        assert set(play(bandit, means, k, 6000, seed)[0]) == set(np.flatnonzero(means > 0.6))


@every_bandit
def test_close_arms_are_picked_within_the_tolerance(bandit):
    means = np.linspace(0.3, 0.7, 21)
    for seed in range(5):
        assert means[play(bandit, means, 3, 40_000, seed)[0]].min() >= means[-3] - 0.1


@every_bandit
@pytest.mark.parametrize("means", [[0.5] * 6, [1.0] * 6, [0.0] * 6, [0.1, 0.9, 0.9, 0.1, 0.9, 0.1]])
def test_ties_end(bandit, means):
    assert [means[arm] for arm in play(bandit, means, 2, 3000)[0]] == [max(means)] * 2


@every_bandit
def test_exact_ties_go_to_the_first_arms(bandit):
    assert play(bandit, [0, 1, 1, 0, 1, 1, 1], 2, 700)[0] == [1, 2]


@every_bandit
@pytest.mark.parametrize("budget", [9, 10, 17, 50, 333])
@pytest.mark.parametrize("k", [1, 3, 9, 20])
def test_a_small_budget_still_reaches_every_arm(bandit, budget, k):
    picked, pulls, _ = play(bandit, [0] * 8 + [1], k, budget)
    assert picked[0] == 8
    assert pulls.all()


@pytest.mark.parametrize("bandit", ["kl-lucb", "batch-racing", "median-elimination"])
@pytest.mark.parametrize("means", [[0.5] * 4, [0.9, 0.1, 0.1, 0.1]])
def test_a_fixed_confidence_is_reached_before_a_large_budget(bandit, means):
    assert play(bandit, means, 1, 10**6, tolerance=0.2)[1].sum() < 10**6 / 4


@every_bandit
def test_close_arms_get_more_pulls_than_hopeless_ones(bandit):
    _, pulls, _ = play(bandit, [0.9, 0.88] + [0.05] * 14, 1, 16_000, tolerance=0.01)
    assert pulls[:2].min() > 2 * np.median(pulls[2:])


@pytest.mark.parametrize("bandit", ["batch-sar", "batch-racing", "median-elimination"])
def test_many_arms_take_few_rounds(bandit):
    assert play(bandit, np.linspace(0, 1, 300), 2, 30_000)[2] <= 20
