"""Comparing two sides, and checking labels."""

from leadline._compare.comparing import compare

__all__ = ["compare"]
