"""What changed inside a network, and how that lines up with its changed predictions."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from leadline._errors import InputError
from leadline._results.network_diff import SAME, LayerChange, NetworkDiff, TokenMove, UnitMove
from leadline._tables import Array
from leadline.inspection import _tokens
from leadline.inspection._anatomy import OUTPUT, Activations, Anatomy, Layer
from leadline.inspection._matching import MAX_UNITS, Aligned, align
from leadline.inspection._reading import read
from leadline.inspection._record import check_tolerance, record
from leadline.inspection._rows import by_place, count, gathered, sample
from leadline.inspection._similarity import likeness, paired, thinned

SIMILARITY_ROWS, MAX_MOVES, LAYER_MOVES = 1000, 10, 3
DEFAULT_TOLERANCE = 0.05  # of the standard deviation of the first network's outputs


def diff(
    before: Any, after: Any, data: Any, *, classes: bool | None = None, tolerance: float | None = None, seed: int = 0
) -> NetworkDiff:
    """Compare two networks layer by layer, whatever the order and sign of their units.

    A prediction has changed where the class has, or where a number moved by more than `tolerance`: by default 5% of
    the outputs' standard deviation. Pass `classes=True` for a network that puts out logits, which pass for numbers.

    >>> from sklearn.neural_network import MLPRegressor
    >>> import copy
    >>> x = np.random.default_rng(0).normal(size=(200, 3))
    >>> before = MLPRegressor(hidden_layer_sizes=[8], random_state=0).partial_fit(x, x.sum(axis=1))
    >>> after = copy.deepcopy(before)
    >>> after.coefs_[0][:, 6] += 1
    >>> [(move.layer, move.unit) for move in diff(before, after, x).units]
    [('hidden1', 6)]
    """
    nets = read(before), read(after)
    keep = partial(_kept, {layer.name: layer for net in nets for layer in net.layers})
    chosen = sample(nets, data, keep, seed)
    first, second = (_Side.of(net, gathered(net, data, keep, *chosen)) for net in nets)
    as_classes = all(net.classifies for net in nets) if classes is None else classes
    changed, tolerance = _changed(first, second, as_classes, tolerance)
    pairs = paired(first.layers, second.layers)
    layers, tokens, units = [], list[TokenMove](), list[UnitMove]()
    for (ours, theirs), aligned in zip(pairs, align(pairs), strict=True):
        outputs = first.output_of(ours), second.output_of(theirs)
        layers.append(_layer_change(ours.name, outputs, aligned))
        if ours.kind == theirs.kind == "embedding" and len(ours.main) == len(theirs.main):
            tokens += _token_moves(first, second, ours, theirs, changed)
        elif aligned and ours.kind != "other":
            units += _unit_moves(ours.name, aligned, outputs, changed)
    if all(layer.name != OUTPUT for layer in layers):
        layers.append(_layer_change(OUTPUT, (first.seen[OUTPUT], second.seen[OUTPUT]), None))
    return NetworkDiff(
        layers=tuple(layers),
        tokens=tuple(sorted(tokens, key=lambda move: -move.distance)[:MAX_MOVES]),
        units=tuple(sorted(units, key=lambda move: -move.distance)[:MAX_MOVES]),
        n_rows=len(changed),
        n_changed=int(changed.sum()),
        tolerance=tolerance,
        alike_in_shape=len(pairs) == len(first.layers) == len(second.layers) and _all_alike(pairs),
        token_word=nets[0].token_word,
        notes=tuple(_notes(first, second, pairs, len(chosen[0]), count(data))),
        record=record(before=nets[0].name, after=nets[1].name, seed=seed),
    )


@dataclass(frozen=True)
class _Side:
    net: Anatomy
    layers: list[Layer]
    seen: Activations

    @classmethod
    def of(cls, net: Anatomy, seen: Activations) -> _Side:
        if broken := [name for name, weight in net.weights.items() if not np.isfinite(weight).all()]:
            raise InputError(f"{broken[0]} of the {net.name} is not finite, so the networks cannot be compared.")
        return cls(net, net.layers_as_run(seen), seen)

    def output_of(self, layer: Layer) -> Array | None:
        return self.seen.get(layer.part_in(self.seen) or "")

    def classes(self) -> Array:
        scores = self.seen[OUTPUT]
        codes = scores.argmax(axis=2) if scores.shape[2] > 1 else scores[..., 0] > 0.5 * self.net.classifies
        return np.asarray(codes, int)

    def places(self, embedding: Layer) -> Array:
        """Where the tokens lie: by what they add to the next layer, so that only directions that it reads count."""
        fed, found = _tokens.fed_by(embedding, self.layers), self.seen.get(f"{embedding.name}/keys")
        if fed is None or found is None or len(fed.main) // embedding.n_units not in (1, found.shape[1]):
            return embedding.main
        return _tokens.contributions(embedding, fed).reshape(len(embedding.main), -1)


def _kept(layers: dict[str, Layer], seen: Activations) -> Activations:
    parts = {layer.part_in(seen) for layer in layers.values()}
    embedded = [name for name, layer in layers.items() if layer.kind == "embedding" and name in seen]
    kept = {name: thinned(array) for name, array in seen.items() if name in parts and name != OUTPUT}
    return kept | {f"{name}/keys": _tokens.keys(seen[name]) for name in embedded} | {OUTPUT: by_place(seen[OUTPUT])}


def _changed(first: _Side, second: _Side, as_classes: bool, tolerance: float | None) -> tuple[Array, float | None]:
    ours, theirs = first.seen[OUTPUT], second.seen[OUTPUT]
    if as_classes and ours.shape[:2] == theirs.shape[:2]:
        if tolerance is not None:
            raise InputError("tolerance is for numbers. Pass classes=False to compare the outputs as numbers.")
        labels = [side.classes() for side in (first, second)]
        if first.net.classes and second.net.classes:
            labels = [np.array(s.net.classes, object)[codes] for s, codes in zip((first, second), labels, strict=True)]
        return (labels[0] != labels[1]).any(axis=1), None
    if ours.shape != theirs.shape:
        raise InputError(f"The networks' outputs differ in shape: {ours.squeeze().shape} and {theirs.squeeze().shape}.")
    if tolerance is None:
        tolerance = max(DEFAULT_TOLERANCE * float(ours.std(axis=0).mean()), SAME * float(np.abs(ours).max()), 1e-12)
    return (np.abs(theirs - ours) > check_tolerance(tolerance)).any(axis=(1, 2)), float(tolerance)


def _layer_change(name: str, outputs: tuple[Array | None, Array | None], aligned: Aligned | None) -> LayerChange:
    vectors = [likeness(output, SIMILARITY_ROWS) for output in outputs if output is not None]
    similarity = min(float(vectors[0] @ vectors[1]), 1.0) if sum(map(np.any, vectors)) == 2 else None
    return LayerChange(name, similarity, aligned and aligned.change, aligned.matching.n_rearranged if aligned else 0)


def _largest(distances: Array, most: int) -> list[int]:
    return [int(at) for at in np.argsort(-distances, kind="stable")[:most] if distances[at] > SAME]


def _token_moves(first: _Side, second: _Side, ours: Layer, theirs: Layer, changed: Array) -> Iterator[TokenMove]:
    before, after = first.places(ours), second.places(theirs)
    distances, found = _tokens.moves(before, after), first.seen.get(f"{ours.name}/keys")
    tokens = np.zeros((len(changed), 0)) if found is None else _tokens.tokens_of(ours, found)
    for token in _largest(distances, MAX_MOVES):
        # Anywhere, or at one position: whichever overlaps best with the changed rows.
        holds = np.column_stack([(tokens == token).any(axis=1), tokens == token])
        n_rows, n_changed = holds.sum(axis=0), holds[changed].sum(axis=0)
        best = int(np.argmax(n_changed / np.maximum(n_rows + changed.sum(), 1)))
        yield TokenMove(
            layer=ours.name,
            token=token,
            distance=float(distances[token]),
            group_before=_tokens.group_of(token, before),
            group_after=_tokens.group_of(token, after),
            position=best - 1 if best else None,
            n_rows=int(n_rows[best]),
            n_changed=int(n_changed[best]),
            n_tokens=len(before),
            changed_group=_tokens.changed_group(token, distances, before, after),
        )


def _unit_moves(
    name: str, aligned: Aligned, outputs: tuple[Array | None, Array | None], changed: Array
) -> Iterator[UnitMove]:
    (ours, theirs), (order, signs), distances = outputs, aligned.matching, aligned.unit_changes
    for unit in _largest(distances, LAYER_MOVES):
        overlap = None
        if ours is not None and theirs is not None and ours.shape == theirs.shape and ours.shape[2] == len(order):
            match = theirs[..., order[unit]]
            is_sigmoid = 0 <= theirs.min() <= theirs.max() <= 1  # whose mirror image is 1 minus itself
            shifts = (match if signs[unit] > 0 else float(is_sigmoid) - match) - ours[..., unit]
            most_shifted = np.argsort(-np.linalg.norm(shifts, axis=1), kind="stable")[: changed.sum()]
            overlap = float(changed[most_shifted].mean()) if changed.any() else None
        yield UnitMove(name, unit, int(order[unit]), float(distances[unit]), overlap)


def _all_alike(pairs: list[tuple[Layer, Layer]]) -> bool:
    return all(ours.shapes == theirs.shapes for ours, theirs in pairs)


def _notes(first: _Side, second: _Side, pairs: list[tuple[Layer, Layer]], n_run: int, n_given: int) -> Iterator[str]:
    if n_run < n_given:
        yield f"The networks were run on {n_run:,} of the {n_given:,} rows."
    if n_alone := len(first.layers) + len(second.layers) - 2 * len(pairs):
        yield f"{n_alone} layer(s) have no counterpart, and are left out."
    if any(layer.kind != "other" and layer.n_units > MAX_UNITS for layer, _ in pairs[:-1]):
        yield f"Layers of more than {MAX_UNITS:,} units are compared in the order that they have."
