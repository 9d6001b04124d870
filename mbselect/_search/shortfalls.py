"""The level from which each node is in the blanket, so that a stricter one never keeps more."""

import math

import numpy as np

from .._stats.power import LOG_P_OF_A_HINT, survivors
from .._typing import Floats
from ..ci._base import HAS_POWER, LOG_P
from .judge import Judge
from .modelled import JointTerms
from .nodes import Node, pad, without
from .probabilities import Chances

# At the search's level, a node joins its blanket with the first of these odds, which noise reaches
# about as seldom as it passes the tests. A member that no test speaks for stays with the second, as
# when half of some sparse graphs have it. Another level multiplies the prior odds.
_ODDS_TO_JOIN, _ODDS_TO_STAY = 19.0, 0.125
_MOST_ODDS = 1e3  # a sampler cannot show more
_MOST_IN_TURN = 16  # nodes that are tested given the stronger ones; few others reach any level
_JUST_SHORT = 1e-9


def measure_shortfalls(
    judge: Judge, target: Node, members: list[Node], chances: Chances, joint: JointTerms | None
) -> dict[Node, float]:
    """Return by how much the logarithm of the level must rise to keep each node, the least first.

    A node is kept for its test, or for its probability.
    """
    log_level, doubts = judge.log_level(len(judge.questions.nodes) - 1), _log_odds_against(chances)
    hinted = _hints(judge, target, members, chances)
    # Only tests can undo a finding of noise, or of counts, which see more than a regression does.
    may_join = bool(members) and judge.questions.has_first_look
    by_chance = {x: math.log(_ODDS_TO_JOIN) + doubts[x] for x in hinted if may_join}
    joining = [x for x, shortfall in by_chance.items() if shortfall <= 0]
    shortfalls = {
        x: min(max(log_p - log_level, _JUST_SHORT), by_chance.get(x, math.inf))
        for x, log_p in _in_turn(judge, target, members, hinted).items()
    }

    log_level_to_stay = judge.log_level(survivors(len(members)))
    for x, log_p in _beside_the_others(judge, target, members, joining).items():
        log_p = min(log_p, joint.log_p.get(x, 0) if joint else 0)
        if log_p <= log_level_to_stay or (joint and x in joint.partners):
            shortfalls[x] = min(log_p - log_level, doubts[x], 0)
        else:
            shortfalls[x] = math.log(_ODDS_TO_STAY) + doubts[x]
    reachable = [item for item in shortfalls.items() if item[1] < -math.log(judge.rules.alpha)]
    return dict(sorted(reachable, key=lambda item: round(item[1], 6)))


def _log_odds_against(chances: Chances) -> Floats:
    probabilities = chances.probabilities.clip(1e-300, 1 - 1 / _MOST_ODDS)
    odds: Floats = np.log1p(-probabilities) - np.log(probabilities)
    return odds


def _log_p_within_reach(judge: Judge) -> float:
    """Return the log p-value that a node needs at an alpha of 1."""
    return judge.log_level(len(judge.questions.nodes) - 1) - math.log(judge.rules.alpha)


def _hints(judge: Judge, target: Node, members: list[Node], chances: Chances) -> dict[Node, float]:
    """Return the log p-values of the other nodes that may add to the members, the least first."""
    outside = judge.outside(target, members)
    outside = outside[~chances.is_negligible[outside]]
    if not len(outside) or not judge.questions.can_condition_on(members):
        return {}
    log_p = _log_p(judge.questions.results(outside, target, members))
    most = max(_log_p_within_reach(judge), LOG_P_OF_A_HINT)
    order = np.argsort(log_p.round(6), kind="stable")[: np.count_nonzero(log_p < most)]
    return dict(zip(outside[order].tolist(), log_p[order].tolist(), strict=True))


def _in_turn(
    judge: Judge, target: Node, members: list[Node], hinted: dict[Node, float]
) -> dict[Node, float]:
    """Test the strongest also given those before them, lest two that are alike both join."""
    most = _log_p_within_reach(judge)
    first, log_p = [x for x in hinted if hinted[x] < most][:_MOST_IN_TURN], dict(hinted)
    if later := first[1:]:
        sets = pad([[*members, *first[:at]] for at in range(1, len(first))])
        beside_earlier = _log_p(judge.questions.measures(later, target, sets)).tolist()
        for x, own in zip(later, beside_earlier, strict=True):
            log_p[x] = max(log_p[x], own)
    return log_p


def _beside_the_others(
    judge: Judge, target: Node, members: list[Node], joining: list[Node]
) -> dict[Node, float]:
    """Test each member given all the others and, lest two alike both go, the stronger ones."""
    if not (ranked := judge.ranked(members, target)):
        return {}
    sets = [without(ranked, x) for x in ranked] + [ranked[:at] for at in range(len(ranked))]
    results = judge.questions.measures(2 * ranked, target, pad([[*joining, *own] for own in sets]))
    return dict(zip(ranked, _log_p(results).reshape(2, -1).min(axis=0).tolist(), strict=True))


def _log_p(results: Floats) -> Floats:
    """Too little data is no ground for keeping a node."""
    return np.where(results[:, HAS_POWER] > 0, results[:, LOG_P], 0.0)
