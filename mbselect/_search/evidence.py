"""What a search has learnt about a target. That of the default search serves any alpha or fdr."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._typing import Floats
from ..ci._base import HAS_POWER, LOG_P
from .averaging import Votes
from .budget import Budget
from .judge import Judge
from .modelled import JointTerms
from .nodes import Node, pad, without
from .probabilities import Chances
from .record import Record
from .steps import Found

_MOST_IN_TURN = 16  # nodes that are tested given the stronger ones; few others reach any level
_LEAST_DISSENT = 0.01  # about one sampled graph, which may always have been missed


@dataclass(frozen=True)
class Evidence:
    """Plain data, so that a cache can keep it.

    Attributes
    ----------
    found : Found
        The blanket at the search's own level.
    shortfalls : dict or None
        By how much that level's logarithm would have to rise for each node to be kept. None if the
        search ran at the caller's level, and serves no other.
    spouses : list
        The nodes that are to be called spouses, should they be kept.
    budget : Budget
        What the search has left of it.
    """

    found: Found
    n_tests: int
    stopped_early: bool
    budget: Budget
    record: Record
    joint: JointTerms | None
    chances: Chances | None = None
    shortfalls: dict[Node, float] | None = None
    spouses: Sequence[Node] = ()


def measure_shortfalls(
    judge: Judge, target: Node, members: list[Node], votes: Votes, joint: JointTerms | None
) -> dict[Node, float]:
    """Return the `shortfalls`, the least first. A member's is at most 0, and any other's above."""
    log_level = judge.log_level(len(judge.nodes) - 1)
    inside = {x: log_p - log_level for x, log_p in _of_members(judge, target, members).items()}
    for x in members:
        if joint and x in joint.log_p:
            inside[x] = min(inside[x], joint.log_p[x] - log_level)
        if share := votes.share(target, x):  # the graphs' prior odds are in proportion to alpha
            inside[x] = min(inside[x], math.log(max(1 - share, _LEAST_DISSENT) / share))
    beyond = {x: log_p - log_level for x, log_p in _of_others(judge, target, members).items()}
    return {x: min(inside[x], 0.0) for x in sorted(inside, key=lambda x: round(inside[x], 6))} | {
        x: max(beyond[x], 1e-9) for x in sorted(beyond, key=lambda x: round(beyond[x], 6))
    }


def _of_members(judge: Judge, target: Node, members: list[Node]) -> dict[Node, float]:
    """Test each member given all the others and, lest two alike both go, the stronger ones."""
    if not (ranked := judge.ranked(members, target)):
        return {}
    sets = [without(ranked, x) for x in ranked] + [ranked[:at] for at in range(len(ranked))]
    log_p = _log_p(judge.measures(2 * ranked, target, pad(sets))).reshape(2, -1).min(axis=0)
    return dict(zip(ranked, log_p.tolist(), strict=True))


def _of_others(judge: Judge, target: Node, members: list[Node]) -> dict[Node, float]:
    """Test the nodes that some alpha would admit, given the members and the stronger of them."""
    outside = judge.outside(target, members)
    if not len(outside) or not judge.can_condition_on(members):
        return {}
    results = judge.results(outside, target, members)
    most = judge.log_level(len(judge.nodes) - 1) - math.log(judge.rules.alpha)
    is_near = (_log_p(results) < most) & ~judge.is_negligible(outside, results)
    log_p = dict(zip(outside[is_near].tolist(), results[is_near, LOG_P].tolist(), strict=True))
    ranked = sorted(log_p, key=lambda x: round(log_p[x], 6))[:_MOST_IN_TURN]
    if later := ranked[1:]:
        sets = pad([[*members, *ranked[:at]] for at in range(1, len(ranked))])
        for x, own in zip(later, _log_p(judge.measures(later, target, sets)).tolist(), strict=True):
            log_p[x] = max(log_p[x], own)
    return log_p


def _log_p(results: Floats) -> Floats:
    """Too little data is no ground for keeping a node."""
    return np.where(results[:, HAS_POWER] > 0, results[:, LOG_P], 0.0)
