"""Comparing two sides, and checking labels."""

from leadline._compare.checking import check_labels
from leadline._compare.comparing import compare

__all__ = ["check_labels", "compare"]
