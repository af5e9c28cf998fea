"""Looking inside networks, and at how any model behaves beyond its data."""

from leadline.inspection._extrapolation import extrapolation
from leadline.inspection._scaling import scaling_law, with_scaling

__all__ = ["extrapolation", "scaling_law", "with_scaling"]
