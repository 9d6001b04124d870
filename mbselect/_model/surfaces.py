"""The joint terms that a residual still has among a few columns."""

import math
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.special import ndtri

from .._typing import Floats, Ints
from .additive.regression import ROWS_PER_CURVE
from .codes import DEEPEST, SCREENED
from .screens import Screen, Stack, strongest
from .terms import DEPTHS, Columns, Factors

MOST_ROWS_AT_ONCE = 64  # that joint terms add to a model in one step: the deepest surface has them
# A term among columns that are there anyway costs only its degrees of freedom, so it needs little.
SHAPE_LEVEL = 0.05
# A term left out biases a test, and one too many does not. This is Akaike's level for one term.
CONFOUNDER_LEVEL = 0.157
# Of a column's variance. If a surface holds less, it would have to hold ten times the column's
# effect on the target to account for that, and the target's model would have it already.
LEAST_DERIVED = 0.1
# Of what is left of the target. A lesser term takes time, and can mislead only about a column that
# is derived from the same ones, whose own terms then bring it in.
LEAST_SHAPE = 0.01
LARGE_GAIN = 0.15  # of what was left; after less, another screen would see much the same again
_MOST_SURFACES = 4  # in one step; further ones often vanish once these are fitted
_MOST_IN_TRIPLES = 10  # columns, whose triples cost as the cube
_CURVED_WORK = 1e8  # multiplications; beyond a few milliseconds, only plain products are screened
_SEEN_SHARE = 1 / 3  # of a term, at the least, by a screen that has only the first curves
_CLEAR_STATISTIC = 60  # the screen reads enough rows to give the least term this chi-square


class Surfaces:
    """Screens some columns for joint terms that hold a `least_share` of a residual's variance."""

    def __init__(
        self, columns: Columns, among: Sequence[int], least_share: float, level: float = SHAPE_LEVEL
    ) -> None:
        self._codes, self._among, self._least_share = columns.codes, list(among), least_share
        self._columns, self._level = columns, level

    def find(
        self, screen: Screen, most_rows: float, besides: Collection[int] = ()
    ) -> dict[Factors, int]:
        """Return the best terms, with their depths."""
        found: dict[Factors, int] = {}
        if len(self._among) < 2:
            return found
        screen = screen.on(self._rows)
        for factors in self._screen(screen, besides):
            deepest = DEEPEST if len(factors) == 2 else SCREENED
            curves = [self._codes[at].curves(deepest, self._rows) for at in factors]
            statistics, dof = screen.by_depth(curves)
            widths = dof / len(screen.residuals)
            # Akaike's criterion, which leans to the deeper: it is bias that misleads a test.
            merits = np.where(widths <= most_rows, statistics - 2 * dof, -np.inf)
            best = int(merits.argmax())
            if merits[best] > 0 and screen.share(curves, DEPTHS[best]) > self._least_share:
                found[factors], most_rows = DEPTHS[best], most_rows - widths[best]
        return found

    def _screen(self, screen: Screen, besides: Collection[int]) -> list[Factors]:
        among, is_open = self._among, np.array([at not in besides for at in self._among], bool)
        if (size := int(is_open.sum())) < 2:
            return []
        floor = math.sqrt(self._least_share * _SEEN_SHARE * screen.variances.sum()) - 2

        def least(order: int) -> float:
            return max(-float(ndtri(self._level / 2 / math.comb(size, order))), floor)

        scores = screen.pairs(self._lines, self._lines)
        if (SCREENED * len(among)) ** 2 * screen.residuals.size <= _CURVED_WORK:
            scores = np.maximum(scores, screen.pairs(self._curves, self._curves))
        scores[~np.triu(np.outer(is_open, is_open), 1)] = -np.inf
        best = [(scores[at], at) for at in strongest(scores, least(2), _MOST_SURFACES)]
        if 2 < size == len(among) <= _MOST_IN_TRIPLES:
            pairs, scores = np.array(self._pairs), screen.pairs(self._products, self._lines)
            scores[pairs[:, 1:] >= np.arange(size)] = -np.inf
            triples = strongest(scores, least(3), _MOST_SURFACES)
            best += [(scores[pair, third], (*pairs[pair], third)) for pair, third in triples]
        best = sorted(best, key=lambda scored: -scored[0])[:_MOST_SURFACES]
        return [tuple(sorted(among[place] for place in at)) for _, at in best]

    @cached_property
    def _rows(self) -> Ints | slice:
        return self._columns.spread_rows(round(_CLEAR_STATISTIC / self._least_share))

    @cached_property
    def _lines(self) -> Stack:
        return Stack.of(self._codes, zip(self._among), 1, self._rows)

    @cached_property
    def _curves(self) -> Stack:
        return Stack.of(self._codes, zip(self._among), SCREENED, self._rows)

    @cached_property
    def _pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(len(self._among) - 1), 2))

    @cached_property
    def _products(self) -> Stack:
        return self._lines.products(self._pairs)


def room_for_surfaces(n_informative: float) -> float:
    """Return how many rows of joint terms so much evidence can bear in one step."""
    return min(n_informative / ROWS_PER_CURVE, MOST_ROWS_AT_ONCE)


def screen_of(left: Floats, weights: Floats, variances: Floats | None = None) -> Screen:
    """Return the screen of what a weighted regression has left of some rows."""
    variances = weights if variances is None else variances
    spreads = np.sqrt(left**2 @ variances / variances.sum())[:, None]
    return Screen.of(left * variances / np.maximum(spreads, 1e-4), variances, weights)
