"""The options of a search, checked."""

from dataclasses import dataclass

import numpy as np

from leadline._checks import check_whole
from leadline._errors import InputError
from leadline._explain.budget import Budget
from leadline._search import Beam, Goal

MAX_RULES = 100


@dataclass(frozen=True)
class Options:
    min_precision: float
    confidence: float
    max_conditions: int | None
    budget: Budget
    seed: int
    search: Beam | None = None

    def __post_init__(self) -> None:
        for name, most in (("min_precision", 0.999), ("confidence", 0.999999)):
            share = getattr(self, name)
            if not isinstance(share, float | np.floating) or not 0.5 <= share <= most:
                raise InputError(f"{name} must be a share from 0.5 to {most}, not {share!r}. No sample proves 1.")
            object.__setattr__(self, name, float(share))
        object.__setattr__(self, "seed", check_whole("seed", self.seed, least=0))
        if self.max_conditions is not None:
            object.__setattr__(self, "max_conditions", check_whole("max_conditions", self.max_conditions, least=1))
        if not isinstance(self.budget, Budget):
            raise InputError(f"budget must be a Budget, such as Budget(model_rows=2000), not {self.budget!r}.")
        if not isinstance(self.search, Beam | None):
            raise InputError(f'search must be None or a Beam, such as Beam(bandit="kl-lucb"), not {self.search!r}.')

    def others(self) -> dict[str, object]:
        """Those that an audit record has no field for. Threads are left out, as they change no result."""
        limits = {name: value for name, value in vars(self.budget).items() if name != "threads"}
        return {"max_conditions": self.max_conditions, "search": self.search} | limits

    def goal(self, n_features: int, base_rate: float) -> Goal:
        return Goal.of(self.min_precision, self.max_conditions or n_features, float(base_rate))


def check_n_rules(max_rules: int) -> int:
    return check_whole("max_rules", max_rules, least=1, most=MAX_RULES)
