"""Tell rows apart by their content, so that nothing depends on how they came."""

from functools import partial

import numpy as np

from ..._runtime.workers import allowed_threads, slices, thread_map
from ..._typing import Floats, Ints
from .table import StoredTable

_KEY_COLUMNS = 12  # of each type; so many tell nearly all rows apart
# So many rows show any interaction, uneven spread or rivalry that matters; tests add the rest.
MOST_MODELLED_ROWS = 2**15
WORTH_SAMPLING = 1.5  # times the rows needed; a sample has to be coded afresh


def order_by_content(table: StoredTable) -> Ints:
    """Sort the rows by their `row_keys`.

    Rows that tie, as all do in a balanced design, are shuffled, lest even steps follow its pattern.
    """
    # The legacy generator's stream is frozen for good.
    rows = np.random.RandomState(0).permutation(table.n_stored)
    if table.survival:  # rows with one log-rank score may still be at risk at different times
        rows = rows[np.lexsort([own[rows] for own in table.survival if own is not None])]
    keys = row_keys(table)
    # A key with its place in the low bits sorts three times as fast as a stable argsort does.
    packed, n_bits = np.rint((keys - keys.min()) * 1e9).astype(np.int64), len(rows).bit_length()
    packed >>= max(int(packed.max()).bit_length() + n_bits - 63, 0)
    order: Ints = rows[np.sort(packed[rows] << n_bits | np.arange(len(rows))) & (2**n_bits - 1)]
    return order


def spread_evenly(rows: Ints, count: int) -> Ints:
    """Pick so many of some ordered rows, at even steps."""
    picked: Ints = rows[(2 * np.arange(count) + 1) * len(rows) // (2 * count)]
    return picked


def row_keys(table: StoredTable) -> Floats:
    """Give each row a number that no renaming or change of units alters."""
    keys, columns, threads = np.zeros(table.n_stored), _most_varied(table), allowed_threads()
    for some in slices(len(columns), threads):
        for own in thread_map(partial(_key, table), columns[some], threads):
            keys += own
    return keys


def _most_varied(table: StoredTable) -> list[int]:
    schema, target = table.schema, table.schema.separate_target
    columns = schema.usable(besides=[] if target is None else [target])
    measured, counted = columns[schema.continuous[columns]], columns[~schema.continuous[columns]]
    kurtoses = [scale.kurtosis for at in measured.tolist() if (scale := schema.codings[at].scale)]
    chosen = _least(measured, np.array(kurtoses))
    if len(counted) > _KEY_COLUMNS and len(chosen) < _KEY_COLUMNS:
        counts, offsets = table.level_counts(counted)
        chosen += _least(counted, np.add.reduceat((counts / table.n_rows) ** 1.5, offsets[:-1]))
    elif len(chosen) < _KEY_COLUMNS:
        chosen += counted.tolist()
    return chosen if target is None else [*chosen, target]


def _least(columns: Ints, unevenness: Floats) -> list[int]:
    """Return the evenest columns, with all that tie with the last of them."""
    most = np.sort(unevenness)[:_KEY_COLUMNS].max(initial=0)
    least: list[int] = columns[unevenness <= most + 1e-9].tolist()
    return least


def _key(table: StoredTable, column: int) -> Floats:
    if table.is_continuous(column) and (scale := table.schema.codings[column].scale):
        sizes = scale.standardise(table.values(column))
        return np.fmax(np.abs(sizes, out=sizes), -1.0, out=sizes)  # so a missing value is -1
    codes = table.codes(column)
    keys: Floats = np.sqrt(np.bincount(codes, table.weights) / table.n_rows)[codes]
    return keys
