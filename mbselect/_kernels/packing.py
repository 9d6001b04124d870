"""Turn a block of numbers into bit planes.

Plane ``k`` of a column holds bit ``k`` of each row's code, 64 rows to a word. Each kernel comes
in two forms, so that the inner loop runs along memory whichever way the block is laid out.
"""

import numpy as np

from .._typing import Array, Bools, Ints, Words
from .compiler import kernel


@kernel
def ranges_by_rows(rows: Array, low: Array, high: Array, holes: Bools, fractions: Bools) -> None:
    """Widen each column's range, and note its NaNs and fractions, in a rows-by-columns block."""
    for i in range(rows.shape[0]):
        for j in range(rows.shape[1]):
            value = rows[i, j]
            low[j] = value if value < low[j] else low[j]
            high[j] = value if value > high[j] else high[j]
        if isinstance(low[0], (float, np.float32)):
            for j in range(rows.shape[1]):
                holes[j] |= np.isnan(rows[i, j])
                fractions[j] |= rows[i, j] > np.floor(rows[i, j])


@kernel
def ranges_by_columns(
    columns: Array, start: int, stop: int, low: Array, high: Array, holes: Bools, fractions: Bools
) -> None:
    """Do the same for rows `start` to `stop` of a columns-by-rows block."""
    for j in range(columns.shape[0]):
        column = columns[j, start:stop]
        least, most, hole, fraction = low[j], high[j], holes[j], fractions[j]
        for i in range(len(column)):
            value = column[i]
            least = value if value < least else least
            most = value if value > most else most
            if isinstance(value, (float, np.float32)):
                hole |= np.isnan(value)
                fraction |= value > np.floor(value)
        low[j], high[j], holes[j], fractions[j] = least, most, hole, fraction


@kernel
def pack_by_rows(
    rows: Array, low: Array, hole_code: Array, first: Ints, depth: Ints, word: int, planes: Words
) -> None:
    """Write ``value - low``, or `hole_code` for NaN, to `depth` planes from `first`, at `word`.

    Codes have at most eight bits, so that one vector instruction handles many columns.
    """
    n_rows, n_columns = rows.shape
    codes = np.zeros((64, n_columns), np.uint8)
    octet = np.empty(n_columns, np.uint8)
    words = np.empty(n_columns, np.uint64)
    deepest = 0
    for j in range(n_columns):
        deepest = max(deepest, depth[j])
    for start in range(0, n_rows, 64):
        tile = rows[start : start + 64]
        for i in range(64):
            if i < len(tile):
                for j in range(n_columns):
                    value = tile[i, j]
                    codes[i, j] = np.uint8(value - low[j]) if value == value else hole_code[j]
            else:
                codes[i] = 0
        for bit in range(deepest):
            mask = np.uint8(1 << bit)
            words[:] = 0
            for byte in range(8):
                for j in range(n_columns):
                    gathered = 0
                    for i in range(8):
                        gathered |= (1 << i) if codes[8 * byte + i, j] & mask else 0
                    octet[j] = gathered
                for j in range(n_columns):
                    words[j] |= np.uint64(octet[j]) << np.uint64(8 * byte)
            for j in range(n_columns):
                if bit < depth[j]:
                    planes[first[j] + bit, word + start // 64] = words[j]


@kernel
def pack_by_columns(
    columns: Array,
    start: int,
    stop: int,
    low: Array,
    hole_code: Array,
    first: Ints,
    depth: Ints,
    planes: Words,
) -> None:
    """Do the same, to any depth, for rows `start` to `stop` of a columns-by-rows block."""
    codes = np.empty(4096, np.uint8)
    octets = codes.view(np.uint64)
    for j in range(columns.shape[0]):
        least, hole = low[j], hole_code[j]
        for begin in range(start, stop, len(codes)):
            tile = columns[j, begin : min(stop, begin + len(codes))]
            n_words = (len(tile) + 63) // 64
            for bit in range(depth[j]):
                if bit % 8 == 0:
                    for i in range(len(tile)):
                        value = tile[i]
                        codes[i] = (np.int32(value - least) if value == value else hole) >> bit
                    codes[len(tile) : 64 * n_words] = 0
                out = planes[first[j] + bit, begin // 64 : begin // 64 + n_words].view(np.uint8)
                shift = np.uint64(bit % 8)
                for i in range(8 * n_words):
                    # The product gathers the lowest bit of each of eight bytes into the top byte.
                    lowest = (octets[i] >> shift) & np.uint64(0x0101010101010101)
                    out[i] = (lowest * np.uint64(0x0102040810204080)) >> np.uint64(56)
