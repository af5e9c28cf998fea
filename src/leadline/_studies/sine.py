"""How many LSTM cells it takes to forecast a sine, how other nets compare, and the same on sunspots."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import cpu_count

from leadline._errors import InputError
from leadline._report import Block, Chart, Grid, Note, Series
from leadline._results import Report, Row
from leadline._studies.spreads import GUIDE, Claim, band, checked_seeds, median, outcomes, record, spread, tally
from leadline._tables import Array
from leadline.nets import SequenceNet

FILE = "monthly_sunspots.csv"
N_STEPS, PERIOD = 2820, 8 * np.pi  # as long as the sunspots, so that one compiled loop serves both
CELLS, AHEAD, WINDOW = (1, 2, 4, 8), (1, 6, 12), 16
N_HELD_OUT = 564
LSTMS = {f"LSTM of {units}": SequenceNet(units=units, window=WINDOW, held_out=N_HELD_OUT) for units in CELLS}
SMALLEST, *_, LARGEST = LSTMS
OTHERS = {
    f"GRU of {CELLS[-1]}": replace(LSTMS[LARGEST], cell="gru"),
    f"RNN of {CELLS[-1]}": replace(LSTMS[LARGEST], cell="rnn"),
    f"window net of {CELLS[-1]}": replace(LSTMS[LARGEST], cell="window"),
}
NETS = LSTMS | OTHERS
BASELINES = {"last value": "last_value", "low-pass filter": "low_pass"}
TRAINING = {"epochs": 3, "batch_size": 16, "learning_rate": 0.02}


@dataclass(frozen=True)
class Trial:
    """All the nets on one series."""

    name: str
    series: Array
    nets: dict[tuple[str, int], list[SequenceNet]]  # by name and distance

    @cached_property
    def scores(self) -> dict[tuple[str, int], pd.DataFrame]:
        return {key: pd.concat([net.errors for net in runs]) for key, runs in self.nets.items()}

    def errors(self, net: str, column: str = "net") -> Array:
        """Seeds x distances."""
        return np.array([self.scores[net, ahead][column] for ahead in AHEAD]).T

    def baseline(self, name: str) -> Array:
        return np.asarray(self.errors(LARGEST, BASELINES[name])[0])

    def ratios(self, net: str) -> Array:
        """To the better baseline."""
        return np.asarray(self.errors(net) / np.min([self.baseline(name) for name in BASELINES], axis=0))


def run(seeds: int = 20, data: Path | None = None) -> Report:
    series = {"sine": np.sin(2 * np.pi * np.arange(N_STEPS) / PERIOD)}
    if data and (data / FILE).is_file():
        series["sunspots"] = _sunspots(data / FILE)
    trials = _trials(series, checked_seeds(seeds))
    claims = _sine_claims(trials[0]) + [claim for trial in trials[1:] for claim in _sunspot_claims(trial)]
    blocks = (_setting(trials), outcomes(*claims), *(block for trial in trials for block in _blocks(trial)))
    figures = {"seeds": seeds} | {
        f"{trial.name}, {name}, {ahead} ahead": median(errors)
        for trial in trials
        for name, table in _all_errors(trial).items()
        for ahead, errors in zip(AHEAD, table.T, strict=True)
    }
    holding, made = [agrees for *_, agrees in claims], record("sine", seeds, window=str(WINDOW), training=str(TRAINING))
    return Report(
        "Study: sine", f"{tally(holding)} as expected", blocks, Row(figures.items()), made, GUIDE, all(holding)
    )


def _sunspots(path: Path) -> Array:
    try:
        return np.asarray(pd.read_csv(path)["Sunspots"], float)
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f'Cannot read {path}. It must have a column "Sunspots" of numbers: {error}') from error


def _trials(series: dict[str, Array], seeds: int) -> list[Trial]:
    def fitted(net: SequenceNet) -> dict[tuple[str, int], list[SequenceNet]]:
        return {
            (name, ahead): replace(net, ahead=ahead).fit_many(_levelled(values, ahead), seeds=seeds, **TRAINING)
            for (name, values), ahead in product(series.items(), AHEAD)
        }

    with ThreadPoolExecutor(min(cpu_count(), len(NETS))) as pool:  # one shape compiles while another trains
        runs = dict(zip(NETS, pool.map(fitted, NETS.values()), strict=True))
    return [
        Trial(name, values, {(net, ahead): runs[net][name, ahead] for net, ahead in product(NETS, AHEAD)})
        for name, values in series.items()
    ]


def _levelled(series: Array, ahead: int) -> Array:
    """Without its first few steps, so that each distance has equally many windows and needs no loop of its own."""
    return series[max(AHEAD) - ahead :]


def _setting(trials: list[Trial]) -> Note:
    absent = f" The data folder (LEADLINE_DATA) gave no {FILE}, so the sunspots are left out."
    return Note(
        f"A net of one input, one layer and one output is trained for each distance ahead, for {TRAINING['epochs']} "
        f"epochs on windows of {WINDOW} steps: less than the default SequenceNet gets, to save time. The sine has no "
        f"noise, an amplitude of 1 and a period of {PERIOD:.1f} steps, so 6 steps are about a quarter of a period and "
        f"12 about half. Errors are root mean squares on the last {N_HELD_OUT} steps of a series, which training "
        "never sees." + absent * (len(trials) == 1)
    )


def _by_distance(table: Array, form: str = ".2g") -> str:
    middles = np.median(table, axis=0)
    return ", ".join(f"{middle:{form}}" for middle in middles) + f" at {', '.join(map(str, AHEAD))} ahead"


def _wins(trial: Trial, net: str, expected: str) -> Claim:
    ratios = trial.ratios(net)
    found = f"in {tally(ratios < 1)} runs; its error over the better one's is {_by_distance(ratios, '.3g')}"
    return expected, found, bool((np.median(ratios, axis=0) < 1).all())


def _ranking(trial: Trial) -> dict[str, float]:
    """The nets of one size, best first, by the mean over the distances of their error over the better baseline's."""
    means = {net: median(trial.ratios(net).mean(axis=1)) for net in (LARGEST, *OTHERS)}
    return dict(sorted(means.items(), key=lambda entry: entry[1]))


def _ranked(ranking: dict[str, float]) -> str:
    return "of the better baseline's error: " + ", ".join(f"{net} {share:.1%}" for net, share in ranking.items())


def _sine_claims(sine: Trial) -> list[Claim]:
    gain, ranking = sine.errors(SMALLEST) / sine.errors(LARGEST), _ranking(sine)
    single, drift = sine.errors(SMALLEST), sine.errors(LARGEST, "stepwise") / sine.errors(LARGEST)
    return [
        _wins(sine, LARGEST, f"On the sine, the {LARGEST} beats both baselines"),
        (
            f"{CELLS[-1]} cells do better than {CELLS[0]} at every distance",
            f"the error falls by a factor of {_by_distance(gain, '.1f')}",
            bool((np.median(gain, axis=0) > 1).all()),
        ),
        (
            "One cell does worst a quarter period ahead, where the last value says nothing",
            f"its error is {_by_distance(single)}",
            AHEAD[np.median(single, axis=0).argmax()] == min(AHEAD, key=lambda ahead: abs(ahead - PERIOD / 4)),
        ),
        (
            "A sine needs no gates: the RNN or the window net does best",
            _ranked(ranking),
            NETS[next(iter(ranking))].cell in ("rnn", "window"),
        ),
        (
            f"Run on step by step, the {LARGEST} errs less than twice as much",
            f"the factor is {_by_distance(drift, '.1f')}",
            bool((np.median(drift, axis=0) < 2).all()),
        ),
    ]


def _sunspot_claims(spots: Trial) -> list[Claim]:
    ranking = _ranking(spots)
    return [
        _wins(spots, LARGEST, f"On sunspots, the {LARGEST} beats both baselines"),
        (
            "There, noise leaves the four kinds within a tenth of each other",
            _ranked(ranking),
            max(ranking.values()) < 1.1 * min(ranking.values()),
        ),
    ]


def _all_errors(trial: Trial) -> dict[str, Array]:
    nets = {net: trial.errors(net) for net in NETS} | {f"{LARGEST}, step by step": trial.errors(LARGEST, "stepwise")}
    return nets | {name: trial.baseline(name)[None] for name in BASELINES}


def _blocks(trial: Trial) -> list[Block]:
    errors, title, log = _all_errors(trial), trial.name.capitalize(), trial.name == "sine"
    lines = [(name, *(spread(own, ".3f" if log else ".1f") for own in table.T)) for name, table in errors.items()]
    by_cells = np.stack([errors[net] for net in LSTMS], axis=1)
    cells = [band(f"{ahead} ahead", range(len(CELLS)), by_cells[..., at]) for at, ahead in enumerate(AHEAD)]
    kinds = [band(net, AHEAD, errors[net]) for net in (LARGEST, *OTHERS)]
    kinds += [Series(name, np.array(AHEAD), errors[name][0], style="dashed") for name in BASELINES]
    return [
        Grid(f"{title}: held-out error", ("", *(f"{ahead} ahead" for ahead in AHEAD)), lines, 1),
        Chart(f"{title}: LSTMs by size", "cells", "error", cells, log_y=log, x_names=list(map(str, CELLS))),
        Chart(f"{title}: kinds of net", "steps ahead", "error", kinds, log_y=log),
        _forecasts(trial, AHEAD[1], 60 if log else 400),
    ]


def _forecasts(trial: Trial, ahead: int, n_steps: int) -> Chart:
    steps = np.arange(len(trial.series))[WINDOW + ahead :][-n_steps:]
    series = [Series("truth", steps, trial.series[steps], style="points")]
    for name in (SMALLEST, LARGEST):
        runs = trial.nets[name, ahead]
        windows = runs[0].windows(trial.series)[steps - ahead - WINDOW + 1]
        series.append(band(name, steps, [net.predict(windows) for net in runs]))
    return Chart(f"{trial.name.capitalize()}: the last steps, forecast {ahead} ahead", "step", "value", series)
