"""Which inputs give this output?"""

from leadline._invert.inverting import invert

__all__ = ["invert"]
