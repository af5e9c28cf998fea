"""From a verdict to the anchor that users get."""

from collections.abc import Sequence
from dataclasses import replace

from leadline._explain.reference import Counted, Reference
from leadline._explain.trial import Trial, Verdict
from leadline._memo import Memo
from leadline._results import THIN_SUPPORT, Anchor, Row, ShortRule, Status, Step
from leadline._rules import Prediction, Rule
from leadline._search import Task, unpack
from leadline._tables import OWN, Array

N_EXAMPLES = 3
LONG_RULE, SHORT_RULE = 5, 3


def wants_alternatives(counted: Counted) -> bool:
    return counted.support < THIN_SUPPORT or len(counted.rule.conditions) > LONG_RULE


def best_of(verdicts: Sequence[Verdict]) -> Verdict:
    return max(verdicts, key=lambda verdict: verdict.promise(len(verdict.counted.rule.conditions)))


class Findings:
    def __init__(self, reference: Reference) -> None:
        self.reference, self.audit, table = reference, reference.audit, reference.space.table
        self._columns = [table[name] for name in table.names]
        self._record = Memo(self._read_row, 4096)

    def complete(self, trial: Trial, verdict: Verdict, short: Rule | None = None) -> Task[Anchor]:
        """Measure what each condition adds, and the short rule, in one model call."""
        rule = verdict.counted.rule
        unmeasured = Rule(rule.conditions[:-1] if verdict.growing is None else ())
        growing = short_growing = None
        if unmeasured.conditions or short:  # most rows share a verdict that needs neither
            growing, short_growing = yield from trial.grow(unmeasured, short or Rule())
        if unmeasured.conditions:  # what the budget allowed differs from row to row, so this anchor is not kept
            anchor = self.anchor(replace(verdict, growing=growing), trial.prediction)
        else:
            anchor = verdict.anchor = verdict.anchor or self.anchor(verdict, trial.prediction)
        if short and short_growing:
            counted = self.reference.count(short, trial.prediction)
            anchor = replace(anchor, alternatives=self._alternatives(counted, short_growing, rule))
        return anchor

    def untested(self, rule: Rule, prediction: Prediction, status: Status) -> Anchor:
        return self.anchor(Verdict(self.reference.count(rule, prediction), status=status), prediction)

    def anchor(self, verdict: Verdict, prediction: Prediction) -> Anchor:
        counted, n_rows = verdict.counted, self.audit.n_rows
        unknown: list[float | None] = [None] * (len(counted.growth) - 2)
        precisions = [*(verdict.growing or unknown), verdict.precision]
        steps = zip(counted.rule.conditions, precisions, counted.growth[1:], strict=False)
        hit_bits = self.reference.hit_bits(prediction)
        return Anchor(
            rule=counted.rule,
            prediction=prediction,
            status=verdict.status,
            precision=verdict.precision,
            precision_bound=verdict.bound,
            n_samples=verdict.n,
            support=counted.support,
            agreeing=counted.agreeing,
            base_rate=counted.growth[0][1] / n_rows,
            steps=tuple(Step(c, share, hits / n if n else None, n / n_rows) for c, share, (n, hits) in steps),
            examples=self._first(counted.matched & hit_bits),
            counterexamples=self._first(counted.matched & ~hit_bits) or self._changed_misses(verdict, prediction),
            audit=self.audit,
        )

    def _alternatives(self, short: Counted, precisions: Sequence[float], certified: Rule) -> tuple[ShortRule, ...]:
        """The short rule's two longest beginnings that are not thin."""
        found = [
            ShortRule(Rule(short.rule.conditions[:length]), precision, hits / n, n / self.audit.n_rows, n)
            for length, (precision, (n, hits)) in enumerate(zip(precisions, short.growth[1:], strict=True), 1)
            if n >= THIN_SUPPORT
        ]
        return tuple(found for found in found[::-1] if found.rule.key != certified.key)[:2]

    def _first(self, bits: Array) -> tuple[Row, ...]:
        rows = [
            64 * place + bit
            for place in bits.nonzero()[0][:N_EXAMPLES].tolist()
            for bit in unpack(bits[place : place + 1], 64).nonzero()[0].tolist()
        ]
        return tuple(map(self._record, rows[:N_EXAMPLES]))

    def _changed_misses(self, verdict: Verdict, prediction: Prediction) -> tuple[Row, ...]:
        if not verdict.samples:
            return ()
        sample = verdict.samples[0]
        misses = sample.sources[~self.reference.reading.hits(sample.answers, prediction)][:N_EXAMPLES]
        return tuple(self._read(sources) for sources in misses.tolist() if OWN not in sources)

    def _read_row(self, row: int) -> Row:
        return self._read([row] * len(self._columns))

    def _read(self, sources: Sequence[int]) -> Row:
        cells = (column.cell(source) for column, source in zip(self._columns, sources, strict=True))
        return Row(zip(self.reference.space.table.names, cells, strict=True))
