"""A whole model in a few rules."""
