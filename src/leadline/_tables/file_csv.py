"""Delimited text files, compressed or not."""

import bz2
import csv
import gzip
import io
import json
import lzma
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pandas as pd

from leadline._errors import InputError
from leadline._tables.file_layout import HEAD_ROWS, Record, find_table
from leadline._tables.file_options import ReadOptions
from leadline._tables.file_values import to_frame
from leadline._tables.limits import check_bytes, check_size

_SEPARATORS = ",;\t|"
_CHUNK_BYTES = 1 << 24


def read_csv(file: Path, options: ReadOptions) -> pd.DataFrame:
    data = _unpack(file)
    encoding = _check_encoding(data, file, options)

    def open_text() -> IO[str]:
        return io.TextIOWrapper(io.BytesIO(data), encoding, newline="")

    separator = options.separator or _find_separator(list(islice(open_text(), HEAD_ROWS)))
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"--separator must be one character, such as ';', not {separator!r}.")
    if not options.keep_spaces and _is_padded(open_text(), separator):
        options.note(f"{file}: spaces after separators are ignored. To keep them, pass --keep-spaces.")
    table = find_table(_records(open_text(), separator, file, options), file, options)
    return to_frame(table, options, usual_decimal="." if separator == "," else None)


def _open_only_member(file: Path) -> IO[bytes]:
    with zipfile.ZipFile(file) as archive:
        names = [name for name in archive.namelist() if not re.search(r"^__MACOSX/|\.DS_Store$|/$", name)]
        if len(names) != 1:
            raise InputError(f"{file} holds {len(names)} files. Unpack it and pass the one with the table.")
        return archive.open(names[0])


_OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_only_member,
}


def _unpack(file: Path) -> bytes:
    check_bytes(file.stat().st_size, str(file))
    opener = _OPENERS.get(file.suffix.lower())
    data = io.BytesIO()
    try:
        with opener(file) if opener else file.open("rb") as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                check_bytes(data.tell() + len(chunk), str(file))
                data.write(chunk)
    except (EOFError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"Cannot unpack {file}, which may be cut short or damaged: {error}.") from error
    return data.getvalue()


def _check_encoding(data: bytes, file: Path, options: ReadOptions) -> str:
    encoding = options.encoding or json.detect_encoding(data)  # tells UTF-8, -16 and -32 apart
    try:
        text = data.decode(encoding)
    except LookupError as error:
        raise InputError(f"--encoding {encoding} is not known. Examples: utf-8, cp1252, cp932.") from error
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        # Western text has few accents in a row. Statistical detectors misread it in tables, so none is used.
        if encoding == "utf-8" and not options.encoding and not re.search(rb"[\x80-\xff]{4}|\0", data):
            with suppress(UnicodeDecodeError):
                data.decode("cp1252")
                options.note(f"{file}, line {line} is not UTF-8: read as cp1252. If not, pass --encoding.")
                return "cp1252"
        raise InputError(
            f"{file}, line {line} is not {encoding} text. If it is a CSV file, pass its --encoding, "
            "such as cp1251 or cp932."
        ) from error
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{file}, line {line} holds a NUL character, so it is damaged or not a CSV file.")
    check_size(text.count("\n") - 1, 0, str(file))  # at once, where counting rows would take a minute
    return "utf-8-sig" if encoding.lower() in ("utf-8", "utf8") else encoding


def _find_separator(lines: list[str]) -> str:
    """The one that the file declares, or else the one that cuts most lines into equally many fields."""
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):
        return declared[1]

    def regularity(separator: str) -> tuple[int, int]:
        widths: Counter[int] = Counter()
        with suppress(csv.Error):
            rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            widths.update(len(row) for row in rows if row)
        n_rows, width = max(((n, width) for width, n in widths.items()), default=(0, 0))
        return (n_rows, width) if width > 1 else (0, 0)

    return max(_SEPARATORS, key=regularity)


def _is_padded(text: IO[str], separator: str) -> bool:
    with suppress(csv.Error):
        rows = islice(csv.reader(text, delimiter=separator), HEAD_ROWS)
        return any(cell.startswith(" ") and cell.strip() for row in rows for cell in row)
    return False


def _records(text: IO[str], separator: str, file: Path, options: ReadOptions) -> Iterator[Record]:
    # Strict, since an unclosed quote would otherwise swallow the rows after it.
    reader = csv.reader(text, delimiter=separator, skipinitialspace=not options.keep_spaces, strict=True)
    line = 1
    try:
        for cells in reader:
            if line > 1 or not re.fullmatch("sep=.?", separator.join(cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{file}, line {line} has a stray quote or an overlong value: {error}.") from error
