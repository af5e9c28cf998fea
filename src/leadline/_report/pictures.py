"""An explained text, image or series with its rule marked, as plain data, and the part of it that a screen holds."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from leadline._rules import visible
from leadline._tables import Array

# Controls, halves of surrogate pairs, and marks that turn the text around. Joiners stay: some scripts need them.
_UNSAFE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
MAX_NUMBERED = 30


class Mark(NamedTuple):
    start: int
    stop: int
    step: int


@dataclass(frozen=True)
class Excerpt:
    text: str
    marks: Sequence[Mark]

    def pieces(self, room: int) -> list[tuple[str, int]]:
        """Stretches of text, each with its step or 0. A text longer than `room` is cut down around its marks."""
        reach = room if len(self.text) <= room else max(room // (2 * len(self.marks) or 1), 12)
        pieces, at = [], 0
        for start, stop, step in sorted(self.marks):
            if at <= start < stop <= len(self.text):
                pieces.append((_abridged(self.text[at:start], reach if at else 0, reach), 0))
                pieces.append((_abridged(self.text[start:stop], room, 0), step))
                at = stop
        pieces.append((_abridged(self.text[at:], reach, 0), 0))
        return [(inert(text), step) for text, step in pieces if text]


def inert(text: str) -> str:
    return _UNSAFE.sub(lambda found: visible(found[0]), text)


def _abridged(text: str, head: int, tail: int) -> str:
    """Cut at spaces, in scripts that have them."""
    if len(text) <= head + tail + 3:
        return text
    start, end = text[:head], text[len(text) - tail :]
    return " ".join(filter(None, [start.rpartition(" ")[0] or start, "…", end.partition(" ")[2] or end]))


@dataclass(frozen=True, eq=False)
class Photo:
    pixels: Array  # RGB
    steps: Array  # for each place the step that keeps it, or 0; of any resolution

    def resized(self, height: int, width: int) -> Photo:
        from PIL import Image

        shrinking = width < self.pixels.shape[1]
        method = Image.Resampling.BOX if shrinking else Image.Resampling.NEAREST
        rows, columns = spread(self.steps.shape[0], height), spread(self.steps.shape[1], width)
        pixels = np.asarray(Image.fromarray(self.pixels).resize((width, height), method))
        return Photo(pixels, self.steps[np.ix_(rows, columns)])

    def centres(self) -> Iterator[tuple[int, int, int]]:
        """Each step with the row and column of a place well inside its part, which may be a ring or in pieces."""
        for step in range(1, min(int(self.steps.max()), MAX_NUMBERED) + 1):
            inside = self.steps == step
            core = inside & ~rim(inside, max(max(inside.shape) // 40, 1))
            if len(places := np.argwhere(core if core.any() else inside)):
                row, column = places[np.square(places - places.mean(axis=0)).sum(axis=1).argmin()].tolist()
                yield step, row, column


def fitted(shape: Sequence[int], height: int, width: int) -> tuple[int, int]:
    """The largest size with the proportions of `shape` within these bounds."""
    scale = min(height / shape[0], width / shape[1])
    return max(round(shape[0] * scale), 1), max(round(shape[1] * scale), 1)


def spread(length: int, count: int) -> Array:
    """The middle of each of `count` equal parts of `range(length)`."""
    return (2 * np.arange(count) + 1) * length // (2 * count)


def rim(labels: Array, reach: int) -> Array:
    """The places that have another label `reach` places away. Beyond the border the label is 0."""
    (height, width), padded = labels.shape, np.pad(labels, reach)
    shifts = (0, reach, 2 * reach)
    others = [padded[top : top + height, left : left + width] != labels for top in shifts for left in shifts]
    return np.asarray(np.logical_or.reduce(others))


@dataclass(frozen=True, eq=False)
class Trace:
    name: str
    values: Array  # NaN in a gap
    marks: Sequence[Mark]

    def bounds(self) -> tuple[str, str]:
        known = self.values[~np.isnan(self.values)]
        if not len(known):
            return "", ""
        pairs = ((f"{known.min():.{digits}g}", f"{known.max():.{digits}g}") for digits in range(4, 18))
        return next((pair for pair in pairs if pair[0] != pair[1]), (f"{known[0]:.4g}",) * 2)

    def envelope(self, count: int) -> tuple[Array, Array]:
        """The lowest and highest level, from 0 to 1, in at most `count` stretches. So no spike is lost."""
        halves = self.values / 2  # their range cannot overflow
        low, high = np.fmin.reduce(halves), np.fmax.reduce(halves)
        levels = (halves - low) / (high - low) if high > low else halves * 0 + 0.5
        starts = np.unique(np.arange(count) * len(levels) // count)
        return np.fmin.reduceat(levels, starts), np.fmax.reduceat(levels, starts)


@dataclass(frozen=True)
class Plot:
    traces: Sequence[Trace]  # of one length, and not empty

    def chosen(self, room: int) -> tuple[list[Trace], str]:
        """At most `room` traces, marked ones first but in their own order, and a line about the others."""
        ranked = sorted(range(len(self.traces)), key=lambda number: not self.traces[number].marks)
        n_marked = sum(bool(self.traces[number].marks) for number in ranked[room:])
        others = f"Channels not drawn: {len(ranked) - room:,}, {n_marked or 'none'} of them in the rule."
        return [self.traces[number] for number in sorted(ranked[:room])], others * (len(ranked) > room)


Drawing = Excerpt | Photo | Plot


@dataclass(frozen=True)
class Gallery:
    """The first few of `total` drawings, each with its caption."""

    cards: Sequence[tuple[str, Drawing]]
    total: int

    def first(self, room: int) -> tuple[Sequence[tuple[str, Drawing]], str]:
        cards = self.cards[:room]
        return cards, f"The first {len(cards)} of {self.total:,} are drawn." * (len(cards) < self.total)
