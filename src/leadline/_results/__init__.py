"""The result types, and how they are stored."""

from leadline._results.anchor import THIN_SUPPORT, Anchor, ShortRule, Step
from leadline._results.anchors import Anchors
from leadline._results.audit import Audit
from leadline._results.changes import Doubt, Finding, Swap
from leadline._results.comparison import Comparison
from leadline._results.grid import Interval
from leadline._results.inversion import Answer, Inversion, Outcome, TargetRegion
from leadline._results.label_check import LabelCheck, Suspect
from leadline._results.report import Report
from leadline._results.result import Result, check_destination
from leadline._results.row import Row
from leadline._results.solutions import Solutions
from leadline._results.status import Status
from leadline._results.storage import load_result
from leadline._results.summary import ClassCoverage, Earlier, Group, Line, Region, Summary
from leadline._results.word_summary import WordSummary

__all__ = [
    "THIN_SUPPORT",
    "Anchor",
    "Anchors",
    "Answer",
    "Audit",
    "ClassCoverage",
    "Comparison",
    "Doubt",
    "Earlier",
    "Finding",
    "Group",
    "Interval",
    "Inversion",
    "LabelCheck",
    "Line",
    "Outcome",
    "Region",
    "Report",
    "Result",
    "Row",
    "ShortRule",
    "Solutions",
    "Status",
    "Step",
    "Summary",
    "Suspect",
    "Swap",
    "TargetRegion",
    "WordSummary",
    "check_destination",
    "load_result",
]
