"""Writing a file whole or not at all."""

import os
import secrets
from pathlib import Path

from leadline._errors import InputError


def write_whole(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Replace `path` in one step, so that a failure leaves the old file and no part of the new one."""
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        draft.write_bytes(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {os.fspath(path)}: {error.strerror}.") from error
    finally:
        if draft.exists():
            draft.unlink()
