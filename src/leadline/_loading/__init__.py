"""Models from files and from the user's own code."""

from leadline._loading.load import load_model, model_file

__all__ = ["load_model", "model_file"]
