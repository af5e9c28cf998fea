"""Any model as one batched, checked call."""

from leadline._models.caller import Caller, ModelRaisedError, check_repeatable
from leadline._models.cutoff import with_cutoff
from leadline._models.predictor import Predictor, as_predictor, match_class, spelled, spelling

__all__ = [
    "Caller",
    "ModelRaisedError",
    "Predictor",
    "as_predictor",
    "check_repeatable",
    "match_class",
    "spelled",
    "spelling",
    "with_cutoff",
]
