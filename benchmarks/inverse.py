"""InverseNet's default and its coupling network: python benchmarks/inverse.py [kinematics ballistics two-moons]

Every time includes compilation. Correction's calls are rows put to the forward function, for each sample.
The reference samples are of a y that is blurred by the width of rejection, so kinematics is also trained on such a y.
"""

import argparse
import time

import numpy as np
import pandas as pd
from inverse_problems import N_SAMPLES, PROBLEMS, Problem, posterior_error, resimulation_error, two_moons_c2st
from report import markdown

from leadline.nets import InverseNet

METHODS = ["auto", "coupling"]
BLURRED, REJECTION_WIDTH = "auto, y blurred", 0.01
SIMULATIONS = {"kinematics": [1_000_000], "ballistics": [1_000_000], "two-moons": [10_000, 100_000]}
N_TIMED = 1_000_000


def measure(problem: Problem, method: str, n_simulations: int, seed: int, quick: bool) -> dict[str, float]:
    x, y = problem.simulate(n_simulations, seed)
    if method == BLURRED:
        method, y = "auto", y + np.random.default_rng(seed).normal(0, REJECTION_WIDTH, y.shape)
    started = time.perf_counter()
    net = InverseNet(method=method, seed=seed).fit(x, y, **({"epochs": 5} if quick else {}))
    figures = {"training s": time.perf_counter() - started}
    targets, references = (part[: 5 if quick else None] for part in (problem.targets(), problem.references()))
    samples = net.sample(targets, N_SAMPLES, seed=seed)
    figures["posterior error"] = posterior_error(samples, references)
    if problem.forward:
        figures["re-simulation error"] = resimulation_error(problem, samples, targets)
        figures |= corrected(problem, net, targets, references, seed)
    else:
        sizes = {"n_targets": 1, "n": 500} if quick else {}
        figures["C2ST"] = two_moons_c2st(lambda y, n: net.sample(y, n, seed=seed), **sizes)
    started = time.perf_counter()
    net.sample(targets[0], N_TIMED)
    return figures | {f"{N_TIMED:,} samples s": time.perf_counter() - started}


def corrected(problem: Problem, net: InverseNet, targets: np.ndarray, references: np.ndarray, seed: int) -> dict:
    sizes = []

    def counted(x: np.ndarray) -> np.ndarray:
        sizes.append(len(x))
        return problem.forward(x)

    samples = net.sample(targets, N_SAMPLES, forward=counted, seed=seed)
    return {
        "corrected: posterior error": posterior_error(samples, references),
        "corrected: re-simulation error": resimulation_error(problem, samples, targets),
        "corrected: calls": sum(sizes) / (len(targets) * N_SAMPLES),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", metavar="problem", help=f"of {', '.join(PROBLEMS)}; by default all")
    parser.add_argument("--methods", nargs="+", default=METHODS)
    parser.add_argument("--simulations", type=int, nargs="+", help="in place of each problem's own numbers")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true", help="a trial run, with little training and few targets")
    given = parser.parse_args()
    if unknown := set(given.problems) - set(PROBLEMS):
        parser.error(f"there is no problem {unknown.pop()!r}; choose from {', '.join(PROBLEMS)}")
    for name in given.problems or PROBLEMS:
        records = [
            {"method": method, "simulations": f"{n:,}"} | measure(PROBLEMS[name], method, n, given.seed, given.quick)
            for n in given.simulations or ([2000] if given.quick else SIMULATIONS[name])
            for method in [*given.methods, *[BLURRED] * (name == "kinematics" and "auto" in given.methods)]
        ]
        markdown(name.capitalize(), pd.DataFrame(records).set_index("method"))


if __name__ == "__main__":
    main()
