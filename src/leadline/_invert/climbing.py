"""The batched search on any model: towards the target by its margins, then back towards the origin."""

from collections.abc import Callable

import numpy as np

from leadline._invert.problem import Problem
from leadline._tables import Array

N_REAL, N_SINGLE, N_MIXED, N_SPREAD = 256, 24, 512, 2048
N_STRIVERS, N_TRIES, MAX_SINGLES = 8, 12, 2048
N_CLIMBERS, MANY_CHANGES = 192, 32
MAX_ROUNDS, PATIENCE, LEAST_GAIN = 40, 1, 0.002
DOUBTING_ROUND = 2  # with no hit by then, a proof that there is none is worth a try
HALVINGS = 0.5 ** np.arange(14)


class Climb:
    """Keeps every input tried. Answers differ in *kind* where they change other features, or in other directions."""

    def __init__(self, problem: Problem, hopeless: Callable[[], bool] = lambda: False) -> None:
        self.problem, self.limits, self.inputs, self.rng = problem, problem.limits, problem.inputs, problem.rng
        self.tried, self.hits, self.margins = problem.rows[:0], np.zeros(0, bool), np.zeros(0)
        self._movers, self._seen = np.flatnonzero(self.limits.movable), set[bytes]()
        self._hopeless = hopeless
        self._distances, self._changed = np.zeros(0), np.zeros(self.tried.shape, bool)  # from the origin

    def anywhere(self, wanted: int) -> Array:
        """Inputs with the target, each climbed to from a start of its own, so that they spread."""
        self._try(self._spread(N_SPREAD))
        climbers = np.argsort(-self.margins, kind="stable")[:N_CLIMBERS]
        climbers = climbers[~self.hits[climbers]]
        rows, margins = self.tried[climbers], self.margins[climbers]
        for round_ in range(MAX_ROUNDS):
            if self.hits.sum() >= wanted or not len(rows) or not len(self._movers):
                break
            if round_ == DOUBTING_ROUND and not self.hits.any() and self._hopeless():
                break
            if not np.ptp(self.margins):  # nothing shows the way
                self._try(self._spread(N_SPREAD))
                continue
            n_before = len(self.tried)
            if not self._try(self._mutated(np.repeat(rows, N_TRIES, axis=0))):
                break
            rows, margins = self._advanced(rows, margins, n_before)
        return np.asarray(self.tried[self.hits])

    def near(self, origin: Array, seeds: Array) -> Array:
        """The nearest inputs with the target, nearest first: one of each kind or, where kinds are few, others too."""
        self._try(np.concatenate([origin[None], seeds, self._nearest_rows(origin), *self._changes(origin)]))
        if len(self._movers) > MANY_CHANGES:
            self._try(self._stacked(origin))
        if not self.hits.any():
            self.anywhere(1)
        n, cost, shortfall, stale = self.problem.n, np.inf, np.inf, 0
        for _ in range(MAX_ROUNDS if self.hits.any() and len(self._movers) else 0):
            distances = self._measure(origin)
            best = self._best_kinds(origin, np.flatnonzero(self.hits), distances, n + 2)
            before, cost = cost, distances[best[0]] + distances[best[:n]].mean()
            # A thin target is approached for some rounds before a nearer answer shows.
            earlier, shortfall = shortfall, -self.margins[distances < 0.9 * distances[best[0]]].max(initial=-np.inf)
            gained = abs(cost - before) > LEAST_GAIN * cost or shortfall < earlier / 2
            stale = 0 if gained else stale + 1
            if stale > PATIENCE or not cost:
                break
            reach = distances[best[:n]].max() * (1 if len(best) >= n else 2)
            if not self._try(self._next(origin, self.tried[best], distances, reach)):
                break
        return self._answers(origin)

    def _measure(self, origin: Array) -> Array:
        """The distances of all inputs tried, of which only the new ones are worked out."""
        gaps = self.inputs.gaps(self.tried[len(self._distances) :], origin)
        self._changed = np.concatenate([self._changed, gaps > 0])
        self._distances = np.concatenate([self._distances, gaps.sum(axis=1)])
        return self._distances

    def _next(self, origin: Array, best: Array, distances: Array, reach: float) -> Array:
        """Retreats of the best, and mutations of them and of the misses within `reach` that came closest."""
        close = np.flatnonzero(~self.hits & (distances < reach))
        single = self._changed[close].sum(axis=1) == 1  # or lucky mixtures crowd them out
        kinds = [
            self._best_kinds(origin, part, -self.margins, N_STRIVERS, minimal=False)
            for part in (close[single], close[~single])
        ]
        strivers = self.tried[np.concatenate(kinds)]
        parents = np.repeat(np.concatenate([best, strivers]), N_TRIES, axis=0)
        children = np.concatenate([self._mutated(parents, origin), self._trades(best[:3], origin)])
        children = children[self.inputs.distances(children, origin) < reach]
        return np.concatenate([self._retreats(best, origin), self._crossings(origin, best, strivers), children])

    def _answers(self, origin: Array) -> Array:
        n, distances = self.problem.n, self._measure(origin)
        best = self._best_kinds(origin, np.flatnonzero(self.hits), distances, n)
        if 0 < len(best) < n:
            others = np.setdiff1d(np.flatnonzero(self.hits), best)
            others = others[np.argsort(distances[others], kind="stable")[: 8 * n]]
            places = np.unique(np.linspace(0, len(others), n - len(best), endpoint=False).astype(int))
            best = np.append(best, others[places[: len(others)]])
        return np.asarray(self.tried[best[np.argsort(distances[best], kind="stable")]])

    def _trades(self, rows: Array, origin: Array) -> Array:
        """A part of one number's change is taken back, and a little less than that is spent on another number."""
        numbers = self.limits.movable & ~self.inputs.is_category & ~np.isnan(origin)
        rows = np.repeat(rows, 4 * N_TRIES, axis=0)
        everyone, gaps = np.arange(len(rows)), np.nan_to_num(rows - origin) / self.inputs.scales * numbers
        given = (self.rng.random(rows.shape) * (gaps != 0)).argmax(axis=1)
        taken = (self.rng.random(rows.shape) * numbers * (np.arange(len(origin)) != given[:, None])).argmax(axis=1)
        amounts = gaps[everyone, given] * np.minimum(2.0 ** self.rng.uniform(-5, 2, len(rows)), 1)
        signs = np.where(gaps[everyone, taken], np.sign(gaps[everyone, taken]), self.rng.choice([-1, 1], len(rows)))
        rows[everyone, given] -= amounts * self.inputs.scales[given]
        spent = signs * np.abs(amounts) * self.inputs.scales[taken] * self.rng.uniform(0.3, 1.05, len(rows))
        rows[everyone, taken] += spent * numbers[taken]
        for number in np.flatnonzero(numbers).tolist():
            moved = self.inputs.dimensions[number].snapped(rows[:, number])
            rows[:, number] = np.where(
                np.isclose(rows[:, number], origin[number], rtol=1e-12, atol=0), origin[number], moved
            )
        return rows

    def _crossings(self, origin: Array, best: Array, strivers: Array) -> Array:
        """Where a number's margin seems to reach 0: on the line to the nearest tried input that differs in it alone."""
        found, n_changed = [best[:0]], self._changed.sum(axis=1)
        for row in np.concatenate([best, strivers]):
            # An input with two changes that the row lacks differs from it in two, which rules out most at once.
            own = _differs(row, origin)
            close = np.flatnonzero(np.abs(n_changed - own.sum()) <= 1)
            close = close[n_changed[close] - self._changed[np.ix_(close, own)].sum(axis=1) <= 1]
            differs = _differs(self.tried[close], row)
            n_differing = differs.sum(axis=1)
            for number in np.flatnonzero((row != origin) & ~self.inputs.is_category).tolist():
                line = close[n_differing == differs[:, number]]
                line = line[np.argsort(np.abs(self.tried[line, number] - row[number]), kind="stable")[:2]]
                if len(line) == 2 and (rise := np.diff(self.margins[line])[0]):
                    first, second = self.tried[line, number]
                    dimension = self.inputs.dimensions[number]
                    zero = first - self.margins[line[0]] * (second - first) / rise
                    found.append(np.tile(row, (3, 1)))
                    found[-1][:, number] = dimension.snapped(zero + dimension.step * np.arange(-1, 2))
        return np.concatenate(found)

    def _try(self, matrix: Array) -> int:
        """Asks about those that are allowed and new. Returns their number."""
        fresh = {row.tobytes(): row for row in self.limits.repaired(matrix, self.rng)}
        keys = [key for key in fresh if key not in self._seen]
        new = np.array([fresh[key] for key in keys]).reshape(-1, matrix.shape[1])
        rows, hits, margins = self.problem.explore(new)
        self._seen.update(keys[: len(rows)])
        self.tried, self.hits = np.concatenate([self.tried, rows]), np.concatenate([self.hits, hits])
        self.margins = np.concatenate([self.margins, margins])
        return len(rows)

    def _advanced(self, rows: Array, margins: Array, n_before: int) -> tuple[Array, Array]:
        """Each new input challenges the climber nearest to it. One that has arrived leaves the others to go on."""
        new = np.arange(n_before, len(self.tried))
        owners = self.inputs.nearest(self.tried[new], rows)
        rows, margins, arrived = rows.copy(), margins.copy(), np.zeros(len(rows), bool)
        for at in np.argsort(self.margins[new], kind="stable").tolist():
            if self.margins[new[at]] >= margins[owners[at]]:
                rows[owners[at]], margins[owners[at]] = self.tried[new[at]], self.margins[new[at]]
                arrived[owners[at]] = self.hits[new[at]]
        return rows[~arrived], margins[~arrived]

    def _best_kinds(self, origin: Array, among: Array, costs: Array, n: int, *, minimal: bool = True) -> Array:
        """The cheapest of each kind. A `minimal` one makes not all the changes of a cheaper one, and more."""
        among = among[np.argsort(costs[among], kind="stable")[:2048]]
        rows, changed = self.tried[among], self._changed[among]
        kinds, is_category = 2 * (rows > origin).astype(np.int32) - 1, self.inputs.is_category
        kinds[:, is_category] = 2 + np.nan_to_num(rows[:, is_category], nan=-9)
        kinds *= changed
        chosen: list[int] = []
        while len(among) and len(chosen) < n:
            chosen.append(among[0])
            named = (kinds[0] != 0) | (not minimal)
            others = (kinds[:, named] != kinds[0, named]).any(axis=1)
            among, kinds = among[others], kinds[others]
        return np.array(chosen, np.intp)

    def _spread(self, size: int) -> Array:
        """Rows of the data in which a random share of the values is drawn anew."""
        rows = self.problem.rows[self.rng.integers(len(self.problem.rows), size=size)]
        shares = self.rng.uniform(0, 1.5, size)
        for number in self._movers.tolist():
            chosen = np.flatnonzero(self.rng.random(size) < shares)
            rows[chosen, number] = self.limits.drawn(number, len(chosen), self.rng)
        if (point := self.problem.feasible_point) is not None:
            snapped = [one.snapped(value[None])[0] for one, value in zip(self.inputs.dimensions, point, strict=True)]
            rows[:32] = np.where(np.isnan(point), rows[:32], snapped)
        return np.asarray(rows)

    def _nearest_rows(self, origin: Array) -> Array:
        rows = self.problem.rows[self.rng.permutation(len(self.problem.rows))[: 32 * N_REAL]]
        order = np.argsort(self.inputs.distances(rows, origin), kind="stable")
        return np.asarray(np.concatenate([rows[order[: N_REAL // 2]], rows[: N_REAL // 2]]))

    def _changes(self, origin: Array) -> list[Array]:
        """One feature changed at a time, over its whole range; then a few at once."""
        singles, size = [], max(min(N_SINGLE, MAX_SINGLES // max(len(self._movers), 1)), 4)
        for number in self._movers.tolist():
            values = np.unique([*self.limits.spans[number], *self.limits.drawn(number, size, self.rng)])
            singles.append(np.tile(origin, (len(values), 1)))
            singles[-1][:, number] = values
        mixed = self._spread(N_MIXED)
        kept = self.rng.random(mixed.shape) > self.rng.uniform(1.5, 5, (N_MIXED, 1)) / max(len(self._movers), 1)
        return [*singles, np.where(kept, origin, mixed)]

    def _stacked(self, origin: Array) -> Array:
        """The single changes that came closest, a few at once. Among many features, random mixtures miss them."""
        self._measure(origin)
        singles = np.flatnonzero((self._changed.sum(axis=1) == 1) & ~self.hits)
        rows = np.tile(origin, (N_MIXED, 1))
        for rank, single in enumerate(self._best_kinds(origin, singles, -self.margins, MANY_CHANGES).tolist()):
            chosen, number = self.rng.random(N_MIXED) < 2 / (rank + 4), self._changed[single].argmax()
            rows[chosen, number] = self.tried[single, number]
        return rows

    def _retreats(self, rows: Array, origin: Array) -> Array:
        """Each change taken back whole, by half, by a quarter and so on, by one step, and to round numbers.

        Of very many changes only some get that, and random shares of them are taken back together.
        """
        parts, differs = [rows[:0]], self.inputs.gaps(rows, origin) > 0
        for row in np.flatnonzero(differs.sum(axis=1) > MANY_CHANGES):  # each alone would take columns squared
            kept = self.rng.random((4 * N_TRIES, len(origin))) < self.rng.random((4 * N_TRIES, 1))
            parts.append(np.where(kept, rows[row], origin))
            differs[row, self.rng.permutation(np.flatnonzero(differs[row]))[MANY_CHANGES:]] = False
        for number in np.flatnonzero(differs.any(axis=0)).tolist():
            dimension, changed = self.inputs.dimensions[number], rows[differs[:, number]]
            gaps = (origin[number] - changed[:, number])[:, None]
            values = np.full((len(changed), 1), origin[number])
            if not dimension.is_category:
                moves = np.column_stack([gaps * HALVINGS[1:], np.sign(gaps) * dimension.step])
                units = dimension.step * 10.0 ** np.arange(1, 7)
                rounded = np.sign(gaps) * np.ceil(np.sign(gaps) * changed[:, [number]] / units) * units
                rounded = np.where(np.abs(rounded - changed[:, [number]]) < np.abs(gaps), rounded, origin[number])
                values = np.column_stack(
                    [values, dimension.snapped(np.column_stack([changed[:, [number]] + moves, rounded]))]
                )
            parts.append(np.repeat(changed, values.shape[1], axis=0))
            parts[-1][:, number] = values.ravel()
        return np.concatenate(parts)

    def _mutated(self, rows: Array, origin: Array | None = None) -> Array:
        """Two features, mostly changed ones, moved by steps of any size; now and then one taken back."""
        rows, everyone = rows.copy(), np.arange(len(rows))
        changed = np.ones(rows.shape, bool) if origin is None else self.inputs.gaps(rows, origin) > 0
        for share in (1.0, 0.6):
            ranks = (
                self.rng.random(rows.shape) + changed * (self.rng.random((len(rows), 1)) < 0.6)
            ) * self.limits.movable
            movers = np.where(self.rng.random(len(rows)) < share, ranks.argmax(axis=1), -1)
            for number in np.unique(movers[movers >= 0]).tolist():
                chosen = everyone[movers == number]
                rows[chosen, number] = self._moved(number, rows[chosen, number])
        if origin is not None:
            dropped = (self.rng.random(rows.shape) * changed).argmax(axis=1)
            chosen = everyone[self.rng.random(len(rows)) < 0.35]
            rows[chosen, dropped[chosen]] = origin[dropped[chosen]]
        return rows

    def _moved(self, number: int, values: Array) -> Array:
        dimension, drawn = self.inputs.dimensions[number], self.limits.drawn(number, len(values), self.rng)
        if dimension.is_category:
            return drawn
        span = np.ptp(self.limits.spans[number])
        least = np.log(min(dimension.step / span, 0.5)) if dimension.free else -5
        steps = span * np.exp(least * self.rng.random(len(values))) * self.rng.choice([-1, 1], len(values))
        return np.where(np.isnan(values), drawn, dimension.snapped(values + steps))


def _differs(rows: Array, row: Array) -> Array:
    return np.asarray((rows != row) & ~(np.isnan(rows) & np.isnan(row)))
