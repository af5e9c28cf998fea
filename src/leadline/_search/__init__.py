"""Finding and certifying rules, blind to the kind of data."""

from leadline._search.bitsets import count, pack, unpack
from leadline._search.certificate import Plan, Thrift, kl_bounds, lower_bound, passes, risk_for
from leadline._search.cover import Market, Offer, arrange, choose, union
from leadline._search.evidence import Layout, Rows
from leadline._search.lockstep import Task, run_together
from leadline._search.mining import Library
from leadline._search.search import ONWARD, TIGHT_FIRST, WIDE_FIRST, Search
from leadline._search.value import Goal

__all__ = [
    "ONWARD",
    "TIGHT_FIRST",
    "WIDE_FIRST",
    "Goal",
    "Layout",
    "Library",
    "Market",
    "Offer",
    "Plan",
    "Rows",
    "Search",
    "Task",
    "Thrift",
    "arrange",
    "choose",
    "count",
    "kl_bounds",
    "lower_bound",
    "pack",
    "passes",
    "risk_for",
    "run_together",
    "union",
    "unpack",
]
