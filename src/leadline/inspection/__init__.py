"""Looking inside networks, and at how any model behaves beyond its data."""

from leadline.inspection._activations import activations
from leadline.inspection._curves import training_curves
from leadline.inspection._diff import diff
from leadline.inspection._extrapolation import extrapolation
from leadline.inspection._probe import probe
from leadline.inspection._scaling import scaling_law, with_scaling
from leadline.inspection._similarity import similarity_map
from leadline.inspection._weights import weights

__all__ = [
    "activations",
    "diff",
    "extrapolation",
    "probe",
    "scaling_law",
    "similarity_map",
    "training_curves",
    "weights",
    "with_scaling",
]
