"""A hash table from queries to the rows that hold their results."""

import numpy as np

from .._typing import Ints, Words
from .compiler import kernel


@kernel
def find_or_add(
    slots: Ints, keys: Words, size: int, tokens: Words, x: Ints, y: Ints, given: Ints, rows: Ints
) -> int:
    """Write each query's row to `rows`, numbering new queries from `size`; return the new size.

    A key is 128 bits: the sum of the columns' random `tokens`, one kind for the pair and another
    for the set, so neither the order of the pair nor that of the set matters. `slots` has a power
    of two entries, -1 where free.
    """
    for q in range(len(x)):
        low, high = tokens[x[q], 0] + tokens[y[q], 0], tokens[x[q], 1] + tokens[y[q], 1]
        for k in range(given.shape[1]):
            if given[q, k] >= 0:
                low, high = low + tokens[given[q, k], 2], high + tokens[given[q, k], 3]
        slot = np.int64(low >> np.uint64(1)) & (len(slots) - 1)
        while slots[slot] >= 0 and (keys[slots[slot], 0] != low or keys[slots[slot], 1] != high):
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            slots[slot], keys[size, 0], keys[size, 1] = size, low, high
            size += 1
        rows[q] = slots[slot]
    return size


@kernel
def refill(slots: Ints, keys: Words, size: int) -> None:
    """Enter the first `size` keys in empty, larger `slots`."""
    for row in range(size):
        slot = np.int64(keys[row, 0] >> np.uint64(1)) & (len(slots) - 1)
        while slots[slot] >= 0:
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot] = row
