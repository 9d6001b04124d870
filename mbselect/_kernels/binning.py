"""Choose each column's bins from its sorted values, and code rows by them.

Columns lie end to end in flat arrays, column j at ``starts[j]:starts[j + 1]``. A column that is
shorter than the table is sparse, and its other cells are 0.
"""

import math

import numpy as np

from .._typing import Array, Bools, Floats, Ints
from .compiler import kernel, lean_helper, pointer, row_of

_FEW_VALUES = 16  # each of so few has a bin, however rare it is
_FENCE = 20.0  # central ranges; so far off, a value is taken for an error and drawn in
# A sentinel, such as -999, is parted from the rest by a gap of twice their spread. No smooth
# density puts this share of its rows on one value out there.
_SENTINEL_SHARE, _MOST_SENTINELS = 0.01, 3
_LARGEST = 1e308


@kernel
def choose_bins(
    ordered: Floats,
    starts: Ints,
    n_rows: int,
    ranks: Floats,
    may_flag: Bools,
    cuts: Floats,
    scales: Array,
    buffer: Floats,
) -> None:
    """Cut each column at some `ranks`, with a bin of its own for a heavy tie, and fit its scale.

    Each column is sorted, with NaN last. `cuts` has a row of NaN for each, and `buffer` a column.
    """
    for column in range(len(scales)):
        own, values, scale = row_of(cuts, column), pointer(buffer), scales[column]
        n, n_zeros = 0, n_rows - (starts[column + 1] - starts[column])
        for at in range(starts[column], starts[column + 1] + 1):
            value = ordered[at] if at < starts[column + 1] else math.nan
            while n_zeros and not value < 0:
                values[n], n, n_zeros = 0.0, n + 1, n_zeros - 1
            if value == value:
                values[n], n = value, n + 1

        n_cuts, at = 0, 1
        while at < n and n_cuts < _FEW_VALUES:
            if values[at] > values[at - 1]:
                own[n_cuts], n_cuts = values[at], n_cuts + 1
            at += 1
        low, high, first, last = 0, n - 1, 0, 0
        if n_cuts == _FEW_VALUES:
            low = _past_sentinels(values, n, 0, 1) if may_flag[column] else low
            high = _past_sentinels(values, n, n - 1, -1) if may_flag[column] else high
            n_cuts, at, step = 0, 1, 0
            while at < n and n_cuts < cuts.shape[1] - 1:
                is_due = step < len(ranks) and at + 0.5 >= low + ranks[step] * (high - low + 1)
                if values[at] > values[at - 1] and (is_due or at <= low or at > high):
                    own[n_cuts], n_cuts = values[at], n_cuts + 1
                    first, last = first + (at <= low), last - (at > high)
                    # The ranks that the last bin has passed are spent.
                    while step < len(ranks) and at + 0.5 >= low + ranks[step] * (high - low + 1):
                        step += 1
                elif values[at] > values[at - 1] and step + 1 < len(ranks):
                    # A tie that spans two ranks starts a bin too.
                    end = np.int64(low + ranks[step + 1] * (high - low + 1))
                    if values[end] == values[at]:
                        own[n_cuts], n_cuts, step = values[at], n_cuts + 1, step + 1
                at += 1
            for at in range(n_cuts, _FEW_VALUES):
                own[at] = math.nan
        scale.n_cuts, scale.first, scale.last = n_cuts, first, last + n_cuts

        centre = lower = upper = 0.0
        if n:
            trim = 1 + (high - low) // 100 if n_cuts >= _FEW_VALUES else 0
            while low < high and values[low] < -_LARGEST:
                low += 1
            while low < high and values[high] > _LARGEST:
                high -= 1
            if not (2 * trim < high - low and values[low + trim] < values[high - trim]):
                trim = 0
            if -_LARGEST <= values[low] <= _LARGEST:
                centre = values[(low + high) // 2]
                lower, upper = values[low + trim], values[high - trim]
        # Halves cannot overflow.
        unit = upper / 2 - lower / 2 if upper > lower else abs(centre) if centre else 1.0
        scale.centre, scale.unit = centre, unit


@lean_helper
def _past_sentinels(values: Floats, n: int, start: int, step: int) -> int:
    """Return the place of the first value from one end that is no sentinel."""
    past = at = start
    for _ in range(_MOST_SENTINELS):
        begin = at
        while 0 < at + step < n - 1 and values[at] == values[begin]:
            at += step
        if (at - begin) * step < 2 or (at - begin) * step < _SENTINEL_SHARE * n:
            break
        far = n - 1 - start - step * (n // 10)
        gap, spread = values[at] / 2 - values[at - step] / 2, values[far] / 2 - values[at] / 2
        if gap * step > 2 * spread * step > 0:
            past = at
    return past


@kernel
def code_rows(
    values: Floats,
    starts: Ints,
    columns: Ints,
    cuts: Floats,
    scales: Array,
    places: Ints,
    codes: Array,
    standard: Array,
) -> None:
    """Write the bins and the standard values of some columns, each from its place on.

    A missing value has the bin after the last. It and a sentinel have the standard value 0.
    """
    for at in range(len(columns)):
        column = columns[at]
        own, scale, shift = row_of(cuts, column), scales[column], places[column] - starts[at]
        centre, unit, origin = scale.centre / 2, scale.unit, scale.origin
        first, last, missing = scale.first, scale.last, scale.n_cuts + 1
        for cell in range(starts[at], starts[at + 1]):
            value, code = pointer(values)[cell], 0
            # A search without branches, among 63 cuts. NaN pads them, and no value reaches it.
            code += 32 * (value >= own[31])
            code += 16 * (value >= own[code + 15])
            code += 8 * (value >= own[code + 7])
            code += 4 * (value >= own[code + 3])
            code += 2 * (value >= own[code + 1])
            code += value >= own[code]
            code = code if value == value else missing
            x = (value / 2 - centre) / unit
            x = -_FENCE if x < -_FENCE else _FENCE if x > _FENCE else x
            pointer(codes)[cell + shift] = code
            pointer(standard)[cell + shift] = x - origin if first <= code <= last else 0.0
