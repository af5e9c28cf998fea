"""How alike the layers of networks are, by linear centered kernel alignment (CKA; Kornblith et al., 2019)."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from leadline._errors import InputError
from leadline._report import Block, Grid, Heatmap
from leadline._results import Report, Row
from leadline._tables import Array
from leadline.inspection._anatomy import OUTPUT, Activations, Anatomy, Layer
from leadline.inspection._reading import read
from leadline.inspection._record import record
from leadline.inspection._rows import by_place, gathered, sample, spaced

MAX_ROW_CELLS, LEAST_ROWS = 4096, 3
MAX_NETS, MAX_MAP_LAYERS, MAP_ROWS = 200, 6, 400


def thinned(activation: Array) -> Array:
    """Rows x places x units, with every unit but perhaps only some places of a feature map or a sequence."""
    _, n_places, n_units = by_place(activation).shape
    return by_place(activation)[:, spaced(n_places, max(MAX_ROW_CELLS // n_units, 1))]


def likeness(activation: Array, most_rows: int) -> Array:
    """How alike the rows look to a layer, as a vector of length 1, or of zeros. CKA is the product of two of these."""
    if len(activation) < LEAST_ROWS:
        raise InputError(f"Comparing networks takes at least {LEAST_ROWS} rows of data, not {len(activation)}.")
    rows = activation[spaced(len(activation), most_rows)].astype(float)
    centred = (rows - rows.mean(axis=0)).reshape(len(rows), -1) * bool(np.ptp(rows, axis=0).any())
    gram = (centred @ centred.T).ravel()
    return np.asarray(gram / (np.linalg.norm(gram) or 1))


def paired(first: Sequence[Layer], second: Sequence[Layer]) -> list[tuple[Layer, Layer]]:
    """By name if one has all the other's names. Else by depth, since Keras numbers its layers across models."""
    ours, theirs = ({layer.name: layer for layer in layers} for layers in (first, second))
    if ours.keys() <= theirs.keys() or theirs.keys() <= ours.keys():
        return [(layer, theirs[name]) for name, layer in ours.items() if name in theirs]
    return [*zip(first[:-1], second[:-1], strict=False), (first[-1], second[-1])]


def similarity_map(nets: Iterable[Any], data: Any, *, names: Sequence[str] | None = None, seed: int = 0) -> Report:
    """How alike many networks are, pair by pair, at up to six depths. It shows runs that found another solution.

    `figures` has each layer's mean similarity, and under "most unusual" the name of the net least like the others.
    """
    readings = [read(net) for net in nets]
    names = [str(name) for name in (range(len(readings)) if names is None else names)]
    if not 2 <= len(readings) <= MAX_NETS or len(names) != len(readings):
        raise InputError(f"A map takes 2 to {MAX_NETS} nets and as many names, not {len(readings)} and {len(names)}.")
    rows, batch_size = sample(readings, data, _all_thinned, seed, MAP_ROWS)
    maps = _maps(readings, (gathered(net, data, _all_thinned, rows, batch_size) for net in readings))
    unusual = names[int(sum(maps.values(), np.zeros(1)).sum(axis=1).argmin())]
    pairs = tuple(np.array(list(combinations(range(len(names)), 2))).T)
    lines = [_line(part, values[pairs], pairs, names) for part, values in maps.items()]
    blocks: list[Block] = [Grid("", ("layer", "least alike", "least", "mean", "most"), lines, 2)]
    blocks += [Heatmap(part, "net", "net", one, names, names, False, (0, 1)) for part, one in maps.items()]
    figures = Row([*((part, float(values[pairs].mean())) for part, values in maps.items()), ("most unusual", unusual)])
    guide = "Similarity is linear CKA: 1 where two layers differ only by the order, sign or rotation of their units."
    title = f"Similarity of {len(names)} networks"
    return Report(title, f"most unusual: {unusual}", tuple(blocks), figures, record(seed=seed, rows=len(rows)), guide)


def _all_thinned(seen: Activations) -> Activations:
    return {name: thinned(array) for name, array in seen.items()}


def _maps(nets: Sequence[Anatomy], activations: Iterable[Activations]) -> dict[str, Array]:
    """For those of the first net's layers that all have. One net's activations are in memory at a time."""
    found: dict[str, list[Array]] = {}
    for net, seen in zip(nets, activations, strict=True):
        layers = [layer for layer in net.layers_as_run(seen) if layer.part_in(seen)]
        if not found:
            first, hidden = layers, [layer for layer in layers[:-1] if layer.name != OUTPUT]
            names = [hidden[at].name for at in spaced(len(hidden), MAX_MAP_LAYERS - 1)]
            found.update((name, []) for name in (*names, OUTPUT))
        parts = {ours.name: theirs.part_in(seen) for ours, theirs in paired(first, layers)} | {OUTPUT: OUTPUT}
        for name, vectors in found.items():
            if part := parts.get(name):
                vectors.append(likeness(seen[part], MAP_ROWS).astype(np.float32))
    whole = {name: np.stack(vectors) for name, vectors in found.items() if len(vectors) == len(nets)}
    return {name: np.clip(vectors @ vectors.T, 0, 1) for name, vectors in whole.items()}


def _line(part: str, values: Array, pairs: tuple[Array, ...], names: Sequence[str]) -> tuple[str, ...]:
    least_alike = " and ".join(names[side[values.argmin()]] for side in pairs)
    return part, least_alike, *(f"{figure:.3f}" for figure in (values.min(), values.mean(), values.max()))
