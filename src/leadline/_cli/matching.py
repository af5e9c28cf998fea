"""Fits a file's columns to what the model was trained on."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from leadline._cli.terminal import tell
from leadline._errors import InputError
from leadline._models.predictor import Predictor
from leadline._models.slots import name_key
from leadline._tables import listing
from leadline._tables.file_dates import parse_iso_dates

_TRIAL_ROWS = 20


@dataclass
class ColumnChoice:
    """Picks the model's columns from a header, in the model's order."""

    file: Path
    wanted: tuple[str, ...] | None
    n_wanted: int | None
    drop: list[str]
    model: str = "the model"  # as the notes call it
    header: list[str] = field(default_factory=list)

    def __call__(self, header: list[str]) -> list[str]:
        self.header = header
        offered = [name for name in header if name not in self.drop]
        if not offered:
            raise InputError(f"--drop leaves no column of {self.file}.")
        return self._by_position(offered) if self.wanted is None else self._by_name(offered, self.wanted)

    def _by_position(self, offered: list[str]) -> list[str]:
        if self.n_wanted is None:
            return offered
        if len(offered) != self.n_wanted:
            fix = " Leave out the others, such as the target, with --drop." * (len(offered) > self.n_wanted)
            raise InputError(
                f"The model takes {self.n_wanted} unnamed column(s), but {self.file} "
                f"has {len(offered)}: {listing(offered, most=40)}.{fix}"
            )
        tell(f"The model does not know its columns' names, so it gets them in the order of {self.file}.")
        return offered

    def _by_name(self, offered: list[str], wanted: tuple[str, ...]) -> list[str]:
        unclaimed = sorted(set(offered) - set(wanted))
        chosen, missing = [], []
        for name in wanted:
            alike = [name] if name in offered else [other for other in unclaimed if name_key(other) == name_key(name)]
            if len(alike) != 1 or alike[0] in chosen:
                missing.append(name)
            chosen += alike
        if missing:
            after = ", after --drop," if set(missing) & set(self.drop) else ""
            raise InputError(
                f"{self.file}{after} lacks columns that {self.model} takes: {listing(missing)}. "
                f"It has {listing(offered)}."
            )
        self._tell_changes(offered, chosen, wanted)
        return chosen

    def _tell_changes(self, offered: list[str], chosen: list[str], wanted: tuple[str, ...]) -> None:
        if unused := [name for name in offered if name not in chosen]:
            tell(f"{self.file}: left out {listing(unused)}, which {self.model} does not take.")
        if chosen != [name for name in offered if name in chosen]:
            tell(f"{self.file}: the columns are put in the model's order.")
        if renamed := [name for name, fitted in zip(chosen, wanted, strict=True) if name != fitted]:
            tell(f"{self.file}: the model spells {listing(renamed)} differently, and gets its own spelling.")


def adapt(predictor: Predictor, frame: pd.DataFrame, text: list[str]) -> tuple[Predictor, pd.DataFrame]:
    """The frame as rules see it, with real dates, and a predictor that takes batches of that frame."""
    dated, spellings = _with_dates(frame, text)
    # Text comes first: a model that wants dates fails on text, but an encoder may ignore dates silently.
    feed = partial(_feed, predictor, spellings)
    if spellings and not works(predictor, feed, dated):
        with_dates = partial(_feed, predictor, {})
        feed = with_dates if works(predictor, with_dates, dated) else feed
    return replace(predictor.fed_by(feed), columns=tuple(frame.columns)), dated


def _with_dates(frame: pd.DataFrame, text: list[str]) -> tuple[pd.DataFrame, dict[str, pd.Series]]:
    """The frame with dates, and for each such column the text that each date had in the file."""
    dated, spellings = parse_iso_dates(frame, skip=text), {}
    for name in frame.columns[dated.dtypes != frame.dtypes]:
        spelling = frame[name].set_axis(dated[name]).dropna().drop_duplicates()
        if spelling.index.is_unique:
            spellings[name] = spelling
        else:  # one moment in two spellings, which a model may tell apart
            dated[name] = frame[name]
    return dated, spellings


def _feed(predictor: Predictor, spellings: dict[str, pd.Series], batch: pd.DataFrame) -> Any:
    fed = batch.copy(deep=False)
    for name, spelling in spellings.items():
        fed[name] = spelling.reindex(batch[name]).array
    if predictor.columns is not None:
        fed.columns = predictor.columns
    fitted_on_array = predictor.columns is None and predictor.n_columns is not None
    return fed.to_numpy() if fitted_on_array else fed


def works(predictor: Predictor, feed: Callable[..., Any], frame: pd.DataFrame) -> bool:
    try:
        predictor.predict(feed(frame.head(_TRIAL_ROWS)))
    except Exception:  # the explainer reports it, if it fails both ways
        return False
    return True
