"""What every explanation by one explainer shares: the model's answers on the reference rows and on the pool."""

import math
import time

import numpy as np

from leadline._explain.options import Options
from leadline._explain.reading import Reading
from leadline._explain.reference import Reference
from leadline._explain.sampler import Sample, Sampler
from leadline._models import Caller, check_repeatable
from leadline._spaces import TableSpace

POOL_ROWS, N_REPEATED, N_ROUGH = 16384, 512, 100


class Setting(Reference):
    def __init__(self, caller: Caller, space: TableSpace, options: Options) -> None:
        self.sampler = sampler = Sampler(space, caller, options.seed, options.budget.batch_size)
        rng, n_rows = sampler.rng("pool"), len(space.table)
        repeated = space.random_rows(N_REPEATED, rng)
        check_repeatable(sampler.reference[repeated], sampler.ask(space.table.sources(repeated)))
        sources = space.shuffled(POOL_ROWS, rng)
        self.pool = Sample(None, sources, sampler.ask(sources), len(sources))
        reading = Reading(caller.predictor, caller.output_names, sampler.reference, self.pool.answers)
        super().__init__(space, options, sampler.reference, reading)
        # A small table is taken whole, several times over.
        self.rough_rows = np.resize(self.shuffled_rows, N_ROUGH - N_ROUGH % n_rows or N_ROUGH)

    def deadline(self) -> float:
        return time.monotonic() + (self.options.budget.seconds or math.inf)
