"""From the files and options of a command to texts and their explainer."""

import io
import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from leadline._cli import setup
from leadline._cli.options import LayoutOptions
from leadline._cli.terminal import tell
from leadline._cli.unit_options import TextOptions
from leadline._errors import InputError
from leadline._explain.units.text import TextExplainer
from leadline._models.predictor import Predictor
from leadline._models.slots import name_key
from leadline._tables import listing
from leadline._tables.files import read_table

MAX_TEXT_BYTES = 256 * 2**20


def explainer(predictor: Predictor, corpus: list[str] | None, how: TextOptions, **options: Any) -> TextExplainer:
    if how.fill == "corpus" and corpus is None:
        raise InputError("--fill corpus needs texts to draw words from. Pass --corpus FILE.")
    if predictor.columns is not None:
        raise InputError(
            f"The model takes a table with the columns {listing(predictor.columns)}, not texts. Use `leadline "
            "explain`, or name a function that takes a list of texts, as file.py:name."
        )
    return TextExplainer(predictor, corpus, **vars(how), **options)


def read_text(file: Path, encoding: str | None) -> str:
    """With "\\n" for every line end, and none at the end. "-" is the standard input."""
    try:
        with sys.stdin.buffer if str(file) == "-" else file.open("rb") as stream:
            data = stream.read(MAX_TEXT_BYTES + 1)
        if len(data) > MAX_TEXT_BYTES:
            raise InputError(f"{file} is larger than the limit of {MAX_TEXT_BYTES // 2**20} MiB for a text file.")
        text = io.TextIOWrapper(io.BytesIO(data), encoding or json.detect_encoding(data)).read()
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from error
    except LookupError as error:
        raise InputError(f"--encoding {encoding} is not known. Examples: utf-8, cp1252, cp932.") from error
    except UnicodeError as error:
        raise InputError(f"{file} is not {encoding or 'UTF-8'} text. Pass its --encoding, such as cp1252.") from error
    if "\0" in text:
        raise InputError(f"{file} holds a NUL character, so it is damaged or not plain text.")
    return text.removeprefix("\ufeff").rstrip("\n")


def read_corpus(file: Path, column: str | None, layout: LayoutOptions) -> list[str]:
    """A column of a table, or the lines of a .txt file."""
    by_line = column is None and file.suffix.lower() == ".txt"
    cells = read_text(file, layout.encoding).split("\n") if by_line else _read_column(file, column, layout)
    texts = [cell for cell in cells if cell.strip()]
    if not texts:
        raise InputError(f"{file} holds no text.")
    if len(texts) < len(cells):
        tell(f"{file}: skipped {len(cells) - len(texts):,} empty or missing text(s); --row does not count them.")
    return texts


def _read_column(file: Path, column: str | None, layout: LayoutOptions) -> list[str]:
    as_text: list[str] = []  # filled once the header is known

    def choose(header: list[str]) -> list[str]:
        alike = [name for name in header if column is None or name_key(name) == name_key(column)]
        as_text[:] = [name for name in alike if name == column] or alike
        if len(as_text) != 1:
            raise InputError(f"Say with --column which column of {file} holds the texts. It has {listing(header)}.")
        return as_text

    options = replace(setup.layout_options(layout), select=choose, text=as_text, note=tell)
    cells = read_table(file, options, parse_dates=False).iloc[:, 0].astype(object)
    if not all(isinstance(cell, str) for cell in cells.dropna()):
        raise InputError(f"The column {cells.name!r} of {file} does not hold texts. Choose another with --column.")
    return list(cells.where(cells.notna(), ""))
