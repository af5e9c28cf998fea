"""Explainers."""

from leadline._explain.budget import Budget
from leadline._explain.explainer import Explainer
from leadline._explain.summaries.observed import summarize_predictions

__all__ = ["Budget", "Explainer", "summarize_predictions"]
