"""Sets of rows as bits."""

import numpy as np

from leadline._tables import Array


def pack(flags: Array) -> Array:
    words = np.zeros(-(-len(flags) // 64), np.uint64)
    words.view(np.uint8)[: -(-len(flags) // 8)] = np.packbits(flags, bitorder="little")
    return words


def unpack(bits: Array, n_rows: int) -> Array:
    return np.unpackbits(bits.view(np.uint8), count=n_rows, bitorder="little").view(bool)


def count(bits: Array) -> Array:
    return np.asarray(np.bitwise_count(bits).sum(axis=-1, dtype=np.int64))
