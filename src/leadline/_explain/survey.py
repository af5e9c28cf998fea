"""The work done once for a set of predictions: what moves the model, where to cut, and the shared candidates."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from leadline._explain.setting import Setting
from leadline._explain.trial import Verdict
from leadline._results import Anchor
from leadline._rules import Prediction
from leadline._search import Library, Rows, Search
from leadline._spaces import Bisection, Grid, find_boundaries, find_movers
from leadline._tables import Array, Table

N_PAIRS, MIN_PAIRS = 512, 32
MAX_SURVEYED_CLASSES = 100
MINED_BINS = 30_000  # searches times their bins, for each prediction
SEARCH_LIMITS = 8, 64


@dataclass
class Shelf:
    """Shared candidates, with what is known of them. Each entry is the same whichever row first needed it."""

    search: Search
    mined: Library
    verdicts: dict[int, Verdict] = field(default_factory=dict)
    narrower: dict[int, Shelf] = field(default_factory=dict)  # what takes the place of a candidate that failed


class Survey:
    def __init__(self, setting: Setting, predictions: Sequence[Prediction]) -> None:
        self.setting = setting
        self._predictions = predictions[:MAX_SURVEYED_CLASSES]
        space, rng = setting.space, setting.rng("survey")
        first, second, self._pair_predictions = self._pairs(rng)
        groups, before, after = self._run(find_movers(space, first, second, rng))
        self.grid = Grid.build(space, self._run(find_boundaries(space, groups, before, after)))
        self.usable = np.isin(space.feature_groups, groups) & space.nameable
        self._real, self._pool = self.index(self.grid, with_pool=True)
        self._searches: dict[Prediction, Search] = {}
        self.settled: dict[tuple[Prediction, bytes], tuple[Anchor, int]] = {}  # during a run: anchor and cost, by bins
        self._shelves: dict[Prediction, Shelf] = {}

    def search(self, prediction: Prediction) -> Search:
        if prediction not in self._searches:
            setting = self.setting
            hits = setting.hits(prediction)[setting.searched_rows]
            pool = self._pool, setting.reading.hits(setting.pool.answers, prediction)
            goal = setting.options.goal(len(self.usable), hits.mean())
            self._searches[prediction] = Search.over(self._real, hits, *pool, goal, self.usable, setting.rng("sketch"))
        return self._searches[prediction]

    def shelf(self, prediction: Prediction) -> Shelf:
        if prediction not in self._shelves:
            search = self.search(prediction)
            n_searches = np.clip(MINED_BINS // len(search.bounds), *SEARCH_LIMITS)
            self._shelves[prediction] = Shelf(search, Library.mine(search, n_searches))
        return self._shelves[prediction]

    def likeliest(self, own: Array) -> Prediction | None:
        """The prediction that the sketches expect for a row in the bins `own`, if they expect one."""
        logits = {prediction: search.sketch.weights[own].sum() for prediction, search in self._searches.items()}
        return max(
            (prediction for prediction in logits if logits[prediction] > 0), key=logits.__getitem__, default=None
        )

    def kinship(self, table: Table) -> Array:
        """A number for each row, the same for rows that will likely test the same rule. No model is asked."""
        bins = self.grid.locate([feature.read(table) for feature in self.setting.space.features])[0]
        kin, n_known = np.full(len(table), -1), 0
        for shelf in self._shelves.values():
            numbers = shelf.mined.first_serving(bins)
            kin, n_known = (
                np.where((kin < 0) & (numbers >= 0), n_known + numbers, kin),
                n_known + len(shelf.mined.allowed),
            )
        alike = np.unique(bins @ self.setting.rng("kinship").integers(2**40, size=bins.shape[1]), return_inverse=True)[
            1
        ]
        return np.unique(np.where(kin < 0, n_known + alike, kin), return_inverse=True)[1]

    def index(self, grid: Grid, *, with_pool: bool) -> tuple[Rows, Rows]:
        layout, pool = grid.layout, self.setting.pool.sources
        real = Rows.of(grid.code_rows(self.setting.searched_rows), layout)
        return real, Rows.of(grid.code(pool if with_pool else pool[:0]), layout)

    def _pairs(self, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """Pairs of rows, equally many for each prediction, of which only the first gets it."""
        setting = self.setting
        rows = setting.searched_rows[: len(setting.pool.sources)]
        sources = np.concatenate([setting.space.table.sources(rows), setting.pool.sources])
        answers = np.concatenate([setting.answers[rows], setting.pool.answers])
        n_each, pairs = max(N_PAIRS // len(self._predictions), MIN_PAIRS), [np.zeros((3, 0), np.intp)]
        for number, prediction in enumerate(self._predictions):
            hits = setting.reading.hits(answers, prediction)
            if hits.any() and not hits.all():
                sides = [rng.choice(np.flatnonzero(side), n_each) for side in (hits, ~hits)]
                pairs.append(np.array([*sides, np.full(n_each, number)]))
        first, second, numbers = np.concatenate(pairs, axis=1)
        return sources[first], sources[second], numbers

    def _run[Result](self, bisection: Bisection[Result]) -> Result:
        try:
            pairs, sources = next(bisection)
            while True:
                answers = self.setting.sampler.ask(sources)
                hits = np.array([self.setting.reading.hits(answers, prediction) for prediction in self._predictions])
                pairs, sources = bisection.send(hits[self._pair_predictions[pairs], np.arange(len(pairs))])
        except StopIteration as finished:
            result: Result = finished.value
            return result
