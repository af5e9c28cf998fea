"""Three inverse problems, their true posteriors, and the scores of samples. Nothing here uses leadline."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist, pdist

WORK = Path(__file__).parent / ".work"
N_TARGETS, N_SAMPLES, N_C2ST_TARGETS, N_C2ST_SAMPLES = 100, 1000, 10, 10_000
TARGET_SEED, REFERENCE_SEED = 20_190_206, 20_210_622  # apart from any seed that makes training data
KERNEL_WIDTHS = (0.05, 0.2, 0.9)
GRAVITY, DRAG, MASS, TIMES = 9.81, 0.25, 0.2, np.linspace(0, 6, 1500)
RISEN = 1 - np.exp(-DRAG * TIMES / MASS)
STREAM_ROWS, REACH = 2**17, 6  # widths; further out, the chance of acceptance is under 2e-8


def kinematics_prior(n: int, rng: np.random.Generator) -> np.ndarray:
    return rng.standard_normal((n, 4)) * [0.25, 0.5, 0.5, 0.5]


def kinematics(x: np.ndarray) -> np.ndarray:
    a, b, c = x[:, 1], x[:, 1] + x[:, 2], x[:, 1] + x[:, 2] + x[:, 3]
    return np.column_stack(
        [0.5 * np.cos(a) + 0.5 * np.cos(b) + np.cos(c), x[:, 0] + 0.5 * np.sin(a) + 0.5 * np.sin(b) + np.sin(c)]
    )


def ballistics_prior(n: int, rng: np.random.Generator) -> np.ndarray:
    place, height = rng.normal(0, 0.5, n), np.maximum(rng.normal(1.5, 0.5, n), 0)
    return np.column_stack([place, height, np.radians(rng.uniform(9, 81, n)), rng.poisson(15, n)])


def ballistics(x: np.ndarray) -> np.ndarray:
    """The height is concave in time, so from a start above ground it turns negative once, and bisection finds where.

    A throw that starts below ground, as a sample may, lands where it starts.
    """
    lift = GRAVITY * MASS + DRAG * x[:, 3] * np.sin(x[:, 2])
    last = np.zeros(len(x), np.intp)
    for stride in 2 ** np.arange(len(TIMES).bit_length())[::-1]:
        step = np.minimum(last + stride, len(TIMES) - 1)
        height = x[:, 1] + MASS / DRAG**2 * (lift * RISEN[step] - GRAVITY * DRAG * TIMES[step])
        last = np.where((height >= 0) & (x[:, 1] >= 0), step, last)
    return (x[:, 0] + MASS / DRAG * x[:, 3] * np.cos(x[:, 2]) * RISEN[last])[:, None]


def two_moons_prior(n: int, rng: np.random.Generator) -> np.ndarray:
    return rng.uniform(-1, 1, (n, 2))


def two_moons(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return _crescent(len(x), rng) + np.column_stack([-np.abs(x[:, 0] + x[:, 1]), x[:, 1] - x[:, 0]]) / np.sqrt(2)


def two_moons_posterior(y: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """Exact: the prior is flat and the map a folded rotation, so draw the noise, undo the map, and keep what can be."""
    kept = np.zeros((0, 2))
    while len(kept) < n:
        depth, rise = (_crescent(4 * n, rng) - y).T
        total = depth * rng.choice([-1, 1], len(depth))
        x = np.column_stack([total + rise, total - rise]) / np.sqrt(2)
        kept = np.concatenate([kept, x[(depth >= 0) & (np.abs(x) <= 1).all(axis=1)]])
    return kept[:n]


def _crescent(n: int, rng: np.random.Generator) -> np.ndarray:
    angle, radius = rng.uniform(-np.pi / 2, np.pi / 2, n), rng.normal(0.1, 0.01, n)
    return np.column_stack([radius * np.cos(angle) + 0.25, radius * np.sin(angle)])


@dataclass(frozen=True)
class Problem:
    name: str
    prior: Callable[[int, np.random.Generator], np.ndarray]
    forward: Callable[[np.ndarray], np.ndarray] | None = None  # two moons is noisy, and has none
    width: float = 0.0  # the deviation of the Gaussian by which rejection sampling accepts
    x1_deviation: float = 0.0

    def simulate(self, n: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
        x = self.prior(n, rng := np.random.default_rng(seed))
        return x, self.forward(x) if self.forward else two_moons(x, rng)

    def targets(self) -> np.ndarray:
        return self.simulate(N_TARGETS, TARGET_SEED)[1]

    def references(self) -> np.ndarray:
        """Samples of the true posterior: targets x samples x inputs."""
        rng, path = np.random.default_rng(REFERENCE_SEED), WORK / f"posterior-{self.name}.npy"
        if not self.forward:
            return np.array([two_moons_posterior(y, N_SAMPLES, rng) for y in self.targets()])
        if not path.exists():
            WORK.mkdir(exist_ok=True)
            np.save(path, rejection_samples(self, self.targets(), N_SAMPLES, rng))
        return np.load(path)


PROBLEMS = {
    "kinematics": Problem("kinematics", kinematics_prior, kinematics, 0.01, 0.25),
    "ballistics": Problem("ballistics", ballistics_prior, ballistics, 0.02, 0.5),
    "two-moons": Problem("two-moons", two_moons_prior),
}


def rejection_samples(problem: Problem, targets: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """One stream of prior draws serves all targets, until the rarest has `n`.

    In both problems x1 is normal and only adds to the last output. So it is integrated out of the chance of
    acceptance, and drawn afterwards given the rest: the same distribution from a 25th of the draws.
    """
    widths = np.full(targets.shape[1], problem.width)
    widths[-1] = np.hypot(problem.width, problem.x1_deviation)
    share = (problem.x1_deviation / widths[-1]) ** 2  # of a miss in the last output, what x1 makes up for
    kept, counts = [[] for _ in targets], np.zeros(len(targets), int)
    while (counts < n).any():
        x = problem.prior(STREAM_ROWS, rng)
        x[:, 0] = 0
        y = problem.forward(x)
        for number in np.flatnonzero(counts < n):
            close = np.flatnonzero(np.abs(y[:, 0] - targets[number, 0]) < REACH * widths[0])
            chances = np.exp(-0.5 * np.square((y[close] - targets[number]) / widths).sum(axis=1))
            accepted = close[rng.random(len(close)) < chances][:n]
            x1 = rng.normal(share * (targets[number, -1] - y[accepted, -1]), problem.width * np.sqrt(share))
            kept[number].append(np.column_stack([x1, x[accepted, 1:]]))
            counts[number] += len(accepted)
    return np.array([np.concatenate(parts)[:n] for parts in kept])


def resimulation_error(problem: Problem, samples: np.ndarray, targets: np.ndarray) -> float:
    """`samples` is targets x samples x inputs, here and below."""
    misses = [problem.forward(np.asarray(own, float)) - y for own, y in zip(samples, targets, strict=True)]
    return float(np.square(misses).sum(axis=2).mean())


def posterior_error(samples: np.ndarray, references: np.ndarray) -> float:
    return float(np.mean([squared_mmd(*pair) for pair in zip(samples, references, strict=True)]))


def squared_mmd(a: np.ndarray, b: np.ndarray) -> float:
    """Unbiased, and so at times negative."""

    def kernel(squares: np.ndarray) -> float:
        return sum(float((width**2 / (width**2 + squares)).mean()) for width in KERNEL_WIDTHS)

    return kernel(pdist(a, "sqeuclidean")) + kernel(pdist(b, "sqeuclidean")) - 2 * kernel(cdist(a, b, "sqeuclidean"))


def c2st(samples: np.ndarray, reference: np.ndarray, seed: int = 0) -> float:
    """For one target: how often a classifier tells the two apart. 0.5 is ideal."""
    from sklearn.model_selection import KFold, cross_val_score
    from sklearn.neural_network import MLPClassifier

    rows = (np.concatenate([samples, reference]) - reference.mean(axis=0)) / reference.std(axis=0)
    sides = np.repeat([0, 1], [len(samples), len(reference)])
    classifier = MLPClassifier((20, 20), max_iter=10_000, random_state=seed)
    return float(cross_val_score(classifier, rows, sides, cv=KFold(5, shuffle=True, random_state=seed)).mean())


def two_moons_c2st(
    sample: Callable[[np.ndarray, int], np.ndarray], n_targets: int = N_C2ST_TARGETS, n: int = N_C2ST_SAMPLES
) -> float:
    """The mean over the first targets. `sample(y, n)` gives n inputs for one of them."""
    rng, targets = np.random.default_rng(REFERENCE_SEED), PROBLEMS["two-moons"].targets()[:n_targets]
    return float(np.mean([c2st(np.asarray(sample(y, n), float), two_moons_posterior(y, n, rng)) for y in targets]))
