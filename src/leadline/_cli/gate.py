"""An exit code for pipelines, from the share of rows that changed."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

import typer

from leadline._cli import output
from leadline._cli.change_options import GateOptions
from leadline._cli.options import SaveOptions
from leadline._cli.terminal import OVER_LIMIT, tell
from leadline._errors import InputError
from leadline._results import Comparison, LabelCheck

_RATE = re.compile(r"(\d+\.?\d*|\.\d+) ?(%?)", re.ASCII)


@dataclass(frozen=True)
class Gate:
    limit: float | None
    before: str | None
    after: str | None

    @classmethod
    def read(cls, options: GateOptions) -> Self:
        if options.fail_over is None and (options.from_class, options.to_class) != (None, None):
            raise InputError("--from and --to say which changes --fail-over counts. Pass --fail-over too.")
        return cls(
            None if options.fail_over is None else _rate(options.fail_over), options.from_class, options.to_class
        )

    def deliver(self, result: Comparison | LabelCheck, shown: SaveOptions) -> None:
        if self.limit is None:
            output.deliver(result, shown)
            return
        rate, n_rows = result.rate_of(self.before, self.after), result.audit.n_rows
        passed = rate <= self.limit
        verdict = {"passed": passed, "rate": rate, "limit": self.limit, "from": self.before, "to": self.after}
        output.deliver(result, shown, gate=verdict)
        ends = {"from": self.before, "to": self.after}
        way = "".join(f" {word} {end!r}" for word, end in ends.items() if end is not None)
        if way and result.tolerance is not None:
            way = f" {self.before or self.after}"
        counted = f"changed{way}" if isinstance(result, Comparison) else "are suspect" + f", going{way}" * bool(way)
        tell(
            f"{'Passed' if passed else 'Failed'}: {round(rate * n_rows):,} of {n_rows:,} rows ({100 * rate:.4g}%) "
            f"{counted}. The limit is {100 * self.limit:g}%."
        )
        if not passed:
            raise typer.Exit(OVER_LIMIT)


def _rate(text: str) -> float:
    """A bare 1 or 5 is refused: read as a share, it would let everything pass."""
    if found := _RATE.fullmatch(text.strip()):
        rate = Decimal(found[1]) / (100 if found[2] else 1)  # as floats, 1.1 / 100 is not 11 / 1000
        if rate < 1:
            return float(rate)
    raise InputError(f"--fail-over is {text!r}. Give a share under 1, such as 0.05, or a percentage such as 5%.")
