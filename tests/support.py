"""Small tables, and the promise computed on them by enumeration."""

import itertools

import numpy as np
import pandas as pd

import leadline as ll


def product(**columns):
    return pd.DataFrame(itertools.product(*columns.values()), columns=list(columns))


def bits(n):
    return product(**{f"c{number}": [0, 1] for number in range(n)})


def features(anchor):
    return {condition.feature for condition in anchor.rule.conditions}


class Recorded:
    """A model that keeps every batch that it gets."""

    def __init__(self, function):
        self.function, self.batches = function, []

    def __call__(self, batch):
        self.batches.append(batch)
        return self.function(batch)

    @property
    def n_rows(self):
        return sum(map(len, self.batches))


def true_precision(rule, data, model, prediction):
    """Precision under change, exactly: every reference row with every replacement, weighted."""
    rows, weights = data.reset_index(drop=True), np.ones(len(data))
    for condition in rule.conditions:
        donors = data.loc[condition.matches(data), condition.feature].value_counts(normalize=True, dropna=False)
        kept = condition.matches(rows)
        rows = pd.concat([rows[kept], *(rows[~kept].assign(**{condition.feature: value}) for value in donors.index)])
        weights = np.concatenate([weights[kept], *(weights[~kept] * share for share in donors)])
    return np.average(np.asarray(model(rows)) == prediction, weights=weights)


class Switches(ll.Space):
    """The input is a number of switches, all on."""

    noun, hiding = "switch", "turned off"

    def __init__(self, n):
        self.n = n

    def __len__(self):
        return self.n

    def unit(self, number):
        return ll.Unit(f"s{number}")

    def change(self, hidden, rng):
        return ~hidden
