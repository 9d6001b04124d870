"""Recognise rows that a selector was fitted on, from the hashes of a few."""

import zlib
from collections.abc import Sequence

import numpy as np
from scipy.special import bdtrc

from .._data.coding.association import FALSE_ALARMS
from .._data.reading.source import MemorySource, Source
from .._data.tables.sampling import sample_rows
from .._typing import Array, Ints

_REMEMBERED, _MOST_COLUMNS = 64, 16  # so many rows show an overlap of a tenth
_HASH = np.dtype("<u4")  # too short to give a row back


def remember_rows(source: Source) -> tuple[int, bytes] | None:
    """Return the number of rows and the hashes of a few, if the rows are at hand."""
    if not isinstance(source, MemorySource):
        return None
    return source.raw.n_rows, _hashes(source, _spread(source.raw.n_rows, _REMEMBERED)).tobytes()


def share_seen(source: Source, remembered: tuple[int, bytes] | None) -> float:
    """Estimate the share of the fitted rows that are here again; 0 if chance could explain it."""
    if remembered is None or not isinstance(source, MemorySource):
        return 0.0
    places, old = _spread(remembered[0], _REMEMBERED), np.frombuffer(remembered[1], _HASH)
    new = _hashes(source, np.arange(source.raw.n_rows))
    counts = np.unique(new, return_counts=True)[1]
    # A fresh row equals some row here as often as these have twins (Good 1953), and one in a given
    # place as often as two of these are equal. That is all that a table of few categories shows.
    anywhere = 1 - np.count_nonzero(counts == 1) / (len(new) + 2)
    in_place = counts @ counts / len(new) ** 2
    has_place = places < len(new)
    matches = (
        (np.isin(np.unique(old), new), anywhere),
        (old[has_place] == new[places[has_place]], in_place),
    )
    for is_match, chance in matches:
        if is_match.any() and bdtrc(is_match.sum() - 1, len(is_match), chance) < FALSE_ALARMS:
            return float(is_match.mean())
    return 0.0


def _spread(length: int, count: int) -> Ints:
    return np.sort(sample_rows(length, count))


def _hashes(source: MemorySource, rows: Ints) -> Array:
    raw, hashes = source.raw, np.zeros(len(rows), np.uint64)
    columns = _spread(source.n_features, _MOST_COLUMNS).tolist()
    if source.survival:  # its log-rank scores depend on the other rows
        hashes = _mixed(hashes, source.survival.time[rows])
    else:
        columns.append(source.n_features)
    for at in columns:
        hashes = _mixed(hashes, _by_content(raw.numbers(at, rows), raw.categories.get(at)))
    return hashes.astype(_HASH)


def _by_content(values: Array, categories: Sequence[object] | None) -> Array:
    """Replace codes, which depend on the other rows, by numbers that follow from their text."""
    if categories is None:
        return values
    codes, places = np.unique(np.nan_to_num(values, nan=-1).astype(np.int64), return_inverse=True)
    texts = [str(categories[code]) if code >= 0 else "" for code in codes.tolist()]
    return np.array([zlib.crc32(text.encode("utf-8", "replace")) for text in texts], float)[places]


def _mixed(hashes: Array, values: Array) -> Array:
    bits = (np.nan_to_num(values, nan=np.pi) + 0.0).view(np.uint64)
    mixed: Array = (hashes ^ bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(29)
    return mixed
