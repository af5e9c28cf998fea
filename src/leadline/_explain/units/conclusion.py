"""From the tests of one input to the anchor that users get."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from leadline._explain.account import OutOfRowsError
from leadline._explain.batches import OutOfTimeError
from leadline._explain.options import Options
from leadline._explain.units.inquiry import Attempt, Held, Inquiry
from leadline._explain.units.oracle import identity
from leadline._results import Anchor, Audit, Row, Status, Step
from leadline._rules import Rule, Subject
from leadline._version import __version__

N_ROUGH, MAX_STEPS_MEASURED = 20, 12


def conclude(inquiry: Inquiry, tried: Sequence[Inquiry], stopped: Status | None) -> Anchor:
    """`stopped` is why the search ended early, if it did."""
    space, attempt = inquiry.space, _best(inquiry)
    status = (Status.CERTIFIED if attempt.rule else Status.BASE_RATE) if attempt.certified else stopped
    units = [space.unit(number) for number in inquiry.live[list(attempt.rule)].tolist()]
    base_rate, *precisions = [*_rough_precisions(inquiry, attempt.rule), attempt.precision]
    note = _note(inquiry, tried, status)
    return Anchor(
        rule=Rule(tuple(units)),
        prediction=inquiry.prediction,
        status=status or Status.NO_RULE,
        audit=replace(
            audit_of(inquiry.options),
            decision=inquiry.reading.decision,
            data_fingerprint=identity(inquiry.itself[0]).hex()[:16],
            answers_fingerprint=hashlib.sha256(ascii(inquiry.oracle.answers[:8].tolist()).encode()).hexdigest()[:16],
        ),
        precision=attempt.precision,
        precision_bound=attempt.bound,
        n_samples=attempt.n,
        base_rate=base_rate,
        model_rows=inquiry.oracle.account.spent,
        steps=tuple(Step(unit, share, None, None) for unit, share in zip(units, precisions, strict=True)),
        subject=Subject(space.noun, len(space), space.hiding, inquiry.hide, space.shown(), note),
    )


def audit_of(options: Options) -> Audit:
    return Audit(
        decision="",
        n_rows=0,
        min_precision=options.min_precision,
        confidence=options.confidence,
        seed=options.seed,
        options=Row((name, repr(value)) for name, value in options.others().items() if value),
        excluded=(),
        linked=(),
        tied=(),
        data_fingerprint="",
        answers_fingerprint="",
        version=__version__,
    )


def _best(inquiry: Inquiry) -> Attempt:
    attempts = inquiry.attempts
    if certified := [attempt for attempt in attempts if attempt.certified]:
        return min(certified, key=lambda attempt: (len(inquiry.bystanders & set(attempt.rule)), len(attempt.rule)))
    return max(attempts, key=lambda attempt: attempt.promise(len(attempt.rule)), default=Attempt(()))


def _rough_precisions(inquiry: Inquiry, rule: Held) -> list[float | None]:
    """Before each condition. Earlier samples serve where they can, and are topped up."""
    beginnings = [rule[:length] for length in range(min(len(rule), MAX_STEPS_MEASURED))]
    lacking = [(part, N_ROUGH - len(inquiry.counted(part))) for part in beginnings]
    with suppress(OutOfRowsError, OutOfTimeError):
        if orders := [(part, size) for part, size in lacking if size > 0]:
            inquiry.draw(orders)
    shares = [float(hits.mean()) if len(hits) >= N_ROUGH else None for hits in map(inquiry.counted, beginnings)]
    return shares + [None] * (len(rule) - len(shares))


def _note(inquiry: Inquiry, tried: Sequence[Inquiry], status: Status | None) -> str:
    noun, first = inquiry.space.noun, tried[0]
    if not len(inquiry.space):
        return f"The input has no {noun}s."
    if status is Status.UNCHANGED:
        return f"Every {noun} stays as it is when {inquiry.space.hiding}. Choose another way to hide them."
    if status is None and inquiry.options.max_conditions is None:
        return f"The model may need more {noun}s than the search follows. Try larger units."
    if status is Status.BASE_RATE:
        with suppress(OutOfRowsError, OutOfTimeError):
            if inquiry.hits(inquiry.ask(np.zeros((1, len(inquiry.live)), bool))).all():
                return f"The model also gives it with every {noun} hidden: it may be its answer for want of evidence."
    elif inquiry is not first and inquiry.attempts:
        failing = "was too weak to move the model" if len(first.live) else "changes nothing"
        return (
            f"The first perturbation ({noun}s {first.space.hiding}, with probability {first.hide:g}) {failing}, "
            "so a stronger one was taken."
        )
    return ""
