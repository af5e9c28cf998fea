"""The short cuts of the inverse benchmark, against its plain definitions."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import ks_2samp

benchmark = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "inverse_problems.py")))


def assert_alike(a, b):
    assert min(len(a), len(b)) > 500
    assert ks_2samp(a, b).pvalue.min() > 0.001


def test_bisection_finds_the_last_time_before_the_height_is_negative():
    x = benchmark.ballistics_prior(500, np.random.default_rng(0))
    x[:5, 1], x[3:8, 3] = 0, 0
    g, k, m, t = 9.81, 0.25, 0.2, np.linspace(0, 6, 1500)
    risen = 1 - np.exp(-k * t / m)
    heights = x[:, [1]] + m / k**2 * ((g * m + k * x[:, [3]] * np.sin(x[:, [2]])) * risen - g * k * t)
    plain = x[:, 0] + m / k * x[:, 3] * np.cos(x[:, 2]) * risen[(heights < 0).argmax(axis=1) - 1]
    np.testing.assert_allclose(benchmark.ballistics(x)[:, 0], plain, rtol=1e-12)


@pytest.mark.parametrize(("name", "target"), [("kinematics", [1.9, 0.3]), ("ballistics", [5.0])])
def test_rejection_with_x1_integrated_out_is_plain_rejection(name, target):
    problem, rng = benchmark.PROBLEMS[name], np.random.default_rng(0)
    x, y = problem.simulate(800_000, 1)
    plain = rng.random(len(x)) < np.exp(-0.5 * np.square((y - target) / problem.width).sum(axis=1))
    (quick,) = benchmark.rejection_samples(problem, np.array([target]), 2000, rng)
    assert_alike(np.hstack([quick, problem.forward(quick)]), np.hstack([x, y])[plain])


def test_the_exact_posterior_of_two_moons_is_that_of_near_simulations():
    x, y = benchmark.PROBLEMS["two-moons"].simulate(2_000_000, 1)
    target = np.array([-0.3, 0.5])
    exact = benchmark.two_moons_posterior(target, 2000, np.random.default_rng(0))
    assert_alike(exact, x[np.linalg.norm(y - target, axis=1) < 0.014])


def test_the_mmd_of_two_points_is_twice_the_fall_of_the_kernel():
    expected = 2 * sum(1 - 1 / (1 + 0.25 / h**2) for h in (0.05, 0.2, 0.9))
    assert benchmark.squared_mmd(np.zeros((3, 2)), np.tile([0.3, 0.4], (4, 1))) == pytest.approx(expected)
