"""What a column's levels and their order tell about a partner, from a table of their counts.

A table has a row for each level, in order, and a column for each class or bin of the partner. This
is plain NumPy, so that typing a column never waits for a kernel to compile.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincc, ndtri

from ..._typing import Array, Floats

FALSE_ALARMS = 1e-4  # the chance, for a whole table, that noise changes a type or raises a warning
_SPREAD_WEIGHT = 0.35  # of a partner's square beside its value, which most effects are on
_BANDWIDTH = 4  # levels, so that a curve takes a small share of arbitrary effects by chance
_LEVELS_PER_LAG = 24  # among many levels, farther neighbours are alike too, and steady the estimate
_LEAST_SKEW = 0.01  # a gamma needs some, and with this it is as good as normal


def count_pairs(
    first: Array, second: Array, shape: tuple[int, int], weights: Floats | None = None
) -> Floats:
    """Count the table of two columns of codes."""
    cells = first.astype(np.intp) * shape[1] + second
    return np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape).astype(np.float64)


class _Scores(NamedTuple):
    """Centred numbers for each of a partner's codes, and the moments of two rows' product."""

    values: Floats
    squares: Floats
    noise: float  # the mean of the squares
    variance: float
    third: float
    triangles: float  # the mean of the products round three rows


@lru_cache(maxsize=4)  # one target serves every column
def _score(totals: tuple[float, ...], is_ordered: bool) -> _Scores:
    """Give classes indicators, and bins their normal scores with the squares of those."""
    shares = np.array(totals) / (sum(totals) or 1)
    if is_ordered:
        normal = ndtri(np.where(shares > 0, np.cumsum(shares) - shares / 2, 0.5))
        normal -= shares @ normal
        values = np.column_stack([normal, _SPREAD_WEIGHT * normal**2])
    else:
        values = np.eye(len(shares))
    values -= shares @ values
    spread = values.T @ (shares[:, None] * values)
    return _Scores(
        values,
        squares=(values**2).sum(axis=1),
        noise=float(np.trace(spread)),
        variance=float((spread**2).sum()),
        third=float(shares @ (values @ values.T) ** 3 @ shares),
        triangles=float((spread @ spread * spread).sum()),
    )


class Association:
    """A table of counts, where the partner's codes are either ordered bins or classes."""

    def __init__(self, counts: Floats, is_ordered: bool) -> None:
        self._counts, self._sizes = counts, counts.sum(axis=1)
        self._scores = _score(tuple(counts.sum(axis=0).tolist()), is_ordered)
        self._sums = counts @ self._scores.values

    def chance(self, curve: Floats | None = None) -> float:
        """Return the p-value of the differences between levels, beyond those on a `curve`.

        The statistic adds up how alike each two rows of one level are. Its tail is matched on
        three moments, since with rare classes or small levels a chi-square is far too bold.
        """
        sizes, (_, _, noise, variance, third, triangles) = self._sizes, self._scores
        n_rows = sizes.sum()
        if n_rows < 2 or not variance:
            return 1.0
        # A level too small to expect a row of the rarer class counts for less.
        weights = 1 / (sizes + (1 + abs(third) / variance**1.5))
        sums, squares = self._sums, self._counts @ self._scores.squares
        if curve is not None:
            squares = squares + (curve * (sizes[:, None] * curve - 2 * sums)).sum(axis=1)
            sums = sums - sizes[:, None] * curve
        pairs = sizes * np.maximum(sizes - 1, 0)
        alike = (sums**2).sum(axis=1) - squares + pairs * (noise / (n_rows - 1))
        terms = weights**2 * pairs * (1 - sizes / n_rows)
        second_moment = 2 * variance * terms.sum()
        third_moment = (terms * weights) @ (4 * third + 8 * triangles * (sizes - 2))
        if not second_moment > 0:
            return 1.0
        shape = 4 / max(third_moment / second_moment**1.5, _LEAST_SKEW) ** 2
        deviations = weights @ alike / np.sqrt(second_moment)
        return float(gammaincc(shape, max(0, shape + deviations * np.sqrt(shape))))

    def curve(self) -> Floats:
        """Smooth the levels' mean scores, by a running line through their neighbours."""
        places = np.arange(len(self._sizes))
        offsets = places - places[:, None]
        near = np.exp(-((offsets / max(_BANDWIDTH, len(places) / 16)) ** 2) / 2) * self._sizes
        first, second = ((near * offsets**power).sum(axis=1, keepdims=True) for power in (1, 2))
        weights = near * (second - first * offsets)
        fitted: Floats = (
            weights @ (self._sums / self._sizes[:, None]) / weights.sum(axis=1)[:, None]
        )
        return fitted

    def share_of_order(self, curve: Floats) -> float:
        """Return how much of what the levels explain lies on a curve, or in their neighbours.

        Neighbours catch what a stiff curve misses, such as the two rush hours of a day. Where
        the evidence is thin, order has the benefit of the doubt.
        """
        effects, noise = self._effects(), self._scores.noise
        explained = (effects**2).sum() - noise * (len(effects) - 1)
        on_curve = self._sizes @ (curve**2).sum(axis=1)
        lags = range(1, 2 + len(effects) // _LEVELS_PER_LAG)
        products = [(effects[lag:] * effects[:-lag]).sum() for lag in lags]
        in_neighbours = max(products[0], np.mean(products))
        in_neighbours += np.sqrt(len(effects) * self._scores.variance)  # one standard error
        return float(max(on_curve, in_neighbours) / explained) if explained > 0 else 1.0

    def _effects(self) -> Floats:
        """Each level's mean scores, scaled so that chance gives all levels the same variance."""
        effects: Floats = self._sums / np.sqrt(self._sizes)[:, None]
        return effects
