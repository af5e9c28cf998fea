"""Sets of rows as bits."""

import numpy as np

from leadline._tables import Array


def pack(flags: Array) -> Array:
    packed = np.packbits(flags, bitorder="little")
    return np.append(packed, np.zeros(-len(packed) % 8, np.uint8)).view(np.uint64)


def unpack(bits: Array, n_rows: int) -> Array:
    return np.unpackbits(bits.view(np.uint8), count=n_rows, bitorder="little").view(bool)


def count(bits: Array) -> Array:
    return np.asarray(np.bitwise_count(bits).sum(axis=-1, dtype=np.int64))
