"""Explainers for inputs made of units: texts, images, series and kinds of the user's own."""
