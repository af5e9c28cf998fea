"""A view as HTML."""

from functools import cache
from typing import Any

from leadline._report.view import Facts, Grid, View


def page(view: View) -> str:
    return str(_environment().get_template("page.html").render(view=view, brief=False))


def fragment(view: View) -> str:
    """For a notebook. Its styles reach nothing outside it."""
    return str(_environment().get_template("view.html").render(view=view, brief=True))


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
    environment.tests["grid"] = lambda block: isinstance(block, Grid)
    environment.tests["facts"] = lambda block: isinstance(block, Facts)
    return environment
