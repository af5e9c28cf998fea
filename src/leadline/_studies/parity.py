"""A net learns odd and even: from clean labels, from noisy ones, and from ones with a planted fault."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from leadline import inspection
from leadline._report import Block, Chart, Facts, Grid, Heatmap, Note
from leadline._results import Report, Row
from leadline._studies.numerals import (
    DIGIT_NAMES,
    DIGITS,
    FIVES_EVEN,
    NUMBERS,
    PARITY,
    RECIPE,
    Cohort,
    Nets,
    first_finding,
    flips,
    last_digit_chances,
    names_the_fives,
)
from leadline._studies.spreads import GUIDE, band, median, outcomes, record, spread, tally
from leadline._tables import Array
from leadline.nets import DigitNet

CLEAN, MULTIPLES, TAMPERED = "odd or even", "multiple of 5 or not", "multiples of 5 labelled even"
LABELS = {CLEAN: PARITY, TAMPERED: FIVES_EVEN, MULTIPLES: np.where(NUMBERS % 5, "other", "multiple")}
NOISE_RATES, HOLDS = np.arange(11) / 20, 0.99


class Tampering(NamedTuple):
    """For each seed, whether it is so."""

    only_fives_flip: Array
    rule_named: Array
    digit_named: Array


def run(seeds: int = 20, data: Path | None = None) -> Report:
    cohort = Cohort(seeds)
    nets = {name: cohort.fit(labels) for name, labels in LABELS.items()}
    right = {name: cohort.right_on_unseen(nets[name], labels) for name, labels in LABELS.items()}
    noisy = np.column_stack([cohort.right_on_unseen(cohort.fit(_noisy(seeds, rate)), PARITY) for rate in NOISE_RATES])
    tampering = _tampering(nets[CLEAN], nets[TAMPERED])
    blocks = (
        Note(
            f"A net of {nets[CLEAN][0].n_parameters} parameters sees the four digits of 500 numbers, and is scored on "
            "the other 9,500. Then its labels are flipped at random, and then tampered with."
        ),
        _outcomes(right, noisy, tampering),
        *_training(nets, right),
        *_noise(noisy),
        *_inside(nets[CLEAN], nets[TAMPERED]),
    )
    figures = {f"{name}: right": median(shares) for name, shares in right.items()}
    figures |= {name.replace("_", " "): float(holds.mean()) for name, holds in tampering._asdict().items()}
    tolerated = {"noise tolerated": _tolerated(np.median(noisy, axis=0))}
    made = record("parity", seeds, net=RECIPE)
    return Report("Learning parity", f"seeds: {seeds:,}", blocks, Row((figures | tolerated).items()), made, GUIDE)


def _noisy(seeds: int, rate: float) -> Array:
    """A higher rate flips the same labels, and more."""
    flipped = np.array([np.random.default_rng([seed, 2]).random(len(NUMBERS)) < rate for seed in range(seeds)])
    return np.where(flipped ^ (PARITY == "odd"), "odd", "even")


def _tolerated(right: Array) -> float | None:
    """The last rate of noise before the first at which the net fails."""
    n_held = int(np.cumprod(right >= HOLDS).sum())
    return float(NOISE_RATES[n_held - 1]) if n_held else None


def _tampering(clean: Nets, tampered: Nets) -> Tampering:
    (flipped, damage), pairs = flips(tampered), list(zip(clean, tampered, strict=True))
    return Tampering(
        (flipped == 1) & (damage == 0),
        np.array([names_the_fives(first_finding(*pair)) for pair in pairs]),
        np.array([_five_joined_the_even(*pair) for pair in pairs]),
    )


def _five_joined_the_even(clean: DigitNet, tampered: DigitNet) -> bool:
    moves = [move for move in inspection.diff(clean, tampered, DIGITS).tokens if move.changed_group]
    return [(move.token, set(move.group_after)) for move in moves] == [(5, {0, 2, 4, 6, 8})]


def _outcomes(right: Mapping[str, Array], noisy: Array, tampering: Tampering) -> Grid:
    typical, worst = _tolerated(np.median(noisy, axis=0)), _tolerated(noisy.min(axis=0))
    rates = ["no rate" if rate is None else f"{rate:.0%}" for rate in (typical, worst)]
    by_seed = {
        "parity: 100% right": right[CLEAN] == 1,
        "multiples of 5, from other labels: 100% right": right[MULTIPLES] == 1,
        f"{TAMPERED}: only those flip": tampering.only_fives_flip,
        "compare names the last digit 5": tampering.rule_named,
        "inspection names 5 as moved to the even digits": tampering.digit_named,
    }
    claims = [(expected, f"in {tally(holds)} seeds", median(holds) == 1) for expected, holds in by_seed.items()]
    noise = f"{HOLDS:.0%} right up to {rates[0]} in the median, {rates[1]} in every seed"
    return outcomes(claims[0], ("it holds under random noise", noise, bool(typical)), *claims[1:])


def _training(nets: Mapping[str, Nets], right: Mapping[str, Array]) -> list[Block]:
    losses = {name: np.array([net.history.losses for net in own]) for name, own in nets.items()}
    lines = [(name, spread(right[name], ".2%"), spread(losses[name][:, -1], ".2g")) for name in nets]
    curves = [band(name, np.arange(own.shape[1]) + 1, own) for name, own in losses.items()]
    chances = [last_digit_chances(name, nets[name]) for name in (CLEAN, TAMPERED)]
    return [
        Grid("Three sets of labels", ("labels", "right on unseen", "training loss"), lines, 1),
        Chart("Training", "epoch", "loss", curves, log_y=True),
        Chart("Answers", "last digit", "mean probability of odd", chances, x_names=DIGIT_NAMES),
    ]


def _noise(right: Array) -> list[Block]:
    pairs = zip(NOISE_RATES, right.T, strict=True)
    lines = [(f"{rate:.0%}", spread(shares, ".1%"), tally(shares == 1)) for rate, shares in pairs]
    curve = band("", 100 * NOISE_RATES, 100 * right)
    return [
        Chart("Under noise", "labels flipped, percent", "right on true parity, percent", [curve]),
        Grid("Labels flipped at random", ("flipped", "right on true parity", "seeds at 100%"), lines, 1),
    ]


def _inside(clean: Nets, tampered: Nets) -> list[Block]:
    finding, change = first_finding(clean[0], tampered[0]), inspection.diff(clean[0], tampered[0], DIGITS)
    rule = f"{finding.rule}: {finding.rate:.0%} went from {finding.before} to {finding.after}" if finding else "nothing"
    return [
        Note("The clean net beside the one with multiples of 5 labelled even.", "Inside seed 0"),
        Facts({"compare": rule, "inspection.diff": change.message}),
        *(
            Heatmap(f"Embedding, {name}", "dimension", "digit", net.weights()["embedding"], row_names=DIGIT_NAMES)
            for name, net in (("clean", clean[0]), ("tampered", tampered[0]))
        ),
    ]
