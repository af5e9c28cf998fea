"""Explainers."""

from leadline._explain.budget import Budget
from leadline._explain.explainer import Explainer
from leadline._explain.summaries.observed import summarize_predictions
from leadline._explain.units.explainer import SpaceExplainer

__all__ = ["Budget", "Explainer", "SpaceExplainer", "summarize_predictions"]
