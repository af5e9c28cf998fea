"""What solutions show."""

from collections.abc import Iterator

import numpy as np

from leadline._report import Block, Chart, Grid, Heatmap, Note, Series, View, percent
from leadline._results.grid import Axis, places_at, values_at
from leadline._results.solutions import Course, Solutions
from leadline._results.value_views import counted, values_grid
from leadline._rules import Between, Near, name_text, prediction_text, value_text
from leadline._tables import Array

MAX_LINES, MAX_DOTS, MAX_NAMES = 200, 20_000, 200
GUIDE = (
    "The function was put to the points of the grid one by one. Nothing is known of what lies between them. A branch "
    "is a run of solutions that are neighbours on the grid."
)


def solutions_view(found: Solutions) -> View:
    domains = [(name_text(name), str(axis), f"{axis.size:,}") for name, axis in found.domains.items()]
    blocks: list[Block] = [Note(" ".join(_message(found))), *_plots(found)]
    if len(found):
        blocks.append(_branches(found) if len(found._runs[0]) < len(found) else _listing(found))
    blocks.append(Grid("Grid", ("variable", "domain", "values"), domains, n_text_columns=2))
    badge = counted(found.count, "solution") + " so far, incomplete" * (not found.complete)
    record = {"Points checked": f"{found.n_checked:,}", "Made by": f"leadline {found.version}"}
    return View(
        f"Target: {prediction_text(found.target)}", badge, bool(found) and found.complete, blocks, record, GUIDE
    )


def _message(found: Solutions) -> Iterator[str]:
    if found.complete:
        yield f"Checked the whole grid of {counted(found.n_points, 'point')}."
    else:
        yield (
            f"The budget ran out after the first {found.n_checked:,} of {found.n_points:,} points "
            f"({percent(found.n_checked / found.n_points)}), so there may be more solutions. Raise it, or take "
            "larger steps."
        )
    if found.complete and not found:
        yield "None has the target. A solution may lie between them: take smaller steps, or Near(value, tolerance)."
    if len(found) < found.count:
        kept = f"only the first {len(found):,}" if len(found) else "none"
        yield f"All were counted, but {kept} were kept. Raise keep for more."
    if found.n_rounded:
        yield f"Rounding error was allowed for in {counted(found.n_rounded, 'solution')}."
    if found.n_undefined:
        yield f"The function is undefined at {counted(found.n_undefined, 'point')}."


def _listing(found: Solutions) -> Grid:
    rows = found._decoded(found.points[:MAX_LINES])
    return values_grid("Solutions", rows, list(found.domains), n_unlisted=len(found) - len(rows))


def _branches(found: Solutions) -> Grid:
    along, n_branches = found._along or "", len(found._runs[0])
    others = [name for name in found._varying if name != along]
    lines = [
        [str(number), *map(value_text, [*map(first.__getitem__, others), first[along], last[along]]), f"{size:,}"]
        for number, (first, last, size) in enumerate(found._first_branches(MAX_LINES), 1)
    ]
    header = ["", *map(name_text, others), f"{name_text(along)} from", "to", "solutions"]
    title = f"{n_branches:,} branch{'es' * (n_branches != 1)}"
    return Grid(
        title,
        header,
        lines,
        len(header) - 1,
        len(header),
        n_branches - len(lines),
        "The result's .branches has them all.",
    )


def _plots(found: Solutions) -> Iterator[Block]:
    names = sorted(found._varying, key=lambda name: found.domains[name].is_numeric)
    axes = [found.domains[name] for name in names]
    if found.course is not None and len(names) == 1:
        yield _course(found, found.course, names[0])
    elif len(found) and 1 <= len(names) <= 2 and all(axis.is_numeric or axis.size <= MAX_NAMES for axis in axes):
        yield _dots(found, *names) if len(names) == 2 and axes[1].is_numeric else _cells(found, names)


def _course(found: Solutions, course: Course, name: str) -> Chart:
    x, y = values_at(found.domains, course.points)[name], course.outputs
    order, ends = np.argsort(x), np.array([x.min(), x.max()])
    series = [Series("the function", x[order], y[order])]
    series.append(Series("solutions", x[course.solved], y[course.solved], style="points"))
    series += [Series("the target", ends, np.full(2, level), style="dashed") for level in _levels(found.target)]
    return Chart("The function and its solutions", name_text(name), "output", series)


def _levels(target: object) -> list[float]:
    if isinstance(target, Between):
        return [bound for bound in (target.low, target.high) if bound is not None]
    return [target.value] if isinstance(target, Near) else [target] if isinstance(target, int | float) else []


def _dots(found: Solutions, across: str, up: str) -> Chart:
    points, axis = found.points, found.domains[across]
    if len(points) > MAX_DOTS:  # at random, since every so-manieth would draw stripes
        points = np.random.default_rng(0).choice(points, MAX_DOTS, replace=False)
    values = values_at(found.domains, points)
    x = values[across] if axis.is_numeric else places_at(found.domains, points)[across]
    title = "Where the solutions lie" + f": {len(points):,} of {found.count:,}" * (len(points) < found.count)
    series = [Series("", x, values[up], style="points")]
    return Chart(title, name_text(across), name_text(up), series, x_names=() if axis.is_numeric else _names(axis))


def _cells(found: Solutions, names: list[str]) -> Heatmap:
    """A long axis is drawn in stretches, each named by its first value."""
    places, axes = places_at(found.domains, found.points), [found.domains[name] for name in names]
    cells = np.zeros([len(_starts(axis)) for axis in axes])
    where = (_starts(axis).searchsorted(places[name], "right") - 1 for name, axis in zip(names, axes, strict=True))
    np.add.at(cells, tuple(where), 1)
    down = (name_text(names[1]), _names(axes[1])) if len(names) == 2 else ("", [""])
    values, limits = np.atleast_2d(cells.T), (0, float(cells.max()))
    return Heatmap("Solutions by value", name_text(names[0]), down[0], values, _names(axes[0]), down[1], False, limits)


def _starts(axis: Axis) -> Array:
    return np.arange(0, axis.size, -(-axis.size // MAX_NAMES))


def _names(axis: Axis) -> list[str]:
    return list(map(value_text, axis.at(_starts(axis)).tolist()))
