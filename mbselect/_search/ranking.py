"""Put all nodes in an order of which every prefix is a good set."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from .._stats.ties import rounded
from .._typing import Floats, Ints
from ..ci._base import EFFECT_SIZE, HAS_POWER, LOG_P, net_effects
from .judge import Judge
from .nodes import Node
from .reasons import LOG_P_OF_A_HINT
from .undecided import upper_bounds

_MOST_STEPS = 48  # each costs a batch of tests, with a larger set than the last
_STEPS_PAST, _FEWEST_STEPS = 4, 10  # past the selection, and in all; short lists are asked for most
_CONTENDERS = 4  # for each step past the selection


@dataclass
class Ranking:
    """Nodes from the first to the last, and the bits that some add to those before them."""

    order: list[Node] = field(default_factory=list)
    scores: dict[Node, float] = field(default_factory=dict)


def rank(
    judge: Judge,
    target: Node,
    proven: Sequence[list[Node]],
    undecided: list[Node],
    spare: list[Node],
    n_wanted: int,
) -> Ranking:
    """Order each `proven` tier by forward selection, then the undecided, the others and the spare.

    What a node adds to the blanket is mostly chance, so from there on the most that it may add is
    weighed by what it tells alone. After a few such steps the rest follow by the latter alone.
    """
    ranking = Ranking()
    for tier in proven:
        nodes, _ = _by_strength(judge, target, tier)
        _select_forward(judge, target, ranking, nodes, None, _MOST_STEPS)
    _select_forward(judge, target, ranking, *_by_strength(judge, target, undecided), _MOST_STEPS)

    others, strengths = _by_strength(judge, target, judge.outside(target, ranking.order + spare))
    n_steps = min(max(len(ranking.order) + _STEPS_PAST, _FEWEST_STEPS, n_wanted), _MOST_STEPS)
    size = min(_CONTENDERS * max(n_steps - len(ranking.order), 0), np.count_nonzero(strengths))
    if judge.has_first_look:
        _select_forward(judge, target, ranking, others[:size], strengths[:size], n_steps)
    elif size:  # tables of counts bear no large set, and pay dearly for one
        related = judge.measures(others[:size], target)[:, LOG_P] < LOG_P_OF_A_HINT - np.log(
            len(others)
        )
        size = int(np.flatnonzero(related).max(initial=-1)) + 1
        _select_by_pairs(judge, target, ranking, others[:size], strengths[:size], n_steps)
    ranking.order += others[size:].tolist() + spare
    return ranking


def _by_strength(judge: Judge, target: Node, nodes: Sequence[Node] | Ints) -> tuple[Ints, Floats]:
    """Sort nodes by the bits that each tells alone."""
    if not len(nodes):
        return np.empty(0, np.int64), np.empty(0)
    strengths = rounded(_bits(judge.measures(nodes, target)))
    order = np.argsort(-strengths, kind="stable")
    return np.asarray(nodes)[order], np.maximum(strengths[order], 0)


def _select_forward(
    judge: Judge,
    target: Node,
    ranking: Ranking,
    nodes: Ints,
    strengths: Floats | None,
    n_steps: int,
) -> None:
    """Append the node that adds most until the ranking has `n_steps`, and then the rest."""
    is_left, merits = np.ones(len(nodes), bool), np.zeros(len(nodes))
    while is_left.any() and len(ranking.order) < n_steps and not judge.exhausted:
        results = judge.measures(nodes[is_left], target, ranking.order)
        has_power = (results[:, HAS_POWER] > 0) | (not ranking.order)
        if not has_power.any():  # nor will it have with a larger set
            break
        gains = _bits(results) * has_power
        if strengths is None:
            merits[is_left] = rounded(gains)
        else:
            merits[is_left] = rounded(upper_bounds(results) * strengths[is_left])
        best = merits[is_left].argmax()
        place = np.flatnonzero(is_left)[best]
        ranking.order.append(int(nodes[place]))
        if not np.isnan(results[best, EFFECT_SIZE]):
            ranking.scores[ranking.order[-1]] = max(float(gains[best]), 0.0)
        is_left[place] = False
    ranking.order += nodes[is_left][np.argsort(-merits[is_left], kind="stable")].tolist()


def _select_by_pairs(
    judge: Judge, target: Node, ranking: Ranking, nodes: Ints, strengths: Floats, n_steps: int
) -> None:
    """Do the same by the least that a node adds to any one before it (Fleuret 2004)."""
    merits, unseen = strengths, ranking.order
    while len(nodes) > 1 and len(ranking.order) < n_steps and not judge.exhausted:
        for looks in judge.looks_at([(nodes, target, [x]) for x in unseen]):
            merits = np.minimum(merits, rounded(_bits(looks)))
        best = merits.argmax()
        ranking.order += (unseen := [int(nodes[best])])
        nodes, merits = np.delete(nodes, best), np.delete(merits, best)
    ranking.order += nodes[np.argsort(-merits, kind="stable")].tolist()


def _bits(results: Floats) -> Floats:
    """Return effects net of chance; for a test that reports none, something in the same order."""
    effects = net_effects(results)
    return np.where(np.isnan(effects), np.minimum(-results[:, LOG_P], 1e300), effects)
