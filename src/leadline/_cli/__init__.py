"""Arguments in, one verb called, result shown."""

from leadline._cli.app import main

__all__ = ["main"]
