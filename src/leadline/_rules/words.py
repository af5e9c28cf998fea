"""What counts as a word, in any script."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import regex

from leadline._errors import InputError

Span = tuple[int, int]

_UNSPACED = r"[\w&&[\p{Line_Break=SA}\p{Han}\p{Hiragana}\p{Katakana}\u30fc\uff70]--\p{M}]"
_LETTERS = rf"[\w--{_UNSPACED}]"
_START = rf"[{_LETTERS}--\p{{M}}--\p{{Join_Control}}]"
_JOINER = rf"['\u2019\u00ad\u05f3\u05f4](?={_START})|(?<=\d)[.,](?=\d)"
_SINGLE = rf"(?=[{_UNSPACED}\p{{Extended_Pictographic}}\p{{Regional_Indicator}}])\X"

UNSPACED = regex.compile(_UNSPACED, regex.V1)
WORD = regex.compile(rf"{_START}{_LETTERS}*+(?:(?:{_JOINER}){_LETTERS}++)*+|{_SINGLE}", regex.V1)
WORD_OR_MARK = regex.compile(rf"{WORD.pattern}|(?=\S)\X", regex.V1)


def word_spans(text: str, pattern: regex.Pattern[str] = WORD, most: int | None = None) -> list[Span]:
    """Scripts that are written without spaces go by character, as emoji do.

    >>> word_spans("isn't 3.5, 很好")
    [(0, 5), (6, 9), (11, 12), (12, 13)]
    """
    return list(islice((span for found in pattern.finditer(text) if (span := found.span())[0] < span[1]), most))


def occurrences(word: str, text: str) -> Iterator[Span]:
    """Where `word` stands in the text as it is spelled, and not as a part of a longer word."""
    if (start := text.find(word)) < 0:
        return
    inside = {place for first, stop in word_spans(text, WORD_OR_MARK) for place in range(first + 1, stop)}
    while start >= 0:
        if start not in inside and start + len(word) not in inside:
            yield start, start + len(word)
            start += max(len(word) - 1, 0)
        start = text.find(word, start + 1)


def as_texts(texts: Any, name: str) -> list[str]:
    if isinstance(texts, str | bytes | Mapping) or not isinstance(texts, Iterable) or hasattr(texts, "columns"):
        raise InputError(f"{name} must be several texts, as a list or one column, not a {type(texts).__name__}.")
    listed = list(texts.to_pylist() if hasattr(texts, "to_pylist") else texts)
    for position, text in enumerate(listed):
        if not isinstance(text, str):
            raise InputError(f"{name} must hold only texts, but has {text!r:.40} at position {position}.")
    return list(map(str, listed))
