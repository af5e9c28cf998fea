"""What a result was made from, so that it can be checked and made again."""

from collections.abc import Collection
from dataclasses import dataclass

from leadline._results.row import Row
from leadline._rules import name_text

MAX_TIES_NAMED = 3


@dataclass(frozen=True)
class Audit:
    decision: str  # how the model's answers were read
    n_rows: int
    min_precision: float
    confidence: float
    seed: int
    options: Row  # the other options, each as Python would write it
    excluded: tuple[str, ...]
    linked: tuple[tuple[str, ...], ...]  # groups of columns that changed together, one-hot groups included
    tied: tuple[tuple[str, str], ...]  # pairs that look tied, but changed apart
    data_fingerprint: str
    answers_fingerprint: str
    version: str

    def notes(self, features: Collection[str] = ()) -> str:
        """What a reader should know about the columns, with the ties of `features` first."""
        notes = [f"Kept out of rules: {', '.join(map(name_text, self.excluded))}."] if self.excluded else []
        if ties := sorted(self.tied, key=set(features).isdisjoint)[:MAX_TIES_NAMED]:
            pairs = "; ".join(" and ".join(map(name_text, pair)) for pair in ties)
            more = f"; {len(self.tied) - len(ties)} more" if len(self.tied) > len(ties) else ""
            notes.append(f"These columns look tied, so consider linking them: {pairs}{more}.")
        return " ".join(notes)
