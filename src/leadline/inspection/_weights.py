"""Plots of a network's weights."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from leadline._errors import InputError
from leadline._report import Block, Chart, Grid, Series, Tiles
from leadline._results import Report, Row
from leadline._tables import Array
from leadline.inspection import _tokens
from leadline.inspection._anatomy import Layer
from leadline.inspection._gates import GATES
from leadline.inspection._reading import read
from leadline.inspection._record import record
from leadline.inspection._showing import MAX_SIDE, MAX_TILES, chosen, corner, first_of, overview, shape

MAX_TABLE, MAX_KERNEL_INPUTS = (12, 8), 4


def weights(net: Any, *, parts: str | Collection[str] | None = None) -> Report:
    """A table of the layers, and plots of up to 16 of them, or of those named in `parts`.

    Where an embedding feeds the next layer, it also shows what each token adds to that layer at each position.

    >>> from sklearn.neural_network import MLPRegressor
    >>> weights(MLPRegressor(hidden_layer_sizes=[4]).partial_fit([[0, 1]], [1])).figures
    {'layers': 2, 'weights': 17}
    """
    anatomy = read(net)
    if not (layers := {layer.name: layer for layer in anatomy.layers}):
        raise InputError(f"The {anatomy.name} has no weights.")
    with_matrices = [name for name, layer in layers.items() if layer.main.ndim > 1]
    drawn = chosen(with_matrices if parts is None else list(layers), parts)
    header = ("layer", "kind", "shape", "weights", "typical size", "largest")
    with np.errstate(invalid="ignore", over="ignore"):  # a network that diverged is worth a look too
        blocks = overview(header, list(map(_line, layers.values())), 3, len(drawn))
        blocks += [block for name in drawn for block in _plots(layers[name], anatomy.layers, anatomy.token_word)]
    figures = Row([("layers", len(layers)), ("weights", sum(array.size for array in anatomy.weights.values()))])
    guide = "Shapes have the inputs before the outputs, whatever the library. A typical size is a root mean square."
    badge = f"{figures['weights']:,} weights"
    return Report(f"Weights of the {anatomy.name}", badge, tuple(blocks), figures, record(), guide)


def _line(layer: Layer) -> tuple[str, ...]:
    main, n_weights = layer.main, sum(array.size for array in layer.arrays.values())
    sizes = np.linalg.norm(main) / np.sqrt(main.size), np.abs(main).max()
    return layer.name, layer.kind, shape(main.shape), f"{n_weights:,}", *(f"{size:.3g}" for size in sizes)


def _plots(layer: Layer, layers: Sequence[Layer], word: str) -> Iterator[Block]:
    match layer.kind:
        case "embedding":
            yield corner(layer.name, "dimension", word, layer.main, _numbered(len(layer.main)))
            if fed := _tokens.fed_by(layer, layers):
                yield from _by_token(_tokens.contributions(layer, fed), fed.name, word)
        case "convolution":
            yield _kernels(layer)
        case "recurrent":
            yield from _gates(layer)
        case "dense":
            yield _dense(layer)
        case _:
            yield corner(layer.name, "", "", layer.main.reshape(-1, layer.main.shape[-1]))


def _numbered(count: int) -> list[str]:
    return list(map(str, range(min(count, MAX_SIDE))))


def _dense(layer: Layer) -> Block:
    if layer.n_units == 1:
        values = layer.main[: MAX_SIDE**2 // 4, 0].copy()
        series = [Series("weight", np.arange(len(values)), values, style="points")]
        return Chart(layer.name + first_of(len(layer.main), len(values)), "input", "weight", series)
    if "bias" not in layer.arrays or len(layer.main) >= MAX_SIDE:
        return corner(layer.name, "unit", "input", layer.main)
    names = [*_numbered(len(layer.main)), "bias"]
    return corner(layer.name, "unit", "input", np.vstack([layer.main, layer.arrays["bias"]]), names)


def _by_token(added: Array, fed: str, word: str) -> Iterator[Block]:
    single = added.shape[2] == 1
    values = added[..., 0] if single else np.linalg.norm(added, axis=2)
    title = f"{'What' if single else 'How much'} each {word} adds to {fed}"
    yield corner(title, "position", word, values, _numbered(len(values)))
    if len(values) <= MAX_TABLE[0] and values.shape[1] <= MAX_TABLE[1]:
        header = (word, *(f"position {position}" for position in range(values.shape[1])))
        yield Grid(title, header, [(str(token), *(f"{v:z.2f}" for v in row)) for token, row in enumerate(values)], 1)


def _kernels(layer: Layer) -> Block:
    height, width, n_inputs, n_units = layer.main.shape
    if height * width == 1:
        return corner(layer.name, "filter", "input channel", layer.main[0, 0])
    inputs = range(min(n_inputs, MAX_KERNEL_INPUTS))
    places = [(unit, channel) for unit in range(min(n_units, MAX_TILES // len(inputs))) for channel in inputs]
    images = np.stack([layer.main[:, :, channel, unit] for unit, channel in places])
    names = [f"filter {unit}" + f", in {channel}" * (n_inputs > 1) for unit, channel in places]
    some = f" ({len(places)} of {n_inputs * n_units:,})" * (len(places) < n_inputs * n_units)
    return Tiles(f"Kernels of {layer.name}{some}", images, names)


def _gates(layer: Layer) -> Iterator[Block]:
    gates = GATES[layer.main.shape[1] // layer.n_units]
    for name, source in (("input_weight", "input"), ("state_weight", "state")):
        by_gate = np.stack(np.split(layer.arrays[name], len(gates), axis=1))
        shown = by_gate[:, : MAX_SIDE // 2, : MAX_SIDE // 2].copy()
        cut = f" (the first {shape(shown.shape[1:])})" * (shown.shape != by_gate.shape)
        yield Tiles(f"{layer.name}: from the {source} (down) to each gate's units (across){cut}", shown, gates)
