"""The options of the commands for texts, images and series."""

from dataclasses import dataclass
from typing import Annotated, Literal

from leadline._cli.options import Repeated, SearchOptions, group

_hiding, _input = group("Hiding"), group("What the model gets")
Channels = Annotated[Literal["first", "last"] | None, _input("Where the axis of channels is.")]
Flatten = Annotated[bool, _input("Each input as one row. A fitted estimator gets that anyway.", "--flatten")]


@dataclass(frozen=True)
class UnitSearchOptions(SearchOptions):
    hide: Annotated[
        float | None, _hiding("How likely each part is hidden. Default: 0.5, or more if that is too weak.", metavar="P")
    ] = None


@dataclass(frozen=True)
class TextOptions:
    fill: Annotated[
        Literal["mask", "delete", "corpus", "language-model"] | None,
        _hiding("In place of a hidden word: mask, delete, corpus or language-model.", metavar="NAME"),
    ] = None
    mask_token: Annotated[str | None, _hiding("Default: the model's unknown token, or UNK.", metavar="TEXT")] = None
    language_model: Annotated[str | None, _hiding("A Hugging Face name or folder.", metavar="NAME")] = None
    words: Annotated[str | None, _hiding("A regular expression for what counts as a word.", metavar="REGEX")] = None


@dataclass(frozen=True)
class SegmentOptions:
    segments: Annotated[
        str | None, _hiding("slic, felzenszwalb, quickshift, grid, ROWSxCOLUMNS, or a .npy of labels.", metavar="HOW")
    ] = None
    n_segments: Annotated[int, _hiding("About how many segments.", metavar="N")] = 16
    fill: Annotated[str | None, _hiding("mean, blur, a number, R,G,B, or a file of backgrounds.", metavar="HOW")] = None


@dataclass(frozen=True)
class PixelOptions:
    colour: Annotated[Literal["grey", "rgb"] | None, _input("Default: as the file is.", "--colour", "--color")] = None
    size: Annotated[str | None, _input("Stretch to this width and height, as in 28x28.", metavar="WxH")] = None
    scale: Annotated[float | None, _input("float32, with this for white. Default: uint8.", metavar="WHITE")] = None
    channels: Channels = None
    flatten: Flatten = False


@dataclass(frozen=True)
class SeriesOptions:
    window: Annotated[int | None, _hiding("The time steps in a window. Default: about a twelfth.", metavar="N")] = None
    fill: Annotated[
        Literal["reference", "interpolate"] | None,
        _hiding("In place of a hidden window: reference or interpolate.", metavar="NAME"),
    ] = None
    channels: Channels = None
    channel_names: Annotated[Repeated, _input("The channels' names, for the rule.", metavar="A,B")] = None
    flatten: Flatten = False
