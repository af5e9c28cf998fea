"""Flat and modular nets learn the hypotenuse. What do their parts compute, and do they reach beyond the data?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from leadline._report import Block, Chart, Grid, Heatmap, Note, Series
from leadline._results import Report, Row
from leadline._results.probe import VERDICTS, Probe
from leadline._results.scaling_law import ScalingLaw
from leadline._studies.pythagoras_nets import DESIGNS, GRID, RECIPE, Points, hypotenuse, train_all
from leadline._studies.spreads import GUIDE, Claim, band, checked_seeds, median, outcomes, record, spread, tally
from leadline._tables import Array
from leadline.inspection._probe import probe
from leadline.inspection._scaling import scaling_law, with_scaling
from leadline.nets import FunctionNet

TRIPLES = np.array([[5.0, 12], [8, 15], [9, 12], [12, 16]])
EXPECTED_ERRORS, NEAR = {"modular": 0.04, "flat": 0.007}, 2  # near is within this factor
MOST = 0.5  # of the seeds
N_PROBED = 500
REMEDIES = ("as they are", "halved and doubled", "with_scaling")


@dataclass(frozen=True)
class Trial:
    """One design. Arrays are by seed."""

    nets: Sequence[FunctionNet]
    errors: Array
    probes: Sequence[Probe]  # of both branches of each net
    laws: Sequence[ScalingLaw]
    triples: Mapping[str, Array]  # the predictions, by remedy

    @classmethod
    def of(cls, nets: Sequence[FunctionNet], points: Sequence[Points]) -> Trial:
        pairs = list(zip(nets, points, strict=True))
        errors = [net.squared_error(own.unseen, hypotenuse(own.unseen)) for net, own in pairs]
        probes = [found for net, own in pairs for found in _probes(net, own.unseen[:N_PROBED])]
        laws = [scaling_law(net, own.training) for net, own in pairs]
        answers = [_remedied(*pair, law) for pair, law in zip(pairs, laws, strict=True)]
        return cls(nets, np.array(errors), probes, laws, dict(zip(REMEDIES, np.swapaxes(answers, 0, 1), strict=True)))

    def judged(self, verdict: str) -> Array:
        return np.array([found.verdict == verdict for found in self.probes])

    def rounds_right(self, remedy: str) -> Array:
        return np.asarray((self.triples[remedy].round() == hypotenuse(TRIPLES)).all(axis=1))


def run(seeds: int = 20, data: Path | None = None) -> Report:
    points = [Points.draw(seed) for seed in range(checked_seeds(seeds))]
    trials = {design: Trial.of(nets, points) for design, nets in train_all(points).items()}
    claims = [*_error_claims(trials), *_branch_claims(trials), *_reach_claims(trials)]
    blocks = [outcomes(*claims), *_errors(trials), *_branches(trials), *_reach(trials)]
    n_held = sum(agrees for *_, agrees in claims)
    return Report(
        "Pythagoras",
        f"{n_held} of {len(claims)} expectations hold",
        tuple(blocks),
        Row(figure for design, trial in trials.items() for figure in _figures(design, trial).items()),
        record("pythagoras", seeds, recipe=RECIPE),
        GUIDE,
        n_held == len(claims),
    )


def _probes(net: FunctionNet, sides: Array) -> list[Probe]:
    branches = enumerate(("a2", "b2") if "a2.bias" in net.weights() else ())
    return [probe(net, branch, sides, sides[:, column] ** 2) for column, branch in branches]


def _remedied(net: FunctionNet, points: Points, law: ScalingLaw) -> list[Array]:
    scaled = with_scaling(net, points.training).predict(TRIPLES) if law.holds else np.full(len(TRIPLES), np.nan)
    return [net.predict(TRIPLES), 2 * net.predict(TRIPLES / 2), scaled]


def _figures(design: str, trial: Trial) -> dict[str, float]:
    figures = {"squared error": median(trial.errors)}
    figures |= {f"triples right, {remedy}": float(trial.rounds_right(remedy).mean()) for remedy in REMEDIES}
    figures |= {"exact branches": float(trial.judged("exact").mean())} if trial.probes else {}
    return {f"{design}: {name}": figure for name, figure in figures.items()}


def _error_claims(trials: Mapping[str, Trial]) -> list[Claim]:
    claims = [
        (
            f"The {design} net reaches a squared error near {expected}",
            spread(trials[design].errors, ".2g"),
            expected / NEAR <= median(trials[design].errors) <= expected * NEAR,
        )
        for design, expected in EXPECTED_ERRORS.items()
    ]
    errors = trials["assembled"].errors
    works = median(errors) <= median(trials["modular"].errors)
    return [*claims, ("The assembled net is as good with no training", spread(errors, ".2g"), works)]


def _branch_claims(trials: Mapping[str, Trial]) -> list[Claim]:
    def claim(expected: str, design: str, exact: bool) -> Claim:
        trial = trials[design]
        found = ", ".join(f"{tally(trial.judged(one))} {one}" for one in VERDICTS if trial.judged(one).any())
        return expected, f"{found}; scale {_scales(trial)}", bool(trial.judged("exact").mean() > MOST) == exact

    return [
        claim("Free branches do not put out squares", "modular", exact=False),
        claim("Transferred branches do", "transferred", exact=True),
        claim("Branches with auxiliary targets do", "auxiliary", exact=True),
    ]


def _reach_claims(trials: Mapping[str, Trial]) -> list[Claim]:
    def claim(expected: str, remedy: str, right: bool) -> Claim:
        rounded = {design: trials[design].rounds_right(remedy) for design in EXPECTED_ERRORS}
        found = "all four round right: " + ", ".join(f"{design} {tally(own)}" for design, own in rounded.items())
        return expected, found, all(bool(own.mean() > MOST) == right for own in rounded.values())

    return [
        claim("Four triples beyond the data are poorly predicted", "as they are", right=False),
        claim("With inputs halved and output doubled, they round right", "halved and doubled", right=True),
    ]


def _scales(trial: Trial) -> str:
    return spread([abs(found.scale) for found in trial.probes], ".2g")


def _errors(trials: Mapping[str, Trial]) -> list[Block]:
    lines = [(name, DESIGNS[name], str(t.nets[0].n_parameters), spread(t.errors, ".2g")) for name, t in trials.items()]
    stopped = {name: [bool(net.history.message) for net in trial.nets] for name, trial in trials.items()}
    curves = [_curve(name, trial.nets) for name, trial in trials.items() if trial.nets[0].history.losses]
    misses = np.median([net.predict(GRID) for net in trials["modular"].nets], axis=0) - hypotenuse(GRID)
    sides = [f"{side / 10:g}" for side in range(0, 100, 4)]
    return [
        Grid("Squared error on unseen points", ("net", "made of", "parameters", "squared error"), lines, 2),
        *[Note(f"Of the {name} nets, {tally(own)} diverged.") for name, own in stopped.items() if any(own)],
        Chart("Training; the auxiliary loss includes the branches'", "epoch", "loss", curves, log_y=True),
        Heatmap("The modular net's median error", "b", "a", misses.reshape(100, 100)[::4, ::4], sides, sides),
    ]


def _curve(design: str, nets: Sequence[FunctionNet]) -> Series:
    n_epochs = min(len(net.history.losses) for net in nets)
    return band(design, np.arange(n_epochs) + 1, [net.history.losses[:n_epochs] for net in nets])


def _branches(trials: Mapping[str, Trial]) -> list[Block]:
    branched = {design: trial for design, trial in trials.items() if trial.probes}
    lines = [
        (
            design,
            *(str(trial.judged(verdict).sum()) for verdict in VERDICTS),
            _scales(trial),
            spread([found.scaled_error for found in trial.probes], ".1%"),
        )
        for design, trial in branched.items()
    ]
    sides = GRID[::200]
    outputs = {name: [net.activations(sides)["a2"][:, 0] for net in trial.nets] for name, trial in branched.items()}
    curves = [band(design, sides[:, 0], own) for design, own in outputs.items()]
    curves.append(Series("a²", sides[:, 0], sides[:, 0] ** 2, style="dashed"))
    return [
        Grid("Do the branches put out squares?", ("net", *VERDICTS, "scale", "error after scaling"), lines, 1),
        Note(f"Both branches of each net count. A verdict allows {branched['modular'].probes[0].tolerance:.0%} error."),
        Chart("What the branch for a puts out", "a", "output", curves),
    ]


def _reach(trials: Mapping[str, Trial]) -> list[Block]:
    header = ["net", "inputs", *(f"{a:g}, {b:g}: {np.hypot(a, b):g}" for a, b in TRIPLES), "all round right"]
    lines = [
        (design, remedy, *map(_answers, trial.triples[remedy].T), tally(trial.rounds_right(remedy)))
        for design, trial in trials.items()
        for remedy in REMEDIES
    ]
    laws = [
        (
            design,
            spread([law.exponent for law in trial.laws]),
            spread([law.error for law in trial.laws], ".1%"),
            tally([law.holds for law in trial.laws]),
        )
        for design, trial in trials.items()
    ]
    lengths = np.linspace(0, 25, 51)
    ray = np.outer(lengths, [0.6, 0.8])
    curves = [band(design, lengths, [net.predict(ray) for net in trial.nets]) for design, trial in trials.items()]
    curves.append(Series("truth", lengths, lengths, style="dashed"))
    return [
        Grid("Beyond the data", header, lines, 2),
        Grid("Does f(s x) = s^k f(x) hold within the data?", ("net", "k", "error", "holds"), laws, 1),
        Note("with_scaling picks the factor itself. It refuses a net whose law does not hold, which counts as wrong."),
        Chart("Triangles of the shape 3, 4, 5; the data end at 12.4", "hypotenuse", "prediction", curves),
    ]


def _answers(predictions: Array) -> str:
    given = predictions[np.isfinite(predictions)]
    return spread(given, ".1f") if len(given) else "refused"
