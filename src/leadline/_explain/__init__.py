"""Explainers."""

from leadline._explain.budget import Budget
from leadline._explain.explainer import Explainer
from leadline._explain.summaries.observed import summarize_predictions
from leadline._explain.units.explainer import SpaceExplainer
from leadline._explain.units.image import ImageExplainer
from leadline._explain.units.series import TimeSeriesExplainer
from leadline._explain.units.text import TextExplainer

__all__ = [
    "Budget",
    "Explainer",
    "ImageExplainer",
    "SpaceExplainer",
    "TextExplainer",
    "TimeSeriesExplainer",
    "summarize_predictions",
]
