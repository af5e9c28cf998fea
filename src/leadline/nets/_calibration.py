"""Whether samples can be trusted: a true input should look like any other sample for its output.

So its rank among the samples is uniform, by any measure (Talts et al. 2018). Ranks of the inputs alone would pass a net
that ignores y and returns the prior, so some measures depend on y.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from leadline._report import Block, Facts, Grid, Note, View, fragment, text
from leadline._tables import Array
from leadline.nets._correction import Forward
from leadline.nets._variables import Variables

MAX_PAIRS, LEAST_PAIRS, N_SAMPLES, N_RESIMULATED = 2000, 100, 63, 4
TOLERANCE, FALSE_ALARMS, LEVEL = 0.1, 0.01, 0.9
# In deviations, added to truth and samples alike. It breaks ties, and forgives errors much smaller than itself.
INPUT_BLUR, OUTPUT_BLUR = 0.02, 0.05


@dataclass(frozen=True, repr=False, kw_only=True)
class Calibration:
    """`gaps` has, for each test, the most by which a share of the true inputs differs from what the samples promise."""

    n_pairs: int
    gaps: Mapping[str, float]
    coverage: Mapping[str, float]  # by input: the share of true values within the samples' central 90%
    resimulation_error: float | None = None  # the mean squared distance to the target, in the units of y

    @property
    def allowed_gap(self) -> float:
        """What chance alone could give, by the Dvoretzky-Kiefer-Wolfowitz inequality, or else the tolerance."""
        return max(TOLERANCE, math.sqrt(math.log(2 * len(self.gaps) / FALSE_ALARMS) / (2 * self.n_pairs)))

    @property
    def failed(self) -> tuple[str, ...]:
        """The tests that failed, worst first."""
        return tuple(name for name, gap in sorted(self.gaps.items(), key=lambda one: -one[1]) if gap > self.allowed_gap)

    @property
    def trusted(self) -> bool:
        return not self.failed and self.n_pairs >= LEAST_PAIRS

    @property
    def message(self) -> str:
        if self.failed:
            return (
                f"Do not trust the samples: on {self.n_pairs:,} pairs, the test '{self.failed[0]}' is off by "
                f"{self.gaps[self.failed[0]]:.0%}, where {self.allowed_gap:.0%} is allowed. Train on more rows."
            )
        if not self.trusted:
            return f"{self.n_pairs} pairs are too few to tell whether to trust the samples. It takes {LEAST_PAIRS}."
        return f"The samples can be trusted: on {self.n_pairs:,} pairs, no test is off by over {self.allowed_gap:.0%}."

    def __repr__(self) -> str:
        return text(self._view())

    def _repr_html_(self) -> str:
        return fragment(self._view())

    def _view(self) -> View:
        lines = [(name, "no" if name in self.failed else "yes", f"{gap:.1%}") for name, gap in self.gaps.items()]
        facts = {f"{name} within its {LEVEL:.0%} interval": f"{share:.1%}" for name, share in self.coverage.items()}
        if self.resimulation_error is not None:
            facts["Re-simulation error"] = f"{self.resimulation_error:.3g}"
        blocks: list[Block] = [Note(self.message), Grid("", ("test", "holds", "off by"), lines, 2), Facts(facts)]
        verdict = "trusted" if self.trusted else "not trusted" if self.failed else "too few pairs"
        return View("Calibration", verdict, self.trusted, blocks, {})


def calibration(inputs: Variables, cells: Array, targets: Array, forward: Forward | None, rng: Any) -> Calibration:
    """`cells` is by pair, sample and input. The first sample of each pair is its true input."""
    standard = inputs.standard(cells) + rng.normal(0, INPUT_BLUR, cells.shape)
    distances = np.square(standard - _references(standard[:, 0], targets)[:, None])
    ranks, coverage = {"all inputs against y": _ranks(distances.sum(axis=2), rng)}, {}
    ranks["y from a linear fit"] = _ranks(_linear_misses(standard, targets, rng), rng)
    for at, name in enumerate(inputs.names):
        ranks[f"{name}: position"] = position = _ranks(standard[:, :, at], rng)
        ranks[f"{name}: spread"] = outwardness = np.abs(2 * position - 1)
        ranks[f"{name} against y"] = _ranks(distances[:, :, at], rng)
        coverage[name] = float(np.mean(outwardness <= LEVEL))
    error = None
    if forward is not None:
        ranks["re-simulation"], error = _resimulated(forward, cells[:, : N_RESIMULATED + 1], targets, rng)
    gaps = {name: _gap(own) for name, own in ranks.items()}
    return Calibration(n_pairs=len(cells), gaps=gaps, coverage=coverage, resimulation_error=error)


def _references(truths: Array, targets: Array) -> Array:
    """The true input of the pair with the nearest output. Only earlier pairs count, which keeps ranks independent."""
    distances = np.where(np.tri(len(targets), k=-1, dtype=bool), cdist(targets, targets), np.inf)
    return np.vstack([np.zeros_like(truths[:1]), truths[distances[1:].argmin(axis=1)]])


def _linear_misses(standard: Array, targets: Array, rng: Any) -> Array:
    """A stand-in for re-simulation, which sees a sum of many inputs. It too is fitted on earlier pairs alone."""
    rows = np.pad(standard, [(0, 0), (0, 0), (0, 1)], constant_values=1)
    gram, moments, misses = np.eye(rows.shape[2]), np.zeros((rows.shape[2], targets.shape[1])), []
    for own, target in zip(rows, targets, strict=True):
        errors = own @ np.linalg.solve(gram, moments) - target
        misses.append(np.square(errors + rng.normal(0, OUTPUT_BLUR, errors.shape)).sum(axis=1))
        gram, moments = gram + np.outer(own[0], own[0]), moments + np.outer(own[0], target)
    return np.array(misses)


def _resimulated(forward: Forward, cells: Array, targets: Array, rng: Any) -> tuple[Array, float]:
    """Samples should miss y no more than the true input does: not at all, or by the simulator's noise."""
    errors = forward(cells.reshape(-1, cells.shape[2])).reshape(*cells.shape[:2], -1) - targets[:, None]
    errors = np.where(np.isnan(errors), np.inf, errors)
    units = np.concatenate([np.ones(len(one.atoms)) if one.levels else [one.scale] for one in forward.outputs.each])
    blurred = np.square(errors + rng.normal(0, OUTPUT_BLUR, errors.shape)).sum(axis=2)
    return _ranks(blurred, rng), float(np.square(errors[:, 1:] * units).sum(axis=2).mean())


def _ranks(measures: Array, rng: Any) -> Array:
    """Of the first in each row, spread evenly over 0 to 1."""
    return np.asarray(((measures[:, 1:] < measures[:, :1]).sum(axis=1) + rng.random(len(measures))) / measures.shape[1])


def _gap(ranks: Array) -> float:
    """The Kolmogorov distance from uniform."""
    return float(np.abs(np.sort(ranks) - (np.arange(len(ranks)) + 0.5) / len(ranks)).max() + 0.5 / len(ranks))
