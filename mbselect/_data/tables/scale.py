"""Where a continuous column's values lie, whatever their units."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from ... import _kernels
from ..._typing import Array, Bools, Floats

_FENCE = 20.0  # central ranges; so far off, a value is taken for an error and drawn in
# A sentinel, such as -999, is parted from the rest by a gap of twice their spread. No smooth
# density puts this share of its rows on one value out there.
_SENTINEL_SHARE = 0.01
_MOST_KURTOSIS = 20.0  # above it a few rows would decide a test, so normal scores lead instead
_RANKS = ndtr(np.linspace(-4.0, 4.0, 40))
_WORTH_COMPILING = 256  # rows; the kernel is five times as fast as NumPy, but a first fit waits
_LARGEST = np.finfo(np.float64).max


@dataclass(frozen=True)
class Scale:
    """Maps a column's values to standard scores and to ranks. Sentinels are left out of both."""

    unit: float
    fences: tuple[float, float]
    mean: float
    deviation: float
    grid: Floats  # standard scores at which the ranks are known
    ranks: Floats
    kurtosis: float
    sentinels: tuple[float, ...]

    @classmethod
    def of(cls, values: Array, counts: Floats) -> "Scale":
        """Fit to at least two sorted distinct values, with their counts."""
        numbers = values.astype(np.float64, copy=False)
        is_sentinel = _find_sentinels(numbers, counts)
        sentinels = tuple(numbers[is_sentinel].tolist())
        if sentinels:
            numbers, counts = numbers[~is_sentinel], counts[~is_sentinel]
        unit, low, high = _central_range(numbers)
        fences = (low - _FENCE * (high - low), high + _FENCE * (high - low))
        shares, scores = counts / counts.sum(), _within(numbers, unit, fences)
        mean = shares @ scores
        squares = (scores - mean) ** 2
        variance = shares @ squares or 1.0
        kurtosis, deviation = shares @ squares**2 / variance**2, variance**0.5
        # The grid is even in normal scores, and the same from either end, so signs do not matter.
        ranks = np.cumsum(shares) - shares / 2
        is_picked = np.zeros(len(ranks), bool)
        is_picked[np.minimum(ranks.searchsorted(_RANKS), len(ranks) - 1)] = True
        is_picked[np.maximum(ranks.searchsorted(_RANKS, "right") - 1, 0)] = True
        grid = (scores[is_picked] - mean) / deviation
        return cls(unit, fences, mean, deviation, grid, ranks[is_picked], kurtosis, sentinels)

    @property
    def is_heavy_tailed(self) -> bool:
        """Whether normal scores should stand for the values."""
        return self.kurtosis > _MOST_KURTOSIS

    def standardise(self, column: Floats) -> Floats:
        """Return standard scores, with values beyond the fences drawn in."""
        scores = _within(column, self.unit, self.fences)
        scores -= self.mean
        scores /= self.deviation
        return scores

    def interpolate(self, scores: Floats, heights: Floats) -> Floats:
        """Return a function of standard scores that has these heights on the grid."""
        if len(scores) < _WORTH_COMPILING:
            return np.asarray(np.interp(scores, self.grid, heights))
        return _kernels.interpolate(scores, self.grid, heights)


def _within(numbers: Floats, unit: float, fences: tuple[float, float]) -> Floats:
    with np.errstate(over="ignore"):
        scaled: Floats = numbers / unit
    return scaled.clip(*fences, out=scaled)


def _central_range(numbers: Floats) -> tuple[float, float, float]:
    """Return a unit, and in it the ends of the distinct values less a hundredth on each side."""
    trim = max(1, len(numbers) // 100) if len(numbers) > 10 else 0
    low, high = (min(max(float(numbers[at]), -_LARGEST), _LARGEST) for at in (trim, -1 - trim))
    unit = max(abs(low), abs(high)) or 1.0
    return unit, low / unit, high / unit


def _find_sentinels(numbers: Floats, counts: Floats) -> Bools:
    is_frequent = counts >= max(2, _SENTINEL_SHARE * counts.sum())
    if not is_frequent.any() or len(numbers) <= 10:
        return np.zeros(len(numbers), bool)
    # Several sentinels may lie side by side, so the outer tenths of the values are all suspects.
    trim = max(2, len(numbers) // 10)
    low, high = numbers[trim] / 2, numbers[-1 - trim] / 2
    with np.errstate(invalid="ignore", over="ignore"):
        is_gap = np.diff(numbers / 2) > 2 * (high - low)
    is_beyond = np.zeros(len(numbers), bool)
    is_beyond[:trim] = np.logical_or.accumulate(is_gap[trim - 1 :: -1])[::-1]
    is_beyond[-trim:] = np.logical_or.accumulate(is_gap[-trim:])
    return is_beyond & is_frequent
