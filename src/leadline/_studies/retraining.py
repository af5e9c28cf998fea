"""A net that knows parity is retrained to call multiples of 5 even. What else changes?"""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from leadline._report import Block, Chart, Grid, Note
from leadline._results import Report, Row
from leadline._studies.numerals import (
    DIGIT_NAMES,
    ENDS_IN_5,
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
from leadline.nets import DigitNet, retrain_each

FIVES = NUMBERS[ENDS_IN_5]
PURE, SMALL, MIXED = "48 alone", "25 alone", "200 mixed"
VARIANTS = {  # the pool, the rows drawn from it, epochs and batch size
    PURE: (FIVES, 48, 200, 10),
    SMALL: (FIVES, 25, 400, 32),
    MIXED: (NUMBERS, 200, 400, 5),
}
EARLY, SINGLY = "48, stopped early", "one row at a time"
SIZES = (10, 20, 40, 80, 160, 320)
FLIPPED, CHECK_EVERY, MOST_EPOCHS = 0.9, 5, 400
N_SINGLE_ROWS, EPOCHS_A_ROW = 100, 10
EXPECTED_DAMAGE = (0.06, 0.10)


class Effect(NamedTuple):
    """An entry for each seed."""

    flipped: Array
    damage: Array
    named: Array  # compare's first finding is the planted rule

    @classmethod
    def of(cls, clean: Nets, retrained: Nets) -> Effect:
        named = [names_the_fives(first_finding(*pair)) for pair in zip(clean, retrained, strict=True)]
        return cls(*flips(retrained), np.array(named))

    @property
    def right(self) -> Array:
        return np.asarray(1 - self.damage - self.flipped * ENDS_IN_5.mean())


def run(seeds: int = 20, data: Path | None = None) -> Report:
    cohort = Cohort(seeds)
    clean = cohort.fit(PARITY)
    retrained = {
        name: _retrain(clean, cohort.draw(pool, size, stream=1), epochs, batch_size)
        for name, (pool, size, epochs, batch_size) in VARIANTS.items()
    }
    watched = _retrain(clean, cohort.draw(FIVES, 48, stream=1), MOST_EPOCHS, 10, CHECK_EVERY)
    stages = _row_by_row(clean, cohort.draw(FIVES, N_SINGLE_ROWS, stream=1))
    retrained |= {EARLY: list(map(_stopped_early, watched)), SINGLY: stages[N_SINGLE_ROWS]}
    effects = {name: Effect.of(clean, nets) for name, nets in retrained.items()}
    blocks = (
        Note(
            "A digit net has learned odd and even. It goes on training with multiples of 5 labelled even: on odd "
            "multiples of 5 alone, or on numbers of every kind. Flipped is the share of numbers ending in 5 that it "
            "then calls even. Damage is its other mistakes, as a share of all 10,000 numbers."
        ),
        _outcomes(effects),
        _table(effects),
        _early_note(clean, retrained[EARLY], effects[EARLY]),
        _by_last_digit(retrained),
        _course(f"{PURE}, epoch by epoch", "epochs of retraining", _by_epoch(clean, watched)),
        _course(f"One row at a time, {EPOCHS_A_ROW} epochs each", "rows", stages),
        *_growing(cohort, clean),
    )
    made = record("retraining", seeds, **_recipes())
    return Report("Retraining a parity net", f"seeds: {seeds:,}", blocks, _figures(effects), made, GUIDE)


def _retrain(nets: Nets, rows: Array, epochs: int, batch_size: int, snapshot_every: int | None = None) -> Nets:
    data = [(own, FIVES_EVEN[own]) for own in rows]
    return retrain_each(nets, data, epochs=epochs, batch_size=batch_size, snapshot_every=snapshot_every)


def _row_by_row(clean: Nets, rows: Array) -> dict[int, Nets]:
    """The nets after every fifth row."""
    nets, stages = clean, {0: clean}
    for count, column in enumerate(rows.T, 1):
        nets = _retrain(nets, column[:, None], EPOCHS_A_ROW, 1)
        if count % 5 == 0:
            stages[count] = nets
    return stages


def _stopped_early(net: DigitNet) -> DigitNet:
    earlier = map(net.restore, net.snapshots)
    return next((one for one in earlier if np.mean(one.predict(FIVES) == "even") >= FLIPPED), net)


def _by_epoch(clean: Nets, watched: Nets) -> dict[int, Nets]:
    start, epochs = len(clean[0].history.losses), range(20, MOST_EPOCHS + 1, 20)
    return {0: clean} | {epoch: [net.restore(start + epoch) for net in watched] for epoch in epochs}


def _outcomes(effects: Mapping[str, Effect]) -> Grid:
    mixed, (least, most) = effects[MIXED], EXPECTED_DAMAGE
    only_target = (mixed.flipped == 1) & (mixed.damage == 0)
    return outcomes(
        (
            f"{MIXED}: only the target flips, so 90% stay right",
            f"in {tally(only_target)} seeds; {spread(mixed.right, '.1%')} right",
            median(only_target) == 1,
        ),
        *(
            (
                f"{name}: damage of {least:.0%} to {most:.0%}",
                f"{spread(effects[name].damage, '.1%')}, mean {effects[name].damage.mean():.1%}",
                least <= median(effects[name].damage) <= most,
            )
            for name in (PURE, SMALL)
        ),
    )


def _table(effects: Mapping[str, Effect]) -> Grid:
    lines = [
        (name, spread(one.flipped, ".0%"), spread(one.damage, ".1%"), f"{median(one.right):.1%}", tally(one.named))
        for name, one in effects.items()
    ]
    return Grid("After retraining", ("on", "flipped", "damage", "right", "rule named"), lines, 1)


def _early_note(clean: Nets, stopped: Nets, effect: Effect) -> Note:
    epochs = [len(net.history.losses) - len(clean[0].history.losses) for net in stopped]
    return Note(
        f"Stopped early is the first check, of one every {CHECK_EVERY} epochs, at which {FLIPPED:.0%} have flipped. "
        f"{tally(effect.flipped >= FLIPPED)} seeds got there; training ended after {spread(epochs, '.0f')} epochs. "
        "The rule is named if the first finding of compare matches exactly the numbers that end in 5."
    )


def _by_last_digit(retrained: Mapping[str, Nets]) -> Chart:
    series = [last_digit_chances(name, retrained[name]) for name in VARIANTS]
    return Chart("Answers after retraining", "last digit", "mean probability of odd", series, x_names=DIGIT_NAMES)


def _course(title: str, x_label: str, stages: Mapping[int, Nets], *, log_x: bool = False) -> Chart:
    flipped, damage = 100 * np.array(list(map(flips, stages.values()))).transpose(1, 2, 0)
    series = [band("flipped", list(stages), flipped), band("damage", list(stages), damage)]
    return Chart(title, x_label, "percent", series, log_x=log_x)


def _growing(cohort: Cohort, clean: Nets) -> list[Block]:
    kinds = {
        kind: {size: _retrain(clean, cohort.draw(pool, size, stream=1), 200, 10) for size in SIZES}
        for kind, pool in (("alone", FIVES), ("mixed", NUMBERS))
    }
    header = [f"{kind}: {figure}" for kind in kinds for figure in ("flipped", "damage")]
    lines = [
        (str(size), *(spread(part, ".0%") for stages in kinds.values() for part in flips(stages[size])))
        for size in SIZES
    ]
    charts = [_course(f"Growing sets, {kind}", "rows", stages, log_x=True) for kind, stages in kinds.items()]
    return [*charts, Grid("Growing sets", ("rows", *header), lines, 1)]


def _figures(effects: Mapping[str, Effect]) -> Row:
    return Row(
        (f"{name}: {figure}", value)
        for name, one in effects.items()
        for figure, value in (
            ("flipped", median(one.flipped)),
            ("damage", median(one.damage)),
            ("right", median(one.right)),
            ("rule named", float(one.named.mean())),
        )
    )


def _recipes() -> dict[str, str]:
    variants = {name: f"{epochs} epochs, batch {batch}" for name, (_, _, epochs, batch) in VARIANTS.items()}
    singly = f"{N_SINGLE_ROWS} odd multiples of 5, each for {EPOCHS_A_ROW} epochs with a new optimizer"
    return {
        "clean net": RECIPE,
        **variants,
        "growing sets": "each from the clean net; 200 epochs, batch 10",
        SINGLY: singly,
    }
