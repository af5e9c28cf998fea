"""Explainers."""

from leadline._explain.budget import Budget
from leadline._explain.explainer import Explainer

__all__ = ["Budget", "Explainer"]
