"""Find out what a model has really learned, in rules that people can read and check."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from leadline._errors import InputError, LeadlineError, ModelError
from leadline._version import __version__

if TYPE_CHECKING:
    from leadline._compare import check_labels, compare
    from leadline._explain import (
        Budget,
        Explainer,
        ImageExplainer,
        SpaceExplainer,
        TextExplainer,
        TimeSeriesExplainer,
        summarize_predictions,
    )
    from leadline._invert import invert, solve
    from leadline._loading import load_model
    from leadline._models import with_cutoff
    from leadline._results import (
        Anchor,
        Anchors,
        Comparison,
        Finding,
        Interval,
        Inversion,
        LabelCheck,
        Report,
        Solutions,
        Status,
        Summary,
        WordSummary,
        load_result,
    )
    from leadline._rules import Between, Near, Rule, Unit
    from leadline._run import MPI, Processes, Spark, Threads
    from leadline._search import Beam
    from leadline._spaces import Space

__all__ = [
    "MPI",
    "Anchor",
    "Anchors",
    "Beam",
    "Between",
    "Budget",
    "Comparison",
    "Explainer",
    "Finding",
    "ImageExplainer",
    "InputError",
    "Interval",
    "Inversion",
    "LabelCheck",
    "LeadlineError",
    "ModelError",
    "Near",
    "Processes",
    "Report",
    "Rule",
    "Solutions",
    "Space",
    "SpaceExplainer",
    "Spark",
    "Status",
    "Summary",
    "TextExplainer",
    "Threads",
    "TimeSeriesExplainer",
    "Unit",
    "WordSummary",
    "__version__",
    "check_labels",
    "compare",
    "invert",
    "load_model",
    "load_result",
    "solve",
    "summarize_predictions",
    "with_cutoff",
]

# Imported on first use, so that `leadline --help` and programs that only read rules start at once.
_PACKAGES = {
    "_compare": ("check_labels", "compare"),
    "_explain": (
        "Budget",
        "Explainer",
        "ImageExplainer",
        "SpaceExplainer",
        "TextExplainer",
        "TimeSeriesExplainer",
        "summarize_predictions",
    ),
    "_invert": ("invert", "solve"),
    "_loading": ("load_model",),
    "_models": ("with_cutoff",),
    "_results": (
        "Anchor",
        "Anchors",
        "Comparison",
        "Finding",
        "Interval",
        "Inversion",
        "LabelCheck",
        "Report",
        "Solutions",
        "Status",
        "Summary",
        "WordSummary",
        "load_result",
    ),
    "_rules": ("Between", "Near", "Rule", "Unit"),
    "_run": ("MPI", "Processes", "Spark", "Threads"),
    "_search": ("Beam",),
    "_spaces": ("Space",),
}


def __getattr__(name: str) -> Any:
    for package, names in _PACKAGES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"leadline.{package}"), name)
            return globals()[name]
    raise AttributeError(f"module 'leadline' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
