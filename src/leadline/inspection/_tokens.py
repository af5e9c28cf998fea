"""What each token of an embedding does to the next layer, and how tokens moved among each other."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from leadline._tables import Array
from leadline.inspection._anatomy import Layer
from leadline.inspection._rows import by_place, spaced

MAX_CELLS, MAX_LANDMARKS, MAX_GROUP, KEY_WIDTH = 2**24, 64, 12, 8
FAR, STANDS_OUT, CLEAR_GAP = 0.5, 3, 1.5  # times the typical distance; the median move; a group's reach


def fed_by(embedding: Layer, layers: Sequence[Layer]) -> Layer | None:
    """The next layer, if its shape says that it takes this embedding, at one position or at several side by side."""
    following = layers[layers.index(embedding) + 1 :][:1]
    if not following or following[0].kind not in ("dense", "recurrent"):
        return None
    fed, alone = following[0], sum(layer.kind == "embedding" for layer in layers) == 1
    n_positions, rest = divmod(len(fed.main), embedding.n_units)
    small = len(embedding.main) * n_positions * fed.main.shape[1] <= MAX_CELLS
    return fed if alone and small and not rest and (n_positions == 1 or fed.kind == "dense") else None


def contributions(embedding: Layer, fed: Layer) -> Array:
    """Tokens x positions x units: what each adds to the sums of the next layer."""
    by_position = fed.main.reshape(-1, embedding.n_units, fed.main.shape[1])
    return np.asarray((embedding.main @ by_position).swapaxes(0, 1))


def moves(before: Array, after: Array) -> Array:
    """How far each token moved: the median change of its distances to others, against the typical distance.

    Distances need no alignment, so networks from different seeds compare as well as two stages of one.
    """
    landmarks = spaced(len(before), MAX_LANDMARKS)
    first, second = (cdist(places, places[landmarks]) for places in (before, after))
    if not (apart := first > 0).any():
        return np.asarray(np.median(second, axis=1) / (second.max() or 1))
    # The median leaves out a stretch of the whole space, and is not swayed by the few tokens that moved.
    stretch = np.quantile(second[apart] / first[apart], 0.5, weights=first[apart], method="inverted_cdf")
    return np.asarray(np.median(np.abs(second / (stretch or 1) - first), axis=1) / np.sqrt(np.mean(first**2)))


def group_of(token: int, places: Array) -> tuple[int, ...]:
    """The nearest other tokens, up to the widest gap in their distances."""
    distances = np.linalg.norm(places - places[token], axis=1)
    nearest = [other for other in np.argsort(distances, kind="stable")[: MAX_GROUP + 2].tolist() if other != token]
    size = np.diff(distances[nearest]).argmax() + 1 if len(nearest) > 1 else 1
    return tuple(sorted(nearest[:size]))


def changed_group(token: int, distances: Array, before: Array, after: Array) -> bool:
    """Between unrelated embeddings every token has new neighbours, and that tells nothing."""
    if distances[token] < max(FAR, STANDS_OUT * np.median(distances)):
        return False
    disjoint = not set(group_of(token, before)) & set(group_of(token, after))
    return disjoint and _has_clear_group(token, before) and _has_clear_group(token, after)


def _has_clear_group(token: int, places: Array) -> bool:
    distances, size = np.sort(np.linalg.norm(places - places[token], axis=1))[1:], len(group_of(token, places))
    return size < len(distances) and bool(distances[size] > CLEAR_GAP * distances[size - 1])


def keys(embedded: Array) -> Array:
    """Enough of each embedded vector to tell its token by."""
    return by_place(embedded)[..., :KEY_WIDTH].copy()


def tokens_of(embedding: Layer, found: Array) -> Array:
    """Rows x positions. They are read off the activations, since a network may make its own tokens from its input."""
    return np.asarray(KDTree(embedding.main[:, :KEY_WIDTH]).query(found)[1])
