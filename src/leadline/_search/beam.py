"""The published search: a beam that adds one condition a round, blind to the kind of data."""

import numbers
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from leadline._checks import check_among, check_whole
from leadline._errors import InputError
from leadline._search.bandits import BANDITS, Aim, Arms, pick
from leadline._search.lockstep import Task

Numbered = tuple[int, ...]  # a rule, as the numbers of its conditions in the order of adding
BINNINGS = ("quantile", "equal-width", "mdlp")
LIMITS = {"width": (1, 100), "n_bins": (2, 200), "samples": (1, 100_000)}
ROUND_SHARE = 1 / 3  # of the model rows left, so that later rounds and the certificate have some


@dataclass(frozen=True)
class Beam:
    """The search of Ribeiro, Singh and Guestrin (2018), for any explainer's `search`. It ends in the same certificate.

    Each round extends the `width` best rules by one condition, and `bandit` picks the most precise of the results:
    "kl-lucb", "batch-sar", "batch-racing" or "median-elimination". It takes at most `samples` for each candidate on
    average, and fewer once it is within `tolerance` of the best with probability 1 - `risk`.

    On a table, numbers and dates are cut into `n_bins` "quantile" or "equal-width" `bins`, or by "mdlp" wherever that
    tells the model's predictions apart. Rules can use no other cuts, so some rows get none that is precise enough.

    >>> import pandas as pd
    >>> import leadline as ll
    >>> data, search = pd.DataFrame({"age": range(20, 70)}), Beam("batch-sar", bins="mdlp")
    >>> str(ll.Explainer(lambda rows: rows["age"] >= 40, data, search=search).explain({"age": 52}).rule)
    'age >= 40'
    """

    bandit: str = "kl-lucb"
    width: int = 2
    bins: str = "quantile"
    n_bins: int = 4
    samples: int = 100
    tolerance: float = 0.1
    risk: float = 0.1

    def __post_init__(self) -> None:
        check_among("bandit", self.bandit, BANDITS)
        check_among("bins", self.bins, BINNINGS)
        for name, (least, most) in LIMITS.items():
            object.__setattr__(self, name, check_whole(name, getattr(self, name), least=least, most=most))
        for name in ("tolerance", "risk"):
            if not isinstance(share := getattr(self, name), numbers.Real) or not 1e-6 <= float(share) < 1:
                raise InputError(f"{name} must be a share from 0.000001 to below 1, not {share!r}.")
            object.__setattr__(self, name, float(share))


class Pull(NamedTuple):
    """Asks for the hits among new samples of a rule."""

    rule: Numbered
    size: int


class Certify(NamedTuple):
    """Asks whether a rule passes the certificate, on samples that no pull has seen. It is always yielded alone."""

    rule: Numbered


class Conditions(Protocol):
    """What a beam needs to know of one input."""

    @property
    def rows_left(self) -> float: ...

    def extensions(self, rule: Numbered) -> Iterable[Numbered]:
        """Every narrower rule that one more condition gives."""

    def coverage(self, rule: Numbered) -> float: ...


def beam_search(beam: Beam, conditions: Conditions, floor: float) -> Task[Numbered | None]:
    """The first rule to be certified, or None once no rule can be extended."""
    kept: list[Numbered] = [()]
    hopeful = kept
    while True:
        for rule in hopeful:
            (certified,) = yield [Certify(rule)]
            if certified:
                return rule
        if not (candidates := _candidates(kept, conditions)):
            return None
        precisions = yield from _best(beam, candidates, conditions.rows_left)
        kept = list(precisions)
        # With no hopeful rule the leader is still tested, so that a search that ends early has a best rule to show.
        hopeful = [rule for rule in candidates if precisions.get(rule, 0) >= floor] or kept[:1]


def relay[Result](task: Generator[Any, Any, Result], answer: Callable[[Any], Task[Sequence[Any]]]) -> Task[Result]:
    """Run a task whose requests are answered by `answer`, which may make requests of its own."""
    replies: Any = None
    while True:
        try:
            requests = task.send(replies)
        except StopIteration as finished:
            result: Result = finished.value
            return result
        replies = yield from answer(requests)


def _candidates(rules: Sequence[Numbered], conditions: Conditions) -> list[Numbered]:
    """Widest first, which settles ties in precision."""
    distinct: dict[frozenset[int], Numbered] = {}
    for rule in rules:
        for longer in conditions.extensions(rule):
            distinct.setdefault(frozenset(longer), longer)
    return sorted(distinct.values(), key=conditions.coverage, reverse=True)


def _best(beam: Beam, candidates: Sequence[Numbered], rows_left: float) -> Task[dict[Numbered, float]]:
    """The bandit's picks, best first, each with the precision that it saw."""
    budget = max(min(beam.samples * len(candidates), ROUND_SHARE * rows_left), len(candidates))
    arms = Arms(len(candidates), int(budget))

    def pull(orders: Sequence[tuple[int, int]]) -> Task[Sequence[int]]:
        return (yield [Pull(candidates[arm], size) for arm, size in orders])

    picked = yield from relay(pick(beam.bandit, arms, Aim(beam.width, beam.tolerance, beam.risk)), pull)
    return {candidates[arm]: float(arms.means[arm]) for arm in picked}
