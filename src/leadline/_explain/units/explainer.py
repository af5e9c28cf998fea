"""The explainer for every kind of input that a `Space` describes."""

import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from leadline._errors import InputError
from leadline._explain.account import Account, OutOfRowsError
from leadline._explain.batches import OutOfTimeError
from leadline._explain.budget import Budget
from leadline._explain.options import Options
from leadline._explain.reading import read_scores
from leadline._explain.sampler import seeded
from leadline._explain.spreading import Job, gather
from leadline._explain.units.conclusion import audit_of, conclude
from leadline._explain.units.inquiry import Inquiry
from leadline._explain.units.oracle import Oracle
from leadline._explain.units.published import run_beam
from leadline._explain.units.steering import steer
from leadline._models import Caller, Predictor, as_predictor
from leadline._report import Progress
from leadline._results import Anchor, Anchors, Status
from leadline._rules import Between, Near, Rule
from leadline._run import Executor
from leadline._search import Beam
from leadline._spaces import Space
from leadline._tables import plain

HIDE_LEVELS = (0.5, 0.75, 0.9)
N_FIRST = 48
MAX_UNITS = 100_000


class SearchOptions(TypedDict, total=False):
    """The options that every kind passes on to `SpaceExplainer`."""

    hide: float | None
    min_precision: float
    confidence: float
    seed: int
    max_conditions: int | None
    budget: Budget | None
    search: Beam | None
    progress: bool | None


class SpaceExplainer:
    """Certified anchors for any kind of input. `spaces` turns an input into a `Space`.

    A certified rule names units of the input. While those are kept and each other unit is hidden with probability
    `hide`, the model gives its prediction on at least `min_precision` of the inputs, with `confidence`.

    `spaces` may also yield several, mildest first. The first that moves the model is taken; if none does and `hide`
    is not given, it is raised from 0.5. The anchor says which perturbation it is certified for.
    """

    def __init__(
        self,
        model: Any,
        spaces: Callable[[Any], Space | Iterable[Space]],
        *,
        hide: float | None = None,
        min_precision: float = 0.95,
        confidence: float = 0.95,
        seed: int = 0,
        max_conditions: int | None = None,
        budget: Budget | None = None,
        search: Beam | None = None,
        progress: bool | None = None,
    ) -> None:
        if hide is not None and not (isinstance(hide, numbers.Real) and 0 < hide <= 1):
            raise InputError(f"hide is the probability that a unit is hidden: above 0 and at most 1, not {hide!r}.")
        budget = Budget() if budget is None else budget
        self._options = Options(min_precision, confidence, max_conditions, budget, seed, search)
        self._spaces, self._hide, self._progress = spaces, None if hide is None else float(hide), progress
        self._predictor = predictor = as_predictor(model)
        self._caller = Caller(Predictor(predictor.scores) if predictor.scores else predictor)

    def explain(self, item: Any, /, *, target: Any = None) -> Anchor:
        """The anchor of one input. `target` is a class, or for a number `Between` or `Near`, or a dict of those."""
        with Progress("Explaining", shown=self._progress):
            return self._explain(item, target, self._options.budget.deadline())

    def explain_many(self, items: Iterable[Any], /, *, target: Any = None, executor: Executor | None = None) -> Anchors:
        """Each input's anchor, as `explain` gives it. After Ctrl-C the unfinished ones have the status INTERRUPTED."""
        inputs, seconds = self._one_by_one(items), self._options.budget.seconds
        job = Job(
            partial(self._explain_lot, target),
            lambda lot: [(n, inputs[n]) for n in lot],
            len(inputs),
            self._caller,
            seconds,
        )
        found = gather(job, executor, None, self._progress)
        skipped = Anchor(Rule(), None, Status.INTERRUPTED, audit_of(self._options))
        labels = tuple(map(plain, items.index) if isinstance(items, pd.Series | pd.DataFrame) else range(len(inputs)))
        return Anchors(tuple(found.get(position, skipped) for position in range(len(inputs))), labels)

    def _explain_lot(self, target: Any, lot: list[tuple[int, Any]], deadline: float) -> Iterator[tuple[int, Anchor]]:
        for place, (position, item) in enumerate(lot):
            try:
                yield place, self._explain(item, target, deadline)
            except InputError as error:
                raise InputError(f"Input {position}: {error}") from error

    def _one_by_one(self, items: Any) -> list[Any]:
        if isinstance(items, str):
            raise InputError("explain_many takes several inputs. Use explain for one text.")
        if isinstance(items, Mapping) or not isinstance(items, Iterable) or hasattr(items, "columns"):
            raise InputError(f"explain_many takes a list of inputs or one column, not a {type(items).__name__}.")
        return list(items.to_pylist() if hasattr(items, "to_pylist") else items)

    def _explain(self, item: Any, target: Any, deadline: float) -> Anchor:
        oracle, tried = Oracle(self._caller, self._options.budget, Account("anchor"), deadline), list[Inquiry]()
        try:
            for inquiry in self._ladder(item, oracle):
                tried.append(inquiry)
                self._look(tried, target)
                if not inquiry.hits(np.zeros(1, np.intp)).all():
                    return conclude(inquiry, tried, Status.OFF_TARGET)
                if inquiry.counted(()).mean() < self._options.min_precision and self._search(inquiry):
                    return conclude(inquiry, tried, None)
            inquiry = next((one for one in tried if len(one.live)), tried[0])
            if not len(inquiry.live):
                return conclude(inquiry, tried, Status.UNCHANGED)
            if not inquiry.attempts:
                self._search(inquiry)
            return conclude(inquiry, tried, None)
        except (OutOfRowsError, OutOfTimeError) as error:
            return conclude(inquiry, tried, error.status)

    def _look(self, tried: list[Inquiry], target: Any) -> None:
        """Take the first samples of the last inquiry. One answer would not tell a class from a number."""
        try:
            tried[-1].draw([((), tried[-1].afford(N_FIRST))])
        except OutOfRowsError, OutOfTimeError:
            self._read(tried, target)
            raise
        self._read(tried, target)

    def _search(self, inquiry: Inquiry) -> bool:
        """False if the empty rule holds, which says nothing about the input."""
        if self._options.search:
            run_beam(inquiry, self._options.search)
        else:
            steer(inquiry)
        return not any(attempt.certified and not attempt.rule for attempt in inquiry.attempts)

    def _ladder(self, item: Any, oracle: Oracle) -> Iterator[Inquiry]:
        given, spaces = self._spaces(item), list[Space]()
        given = [given] if isinstance(given, Space) or not isinstance(given, Iterable) else given
        for hide in HIDE_LEVELS if self._hide is None else (self._hide,):
            for space in list(spaces) or given:
                if not isinstance(space, Space):
                    raise InputError(f"spaces must give a Space, or several, not {type(space).__name__}.")
                if len(space) > MAX_UNITS:
                    raise InputError(f"The input has {len(space):,} {space.noun}s; the limit is {MAX_UNITS:,}.")
                if space not in spaces:
                    spaces.append(space)
                rng = seeded(self._options.seed, (spaces.index(space), hide))
                yield Inquiry(space, hide, oracle, self._options, rng)
        if not spaces:
            raise InputError("spaces must give a Space, or several, but gave none.")

    def _read(self, inquiries: list[Inquiry], target: Any) -> None:
        answers = inquiries[0].oracle.answers
        reading = read_scores(self._predictor, self._caller, answers)
        prediction = reading.resolve(target, "target")
        if prediction is None and not reading.has_classes:
            raise InputError(
                f"The model predicts a number, here {answers[0]:.6g}, so say which band the rule should keep it in: "
                "target=Between(0.5, None) or Near(value, tolerance) in Python, --target 0.5.. on the command line."
            )
        if isinstance(prediction, Between | Near):  # there are no reference rows whose median could be meant
            reading.decision = self._predictor.decision or "a band of the predicted number"
        for inquiry in inquiries:
            inquiry.read_as(reading, reading.predictions(answers[:1])[0] if prediction is None else prediction)
