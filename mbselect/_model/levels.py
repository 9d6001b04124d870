"""The evidence that a term needs, by how many like it could have been chosen."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

from .._stats.power import LINEAR_SHARE, survivors
from .._typing import Floats
from .state import Verdict
from .surfaces import LEAST_SHAPE, SHAPE_LEVEL
from .terms import Factors, Term

# Of alpha, what its line leaves a new column: for its curves, and for each kind of joint term.
_CURVE_SHARE, _JOINT_SHARE = 0.1, 0.05


class Bar(NamedTuple):
    """What a test must reach: a log p-value, and a chi-square beyond its degrees of freedom."""

    log_level: float
    least: float = 0.0

    def margin(self, verdict: Verdict) -> float:
        """Return by how much a verdict clears the bar; rounded, so that copies tie."""
        is_large = verdict.statistic - verdict.dof >= self.least
        return round(min(self.log_level - verdict.log_p, math.inf if is_large else -1.0), 3)


@dataclass(frozen=True)
class Levels:
    """The caller's demands on a model.

    Attributes
    ----------
    log_level : callable
        The logarithm of the p-value at which one of so many tests rejects.
    least : ndarray
        The chi-square, beyond chance, below which each column's effect is negligible.
    """

    log_level: Callable[[int], float]
    least: Floats
    n_candidates: int
    n_before_screen: int
    n_informative: float

    def to_enter(self, term: Term, kept: Collection[int]) -> Bar:
        """Return the bar for a term that a search has picked."""
        new = [column for column in term.factors if column not in kept]
        log_level = self.log_level_of(len(new), len(term.factors) - len(new), len(kept), term.depth)
        if new:
            return Bar(log_level, float(self.least[new].min()))
        return Bar(log_level, LEAST_SHAPE * self.n_informative)

    def log_level_of(self, n_new: int, n_old: int, n_kept: int, depth: int = 1) -> float:
        """Return the level for a term of so many new columns and so many kept ones."""
        n_choices = max(math.comb(n_kept, n_old), 1)
        if not n_new:
            return math.log(SHAPE_LEVEL / (2 * n_choices if n_old > 1 else 1))
        share = _JOINT_SHARE if n_new + n_old > 1 else _CURVE_SHARE if depth > 1 else LINEAR_SHARE
        # Even without a correction among columns, joint terms pay for being more than those.
        surplus = max(math.comb(self.n_before_screen, n_new) * n_choices / self.n_before_screen, 1)
        return math.log(share / surplus) + self.log_level(self.n_candidates)

    def to_stay(self, column: int, joint: Collection[Factors], n_kept: int) -> Bar:
        """Return the bar for all of a kept column's terms, which pay for their partners' choice."""
        n_joint = sum(column in factors for factors in joint)
        log_level = self.log_level(survivors(n_kept)) - n_joint * math.log(n_kept)
        return Bar(log_level, float(self.least[column]))
