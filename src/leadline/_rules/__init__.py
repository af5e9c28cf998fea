"""Conditions, rules and targets, and their text."""

from leadline._rules.conditions import (
    ONE_HOT_SEPARATORS,
    Among,
    Condition,
    Missing,
    Range,
    is_indicator,
    one_hot_column,
)
from leadline._rules.dmn import to_dmn
from leadline._rules.domain import Domain
from leadline._rules.rule import Rule
from leadline._rules.sql import to_sql
from leadline._rules.subjects import Passage, Picture, Shown, Subject, Traces
from leadline._rules.targets import Between, Near, Outputs, Prediction, prediction_text
from leadline._rules.text import name_text, value_text, visible
from leadline._rules.units import Segment, Unit, Window, Word

__all__ = [
    "ONE_HOT_SEPARATORS",
    "Among",
    "Between",
    "Condition",
    "Domain",
    "Missing",
    "Near",
    "Outputs",
    "Passage",
    "Picture",
    "Prediction",
    "Range",
    "Rule",
    "Segment",
    "Shown",
    "Subject",
    "Traces",
    "Unit",
    "Window",
    "Word",
    "is_indicator",
    "name_text",
    "one_hot_column",
    "prediction_text",
    "to_dmn",
    "to_sql",
    "value_text",
    "visible",
]
