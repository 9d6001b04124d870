"""Columns that a model may need, though the rows are too few to show that they belong.

A test that fails to reject on a hundred rows rules out very little, so a strict blanket predicts
badly from small tables of weak, correlated columns. From about 2,000 rows this adds little.
"""

import math

import numpy as np
from scipy.special import ndtri

from .._stats.power import CLEAR_LOG_P
from .._stats.ties import rounded
from .._typing import Floats, Ints
from ..ci._base import DOF, HAS_POWER, LOG_P, N_ROWS, net_effects
from .judge import Judge
from .nodes import Node, union, without

# A column is ruled out once its effect's upper bound, in bits, falls below one of these. The first
# is a partial correlation of 0.2, beside one kept column: it is then little more than a copy. The
# second is one of 0.075, beside them all: about the least that a held-out score could show.
_BESIDE_ONE, _BESIDE_ALL = 0.03, 0.004
_ONE_SIDED_Z = 1.645  # at 95%
# The share of the candidates that may be unrelated to the target: the usual 5%, and more where the
# rows are a few dozen, since hardly any relation can then be shown.
_FALSE_DISCOVERIES, _ROWS_FOR_NO_EVIDENCE = 0.05, 10


# Members act jointly if a third of them speak half as loudly again once interactions are heard.
_JOINT_SHARE, _LOUDER = 1 / 3, 1.5
_JOINT_SIZES = range(3, 13)  # the test sees all that two do together; many act mostly as a sum


def find_undecided(judge: Judge, target: Node, members: list[Node], n_rows: float) -> list[Node]:
    """Return related columns that may still add to the members."""
    # Models bear about the square root of their rows in columns. Doubt alone never keeps most.
    room = min(int(math.sqrt(n_rows)), len(judge.nodes) // 2) - len(members)
    added = _not_ruled_out(judge, target, members, n_rows, room)
    if len(added) < room and _act_jointly(judge, target, members):
        added += _not_explained_singly(judge, target, members + added, room - len(added))
    return added


def _not_ruled_out(
    judge: Judge, target: Node, members: list[Node], n_rows: float, room: int
) -> list[Node]:
    """Return columns whose effect may still be large, the most complementary first."""
    candidates = _related(judge, target, members, n_rows) if room > 0 else np.empty(0, np.int64)
    added: list[Node] = []
    gains, unseen = np.zeros(len(candidates)), members
    while len(added) < room and len(candidates) and not judge.exhausted:
        screens = [
            (candidates, target, given) for given in [*([x] for x in unseen), members + added]
        ]
        *beside_one, beside_all = judge.measures_at(screens)
        most_added = upper_bounds(beside_all)
        is_open = most_added >= max(_BESIDE_ALL, judge.rules.min_effect)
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


def _act_jointly(judge: Judge, target: Node, members: list[Node]) -> bool:
    """Tell whether the members act through interactions, of which a test sees only the simplest."""
    is_comparable = judge.has_first_look and not judge.has_rough_look
    if not is_comparable or len(members) not in _JOINT_SIZES or judge.exhausted:
        return False
    others = [without(members, x) for x in members]
    additive, heard = (
        ask(members, target, others)[:, LOG_P] for ask in (judge.looks, judge.results)
    )
    is_joint = heard < np.minimum(_LOUDER * additive, CLEAR_LOG_P)
    return bool(is_joint.sum() >= max(2, _JOINT_SHARE * len(members)))


def _not_explained_singly(judge: Judge, target: Node, kept: list[Node], room: int) -> list[Node]:
    """Return columns that tell, alone or beside a kept one, what no single other kept one does."""
    added: list[Node] = []
    copies = union(*(judge.copies(judge.outside(target, kept), x, kept) for x in kept))
    for context in [[], *([x] for x in kept)]:
        outside = judge.outside(target, kept + added + copies)
        unseen = without(kept + added, *context)
        candidates = [] if judge.exhausted else judge.dependent(outside, target, context)
        while candidates and len(added) < room:
            for x in unseen:
                linked = judge.dependent(candidates, target, [*context, x], among=1)
                candidates = [z for z in candidates if z in linked]
            unseen, candidates = candidates[:1], candidates[1:]
            added += unseen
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
