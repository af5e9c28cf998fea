"""What every explanation by one explainer shares: the model's answers on the reference rows and on the pool."""

import numpy as np

from leadline._explain.options import Options
from leadline._explain.reading import Reading
from leadline._explain.reference import Reference
from leadline._explain.sampler import Sample, Sampler
from leadline._models import Caller, check_repeatable
from leadline._spaces import Extent, TableSpace
from leadline._tables import Array

POOL_ROWS, N_REPEATED, N_RECHECKED = 16384, 512, 128
N_ROUGH, N_STRATA = 100, 8
DRAWING_SECONDS = 1e-8  # for each cell


class Setting(Reference):
    def __init__(self, caller: Caller, space: TableSpace, options: Options) -> None:
        self.sampler = sampler = Sampler(space, caller, options.seed, options.budget)
        rng = sampler.rng("pool")
        repeated = space.random_rows(N_REPEATED, rng)
        check_repeatable(sampler.reference[repeated], sampler.ask(space.table.sources(repeated)))
        sources = space.shuffled(POOL_ROWS, rng)
        self.pool = Sample(None, sources, sampler.ask(sources), len(sources))
        reading = Reading(caller.predictor, caller.output_names, sampler.reference, self.pool.answers)
        super().__init__(space, options, sampler.reference, reading)
        self.rough_rows, self.extent = self._rough_rows(), Extent(space.columns)

    @property
    def spare_rows(self) -> int:
        """How many rows are worth asking about ahead of need, as a further call would take longer than they do."""
        budget = self.options.budget
        if budget.model_rows or budget.seconds:
            return 0
        handling = DRAWING_SECONDS * len(self.space.table.names)
        return min(self.sampler.caller.rows_in_a_call(handling), budget.batch_size) // 2

    def _rough_rows(self) -> Array:
        """A small table whole, several times over; of a larger one, rows with the predictions in their true shares."""
        rows = self.shuffled_rows[:POOL_ROWS]
        if len(rows) <= N_ROUGH:
            return np.tile(rows, N_ROUGH // len(rows))
        if self.reading.defaults:
            rows = rows[np.lexsort([self.hits(prediction)[rows] for prediction in self.reading.defaults[:N_STRATA]])]
        return np.asarray(rows[((np.arange(N_ROUGH) + 0.5) * len(rows) / N_ROUGH).astype(np.intp)])

    def check_unchanged(self) -> int:
        """A model that was refitted in place would be mixed with the answers kept. Returns the rows asked about."""
        rows = self.shuffled_rows[: min(N_RECHECKED, (self.options.budget.model_rows or 10**6) // 20)]
        if len(rows):
            check_repeatable(self.answers[rows], self.sampler.ask(self.space.table.sources(rows)))
        return len(rows)
