"""A figure over many seeds: its median, its least and its greatest. Seeds are the first axis."""

from typing import Any, Literal

import numpy as np

from leadline._checks import check_whole
from leadline._report import Grid, Series
from leadline._results import Row
from leadline._version import __version__

Claim = tuple[str, str, bool]  # what was expected, what came out, and whether the two agree

MAX_SEEDS = 1000
GUIDE = (
    "A figure is the median over the seeds, and the least and the greatest follow it in brackets where they differ. "
    "In a plot, a band or a bar runs from the least to the greatest. An expectation is judged by the median."
)


def checked_seeds(seeds: int) -> int:
    return check_whole("seeds", seeds, least=1, most=MAX_SEEDS)


def median(values: Any) -> float:
    return float(np.median(values))


def spread(values: Any, form: str = ".3g") -> str:
    """
    >>> spread([0.9, 0.95, 1], ".1%"), spread([2, 2])
    ('95.0% (90.0% to 100.0%)', '2')
    """
    middle, low, high = (format(float(pick(values)), form) for pick in (np.median, np.min, np.max))
    return middle if low == high else f"{middle} ({low} to {high})"


def tally(holds: Any) -> str:
    """
    >>> tally([True, False, True])
    '2 of 3'
    """
    return f"{np.count_nonzero(holds):,} of {np.size(holds):,}"


def band(label: str, x: Any, values: Any, style: Literal["line", "dashed", "points"] = "line") -> Series:
    """`values` has a row for each seed and a column for each `x`."""
    low, middle, high = np.quantile(np.asarray(values, float), (0, 0.5, 1), axis=0)
    return Series(label, np.asarray(x), middle, low, high, style)


def outcomes(*claims: Claim) -> Grid:
    lines = [(expected, found, "holds" if agrees else "departs") for expected, found, agrees in claims]
    return Grid("Expected and found", ("expected", "found", ""), lines, 2)


def record(name: str, seeds: int, **recipe: str) -> Row:
    """How a study was made."""
    return Row({"command": f"leadline study {name} --seeds {seeds}", **recipe, "version": __version__}.items())
