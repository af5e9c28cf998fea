"""Where a result goes."""

import sys
from pathlib import Path
from typing import Any

import typer

from leadline._cli.options import OutputOptions, SaveOptions
from leadline._cli.terminal import INTERRUPTED, console, tell
from leadline._errors import InputError
from leadline._loading import model_file
from leadline._results import Result, check_destination
from leadline._results.storage import to_json


def check(options: SaveOptions, kind: type[Result], model: str | None, tables: list[Path | None]) -> None:
    """Before the long work, so that a typing mistake does not waste it."""
    if options.output is None:
        return
    check_destination(options.output, kind.suffixes)
    for source in filter(None, [model_file(model) if model else None, *tables]):
        # A saved model is a folder of JSON files.
        within = source.is_dir() and options.output.parent.samefile(source)
        if options.output.exists() and source.exists() and (within or options.output.samefile(source)):
            raise InputError(f"--output {options.output} would overwrite an input. Choose another name.")


def deliver(result: Result, options: SaveOptions, **beside: Any) -> None:
    """What is given `beside` the result is added to the JSON that is printed."""
    include_rows = isinstance(options, OutputOptions) and options.include_rows
    if options.output is not None:
        result.save(options.output, include_rows=include_rows)
        tell(f"Saved {options.output}.")
    if options.json:
        # JSON is UTF-8, whatever the terminal's encoding.
        sys.stdout.buffer.write(to_json(result, include_rows=include_rows, **beside).encode())
        sys.stdout.flush()
    else:
        console().print(result)
    if getattr(result, "interrupted", False):
        tell("Interrupted. The finished rows are kept, and the others are marked.")
        raise typer.Exit(INTERRUPTED)
