"""Where a continuous column's values lie, whatever their units."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtr

from ... import _kernels
from ..._typing import Array, Bools, Floats

_FENCE = 20.0  # central ranges; so far off, a value is taken for an error and drawn in
# A sentinel, such as -999, is parted from the rest by a gap of twice their spread. No smooth
# density puts this share of its rows on one value out there.
SENTINEL_SHARE = 0.01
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
    tied_share: float = 0.0  # of the rows, that have the commonest value

    @classmethod
    def of(cls, values: Array, counts: Floats) -> "Scale":
        """Fit to at least two sorted distinct values, with their counts."""
        numbers = values.astype(np.float64, copy=False)
        is_sentinel = _find_sentinels(numbers, counts)
        (scale,) = cls.of_each(numbers[None, ~is_sentinel], counts[~is_sentinel])
        return replace(scale, sentinels=tuple(numbers[is_sentinel].tolist()))

    @classmethod
    def of_each(cls, values: Array, counts: Floats) -> list["Scale"]:
        """Fit to each row of sorted values, which have the same counts and no sentinel."""
        numbers, shares = values.astype(np.float64, copy=False), counts / counts.sum()
        units, low, high = _central_ranges(numbers)
        fences = low - _FENCE * (high - low), high + _FENCE * (high - low)
        scores = _within(numbers, units, fences)
        means = np.einsum("ij,j->i", scores, shares)[:, None]
        scores -= means
        squares = scores * scores
        variances = np.einsum("ij,j->i", squares, shares)[:, None]
        variances[variances == 0] = 1
        kurtoses = np.einsum("ij,ij,j->i", squares, squares, shares)[:, None] / variances**2
        # The grid is even in normal scores, and the same from either end, so signs do not matter.
        ranks = mid_ranks(shares)
        is_picked = np.zeros(len(ranks), bool)
        is_picked[np.minimum(ranks.searchsorted(_RANKS), len(ranks) - 1)] = True
        is_picked[np.maximum(ranks.searchsorted(_RANKS, "right") - 1, 0)] = True
        grids, ranks = scores.compress(is_picked, axis=1) / variances**0.5, ranks[is_picked]
        tied_share = float(shares.max())
        figures = np.hstack([units, *fences, means, variances**0.5, kurtoses]).tolist()
        return [
            cls(unit, (least, most), mean, deviation, grid, ranks, kurtosis, (), tied_share)
            for (unit, least, most, mean, deviation, kurtosis), grid in zip(
                figures, grids, strict=True
            )
        ]

    @property
    def is_heavy_tailed(self) -> bool:
        """Whether normal scores should stand for the values."""
        return self.kurtosis > _MOST_KURTOSIS

    @property
    def leading_kurtosis(self) -> float:
        """That of the values, or of the normal scores that stand for them.

        Where nearly all rows share a value, those are no tamer than a flag for the others.
        """
        if not self.is_heavy_tailed:
            return self.kurtosis
        return max(1 / max(1 - self.tied_share, 1e-12) - 2, 3)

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


def mid_ranks(counts: Array) -> Floats:
    """Return the share of the weight below the middle of each of some ordered values."""
    totals = np.maximum(counts.sum(axis=-1, keepdims=True), 1e-300)
    ranks: Floats = (counts.cumsum(axis=-1) - counts / 2) / totals
    return ranks


def _within(numbers: Floats, unit: Any, fences: tuple[Any, Any]) -> Floats:
    with np.errstate(over="ignore"):
        scaled: Floats = numbers / unit
    return scaled.clip(*fences, out=scaled)


def _central_ranges(numbers: Floats) -> tuple[Floats, Floats, Floats]:
    """Return each row's unit, and in it the ends of its values less a hundredth on each side."""
    trim = max(1, numbers.shape[1] // 100) if numbers.shape[1] > 10 else 0
    ends = numbers[:, [trim, -1 - trim]].clip(-_LARGEST, _LARGEST)
    units = np.abs(ends).max(axis=1, keepdims=True)
    units[units == 0] = 1
    return units, ends[:, :1] / units, ends[:, 1:] / units


def _find_sentinels(numbers: Floats, counts: Floats) -> Bools:
    is_frequent = counts >= max(2, SENTINEL_SHARE * counts.sum())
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
