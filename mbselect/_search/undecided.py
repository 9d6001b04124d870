"""Columns that a model may need, though the rows are too few to show that they belong.

A test that fails to reject on a hundred rows rules out very little, so a strict blanket predicts
badly from small tables of weak, correlated columns. From about 2,000 rows this adds little.
"""

import math

import numpy as np
from scipy.special import ndtri

from .._stats.ties import rounded
from .._typing import Floats, Ints
from ..ci._base import DOF, HAS_POWER, LOG_P, N_ROWS, net_effects
from .judge import Judge
from .nodes import Node
from .steps import misleading

# A column is ruled out once its effect's upper bound, in bits, falls below one of these. The first
# is a partial correlation of 0.2, beside one kept column: it is then little more than a copy. The
# second is one of 0.075, beside them all: about the least that a held-out score could show.
_BESIDE_ONE, _BESIDE_ALL = 0.03, 0.004
_ONE_SIDED_Z = 1.645  # at 95%
# The share of the candidates that may be unrelated to the target: the usual 5%, and more where the
# rows are a few dozen, since hardly any relation can then be shown.
_FALSE_DISCOVERIES, _ROWS_FOR_NO_EVIDENCE = 0.05, 10


def find_undecided(judge: Judge, target: Node, members: list[Node], n_rows: float) -> list[Node]:
    """Return related columns whose effect may still be large, the most complementary first."""
    # Models bear about the square root of their rows in columns. Doubt alone never keeps most.
    room = min(int(math.sqrt(n_rows)), len(judge.nodes) // 2) - len(members)
    candidates = _related(judge, target, members, n_rows) if room > 0 else np.empty(0, np.int64)
    if len(derived := misleading(judge, target, candidates, members)):
        is_ruled_out = upper_bounds(judge.results(derived, target, members)) < _BESIDE_ONE
        candidates = np.setdiff1d(candidates, derived[is_ruled_out], True)
    added: list[Node] = []
    least = judge.rules.least_effects
    gains, unseen = np.zeros(len(candidates)), members
    while len(added) < room and len(candidates) and not judge.exhausted:
        screens = [
            (candidates, target, given) for given in [*([x] for x in unseen), members + added]
        ]
        *beside_one, beside_all = judge.measures_at(screens)
        most_added = upper_bounds(beside_all)
        is_open = (most_added >= _BESIDE_ALL) & (least is None or most_added >= least[candidates])
        for looks in beside_one:
            is_open &= (upper_bounds(looks) >= _BESIDE_ONE) | (looks[:, HAS_POWER] == 0)
            gains += net_effects(looks)
        if not is_open.any():
            break
        merits = most_added * (np.maximum(gains, 0) if members or added else 1)
        best = np.where(is_open, rounded(merits), -np.inf).argmax()
        added.append(int(candidates[best]))
        is_open[best] = False
        candidates, gains, unseen = candidates[is_open], gains[is_open], added[-1:]
    return added


def _related(judge: Judge, target: Node, members: list[Node], n_rows: float) -> Ints:
    """Return the other nodes that pass Benjamini and Hochberg's screen, strongest first."""
    outside = judge.outside(target, members)
    if not len(outside) or judge.exhausted:
        return outside[:0]
    rate = min(_FALSE_DISCOVERIES + _ROWS_FOR_NO_EVIDENCE / n_rows, 1)
    ranks = len(members) + np.arange(1, len(outside) + 1)
    passes = np.sort(judge.measures(outside, target)[:, LOG_P]) <= np.log(rate * ranks / ranks[-1])
    count = int(np.flatnonzero(passes).max(initial=-1)) + 1
    return np.array(judge.nearest([(outside, target, [])], count)[0], np.int64)


def upper_bounds(results: Floats) -> Floats:
    """Bound each effect in bits, as if it had one degree of freedom; 0 if it is determined."""
    # A test without power says nothing, which is as if its p-value were a half.
    has_power = results[:, HAS_POWER] > 0
    z = -ndtri(np.where(has_power, np.exp(np.maximum(results[:, LOG_P], -700)), 0.5) / 2)
    bounds = (z + _ONE_SIDED_Z) ** 2 / (2 * math.log(2) * np.maximum(results[:, N_ROWS], 1))
    return np.where(has_power & (results[:, DOF] == 0), 0.0, bounds)
