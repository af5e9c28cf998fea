"""What a page needs to draw an image or a series, with no file beside it."""

import numpy as np

from leadline._report.pictures import Photo, Trace, fitted, rim
from leadline._report.png import png_address

AMBER, INK, VEIL = (255, 197, 61, 255), (20, 20, 20, 200), (118, 118, 118, 190)


def layers(photo: Photo, side: int) -> tuple[str, str]:
    """The image, and a sheet to lay over it that veils what the rule leaves free and outlines the rest."""
    pixels, steps = photo.pixels, photo.resized(*fitted(photo.pixels.shape, side, side)).steps
    if max(pixels.shape[:2]) > side:
        pixels = photo.resized(*steps.shape).pixels
    sheet, kept = np.zeros((*steps.shape, 4), np.uint8), steps > 0
    if kept.any():
        sheet[~kept] = VEIL
        sheet[rim(steps, 1) & ~kept] = INK
        sheet[(rim(steps, 1) | rim(kept, 2)) & kept] = AMBER
    return png_address(pixels), png_address(sheet)


def path(trace: Trace, count: int) -> str:
    """An SVG path in a box of 1000 by 100, broken at gaps. A step's value lies in the middle of its share."""
    lows, highs = trace.envelope(count)
    moves, joined = [], False
    for number, (low, high) in enumerate(zip(lows.tolist(), highs.tolist(), strict=True)):
        if not np.isnan(low):
            point = f"{1000 * (number + 0.5) / len(lows):.1f} {94 - 88 * low:.1f}"
            moves.append(f"L{point}" if joined else f"M{point}h0")  # h0 draws a lone value as a dot
            moves.append(f"V{94 - 88 * high:.1f}" * (high > low))
        joined = not np.isnan(low)
    return "".join(moves)
