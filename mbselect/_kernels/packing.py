"""Turn a block of numbers into bit planes.

Plane ``k`` of a column holds bit ``k`` of each row's code, 64 rows to a word. Each kernel comes
in two forms, so that the inner loop runs along memory whichever way the block is laid out.
"""

from typing import Any

import numpy as np

from .._typing import Array, Bools, Ints, Words
from .compiler import helper, kernel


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


@helper
def _code(value: Any, low: Any, span: np.uint8, has_holes: bool) -> tuple[np.uint8, bool]:
    """Return a value's code, and whether it has one."""
    distance = value - low
    inside = (distance >= 0) & (distance < span)
    code = np.uint8(distance) if inside else span
    return code, (inside & (code == distance)) | (has_holes & (value != value))


@kernel
def pack_by_rows(
    rows: Array,
    low: Array,
    spans: Array,
    holes: Bools,
    first: Ints,
    depth: Ints,
    word: int,
    planes: Words,
    strays: Bools,
) -> None:
    """Write ``value - low``, or the span for NaN, to `depth` planes from `first`, at `word`.

    `strays` marks columns with a value that has no code. Codes have eight bits, so that one vector
    instruction handles many columns.
    """
    n_rows, n_columns = rows.shape
    # Short rows are read eight at a time, as one long row, which fills the vector registers.
    width = 8 * n_columns
    lows, tops, gaps = (
        np.empty(width, low.dtype),
        np.empty(width, np.uint8),
        np.empty(width, np.bool_),
    )
    wrong, codes = np.zeros(width, np.bool_), np.zeros((8, width), np.uint8)
    octets, deepest = np.empty(width, np.uint8), 0
    for i in range(8):
        for j in range(n_columns):
            at = i * n_columns + j
            lows[at], tops[at], gaps[at], deepest = (
                low[j],
                spans[j],
                holes[j],
                max(deepest, depth[j]),
            )
    flat = rows.reshape(rows.size)

    for start in range(0, n_rows, 64):
        for i in range(8):
            tile = flat[(start + 8 * i) * n_columns : (start + 8 * i + 8) * n_columns]
            for j in range(len(tile)):
                code, fits = _code(tile[j], lows[j], tops[j], gaps[j])
                codes[i, j] = code
                wrong[j] |= not fits
            for j in range(len(tile), width):
                codes[i, j] = 0
        for bit in range(deepest):
            mask = np.uint8(1 << bit)
            for j in range(width):  # byte k of column j gathers rows k, k + 8, k + 16 and so on
                gathered = 0
                for i in range(8):
                    gathered |= (1 << i) if codes[i, j] & mask else 0
                octets[j] = gathered
            for j in range(n_columns):
                bits = np.uint64(0)
                for k in range(8):
                    bits |= np.uint64(octets[np.uint64(k * n_columns + j)]) << np.uint64(8 * k)
                if bit < depth[j]:
                    planes[first[j] + bit, word + start // 64] = _transposed(bits)
    for j in range(width):
        strays[j % n_columns] |= wrong[j]


@helper
def _transposed(bits: np.uint64) -> np.uint64:
    """Transpose a word as a matrix of eight by eight bits, by swapping ever larger squares."""
    for shift, corner in ((7, 0x00AA00AA00AA00AA), (14, 0x0000CCCC0000CCCC), (28, 0xF0F0F0F0)):
        swapped = (bits ^ (bits >> np.uint64(shift))) & np.uint64(corner)
        bits ^= swapped ^ (swapped << np.uint64(shift))
    return bits


@kernel
def pack_by_columns(
    columns: Array,
    start: int,
    stop: int,
    low: Array,
    spans: Array,
    holes: Bools,
    first: Ints,
    depth: Ints,
    planes: Words,
    strays: Bools,
) -> None:
    """Do the same for rows `start` to `stop` of a columns-by-rows block."""
    codes = np.empty(4096, np.uint8)
    octets = codes.view(np.uint64)
    for j in range(columns.shape[0]):
        least, top, gap, wrong = low[j], spans[j], holes[j], False
        for begin in range(start, stop if top else start, len(codes)):
            tile = columns[j, begin : min(stop, begin + len(codes))]
            n_words = (len(tile) + 63) // 64
            for i in range(len(tile)):
                code, fits = _code(tile[i], least, top, gap)
                codes[i] = code
                wrong |= not fits
            for i in range(len(tile), 64 * n_words):
                codes[i] = 0
            for bit in range(depth[j]):
                out = planes[first[j] + bit, begin // 64 : begin // 64 + n_words].view(np.uint8)
                for i in range(8 * n_words):
                    # The product gathers the lowest bit of each of eight bytes into the top byte.
                    lowest = (octets[i] >> np.uint64(bit)) & np.uint64(0x0101010101010101)
                    out[i] = (lowest * np.uint64(0x0102040810204080)) >> np.uint64(56)
        strays[j] |= wrong
