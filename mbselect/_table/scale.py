"""The terms that stand for a continuous column in a regression."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from .._typing import Array, Floats

_FENCE = 20.0  # how many central ranges away a value must lie to count as a sentinel or an error
_MOST_KURTOSIS = 20.0  # above it a few rows would decide a test, so normal scores lead instead
_RANKS = ndtr(np.linspace(-4.0, 4.0, 40))
_LARGEST = np.finfo(np.float64).max


@dataclass(frozen=True)
class Scale:
    """Maps a column's values to standard scores and to ranks, whatever their units."""

    unit: float
    fences: tuple[float, float]
    mean: float
    deviation: float
    grid: Floats  # standard scores at which the ranks are known
    ranks: Floats
    heavy_tailed: bool
    codes: Floats | None  # the distinct values, if they may really be labels

    @classmethod
    def of(cls, values: Array, counts: Floats, ranks: Floats, could_be_codes: bool) -> "Scale":
        """Fit to at least two sorted distinct values, with their counts and mid-ranks."""
        numbers = np.clip(values.astype(np.float64), -_LARGEST, _LARGEST)
        trim = max(1, len(values) // 100) if len(values) > 10 else 0
        unit = max(abs(numbers[trim]), abs(numbers[-1 - trim])) or 1.0
        low, high = numbers[trim] / unit, numbers[-1 - trim] / unit
        fences = (low - _FENCE * (high - low), high + _FENCE * (high - low))
        shares = counts / counts.sum()
        with np.errstate(over="ignore"):
            scores = np.clip(numbers / unit, *fences)
        mean = (shares * scores).sum()
        squares = (scores - mean) ** 2
        variance = (shares * squares).sum() or 1.0
        heavy_tailed = (shares * squares * squares).sum() > _MOST_KURTOSIS * variance**2
        # The grid is even in normal scores, and the same from either end, so signs do not matter.
        picks = np.concatenate(
            [ranks.searchsorted(_RANKS), ranks.searchsorted(_RANKS, "right") - 1]
        )
        picks = np.unique(np.clip(picks, 0, len(values) - 1))
        deviation = np.sqrt(variance)
        grid = (scores[picks] - mean) / deviation
        codes = numbers if could_be_codes else None
        return cls(unit, fences, mean, deviation, grid, ranks[picks], bool(heavy_tailed), codes)

    def standardise(self, column: Floats) -> Floats:
        """Return standard scores, with values beyond the fences drawn in."""
        with np.errstate(over="ignore"):
            return (np.clip(column / self.unit, *self.fences) - self.mean) / self.deviation

    def fill_terms(self, column: Floats, out: Array) -> None:
        """Write the leading term, then the square or the raw score, then cosines of the rank."""
        scores = self.standardise(column)
        if self.heavy_tailed:
            out[0], out[1] = np.interp(scores, self.grid, ndtri(self.ranks)), scores
        else:
            out[0], out[1] = scores, scores * scores
        out[2] = np.interp(scores, self.grid, np.cos(np.pi * self.ranks))
        for k in range(3, len(out)):  # Chebyshev's recurrence gives cos(k * angle)
            out[k] = 2 * out[2] * out[k - 1] - (out[k - 2] if k > 3 else 1)
