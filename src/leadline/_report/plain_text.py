"""A view as Markdown."""

import re
from collections.abc import Iterator, Sequence

from leadline._report.characters import Characters
from leadline._report.charts import Chart, Heatmap, Tiles
from leadline._report.pictures import Excerpt, Gallery, Photo, Plot
from leadline._report.view import Bars, Block, Curve, Facts, Grid, Matrix, View

_MARKUP = re.compile(r"[\\`*_\[\]<>|&~#$@]|:(?=//)|(?<=www)\.")


def markdown(view: View) -> str:
    blocks = [*view.blocks, Facts(view.record)]
    parts = [f"# {_text(view.title)} ({_text(view.badge)})", *(part for block in blocks for part in _parts(block))]
    return "\n\n".join(parts) + "\n"


def _parts(block: Block) -> Iterator[str]:
    match block:
        case Matrix():
            yield from _matrix(block)
        case Curve() | Chart() | Heatmap() | Tiles():
            pass  # a table has their figures
        case Excerpt():
            pieces = (f"⟦**{_text(text)}**⟧" if step else _text(text) for text, step in _one_line(block))
            yield f"> “{''.join(pieces)}”"  # the quotation mark keeps the text from starting a list
        case Photo() | Plot():
            # As code, since many viewers drop an image that is written into the file; as ASCII, to line up in any font.
            lines = Characters(block).lines(80, plain=True)
            yield "\n".join(f"    {line.plain}".rstrip() for line in lines)
        case Gallery():
            cards, others = block.first(block.total)
            for caption, drawing in cards:
                yield from (f"## {_text(caption)}", *_parts(drawing))
            yield from filter(None, [others])
        case Bars():
            yield from _parts(block.grid())
        case Grid():
            yield from [f"## {_text(block.title)}"] * bool(block.title)
            yield _table(block.header, block.lines, block.n_text_columns)
            yield from [f"… and {block.n_unlisted:,} more."] * bool(block.n_unlisted)
        case Facts():
            yield "\n".join(f"- **{_text(name)}:** {_text(value)}" for name, value in block.facts.items())
        case _:
            yield from [f"## {_text(block.title)}"] * bool(block.title)
            yield _text(block.text)


def _one_line(excerpt: Excerpt) -> list[tuple[str, int]]:
    return [(re.sub(r"\s+", " ", text), step) for text, step in excerpt.pieces(2000)]


def _matrix(matrix: Matrix) -> Iterator[str]:
    """With each rule as one text: Markdown cannot scroll a table with a column for every feature."""
    lines = [(str(n), row.text, *(", ".join(f) for f in row.figures)) for n, row in enumerate(matrix.rows, 1)]
    yield _table(("", "rule", *matrix.figures), [*lines, ("all", "", *matrix.figures.values())], 3)
    for number, row in enumerate(matrix.rows, 1):
        for block in row.details:
            if isinstance(block, Grid):
                yield f"## Rule {number}: {_text(block.title)}"
                yield _table(block.header, block.lines, block.n_text_columns)


def _table(header: Sequence[str], lines: Sequence[Sequence[str]], n_text_columns: int) -> str:
    rules = ["---" if number < n_text_columns else "--:" for number in range(len(header))]
    return "\n".join(
        f"| {' | '.join(cells)} |" for cells in [map(_text, header), rules, *(map(_text, c) for c in lines)]
    )


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.splitlines()))
