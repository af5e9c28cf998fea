"""Writing to the terminal. Text from users and their files is never taken as markup."""

import io
import re
import sys

from rich.console import Console

BAD_INPUT, NOT_CERTIFIED, OVER_LIMIT, NOT_FOUND, IMPOSSIBLE, INTERRUPTED = 1, 3, 4, 5, 6, 130  # exit codes
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def console() -> Console:
    return Console(markup=False, emoji=False, highlight=False)


def tell(message: str) -> None:
    print(_CONTROL.sub(lambda found: ascii(found[0])[1:-1], message), file=sys.stderr)


def tolerate_any_text() -> None:
    """A character that the terminal's encoding lacks must not cost the user the result."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
