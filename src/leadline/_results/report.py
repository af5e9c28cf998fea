"""A result that is there to be looked at: plots of a network, or a study."""

from dataclasses import dataclass, field

from leadline._report import Block, View
from leadline._results.result import Result
from leadline._results.row import Row


@dataclass(frozen=True, repr=False, eq=False)
class Report(Result):
    """`figures` holds its main numbers by name, and `record` how it was made."""

    title: str
    badge: str
    blocks: tuple[Block, ...]
    figures: Row = field(default_factory=Row)
    record: Row = field(default_factory=Row)
    guide: str = ""
    good: bool = True

    suffixes = (".json", ".html", ".md")

    def _view(self, *, include_rows: bool = False) -> View:
        record = {name: str(value) for name, value in self.record.items()}
        return View(self.title, self.badge, self.good, self.blocks, record, self.guide)
