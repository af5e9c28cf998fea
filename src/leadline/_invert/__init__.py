"""Which inputs give this output?"""

from leadline._invert.inverting import invert
from leadline._invert.solving import solve

__all__ = ["invert", "solve"]
