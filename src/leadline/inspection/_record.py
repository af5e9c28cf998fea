"""The settings of a call: checked, and recorded for an audit."""

import math
import numbers

from leadline._errors import InputError
from leadline._results import Row
from leadline._tables import Value
from leadline._version import __version__


def record(**settings: Value) -> Row:
    return Row([*settings.items(), ("version", __version__)])


def check_tolerance(tolerance: object) -> float:
    if not (isinstance(tolerance, numbers.Real) and 0 <= float(tolerance) < math.inf):
        raise InputError(f"tolerance must be a number of at least 0, not {tolerance!r}.")
    return float(tolerance)
