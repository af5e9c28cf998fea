"""An explained text, image or series, as far as a result needs it to draw its rule."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Passage:
    text: str


@dataclass(frozen=True)
class Picture:
    png: bytes  # RGB, and scaled down where the image is large


@dataclass(frozen=True)
class Traces:
    channels: tuple[str, ...]
    values: tuple[tuple[float | None, ...], ...]  # one tuple for each channel, with None in a gap


Shown = Passage | Picture | Traces


@dataclass(frozen=True)
class Subject:
    """What was explained, and the perturbation that the certificate speaks of."""

    noun: str  # of one unit, such as "word"
    n_units: int
    hiding: str  # what happens to a hidden unit, such as 'replaced by "UNK"'
    hide: float  # the probability of that, for each unit outside the rule
    shown: Shown | None = None
    note: str = ""  # why this perturbation was taken, or why it says little
