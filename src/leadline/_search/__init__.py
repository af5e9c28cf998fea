"""Finding and certifying rules, blind to the kind of data."""

from leadline._search.beam import Beam, Certify, Numbered, Pull, beam_search, relay
from leadline._search.bitsets import count, pack, unpack
from leadline._search.certificate import Plan, Thrift, kl_bounds, lower_bound, passes, risk_for
from leadline._search.contrast import Contrast, gains, p_value, worth
from leadline._search.cover import Market, Offer, arrange, choose, union
from leadline._search.evidence import Evidence, Layout, Rows
from leadline._search.lockstep import Task, run_together
from leadline._search.menu import Menu
from leadline._search.mining import Library
from leadline._search.search import ONWARD, TIGHT_FIRST, WIDE_FIRST, Search
from leadline._search.value import Goal

__all__ = [
    "ONWARD",
    "TIGHT_FIRST",
    "WIDE_FIRST",
    "Beam",
    "Certify",
    "Contrast",
    "Evidence",
    "Goal",
    "Layout",
    "Library",
    "Market",
    "Menu",
    "Numbered",
    "Offer",
    "Plan",
    "Pull",
    "Rows",
    "Search",
    "Task",
    "Thrift",
    "arrange",
    "beam_search",
    "choose",
    "count",
    "gains",
    "kl_bounds",
    "lower_bound",
    "p_value",
    "pack",
    "passes",
    "relay",
    "risk_for",
    "run_together",
    "union",
    "unpack",
    "worth",
]
