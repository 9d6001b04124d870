"""Turn a block of numbers into bit planes.

Plane ``k`` of a column holds bit ``k`` of each row's code, 64 rows to a word. Each kernel comes
in two forms, so that the inner loop runs along memory whichever way the block is laid out.
"""

import math
from typing import Any

import numpy as np

from .._typing import Array, Bools, Ints, Words
from .compiler import distance, gather_bits, kernel, lean_helper, pointer, row_of

_TILE = 4096  # rows of a column at a time, so that their codes stay in cache


@kernel
def ranges_by_rows(rows: Array, low: Array, high: Array, missing: Bools, fractions: Bools) -> None:
    """Widen each column's range, and note its NaNs and fractions, in a rows-by-columns block."""
    for i in range(rows.shape[0]):
        for j in range(rows.shape[1]):
            value = rows[i, j]
            low[j] = value if value < low[j] else low[j]
            high[j] = value if value > high[j] else high[j]
        if isinstance(low[0], (float, np.float32)):
            for j in range(rows.shape[1]):
                missing[j] |= math.isnan(rows[i, j])
                fractions[j] |= rows[i, j] > np.floor(rows[i, j])


@kernel
def ranges_by_columns(
    columns: Array, start: int, stop: int, low: Array, high: Array, missing: Bools, fractions: Bools
) -> None:
    """Do the same for rows `start` to `stop` of a columns-by-rows block."""
    for j in range(columns.shape[0]):
        column = columns[j, start:stop]
        least, most, any_nan, any_fraction = low[j], high[j], missing[j], fractions[j]
        for i in range(len(column)):
            value = column[i]
            least = value if value < least else least
            most = value if value > most else most
            if isinstance(value, (float, np.float32)):
                any_nan |= math.isnan(value)
                any_fraction |= value > np.floor(value)
        low[j], high[j], missing[j], fractions[j] = least, most, any_nan, any_fraction


@lean_helper
def _code(value: Any, low: Any, span: np.uint8, has_missing: bool) -> tuple[np.uint8, bool]:
    """Return a value's code, and whether it has one."""
    above = distance(value, low)
    inside = (above >= np.uint8(0)) & (above < span)  # a whole value below `low` wraps round
    code = np.uint8(above) if inside else span
    return code, (inside & (code == above)) | (has_missing & (value != value))


def pack_by_rows(
    rows: Array,
    low: Array,
    spans: Array,
    missing: Bools,
    first: Ints,
    depth: Ints,
    word: int,
    planes: Words,
    strays: Bools,
) -> None:
    """Write ``value - low``, or the span for NaN, to `depth` planes from `first`, at `word`.

    `low` has the type of `rows`, and no span reaches past the end of that type. `strays` marks
    columns with a value that has no code. Codes have eight bits, so that one vector instruction
    handles many columns.
    """
    n_columns = rows.shape[1]
    # Eight rows are read as one long row, which fills the vector registers.
    low, spans, missing, long_strays = (
        np.concatenate([field] * 8) for field in (low, spans, missing, strays)
    )
    codes, octets = np.empty((8, 8 * n_columns), np.uint8), np.empty((8, n_columns), np.uint8)
    _pack_by_rows(
        rows.ravel(), low, spans, missing, first, depth, int(depth.max()), word, planes,
        long_strays, codes, octets, np.empty(n_columns, np.uint64),
    )  # fmt: skip
    long_strays.reshape(8, n_columns).any(axis=0, out=strays)


@kernel
def _pack_by_rows(
    values: Array,
    low: Array,
    spans: Array,
    missing: Bools,
    first: Ints,
    depth: Ints,
    deepest: int,
    word: int,
    planes: Words,
    strays: Bools,
    codes: Array,
    octets: Array,
    words: Words,
) -> None:
    for start in range(0, len(values), codes.size):
        _code_rows(values, start, low, spans, missing, strays, codes)
        for bit in range(deepest):
            _gather_octets(codes, np.uint8(1 << bit), octets)
            _join_octets(octets, words)
            for j in range(len(words)):
                if bit < depth[j]:
                    row_of(planes, first[j] + bit)[word] = words[j]
        word += 1


@lean_helper
def _code_rows(
    values: Array, start: int, low: Array, spans: Array, missing: Bools, strays: Bools, codes: Array
) -> None:
    """Code the 64 rows whose values begin at `start`, with zeros for any past the end."""
    for i in range(len(codes)):
        length = len(low) if len(low) < len(values) - start else len(values) - start
        long_row = row_of(codes, i)
        for j in range(length):
            long_row[j], fits = _code(pointer(values)[start + j], low[j], spans[j], missing[j])
            strays[j] |= not fits
        for j in range(length, len(low)):
            long_row[j] = 0
        start += length


@lean_helper
def _gather_octets(codes: Array, mask: np.uint8, octets: Array) -> None:
    """Gather one bit of rows k, k + 8, k + 16 and so on in each column's octet k."""
    for j in range(octets.size):
        gathered = 0
        for i in range(8):
            gathered |= 1 << i if row_of(codes, i)[j] & mask else 0
        pointer(octets)[j] = gathered


@lean_helper
def _join_octets(octets: Array, words: Words) -> None:
    """Join each column's octets in a word whose bits are in the order of the rows."""
    for j in range(len(words)):
        bits = np.uint64(0)
        for k in range(8):
            bits |= np.uint64(row_of(octets, k)[j]) << np.uint64(8 * k)
        # Transpose the word as a matrix of eight by eight bits, by swapping ever larger squares.
        bits = _swap(bits, np.uint64(0x00AA00AA00AA00AA), np.uint64(7))
        bits = _swap(bits, np.uint64(0x0000CCCC0000CCCC), np.uint64(14))
        words[j] = _swap(bits, np.uint64(0x00000000F0F0F0F0), np.uint64(28))


@lean_helper
def _swap(bits: np.uint64, mask: np.uint64, shift: np.uint64) -> np.uint64:
    """Exchange the bits in `mask` with those `shift` places above them."""
    differences = (bits ^ (bits >> shift)) & mask
    return bits ^ differences ^ (differences << shift)


def pack_by_columns(
    columns: Array,
    start: int,
    stop: int,
    low: Array,
    spans: Array,
    missing: Bools,
    first: Ints,
    depth: Ints,
    planes: Words,
    strays: Bools,
) -> None:
    """Do the same for rows `start` to `stop` of a columns-by-rows block."""
    codes = np.empty(_TILE, np.uint8)
    _pack_by_columns(columns, start, stop, low, spans, missing, first, depth, planes, strays, codes)


@kernel
def _pack_by_columns(
    columns: Array,
    start: int,
    stop: int,
    low: Array,
    spans: Array,
    missing: Bools,
    first: Ints,
    depth: Ints,
    planes: Words,
    strays: Bools,
    codes: Array,
) -> None:
    for j in range(columns.shape[0]):
        least, span, has_missing, has_strays = low[j], spans[j], missing[j], False
        for row in range(start, stop if span > 0 else start, _TILE):
            height = stop - row if stop - row < _TILE else _TILE
            for i in range(height):
                codes[i], fits = _code(columns[j, np.uint64(row + i)], least, span, has_missing)
                has_strays |= not fits
            n_words = (height + 63) >> 6
            for i in range(height, 64 * n_words):
                codes[np.uint64(i)] = 0
            for bit in range(depth[j]):
                plane, mask = first[j] + bit, np.uint8(1 << bit)
                for w in range(n_words):
                    planes[plane, np.uint64((row >> 6) + w)] = gather_bits(codes, 64 * w, mask)
        strays[j] |= has_strays
