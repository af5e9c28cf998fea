"""Columns that look tied, so that changing them apart makes rows that cannot occur."""

import numpy as np
import pandas as pd

from leadline._spaces.table_space import TableSpace
from leadline._tables import Array

N_ROWS, MIN_ROWS, MAX_FEATURES = 1000, 30, 500
ALIKE = 0.95  # rank correlation
BROKEN_SHARE = 0.1  # a tie counts only if shuffling would break it in this share of rows


def find_ties(space: TableSpace, shuffled_rows: Array) -> tuple[tuple[str, str], ...]:
    """Pairs in which one fixes the other, the two rise together, or one never exceeds the other."""
    rows, columns = shuffled_rows[:N_ROWS], space.columns[:MAX_FEATURES]
    if len(rows) < MIN_ROWS:
        return ()
    values = np.array([np.where(c.missing[rows], np.nan, c.values[rows].astype(float)) for c in columns])
    tied = _fixes(np.array([pd.factorize(column)[0] for column in values], np.int16))
    for kind in ("number", "date"):
        if len(chosen := np.flatnonzero([column.kind == kind for column in columns])) > 1:
            tied[np.ix_(chosen, chosen)] |= _rise_together(values[chosen]) | _never_exceeds(values[chosen])
    groups = space.feature_groups[:MAX_FEATURES]
    pairs = np.argwhere(np.triu(tied | tied.T) & (groups != groups[:, None]))
    return tuple((space.features[first].name, space.features[second].name) for first, second in pairs)


def _fixes(codes: Array) -> Array:
    fixes = np.zeros((len(codes), len(codes)), bool)
    varied = (codes != np.roll(codes, 1, axis=1)).mean(axis=1) > 2 * BROKEN_SHARE
    for number, column in enumerate(codes):
        _, first_rows, levels = np.unique(column, return_index=True, return_inverse=True)
        if len(first_rows) <= len(column) / 5:  # an identifier fixes everything
            fixes[number] = varied & (codes[:, first_rows[levels]] == codes).all(axis=1)
    return fixes


def _rise_together(values: Array) -> Array:
    ranks = pd.DataFrame(values.T).rank()
    centred = (ranks - ranks.mean()).fillna(0).to_numpy()
    lengths = np.linalg.norm(centred, axis=0)
    return np.asarray(np.abs(centred.T @ centred) > ALIKE * np.outer(lengths, lengths))


def _never_exceeds(values: Array) -> Array:
    never = np.array([~(column > values).any(axis=1) for column in values])
    for number, column in enumerate(values):
        never[number, never[number]] = (np.roll(column, 1) > values[never[number]]).mean(axis=1) > BROKEN_SHARE
    return never
