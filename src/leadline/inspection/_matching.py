"""Puts one network's units in the order and sign of another's, so that their weights can be compared."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from leadline._tables import Array
from leadline.inspection._anatomy import Layer
from leadline.inspection._gates import GATES

MAX_UNITS = 2048  # a wider layer keeps its order
REACH, MAX_FEEDS = 8, 16  # how many layers back a layer's inputs are looked for, and in how many ways


class Matching(NamedTuple):
    """Unit i of the first network is `signs[i]` times unit `order[i]` of the second."""

    order: Array
    signs: Array

    @classmethod
    def unchanged(cls, n_units: int) -> Matching:
        return cls(np.arange(n_units), np.ones(n_units))

    @property
    def n_rearranged(self) -> int:
        return int(np.sum((self.order != np.arange(len(self.order))) | (self.signs < 0)))


class Aligned(NamedTuple):
    """Both layers' weights with a column for each unit."""

    before: Array
    after: Array
    matching: Matching

    @property
    def change(self) -> float:
        size = max(np.linalg.norm(self.before), np.linalg.norm(self.after))
        return float(np.linalg.norm(self.after - self.before) / size) if size else 0.0

    @property
    def unit_changes(self) -> Array:
        """Against the size of a typical unit."""
        size = max(np.linalg.norm(self.before), np.linalg.norm(self.after)) / np.sqrt(self.before.shape[1])
        return np.asarray(np.linalg.norm(self.after - self.before, axis=0) / (size or 1))


def align(pairs: Sequence[tuple[Layer, Layer]]) -> list[Aligned | None]:
    """None for layers of different shapes. Where matching brings the networks no closer, units keep their places."""
    matched, plain = _aligned(pairs, matches=True), _aligned(pairs, matches=False)
    return min(plain, matched, key=lambda layers: sum(layer.change for layer in layers if layer))


def _aligned(pairs: Sequence[tuple[Layer, Layer]], matches: bool) -> list[Aligned | None]:
    layers: list[Aligned | None] = []
    earlier: list[Matching] = []
    last = max((number for number, (layer, _) in enumerate(pairs) if layer.kind != "other"), default=0)
    for number, (before, after) in enumerate(pairs):
        if before.shapes != after.shapes:
            layers.append(None)
        elif before.kind == "other":
            layers.append(_following(before, after, earlier))
        else:  # the last layer's units are the outputs, whose order has a meaning
            layers.append(aligned := _matched(before, after, earlier, matches and number < last))
            earlier = [*earlier, aligned.matching][-REACH:]
    return layers


def _following(before: Layer, after: Layer, earlier: Sequence[Matching]) -> Aligned:
    """A layer with a few values for each unit, such as a normalization, takes the matching of the one before it."""
    if not earlier or set(before.shapes.values()) != {earlier[-1].order.shape}:
        first, second = (
            np.concatenate([one.arrays[name].ravel() for name in before.arrays]) for one in (before, after)
        )
        return Aligned(first[:, None].astype(float), second[:, None].astype(float), Matching.unchanged(1))
    order, signs = earlier[-1]
    rows = []
    for name, array in before.arrays.items():
        ways = np.stack([after.arrays[name][order], after.arrays[name][order] * signs])  # a scale keeps its sign
        rows.append(ways[np.linalg.norm(ways - array, axis=1).argmin()])
    return Aligned(np.stack(list(before.arrays.values())).astype(float), np.stack(rows), earlier[-1])


def _matched(before: Layer, after: Layer, earlier: Sequence[Matching], matches: bool) -> Aligned:
    n_units, first = before.n_units, _by_unit(before, _incoming(before))
    free = matches and n_units <= MAX_UNITS

    def misfit(second: Array) -> float:
        return float(_distances(first, second)[0].min(axis=1).sum() if free else np.linalg.norm(first - second))

    ways = [_by_unit(after, incoming) for incoming in _fed(after, earlier)]
    second = min(ways, key=misfit) if len(ways) > 1 else ways[0]
    matching = Matching.unchanged(n_units)
    if free:
        distances, signs = _distances(first, second)
        rows, order = linear_sum_assignment(distances - 1e-9 * np.eye(n_units))  # twins stay where they are
        matching = Matching(order, signs[rows, order])
    if before.kind == "recurrent":
        first = np.concatenate([first, _by_unit(before, before.arrays["state_weight"])], axis=1)
        recalled = after.arrays["state_weight"][matching.order] * matching.signs[:, None]
        second = np.concatenate([second, _by_unit(after, recalled)], axis=1)
    second = second[..., matching.order]
    second[0] *= matching.signs
    return Aligned(first.reshape(-1, n_units), second.reshape(-1, n_units), matching)


def _incoming(layer: Layer) -> Array:
    """A row for each input, and then the rows of the bias."""
    width = layer.main.shape[-1]
    return np.vstack([layer.main.reshape(-1, width), layer.arrays.get("bias", np.zeros(width)).reshape(-1, width)])


def _by_unit(layer: Layer, matrix: Array) -> Array:
    """Gates x rows x units. The first gate is the candidate, which alone changes sign with its unit."""
    gates = matrix.reshape(len(matrix), -1, layer.n_units).swapaxes(0, 1)
    return np.roll(gates, -GATES[len(gates)].index("candidate"), axis=0).astype(float)


def _distances(first: Array, second: Array) -> tuple[Array, Array]:
    """Between all pairs of units, with the better sign. Unsquared, so that one changed unit displaces no others."""
    products = first.swapaxes(1, 2) @ second
    squares = np.square(first).sum(axis=(0, 1))[:, None] + np.square(second).sum(axis=(0, 1))
    shared = np.abs(products[0]) + products[1:].sum(axis=0)
    return np.sqrt(np.maximum(squares - 2 * shared, 0)), np.where(products[0] < 0, -1.0, 1.0)


def _fed(layer: Layer, earlier: Sequence[Matching]) -> Iterator[Array]:
    """The layer's incoming weights under each way that earlier layers could feed it, since the wiring is not known."""
    incoming, n_rows = _incoming(layer), layer.main.size // layer.main.shape[-1]
    yield incoming
    n_inputs, n_places = layer.main.shape[-2], n_rows // layer.main.shape[-2]
    feeds = (feed for feed in _feeds(n_inputs, earlier, layer.kind == "dense") if feed.n_rearranged)
    for feed in islice(feeds, 0 if layer.kind == "embedding" else MAX_FEEDS):
        order, signs = _joined([feed] * n_places)
        fed = np.vstack([incoming[order] * signs[:, None], incoming[n_rows:]])
        yield fed
        if (signs < 0).any():  # a mirrored sigmoid is 1 minus the original, and the bias makes up for the 1
            shifted = fed.copy()
            shifted[n_rows] += incoming[order[signs < 0]].sum(axis=0)
            yield shifted


def _feeds(n_inputs: int, earlier: Sequence[Matching], flattens: bool) -> Iterator[Matching]:
    for order, signs in reversed(earlier):
        n_places, rest = divmod(n_inputs, len(order))
        if not rest and (flattens or n_places == 1):
            yield _joined([Matching(order, signs)] * n_places)
            if n_places > 1:  # PyTorch flattens channel by channel
                yield Matching((order[:, None] * n_places + np.arange(n_places)).ravel(), signs.repeat(n_places))
    for size in (2, 3, 4):
        yield from (
            _joined(some) for some in combinations(earlier, size) if sum(len(m.order) for m in some) == n_inputs
        )


def _joined(matchings: Sequence[Matching]) -> Matching:
    starts = np.cumsum([0, *(len(one.order) for one in matchings)])
    order = np.concatenate([one.order + start for one, start in zip(matchings, starts, strict=False)])
    return Matching(order, np.concatenate([one.signs for one in matchings]))
