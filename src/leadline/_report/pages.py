"""A view as HTML."""

from functools import cache
from typing import Any, get_args

from leadline._report.charts import Chart, Figure, Heatmap
from leadline._report.graphics import layers, path
from leadline._report.pictures import Drawing, Gallery
from leadline._report.view import Block, Matrix, View


def page(view: View) -> str:
    return _render("page.html", view, brief=False)


def fragment(view: View) -> str:
    """For a notebook. Its styles reach nothing outside it."""
    return _render("view.html", view, brief=True)


def _render(template: str, view: View, *, brief: bool) -> str:
    has_matrix = any(isinstance(block, Matrix) for block in view.blocks)
    has_picture = any(isinstance(block, Drawing | Gallery) for block in view.blocks)
    form = _environment().get_template(template)
    return str(form.render(view=view, brief=brief, has_matrix=has_matrix, has_picture=has_picture))


def _paint(figure: Figure) -> Any:
    from leadline._report import plotting  # Matplotlib is slow to import

    if isinstance(figure, Chart):
        return plotting.chart(figure)
    return plotting.heatmap(figure) if isinstance(figure, Heatmap) else plotting.tiles(figure)


@cache
def _environment() -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(layers=layers, path=path, paint=_paint)
    environment.tests["Figure"] = lambda block: isinstance(block, Figure)
    for kind in get_args(Block):
        environment.tests[kind.__name__] = lambda block, kind=kind: isinstance(block, kind)
    return environment
